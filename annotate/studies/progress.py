"""How far a study has come, and who is in it."""

import time
from dataclasses import dataclass

from sqlalchemy import case, func
from sqlmodel import col, select

from annotate.store.people_tables import Credential, Member
from annotate.store.tables import Item, Rater, Submission
from annotate.studies.access import REMOVED, OpenStudy


@dataclass(frozen=True)
class Progress:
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


def study_progress(study: OpenStudy) -> Progress:
    useful = case((col(Item.answers) < Item.wanted, Item.answers), else_=Item.wanted)
    flags = (col(Item.answers) > 0, col(Item.open), col(Item.disputed))
    sums = (useful, Item.wanted, *(case((flag, 1), else_=0) for flag in flags))
    with study.read() as session:
        totals = session.connection().execute(
            select(func.count())
            .add_columns(*(func.coalesce(func.sum(each), 0) for each in sums))
            .where(col(Item.study_id) == study.id, col(Item.purpose) == "study")
        )
        items, labels, wanted, labelled, still_open, disputed = totals.one()
        people = session.exec(
            select(func.count()).where(
                Member.study_id == study.id, col(Member.role).not_in([REMOVED, "researcher"])
            )
        ).one()
        judges = session.exec(
            select(Rater.name).filter_by(study_id=study.id, kind="judge").order_by(col(Rater.id))
        )
        return Progress(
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
        )


def list_members(study: OpenStudy) -> list[MemberRow]:
    last_active = (
        select(func.max(Submission.created_at))
        .where(Submission.rater_id == Member.rater_id)
        .scalar_subquery()
    )
    has_access = (
        select(Credential.digest)
        .where(Credential.person_id == Member.person_id, Credential.expires_at > time.time())
        .where(func.coalesce(Credential.study_id, study.id) == study.id)
        .exists()
    )
    with study.read() as session:
        rows = session.exec(
            select(Member, Rater, last_active, has_access)
            .where(Member.study_id == study.id, Rater.id == Member.rater_id)
            .order_by(col(Member.id))
        )
        return [
            MemberRow(
                name=rater.name,
                role=member.role,
                done=member.done,
                last_active=active,
                paused=member.paused,
                excluded=rater.excluded,
                qualified=member.qualified,
                can_sign_in=bool(can_sign_in) and member.role != REMOVED,
            )
            for member, rater, active, can_sign_in in rows
        ]
