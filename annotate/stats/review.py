"""The answers on which people differ, or a judge differs from gold, with the worst first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Literal

import pandas as pd

from annotate.stats.dataset import ADJUDICATION, Dataset
from annotate.stats.gold import derive_gold, partly_of
from annotate.stats.gold.votes import Partly
from annotate.tasks import NONE, Question
from annotate.tasks.options import as_number

Between = Literal["people", "judge"]
Place = tuple[str, str, str]
"""An item's key, a question's name and a part."""

INVALID_GAP = 0.01
"""An invalid answer is listed, but after every wrong one: it says little about the item."""
SURE = "sure"
"""The order that needs a judge with probabilities."""
_UNIT = ["item", "part"]


@dataclass
class Disagreement:
    item: str
    question: str
    part: str
    gold: str | None
    status: str
    people: dict[str, str] = field(default_factory=dict)
    """By name, with each imported source of gold."""
    judges: dict[str, str | None] = field(default_factory=dict)
    """None for an invalid answer."""
    people_gap: float = 0.0
    """The mean distance between two people's answers, from 0 to 1."""
    judge_gap: float = 0.0
    """The judges' mean distance from gold, halved at most as fewer people gave that gold."""
    partly: Partly | None = None
    """What is settled of a set that has no gold yet."""

    def gold_beside(self, question: Question, answer: str | None) -> str | None:
        """An entry that ties counts against no answer."""
        return self.partly.read_as(question, answer or NONE) if self.partly else self.gold

    @property
    def place(self) -> Place:
        return self.item, self.question, self.part


@dataclass(frozen=True)
class Order:
    title: str
    scores: Callable[[Dataset, Sequence[Disagreement]], Sequence[float | None]]
    """One for each disagreement, and the highest comes first. None leaves it out."""


def _sure_against_gold(dataset: Dataset, found: Sequence[Disagreement]) -> list[float | None]:
    """The highest probability that a judge who differs from gold gives to the other answers."""
    rows = dataset.probabilities
    rows = rows[rows["item"].isin({one.item for one in found})]
    chances: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    columns = ["item", "question", "part", "rater", "value", "probability"]
    for *answer, value, probability in rows[columns].to_numpy().tolist():
        chances[tuple(answer)][value] = probability
    return [
        max(
            (
                1 - stated.get(one.gold, 0)
                for judge, said in one.judges.items()
                if said != one.gold and (stated := chances.get((*one.place, judge)))
            ),
            default=None,
        )
        if one.gold is not None
        else None
        for one in found
    ]


ORDERS: dict[str, Order] = {
    "worst": Order("Worst first", lambda _, all_: [d.people_gap + d.judge_gap for d in all_]),
    "item": Order("In the order of import", lambda _, all_: [0.0] * len(all_)),
    SURE: Order("The judge is sure that gold is wrong", _sure_against_gold),
}


def disagreements(
    dataset: Dataset,
    questions: Collection[str] = (),
    *,
    between: Between | None = None,
    judge: str | None = None,
    labels: Sequence[str] = (),
    order: str = "worst",
    also: Collection[Place] = (),
) -> list[Disagreement]:
    """Free text is listed only where `questions` names it.

    `labels` are one or two stored values that both sides hold between them. The places in `also`
    stay listed where a decision on gold has ended the disagreement.
    """
    named = [dataset.task.by_name[name] for name in questions]
    asked = named or [question for question in dataset.task.questions if question.comparable]
    gold = derive_gold(dataset, [question.name for question in asked], keep_open=True)
    found = [
        one
        for question in asked
        for one in _candidates(dataset, question, gold, judge, also)
        if _measure(question, one, between, labels)
        or (one.place in also and one.status == "adjudicated" and not labels)
    ]
    position = {key: at for at, key in enumerate(dataset.items.index.tolist())}
    found.sort(key=lambda one: position[one.item])
    scored = zip(ORDERS[order].scores(dataset, found), found, strict=True)
    kept = [(score, one) for score, one in scored if score is not None]
    return [one for _, one in sorted(kept, key=lambda pair: -pair[0])]


