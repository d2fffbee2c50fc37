"""Which memberships are one person's. A name never decides that: only the owner does."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import update
from sqlmodel import Session, SQLModel, col, select

from annotate.errors import UserError
from annotate.store.tables.people import Credential, Member, Person
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Study
from annotate.studies.access import Actor, OpenStudy, require, require_owner
from annotate.studies.events import record
from annotate.studies.series import series_of


@dataclass(frozen=True)
class Elsewhere:
    """Other studies, by name."""

    own: list[str]
    namesakes: list[str]
    """Those with someone else of the same name."""


def elsewhere(session: Session, study: OpenStudy, person_id: int) -> Elsewhere:
    """For the owner, since a researcher learns nothing of other studies."""
    require_owner(session, study.actor)
    found = session.exec(
        select(Study.name, Person.id)
        .where(Person.name == session.get_one(Person, person_id).name)
        .where(Member.person_id == Person.id, Member.study_id == Study.id, Study.id != study.id)
        .order_by(col(Study.id))
    ).all()
    return Elsewhere(
        [name for name, whose in found if whose == person_id],
        [name for name, whose in found if whose != person_id],
    )


def key_of(session: Session, actor: Actor) -> str:
    """Empty for the command line."""
    return session.get_one(Person, actor.person_id).key if actor.person_id else ""


def desk_name(secret: str, person_id: int | None) -> str:
    """Of a person's outbox in the browser, unless their membership keeps another."""
    return hashlib.sha256(f"{secret}/{person_id}".encode()).hexdigest()[:20]


def merge(session: Session, study: OpenStudy, person: Person, into: Person) -> None:
    """All that was `person`'s becomes the other's, links too."""
    require_owner(session, study.actor)
    if person.email and into.email:
        raise UserError(
            f"The two people called {person.name!r} have different addresses, {person.email} and "
            f"{into.email}, so they were not made one."
        )
    studies = _studies(session, person)
    if studies & _studies(session, into):
        raise UserError("Both are in one study, so they cannot be one person.")
    _hand_over(session, study, person, into, studies, "Joined with a namesake in another study")
    for table in SQLModel.metadata.sorted_tables:
        if "person_id" in table.c:
            session.exec(update(table).filter_by(person_id=person.id).values(person_id=into.id))
    address = person.email or into.email
    session.delete(person)
    session.flush()
    into.email = address


def split_off(session: Session, study: OpenStudy, person: Person, reason: str) -> None:
    """Make a person of their own of whoever is in this study and its other rounds."""
    require_owner(session, study.actor)
    theirs = _studies(session, person)
    here = theirs & series_of(session, study.id)
    if here == theirs:
        raise UserError(f"{person.name!r} is in no other study, so there is nobody to tell apart.")
    new = Person(name=person.name)
    session.add(new)
    session.flush()
    _hand_over(session, study, person, new, here, "Told apart from a namesake", reason)
    names = session.exec(select(Study.name).where(col(Study.id).in_(here))).all()
    runs = update(Run).filter_by(person_id=person.id).where(col(Run.study).in_(names))
    session.exec(runs.values(person_id=new.id))
    held = session.exec(select(Credential).filter_by(person_id=person.id, study_id=None)).all()
    # A sign-in has the time of its link.
    landings = {each.created_at: each.landing for each in held if each.landing}
    for each in held:
        if each.created_at not in landings:
            session.delete(each)
        elif landings[each.created_at] in names:
            each.person_id = new.id
    person.email = None  # It could be either's.


def _studies(session: Session, person: Person) -> set[int]:
    return set(session.exec(select(Member.study_id).filter_by(person_id=person.id)))


def _hand_over(
    session: Session,
    study: OpenStudy,
    giver: Person,
    taker: Person,
    studies: Collection[int],
    text: str,
    reason: str = "",
) -> None:
    for study_id in sorted(studies):
        require(session, study.actor, study_id, "researcher")
        member = session.exec(select(Member).filter_by(person_id=giver.id, study_id=study_id)).one()
        member.desk = member.desk or desk_name(session.get_one(Study, study_id).secret, giver.id)
        record(session, replace(study, id=study_id), "access", text, member.rater_id, reason=reason)
    session.flush()
    for table in SQLModel.metadata.sorted_tables:
        if "person_id" in table.c and "study_id" in table.c:
            theirs = update(table).filter_by(person_id=giver.id)
            session.exec(theirs.where(table.c.study_id.in_(studies)).values(person_id=taker.id))
