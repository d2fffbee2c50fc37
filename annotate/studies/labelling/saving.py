"""Take an answer from the card. Saving the same one again changes nothing."""

import json
import time
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Text, cast, func, update
from sqlmodel import col, select

from annotate.store.sql.bulk import storable
from annotate.store.sql.prepared import Prepared, given, sorted_last
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Item, ItemText, Lease, PastLease, PastText, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.gold.decisions import add_decision
from annotate.studies.labelling.cards import build_cards
from annotate.studies.labelling.desk import Desk, Mode, open_desk
from annotate.studies.labelling.disputes import read_decisions
from annotate.studies.labelling.remainder import IS_PARTIAL, brought_along, completed, ratings_in
from annotate.studies.labelling.scoring import expected_values
from annotate.studies.labelling.turn_locks import take_locked
from annotate.studies.second_looks import look_again
from annotate.studies.sides import sides_shown
from annotate.studies.submissions import current_submission, submit, values_of
from annotate.studies.tallies import retally_item
from annotate.tasks import AnswerError, Content, Form, slot_answers
from annotate.tasks.answers import MAX_TEXT_CHARACTERS, Ratings

SLIP_SECONDS = 60
_theirs = (Submission.item_id == Item.id, Submission.rater_id == given("author"))
_current = select(func.count()).where(*_theirs, col(Submission.current))
_counted = _current.where(col(Submission.counts))
_from_a_card = _current.where(col(Submission.person_id).is_not(None))
_LEASED = Prepared(
    select(Lease.id, Item.id, Item.purpose, _counted.scalar_subquery())
    .add_columns(cast(ItemText.content, Text), cast(ItemText.hidden, Text), col(Item.text_revision))
    .add_columns(_from_a_card.scalar_subquery())
    .where(col(Lease.token) == given("token"), col(Item.id) == Lease.item_id)
    .where(col(Lease.rater_id) == given("rater"), col(Lease.mode) == given("mode"))
    .where(col(ItemText.item_id) == Item.id)
    .with_for_update(of=Item, key_share=True)
)
Value = TypeVar("Value")
_END_LEASE = Prepared(
    update(Lease).filter_by(id=given("lease")).values(expires_at=0, assigned=False)
)
_ADD_DONE = Prepared(
    update(Member).filter_by(id=given("member")).values(done=Member.done + given("more"))
)


@dataclass(frozen=True)
class Leased:
    lease: int
    item: int
    purpose: str
    counted: int
    """1 if the author already has an answer that this one would replace."""
    content: Content
    hidden: str
    """As JSON, which few saves need."""
    text_revision: int
    outdated: bool = False
    """The text was replaced since, and its ratings were set aside."""
    answered: bool = False
    """The author has already answered or skipped it on a card."""


def find_leased(desk: Desk, token: str, author_id: int) -> Leased:
    """It locks the item's row."""
    whose = {"rater": desk.rater.id, "author": author_id, "mode": desk.mode}
    found = _LEASED.first(desk.session, token=token, **whose)
    return _leased(*found) if found else _before_an_edit(desk, token, whose)


def _leased(*row: Any) -> Leased:
    lease, item, purpose, counted, content, hidden, revision, answered = row
    shown = (json.loads(content), hidden, revision)
    return Leased(lease, item, purpose, counted, *shown, answered=bool(answered))


def _before_an_edit(desk: Desk, token: str, whose: dict[str, Any]) -> Leased:
    found = desk.session.exec(
        select(Lease.token, PastText, Item.basis)
        .where(PastLease.token == token, PastLease.rater_id == desk.rater.id)
        .where(PastLease.mode == desk.mode, Item.id == PastLease.item_id)
        .where(Lease.item_id == Item.id, Lease.rater_id == desk.rater.id, Lease.mode == desk.mode)
        .where(PastText.item_id == Item.id, PastText.revision == PastLease.text_revision)
    ).first()
    if found is None:
        raise AnswerError("This item was never given to you in this study.")
    successor, past, basis = found
    now = _leased(*_LEASED.first(desk.session, token=successor, **whose))
    counted, outdated = now.counted, past.basis != basis
    if outdated:
        earlier = select(Submission.id).filter_by(
            item_id=now.item, rater_id=whose["author"], text_revision=past.revision, counts=True
        )
        counted = int(desk.session.exec(earlier).first() is not None)
    shown = (dict(past.content), now.hidden, past.revision, outdated)
    return Leased(now.lease, now.item, now.purpose, counted, *shown, now.answered)


