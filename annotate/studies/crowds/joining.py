"""A participant's side of a crowd link. Their id names them, and proves nothing."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, UserError
from annotate.store import Database
from annotate.store.sql.locks import lock_study
from annotate.store.tables.people import Credential, Crowd, Member, Person
from annotate.store.tables.studies import Item, Study
from annotate.studies.access import REMOVED, Actor, opened
from annotate.studies.crowds.links import places_taken
from annotate.studies.people.members import enrol, is_participant
from annotate.studies.people.sign_in import SIGN_IN_DAYS, digest, issue

TICKET_SECONDS = 120
_ID = re.compile(r"[A-Za-z0-9][\w.@+-]{0,99}", re.ASCII)
_WITHDRAWN = "This link is incomplete or was withdrawn. Ask the researcher for it."
_LEAVE = "If you came from Prolific, return your submission there: it will not count against you."


class ParticipantIdError(UserError):
    """The id is missing or malformed, and the participant can type it again."""


@dataclass(frozen=True)
class Arrival:
    study: str
    returning: bool
    """This browser is signed in as this participant already."""
    items_each: int


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def arrive(db: Database, token: str, participant_id: str, sign_in: str | None) -> Arrival:
    """Changes nothing, so that a preview of the link takes nobody's place."""
    with db.read() as session:
        crowd = _crowd(session, token)
        study = session.get_one(Study, crowd.study_id)
        known = participant_id if is_id(participant_id) else ""
        member = _admit(session, crowd, token, study, known, _holders(session, study, sign_in))
        return Arrival(study.name, member is not None, crowd.items_each)


def join(
    db: Database, token: str, sent: Mapping[str, str], sign_in: str | None = None, ticket: str = ""
) -> tuple[str, str]:
    """A sign-in token that opens this study alone, and the study's name.

    `sent` has the participant's `id`, and the platform's `study` and `session`. `ticket` is a
    secret in the form: after a double click, whose first reply is lost, it shows the same browser.
    """
    if not is_id(sent.get("id", "")):
        raise ParticipantIdError("Type your participant id, with no spaces.")
    with db.write() as session:
        # Joins to one study take turns from here on, so the cap and the ids are counted truly.
        lock_study(session.connection(), _crowd(session, token).study_id)
        crowd = _crowd(session, token)
        study = session.get_one(Study, crowd.study_id)
        holders = _holders(session, study, sign_in, ticket)
        member = _admit(session, crowd, token, study, sent["id"], holders)
        if member is None:
            member = _enrol(session, db, study, sent)
            member.crowd_id = crowd.id
            member.participant = {name: value for name, value in sent.items() if is_id(value)}
            _keep_ticket(session, member, ticket)
        return issue(session, "sign_in", member.person_id, study.id, SIGN_IN_DAYS), study.name


def _crowd(session: Session, token: str) -> Crowd:
    replaced = cast(Crowd.replaced, Text).contains(digest(token))
    query = select(Crowd).where((col(Crowd.digest) == digest(token)) | replaced)
    crowd = session.exec(query.execution_options(populate_existing=True)).first()
    if crowd is None:
        raise ForbiddenError(_WITHDRAWN)
    return crowd


def _holders(session: Session, study: Study, *tokens: str | None) -> list[Member]:
    """The members of this study whom the browser can prove that it is."""
    return list(
        session.exec(
            select(Member)
            .where(Member.study_id == study.id, Member.person_id == Credential.person_id)
            .where(col(Credential.digest).in_([digest(token) for token in tokens if token]))
            .where(Credential.study_id == study.id, Credential.expires_at > time.time())
        )
    )


def _admit(
    session: Session,
    crowd: Crowd,
    token: str,
    study: Study,
    participant_id: str,
    holders: list[Member],
) -> Member | None:
    """The participant who is coming back, or None for a newcomer. Anyone else is refused."""
    own = next((member for member in holders if member.crowd_id), None)
    named = select(Member).where(Member.study_id == study.id, is_participant(participant_id))
    member = session.exec(named).first() if participant_id else own
    if member and member not in holders:
        raise ForbiddenError(
            "This participant id has started the study in another browser. Open the link there "
            "to go on. If you cannot, message the researcher and ask for a personal link: your "
            "work is saved."
        )
    if member and member.role == REMOVED:
        raise ForbiddenError("You are no longer in this study. Message the researcher about it.")
    if member:
        return member
    if own:
        raise ForbiddenError(
            "This browser has joined the study under another participant id. Use that id, or "
            "message the researcher."
        )
    if crowd.digest != digest(token):
        raise ForbiddenError(_WITHDRAWN)
    closed = study.archived or crowd.expires_at <= time.time()
    if closed or not study.settings.get("consent", "").strip():
        raise ForbiddenError(f"This study is closed to new participants. {_LEAVE}")
    work = select(Item.id).where(Item.study_id == study.id, col(Item.open)).limit(1)
    if places_taken(session, crowd) >= crowd.participants or not session.exec(work).first():
        raise ForbiddenError(f"This study is full. {_LEAVE}")
    return None


def _enrol(session: Session, db: Database, study: Study, sent: Mapping[str, str]) -> Member:
    earlier = session.exec(
        select(Person, Member).where(Person.id == Member.person_id, is_participant(sent["id"]))
    ).all()
    # A platform gives each id to one person. A typed id is only a name, which two may choose.
    same = [one for one, at in earlier if _from_platform(sent) and _from_platform(at.participant)]
    # Namesakes are kept blind as one: neither rates a set after the other saw its paraphrases.
    name = earlier[0][0].name if earlier else f"participant-{secrets.token_hex(4)}"
    person = same[0] if same else Person(name=name)
    session.add(person)
    session.flush()
    namesake = select(Member).where(Member.person_id == Person.id, Person.name == person.name)
    if session.exec(namesake.where(Member.study_id == study.id)).first():
        raise ForbiddenError("You have been invited to this study. Open your personal link.")
    as_them = opened(session, db, Actor(person.name, person.id), study, "annotator")
    return enrol(session, as_them, person.id, "annotator")


def _from_platform(sent: Mapping[str, str]) -> bool:
    return any(is_id(sent.get(name, "")) for name in ("study", "session"))


def _keep_ticket(session: Session, member: Member, ticket: str) -> None:
    if ticket and session.get(Credential, digest(ticket)) is None:
        session.add(
            Credential(
                digest=digest(ticket),
                kind="ticket",
                person_id=member.person_id,
                study_id=member.study_id,
                expires_at=time.time() + TICKET_SECONDS,
            )
        )
