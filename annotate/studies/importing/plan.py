"""Work out all that an import will write, without writing, so that nobody waits meanwhile."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.records import Batch
from annotate.options import option
from annotate.store import Database
from annotate.store.tables.studies import Item, Study
from annotate.studies.access import Actor, OpenStudy, opened, require
from annotate.studies.history.events import Makeup, makeup_of
from annotate.studies.importing.cautions import (
    check_position_joins,
    mention_known_texts,
    with_known_kinds,
)
from annotate.studies.importing.details import Details, plan_details
from annotate.studies.importing.gold_change import gold_change
from annotate.studies.importing.items import ItemPlan, plan_items
from annotate.studies.importing.matching import with_stored_ids
from annotate.studies.importing.ratings import RaterPlan, plan_ratings
from annotate.studies.importing.replies import with_prompts, without_a_study
from annotate.studies.importing.result import Imported
from annotate.studies.importing.updating import Update
from annotate.studies.manage import imagined_study
from annotate.studies.tallies import chunks
from annotate.tasks import Task
from annotate.tasks.places import check_places, place_warnings


@dataclass(frozen=True)
class Plan:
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
) -> Plan:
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
    study = study or imagined_study(session, db, actor, name, batch.task, **settings)
    _check_task(study, batch.task)
    if not result.new_study:
        batch = with_prompts(session, study, batch, result) if batch.replies else batch
        batch = with_known_kinds(session, study, batch, result)
        batch = with_stored_ids(session, study.id, batch)
        mention_known_texts(session, study, batch, result)
    items = plan_items(session, study, batch, result, update)
    raters = plan_ratings(
        session,
        study,
        batch.ratings,
        items.stored,
        result,
        new=items.new.keys,
        replace=update is not None,
        set_aside=items.changes.set_aside,
    )
    details = plan_details(session, batch, items.stored, raters)
    result.rationales, result.confidences = details.counts()
    check_position_joins(session, study, batch, result)
    by_people = batch.ratings["item"][batch.ratings["kind"] != "judge"].unique()
    labelled = {items.stored[key] for key in by_people if key in items.stored}
    result.restated = _to_restate(session, labelled, batch.sample)
    moves_gold = result.changes_the_study() and any(each.kind != "judge" for each in raters)
    if moves_gold and not result.new_study:
        result.gold = gold_change(session, study, items, raters)
    reason = update.reason if update else ""
    return Plan(
        study, makeup_of(session, study.id), items, raters, details, labelled, result, reason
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
