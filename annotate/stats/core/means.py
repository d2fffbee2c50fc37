"""Rates and means of bounded values, with intervals that allow for clusters and weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from annotate.stats.estimate import TAIL, Estimate, Flags, Floats, Ints, Z

ONE_CLUSTER = "An interval needs items from two or more clusters."
NO_VARIANCE = 1e-24
"""Below this, a variance of values in 0..1 is rounding error."""
EVERY = slice(None)


def rate_estimate(
    values: ArrayLike,
    clusters: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    empty: str = "There is nothing to count.",
) -> Estimate:
    """The mean of values in 0..1, with Wilson's interval at the effective sample size.

    Missing values are left out; `empty` is the reason to give if none is left.
    """
    values = np.asarray(values, dtype=float)
    known = ~np.isnan(values)
    if not known.any():
        return Estimate.undefined(empty)
    rows = all_or(known)
    cluster = renumber(cluster_codes(clusters, len(values))[rows])
    values = values[rows]
    weight = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=float)[rows]
    rate = float(min(max((values * weight).sum() / weight.sum(), 0), 1))
    if cluster.max() == 0 and len(values) > 1:
        return Estimate(rate, n=len(values), reason=ONE_CLUSTER)
    if np.ptp(values) ** 2 < NO_VARIANCE:
        # With no spread to go by, allow for the share of clusters that could differ unseen.
        unseen = wilson(0, kish(np.bincount(cluster, weight)))[1]
        return Estimate(rate, rate * (1 - unseen), rate + (1 - rate) * unseen, len(values))
    return Estimate(rate, *wilson(rate, effective_size(values, cluster, weight)), len(values))


def mean_estimate(
    values: ArrayLike,
    clusters: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    bounds: tuple[float, float] = (0, 1),
    *,
    empty: str = "There is nothing to average.",
) -> Estimate:
    """As `rate_estimate`, for values anywhere within `bounds`."""
    return from_unit(rate_estimate(to_unit(values, bounds), clusters, weights, empty=empty), bounds)


def all_or(rows: Flags) -> Flags | slice:
    """The same rows, as an index that copies nothing if they are all."""
    return EVERY if rows.all() else rows


def to_unit(values: ArrayLike, bounds: tuple[float, float]) -> Floats:
    if bounds == (0, 1):
        return np.asarray(values, dtype=np.float64)
    return (np.asarray(values, dtype=np.float64) - bounds[0]) / (bounds[1] - bounds[0] or 1)


def from_unit(estimate: Estimate, bounds: tuple[float, float]) -> Estimate:
    def stretched(share: float | None) -> float | None:
        return None if share is None else bounds[0] + share * (bounds[1] - bounds[0])

    value, low, high = map(stretched, (estimate.value, estimate.low, estimate.high))
    return replace(estimate, value=value, low=low, high=high)


def effective_size(values: Floats, cluster: Ints, weight: Floats) -> float:
    """How many independent yes/no answers would be as precise (Korn and Graubard, 1998).

    Neither clusters nor weights are ever credited with adding precision.
    """
    share = weight / weight.sum()
    rate = float(share @ values)
    off = values - rate
    errors = share * off
    spread = float(errors @ off)
    if spread < NO_VARIANCE:
        return kish(np.bincount(cluster, weight))
    variance = max(float(errors @ errors), spread / kish(weight))
    binary = abs(spread - rate * (1 - rate)) <= 1e-8 + 1e-5 * abs(rate * (1 - rate))
    if not binary or cluster.max() + 1 < len(values):
        mass, sums = sums_by(cluster, weight), sums_by(cluster, errors)
        sides = sums_by(cluster, values), sums_by(cluster, 1 - values)
        variance = with_clusters(variance, spread, sums, mass, sides)
    return float(rate * (1 - rate) / variance)


def with_clusters(
    variance: float, spread: float, errors: Floats, mass: Floats, sides: tuple[Floats, Floats]
) -> float:
    """A mean's variance, from each cluster's sum of errors, of weights, and of yes and of no.

    A rare outcome may come in whole clusters that the sample happened to miss. So the variance is
    averaged with the worst case, as if it had also filled two more clusters.
    """
    showing = min(int(np.count_nonzero(side != 0)) for side in sides)
    seen = max(variance, variance_of_sums(errors, len(errors)))
    return max(seen, (showing * seen + 2 * spread / kish(mass)) / (showing + 2))


def cluster_variance(errors: Floats, cluster: Ints, clusters: int | None = None) -> float:
    """The variance of a sum of centred errors, enlarged so that a z interval equals the t one."""
    sums = sums_by(cluster, errors)
    return variance_of_sums(sums, clusters or len(sums))


def variance_of_sums(sums: Floats, clusters: int) -> float:
    """As `cluster_variance`, from each cluster's sum."""
    count = max(clusters, 2)
    return float(sums @ sums) * count / (count - 1) * (student(count) / Z) ** 2


def sums_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(float, copy=False)


def student(clusters: int) -> float:
    """The t quantile for a 95% interval from this many clusters."""
    return float(special.stdtrit(clusters - 1, 1 - TAIL))


def kish(weight: ArrayLike) -> float:
    """The number of equal weights that is worth as much as these."""
    weight = np.asarray(weight, dtype=float)
    return float(weight.sum() ** 2 / (weight @ weight))


def wilson(rate: float, size: float) -> tuple[float, float]:
    pull = Z**2 / size
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return min(rate, max(centre - half, 0.0)), max(rate, min(centre + half, 1.0))


def cluster_codes(clusters: ArrayLike | None, size: int) -> Ints:
    """Clusters' names as numbers. Without names, each row stands alone."""
    if clusters is None:
        return np.arange(size)
    names = np.asarray(clusters)
    if names.dtype.kind == "i" and (size == 0 or names.min() >= 0):
        return names
    return pd.factorize(names, use_na_sentinel=False)[0]


def renumber(codes: Ints) -> Ints:
    """The same groups in the same order, numbered from 0 without gaps."""
    if len(codes) == 0 or (highest := codes.max()) > 16 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    used = np.zeros(highest + 1, dtype=bool)
    used[codes] = True
    return codes if used.all() else (np.cumsum(used) - 1)[codes]


def distinct(codes: Ints) -> Ints:
    """`np.unique` for numbers from 0 up, in a tenth of its time."""
    return np.flatnonzero(np.bincount(codes))
