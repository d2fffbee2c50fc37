"""Bring a study's people into its next round, as they stand."""

import time
from collections.abc import Collection
from copy import deepcopy

from sqlmodel import Session, col, select

from annotate.store.tables.people import NEVER, Credential, Member, Person
from annotate.store.tables.studies import Rater
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.events import record
from annotate.studies.people.members import ROLE_SET, Invitation
from annotate.studies.people.sign_in import LINK_DAYS, issue

_STANDING = {
    "person_id",
    "role",
    "links_from",
    "paused",
    "consented_at",
    "qualified",
    "preferences",
}


def coming_along(session: Session, study: OpenStudy) -> list[Member]:
    """A crowd was recruited and paid for one study, and joins another through a link of its own."""
    members = select(Member).where(Member.study_id == study.id, col(Member.crowd_id).is_(None))
    return [*session.exec(members.order_by(col(Member.id)))]


def copy_raters(
    session: Session, old: OpenStudy, new: OpenStudy, with_ratings: Collection[int]
) -> dict[int, int]:
    """Each new id, by the old. Everyone keeps their pseudonym, and any exclusion."""
    wanted = {*with_ratings, *(member.rater_id for member in coming_along(session, old))}
    present = dict(session.exec(select(Rater.name, Rater.id).filter_by(study_id=new.id)).all())
    ids = {}
    for rater in session.exec(select(Rater).filter_by(study_id=old.id).order_by(col(Rater.id))):
        if rater.id in wanted and rater.name not in present:
            copy = Rater(**deepcopy(rater.model_dump(exclude={"id", "study_id"})), study_id=new.id)
            copy.details.pop("stress", None)  # Those answers are in the old round's labels.
            session.add(copy)
            session.flush()
            present[rater.name] = copy.id
        if rater.name in present:
            ids[rater.id] = present[rater.name]
    return ids


def copy_members(
    session: Session, old: OpenStudy, new: OpenStudy, raters: dict[int, int]
) -> list[Invitation]:
    """Returns a link for each person whose present one opens the old study alone.

    The removed are copied as removed, so that erasing a person reaches every round.
    """
    invitations = []
    for member in coming_along(session, old):
        standing = deepcopy(member.model_dump(include=_STANDING))
        copy = Member(**standing, study_id=new.id, rater_id=raters[member.rater_id])
        session.add(copy)
        if member.role == REMOVED:
            continue
        record(session, new, "role", ROLE_SET + member.role, copy.rater_id)
        person = session.get_one(Person, member.person_id)
        if _needs_link(session, person, member):
            token = issue(session, "link", person.id, new.id, LINK_DAYS, landing=new.name)
            record(session, new, "access", f"New link, for {LINK_DAYS} days", copy.rater_id)
            invitations.append(Invitation(person.name, token))
    session.flush()
    return invitations


def _needs_link(session: Session, person: Person, member: Member) -> bool:
    """Someone whose links were revoked, or have run out, is not let in by a new round."""
    valid = select(Credential).where(
        Credential.person_id == person.id, Credential.expires_at > time.time()
    )
    held = session.exec(valid).all()
    from_owner = any(c.study_id is None and c.created_at >= member.links_from for c in held)
    by_address = bool(person.email) and member.links_from < NEVER
    to_old_study = any(credential.study_id == member.study_id for credential in held)
    return to_old_study and not (person.owner or from_owner or by_address)
