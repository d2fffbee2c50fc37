"""Work out all that an import will write, without writing, so that nobody waits meanwhile."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.hashing import content_hash
from annotate.formats.records import Batch
from annotate.formats.releases import RELEASE_FORM, TABLES_ALONE
from annotate.options import option
from annotate.stats.dataset import ADJUDICATION, Dataset
from annotate.stats.gold import derive_gold
from annotate.store import Database
from annotate.store.tables.studies import IS_MEASURED, Item, Rater, Study
from annotate.studies.access import Actor, OpenStudy, opened, require
from annotate.studies.datasets import read_dataset
from annotate.studies.events import Makeup, makeup_of
from annotate.studies.importing.details import Details, plan_details
from annotate.studies.importing.dialogues import check_stored_responses, with_stored_dialogues
from annotate.studies.importing.items import ItemPlan, plan_items
from annotate.studies.importing.matching import (
    by_position,
    stored_contents,
    stored_items,
    with_stored_ids,
)
from annotate.studies.importing.ratings import RaterPlan, plan_ratings
from annotate.studies.importing.replies import with_prompts, without_a_study
from annotate.studies.importing.result import Imported
from annotate.studies.importing.updating import Update
from annotate.studies.manage import imagined_study
from annotate.studies.pseudonyms import pseudonyms_in
from annotate.studies.tallies import chunks
from annotate.tasks import Task
from annotate.tasks.places import check_places, place_warnings
from annotate.wording import counted, listing

_COLUMNS = ["item", "question", "part", "value", "rater", "kind"]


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


def gold_change(
    session: Session, study: OpenStudy, items: ItemPlan, raters: list[RaterPlan]
) -> dict[str, int]:
    dataset = read_dataset(session, study)
    measured = select(Item.id, Item.key).where(Item.study_id == study.id, IS_MEASURED)
    keys = dict(session.exec(measured).all())
    before, after = _settled(dataset), _settled(_after(dataset, keys, items, raters))
    return {
        "settled": len(after.keys() - before.keys()),
        "changed": sum(after[key] != before[key] for key in before.keys() & after.keys()),
        "unsettled": len(before.keys() - after.keys()),
    }


def _after(
    dataset: Dataset, keys: dict[int, str], items: ItemPlan, raters: list[RaterPlan]
) -> Dataset:
    """With the ratings that it will have. `keys` are the study's own, by item id."""
    own = {record: keys[item] for record, item in items.stored.items() if item in keys}
    own |= items.new.keys
    added = pd.DataFrame(
        [
            (own[record], *place, value, rater.name, rater.kind)
            for rater in raters
            if rater.kind != "judge" and not rater.excluded
            for record, answers in rater.written.items()
            if record in own
            for place, (value, _) in answers.items()
        ],
        columns=_COLUMNS,
        dtype="str",
    )
    cleared = {keys[item] for item in items.changes.set_aside if item in keys}
    old = dataset.ratings[dataset.ratings["kind"] != "judge"]
    whose = (pd.MultiIndex.from_frame(each[["item", "rater"]]) for each in (old, added))
    gone = next(whose).isin(next(whose)) | old["item"].isin(cleared)
    return replace(
        dataset,
        ratings=pd.concat([old.loc[~gone, _COLUMNS], added], ignore_index=True),
        referred=frozenset(place for place in dataset.referred if place[0] not in cleared),
    )


def _settled(dataset: Dataset) -> dict[tuple[str, str, str], str]:
    gold = derive_gold(dataset).dropna(subset="value")
    item, question, part, value = (gold[name].tolist() for name in _COLUMNS[:4])
    return dict(zip(zip(item, question, part, strict=True), value, strict=True))


@dataclass(frozen=True)
class ImportPlan:
    study: OpenStudy
    """Imagined, if it is new."""
    makeup: Makeup
    items: ItemPlan
    raters: list[RaterPlan]
    details: Details
    labelled: set[int]
    """The stored items for which the file has a person's or a gold label."""
    result: Imported
    reason: str


