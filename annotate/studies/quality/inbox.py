"""Flags and notes that raters have left for the researchers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, func, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.history import names_by_person

PAGE_SIZE = 20


@dataclass(frozen=True)
class Message:
    id: int
    item: str
    author: str
    at: float
    flagged: bool
    skipped: bool
    note: str
    item_withdrawn: bool = False


def count_messages(study: OpenStudy, *, handled: bool = False, flags_only: bool = False) -> int:
    with study.read() as session:
        return session.exec(select(func.count()).where(*_in(study, handled, flags_only))).one()


def list_messages(
    study: OpenStudy, *, handled: bool = False, flags_only: bool = False, page: int = 0
) -> list[Message]:
    """Newest first."""
    with study.read() as session:
        rows = session.exec(
            select(Submission, Item.key, Rater.name, Item.withdrawn)
            .where(Item.id == Submission.item_id, Rater.id == Submission.rater_id)
            .where(*_in(study, handled, flags_only))
            .order_by(col(Submission.id).desc())
            .offset(page * PAGE_SIZE)
            .limit(PAGE_SIZE)
        ).all()
        people = names_by_person(session, study)
    return [
        Message(
            s.id,
            key,
            people.get(s.person_id, rater),
            s.created_at,
            s.flagged,
            s.skipped,
            s.note,
            gone,
        )
        for s, key, rater, gone in rows
    ]


def set_handled(study: OpenStudy, ids: Sequence[int], handled: bool) -> None:
    with study.write() as session:
        ours = col(Submission.study_id) == study.id
        session.exec(
            update(Submission).where(ours, col(Submission.id).in_(ids)).values(handled=handled)
        )


def _in(study: OpenStudy, handled: bool, flags_only: bool) -> list[Any]:
    # Adjudicators share one rater, and one's decision must not hide another's note.
    later = aliased(Submission)
    withdrawn = select(later.id).where(
        later.item_id == Submission.item_id,
        later.rater_id == Submission.rater_id,
        col(later.person_id).is_not_distinct_from(Submission.person_id),
        or_(
            col(later.sequence) > Submission.sequence,
            and_(col(later.sequence) == Submission.sequence, col(later.id) > Submission.id),
        ),
    )
    flagged = col(Submission.flagged)
    return [
        col(Submission.study_id) == study.id,
        flagged if flags_only else flagged | (col(Submission.note) != ""),
        col(Submission.handled) == handled,
        ~withdrawn.exists(),
    ]
