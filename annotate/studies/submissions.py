"""Append one rater's answer to one item. People, judges and adjudicators all write through here."""

import secrets
import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete
from sqlmodel import Session, col, select

from annotate.store.bulk import insert_rows, storable
from annotate.store.tables import Rater, Rating, Submission
from annotate.studies.access import OpenStudy
from annotate.tasks import AnswerError, Task

Values = Mapping[tuple[str, str], str | None]
"""By (question, part). None is a judge's invalid answer."""

_TEXT_DETAILS = ("note", "rationale", "raw")


def submit(
    session: Session,
    study: OpenStudy,
    item_id: int,
    rater: Rater,
    values: Values,
    *,
    uid: str | None = None,
    sequence: int | None = None,
    **details: Any,
) -> Submission | None:
    """Store an answer; `details` are further columns of `Submission`.

    It replaces the rater's ratings of the item, unless a higher sequence is already there. A `uid`
    that was stored before changes nothing, and returns None. After a person's or a gold answer,
    the caller updates the item through `tallies`.
    """
    _check_values(study.task, rater, values)
    earlier = session.exec(
        select(Submission).where(Submission.item_id == item_id, Submission.rater_id == rater.id)
    ).all()
    if any(submission.uid == uid for submission in earlier):
        return None
    latest = next((submission for submission in earlier if submission.current), None)
    if sequence is None:
        sequence = max(latest.sequence + 1 if latest else 0, int(time.time() * 1000))
    rows = [(*key, value and storable(value)) for key, value in values.items()]
    details |= {name: storable(details[name]) for name in _TEXT_DETAILS if name in details}
    submission = Submission(
        study_id=study.id,
        item_id=item_id,
        rater_id=rater.id,
        uid=uid or secrets.token_hex(8),
        sequence=sequence,
        current=latest is None or sequence >= latest.sequence,
        answers=[list(row) for row in rows],
        **{"task_version": study.task_version, **details},
    )
    session.add(submission)
    if submission.current:
        owner = {"study_id": study.id, "item_id": item_id, "rater_id": rater.id}
        if latest:
            latest.current = False
            session.exec(delete(Rating).filter_by(**owner))
        insert_rows(session, Rating, rows, "question", "part", "value", **owner)
    session.flush()
    return submission


def current_submission(session: Session, item_id: int, rater_id: int) -> Submission | None:
    return session.exec(
        select(Submission).where(
            Submission.item_id == item_id, Submission.rater_id == rater_id, col(Submission.current)
        )
    ).first()


def values_of(submission: Submission | None) -> dict[tuple[str, str], str]:
    answers = submission.answers if submission else []
    return {(question, part): value for question, part, value in answers if value is not None}


def _check_values(task: Task, rater: Rater, values: Values) -> None:
    is_judge = rater.kind == "judge"
    for (name, _), value in values.items():
        question = task.by_name.get(name)
        if question is None:
            raise AnswerError(f"The task has no question {name!r}.")
        valid = is_judge if value is None else question.parse(value, fractions=is_judge) == value
        if not valid:
            raise AnswerError(f"{value!r} is not an answer to {name!r}.")