def plan_import(
    session: Session,
    db: Database,
    actor: Actor,
    name: str,
    batch: Batch,
    update: Update | None,
    settings: dict[str, Any],
) -> ImportPlan:
    study = existing_study(session, db, actor, name)
    if update and study is None:
        raise UserError(
            f"There is no study {name!r} to update. Check the name, or leave out "
            f"{option('update', True)}."
        )
    result = Imported(name, len(batch.items), new_study=study is None, sample=batch.sample)
    result.warnings += batch.warnings
    if batch.replies and study is None:
        raise without_a_study(batch)
    # Whatever was collected under such a task can still be brought back, with a warning.
    if study is None and batch.ratings.empty and not batch.format.endswith("of this tool"):
        check_places(batch.task)
    result.warnings += place_warnings(batch.task)
    settings = {"gold_method": batch.gold_method} | settings
    study = study or imagined_study(session, db, actor, name, batch.task, **settings)
    _check_task(study, batch.task)
    if not result.new_study:
        batch = with_prompts(session, study, batch, result) if batch.replies else batch
        batch = with_known_kinds(session, study, batch, result)
        batch = with_stored_ids(session, study.id, batch)
        batch = with_stored_dialogues(session, study, batch, result, update)
        check_stored_responses(session, study, batch)
        mention_known_texts(session, study, batch, result)
    items = plan_items(session, study, batch, result, update)
    _check_release(batch, result)
    # What waits for an adjudicator is stored as a decision without a value.
    waiting = pd.DataFrame(
        [(*at, None, ADJUDICATION, "gold") for at in sorted(batch.referred) if result.new_study],
        columns=_COLUMNS,
        dtype="str",
    )
    raters = plan_ratings(
        session,
        study,
        pd.concat([batch.ratings, waiting]) if len(waiting) else batch.ratings,
        items.stored,
        result,
        new=items.new.keys,
        replace=update is not None,
        set_aside=items.changes.set_aside,
    )
    result.ratings -= len(waiting)
    details = plan_details(session, batch, items.stored, raters)
    result.rationales, result.confidences = details.counts()
    check_position_joins(session, study, batch, result)
    by_people = batch.ratings["item"][batch.ratings["kind"] != "judge"].unique()
    labelled = {items.stored[key] for key in by_people if key in items.stored}
    result.restated = _to_restate(session, labelled, batch.sample)
    moves_gold = result.changes_the_study() and any(each.kind != "judge" for each in raters)
    if moves_gold and not result.new_study:
        result.gold = gold_change(session, study, items, raters)
    if batch.format == RELEASE_FORM and result.new_study:
        result.warnings.append(
            "A release by 0.2.0 or earlier does not say how its labels were collected, so "
            "corrected rates may differ from its authors'."
        )
    _check_release(batch, result)
    reason = update.reason if update else ""
    return ImportPlan(
        study, makeup_of(session, study.id), items, raters, details, labelled, result, reason
    )


def _check_release(batch: Batch, result: Imported) -> None:
    """Importing it again changes nothing, and so passes."""
    if batch.format == RELEASE_FORM and not result.new_study and result.changes_the_study():
        raise UserError(
            f"A release cannot join the study {result.study!r}: its gold and figures rest on its "
            f"own settings, samples and disputes. Import it under a new name. {TABLES_ALONE}"
        )


def _to_restate(session: Session, items: set[int], sample: str | None) -> int:
    """Importing a file again is how a user says afterwards how its items were picked."""
    if sample is None:
        return 0
    other = select(func.count()).where(
        col(Item.origin).in_({"imported", "random", "chosen"} - {sample})
    )
    return sum(session.exec(other.where(col(Item.id).in_(some))).one() for some in chunks([*items]))


def existing_study(session: Session, db: Database, actor: Actor, name: str) -> OpenStudy | None:
    row = session.exec(select(Study).where(Study.name == name)).first()
    if row is None:
        return None
    return opened(session, db, actor, row, require(session, actor, row.id, "researcher"))


def _check_task(study: OpenStudy, task: Task) -> None:
    if task.name != study.task.name:
        raise UserError(
            f"The study {study.name!r} has the task {study.task.name!r}, and this file is for "
            f"{task.name!r}. Import it into another study."
        )
    for question in task.questions:
        own = study.task.by_name.get(question.name)
        if own is None or not own.can_hold(question):
            raise UserError(
                f"The study {study.name!r} has another version of the task {task.name!r}: the "
                f"question {question.name!r} differs. Leave out {option('task')}, "
                "or start another study."
            )
