"""Write a batch of records to a study: all of it, or nothing."""

from typing import Any

from sqlmodel import select

from annotate.formats.reading import NO_STUDY, Known
from annotate.formats.records import Batch
from annotate.formats.releases import ReleaseBatch
from annotate.garbage import collection_paused
from annotate.store import Database
from annotate.store.tables.studies import Item, Rater
from annotate.studies.access import Actor
from annotate.studies.events import check_reason
from annotate.studies.importing.plan import existing_study, plan_import
from annotate.studies.importing.restoring import restore
from annotate.studies.importing.result import Imported
from annotate.studies.importing.updating import Update
from annotate.studies.importing.writing import OvertakenError, carry_out, write_plan
from annotate.tasks import Task

__all__ = ["Imported", "Update", "import_batch", "study_names", "study_task"]

PLANS_AHEAD = 2
"""If the study changes under this many plans, the next is made while people wait."""


def study_task(db: Database, actor: Actor, name: str) -> Task | None:
    """The task to read a file with, if the study exists."""
    with db.read() as session:
        study = existing_study(session, db, actor, name)
    return study.task if study else None


def study_names(db: Database, actor: Actor, name: str) -> Known:
    with db.read() as session:
        study = existing_study(session, db, actor, name)
        if study is None:
            return NO_STUDY
        raters = session.exec(select(Rater.name, Rater.kind).filter_by(study_id=study.id))
        models = session.exec(select(Item.model).filter_by(study_id=study.id).distinct())
        return Known(dict(raters.all()), frozenset(models))


@collection_paused()
def import_batch(
    db: Database,
    actor: Actor,
    name: str,
    batch: Batch,
    *,
    dry_run: bool = False,
    update: Update | None = None,
    **settings: Any,
) -> Imported:
    """Add `batch` to the study `name`, which is created with `settings` if it is new."""
    check_reason(update.reason if update else "")
    if isinstance(batch, ReleaseBatch) and not update and study_task(db, actor, name) is None:
        return restore(db, actor, name, batch, dry_run, **settings)
    for _ in range(PLANS_AHEAD):
        with db.read() as session:
            plan = plan_import(session, db, actor, name, batch, update, settings)
        if dry_run or not (plan.result.new_study or plan.result.changes_the_study()):
            return plan.result
        try:
            carry_out(plan)
        except OvertakenError:
            continue
        return plan.result
    with db.write() as session:
        plan = plan_import(session, db, actor, name, batch, update, settings)
        write_plan(session, plan)
    return plan.result
