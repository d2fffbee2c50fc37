"""Who may do what. Every transaction on a study starts by checking the role again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError
from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.store import Database
from annotate.store.database import WriteSession
from annotate.store.sql.bulk import storable
from annotate.store.sql.locks import lock_study, share_study
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.people import Credential, Member, Person
from annotate.store.tables.studies import IS_FINISHED, Study, TaskVersion
from annotate.studies.settings import Settings
from annotate.tasks import Task

if TYPE_CHECKING:
    from annotate.stats.dataset import Version

Role = Literal["annotator", "adjudicator", "researcher"]
ROLES: tuple[Role, ...] = ("annotator", "adjudicator", "researcher")
"""Each role may do all that the ones before it may."""
REMOVED = "removed"

_SIGNED_IN = Prepared(
    select(Person.name, Person.id, Person.owner, Credential.study_id)
    .where(Credential.digest == given("digest"), Credential.kind == "sign_in")
    .where(Credential.expires_at > given("now"), Person.id == Credential.person_id)
)
_expiry = select(Credential.expires_at).where(Credential.digest == given("digest"))
_barred = select(Credential.digest).where(
    Credential.digest == given("digest"),
    col(Credential.study_id).is_(None),
    col(Credential.created_at) < Member.links_from,
)
_held = select(Member.role).where(Member.person_id == given("person"), ~_barred.exists())
_EXPIRY = Prepared(_expiry)
_STANDING = Prepared(
    select(
        _expiry.scalar_subquery(),
        _held.where(Member.study_id == given("study")).scalar_subquery(),
        select(Study.id).where(Study.id == given("study")).exists(),
    )
)
_desk = select(Member.desk).where(Member.person_id == given("person"), Member.study_id == Study.id)
_study = (
    select(Study.id, Study.name, Study.task_version, Study.secret)
    .add_columns(col(Study.archived), _desk.scalar_subquery())
    .add_columns(cast(Study.settings, Text), cast(TaskVersion.definition, Text))
    .add_columns(
        _expiry.scalar_subquery(), _held.where(Member.study_id == Study.id).scalar_subquery()
    )
    .where(col(TaskVersion.study_id) == Study.id, col(TaskVersion.version) == Study.task_version)
)
_STUDY = Prepared(_study.where(col(Study.name) == given("name")))
_STUDY_BY_ID = Prepared(_study.where(col(Study.id) == given("id")))
_TASK = Prepared(
    select(cast(TaskVersion.definition, Text)).where(
        TaskVersion.study_id == given("study"), TaskVersion.version == given("version")
    )
)


@dataclass(frozen=True)
class Actor:
    """Whoever is asking."""

    name: str
    person_id: int | None = None
    owner: bool = False
    sign_in: str | None = None
    """The digest of the browser's sign-in, which must stay valid."""
    only_study: int | None = None


COMMAND_LINE = Actor("the command line", owner=True)
"""Whoever can run a command can read the database anyway. Workers act as this too."""


@dataclass(frozen=True)
class OpenStudy:
    """A study, as of the moment that `actor` opened it."""

    db: Database
    actor: Actor
    role: Role
    id: int
    name: str
    task: Task
    task_version: int
    settings: Settings
    secret: str
    archived: bool = False
    desk: str = ""
    """The actor's `Member.desk`."""

    @property
    def version(self) -> "Version | None":
        """Where it is a frozen version, which can only be read."""
        return self.db.version

    @property
    def provenance(self) -> str:
        """What every table and figure says of where its data comes from."""
        caption = self.version.caption if self.version else ""
        return f"{self.settings.provenance} {caption}".strip()

    @contextmanager
    def read(self, role: Role = "researcher") -> Iterator[Session]:
        with self.db.read() as session:
            require(session, self.actor, self.id, role)
            yield session

    @contextmanager
    def write(self, role: Role = "researcher") -> Iterator[Session]:
        """A researcher's has the study to itself; those of the other roles run side by side."""
        with self.db.write() as session:
            require(session, self.actor, self.id, role)
            yield session


def signed_in(db: Database, digest: str) -> Actor:
    """Whoever holds the sign-in with this digest."""
    found = db.look_up(_SIGNED_IN, digest=digest, now=time.time())
    if found is None:
        raise SignedOutError
    name, person_id, owner, only_study = found
    return Actor(name, person_id, bool(owner), digest, only_study)


def open_study(db: Database, actor: Actor, name: str, role: Role = "researcher") -> OpenStudy:
    found = db.look_up(_STUDY, name=storable(name), digest=actor.sign_in, person=actor.person_id)
    if found is None and actor.owner:
        with db.read() as session:
            check_sign_in(session, actor)
            names = ", ".join(sorted(session.exec(select(Study.name).where(IS_FINISHED))))
        remedy = f"The studies are: {names}." if names else "Import a file to start one."
        raise UserError(f"There is no study {name!r} in {db.name}. {remedy}")
    if found is None:
        raise _not_allowed()
    return _as_found(db, actor, found, role)


