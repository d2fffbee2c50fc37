"""Create a study, and change its settings and guidelines."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from pydantic import ValidationError
from sqlalchemy import update
from sqlmodel import Session, select

from annotate.drafts import locked_folder
from annotate.errors import ForbiddenError, UserError
from annotate.stats.dataset import ADJUDICATION
from annotate.store import Database
from annotate.store.tables.people import Crowd, Member
from annotate.store.tables.studies import IS_FINISHED, UNFINISHED, Study, TaskVersion
from annotate.store.upkeep.deleting import delete_study_rows
from annotate.studies.access import Actor, OpenStudy, check_sign_in, is_researcher_anywhere, opened
from annotate.studies.events import record
from annotate.studies.people.consent import consent_version
from annotate.studies.people.members import check_name, enrol
from annotate.studies.second_looks import change_team
from annotate.studies.settings import Settings
from annotate.studies.submissions import ensure_rater
from annotate.studies.tallies import Outlook, count_ahead, retally_study
from annotate.studies.tallies.rule import TALLY_SETTINGS
from annotate.tasks import Task

_WORDING = {"title", "warning", "guidelines", "text", "help", "label", "description", "example"}


def create_study(
    session: Session,
    db: Database,
    actor: Actor,
    name: str,
    task: Task,
    *,
    joins: bool = True,
    secret: str = "",
    **settings: Any,
) -> OpenStudy:
    """Inside the caller's transaction, so that a failed import leaves no empty study.

    Unless the actor `joins` it now, the caller enrols them.
    """
    check_new_study(session, actor, name)
    row = Study(
        name=name,
        task_name=task.name,
        settings=_checked(settings).model_dump(mode="json"),
        secret=secret or secrets.token_hex(16),
    )
    session.add(row)
    session.flush()
    session.add(TaskVersion(study_id=row.id, version=1, definition=task.model_dump(mode="json")))
    ensure_rater(session, row.id, ADJUDICATION, "gold")
    study = opened(session, db, actor, row, "researcher")
    record(session, study, "study", "Study created")
    if joins and actor.person_id is not None:
        enrol(session, study, actor.person_id, "researcher")
    return study


def imagined_study(
    session: Session, db: Database, actor: Actor, name: str, task: Task, **settings: Any
) -> OpenStudy:
    """What `create_study` would make, to plan with. No row has its id."""
    check_new_study(session, actor, name)
    secret = secrets.token_hex(16)
    return OpenStudy(db, actor, "researcher", 0, name, task, 1, _checked(settings), secret)


def check_new_study(session: Session, actor: Actor, name: str) -> None:
    if not may_create(session, actor):
        raise ForbiddenError("Only the owner, or a researcher whom they invited, starts a study.")
    check_name(name, "A study's name")
    if session.exec(select(Study.id).where(Study.name == name)).first() is not None:
        raise UserError(f"There is already a study called {name!r}. Choose another name.")


def may_create(session: Session, actor: Actor) -> bool:
    check_sign_in(session, actor)
    if actor.owner or actor.only_study is not None:
        return actor.owner
    return is_researcher_anywhere(session, actor)


def change_settings(study: OpenStudy, **changes: Any) -> None:
    """Change fields of `Settings`. Open the study again to see them."""
    with study.read() as session:
        stored = Settings.model_validate(session.get_one(Study, study.id).settings).model_dump()
    coming = _checked(stored | changes).model_dump(include={*TALLY_SETTINGS & changes.keys()})
    recounts = any(stored[name] != value for name, value in coming.items())
    counted = count_ahead(study, Outlook(settings=coming)) if recounts else None
    with study.write() as session:
        row = session.get_one(Study, study.id)
        old = Settings.model_validate(row.settings).model_dump(mode="json")
        new = _checked(old | changes).model_dump(mode="json")
        changed = [name for name in new if new[name] != old[name]]
        if not changed:
            return
        crowd = select(Crowd.id).where(Crowd.study_id == study.id)
        if not new["consent"].strip() and session.exec(crowd).first():
            raise UserError("A study with a crowd keeps its consent page. Reword it instead.")
        if "gold_method" in changed:
            change_team(session, study)
        row.settings = new
        if consent_version(new["consent"]) != consent_version(old["consent"]):
            session.exec(update(Member).filter_by(study_id=study.id).values(consented_at=None))
        if counted:
            counted.store(session)
        elif TALLY_SETTINGS.intersection(changed):
            retally_study(session, study)
        for name in changed:
            record(session, study, "settings", describe_change(name, old[name], new[name]))


def check_settings(study: OpenStudy, changes: dict[str, Any]) -> None:
    _checked(study.settings.model_dump(mode="json") | changes)


def describe_change(name: str, old: Any, new: Any) -> str:
    before, after = ("(empty)" if value == "" else value for value in (old, new))
    return f"{name.replace('_', ' ').capitalize()}: {before} → {after}"


def revise_task(study: OpenStudy, task: Task, reason: str = "") -> int:
    """Reword the task mid-study, and return its version. Everyone is shown the new guidelines."""
    if _structure(task.model_dump()) != _structure(study.task.model_dump()):
        raise UserError(
            "Only a task's wording can change mid-study: its questions, values and fields must "
            "stay, or old and new ratings could not be compared. Start a new study instead."
        )
    with study.write() as session:
        row = session.get_one(Study, study.id, with_for_update={"key_share": True})
        if task != study.task:
            row.task_version += 1
            definition = task.model_dump(mode="json")
            session.add(
                TaskVersion(study_id=row.id, version=row.task_version, definition=definition)
            )
            text = f"Guidelines changed to version {row.task_version}"
            record(session, study, "guidelines", text, reason=reason)
        return row.task_version


def _structure(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _structure(inner) for key, inner in value.items() if key not in _WORDING}
    return [_structure(inner) for inner in value] if isinstance(value, tuple) else value


def _checked(settings: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(f"The setting {error['loc'][0]!r} is wrong: {error['msg']}.") from None


@contextmanager
def unfinished_study(
    db: Database, create: Callable[[Session], OpenStudy]
) -> Iterator[tuple[Session, OpenStudy]]:
    """The study gets its name, and its first member, in the last transaction."""
    with ExitStack() as held:
        if db.path:
            with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                held.enter_context(locked_folder(db.path.parent, shared=True))
        with db.write() as session:
            study = create(session)
            session.get_one(Study, study.id).name = f"{UNFINISHED}{study.secret}"
        try:
            with db.long_write(in_slices=True) as session:
                yield session, study
                check_new_study(session, study.actor, study.name)
                session.get_one(Study, study.id).name = study.name
                if study.actor.person_id is not None:
                    enrol(session, study, study.actor.person_id, "researcher")
        except BaseException:
            with suppress(UserError):  # With a full disk, it is left for `clear_unfinished`.
                _delete(db, [f"{UNFINISHED}{study.secret}"])
            raise


def clear_unfinished(db: Database) -> None:
    """Delete what killed imports left. One that is still at work holds a lock on the folder."""
    with db.read() as session:
        names = session.exec(select(Study.name).where(~IS_FINISHED)).all()
    if names and db.path:
        try:
            with locked_folder(db.path.parent):
                pass
        except OSError:
            return
    _delete(db, [*names])


def _delete(db: Database, names: list[str]) -> None:
    for name in names:
        with db.write() as session:
            if found := session.exec(select(Study.id).where(Study.name == name)).first():
                delete_study_rows(session.connection(), found, name)