class SavedAnswer(BaseModel):
    """What an answered item's card showed as saved, before the person changed it."""

    model_config = ConfigDict(extra="forbid")

    answers: dict[str, str] = {}
    flagged: bool = False
    note: str = ""


def reconciled(
    desk: Desk, lease: int, base: SavedAnswer, sent: SavedAnswer, sequence: int
) -> dict[str, Any]:
    """The fields of an answer that makes only the changes from `base` to `sent`.

    Where two devices changed the same thing, the later `sequence` wins. Two new notes both stay.
    """
    (card,) = build_cards(desk, [desk.session.get_one(Lease, lease)], answered=True)
    saved = card.get("saved")
    if saved is None:
        return {}
    is_late = sequence < card["sequence"]

    def merged(before: Value, mine: Value, stored: Value) -> Value:
        return stored if mine == before or (is_late and stored != before) else mine

    note = merged(base.note, sent.note, saved["note"])
    if not base.note:
        note = _both(saved["note"], sent.note)
    remarks = {"flagged": merged(base.flagged, sent.flagged, saved["flagged"]), "note": note}
    if saved["skipped"]:
        return remarks
    answers = dict(sent.answers)
    for slot in card["slots"]:
        values = (each.get(slot["id"], "") for each in (base.answers, answers, saved["answers"]))
        value = merged(*values)
        # The other device may have ruled out a question that this change asks again.
        if value or not slot.get("required", desk.study.task.by_name[slot["question"]].required):
            answers[slot["id"]] = value
    return {
        "answers": {id: value for id, value in answers.items() if value},
        **remarks,
        "skipped": False,
        "sequence": max(sequence, card["sequence"]),
    }


def _both(stored: str, new: str) -> str:
    """Two notes, of which neither was written in view of the other."""
    if new in stored or stored in new:
        return max(stored, new, key=len)
    return f"{stored}\n{new}"[-MAX_TEXT_CHARACTERS:]


