"""Add a batch's items to a study."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import func
from sqlmodel import Session, select

from annotate.errors import UserError
from annotate.formats.records import Batch, ItemRecord
from annotate.options import option
from annotate.store.sql.bulk import insert_encoded, json_text, storable
from annotate.store.tables.studies import IS_MEASURED, Item, ItemText, Lease, Rater, Rating
from annotate.studies.access import OpenStudy
from annotate.studies.importing.matching import Stored, by_position, match, stored_items
from annotate.studies.importing.result import Imported
from annotate.studies.importing.updating import Changes, Update, compare_items
from annotate.tasks import Task, check_content
from annotate.wording import counted

CLUSTERS_PER_BATCH = 12
_LISTED = 5
_COLUMNS = (
    *("key", "source_id", "model", "cluster", "position", "probability", "queued", "has_text"),
    *("wanted", "open", "domain", "meta", "reference"),
)


@dataclass(frozen=True)
class NewItems:
    """Rows that are ready for the database."""

    rows: list[tuple[Any, ...]]
    texts: list[tuple[str, str]]
    keys: dict[str, str]
    """The key that each gets in the study, by the record's."""
    brings_labels: bool

    def write(self, session: Session, study: OpenStudy, wave: int | None = None) -> dict[str, int]:
        """Their ids, by the record's key."""
        if not self.rows:
            return {}
        last = session.exec(select(func.max(Item.id))).one() or 0
        wave = next_wave(session, study, self.brings_labels) if wave is None else wave
        insert_encoded(session, Item, self.rows, *_COLUMNS, study_id=study.id, wave=wave)
        added = select(Item.key, Item.id).where(Item.study_id == study.id, Item.id > last)
        by_key = dict(session.exec(added).all())
        ids = {record: by_key[key] for record, key in self.keys.items()}
        texts = ((item, *text) for item, text in zip(ids.values(), self.texts, strict=True))
        insert_encoded(session, ItemText, texts, "item_id", "content", "hidden")
        return ids


@dataclass(frozen=True)
class ItemPlan:
    stored: dict[str, int]
    """The id of each record that the study has already, by the record's key."""
    changes: Changes
    new: NewItems


def add_items(
    session: Session, study: OpenStudy, batch: Batch, result: Imported, update: Update | None = None
) -> dict[str, int]:
    """The stored id of each record that the study now has, by the record's key."""
    plan = plan_items(session, study, batch, result, update)
    plan.changes.write(session, study)
    return plan.stored | plan.new.write(session, study)


def plan_items(
    session: Session, study: OpenStudy, batch: Batch, result: Imported, update: Update | None
) -> ItemPlan:
    stored = stored_items(session, study.id)
    found = match(session, stored, batch.items)
    if update and len(found) < len(batch.items):
        # A corrected text matches none that is stored, so without a model its id must do.
        by_id = [r if r.key in found or r.model else replace(r, content={}) for r in batch.items]
        found = match(session, stored, by_id)
    new = _without_unmatched(batch, stored, found, result)
    for record in batch.items:
        if record.content:
            check_content(study.task, record.content, record.place)
    records = {found[record.key].id: record for record in batch.items if record.key in found}
    changes = compare_items(session, study, batch, records, result, update)
    clusters = len({record.cluster or record.key for record in batch.items})
    result.new_items = len(new)
    return ItemPlan(
        {key: item.id for key, item in found.items()},
        changes,
        new_items(study, batch, new, {item.key for item in stored}, clusters),
    )


def _without_unmatched(
    batch: Batch, stored: list[Stored], found: dict[str, Stored], result: Imported
) -> list[ItemRecord]:
    """Labels that join a running study make no new items: a mistyped id would become one."""
    new = [record for record in batch.items if record.key not in found]
    kinds = set(batch.ratings["kind"].unique())
    if not stored or not kinds or not (kinds == {"judge"} or any(i.has_text for i in stored)):
        return new
    unmatched = [record for record in new if not record.content]
    if len(unmatched) == len(batch.items):
        if batch.by_position:
            raise by_position(batch)
        first, example = unmatched[0], stored[0]
        raise UserError(
            f"None of the file's items is in the study. The file has ids such as {_named(first)} "
            f"({first.place}), and the study such as {_named(example)}. Name the column of ids "
            f"with {option('item')}. If the study has no models, set that column aside: "
            f"{option('field', 'model=')}"
        )
    if unmatched:
        result.unmatched = [{"item": record.key, "place": record.place} for record in unmatched]
        some = ", ".join(f"{record.key!r} ({record.place})" for record in unmatched[:_LISTED])
        result.warnings.append(
            f"Left out the labels of {counted(len(unmatched), 'unmatched item')}, which the study "
            f"does not have: {some}{', ...' if len(unmatched) > _LISTED else '.'}"
        )
    return [record for record in new if record.content]


def _named(item: ItemRecord | Stored) -> str:
    return repr(item.source_id) + (f" of the model {item.model!r}" if item.model else "")


def _described(task: Task, record: ItemRecord) -> tuple[str, str, str]:
    """The columns `domain`, `meta` and `reference`."""
    entries = {"entries": task.by_entry.entry_count(record.content)} if task.by_entry else {}
    domain = storable(str(record.metadata.get("domain") or ""))
    reference = record.hidden.get("reference", {})
    return domain, json_text(record.metadata | entries), json_text(reference)


def new_items(
    study: OpenStudy, batch: Batch, new: list[ItemRecord], taken: set[str], clusters: int
) -> NewItems:
    """`taken` has the study's keys, and `clusters` counts the whole import's."""
    batches = math.ceil(clusters / CLUSTERS_PER_BATCH)
    keys = {record.key: _free_key(record, taken) for record in new}
    rows = []
    for r in new:
        # With the tally of an item that nobody has answered, so that its row is written once.
        is_open = bool(r.content and r.sampled)
        queue = (r.probability, int(r.sampled), int(bool(r.content)))
        tally = (study.settings.wanted * is_open, int(is_open))
        names = (keys[r.key], r.source_id, r.model, r.cluster)
        position = _position(study.secret, r, batches)
        rows.append((*names, position, *queue, *tally, *_described(study.task, r)))
    texts = [(json_text(record.content), json_text(record.hidden)) for record in new]
    labelled = batch.ratings.loc[batch.ratings["kind"] != "judge", "item"].unique().tolist()
    return NewItems(rows, texts, keys, not keys.keys().isdisjoint(labelled))


def next_wave(session: Session, study: OpenStudy, brings_labels: bool) -> int:
    """Labels on one import's items are no sample of another's, so such imports are kept apart."""
    last = session.exec(select(func.max(Item.wave)).where(Item.study_id == study.id)).one()
    if last is None:
        return 0
    of_wave = (Item.study_id == study.id, Item.wave == last, IS_MEASURED)
    labelled = (
        select(Rating.item_id)
        .where(Rating.study_id == study.id, Rater.id == Rating.rater_id, Rater.kind != "judge")
        .where(Item.id == Rating.item_id, *of_wave)
    )
    # An item that is in someone's hands was dealt from the items that were there at the time.
    dealt = select(Lease.item_id).where(Lease.mode == "label", Item.id == Lease.item_id, *of_wave)
    is_begun = any(session.exec(each.limit(1)).first() is not None for each in (dealt, labelled))
    return last + (brings_labels or is_begun)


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
