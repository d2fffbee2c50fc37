"""A rate or a mean by a judge, by people, or corrected: the one way to every such figure.

Ties, blanks, unequal samples and groups without labels are all dealt with here.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from annotate.stats.core.means import EVERY, NO_VARIANCE, all_or, mean_estimate
from annotate.stats.correction import these_items
from annotate.stats.correction.corrected import (
    KNOWN,
    NO_ANSWER,
    NO_LABELS,
    OTHER,
    Labelled,
    corrected_mean,
    judge_strata,
    probability_strata,
    stratified_rate,
)
from annotate.stats.estimate import Estimate, Flags, Floats, Ints
from annotate.stats.sampling.design import HAND_PICKED
from annotate.stats.sampling.population import COVERED, Population
from annotate.stats.sampling.reasons import (
    gap_reason,
    imbalance_reason,
    judge_imbalance_reason,
    name_gaps,
)
from annotate.stats.split import split_of
from annotate.wording import counted

Bounds = tuple[float, float]
Rows = Ints | Flags | slice
NO_VALID_ANSWER = "The judge gave no valid answer here."


@dataclass(frozen=True)
class Truth:
    """What people found on each unit, with ties counted by their vote shares."""

    value: Floats
    """NaN where unlabelled."""
    lowest: Floats | None = None
    highest: Floats | None = None
    """What settling its ties could make of it. None where there are no ties."""
    applies: Floats | None = None
    """For a figure over only some units: the share of the votes by which this is one."""
    always: Flags | None = None
    """It would be one however its ties were settled."""

    def take(self, rows: Rows) -> Self:
        return replace(self, **{k: v[rows] for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True)
class Measured:
    """An estimate, with what each unit adds to its error: what a paired comparison needs."""

    estimate: Estimate
    item: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    errors: Floats = field(default_factory=lambda: np.zeros(0))
    shares: Floats | None = None
    """Each unit's share of the weight, where the estimate is a plain weighted mean."""
    drawn: these_items.Drawn | None = None
    """Where the interval is for these very items."""


Measure = Callable[[Rows, Population], Measured]
"""A figure for some of a population's units, given which they are and their own population."""


@dataclass(frozen=True)
class JudgeTraits:
    """What a correction must know about one judge."""

    obstacle: str = ""
    """Why nothing can be corrected."""
    unbalanced: Collection[int] = ()
    """Models whose labelled items are unlike their others, by this judge."""
    tuned: bool = False
    probabilities: bool = False
    """Its scores for a rate are probabilities, and not just yes or no."""
    shown: Flags | None = None
    """For each of the design's items, whether its answer was a worked example in its prompt."""


def by_judge(scores: Floats, population: Population, bounds: Bounds, empty: str) -> Measured:
    """Over its valid answers."""
    rows = all_or(~np.isnan(scores))
    values = scores[rows]
    estimate = mean_estimate(values, population.own_cluster[rows], None, bounds, empty=empty)
    if estimate.value is None:
        return Measured(estimate)
    shares = np.broadcast_to(1 / len(values), len(values))
    return Measured(estimate, population.item[rows], shares * (values - estimate.value), shares)


def by_people(
    truth: Truth, population: Population, bounds: Bounds = (0, 1), empty: str = NO_LABELS
) -> Measured:
    def measure(rows: Rows, part: Population) -> Measured:
        found, own = truth.take(rows), part.labelled_weights
        labels = found.take(part.labelled_rows)
        applies = 1 if labels.applies is None else np.nan_to_num(labels.applies)
        result = _mean(labels.value, own * applies, part, bounds, empty)
        estimate = _with_ties(result.estimate, labels, own, bounds)
        if labels.applies is not None and estimate.n:
            estimate = replace(estimate, n=max(round(float(np.sum(applies))), 1))
        if not part.of_items or estimate.value is None:
            return replace(result, estimate=estimate)
        weight = part.weights() * part.labelled
        counts = np.ones(len(part)) if found.applies is None else np.nan_to_num(found.applies)
        residuals = np.nan_to_num(found.value - estimate.value) * counts / (weight @ counts)
        drawn = these_items.Drawn(part.item, weight, these_items.leverage(weight) * residuals)
        estimate = these_items.people_interval(estimate, found.value, weight, counts, part, bounds)
        return replace(result, estimate=estimate, drawn=drawn)

    return where_covered(population, measure)


def corrected(
    scores: Floats,
    truth: Truth,
    population: Population,
    limits: JudgeTraits,
    bounds: Bounds | None = None,
    empty: str = NO_LABELS,
) -> Measured:
    """What people would find on every unit. `bounds` makes it a mean; without them it is a rate."""
    return where_covered(
        population,
        lambda rows, part: corrected_part(
            scores[rows], truth.take(rows), part, limits, bounds, empty
        ),
    )


