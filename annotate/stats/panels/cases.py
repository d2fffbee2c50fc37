"""The units behind a figure, so that a reader can look at them."""

from dataclasses import dataclass

import numpy as np

from annotate.stats.estimate import Ints
from annotate.stats.panels.panel import INVALID, MISSING, Panel


@dataclass(frozen=True)
class UnitLabels:
    """One unit, with its labels in the words of the card."""

    item: str
    part: str
    about: str
    """The option or checklist entry, where the unit is a yes or no about one."""
    gold: str | None
    people: dict[str, str]
    judges: dict[str, str | None]
    """None for an invalid answer."""


def people_cell(panel: Panel, first: int, second: int) -> Ints:
    """Units to which one person gave the first label, and another the second."""
    counts = panel.counts
    return np.flatnonzero((counts[:, first] > 0) & (counts[:, second] > (first == second)))


def pair_disagreements(panel: Panel, first: str, second: str) -> Ints:
    one, other = (panel.votes_by_person[panel.people.index(name)] for name in (first, second))
    units, at_one, at_other = np.intersect1d(
        panel.votes.unit[one], panel.votes.unit[other], return_indices=True
    )
    differing: Ints = units[panel.votes.label[one[at_one]] != panel.votes.label[other[at_other]]]
    return differing


def judge_cell(panel: Panel, judge: str, gold: int, said: int) -> Ints:
    """`said` is a label's position, or one past the last for an invalid answer."""
    said = INVALID if said == len(panel.labels) else said
    return np.flatnonzero((panel.gold == gold) & (panel.judges[judge].label == said))


def judge_mistakes(panel: Panel, judge: str, units: Ints) -> Ints:
    """Those of `units` on which the judge's answer is invalid or differs from gold."""
    gold, said = panel.gold[units], panel.judges[judge].label[units]
    wrong: Ints = units[(said == INVALID) | ((gold >= 0) & (said >= 0) & (said != gold))]
    return wrong


def case(panel: Panel, unit: int) -> UnitLabels:
    def name(label: int) -> str:
        return panel.name(panel.labels[label])

    def answer(label: int, score: float) -> str | None:
        if label == INVALID:
            return None
        return name(label) if score == panel.numbers[label] else f"{score:g}"

    own = range(*np.searchsorted(panel.votes.unit, [unit, unit + 1]))
    votes = sorted(own, key=panel.votes.rater.__getitem__)
    return UnitLabels(
        item=str(panel.items.index[panel.item[unit]]),
        part=panel.parts[panel.part[unit]],
        about=panel.question.unit_name(panel.choice[unit]),
        gold=name(panel.gold[unit]) if panel.gold[unit] >= 0 else None,
        people={panel.people[panel.votes.rater[v]]: name(panel.votes.label[v]) for v in votes},
        judges={
            judge: answer(answers.label[unit], answers.score[unit])
            for judge, answers in panel.judges.items()
            if answers.label[unit] != MISSING
        },
    )
