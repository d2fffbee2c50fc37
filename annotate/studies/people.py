"""Invite people to a study, and change what they may do in it."""

from sqlalchemy import delete, update
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, UserError
from annotate.store.people_tables import Credential, Member, Person
from annotate.store.tables import Lease, Rater
from annotate.studies.access import REMOVED, ROLES, OpenStudy, Role
from annotate.studies.history import record
from annotate.studies.raters import ensure_rater, give_pseudonym
from annotate.studies.sign_in import LINK_DAYS, OWNER_NAME, issue
from annotate.studies.tallies import retally_study

MAX_NAME_CHARACTERS = 100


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
) -> str:
    """Add a person, or give a member another link, and return the link's token.

    Without `role`, a member keeps theirs and a newcomer is an annotator. A link from anyone but the
    owner opens this study alone, or inviting a name would open that person's other studies.
    """
    check_name(name, "A person's name")
    if name == OWNER_NAME:
        raise UserError("The owner is in every study already. `annotate owner` prints their link.")
    if days <= 0:
        raise UserError("A link must last more than 0 days.")
    with study.write() as session:
        person = session.exec(select(Person).where(Person.name == name)).first() or Person(
            name=name
        )
        session.add(person)
        session.flush()
        if email:
            _set_email(session, study, person, email)
        enrol(session, study, person.id, role)
        only_study = None if study.actor.owner else study.id
        return issue(session, "link", person.id, only_study, days, landing=study.name)


def enrol(session: Session, study: OpenStudy, person_id: int, role: Role | None) -> Member:
    if role not in (None, *ROLES):
        raise UserError(f"There is no role {role!r}. Use one of: {', '.join(ROLES)}.")
    member = session.exec(
        select(Member).where(Member.person_id == person_id, Member.study_id == study.id)
    ).first()
    if member is None:
        # Imported labels under the same name are theirs, so they are not asked twice.
        rater = ensure_rater(session, study.id, session.get_one(Person, person_id).name, "human")
        give_pseudonym(session, rater)
        member = Member(study_id=study.id, person_id=person_id, rater_id=rater.id, role=REMOVED)
        session.add(member)
    new_role = role or ("annotator" if member.role == REMOVED else member.role)
    if new_role != member.role:
        member.role = new_role
        record(session, study, "role", f"Role set to {new_role}", member.rater_id)
    session.flush()
    return member


def set_role(study: OpenStudy, name: str, role: Role) -> None:
    with study.write() as session:
        enrol(session, study, _other_member(session, study, name).person_id, role)


def remove(study: OpenStudy, name: str) -> None:
    """End a person's access to the study at once. Their ratings stay."""
    with study.write() as session:
        member = _other_member(session, study, name)
        member.role = REMOVED
        end_leases(session, member.rater_id)
        record(session, study, "role", "Removed from the study", member.rater_id)


def revoke(study: OpenStudy, name: str) -> None:
    """End every link and sign-in that opens this study as that person. A new link lets them in."""
    with study.write() as session:
        member = _other_member(session, study, name)
        opens_study = col(Credential.study_id).is_(None) | (col(Credential.study_id) == study.id)
        session.exec(
            delete(Credential).where(col(Credential.person_id) == member.person_id, opens_study)
        )
        end_leases(session, member.rater_id)
        record(session, study, "access", "Links and sign-ins revoked", member.rater_id)


def set_paused(study: OpenStudy, name: str, paused: bool) -> None:
    """A paused person gets no new items. What they have already answered is still saved."""
    with study.write() as session:
        member = find_member(session, study, name)
        member.paused = paused
        if paused:
            end_leases(session, member.rater_id)
        record(session, study, "pause", "Paused" if paused else "Resumed", member.rater_id)


def set_excluded(study: OpenStudy, name: str, excluded: bool) -> None:
    """Leave a rater's ratings out of everything and reopen their items, or take them back in."""
    with study.write() as session:
        rater = session.exec(select(Rater).filter_by(study_id=study.id, name=name)).first()
        if rater is None:
            raise UserError(f"This study has no rater called {name!r}.")
        rater.excluded = excluded
        retally_study(session, study)
        if excluded:
            end_leases(session, rater.id)
        text = "Ratings excluded" if excluded else "Ratings included again"
        record(session, study, "exclusion", text, rater.id)


def find_member(session: Session, study: OpenStudy, name: str) -> Member:
    member = session.exec(
        select(Member)
        .join(Rater, col(Rater.id) == Member.rater_id)
        .where(Member.study_id == study.id, Rater.name == name)
        .with_for_update(of=Member, key_share=True)
    ).first()
    if member is None:
        raise UserError(f"Nobody called {name!r} is in the study {study.name!r}.")
    return member


def end_leases(session: Session, rater_id: int) -> None:
    held = (col(Lease.rater_id) == rater_id) & (col(Lease.expires_at) > 0)
    session.exec(update(Lease).where(held).values(expires_at=0))


def _other_member(session: Session, study: OpenStudy, name: str) -> Member:
    member = find_member(session, study, name)
    if member.person_id == study.actor.person_id:
        raise UserError("You cannot change your own access. Ask another researcher.")
    if session.get_one(Person, member.person_id).owner:
        raise ForbiddenError("The owner's access is changed with `annotate owner`.")
    return member


def _set_email(session: Session, study: OpenStudy, person: Person, email: str) -> None:
    if not study.actor.owner:
        raise ForbiddenError(
            "Only the owner ties an address to a person: it opens all their studies."
        )
    address = email.strip().lower()
    holder = session.exec(select(Person).where(Person.email == address)).first()
    if holder not in (None, person):
        raise UserError(f"Someone else is already invited with the address {address}.")
    person.email = address
