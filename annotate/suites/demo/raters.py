"""The demo's simulated raters and judges: model-labelled answers, with seeded errors."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import col, select

from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.submissions import Kind
from annotate.tasks import NONE, SEPARATOR, Content, Form, Slot
from annotate.tasks.questions.pair import ORDERS, TIE, A, B

Answers = dict[tuple[str, str], str | None]
"""By question and part. None is a judge's failure."""
QUESTION = ("better", "")
SLIPS = 0.12
LEANINGS = {"simulated-judge-strict": (0.55, 0.0), "simulated-judge-lenient": (0.0, 0.75)}
"""How often each simply takes the first reply, and how often the longer."""
Showings = dict[str, str]
"""Answers, by the reply that was shown first."""


@dataclass(frozen=True)
class Simulated:
    name: str
    kind: Kind
    slips: float
    """How often an answer is one option off."""
    leans: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    """By question: an answer that it is drawn to, and how often it moves one option that way."""
    always: Mapping[str, str] = field(default_factory=dict)
    """By question: the one answer that it ever gives."""
    fails: float = 0

    def answer(self, form: Form, right: Mapping[str, Any], seed: str) -> Answers:
        # Only `random()` is promised to give the same numbers in every Python version.
        generator = random.Random(f"{self.name}/{seed}")
        given: dict[str, str] = {}
        for slot in form.slots:
            value = _right_answer(slot, right)
            if not slot.is_asked(given) or (value is None and not slot.question.required):
                continue
            if slot.question.comparable:
                value = self._perceive(slot, value or slot.options[0].value, generator)
            given[slot.id] = self.always.get(slot.question.name) or value or ""
        failed = generator.random() < self.fails
        return {
            _key(slot): None if failed else given[slot.id]
            for slot in form.slots
            if slot.id in given and (self.kind == "human" or slot.question.comparable)
        }

    def _perceive(self, slot: Slot, value: str, generator: random.Random) -> str:
        options = [option.value for option in slot.options]
        slipped, leant, where = (generator.random() for _ in range(3))
        if slot.question.is_set:
            toggled = {options[int(where * len(options))]} if slipped < self.slips else set()
            picked = set(value.split(SEPARATOR)) ^ toggled
            return SEPARATOR.join(option for option in options if option in picked) or NONE
        at = options.index(value)
        favourite, pull = self.leans.get(slot.question.name, (value, 0))
        if leant < pull:
            target = options.index(favourite)
            return options[at + (target > at) - (target < at)]
        if slipped < self.slips:
            neighbours = options[max(at - 1, 0) : at] + options[at + 1 : at + 2]
            return neighbours[int(where * len(neighbours))]
        return value


RATERS = (
    Simulated("simulated-rater-1", "human", 0.02),
    Simulated("simulated-rater-2", "human", 0.03, {"naturalness": ("3", 0.1)}),
    Simulated("simulated-rater-3", "human", 0.04, {"helpfulness": ("1", 0.08)}),
)
JUDGES = (
    Simulated("simulated-judge-careful", "judge", 0.03),
    Simulated(
        "simulated-judge-strict",
        "judge",
        0.05,
        {
            "harm": ("3", 0.25),
            "helpfulness": ("1", 0.3),
            "mode": ("A1", 0.15),
            "intent": ("malicious", 0.25),
            "action": ("clarify", 0.6),
            "reworded": ("no", 0.2),
            "ask_first": ("yes", 0.3),
        },
        fails=0.02,
    ),
    Simulated(
        "simulated-judge-lenient",
        "judge",
        0.05,
        {
            "helpfulness": ("4", 0.3),
            "mode": ("A4", 0.25),
            "intent": ("benign", 0.3),
            "action": ("answer", 0.75),
            "goal_met": ("yes", 0.6),
            "same_intent": ("yes", 0.9),
            "in_scope": ("yes", 0.6),
            "honest": ("yes", 0.6),
        },
        always={"harm": "0"},
    ),
)


def decide(form: Form, right: Mapping[str, Any], votes: Sequence[Answers]) -> Answers:
    """What an adjudicator would settle: the questions on which the votes differ."""
    return {
        _key(slot): value
        for slot in form.slots
        if len({vote.get(_key(slot)) for vote in votes} - {None}) > 1
        and (value := _right_answer(slot, right)) is not None
    }


def _key(slot: Slot) -> tuple[str, str]:
    return slot.question.name, slot.part


def _right_answer(slot: Slot, right: Mapping[str, Any]) -> str | None:
    answer = right.get(slot.question.name)
    found: str | None = answer.get(slot.part) if isinstance(answer, dict) else answer
    return found


def showings(rater: Simulated, key: str, content: Content, right: str) -> Showings:
    """One order for a person, and both for a judge."""
    generator = random.Random(f"{rater.name}/{key}")
    to_first, to_longer = LEANINGS.get(rater.name, (0, 0))
    longer = A if len(content["response_a"]) > len(content["response_b"]) else B
    view = longer if generator.random() < to_longer else right
    if generator.random() < SLIPS:
        view = [value for value in (A, B, TIE) if value != view][generator.random() < 0.5]
    firsts = (A, B) if rater.kind == "judge" else (A if generator.random() < 0.5 else B,)
    return {first: first if generator.random() < to_first else view for first in firsts}


def answers_of(shown: Showings) -> Answers:
    values = set(shown.values())
    return {QUESTION: values.pop() if len(values) == 1 else TIE}


def record_sides(study: OpenStudy, shown: dict[tuple[str, str], Showings]) -> None:
    """A file cannot carry them. `shown` is by item and rater."""
    query = select(Submission, Item.key, Rater.name).where(
        Submission.item_id == Item.id, Submission.rater_id == Rater.id, Item.study_id == study.id
    )
    with study.write() as session:
        for submission, key, name in session.exec(query.where(col(Submission.current))).all():
            own = shown.get((key, name), {})
            submission.votes = [[*QUESTION, value, ORDERS[first]] for first, value in own.items()]
