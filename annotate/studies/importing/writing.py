"""Write what an import planned, and hold up annotators for as short a time as can be."""

from sqlmodel import Session, select

from annotate.store.sql.locks import lock_changes
from annotate.store.tables.studies import Study
from annotate.studies.access import OpenStudy, require
from annotate.studies.events import makeup_of, record
from annotate.studies.importing.details import write_details
from annotate.studies.importing.plan import ImportPlan
from annotate.studies.manage import clear_unfinished, create_study, unfinished_study
from annotate.studies.origins import note_import
from annotate.studies.second_looks import look_again
from annotate.studies.tallies import count_ahead, retally_items, retally_study
from annotate.wording import counted

MOST_ROWS_AT_ONCE = 20_000
"""On SQLite, whose one writer all studies share, a larger new study is written in slices."""


class OvertakenError(Exception):
    """The study is no longer as the plan found it. Nothing was written."""


def carry_out(plan: ImportPlan) -> None:
    study, result = plan.study, plan.result
    is_large = result.new_items + result.ratings > MOST_ROWS_AT_ONCE
    if result.new_study:
        clear_unfinished(study.db)
    if result.new_study and is_large and study.db.path:
        _write_in_slices(plan)
    else:
        with study.db.long_write() if is_large else study.db.write() as session:
            write_plan(session, plan)


def write_plan(session: Session, plan: ImportPlan) -> None:
    study = plan.study
    if plan.result.new_study:
        study = _created(session, study)
        _write_rows(session, study, plan)
        retally_study(session, study)
    else:
        lock_changes(session.connection(), study.id)
        if makeup_of(session, study.id) != plan.makeup:
            raise OvertakenError
        if not plan.result.changes_the_study():
            return
        retally_items(session, study, _write_rows(session, study, plan))
    _record(session, study, plan)


def _write_in_slices(plan: ImportPlan) -> None:
    with unfinished_study(plan.study.db, lambda s: _created(s, plan.study, joins=False)) as built:
        session, study = built
        _write_rows(session, study, plan)
        session.commit()
        count_ahead(study).store(session)
        _record(session, study, plan)


def _created(session: Session, imagined: OpenStudy, joins: bool = True) -> OpenStudy:
    if session.exec(select(Study.id).where(Study.name == imagined.name)).first() is not None:
        raise OvertakenError
    return create_study(
        session,
        imagined.db,
        imagined.actor,
        imagined.name,
        imagined.task,
        joins=joins,
        secret=imagined.secret,
        **imagined.settings.model_dump(),
    )


def _write_rows(session: Session, study: OpenStudy, plan: ImportPlan) -> set[int]:
    """Returns the ids of the items whose tallies it may have changed.

    On PostgreSQL people go on working until `require` takes the study's lock, so all that no save
    or claim can meet is written first.
    """
    ids = plan.items.stored | plan.items.new.write(session, study)
    _note_labels(session, study, plan, ids)
    changes = plan.items.changes
    first = [each for each in plan.raters if not (each.uses_the_card or changes.texts)]
    last = [each for each in plan.raters if each.uses_the_card or changes.texts]
    for rater in first:
        _check_unmoved(rater.is_unmoved(session))
        rater.write(session, study, ids)
    if not plan.result.new_study:
        require(session, study.actor, study.id, "researcher")
    _check_unmoved(all(rater.is_unmoved(session) for rater in last))
    changes.write(session, study)
    for rater in last:
        rater.write(session, study, ids)
    write_details(session, study, plan.details, ids)
    voters = (rater for rater in plan.raters if rater.kind != "judge")
    return {ids[key] for rater in voters for key in rater.written} | changes.items


def _note_labels(session: Session, study: OpenStudy, plan: ImportPlan, ids: dict[str, int]) -> None:
    """Record how the items come by these labels, and what stood before them."""
    gold, replaced, more = set[int](), set[int](), set[int]()
    for rater in plan.raters:
        if rater.kind != "judge":
            (gold if rater.kind == "gold" else more).update(ids[key] for key in rater.written)
        if rater.kind == "human":
            replaced.update(ids[key] for key in rater.replaced)
    if stored := set(plan.items.stored.values()):
        look_again(session, study, gold & stored, "import_gold")
        look_again(session, study, replaced, "replace")
        look_again(session, study, (more & stored) - replaced, "ask_more")
    note_import(session, gold | more, plan.labelled - gold - more, plan.result.sample)


def _check_unmoved(is_unmoved: bool) -> None:
    if not is_unmoved:
        raise OvertakenError


def _record(session: Session, study: OpenStudy, plan: ImportPlan) -> None:
    result = plan.result
    if result.changes_the_study():
        added = f"{counted(result.new_items, 'item')} and {counted(result.ratings, 'rating')}"
        texts = f", and the text of {result.texts_added:,} more" if result.texts_added else ""
        updated = f"; updated {result.updates()}" if result.updates() else ""
        updated += f"; recorded {result.restatement()}" if result.restated else ""
        record(session, study, "import", f"Imported {added}{texts}{updated}", reason=plan.reason)