def reopen_study(db: Database, actor: Actor, study_id: int, role: Role = "researcher") -> OpenStudy:
    """The study that was open before, whatever it is called now, and never its namesake."""
    found = db.look_up(_STUDY_BY_ID, id=study_id, digest=actor.sign_in, person=actor.person_id)
    if found is None:
        raise _deleted()
    return _as_found(db, actor, found, role)


def _as_found(db: Database, actor: Actor, found: Any, role: Role) -> OpenStudy:
    study_id, name, version, secret, archived, desk, settings, task, expiry, held = found
    _check_expiry(actor, expiry)
    return OpenStudy(
        db=db,
        actor=actor,
        role=_at_least(role, _role(actor, study_id, held)),
        id=study_id,
        name=name,
        task=_parsed_task(task),
        task_version=version,
        settings=parsed_settings(settings),
        secret=secret,
        archived=bool(archived),
        desk=desk or "",
    )


def opened(session: Session, db: Database, actor: Actor, row: Study, role: Role) -> OpenStudy:
    return OpenStudy(
        db=db,
        actor=actor,
        role=role,
        id=row.id,
        name=row.name,
        task=stored_task(session, row.id, row.task_version),
        task_version=row.task_version,
        settings=Settings.model_validate(row.settings),
        secret=row.secret,
        archived=row.archived,
    )


def stored_task(session: Session, study_id: int, version: int) -> Task:
    found = _TASK.first(session, study=study_id, version=version)
    if found is None:
        raise UserError(f"This study has no version {version} of its task.")
    return _parsed_task(found[0])


@lru_cache(maxsize=64)
def _parsed_task(definition: str) -> Task:
    try:
        return Task.model_validate_json(definition)
    except ValidationError as invalid:
        # Such as a type of question whose package is not installed here.
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise UserError(f"This study's task cannot be read: {cause}.") from None


@lru_cache(maxsize=64)
def parsed_settings(stored: str) -> Settings:
    return Settings.model_validate_json(stored)


def roles_by_study(db: Database, actor: Actor) -> dict[str, Role]:
    """The studies that `actor` is in, oldest first."""
    return dict(studies_of(db, actor).values())


def studies_of(db: Database, actor: Actor) -> dict[int, tuple[str, Role]]:
    """The name of each and the role there, by its id, oldest first."""
    held = _held.where(Member.study_id == Study.id).scalar_subquery()
    query = select(Study.id, Study.name, held).where(IS_FINISHED).order_by(col(Study.id))
    who = {"person": actor.person_id, "digest": actor.sign_in}
    with db.read() as session:
        check_sign_in(session, actor)
        studies = session.exec(query, params=who).all()
    return {
        id_: (name, role) for id_, name, stored in studies if (role := _role(actor, id_, stored))
    }


def require(session: Session, actor: Actor, study_id: int, needed: Role) -> Role:
    """In a write it also takes the study's lock, so call it before any other lock."""
    if isinstance(session, WriteSession):
        lock = lock_study if needed == "researcher" else share_study
        lock(session.connection(), study_id)
    expiry, held, exists = _STANDING.first(
        session, digest=actor.sign_in, person=actor.person_id, study=study_id
    )
    _check_expiry(actor, expiry)
    if not exists and study_id:  # A study that is only planned has the id 0.
        raise _deleted()
    return _at_least(needed, _role(actor, study_id, held))


def is_researcher_anywhere(session: Session, actor: Actor) -> bool:
    who = {"person": actor.person_id, "digest": actor.sign_in}
    return session.exec(_held.where(Member.role == "researcher"), params=who).first() is not None


def require_owner(session: Session, actor: Actor) -> None:
    check_sign_in(session, actor)
    if not actor.owner:
        raise ForbiddenError("Only the owner of this installation can do that.")


def check_sign_in(session: Session, actor: Actor) -> None:
    if actor.sign_in is not None:
        _check_expiry(actor, max(_EXPIRY.column(session, digest=actor.sign_in), default=None))


def _check_expiry(actor: Actor, expiry: float | None) -> None:
    if actor.sign_in is not None and (expiry or 0) <= time.time():
        raise SignedOutError


def _role(actor: Actor, study_id: int, held: str | None) -> Role | None:
    if actor.owner:
        return "researcher"
    if actor.only_study not in (None, study_id):
        return None
    return next((role for role in ROLES if role == held), None)


def _at_least(needed: Role, role: Role | None) -> Role:
    if role is None or ROLES.index(role) < ROLES.index(needed):
        raise _not_allowed()
    return role


def _deleted() -> ForbiddenError:
    return ForbiddenError("This study has been deleted, so nothing was done.")


def _not_allowed() -> ForbiddenError:
    # The same words whether or not the study exists, so that names cannot be probed.
    return ForbiddenError("You have no access to this. Ask the study's researcher for a link.")