def corrected_part(
    scores: Floats,
    truth: Truth,
    population: Population,
    limits: JudgeTraits,
    bounds: Bounds | None = None,
    empty: str = NO_LABELS,
) -> Measured:
    """As `corrected`, on units that are in no gap."""
    blank = np.isnan(scores)
    if reason := limits.obstacle or _imbalance(population, limits.unbalanced):
        return Measured(Estimate.undefined(reason))
    if not population.labelled.any():
        return Measured(Estimate.undefined(empty))
    if blank.all():
        return Measured(Estimate.undefined(NO_VALID_ANSWER))
    adds_nothing = (blank | population.labelled).all()
    # A judge that saw only a stratified sample tells nothing of the rest, but the sample does.
    chances = population.chance[population.sample]
    if population.labelled.all() or (adds_nothing and len(chances) and np.ptp(chances) > 1e-9):
        return by_people(truth, population, bounds or (0, 1), empty)
    whole = population
    if limits.tuned and not adds_nothing:
        # It was fitted to the labels on dev, and errs less there than on the unlabelled items.
        population = replace(population, sample=population.sample & _on_test(population))
        if not population.sample.any():
            reason = "The judge was tuned on dev, and people have labelled nothing of test."
            return Measured(Estimate.undefined(reason))
    if limits.shown is not None and limits.shown[population.item[population.sample]].any():
        # With or without its examples, the sample would show too few of the judge's errors.
        return by_people(truth, whole, bounds or (0, 1), empty)
    if blank.any() and not population.sample[blank].any():
        kept = ~blank
        part = corrected_part(
            scores[kept], truth.take(kept), population.take(kept), limits, bounds, empty
        )
        answered, items = (len(np.unique(population.item[rows])) for rows in (kept, kept | blank))
        scope = f"only the {answered:,} of {counted(items, 'item')} that the judge answered"
        scope = scope if answered < items else "only the parts that the judge answered"
        return replace(part, estimate=replace(part.estimate, scope=scope))
    return _correct(scores, truth, population, bounds, limits.probabilities)


def weighted_strata(
    scores: Floats, population: Population, probabilities: bool
) -> tuple[Ints, Floats]:
    """For a rate: each unit's stratum, and the weight of its label."""
    strata = probability_strata(scores, population.reach) if probabilities else judge_strata(scores)
    strata[population.known] = KNOWN
    return strata, population.weights(strata, nested=not probabilities)


def _correct(
    scores: Floats, truth: Truth, population: Population, bounds: Bounds | None, probabilities: bool
) -> Measured:
    if bounds is None:
        strata, weight = weighted_strata(scores, population, probabilities)
    else:
        strata = np.where(population.known, KNOWN, np.where(np.isnan(scores), NO_ANSWER, OTHER))
        weight = population.weights(strata)
    rows = population.labelled_rows
    labels, own = truth.take(rows), weight[rows]
    known, chances = np.nan_to_num(labels.value), 1 / own
    if bounds is None:
        has = ~np.isnan(labels.value)
        sample = Labelled(rows[has], known[has], 1 / chances[has])
        estimate = stratified_rate(strata, sample, population.own_cluster)
        mass = np.bincount(strata[rows], own, strata.max() + 1)
        means = np.bincount(strata[rows], own * known, len(mass)) / np.where(mass > 0, mass, 1)
        fitted = np.where(mass > 0, means, 0.5)[strata]
    else:
        human, chance = np.full((2, len(scores)), np.nan)
        human[rows], chance[rows] = labels.value, chances
        estimate = corrected_mean(scores, human, population.own_cluster, chance, bounds)
        blank = np.isnan(scores)
        filled = np.where(blank, scores[~blank].mean(), scores) if blank.any() else scores
        fitted = _line(filled, Labelled(rows, known, own))
    errors = (fitted - fitted.mean()) / len(scores)
    errors[rows] += own * (known - fitted[rows]) / len(scores)
    estimate = _with_ties(estimate, labels, own, bounds or (0, 1))
    if not population.of_items or estimate.value is None:
        return Measured(estimate, population.item, errors)
    human = np.where(population.labelled, truth.value, np.nan)
    found = np.nan_to_num(human)
    cluster, ends = population.cluster, bounds or (0, 1)
    residuals = these_items.leverage(weight) * (found - fitted) / len(scores)
    if bounds is None:
        estimate = these_items.rate_interval(estimate, human, weight, strata, cluster)
    elif np.isclose(estimate.value or 0, np.average(found, weights=weight), rtol=0, atol=1e-12):
        # The judge was of no use, or had too few labels to be fitted to.
        everyone = np.ones(len(human))
        estimate = these_items.people_interval(estimate, human, weight, everyone, population, ends)
        residuals = these_items.leverage(weight) * (found - estimate.value) / len(scores)
    else:
        sides = scores, human
        estimate = these_items.mean_interval(estimate, sides, residuals, weight, cluster, ends)
    drawn = these_items.Drawn(population.item, weight, residuals)
    return Measured(estimate, population.item, errors, drawn=drawn)


