"""What an import may have got wrong about a study that is under way, for a person to check."""

from dataclasses import replace

from sqlmodel import Session, select

from annotate.formats.hashing import content_hash
from annotate.formats.records import Batch
from annotate.options import option
from annotate.store.tables.studies import Item, Rater
from annotate.studies.access import OpenStudy
from annotate.studies.importing.matching import by_position, stored_contents, stored_items
from annotate.studies.importing.result import Imported
from annotate.studies.pseudonyms import pseudonyms_in
from annotate.wording import counted, listing


def with_known_kinds(session: Session, study: OpenStudy, batch: Batch, result: Imported) -> Batch:
    """A rater of no stated kind is what the study knows them as. New ones are pointed out."""
    if not batch.presumed:
        return batch
    known = dict(session.exec(select(Rater.name, Rater.kind).filter_by(study_id=study.id)).all())
    aliases = set(pseudonyms_in(session, study.id).values())
    result.presumed = [name for name in batch.presumed if name not in known and name not in aliases]
    ratings = batch.ratings
    people = set(ratings["rater"][ratings["kind"] == "human"].unique())
    if new := [name for name in result.presumed if name in people]:
        result.warnings.append(
            f"The file does not say who {listing(new, 3)} {'is' if len(new) == 1 else 'are'}, so "
            "their labels count as people's, and decide the gold. For a judge's, give "
            f"{option('kind', 'judge')}."
        )
    stored = ratings["rater"].map({name: known[name] for name in batch.presumed if name in known})
    kinds = stored.astype("str").fillna(ratings["kind"].astype("str"))
    return replace(batch, ratings=ratings.assign(kind=kinds))


def check_position_joins(
    session: Session, study: OpenStudy, batch: Batch, result: Imported
) -> None:
    """Rows with no id and no text can start a study, and be imported again as they are."""
    if not batch.by_position or result.new_study:
        return
    adds = result.new_items or result.ratings or result.rationales or result.confidences
    has_items = session.exec(select(Item.id).filter_by(study_id=study.id).limit(1)).first()
    if has_items and (adds or result.updates() or result.differences()):
        raise by_position(batch)


def mention_known_texts(session: Session, study: OpenStudy, batch: Batch, result: Imported) -> None:
    """Call it before the items are added."""
    # A run's items have no column of ids, and may well repeat a text.
    if "item" not in batch.fields:
        return
    stored = stored_items(session, study.id)
    ids = {item.source_id for item in stored}
    new = {content_hash(r.content): r for r in batch.items if r.content and r.source_id not in ids}
    by_id = {item.id: item for item in stored if item.has_text}
    twins = {}
    for item_id, content in stored_contents(session, list(by_id) if new else []):
        item, record = by_id[item_id], new.get(content_hash(content))
        if record and record.model in ("", item.model):
            twins[record.key] = (record, item.key)
    if twins:
        record, key = next(iter(twins.values()))
        result.warnings.append(
            f"The study already has the text of {counted(len(twins), 'item')} under other ids, "
            f"such as {record.key!r} ({record.place}) as {key!r}. They count as new items, whose "
            f"labels are not compared with the stored ones. To join them, give "
            f"{option('join_by_text')}."
        )
