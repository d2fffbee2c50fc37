"""A judge's answer as a submission's columns and back, and what a later answer may replace."""

from collections.abc import Sequence
from typing import Any

from annotate.judges.protocol import JudgeAnswer
from annotate.store.tables.studies import Submission
from annotate.tasks import Form

Rows = Sequence[Sequence[Any]]


def answer_of(form: Form, answers: Rows, probabilities: Rows = (), votes: Rows = ()) -> JudgeAnswer:
    """Rows that no slot of `form` is about are left out."""
    ids = {(slot.question.name, slot.part): slot.id for slot in form.slots}
    answer = JudgeAnswer({ids[q, part]: value for q, part, value in answers if (q, part) in ids})
    for question, part, value, probability in probabilities:
        if slot := ids.get((question, part)):
            answer.probabilities.setdefault(slot, {})[value] = probability
    for question, part, value, voter in votes:
        if slot := ids.get((question, part)):
            answer.votes.setdefault(voter, {})[slot] = value
    return answer


def stored_answer(form: Form, stored: Submission) -> JudgeAnswer:
    answer = answer_of(form, stored.answers, stored.probabilities, stored.votes)
    answer.rationales = stored.rationale.splitlines()
    return answer


def values_in(form: Form, answer: JudgeAnswer) -> dict[tuple[str, str], str | None]:
    answers = answer.answers
    return {(s.question.name, s.part): answers[s.id] for s in form.slots if s.id in answers}


def columns_beside(form: Form, answer: JudgeAnswer) -> dict[str, Any]:
    return {
        "rationale": "\n".join(answer.rationales),
        "probabilities": [
            [slot.question.name, slot.part, value, probability]
            for slot in form.slots
            for value, probability in _with_own_answer(answer, slot.id).items()
        ],
        "votes": [
            [slot.question.name, slot.part, vote[slot.id], voter]
            for voter, vote in answer.votes.items()
            for slot in form.slots
            if slot.id in vote
        ],
    }


def _with_own_answer(answer: JudgeAnswer, slot: str) -> dict[str, float]:
    """A median that no voter gave has a confidence of 0, which is not the same as having none."""
    chances, value = answer.probabilities.get(slot, {}), answer.answers.get(slot)
    return chances | {value: chances.get(value, 0.0)} if chances and value else chances


def filled_in(form: Form, first: JudgeAnswer, second: JudgeAnswer) -> JudgeAnswer:
    """`first`, with the answers of `second` where it has no valid one of its own."""
    merged, used = JudgeAnswer(), [first] if first.valid else []
    for slot in form.slots:
        if not slot.is_asked(merged.valid):
            continue
        has_none = slot.id not in first.valid and (slot.id in first.answers or slot.question.when)
        source = second if (has_none or not first.valid) and slot.id in second.answers else first
        if slot.id not in source.answers:
            continue
        merged.answers[slot.id] = source.answers[slot.id]
        used += [source] * (source not in used and slot.id in source.valid)
        if slot.id in source.probabilities:
            merged.probabilities[slot.id] = source.probabilities[slot.id]
        for voter, vote in source.votes.items():
            if slot.id in vote:
                merged.votes.setdefault(voter, {})[slot.id] = vote[slot.id]
    merged.rationales = list(dict.fromkeys(line for each in used for line in each.rationales))
    return merged
