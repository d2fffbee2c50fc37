"""Invite people to a study, and change what they may do in it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import delete, func, update
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from annotate.errors import ForbiddenError, UserError
from annotate.stats.dataset import ADJUDICATION
from annotate.store.tables.people import NEVER, Credential, Member, Person
from annotate.store.tables.studies import Event, Lease, Rater, Study
from annotate.studies.access import REMOVED, ROLES, OpenStudy, Role, require_owner
from annotate.studies.events import record
from annotate.studies.gold.decisions import follow_exclusion
from annotate.studies.people import identity
from annotate.studies.people.sign_in import LINK_DAYS, OWNER_NAME, issue
from annotate.studies.submissions import ensure_rater, give_pseudonym
from annotate.studies.tallies import Outlook, count_ahead
from annotate.wording import counted

MAX_NAME_CHARACTERS = 100
MAX_LINK_DAYS = 3650
ERASED_PREFIX = "erased-"
ROLE_SET = "Role set to "


class NobodyError(UserError):
    """No rater of the study has the name."""


@dataclass(frozen=True)
class Invitation:
    name: str
    token: str


def check_name(name: str, what: str) -> None:
    if not name or name != name.strip() or not name.isprintable():
        raise UserError(f"{what} must be one line of text, with no space at either end.")
    if len(name) > MAX_NAME_CHARACTERS:
        raise UserError(f"{what} can have {MAX_NAME_CHARACTERS} characters at most.")


def invite(
    study: OpenStudy,
    name: str,
    role: Role | None = None,
    *,
    days: float = LINK_DAYS,
    email: str | None = None,
    same_as: str | None = None,
) -> str:
    """Add a person, or give a member another link, and return the link's token.

    Without `role`, a newcomer is an annotator, and anyone else has the role that they last had. A
    newcomer is a new person, unless the owner gives an address that someone has, or `same_as`: the
    study in which they are already. A link from anyone but the owner opens this study alone.
    """
    address = (email or "").strip().lower()
    with study.write() as session:
        if (address or same_as) and not study.actor.owner:
            raise ForbiddenError(
                "Only the owner ties a person to an address or to another study: that opens all "
                "their studies."
            )
        person = _member_called(session, study, name)
        for known in (_in_study(session, same_as, name), _with_address(session, address, name)):
            if person and known and known is not person:
                identity.merge(session, study, person, known)
            person = known or person
        person = person or _new_person(session, name)
        person.email = address or person.email
        return _invitation(session, study, person, role, days).token


def invite_newcomers(
    study: OpenStudy, names: Sequence[str], role: Role, days: float = LINK_DAYS
) -> list[Invitation]:
    """All or none. A name in use is refused, since two people would then label as one."""
    if not names:
        raise UserError("Write at least one name.")
    with study.write() as session:
        invitations = []
        for name in names:
            if _member_called(session, study, name):
                raise UserError(
                    f"{name!r} is or was in this study, or is in this list already. Give someone "
                    "else another name; the same person is picked below for a new link."
                )
            invitations.append(_invitation(session, study, _new_person(session, name), role, days))
        return invitations


def other_studies(study: OpenStudy, name: str) -> identity.Elsewhere:
    with study.read() as session:
        return identity.elsewhere(session, study, find_member(session, study, name).person_id)


def separate(study: OpenStudy, name: str, reason: str = "") -> None:
    """Say that this member is not the person of that name in other studies."""
    with study.write() as session:
        person = session.get_one(Person, _other_member(session, study, name).person_id)
        identity.split_off(session, study, person, reason)


def check_days(days: float) -> None:
    if not 0 < days <= MAX_LINK_DAYS:
        raise UserError(f"A link must last more than 0 days, and {MAX_LINK_DAYS:,} at most.")


def _member_called(session: Session, study: OpenStudy, name: str) -> Person | None:
    check_name(name, "A person's name")
    if name == OWNER_NAME:
        raise UserError("The owner is in every study already. `annotate owner` prints their link.")
    if name.startswith(ERASED_PREFIX):
        raise UserError(f"Names that start with {ERASED_PREFIX!r} are kept for erased people.")
    return session.exec(_called(name).where(Member.study_id == study.id)).first()


def _called(name: str) -> SelectOfScalar[Person]:
    return select(Person).where(Person.name == name, Member.person_id == Person.id)


def _in_study(session: Session, other: str | None, name: str) -> Person | None:
    if not other:
        return None
    there = _called(name).where(Member.study_id == Study.id, Study.name == other)
    if (person := session.exec(there).first()) is None:
        raise UserError(f"No study called {other!r} has a member called {name!r}.")
    return person


def _with_address(session: Session, address: str, name: str) -> Person | None:
    holder = session.exec(select(Person).filter_by(email=address)).first() if address else None
    if holder and holder.name != name:
        raise UserError(
            f"{holder.name!r} is already invited with the address {address}. If this is the same "
            "person, use that name."
        )
    return holder


def _new_person(session: Session, name: str) -> Person:
    person = Person(name=name)
    session.add(person)
    session.flush()
    return person


def _invitation(
    session: Session, study: OpenStudy, person: Person, role: Role | None, days: float
) -> Invitation:
    check_days(days)
    if person.id == study.actor.person_id and role not in (None, study.role):
        raise _own_access()
    member = enrol(session, study, person.id, role)
    places = session.exec(select(Member).where(Member.person_id == person.id)).all()
    # A participant's id is all that ties their studies together, and it proves nothing.
    everywhere = study.actor.owner and not any(place.crowd_id for place in places)
    if everywhere:
        member.links_from = min(member.links_from, time.time())
    record(session, study, "access", f"New link, for {days:g} days", member.rater_id)
    token = issue(
        session, "link", person.id, None if everywhere else study.id, days, landing=study.name
    )
    return Invitation(person.name, token)


def _open_elsewhere(session: Session, member: Member) -> Sequence[Member]:
    """The person's other memberships that a link from the owner can open."""
    return session.exec(
        select(Member)
        .where(Member.person_id == member.person_id, Member.id != member.id)
        .where(Member.role != REMOVED, Member.links_from < NEVER)
    ).all()


