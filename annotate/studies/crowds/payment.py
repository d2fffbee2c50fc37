"""What each person has done, and for how long: the basis for paying them."""

import math
from dataclasses import dataclass
from typing import Any, BinaryIO

from sqlalchemy import and_, case, func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.writing.writers import CellType, Sheet, writer_for
from annotate.options import option
from annotate.reports.layout.numbers import utc
from annotate.store.tables.chat import Chat
from annotate.store.tables.people import Crowd, Member
from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.progress import list_members

LONGEST_ANSWER_MINUTES = 30
"""Browsers report the times, so one answer counts for this long at most."""


@dataclass(frozen=True)
class Work:
    items: int = 0
    practice: int = 0
    adjudicated: int = 0
    skipped: int = 0
    seconds: float = 0.0
    last: float | None = None


def payment_rows(study: OpenStudy, hourly_rate: float = 0) -> list[dict[str, Any]]:
    """A row for each member, by column heading. Excluded and removed people worked too."""
    if not math.isfinite(hourly_rate) or hourly_rate < 0:
        raise UserError("An hourly rate must be a number, 0 or more.")
    statuses = {member.name: member.status for member in list_members(study)}
    with study.read() as session:
        work = _work_by_person(session, study)
        chats = select(func.count()).where(Chat.rater_id == Rater.id, Chat.state == "finished")
        members = session.exec(
            select(Member, Rater, Crowd, chats.scalar_subquery())
            .join(Rater, col(Rater.id) == Member.rater_id)
            .outerjoin(Crowd, col(Crowd.id) == Member.crowd_id)
            .where(Member.study_id == study.id)
            .order_by(col(Member.id))
        )
        return [
            _row(member, rater, crowd, work.get(member.person_id, Work()), hourly_rate, statuses)
            | {"Live chats (untimed)": chatted or None}
            for member, rater, crowd, chatted in members
            if member.role != "researcher" or member.person_id in work
        ]


def write_payment(rows: list[dict[str, Any]], name: str, file: BinaryIO) -> None:
    """In the format of `name`'s extension. No cell can run as a formula."""
    if not rows:
        raise UserError("Nobody has joined this study yet, so there is nobody to pay.")
    types: dict[type, CellType] = {int: "integer", float: "number"}
    columns = {
        heading: types.get(type(filled[0]), "text")
        for heading in rows[0]
        if (filled := [row[heading] for row in rows if row[heading] is not None])
    }
    cells = ([row[heading] for heading in columns] for row in rows)
    writer_for(name)(Sheet(columns, cells, len(rows)), file)


def bonus_lines(rows: list[dict[str, Any]], reward: float) -> list[str]:
    """`participant_id,amount`, as Prolific takes bonuses: what each is owed beyond its `reward`.

    Someone who was shown no code gets no reward there, and so is owed their whole amount.
    """
    if not math.isfinite(reward) or reward < 0:
        raise UserError("A reward must be a number, 0 or more.")
    if rows and rows[0]["Amount"] is None:
        raise UserError(f"Bonuses follow from an hourly rate. Give one with {option('rate')}.")
    owed = (
        (row["Participant id"], round(row["Amount"] - reward * bool(row["Code shown"]), 2))
        for row in rows
    )
    return [f"{who},{amount:.2f}" for who, amount in owed if who and amount > 0]


def _work_by_person(session: Session, study: OpenStudy) -> dict[int, Work]:
    def items(*conditions: Any) -> Any:
        return func.count(case((and_(*conditions), Submission.item_id)).distinct())

    labelled, answered = col(Rater.kind) == "human", ~col(Submission.skipped)
    real = col(Item.purpose).in_(["study", "check"])
    longest = LONGEST_ANSWER_MINUTES * 60
    seconds = case((col(Submission.seconds) > longest, longest), else_=Submission.seconds)
    rows = session.connection().execute(
        select(Submission.person_id)
        .add_columns(
            items(labelled, col(Submission.current) | col(Submission.outdated), answered, real),
            items(labelled, answered, ~real),
            items(~labelled, answered),
            items(labelled, col(Submission.current), ~answered),
            func.coalesce(func.sum(seconds), 0),
            func.max(Submission.created_at),
        )
        .join(Item, col(Item.id) == Submission.item_id)
        .join(Rater, col(Rater.id) == Submission.rater_id)
        .where(col(Submission.study_id) == study.id, col(Submission.person_id).is_not(None))
        .where(col(Rater.kind) != "judge")
        .group_by(col(Submission.person_id))
    )
    return {person: Work(*work) for person, *work in rows}


def _row(
    member: Member,
    rater: Rater,
    crowd: Crowd | None,
    work: Work,
    hourly_rate: float,
    statuses: dict[str, str],
) -> dict[str, Any]:
    elapsed = (work.last - member.created_at) / 60 if crowd and work.last else None
    return {
        "Name": rater.name,
        "Participant id": member.participant.get("id"),
        "Status": statuses.get(rater.name, "Not started"),
        "Items": work.items,
        "Practice": work.practice,
        "Skipped": work.skipped,
        "Adjudicated": work.adjudicated,
        "Active minutes": round(work.seconds / 60, 1),
        "Minutes since joining": None if elapsed is None else round(elapsed, 1),
        "Amount": round(work.seconds / 3600 * hourly_rate, 2) if hourly_rate else None,
        "Code shown": member.participant.get("code"),
        "Last answer (UTC)": utc(work.last),
        "Platform study": member.participant.get("study"),
        "Platform session": member.participant.get("session"),
    }
