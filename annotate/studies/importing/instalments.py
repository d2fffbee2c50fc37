"""Add a few items of a larger whole. It reads and retallies no other item of the study."""

from sqlmodel import Session, col, select

from annotate.formats.records import Batch, ItemRecord
from annotate.store.tables.studies import Item
from annotate.studies.access import OpenStudy
from annotate.studies.importing.items import new_items, next_wave
from annotate.studies.importing.ratings import add_ratings
from annotate.studies.importing.result import Imported
from annotate.studies.origins import note_import
from annotate.studies.tallies import retally_items
from annotate.tasks import check_content


def add_instalment(session: Session, study: OpenStudy, batch: Batch, clusters: int) -> int:
    """Add the items that the study lacks, and count them. `clusters` counts the whole import's."""
    own = select(Item.source_id, Item.model).filter_by(study_id=study.id)
    known = set(
        session.exec(own.where(col(Item.source_id).in_({r.source_id for r in batch.items})))
    )
    unique = {(record.source_id, record.model): record for record in batch.items}
    new = [record for name, record in unique.items() if name not in known]
    if not new:
        return 0
    for record in new:
        check_content(study.task, record.content, record.place)
    items = new_items(study, batch, new, _taken_keys(session, study, new), clusters)
    wave = next_wave(session, study, items.brings_labels)
    ids = items.write(session, study, wave)
    by_people = batch.ratings["item"][batch.ratings["kind"] != "judge"].unique()
    note_import(session, [ids[key] for key in by_people if key in ids], (), None)
    add_ratings(session, study, batch.ratings, ids, Imported(study.name, len(new)))
    retally_items(session, study, ids.values())
    return len(new)


def _taken_keys(session: Session, study: OpenStudy, new: list[ItemRecord]) -> set[str]:
    """All of the study's, but only in the rare case that one of them is wanted."""
    keys = select(Item.key).filter_by(study_id=study.id)
    clash = session.exec(keys.where(col(Item.key).in_([record.key for record in new]))).first()
    return set() if clash is None else set(session.exec(keys))