def _membership(session: Session, study: OpenStudy, person_id: int) -> Member | None:
    return session.exec(select(Member).filter_by(person_id=person_id, study_id=study.id)).first()


def enrol(
    session: Session, study: OpenStudy, person_id: int, role: Role | None, reason: str = ""
) -> Member:
    if role not in (None, *ROLES):
        raise UserError(f"There is no role {role!r}. Use one of: {', '.join(ROLES)}.")
    member = _membership(session, study, person_id)
    if member is None:
        name = session.get_one(Person, person_id).name
        if session.exec(select(Rater.id).filter_by(study_id=study.id, pseudonym=name)).first():
            raise UserError(f"{name!r} is someone's pseudonym in this study. Choose another name.")
        # Imported labels under the same name are theirs, so they are not asked twice.
        rater = ensure_rater(session, study.id, name, "human")
        give_pseudonym(session, rater)
        member = Member(study_id=study.id, person_id=person_id, rater_id=rater.id, role=REMOVED)
        session.add(member)
    new_role = role or (last_role(session, member) if member.role == REMOVED else member.role)
    if new_role != member.role:
        member.role = new_role
        record(session, study, "role", ROLE_SET + new_role, member.rater_id, reason=reason)
    session.flush()
    return member


def last_role(session: Session, member: Member) -> str:
    """What a removed person was, by the history. Someone who never had a role is an annotator."""
    latest = session.exec(
        select(Event.text)
        .filter_by(study_id=member.study_id, rater_id=member.rater_id, action="role")
        .where(col(Event.text).startswith(ROLE_SET))
        .order_by(col(Event.id).desc())
    ).first()
    return next((role for role in ROLES if (latest or "").startswith(ROLE_SET + role)), ROLES[0])


def set_role(study: OpenStudy, name: str, role: Role, reason: str = "") -> None:
    with study.write() as session:
        enrol(session, study, _other_member(session, study, name).person_id, role, reason)


def remove(study: OpenStudy, name: str, reason: str = "") -> None:
    """End a person's access to the study at once. Their ratings stay."""
    with study.write() as session:
        member = _other_member(session, study, name)
        member.role = REMOVED
        end_leases(session, member.rater_id)
        record(session, study, "role", "Removed from the study", member.rater_id, reason=reason)


