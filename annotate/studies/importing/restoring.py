"""Start a study from a release's record, so that it has the released gold and figures."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from sqlmodel import Session, col, select

from annotate.formats.releases import Record, ReleaseBatch, checking_record
from annotate.stats.certifying import Audit, Request
from annotate.stats.dataset import Dataset
from annotate.stats.draw import SampleRequest
from annotate.store import Database
from annotate.store.sql.bulk import insert_encoded, insert_rows, json_text
from annotate.store.tables.review import Certification, Decision, SecondLook
from annotate.store.tables.studies import (
    Item,
    ItemText,
    PastText,
    Rating,
    Sample,
    Study,
    Submission,
    TaskVersion,
)
from annotate.studies.access import COMMAND_LINE, Actor, OpenStudy, open_study, opened
from annotate.studies.datasets import load_dataset, read_dataset
from annotate.studies.events import record as record_event
from annotate.studies.importing.result import Imported
from annotate.studies.importing.writing import MOST_ROWS_AT_ONCE
from annotate.studies.manage import clear_unfinished, create_study, imagined_study, unfinished_study
from annotate.studies.submissions import ensure_rater
from annotate.studies.tallies import count_ahead, retally_study
from annotate.tasks.places import place_warnings
from annotate.wording import counted

_TICK = 1e-5
"""Seconds between two ranks of time: many times what a float can tell apart."""


def restore(
    db: Database, actor: Actor, name: str, batch: ReleaseBatch, dry_run: bool, **settings: Any
) -> Imported:
    """All of it, or nothing. `settings` go over the release's own."""
    record, size = batch.record, len(batch.items)
    result = Imported(name, size, size, len(batch.ratings), new_study=True)
    result.warnings += place_warnings(batch.task)
    result.released = batch.source
    first = (*record.study.earlier_tasks, record.task)[0]
    with db.read() as session, checking_record(batch.name):
        imagined = imagined_study(
            session, db, actor, name, first, **record.study.settings | settings
        )
    if dry_run:
        return result

    def create(session: Session, joins: bool = True) -> OpenStudy:
        own = imagined.settings.model_dump()
        study = create_study(session, db, actor, name, first, joins=joins, **own)
        row = session.get_one(Study, study.id)
        for task in (*record.study.earlier_tasks, record.task)[1:]:
            row.task_version += 1
            definition = task.model_dump(mode="json")
            session.add(
                TaskVersion(study_id=row.id, version=row.task_version, definition=definition)
            )
        session.flush()
        return opened(session, db, actor, row, "researcher")

    added = f"{counted(size, 'item')} and {counted(result.ratings, 'rating')}"
    words = f"Imported {added}, from {result.released}"
    clear_unfinished(db)
    if db.path and size + result.ratings > MOST_ROWS_AT_ONCE:
        with unfinished_study(db, lambda session: create(session, joins=False)) as (session, study):
            with checking_record(batch.name):
                _write(session, study, record)
            session.commit()
            count_ahead(study).store(session)
            record_event(session, study, "import", words)
    else:
        with db.write() as session:
            study = create(session)
            with checking_record(batch.name):
                _write(session, study, record)
                retally_study(session, study)
            record_event(session, study, "import", words)
    return result


@contextmanager
def restored_apart(batch: ReleaseBatch) -> Iterator[OpenStudy]:
    """The released study under its own name, in a database that is then deleted."""
    name = batch.record.release.manifest.study
    with TemporaryDirectory() as folder, closing(Database(f"{folder}/release.db")) as db:
        restore(db, COMMAND_LINE, name, batch, dry_run=False)
        yield open_study(db, COMMAND_LINE, name)


def released_dataset(batch: ReleaseBatch) -> Dataset:
    with restored_apart(batch) as study:
        return load_dataset(study)


def _write(session: Session, study: OpenStudy, record: Record) -> None:
    recorded, tables = record.study, record.tables
    raters = []
    for one in recorded.raters:
        rater = ensure_rater(session, study.id, one.name, one.kind, one.details)
        rater.excluded, rater.pseudonym = one.excluded, one.pseudonym or rater.pseudonym
        raters.append(rater.id)
    times = [
        rank
        for cells in tables.values()
        for name in cells
        if name.endswith("_at")
        for rank in cells[name]
        if rank is not None
    ]
    start = time.time() - (max(times, default=0) + 1) * _TICK

    def insert(table: Any, cells: dict[str, Any], *left_out: str) -> list[int]:
        """Returns the rows' new ids."""
        own = {name: column for name, column in cells.items() if name not in left_out}
        for name in (name for name in own if name.endswith("_at")):
            own[name] = [None if rank is None else start + rank * _TICK for rank in own[name]]
        if "rater" in own:
            own["item_id"] = [None if at is None else items[at] for at in own.pop("item")]
            own["rater_id"] = [raters[at] for at in own.pop("rater")]
        insert_encoded(session, table, zip(*own.values(), strict=True), *own, study_id=study.id)
        return [
            *session.exec(select(table.id).filter_by(study_id=study.id).order_by(col(table.id)))
        ]

    contents = [*map(json_text, tables["items"]["content"])]
    items = insert(Item, tables["items"], "content", "hidden")
    texts = zip(items, contents, tables["items"]["hidden"], strict=True)
    insert_encoded(session, ItemText, texts, "item_id", "content", "hidden")
    earlier = (
        (items[t.item], t.revision, t.basis, contents[t.item] if t.is_as_now else "{}")
        for t in recorded.earlier_texts
    )
    insert_encoded(session, PastText, earlier, "item_id", "revision", "basis", "content")
    uids = [f"released-{at}" for at in range(len(tables["submissions"]["item"]))]
    submissions = insert(Submission, tables["submissions"] | {"uid": uids}, "spellings")
    ratings = ((items[item], raters[rater], *rest) for item, rater, *rest in record.ratings)
    columns = ("item_id", "rater_id", "question", "part", "value", "raw")
    insert_rows(session, Rating, ratings, *columns, study_id=study.id)
    insert(SecondLook, tables["second_looks"])
    decisions = (
        (submissions[d.submission], d.kind, d.answers, d.undone) for d in recorded.decisions
    )
    columns_of_decision = ("submission_id", "kind", "answers", "undone")
    insert_rows(session, Decision, decisions, *columns_of_decision, study_id=study.id)
    for draw in recorded.draws:
        SampleRequest(**draw.request)
        design = draw.model_dump(exclude_defaults=True) | {
            "drawn": [items[at] for at in draw.drawn],
            "gains": [[gain, [items[at] for at in some]] for gain, some in draw.gains],
        }
        session.add(Sample(study_id=study.id, design=design))
        session.flush()
    for certification in recorded.certifications:
        Request(**certification.request)
        if certification.audit:
            Audit(**certification.audit)
        session.add(Certification(study_id=study.id, **certification.model_dump()))
        session.flush()
    # What cannot be loaded is refused now, while nothing is kept.
    read_dataset(session, study)
