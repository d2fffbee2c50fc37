"""One question's ratings as arrays of numbers: what the statistics work on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from annotate.stats.blocked import refusal
from annotate.stats.core.scale import middle_values, neighbour_shares
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.sampling.population import Design, Population
from annotate.tasks import Option, Question

MISSING = -1
INVALID = -2
STEPS = 32
"""A metric of several answers is averaged over this many draws from a judge's probabilities."""
YES_NO = ("no", "yes")


@dataclass(frozen=True)
class Votes:
    """People's answers, one entry a vote, ordered by unit."""

    unit: Ints
    rater: Ints
    label: Ints


@dataclass(frozen=True)
class OwnScale:
    """A judge's numbers, where they are not on the question's scale."""

    scores: Floats
    """For each unit, as the judge gave it; NaN where it gave no number."""
    positive: int | None = None
    """Against categories: the label that a high score stands for."""
    threshold: float | None = None
    """Against two categories: where that label begins."""


@dataclass(frozen=True)
class Answers:
    """One judge's answer for each unit."""

    label: Ints
    """A position on the scale (a fractional score rounds half up), MISSING or INVALID."""
    score: Floats
    """The answer as a number, unrounded; NaN where there is none."""
    own_scale: OwnScale | None = None
    """Set where `label` and `score` had to be worked out from the judge's own numbers."""
    chances: Floats | None = None
    """By unit and label, where the judge gave probabilities: those, in steps of 1 / STEPS. A valid
    answer without any is certain, and no valid answer has NaN."""
    confidence: Floats | None = None
    """With `chances`: the probability of its own answer, unrounded. NaN where it gave none."""

    @property
    def valid(self) -> Flags:
        return self.label >= 0

    @property
    def given(self) -> Flags:
        answered: Flags = self.label != MISSING
        return answered