def revoke(study: OpenStudy, name: str, reason: str = "", *, everywhere: bool = False) -> int:
    """Close this study to every link and sign-in that the person has. A new link lets them in.

    Returns how many other studies their links may still open. The owner can close those too.
    """
    with study.write() as session:
        member = _other_member(session, study, name)
        places = [member]
        if everywhere:
            require_owner(session, study.actor)
            places = [*session.exec(select(Member).filter_by(person_id=member.person_id))]
        theirs = delete(Credential).where(col(Credential.person_id) == member.person_id)
        for place in places:
            place.links_from = NEVER
            session.exec(theirs.where(col(Credential.study_id) == place.study_id))
            end_leases(session, place.rater_id)
            there, text = replace(study, id=place.study_id), "Links and sign-ins revoked"
            record(session, there, "access", text, place.rater_id, reason=reason)
        elsewhere = _open_elsewhere(session, member)
        if not elsewhere:
            # The owner's links and the identity provider would sign them in to nothing.
            session.exec(theirs.where(col(Credential.study_id).is_(None)))
            session.get_one(Person, member.person_id).email = None
        return len(elsewhere)


def set_paused(study: OpenStudy, name: str, paused: bool, reason: str = "") -> None:
    """A paused person gets no new items. What they have already answered is still saved."""
    with study.write() as session:
        member = find_member(session, study, name)
        member.paused = paused
        if paused:
            end_leases(session, member.rater_id)
        text = "Paused" if paused else "Resumed"
        record(session, study, "pause", text, member.rater_id, reason=reason)


def set_qualified(study: OpenStudy, name: str, qualified: bool | None, reason: str = "") -> None:
    """Overrule the qualification round. None has it marked again at their next visit."""
    with study.write() as session:
        member = find_member(session, study, name)
        member.qualified = qualified
        if not qualified:
            end_leases(session, member.rater_id)
        text = {
            True: "Counted as passed",
            False: "Counted as not passed",
            None: "To be marked again",
        }
        record(session, study, "qualification", text[qualified], member.rater_id, reason=reason)


def set_excluded(study: OpenStudy, name: str, excluded: bool, reason: str = "") -> None:
    """Leave a rater's ratings and adjudications out and reopen their items, or take them back."""
    with study.read() as session:
        rater = find_rater(session, study, name)
    counted_again = count_ahead(study, Outlook(excluded={rater.id: excluded}))
    with study.write() as session:
        rater = find_rater(session, study, name)
        if rater.excluded == excluded:
            return
        if name == ADJUDICATION:
            raise UserError("Adjudicators' decisions cannot be excluded. Adjudicate again instead.")
        rater.excluded = excluded
        decisions = follow_exclusion(session, study, rater)
        counted_again.store(session)
        if excluded:
            end_leases(session, rater.id)
        text = "Ratings excluded" if excluded else "Ratings included again"
        if decisions:
            text += f", with their decisions on {counted(decisions, 'item')}"
        record(session, study, "exclusion", text, rater.id, reason=reason)


def find_rater(session: Session, study: OpenStudy, name: str) -> Rater:
    """By name, or by a crowd participant's id."""
    raters = select(Rater).where(Rater.study_id == study.id)
    by_id = raters.where(Member.rater_id == Rater.id, is_participant(name))
    rater = session.exec(raters.where(Rater.name == name)).first() or session.exec(by_id).first()
    if rater is None:
        raise NobodyError(f"Nobody called {name!r} is in the study {study.name!r}.")
    return rater


def latest_event(study: OpenStudy, name: str) -> int:
    """The id of the last line of the history about a rater; 0 without one."""
    with study.read() as session:
        about = Event.study_id == study.id, Event.rater_id == find_rater(session, study, name).id
        return session.exec(select(func.max(Event.id)).where(*about)).one() or 0


def is_participant(participant_id: str) -> Any:
    return func.lower(col(Member.participant)["id"].as_string()) == participant_id.lower()


def find_member(session: Session, study: OpenStudy, name: str) -> Member:
    rater = find_rater(session, study, name)
    member = session.exec(select(Member).where(Member.rater_id == rater.id)).first()
    if member is None:
        raise UserError(f"{name!r} has ratings in this study, but was never invited to it.")
    return member


def end_leases(session: Session, rater_id: int) -> None:
    held = (col(Lease.rater_id) == rater_id) & (col(Lease.expires_at) > 0)
    session.exec(update(Lease).where(held).values(expires_at=0))


def _other_member(session: Session, study: OpenStudy, name: str) -> Member:
    member = find_member(session, study, name)
    if member.person_id == study.actor.person_id:
        raise _own_access()
    if session.get_one(Person, member.person_id).owner:
        raise ForbiddenError("The owner's access is changed with `annotate owner`.")
    return member


def _own_access() -> UserError:
    return UserError("You cannot change your own access. Ask another researcher.")
