"""A judge and one person, scored against the same other people on the same items."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from annotate.stats.agreement.annotators import ALONE, NEVER_LED, others_verdicts, share_of_votes
from annotate.stats.agreement.kappa import Paired
from annotate.stats.core.means import mean_estimate
from annotate.stats.core.scale import nearest
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.stats.panels.panel import Answers, Panel

LEAST_MARGIN, USUAL_MARGIN = 0.01, 0.016
"""The usual one tells an annotator's equal from a judge with twice the errors, on 300 items."""


@dataclass(frozen=True)
class Beside:
    judge: Estimate
    annotator: Estimate

    @property
    def shortfall(self) -> float:
        """How far the judge trails; 0 where either figure is undefined."""
        if self.judge.value is None or self.annotator.value is None:
            return 0.0
        return round(self.annotator.value - self.judge.value, 9)


@dataclass(frozen=True)
class LikeForLike:
    """Tied items count, and so does a missing or invalid answer: as a miss."""

    recall: Beside
    precision: Beside


@dataclass(frozen=True)
class DisagreementGap:
    """With one annotator: how often the judge differs, and how often another annotator does.

    On an ordered scale it is by how much, as a share of the scale.
    """

    judge: Estimate
    annotator: Estimate
    difference: Estimate
    margin: float
    """The largest difference with which a judge may still replace an annotator."""

    @property
    def is_too_much(self) -> bool:
        return (self.difference.value or 0) > self.margin


class Yardstick:
    """What one person achieves against the others, worked out once for all judges."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._leads, self._found = others_verdicts(panel)

    @cached_property
    def recall(self) -> dict[str, Estimate]:
        return self._by_label(self._found, self._leads, NEVER_LED)

    @cached_property
    def precision(self) -> dict[str, Estimate]:
        return self._by_label(self._found, self._panel.counts, _never("No annotator"))

    def by_label(self, answers: Answers) -> dict[str, LikeForLike]:
        panel = self._panel
        said = answers.label[:, None] == np.arange(len(panel.labels))
        hits = self._leads * said
        recall = self._by_label(hits, self._leads, NEVER_LED)
        precision = self._by_label(hits, said * panel.raters[:, None], _never("The judge never"))
        return {
            label: LikeForLike(
                Beside(recall[label], self.recall[label]),
                Beside(precision[label], self.precision[label]),
            )
            for label in panel.labels
        }

    def disagreement(self, answers: Answers) -> DisagreementGap | None:
        """None where no item has two ratings. No valid answer is as bad as the worst one."""
        panel = self._panel
        units = np.flatnonzero(panel.raters > 1)
        if not len(units):
            return None
        distance = 1 - np.eye(len(panel.labels))
        if panel.ordered:
            distance = np.abs(panel.numbers[:, None] - panel.numbers) / (np.ptp(panel.numbers) or 1)
        counts, raters, said = panel.counts[units], panel.raters[units], answers.label[units]
        from_votes = counts @ distance / raters[:, None]
        people = (from_votes * counts).sum(axis=1) / (raters - 1)
        given = from_votes[np.arange(len(units)), np.maximum(said, 0)]
        judge = np.where(said >= 0, given, from_votes.max(axis=1))
        mean = partial(mean_estimate, clusters=panel.cluster[units], weights=panel.weight[units])
        among_people = mean(people)
        own = among_people.value or 0
        margin = max(LEAST_MARGIN, min(own / 3, USUAL_MARGIN), own / 8)
        return DisagreementGap(
            mean(judge), among_people, mean(judge - people, bounds=(-1, 1)), margin
        )

    def closeness(self, answers: Answers, units: Ints | None = None) -> Beside:
        """On an ordered scale: quadratic kappa against the mean of the other people."""
        panel, votes = self._panel, self._panel.votes
        usable = answers.valid & (panel.raters > 1)
        if units is not None:
            usable &= np.isin(np.arange(panel.size), units)
        unit, own = votes.unit[usable[votes.unit]], votes.label[usable[votes.unit]]
        total = (panel.counts @ panel.numbers)[unit]
        others = (total - panel.numbers[own]) / (panel.raters[unit] - 1)
        first, share = nearest(others, panel.numbers), 1 / panel.raters[unit]
        person = Paired(panel, unit, first, own, ALONE, share, others)
        judge = replace(person, second=answers.label[unit])
        return Beside(judge.weighted_kappa(), person.weighted_kappa())

    def _by_label(self, hits: Floats, tries: Floats | Ints, empty: str) -> dict[str, Estimate]:
        empty = empty if (self._panel.raters > 1).any() else ALONE
        return {
            label: share_of_votes(self._panel, hits[:, index], tries[:, index], empty)
            for index, label in enumerate(self._panel.labels)
        }


def _never(who: str) -> str:
    return f"{who} gave this label to an item that two people rated."