def _line(scores: Floats, labels: Labelled) -> Floats:
    """People's value as the judge's score predicts it."""
    share, human = labels.weight / labels.weight.sum(), labels.values
    middle = share @ scores[labels.rows]
    centred = scores[labels.rows] - middle
    spread = share @ centred**2
    slope = max(share @ (centred * human) / spread, 0) if spread > NO_VARIANCE else 0
    fitted: Floats = share @ human + slope * (scores - middle)
    return fitted


def _mean(
    values: Floats, weight: Floats, population: Population, bounds: Bounds, empty: str
) -> Measured:
    """`values` and `weight` are of the labelled rows."""
    counts = (weight > 0) & ~np.isnan(values)
    values, weight, rows = values[counts], weight[counts], population.labelled_rows[counts]
    estimate = mean_estimate(values, population.cluster[rows], weight, bounds, empty=empty)
    if estimate.value is None:
        return Measured(estimate)
    shares = weight / weight.sum()
    return Measured(estimate, population.item[rows], shares * (values - estimate.value), shares)


def _with_ties(estimate: Estimate, truth: Truth, weight: Floats, bounds: Bounds) -> Estimate:
    if estimate.value is None or truth.lowest is None or truth.highest is None:
        return estimate
    rows = (weight > 0) & ~np.isnan(truth.lowest)
    if not rows.any():
        return estimate
    always = np.ones(rows.sum(), dtype=bool) if truth.always is None else truth.always[rows]
    lowest = _least_mean(truth.lowest[rows], weight[rows], always)
    highest = -_least_mean(-truth.highest[rows], weight[rows], always)
    if highest - lowest < 1e-12:
        return estimate
    if truth.applies is None:
        # A corrected figure moves as people's weighted mean does.
        shift = estimate.value - float(np.average(truth.value[rows], weights=weight[rows]))
        lowest, highest = lowest + shift, highest + shift
    return replace(estimate, if_adjudicated=(max(lowest, bounds[0]), min(highest, bounds[1])))


def _least_mean(values: Floats, weight: Floats, always: Flags) -> float:
    """The lowest weighted mean, where each row that is not `always` in it may be left out."""
    order = np.lexsort((values, ~always))
    means = np.cumsum((values * weight)[order]) / np.cumsum(weight[order])
    return float(means[max(int(always.sum()) - 1, 0) :].min())


def _on_test(population: Population) -> Flags:
    rows = np.flatnonzero(population.sample)
    on_test = np.zeros(len(population), dtype=bool)
    clusters = population.design.items["cluster"].iloc[population.item[rows]]
    on_test[rows] = [split_of(name) == "test" for name in clusters]
    return on_test


def _imbalance(population: Population, unbalanced: Collection[int]) -> str:
    design = population.design
    found = [code for code in unbalanced if (design.model[population.item] == code).any()]
    return judge_imbalance_reason(design, found) if found else ""


def where_covered(population: Population, measure: Measure) -> Measured:
    """No figure for a whole that the labels cannot stand for, but one for the part they can."""
    population = population.without_unreached()
    rows, flaws = population.gap == COVERED, population.flaws()
    if (rows.all() and not flaws) or not population.sample.any():
        found = measure(EVERY, population)
        if population.rated.any() and not population.labelled.any():
            return Measured(Estimate.undefined(HAND_PICKED))
        return found
    gaps = [population.gaps[index] for index in np.unique(population.gap[~rows])]
    reasons = [gap_reason(gaps)] if gaps else []
    if flaws:
        rows = population.sample
        part = measure(rows, population.take(rows).by_themselves()).estimate
        scope = f"only the {counted(len(np.unique(population.item[rows])), 'labelled item')}"
        reasons.append(imbalance_reason(population.design, flaws))
    else:
        part, scope = measure(rows, population.take(rows)).estimate, f"without {name_gaps(gaps)}"
    if part.value is None:
        return Measured(part)
    whole = Estimate.undefined(" ".join(reasons), part.n)
    scope = ", ".join(filter(None, (scope, part.scope)))
    return Measured(replace(whole, covered=replace(part, scope=scope)))
