"""Write a batch of records to a study, in one transaction."""

import hashlib
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.records import Batch, ItemRecord
from annotate.store import Database
from annotate.store.bulk import fetch_rows, insert_rows
from annotate.store.tables import Item, ItemText, Rating, Study, Submission
from annotate.studies.access import Actor, OpenStudy, opened, require
from annotate.studies.history import record
from annotate.studies.manage import create_study
from annotate.studies.raters import ensure_rater
from annotate.studies.submissions import current_submission, submit
from annotate.studies.tallies import chunks, retally_study
from annotate.tasks import check_content

CLUSTERS_PER_BATCH = 12
IMPORT_UID = "import"


@dataclass
class Imported:
    study: str
    items: int
    new_items: int = 0
    ratings: int = 0
    """How many were added."""
    warnings: list[str] = field(default_factory=list)


def import_batch(db: Database, actor: Actor, name: str, batch: Batch, **settings: Any) -> Imported:
    """Add `batch` to the study `name`, which is created with `settings` if it is new."""
    with db.write() as session:
        row = session.exec(select(Study).where(Study.name == name)).first()
        if row is None:
            study = create_study(session, db, actor, name, batch.task, **settings)
        else:
            study = opened(session, db, actor, row, require(session, actor, row.id, "researcher"))
        if batch.task.name != study.task.name:
            raise UserError(
                f"The study {name!r} has the task {study.task.name!r}, and this file is for "
                f"{batch.task.name!r}. Import it into another study."
            )
        result = Imported(name, len(batch.items), warnings=list(batch.warnings))
        ids = _add_items(session, study, batch, result)
        _add_ratings(session, study, batch.ratings, ids, result)
        if result.new_items or result.ratings:
            retally_study(session, study)
            text = f"Imported {result.new_items:,} items and {result.ratings:,} ratings"
            record(session, study, "import", text)
        return result


def _add_items(
    session: Session, study: OpenStudy, batch: Batch, result: Imported
) -> dict[str, int]:
    """The stored id of each record, by its key."""
    stored = _stored_items(session, study)
    known = [r for r in batch.items if (r.source_id, r.model) in stored]
    new = [r for r in batch.items if (r.source_id, r.model) not in stored]
    _compare_texts(session, batch, {stored[r.source_id, r.model][0]: r for r in known}, result)
    for item in new:
        if item.content:
            check_content(study.task, item.content, item.place)
    checklist = next((q.entries for q in study.task.questions if q.entries), None)
    taken = {key for _, key in stored.values()}
    batches = math.ceil(len({r.cluster or r.key for r in batch.items}) / CLUSTERS_PER_BATCH)
    rows = (
        (
            _free_key(r, taken),
            r.source_id,
            r.model,
            r.cluster,
            str(r.metadata.get("domain") or ""),
            r.metadata | {"entries": len(r.content.get(checklist) or [])}
            if checklist
            else r.metadata,
            _position(study.secret, r, batches),
            r.probability,
            bool(r.content),
            r.hidden.get("reference", {}),
        )
        for r in new
    )
    names = ("key", "source_id", "model", "cluster", "domain", "meta", "position", "probability")
    insert_rows(session, Item, rows, *names, "has_text", "reference", study_id=study.id)
    stored = _stored_items(session, study)
    texts = ((stored[r.source_id, r.model][0], r.content, r.hidden) for r in new)
    insert_rows(session, ItemText, texts, "item_id", "content", "hidden")
    result.new_items = len(new)
    return {r.key: stored[r.source_id, r.model][0] for r in batch.items}


def _stored_items(session: Session, study: OpenStudy) -> dict[tuple[str, str], tuple[int, str]]:
    query = select(Item.source_id, Item.model, Item.id, Item.key).where(Item.study_id == study.id)
    return {(row[0], row[1]): (row[2], row[3]) for row in fetch_rows(session, query)}


