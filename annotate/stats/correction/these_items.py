"""Intervals for the value on these very items, which labelling all of them would give.

The labelled units are known, so only the rest is in doubt. A label of weight w stands for itself
and for w - 1 of the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from annotate.stats.core.means import (
    NO_VARIANCE,
    cluster_variance,
    effective_size,
    from_unit,
    kish,
    renumber,
    to_unit,
    wilson,
)
from annotate.stats.core.resampling import SEED
from annotate.stats.correction.corrected import DRAWS, JEFFREYS, strata_order, stratify, unseen
from annotate.stats.estimate import TAIL, Estimate, Floats, Ints, Z
from annotate.stats.sampling.population import Population

TINY = 1e-9
MORE_MAY_COUNT = 2
"""For a figure over only some units: how many more of the rest than expected may be among them."""
NONE_FOR_THE_REST = "No label stands for the unlabelled items that this may apply to."


@dataclass(frozen=True)
class Drawn:
    """How a figure errs through which units were labelled. Arrays cover all of its units."""

    item: Ints
    weight: Floats
    """0 where unlabelled."""
    errors: Floats

    @property
    def leverage(self) -> Floats:
        return leverage(self.weight)


def leverage(weight: Floats) -> Floats:
    """What a residual is multiplied by in the sampling error: 0 if it stands for itself alone."""
    return np.sqrt(weight * np.maximum(weight - 1, 0))


def people_interval(
    estimate: Estimate,
    values: Floats,
    weight: Floats,
    applies: Floats,
    population: Population,
    bounds: tuple[float, float],
) -> Estimate:
    """For a weighted mean of the labels: Wilson's interval for the rest, added to what is known."""
    rows = (weight * applies > 0) & ~np.isnan(values)
    unlabelled = int((~population.labelled).sum())
    if population.design.only_the_sample:
        unlabelled = round(float(np.maximum(weight - 1, 0).sum()))
    if estimate.value is None:
        return estimate
    if not unlabelled:
        return replace(estimate, low=estimate.value, high=estimate.value, reason="")
    if estimate.low is None:
        return estimate
    found, counts = to_unit(values[rows], bounds), applies[rows]
    others = np.maximum(weight[rows] - 1, 0)
    if others @ counts < TINY:
        return replace(estimate, low=None, high=None, reason=NONE_FOR_THE_REST)
    stands, rest = others > TINY, min(float(unlabelled), float(others @ counts) + MORE_MAY_COUNT)
    share, cluster = (others * counts)[stands], renumber(population.cluster[rows][stands])
    rate = float(np.clip(np.average(found[stands], weights=share), 0, 1))
    kept = _kept(found[stands] - rate, others[stands])
    if np.ptp(found[stands]) ** 2 < NO_VARIANCE:
        differing = wilson(0, kish(np.bincount(cluster, share)) * kept)[1]
        low, high = rate * (1 - differing), rate + (1 - rate) * differing
    else:
        low, high = wilson(rate, effective_size(found[stands], cluster, share) * kept)
    # The rest's count moves in whole steps: without half of one, some counts are missed too often.
    ends = low * rest - 0.5, high * rest + 0.5
    return _with_rest(estimate, float(found @ counts), counts.sum(), rest, ends, bounds)


def rate_interval(
    estimate: Estimate, human: Floats, weight: Floats, strata: Ints, cluster: Ints
) -> Estimate:
    """For a corrected rate: the strata's sizes are known, and so only their rates are drawn."""
    if estimate.low is None:
        return estimate
    labelled, others = ~np.isnan(human), np.maximum(weight - 1, TINY)
    found = stratify(strata, human, renumber(cluster), others)
    members = [strata == code for code in strata_order(strata)]
    rest = np.array([(rows & ~labelled).sum() for rows in members])
    size = found.labels * [
        _kept(human[rows & labelled] - rate, others[rows & labelled])
        for rows, rate in zip(members, found.rates, strict=True)
    ]
    hits, random = size * found.rates, np.random.default_rng(SEED)
    rates = random.beta(hits + JEFFREYS, size - hits + JEFFREYS, (DRAWS, len(rest)))
    low, high = np.quantile(rates @ rest, [TAIL, 1 - TAIL])
    return _with_rest(
        estimate, float(np.nansum(human)), labelled.sum(), rest.sum(), (low, high), (0, 1)
    )


def mean_interval(
    estimate: Estimate,
    sides: tuple[Floats, Floats],
    errors: Floats,
    weight: Floats,
    cluster: Ints,
    bounds: tuple[float, float],
) -> Estimate:
    """For a corrected mean, from the judge's residuals. `sides` are its values and people's."""
    if estimate.value is None or estimate.low is None:
        return estimate
    judge, human = (to_unit(side, bounds) for side in sides)
    labelled = ~np.isnan(human)
    errors = errors[labelled] / (bounds[1] - bounds[0])
    variance = max(float(errors @ errors), cluster_variance(errors, renumber(cluster[labelled])))
    variance += unseen(human, judge, cluster, weight)
    known, rest = float(np.nansum(human)), int((~labelled).sum())
    mean = float(np.clip((to_unit(estimate.value, bounds) * len(human) - known) / rest, 0, 1))
    variance = max(variance * (len(human) / rest) ** 2, NO_VARIANCE)
    half = Z * np.sqrt(variance)
    low, high = wilson(mean, mean * (1 - mean) / variance) if 0 < mean < 1 else (mean, mean)
    ends = min(low, mean - half) * rest, max(high, mean + half) * rest
    return _with_rest(estimate, known, labelled.sum(), rest, ends, bounds)


def _kept(residuals: Floats, others: Floats) -> float:
    """The share of the labels' precision that is left, since the rest varies around its rate too.

    For a simple random sample it is the share that is unlabelled.
    """
    shares = [
        float(spread @ others**2 / (spread @ (others * (others + 1))))
        for spread in (np.ones(len(others)), residuals**2)
        if spread @ others > NO_VARIANCE
    ]
    return min(shares, default=1.0)


def _with_rest(
    estimate: Estimate,
    known: float,
    labelled: float,
    rest: float,
    ends: tuple[float, float],
    bounds: tuple[float, float],
) -> Estimate:
    """`known` is the labels' sum and `ends` the limits of the rest's, for values from 0 to 1."""
    # Units are whole: a limit within one of none, or of all, cannot rule that out.
    low, high = 0 if ends[0] < 1 else ends[0], rest if ends[1] > rest - 1 else ends[1]
    low, high = ((known + end) / (labelled + rest) for end in (low, high))
    value = float(to_unit(estimate.value or 0, bounds))
    found = from_unit(Estimate(value, min(low, value), max(high, value)), bounds)
    return replace(estimate, low=found.low, high=found.high)
