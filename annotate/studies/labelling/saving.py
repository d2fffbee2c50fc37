"""Take an answer from the card. Saving the same one again changes nothing."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import update
from sqlmodel import select

from annotate.store.sql.bulk import storable
from annotate.store.sql.prepared import Prepared, given, sorted_last
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Lease, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.gold.decisions import add_decision
from annotate.studies.labelling.corrections import Shown, reconciled
from annotate.studies.labelling.desk import Desk, Mode, open_desk
from annotate.studies.labelling.disputes import read_decisions
from annotate.studies.labelling.remainder import IS_PARTIAL, brought_along, completed, ratings_in
from annotate.studies.labelling.scoring import expected_values
from annotate.studies.labelling.tokens import Leased, find_leased
from annotate.studies.labelling.turn_locks import take_locked
from annotate.studies.sides import sides_shown
from annotate.studies.submissions import submit, values_of
from annotate.studies.tallies import retally_item
from annotate.tasks import Form, slot_answers
from annotate.tasks.answers import MAX_TEXT_CHARACTERS, Ratings

_END_LEASE = Prepared(
    update(Lease).filter_by(id=given("lease")).values(expires_at=0, assigned=False)
)
_ADD_DONE = Prepared(
    update(Member).filter_by(id=given("member")).values(done=Member.done + given("more"))
)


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
    base: Shown | None = None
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
            saved = submit(
                session, study, item, author, labels, counts=not answer.skipped, **details
            )
        else:
            decided = {} if answer.skipped else read_decisions(desk, item, form, answer.answers)
            details["votes"] = _sides(form, answer, decided)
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


def _sides(form: Form, answer: Answer, values: Ratings) -> list[list[Any]]:
    """An answer that was brought along from a file or an earlier round was given on no side."""
    asked = {slot.question.name for slot in form.slots if slot.id in answer.answers}
    return [] if answer.skipped else [row for row in sides_shown(form, values) if row[0] in asked]


def _beside_what_is_saved(desk: Desk, shown: Leased, answer: Answer) -> Answer:
    """A skip erases no answer, and a second answer changes only what it touched."""
    base = answer.base
    if answer.skipped and shown.counted:
        base = Shown(flagged=base.flagged, note=base.note) if base else Shown()
    elif base is None and desk.mode == "label" and shown.answered:
        base = Shown()
    if base is None or shown.outdated:
        return answer
    answers = {} if answer.skipped else answer.answers
    sent = Shown(answers=answers, flagged=answer.flagged, note=answer.note)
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
