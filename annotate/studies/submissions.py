"""Raters, and their answers. People, judges and adjudicators all write through `submit`."""

import secrets
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import delete, false, insert, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.stats.dataset import ADJUDICATION
from annotate.store.sql.bulk import json_text, storable
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, PastText, Rater, Rating, Submission
from annotate.studies.access import OpenStudy
from annotate.tasks import AnswerError, Task

Kind = Literal["human", "judge", "gold"]
Values = Mapping[tuple[str, str], str | None]
"""By (question, part). None is a judge's invalid answer, or waits for an adjudicator."""
_TEXT_DETAILS = ("note", "rationale", "raw")
_JSON_COLUMNS = ("answers", "probabilities", "votes")
_COLUMNS = [name for name in Submission.model_fields if name != "id"]
_DEFAULTS = {
    name: field.default
    for name, field in Submission.model_fields.items()
    if name in _COLUMNS and not (field.is_required() or field.default_factory)
}
_theirs = (col(Submission.item_id) == given("item"), col(Submission.rater_id) == given("rater"))
_EARLIER = Prepared(
    select(Submission.id, Submission.uid, Submission.sequence, Submission.current).where(*_theirs)
)
_NAMED = select(Rater).filter_by(study_id=given("study"), name=given("name"))
_CURRENT = select(Submission).where(*_theirs, col(Submission.current))
_basis_then = select(PastText.basis).where(
    PastText.item_id == Item.id, PastText.revision == given("revision")
)
_REVISION = Prepared(
    select(Item.text_revision, Item.basis, _basis_then.scalar_subquery()).where(
        Item.id == given("item")
    )
)
_ADD = Prepared(
    insert(Submission)
    .values({name: given(name) for name in _COLUMNS})
    .returning(col(Submission.id))
)
_REPLACE = Prepared(update(Submission).filter_by(id=given("latest")).values(current=false()))
_owner = {name: given(name) for name in ("study_id", "item_id", "rater_id")}
_DROP_RATINGS = Prepared(delete(Rating).filter_by(**_owner))
_ADD_RATING = Prepared(
    insert(Rating).values(**_owner, question=given("q"), part=given("p"), value=given("v"))
)


class Submitted(NamedTuple):
    """What became of an answer: these columns of its `Submission`."""

    id: int
    current: bool
    outdated: bool
    counts: bool


def ensure_rater(
    session: Session,
    study_id: int,
    name: str,
    kind: Kind,
    details: dict[str, Any] | None = None,
) -> Rater:
    """The rater called `name`, added if new."""
    rater = stored_rater(session, study_id, name, kind)
    if rater is None:
        rater = Rater(study_id=study_id, name=name, kind=kind, details=details or {})
        session.add(rater)
        session.flush()
        if kind == "human" and "@" in name:
            give_pseudonym(session, rater)
    return rater


def stored_rater(session: Session, study_id: int, name: str, kind: Kind) -> Rater | None:
    """Refuses a name that a rater of this kind cannot have."""
    if name == ADJUDICATION and kind != "gold":
        raise UserError(f"The name {name!r} is kept for adjudicators' decisions. Choose another.")
    rater = session.exec(_NAMED, params={"study": study_id, "name": name}).first()
    if rater and rater.kind != kind:
        raise other_kind(name, rater.kind, kind)
    return rater


def other_kind(name: str, taken: str, wanted: str) -> UserError:
    return UserError(
        f"This study already has a {taken} rater called {name!r}, "
        f"so a {wanted} one needs another name."
    )


def give_pseudonym(session: Session, rater: Rater) -> None:
    if rater.pseudonym:
        return
    others = session.exec(
        select(Rater.name, Rater.pseudonym).where(Rater.study_id == rater.study_id)
    )
    taken = {name for pair in others for name in pair}
    rater.pseudonym = next(
        name for number in range(1, len(taken) + 2) if (name := f"person-{number}") not in taken
    )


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
) -> Submitted | None:
    """Store an answer; `details` are further columns of `Submission`.

    It replaces the rater's ratings of the item, unless a higher sequence is already there. A `uid`
    that was stored before changes nothing, and returns None. After a person's or a gold answer,
    the caller updates the item through `tallies`. It is on the item's present text, unless a
    `text_revision` is given.
    """
    _check_values(study.task, rater, values)
    if "outdated" not in details:
        shown = details.get("text_revision", 0)
        now, basis, then = _REVISION.first(session, item=item_id, revision=shown)
        details |= {"text_revision": shown or now, "outdated": then not in (None, basis)}
    earlier = _EARLIER.rows(session, item=item_id, rater=rater.id)
    if any(stored == uid for _, stored, _, _ in earlier):
        return None
    latest, highest = next(((id_, n) for id_, _, n, current in earlier if current), (None, -1))
    if sequence is None:
        sequence = max(highest + 1, int(time.time() * 1000))
    rows = [[*key, value and storable(value)] for key, value in values.items()]
    details |= {name: storable(details[name]) for name in _TEXT_DETAILS if name in details}
    owner: dict[str, Any] = {"study_id": study.id, "item_id": item_id, "rater_id": rater.id}
    # A plain row: making a `Submission` takes longer than to store one.
    stored = {**_DEFAULTS, "probabilities": [], "votes": [], "created_at": time.time()}
    stored |= {"task_version": study.task_version, **details, **owner, "answers": rows}
    stored |= {"uid": uid or secrets.token_hex(8), "sequence": sequence}
    stored["current"] = sequence >= highest and not details["outdated"]
    stored |= {name: json_text(stored[name]) for name in _JSON_COLUMNS}
    (new_id,) = _ADD.column(session, **stored)
    submission = Submitted(new_id, stored["current"], stored["outdated"], stored["counts"])
    if submission.current:
        if latest is not None:
            _REPLACE.run(session, latest=latest)
            _DROP_RATINGS.run(session, **owner)
        _ADD_RATING.run_each(session, ({**owner, "q": q, "p": p, "v": v} for q, p, v in rows))
    return submission


def current_submission(session: Session, item_id: int, rater_id: int) -> Submission | None:
    return session.exec(_CURRENT, params={"item": item_id, "rater": rater_id}).first()


def values_of(submission: Submission | None) -> dict[tuple[str, str], str]:
    answers = submission.answers if submission else []
    return {(question, part): value for question, part, value in answers if value is not None}


def _check_values(task: Task, rater: Rater, values: Values) -> None:
    is_judge = rater.kind == "judge"
    for (name, _), value in values.items():
        question = task.by_name.get(name)
        if question is None:
            raise AnswerError(f"The task has no question {name!r}.")
        if value is None:
            valid = is_judge or rater.name == ADJUDICATION
        else:
            valid = question.parse(value, fractions=is_judge) == value
        if not valid:
            raise AnswerError(f"{value!r} is not an answer to {name!r}.")
