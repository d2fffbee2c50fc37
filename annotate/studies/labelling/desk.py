"""One person at work on one study, inside one transaction."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sqlmodel import Session, select

from annotate.errors import ForbiddenError, SignedOutError, StorageError, UserError
from annotate.stats.dataset import ADJUDICATION
from annotate.store import Database
from annotate.store.sql.prepared import given
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Rater
from annotate.studies.access import Actor, OpenStudy, Role, open_study, roles_by_study
from annotate.studies.people.identity import desk_name
from annotate.studies.people.members import enrol
from annotate.studies.settings import Preferences
from annotate.studies.submissions import ensure_rater
from annotate.tasks import Content, Form, Task, build_form

Mode = Literal["label", "adjudicate"]
ROLE_FOR: dict[Mode, Role] = {"label": "annotator", "adjudicate": "adjudicator"}
_MOST_SHARED_CHARACTERS = 20_000

_MEMBERSHIP = (
    select(Member, Rater)
    .where(Member.person_id == given("person"), Member.study_id == given("study"))
    .where(Rater.id == Member.rater_id)
    .with_for_update(of=Member, key_share=True)
)


@dataclass(frozen=True)
class Desk:
    session: Session
    study: OpenStudy
    mode: Mode
    member: Member
    rater: Rater
    now: float

    @property
    def preferences(self) -> Preferences:
        return Preferences.model_validate(self.member.preferences)

    def author(self) -> Rater:
        """Whose answers these are: all adjudicators write as one source of gold."""
        if self.mode == "label":
            return self.rater
        return ensure_rater(self.session, self.study.id, ADJUDICATION, "gold")

    def form(self, item_id: int, content: Content) -> Form:
        return build_form(
            self.study.task, content, f"{self.study.secret}/{self.rater.id}/{item_id}"
        )

    def stored_form(self, item_id: int, stored: str) -> Form:
        """From the content as JSON. An item goes to several people in a row, who can share one."""
        task = self.study.task
        if len(stored) > _MOST_SHARED_CHARACTERS or task.pair or any(s.shuffle for s in task.show):
            return self.form(item_id, json.loads(stored))
        return _shared_form(_ByIdentity(task), stored)


@dataclass(frozen=True, eq=False)
class _ByIdentity:
    """Hashing a whole task would cost what sharing its forms saves."""

    task: Task

    def __hash__(self) -> int:
        return id(self.task)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.task is self.task


@lru_cache(maxsize=128)
def _shared_form(key: _ByIdentity, stored: str) -> Form:
    return build_form(key.task, json.loads(stored))


@contextmanager
def open_desk(study: OpenStudy, mode: Mode = "label") -> Iterator[Desk]:
    """Locks the person's membership, so that their own requests take turns."""
    if study.actor.person_id is None:
        raise ForbiddenError("Labelling needs a person who is signed in.")
    with study.write(ROLE_FOR[mode]) as session:
        who = {"person": study.actor.person_id, "study": study.id}
        if found := session.exec(_MEMBERSHIP, params=who).first():
            yield Desk(session, study, mode, *found, time.time())
            return
    # The owner needs no invitation. With the study to itself, two first requests enrol them once.
    with study.write() as session:
        member = enrol(session, study, study.actor.person_id, "researcher")
        rater = session.get_one(Rater, member.rater_id)
        yield Desk(session, study, mode, member, rater, time.time())


def study_of_desk(db: Database, actor: Actor, name: str, desk: str | None, mode: Mode) -> OpenStudy:
    """The study that a tab was opened for, even if it has been renamed since."""
    try:
        study = open_study(db, actor, name, ROLE_FOR[mode])
        if desk not in (None, desk_id(study)):
            raise SignedOutError("Someone else has signed in here. Open your own link again.")
    except StorageError:
        raise
    except UserError:
        for other in roles_by_study(db, actor) if desk else ():
            if desk_id(open_study(db, actor, other, "annotator")) == desk:
                return open_study(db, actor, other, ROLE_FOR[mode])
        raise
    return study


def desk_id(study: OpenStudy) -> str:
    """Names this person's outbox in the browser, and tells a tab when someone else signed in."""
    return study.desk or desk_name(study.secret, study.actor.person_id)
