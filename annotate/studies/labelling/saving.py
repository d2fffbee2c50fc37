"""Take an answer from the card. Saving the same one again changes nothing."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlmodel import col, select

from annotate.store.tables import Item, ItemText, Lease, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.labelling.desk import Desk, Mode, open_desk
from annotate.studies.labelling.scoring import expected_values
from annotate.studies.submissions import current_submission, submit, values_of
from annotate.studies.tallies import retally_item
from annotate.tasks import AnswerError, Form, check_answers, slot_answers
from annotate.tasks.answers import MAX_TEXT_CHARACTERS, Ratings, check_value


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
    note: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    seconds: float | None = Field(default=None, ge=0)


def save(study: OpenStudy, answer: Answer, mode: Mode = "label") -> dict[str, Any]:
    """Returns once the answer is on disk, with feedback if it was a training item.

    An answer is kept though its lease has expired, or its author has been paused meanwhile.
    """
    with open_desk(study, mode) as desk:
        lease, item, text = _leased(desk, answer.token)
        form = desk.form(item.id, text.content)
        author = desk.author()
        before = current_submission(desk.session, item.id, author.id)
        saved = submit(
            desk.session,
            study,
            item.id,
            author,
            _labels(desk, item, form, answer)
            if mode == "label"
            else _decided(form, answer, before),
            uid=answer.id,
            sequence=answer.sequence,
            person_id=desk.member.person_id,
            task_version=min(answer.version, study.task_version),
            counts=mode == "label" and not answer.skipped,
            **answer.model_dump(include={"seconds", "skipped", "flagged", "note"}),
        )
        if saved and saved.current:
            if item.purpose in ("study", "check"):
                desk.member.done += saved.counts - bool(before and before.counts)
            retally_item(desk.session, study, item)
        lease.expires_at = 0
        if item.purpose != "training" or answer.skipped or mode != "label":
            return {}
        expected = slot_answers(form, expected_values(text.hidden))
        return {"feedback": {"expected": expected, "why": text.hidden.get("explanation", "")}}


def _leased(desk: Desk, token: str) -> tuple[Lease, Item, ItemText]:
    found = desk.session.exec(
        select(Lease, Item, ItemText)
        .where(Lease.token == token, Lease.rater_id == desk.rater.id, Lease.mode == desk.mode)
        .where(Item.id == Lease.item_id, ItemText.item_id == Item.id)
        .with_for_update(of=Item, key_share=True)
    ).first()
    if found is None:
        raise AnswerError("This item was never given to you in this study.")
    return found


def _labels(desk: Desk, item: Item, form: Form, answer: Answer) -> Ratings:
    if answer.skipped:
        return {}
    locked = {slot.id for slot in form.slots if slot.locks}
    if not locked:
        return check_answers(form, answer.answers)
    # What was answered without hindsight stands, whatever a later submission says.
    first = desk.session.exec(
        select(Submission)
        .filter_by(item_id=item.id, rater_id=desk.rater.id, skipped=False)
        .order_by(col(Submission.id))
    ).first()
    given = slot_answers(form, values_of(first))
    return check_answers(form, answer.answers | {id: given[id] for id in locked & given.keys()})


def _decided(form: Form, answer: Answer, before: Submission | None) -> Ratings:
    """An adjudicator answers some questions only, so earlier decisions on the item carry over."""
    if answer.skipped:
        return values_of(before)
    decisions = {
        (slot.question.name, slot.part): check_value(slot, answer.answers[slot.id])
        for slot in form.slots
        if answer.answers.get(slot.id)
    }
    return values_of(before) | decisions