@dataclass(frozen=True)
class Panel:
    """A unit is what gets one label: an item, a part of it, or a yes/no about one option or entry.

    Arrays have an entry for each unit, unless they say otherwise. An item that nobody has
    answered has its units too, since the figures are about it as well.
    """

    question: Question
    labels: tuple[str, ...]
    people: tuple[str, ...]
    votes: Votes
    judges: dict[str, Answers]
    gold: Ints
    """MISSING where there is none."""
    unresolved: Flags
    items: pd.DataFrame
    item: Ints
    """The unit's row in `items`."""
    parts: tuple[str, ...]
    part: Ints
    choice: Ints
    """Which option or checklist entry the unit is about; 0 for other questions."""
    cluster: Ints
    weight: Floats
    """The inverse of its recorded sampling probability."""
    design: Design
    gold_score: Floats
    """Gold as a number, which a mean can put between two labels; NaN where there is none."""
    decided: Flags
    """Gold is an adjudicator's or imported, and not the votes'."""

    @property
    def size(self) -> int:
        return len(self.gold)

    @property
    def ordered(self) -> bool:
        return self.question.level != "nominal"

    @cached_property
    def numbers(self) -> Floats:
        """Each label as a number: its own where the scale is numeric, else its rank from 1."""
        own = self.question.numbers if self.ordered else None
        return np.array(own or range(1, len(self.labels) + 1), dtype=float)

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.numbers.min()), float(self.numbers.max())

    @cached_property
    def layer(self) -> Ints:
        """Chance agreement is reckoned within each layer: each option of a several-of question.

        Otherwise raters would get credit merely for knowing which options are common.
        """
        return self.choice if self.question.unit == "option" else np.zeros_like(self.choice)

    @cached_property
    def layers(self) -> int:
        return int(self.layer.max(initial=0)) + 1

    @cached_property
    def counts(self) -> Ints:
        """People's votes for each unit and label."""
        shape = (self.size, len(self.labels))
        cells = self.votes.unit * shape[1] + self.votes.label
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.votes.unit, minlength=self.size)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the units that two people rated were drawn with unequal probabilities."""
        paired = self.weight[self.raters > 1]
        return bool(len(paired) and np.ptp(paired) > 1e-9)

    @cached_property
    def pair_weight(self) -> Floats:
        """`weight`, scaled to a mean of 1, since alpha takes its total for the sample's size."""
        if not self.is_weighted:
            return np.ones(self.size)
        return self.weight / float(self.weight[self.raters > 1].mean())

    @cached_property
    def votes_by_person(self) -> list[Ints]:
        """Positions in `votes`, for each of `people`."""
        return positions(self.votes.rater, len(self.people))

    @cached_property
    def refused(self) -> Flags:
        """The provider blocked the reply, and that decides this question."""
        return self.design.blocked[self.item] & (refusal(self.question) is not None)

    @cached_property
    def tied(self) -> Flags:
        return self.unresolved & (self.raters > 0) & ~self.refused

    @cached_property
    def population(self) -> Population:
        return self.design.population(self.item, (self.gold >= 0) | self.tied, self.refused)

    @cached_property
    def truth(self) -> Floats:
        """For each unit and label: 1 for gold, or the vote shares where they tie.

        NaN where unlabelled, or labelled outside a recorded sample.
        """
        truth: Floats = np.full((self.size, len(self.labels)), np.nan)
        sample = self.population.sample
        truth[sample] = self.gold[sample, None] == np.arange(len(self.labels))
        truth[self.tied] = self.counts[self.tied] / self.raters[self.tied, None]
        between = (self.gold >= 0) & (self.gold_score != self.numbers[self.gold])
        truth[between] = neighbour_shares(self.gold_score[between], self.numbers)
        truth[self.refused] = np.array(self.labels) == refusal(self.question)
        truth[(self.tied | between) & ~(sample | self.refused)] = np.nan
        return truth

    @cached_property
    def reference(self) -> Floats:
        """On an ordered scale, what a judge is measured against. Ties leave no unit without one.

        It is decided gold, else the median of the votes, or their mean at the interval level.
        """
        voted = (self.raters > 0) & ((self.gold >= 0) | self.unresolved)
        counts, middle = self.counts[voted], np.full(self.size, np.nan)
        if self.question.level == "interval":
            middle[voted] = counts @ self.numbers / self.raters[voted]
        else:
            middle[voted] = np.mean(middle_values(counts, self.numbers), axis=0)
        return np.where(self.decided, self.gold_score, middle)

    def with_refusals(self, answers: Answers) -> Answers:
        if not self.refused.any():
            return answers
        label = self.labels.index(str(refusal(self.question)))
        score = np.where(self.refused, self.numbers[label], answers.score)
        chances = answers.chances
        if chances is not None:
            chances = np.where(self.refused[:, None], np.arange(len(self.labels)) == label, chances)
        given = np.where(self.refused, label, answers.label)
        return replace(answers, label=given, score=score, chances=chances)

    def count_items(self, units: Flags | Ints) -> int:
        return int(np.count_nonzero(np.bincount(self.item[units])))

    def name(self, label: str) -> str:
        """A label in the words of the card."""
        is_yes_or_no = self.question.is_set and label not in self.question.values
        return label if is_yes_or_no else self.question.describe(label)

    def options(self) -> dict[str, "Panel"]:
        """A yes/no panel for each option of a several-of question; none for other questions."""
        if self.question.unit != "option":
            return {}
        return {name: self._option(index) for index, name in enumerate(self.question.values)}

    def _option(self, index: int) -> "Panel":
        yes_no = tuple(Option(value=label) for label in YES_NO)
        text = self.question.describe(self.question.values[index])
        question = Question(name=self.question.name, text=text, options=yes_no)
        return replace(self.take(np.flatnonzero(self.choice == index)), question=question)

    def take(self, units: Ints) -> "Panel":
        """Some of the units, which must be in order."""
        place = np.full(self.size, -1)
        place[units] = np.arange(len(units))
        kept = place[self.votes.unit] >= 0
        arrays = ("gold", "unresolved", "item", "part", "choice", "cluster", "weight")
        return replace(
            self,
            votes=Votes(
                place[self.votes.unit[kept]], self.votes.rater[kept], self.votes.label[kept]
            ),
            judges={
                name: Answers(a.label[units], a.score[units]) for name, a in self.judges.items()
            },
            **{name: getattr(self, name)[units] for name in (*arrays, "gold_score", "decided")},
        )


def positions(codes: Ints, groups: int) -> list[Ints]:
    """Where each of the codes 0..groups-1 occurs. Negative codes belong to no group."""
    # NumPy sorts 16 bits in linear time.
    order = np.argsort(codes.astype(np.int16) if groups < 2**15 else codes, kind="stable")
    edges = np.searchsorted(codes[order], np.arange(groups + 1))
    return [order[edges[group] : edges[group + 1]] for group in range(groups)]
