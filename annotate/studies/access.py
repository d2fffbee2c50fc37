"""Who may do what. Every transaction on a study starts by checking the role again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.store import Database
from annotate.store.people_tables import Credential, Member
from annotate.store.tables import Study, TaskVersion
from annotate.studies.settings import Settings
from annotate.tasks import Task

Role = Literal["annotator", "adjudicator", "researcher"]
ROLES: tuple[Role, ...] = ("annotator", "adjudicator", "researcher")
"""Each role may do all that the ones before it may."""
REMOVED = "removed"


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

    def allows(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @contextmanager
    def read(self, role: Role = "researcher") -> Iterator[Session]:
        with self.db.read() as session:
            require(session, self.actor, self.id, role)
            yield session

    @contextmanager
    def write(self, role: Role = "researcher") -> Iterator[Session]:
        with self.db.write() as session:
            require(session, self.actor, self.id, role)
            yield session


def open_study(db: Database, actor: Actor, name: str, role: Role = "researcher") -> OpenStudy:
    with db.read() as session:
        row = session.exec(select(Study).where(Study.name == name)).first()
        if row is None and actor.owner:
            names = ", ".join(session.exec(select(Study.name).order_by(Study.name)))
            remedy = f"The studies are: {names}." if names else "Import a file to start one."
            raise UserError(f"There is no study {name!r} in {db.name}. {remedy}")
        if row is None:
            raise _not_allowed()
        return opened(session, db, actor, row, require(session, actor, row.id, role))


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
    )


def stored_task(session: Session, study_id: int, version: int) -> Task:
    definition = session.exec(
        select(cast(TaskVersion.definition, Text)).where(
            TaskVersion.study_id == study_id, TaskVersion.version == version
        )
    ).first()
    if definition is None:
        raise UserError(f"This study has no version {version} of its task.")
    return _parsed_task(definition)


@lru_cache(maxsize=64)
def _parsed_task(definition: str) -> Task:
    return Task.model_validate_json(definition)


def roles_by_study(db: Database, actor: Actor) -> dict[str, Role]:
    """The studies that `actor` is in, oldest first."""
    with db.read() as session:
        check_sign_in(session, actor)
        studies = session.exec(select(Study.id, Study.name).order_by(col(Study.id))).all()
        roles = {name: _role(session, actor, study_id) for study_id, name in studies}
    return {name: role for name, role in roles.items() if role}


def require(session: Session, actor: Actor, study_id: int, needed: Role) -> Role:
    check_sign_in(session, actor)
    role = _role(session, actor, study_id)
    if role is None or ROLES.index(role) < ROLES.index(needed):
        raise _not_allowed()
    return role


def require_owner(session: Session, actor: Actor) -> None:
    check_sign_in(session, actor)
    if not actor.owner:
        raise ForbiddenError("Only the owner of this installation can do that.")


def check_sign_in(session: Session, actor: Actor) -> None:
    if actor.sign_in is None:
        return
    expiry = session.exec(select(Credential.expires_at).where(Credential.digest == actor.sign_in))
    if (expiry.first() or 0) <= time.time():
        raise SignedOutError


def _role(session: Session, actor: Actor, study_id: int) -> Role | None:
    if actor.owner:
        return "researcher"
    if actor.only_study not in (None, study_id):
        return None
    held = session.exec(
        select(Member.role).where(Member.person_id == actor.person_id, Member.study_id == study_id)
    ).first()
    return next((role for role in ROLES if role == held), None)


def _not_allowed() -> ForbiddenError:
    # The same words whether or not the study exists, so that names cannot be probed.
    return ForbiddenError("You have no access to this. Ask the study's researcher for a link.")
