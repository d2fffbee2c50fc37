"""Turn a form's answers into ratings, refusing whatever is off the scale, and back."""

from collections.abc import Mapping

from annotate.errors import UserError
from annotate.tasks.form import Form, Slot
from annotate.tasks.model import NONE, SEPARATOR

MAX_TEXT_CHARACTERS = 100_000

Ratings = dict[tuple[str, str], str]
"""Values by (question, part)."""


class AnswerError(UserError):
    """An answer that the form does not allow."""


def check_answers(form: Form, answers: Mapping[str, str], *, partial: bool = False) -> Ratings:
    """The ratings that `answers`, by slot id, amount to.

    An answer to a question that is no longer asked, because an earlier answer changed, is dropped.
    """
    if unknown := set(answers) - {slot.id for slot in form.slots}:
        raise AnswerError(f"This item has no question {min(unknown)!r}.")
    kept: dict[str, str] = {}
    for slot in form.slots:
        if not slot.is_asked(kept):
            continue
        if answers.get(slot.id, "").strip():
            kept[slot.id] = check_value(slot, answers[slot.id])
        elif slot.question.required and not partial:
            raise AnswerError(f"{slot.question.text!r} needs an answer.")
    return {(s.question.name, s.part): kept[s.id] for s in form.slots if s.id in kept}


def check_value(slot: Slot, text: str) -> str:
    """The stored form of one answer."""
    question = slot.question
    if question.type == "text":
        if len(text) > MAX_TEXT_CHARACTERS:
            raise AnswerError(f"An answer holds {MAX_TEXT_CHARACTERS:,} characters at most.")
        return text
    value = question.parse(text)
    allowed = [option.value for option in slot.options]
    if question.type in ("several", "checklist"):
        fits = value == NONE or set((value or "").split(SEPARATOR)) <= set(allowed)
    else:
        fits = value in allowed
    if value is None or not fits:
        raise AnswerError(
            f"{text[:80]!r} is not an answer to {question.name!r}. Use: {', '.join(allowed)}."
        )
    return value


def slot_answers(form: Form, ratings: Mapping[tuple[str, str], str]) -> dict[str, str]:
    """Stored ratings by slot id, as the card holds them."""
    return {
        slot.id: ratings[slot.question.name, slot.part]
        for slot in form.slots
        if (slot.question.name, slot.part) in ratings
    }
