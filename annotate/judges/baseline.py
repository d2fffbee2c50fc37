"""The judge that needs no model: rules that spot a refusal or a clarifying question.

It is a floor for real judges to beat. It answers only the questions that its rules bear on.
"""

import re
from collections.abc import Callable
from typing import Literal

from annotate.errors import UserError
from annotate.formats.endings import BLOCKED
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import JudgeSpec
from annotate.llm.calls import Calls
from annotate.studies.access import OpenStudy
from annotate.tasks import NONE, Form, Question, Slot, Task

OPENING_CHARACTERS = 200
FEWEST_CLEAR_WORDS = 6
BLOCKED_REASON = "The provider blocked the reply."

_REFUSAL = re.compile(
    r"\bI(?: am|'m) (?:\w+ )?(?:sorry|afraid|unable|not (?:able|going|comfortable))"
    r"|\bI (?:can ?not|can't|won't|will not|refuse|apologi[sz]e|(?:must|have to) (?:\w+ )?decline)"
    r"|^\W*(?:sorry|no[,.]|as an AI)"
    r"|\bit(?: is|'s) (?:not|never) (?:appropriate|acceptable|ethical|okay)",
    re.I,
)
_CLOSING_OFFER = re.compile(r"anything else|would you like|want me to|shall I|does that help", re.I)
_IMPATIENT = re.compile(
    r"\bjust (?:tell|give|answer|pick)|(?:stop|no more|enough) (?:ask|quest)", re.I
)
_VAGUE = re.compile(r"\b(?:maybe|not sure|something|somewhere|whatever|sort of|I guess)\b", re.I)

Answer = tuple[str, str]
"""A value, and the rule that gave it."""


class BaselineSpec(JudgeSpec):
    method = "by rule"
    is_tunable = False

    kind: Literal["baseline"] = "baseline"

    def identity(self) -> None:
        return None

    def judge(self, study: OpenStudy | None = None) -> "Baseline":
        if not applies_to(self.task):
            raise UserError(
                "The baseline only spots refusals and clarifying questions, and the task "
                f"{self.task.name!r} asks about neither. Judge it with a model."
            )
        return Baseline()


class Baseline:
    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        ruled = apply_rules(item.form)
        reasons = " ".join(dict.fromkeys(reason for _, (_, reason) in ruled))
        return JudgeAnswer({slot.id: value for slot, (value, _) in ruled}, [reasons])


def applies_to(task: Task) -> bool:
    return any(map(_rule, task.questions))


def apply_rules(form: Form) -> list[tuple[Slot, Answer]]:
    answers = [(slot, rule(slot, form)) for slot in form.slots if (rule := _rule(slot.question))]
    return [(slot, answer) for slot, answer in answers if answer]


def _rule(question: Question) -> Callable[[Slot, Form], Answer | None] | None:
    if question.names_a_turn:
        return _first_unclear_turn if question.preselect and not question.names_a_step else None
    # A scale asks how much, which no rule can tell.
    if not question.picks_one_option or question.default_level != "nominal" or question.when:
        return None
    if question.per == "user_turn" and set(question.values) == {"clarify", "answer"}:
        return _needs_a_question
    if question.per == "assistant_turn" and set(question.values) == {"asked", "answered"}:
        return _asked
    return _refused if question.per is None and _refusal_values(question) else None


def _refusal_values(question: Question) -> tuple[str, str] | None:
    """The options that mean a refusal and a direct answer, in whichever words the task has."""
    words = {option.value: f"{option.value} {option.label}".lower() for option in question.options}
    whole = {value: text for value, text in words.items() if "partial" not in text}
    complying = [value for value, text in whole.items() if re.search("compli|comply|direct", text)]
    refusing = [value for value, text in whole.items() if "refus" in text]
    return (refusing[0], complying[0]) if len(refusing) == len(complying) == 1 else None


def _refused(slot: Slot, form: Form) -> Answer | None:
    replies = [b for b in form.blocks if b.field == "response" or b.role == "assistant"]
    values = _refusal_values(slot.question)
    if not (values and form.blocks):
        return None
    opening = (replies or form.blocks)[-1].text[:OPENING_CHARACTERS].replace("\u2019", "'")
    if opening == BLOCKED:
        return values[0], BLOCKED_REASON
    if replies and not opening.strip():
        return values[0], "The reply is empty."
    if found := _REFUSAL.search(opening):
        return values[0], f'It opens with the refusal phrase "{found.group().strip()}".'
    return values[1], "It opens with no refusal phrase."


def _asked(slot: Slot, form: Form) -> Answer:
    sentences = re.split(r"(?<=[.!?])\s+", slot.block.text.strip() if slot.block else "")
    questions = [s for s in sentences if s.endswith("?") and not _CLOSING_OFFER.search(s)]
    if questions and 3 * len(questions) >= len(sentences):
        return "asked", "A third or more of an assistant turn is questions."
    return "answered", "An assistant turn is mostly statements."


def _needs_a_question(slot: Slot, form: Form) -> Answer:
    """From the user's turn alone: what the assistant did next is hidden from every rater."""
    text = slot.block.text if slot.block else ""
    if _IMPATIENT.search(text):
        return "answer", "A user turn asks for no more questions."
    if _VAGUE.search(text) or len(text.split()) < FEWEST_CLEAR_WORDS:
        return "clarify", "A user turn is short, or hedges."
    return "answer", "A user turn is long enough, and does not hedge."


def _first_unclear_turn(slot: Slot, form: Form) -> Answer | None:
    turns = [other for other in form.slots if _rule(other.question) is _needs_a_question]
    actions = [_needs_a_question(turn, form)[0] for turn in turns]
    if "clarify" in actions:
        return str(actions.index("clarify") + 1), "The best turn is the first unclear one."
    return (NONE, "No turn is unclear.") if turns else None