def _candidates(
    dataset: Dataset,
    question: Question,
    gold: pd.DataFrame,
    judge: str | None,
    also: Collection[Place],
) -> list[Disagreement]:
    """Those on which any answer is not the gold, to the letter."""
    ratings = dataset.ratings[dataset.ratings["question"] == question.name]
    if judge is not None:
        ratings = ratings[(ratings["kind"] != "judge") | (ratings["rater"] == judge)]
    settled = gold.loc[
        gold["question"] == question.name, [*_UNIT, "value", "status", "agreed", "tied"]
    ]
    rows = ratings[[*_UNIT, "rater", "kind", "value"]].merge(
        settled, on=_UNIT, suffixes=("", "_gold")
    )
    differs = (rows["value"] != rows["value_gold"]) | rows["value"].isna()
    if kept := [(item, part) for item, name, part in also if name == question.name]:
        differs |= pd.MultiIndex.from_frame(rows[_UNIT]).isin(kept)
    rows = rows[differs.groupby([rows["item"], rows["part"]]).transform("any")]
    found: dict[tuple[str, str], Disagreement] = {}
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    for item, part, rater, kind, value, right, status, agreed, tied in cells:
        if (one := found.get((item, part))) is None:
            one = found[item, part] = Disagreement(item, question.name, part, right, status)
            one.partly = partly_of(question, agreed, tied) if tied else None
        if kind == "judge":
            one.judges[rater] = value
        elif rater != ADJUDICATION:
            one.people[rater] = value
    return list(found.values())


def _measure(
    question: Question, one: Disagreement, between: Between | None, labels: Sequence[str]
) -> bool:
    """Fill in its gaps, and say whether it is a disagreement of the kind wanted."""
    pairs: list[tuple[str, str | None]] = []
    if between != "judge":
        pairs += combinations(sorted(one.people.values()), 2)
        one.people_gap = fmean(distance(question, *pair) for pair in pairs) if pairs else 0.0
    gold = partial(one.gold_beside, question)
    against = [(right, said) for said in one.judges.values() if (right := gold(said))]
    if between != "people" and against and question.comparable:
        backing = fmean(v == gold(v) for v in one.people.values()) if one.people else 1.0
        one.judge_gap = fmean(distance(question, *pair) for pair in against) * (1 + backing) / 2
        pairs += against
    return any(distance(question, *pair) and _sets_apart(question, pair, labels) for pair in pairs)


def distance(question: Question, first: str, second: str | None) -> float:
    """From 0 to 1: steps along a scale, the share of picked options that differ, or 1."""
    if second is None:
        return INVALID_GAP
    if first == second:
        return 0.0
    if question.is_set:
        one, other = set(question.picks(first)), set(question.picks(second))
        return len(one ^ other) / len(one | other)
    if question.level == "nominal" or len(question.values) < 2:
        return 1.0
    steps = (question.values.index(_nearest(question, value)) for value in (first, second))
    return abs(next(steps) - next(steps)) / (len(question.values) - 1)


def _nearest(question: Question, value: str) -> str:
    """A judge's score, or a mean, can lie between two values."""
    number = as_number(value)
    if value in question.values or number is None or not question.numbers:
        return value
    gaps = [abs(number - own) for own in question.numbers]
    return question.values[gaps.index(min(gaps))]


def _sets_apart(question: Question, pair: tuple[str, str | None], labels: Sequence[str]) -> bool:
    """Each label is on one side and not on the other, and two labels are on opposite sides."""
    one, other = (set(question.picks(_nearest(question, v))) if v else set() for v in pair)
    sides = [(label in one) - (label in other) for label in labels]
    return all(sides) and (len(sides) < 2 or sum(sides) == 0)
