"""How far a study has come, and who is in it."""

import time
from dataclasses import dataclass

from sqlalchemy import case, func
from sqlmodel import col, select

from annotate.registry import kinds_of
from annotate.stats.dataset import ADJUDICATION
from annotate.store.tables.people import NEVER, Credential, Crowd, Member, Person
from annotate.store.tables.studies import IS_STUDY_ITEM, Item, Rater, Sample, Submission
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.people.sign_in import OWNER_NAME
from annotate.studies.tallies import catch_up


@dataclass(frozen=True)
class StudyProgress:
    study: str
    task: str
    items: int
    labels: int
    """People's answers so far, up to the number that each item wants."""
    labels_wanted: int
    labelled_items: int
    open_items: int
    disputed_items: int
    people: int
    """Members other than researchers."""
    judges: list[str]
    kind: str = ""
    """The benchmark's task that its own is, or is a copy of."""
    has_imported_gold: bool = False
    is_sampled: bool = False

    @property
    def has_labels(self) -> bool:
        """Whether there is anything that a judge could be scored against."""
        return bool(self.labelled_items) or self.has_imported_gold


@dataclass(frozen=True)
class MemberRow:
    name: str
    role: str
    done: int
    last_active: float | None
    paused: bool
    excluded: bool
    qualified: bool | None
    can_sign_in: bool
    pseudonym: str
    participant: str
    """Their id on a crowd platform."""
    fixed: bool
    """The owner, or whoever is asking: their access cannot be changed from here."""
    finished: bool = False
    """A participant who has done their share, or was shown the completion code."""
    session: str = ""
    """Their submission's id on a crowd platform."""
    consent_due: bool = False
    """They have answered, and have not accepted the consent text as it is now."""

    def matches(self, sought: str) -> bool:
        """Whether their name, their pseudonym or an id from their platform holds these letters."""
        known_as = (self.name, self.pseudonym, self.participant, self.session)
        return any(sought.strip().casefold() in text.casefold() for text in known_as)

    @property
    def erased(self) -> bool:
        return self.name == self.pseudonym

    @property
    def status(self) -> str:
        """The one wording for Members, Payment and the commands."""
        removed = self.role == REMOVED
        if removed and self.erased:
            return "Erased"
        screened_out = self.qualified is False and self.role in ("annotator", REMOVED)
        facts = {
            "screened out": screened_out,
            "finished": self.finished and not screened_out,
            "removed": removed,
            "has not accepted the present consent": self.consent_due,
            "paused": self.paused and not removed,
            "excluded": self.excluded,
            "no valid link": not (self.can_sign_in or removed or self.finished or screened_out),
        }
        usual = "active" if self.last_active else "not started"
        return (", ".join(word for word, holds in facts.items() if holds) or usual).capitalize()


@dataclass(frozen=True)
class OtherRater:
    """A judge, or a person or source of gold from an imported file."""

    name: str
    kind: str
    items: int
    excluded: bool


def study_progress(study: OpenStudy) -> StudyProgress:
    catch_up(study)
    useful = case((col(Item.answers) < Item.wanted, Item.answers), else_=Item.wanted)
    flags = (col(Item.answers) > 0, col(Item.open), col(Item.disputed))
    sums = (useful, Item.wanted, *(case((flag, 1), else_=0) for flag in flags))
    with study.read() as session:
        totals = session.connection().execute(
            select(func.count())
            .add_columns(*(func.coalesce(func.sum(each), 0) for each in sums))
            .where(col(Item.study_id) == study.id, IS_STUDY_ITEM)
        )
        items, labels, wanted, labelled, still_open, disputed = totals.one()
        people = session.exec(
            select(func.count()).where(
                Member.study_id == study.id, col(Member.role).not_in([REMOVED, "researcher"])
            )
        ).one()
        gold = select(Rater.id).filter_by(study_id=study.id, kind="gold")
        has_gold = session.exec(gold.where(Rater.name != ADJUDICATION)).first() is not None
        draw = session.exec(select(Sample.id).filter_by(study_id=study.id)).first()
        judges = session.exec(
            select(Rater.name).filter_by(study_id=study.id, kind="judge").order_by(col(Rater.id))
        )
        return StudyProgress(
            study=study.name,
            task=study.task.name,
            items=items,
            labels=labels,
            labels_wanted=wanted,
            labelled_items=labelled,
            open_items=still_open,
            disputed_items=disputed,
            people=people,
            judges=list(judges),
            kind=next((kind.name for kind in kinds_of(study.task)), ""),
            has_imported_gold=has_gold,
            is_sampled=draw is not None,
        )


def list_members(study: OpenStudy) -> list[MemberRow]:
    # By person, since adjudicators write as one rater, and imported ratings are no visit.
    latest = (
        select(Submission.person_id, func.max(Submission.created_at))
        .where(Submission.study_id == study.id, col(Submission.person_id).is_not(None))
        .group_by(col(Submission.person_id))
    )
    from_owner = col(Credential.study_id).is_(None) & (
        col(Credential.created_at) >= Member.links_from
    )
    has_link = (
        select(Credential.digest)
        .where(Credential.person_id == Member.person_id, Credential.expires_at > time.time())
        .where(from_owner | (col(Credential.study_id) == study.id))
        .exists()
    )
    has_address = select(Person.id).where(
        Person.id == Member.person_id, col(Person.email) != "", Member.links_from < NEVER
    )
    with study.read() as session:
        last_active = dict(session.exec(latest).all())
        rows = session.exec(
            select(Member, Rater, Crowd, has_link | has_address.exists())
            .join(Rater, col(Rater.id) == Member.rater_id)
            .outerjoin(Crowd, col(Crowd.id) == Member.crowd_id)
            .where(Member.study_id == study.id)
            .order_by(col(Member.id))
        )
        return [
            MemberRow(
                name=rater.name,
                role=member.role,
                done=member.done,
                last_active=last_active.get(member.person_id),
                paused=member.paused,
                excluded=rater.excluded,
                qualified=member.qualified,
                can_sign_in=bool(can_sign_in) and member.role != REMOVED,
                pseudonym=rater.pseudonym,
                participant=member.participant.get("id", ""),
                fixed=rater.name == OWNER_NAME or member.person_id == study.actor.person_id,
                finished=crowd is not None and _has_finished(member, crowd),
                session=member.participant.get("session", ""),
                consent_due=bool(study.settings.consent)
                and member.consented_at is None
                and member.person_id in last_active
                and member.role != "researcher",
            )
            for member, rater, crowd, can_sign_in in rows
        ]


def _has_finished(member: Member, crowd: Crowd) -> bool:
    shown = member.participant.get("code")
    return shown == crowd.completion_code or member.done >= crowd.items_each


def list_other_raters(study: OpenStudy) -> list[OtherRater]:
    items = select(func.count()).where(Submission.rater_id == Rater.id, col(Submission.current))
    invited = select(Member.id).where(Member.rater_id == Rater.id).exists()
    with study.read() as session:
        rows = session.exec(
            select(Rater.name, Rater.kind, items.scalar_subquery(), Rater.excluded)
            .where(Rater.study_id == study.id, Rater.name != ADJUDICATION, ~invited)
            .order_by(col(Rater.id))
        )
        return [OtherRater(*row) for row in rows]
