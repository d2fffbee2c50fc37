"""Each label's rate as the judge reports it, as people found it, and corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special

from annotate.stats.core.means import EVERY, distinct
from annotate.stats.correction.corrected import JEFFREYS, design_effect
from annotate.stats.correction.estimators import (
    NO_VALID_ANSWER,
    JudgeTraits,
    Rows,
    Truth,
    by_judge,
    by_people,
    corrected,
)
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import TAIL, Estimate, Floats, Ints
from annotate.stats.hindsight import PromptItems
from annotate.stats.panels.panel import Answers, Panel
from annotate.stats.sampling.population import Design, Population

MAX_KINDS = 12
"""A longer scale is tested for balance by quarters."""


@dataclass(frozen=True)
class Rate:
    judge: Estimate
    """Over the judge's valid answers."""
    people: Estimate
    """From the human labels alone."""
    corrected: Estimate
    labels_saved: int | None = None
    """How many more labels people alone would need for as narrow an interval."""
    if_adjudicated: dict[str, dict[str, float]] = field(default_factory=dict)
    """For `people` and `corrected`, where votes tie: the `lowest` and `highest` that could come."""

    @classmethod
    def of(cls, judge: Estimate, people: Estimate, corrected: Estimate, saved: int | None) -> Self:
        sides = {"people": people, "corrected": corrected}
        ends = {
            name: {"lowest": side.if_adjudicated[0], "highest": side.if_adjudicated[1]}
            for name, side in sides.items()
            if side.if_adjudicated
        }
        people, corrected = (replace(side, if_adjudicated=None) for side in sides.values())
        return cls(judge, people, corrected, saved, ends)


def people_share(panel: Panel, label: int, units: Rows = EVERY) -> Truth:
    """Whether each of the units has this label."""
    share = panel.truth[:, label][units].copy()
    if not panel.tied.any():
        return Truth(share)
    tied, lowest, highest = panel.tied[units], share.copy(), share.copy()
    lowest[tied], highest[tied] = np.floor(share[tied]), np.ceil(share[tied])
    return Truth(share, lowest, highest)


def people_score(panel: Panel, units: Rows = EVERY) -> Truth:
    """Each of the units' place on a numeric scale."""
    score = panel.truth[units] @ panel.numbers
    if not panel.tied.any():
        return Truth(score)
    tied, lowest, highest = panel.tied[units], score.copy(), score.copy()
    voted = panel.counts[np.arange(panel.size)[units][tied]] > 0
    lowest[tied] = np.where(voted, panel.numbers, np.inf).min(axis=1)
    highest[tied] = np.where(voted, panel.numbers, -np.inf).max(axis=1)
    return Truth(score, lowest, highest)


def limits_of(panel: Panel, answers: Answers, obstacle: str = "") -> JudgeTraits:
    label, valid = answers.label, answers.label[answers.valid]
    if len(distinct(valid)) > MAX_KINDS:
        label = np.searchsorted(np.quantile(valid, [0.25, 0.5, 0.75]), label)
    unbalanced = [] if obstacle else panel.population.uneven(np.where(answers.valid, label, -1))
    return JudgeTraits(obstacle, unbalanced, probabilities=answers.chances is not None)


def with_prompt(limits: JudgeTraits, dataset: Dataset, judge: str, design: Design) -> JudgeTraits:
    """With what the study knows of the judge, such as what its prompt took from the labels."""
    picked = dataset.hindsight.shown.get(judge, PromptItems()).picked
    return replace(
        limits,
        probabilities=limits.probabilities and dataset.has_probabilities(judge),
        tuned=dataset.judges.get(judge, JudgeInfo()).tuned_on_dev,
        shown=design.items.index.isin(picked) if picked else None,
    )