class Answer(BaseModel):
    """One press of Enter."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(pattern=r"^[\w-]{1,64}$")
    token: str = Field(pattern=r"^\w{1,64}$")
    sequence: int = Field(ge=0, lt=2**53)
    version: int = Field(default=1, ge=1)
    """Of the guidelines that the person had."""
    answers: dict[str, str] = {}
    skipped: bool = False
    flagged: bool = False
    # Mended before it is measured: half of a pasted emoji must not cost the whole answer.
    note: Annotated[str, AfterValidator(storable), Field(max_length=MAX_TEXT_CHARACTERS)] = ""
    seconds: float | None = Field(default=None, ge=0)
    base: SavedAnswer | None = None
    """Of a correction. Only what differs from it is changed. Without one, the card began empty."""


def save(study: OpenStudy, answer: Answer, mode: Mode = "label") -> dict[str, Any]:
    """Returns once the answer is on disk, with feedback if it was a training item.

    An answer is kept though its lease has expired, or its author has been paused meanwhile.
    It lands on the text that was shown, even if the item has been edited since.
    `merged` tells a card that did not know of it that the person had answered the item elsewhere.
    """
    with open_desk(study, mode) as desk:
        session, author = desk.session, desk.author()
        shown = find_leased(desk, answer.token, author.id)
        item, purpose, form = shown.item, shown.purpose, desk.form(shown.item, shown.content)
        unaware = mode == "label" and answer.base is None and shown.answered and shown.counted
        answer = _beside_what_is_saved(desk, shown, answer)
        details: dict[str, Any] = {
            "uid": answer.id,
            "sequence": answer.sequence,
            "person_id": desk.member.person_id,
            "task_version": min(answer.version, study.task_version),
            "text_revision": shown.text_revision,
            "outdated": shown.outdated,
            **answer.model_dump(include={"seconds", "skipped", "flagged", "note"}),
        }
        if mode == "label":
            labels = _labels(desk, shown, form, answer)
            details["votes"] = _sides(form, answer, labels)
            _keep_what_was_blind(desk, shown, answer, labels)
            saved = submit(
                session, study, item, author, labels, counts=not answer.skipped, **details
            )
        else:
            decided = {} if answer.skipped else read_decisions(desk, item, form, answer.answers)
            details["votes"] = _sides(form, answer, decided)
            _keep_what_was_blind(desk, shown, answer, decided)
            saved = add_decision(session, study, item, "card", decided, **details)
        if saved and not saved.outdated:
            _END_LEASE.run(session, lease=shown.lease)
        # An answer to a text since replaced was still work.
        if saved and (saved.current or saved.outdated) and purpose in ("study", "check"):
            more = saved.counts - shown.counted
            _ADD_DONE.run(
                session, member=desk.member.id, more=max(0, more) if saved.outdated else more
            )
        if saved and (saved.current or mode == "adjudicate"):
            retally_item(session, study, item)
    if purpose != "training" or answer.skipped or mode != "label":
        return {"merged": True} if unaware and saved and not saved.outdated else {}
    hidden = json.loads(shown.hidden)
    expected = slot_answers(form, expected_values(hidden))
    return {"feedback": {"expected": expected, "why": hidden.get("explanation", "")}}


def _keep_what_was_blind(desk: Desk, shown: Leased, answer: Answer, values: Ratings) -> None:
    """A researcher who changes an answer may have read a judge's since, unless it is a slip."""
    study = desk.study
    if study.role != "researcher" or shown.outdated:
        return
    earlier = current_submission(desk.session, shown.item, desk.author().id)
    if not earlier or earlier.sequence > answer.sequence:
        return
    is_changed = any(
        values.get(place, value) != value and study.task.by_name[place[0]].comparable
        for place, value in values_of(earlier).items()
    )
    if is_changed and time.time() - earlier.created_at > SLIP_SECONDS:
        look_again(
            desk.session, study, [shown.item], "replace" if desk.mode == "label" else "decide"
        )


def _sides(form: Form, answer: Answer, values: Ratings) -> list[list[Any]]:
    """An answer that was brought along from a file or an earlier round was given on no side."""
    asked = {slot.question.name for slot in form.slots if slot.id in answer.answers}
    return [] if answer.skipped else [row for row in sides_shown(form, values) if row[0] in asked]


def _beside_what_is_saved(desk: Desk, shown: Leased, answer: Answer) -> Answer:
    """A skip erases no answer, and a second answer changes only what it touched."""
    base = answer.base
    if answer.skipped and shown.counted:
        base = SavedAnswer(flagged=base.flagged, note=base.note) if base else SavedAnswer()
    elif base is None and desk.mode == "label" and shown.answered:
        base = SavedAnswer()
    if base is None or shown.outdated:
        return answer
    answers = {} if answer.skipped else answer.answers
    sent = SavedAnswer(answers=answers, flagged=answer.flagged, note=answer.note)
    return answer.model_copy(update=reconciled(desk, shown.lease, base, sent, answer.sequence))


def _labels(desk: Desk, shown: Leased, form: Form, answer: Answer) -> Ratings:
    earlier = brought_along(desk, [shown.item], outdated=shown.outdated).get(shown.item, {})
    if answer.skipped:
        return ratings_in(earlier)
    locked = {slot.id for slot in form.slots if slot.locks}
    if not locked:
        return completed(form, earlier, answer.answers)
    # What was answered without hindsight stands, whatever a later submission says.
    same_text = {"text_revision": shown.text_revision} if shown.outdated else {"outdated": False}
    first = desk.session.exec(
        select(Submission)
        .filter_by(item_id=shown.item, rater_id=desk.rater.id, skipped=False, **same_text)
        .where(~IS_PARTIAL)
        .order_by(sorted_last(Submission.id))
    ).first()
    revealed = {} if shown.outdated else take_locked(desk, shown.lease)
    given = revealed | slot_answers(form, values_of(first))
    standing = {id: given[id] for id in locked & given.keys()}
    return completed(form, earlier, answer.answers | standing)