def _free_key(item: ItemRecord, taken: set[str]) -> str:
    key = item.key if item.key not in taken else f"{item.model}/{item.source_id}"
    while key in taken:
        key += "+"
    taken.add(key)
    return key


def _position(secret: str, item: ItemRecord, batches: int) -> float:
    """Clusters fall into batches at random, and a batch's items are shuffled.

    Any stretch of the queue is then a random sample of clusters, with siblings apart. Hashes keep a
    cluster's later arrivals, such as another model's responses, near its earlier ones.
    """

    def uniform(*words: str) -> float:
        text = repr((secret, *words)).encode()
        return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest()) / 2**48

    batch = int(uniform(item.cluster or item.source_id) * batches)
    return (batch + uniform(item.source_id, item.model)) / batches


def _compare_texts(
    session: Session, batch: Batch, known: dict[int, ItemRecord], result: Imported
) -> None:
    """Stored text stays, since people may have rated it. An item without text takes the file's."""
    rated = set(batch.ratings["item"].unique())
    for ids in chunks([item_id for item_id, item in known.items() if item.content]):
        for text in session.exec(select(ItemText).where(col(ItemText.item_id).in_(ids))):
            item = known[text.item_id]
            if not text.content:
                text.content, text.hidden = item.content, item.hidden
                session.exec(update(Item).filter_by(id=text.item_id).values(has_text=True))
            elif text.content != item.content and item.key in rated:
                raise UserError(
                    f"{item.place}: the item {item.key!r} is stored with another text, so these "
                    "labels would land on the wrong one. Give it a new id, or name its model."
                )
            elif text.content != item.content:
                result.warnings.append(
                    f"{item.place}: the item {item.key!r} differs from the stored one, "
                    "which was kept."
                )


def _add_ratings(
    session: Session, study: OpenStudy, ratings: pd.DataFrame, ids: dict[str, int], result: Imported
) -> None:
    needed = {q.name for q in study.task.questions if q.required and not (q.when or q.only_with)}
    for (name, kind), rows in ratings.groupby(["rater", "kind"], sort=False):
        rater = ensure_rater(session, study.id, str(name), kind)  # type: ignore[arg-type]
        cells = rows[["item", "question", "part", "value", "raw"]].astype(object)
        by_item: dict[int, list[list[Any]]] = defaultdict(list)
        for key, *cell in cells.where(cells.notna(), None).to_numpy().tolist():
            by_item[ids[key]].append(cell)
        answered = select(Submission.item_id).where(Submission.rater_id == rater.id).distinct()
        differing: Counter[str] = Counter()
        for (item_id,) in fetch_rows(session, answered):
            offered = {(q, part): value for q, part, value, _ in by_item.pop(item_id, [])}
            if not offered:
                continue
            latest = current_submission(session, item_id, rater.id)
            had = {(q, part): value for q, part, value in latest.answers} if latest else {}
            differing.update(q for (q, part), v in offered.items() if had.get((q, part), v) != v)
            if added := offered.keys() - had.keys():
                merged = offered | had
                counts = rater.kind == "human" and needed <= {q for q, _ in merged}
                submit(session, study, item_id, rater, merged, counts=counts)
                result.ratings += len(added)
        if differing:
            result.warnings.append(
                f"{differing.total():,} ratings by {name!r} differ from the stored ones, which "
                "were kept. To add them, give that rater another name."
            )
        owner = {"study_id": study.id, "rater_id": rater.id}
        submissions = (
            (
                item_id,
                [cell[:3] for cell in cells],
                rater.kind == "human" and needed <= {cell[0] for cell in cells},
            )
            for item_id, cells in by_item.items()
        )
        insert_rows(
            session,
            Submission,
            submissions,
            *("item_id", "answers", "counts"),
            **owner,
            uid=IMPORT_UID,
            sequence=0,
            task_version=study.task_version,
        )
        new = [(item_id, *cell) for item_id, cells in by_item.items() for cell in cells]
        insert_rows(session, Rating, new, "item_id", "question", "part", "value", "raw", **owner)
        result.ratings += len(new)