def adding_up(shares: Sequence[Estimate]) -> list[Estimate]:
    """One question's corrected shares, scaled to sum to 1. Each has strata of its own."""
    parts = [share.covered or share for share in shares]
    values = [part.value for part in parts if part.value is not None]
    if len(values) < len(parts) or not sum(values) or abs(sum(values) - 1) < 1e-9:
        return list(shares)

    def scaled(share: Estimate, part: Estimate, value: float) -> Estimate:
        if part.low is not None and part.high is not None:
            part = replace(part, low=min(part.low, value), high=max(part.high, value))
        if part.if_adjudicated:
            lowest, highest = part.if_adjudicated
            part = replace(part, if_adjudicated=(min(lowest, value), max(highest, value)))
        part = replace(part, value=value)
        return replace(share, covered=part) if share.covered else part

    return [*map(scaled, shares, parts, (value / sum(values) for value in values))]


def label_rates(
    panel: Panel, answers: Answers, units: Ints, obstacle: str | JudgeTraits
) -> dict[str, Rate]:
    """Over all of `units`, answered or not. A text as `obstacle` forbids correction."""
    limits = obstacle if isinstance(obstacle, JudgeTraits) else limits_of(panel, answers, obstacle)
    answers = _as_used(panel, answers, limits)
    population, given = panel.population.take(units).as_asked(), answers.label[units]
    sides = []
    for index in range(len(panel.labels)):
        said = np.where(given >= 0, given == index, np.nan)
        truth = people_share(panel, index, units)
        expected = said if answers.chances is None else answers.chances[units, index]
        sides.append((said, truth, corrected(expected, truth, population, limits).estimate))
    shares = adding_up([found for *_, found in sides])
    return {
        label: Rate.of(
            by_judge(said, population, (0, 1), NO_VALID_ANSWER).estimate,
            by_people(truth, population).estimate,
            found,
            _saved_on_rate(found, truth.value, population),
        )
        for label, (said, truth, _), found in zip(panel.labels, sides, shares, strict=True)
    }


def mean_score(
    panel: Panel, answers: Answers, units: Ints, obstacle: str | JudgeTraits
) -> Rate | None:
    """The same for the mean of a numeric ordered scale; None for other questions."""
    if not (panel.ordered and panel.question.numbers):
        return None
    limits = obstacle if isinstance(obstacle, JudgeTraits) else limits_of(panel, answers, obstacle)
    population, bounds = panel.population.take(units).as_asked(), panel.bounds
    answers = _as_used(panel, answers, limits)
    scores, truth = answers.score[units], people_score(panel, units)
    expected = scores if answers.chances is None else answers.chances[units] @ panel.numbers
    people = by_people(truth, population, bounds).estimate
    found = corrected(expected, truth, population, limits, bounds).estimate
    judge = by_judge(scores, population, bounds, NO_VALID_ANSWER).estimate
    return Rate.of(judge, people, found, _saved(found, people.width, population))


def _as_used(panel: Panel, answers: Answers, limits: JudgeTraits) -> Answers:
    return panel.with_refusals(answers if limits.probabilities else replace(answers, chances=None))


def _saved_on_rate(corrected: Estimate, truth: Floats, population: Population) -> int | None:
    """The yardstick is the same kind of interval from an unweighted sample of the same size.

    So a judge that knows nothing saves nothing, and oversampling does not flatter it.
    """
    if corrected.value is None:
        return None
    labelled = population.labelled & ~np.isnan(truth)
    errors = truth[labelled] - truth[labelled].mean()
    size = corrected.n / design_effect(errors, population.cluster[labelled])
    hits = size * corrected.value
    low, high = special.betaincinv(hits + JEFFREYS, size - hits + JEFFREYS, [TAIL, 1 - TAIL])
    unknown = 1 - labelled.mean() * population.of_items
    return _saved(corrected, float((high - low) * np.sqrt(unknown)), population)


def _saved(corrected: Estimate, width_alone: float | None, population: Population) -> int | None:
    if not corrected.width or width_alone is None:
        return None
    judged, gain = len(population), (width_alone / corrected.width) ** 2
    # For these items, the variance goes with 1/n - 1/N.
    share = corrected.n / judged * population.of_items
    extra = corrected.n * (gain / max(1 - share + gain * share, 1e-12) - 1)
    return round(min(max(extra, 0), judged - corrected.n))
