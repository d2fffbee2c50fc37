"""Paired differences between two figures, and what many of them say about an order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from annotate.stats.core.means import EVERY, distinct
from annotate.stats.correction.estimators import Measured
from annotate.stats.estimate import Estimate, Floats, Ints, Z

SIGNIFICANT = 0.05
WATCHING = 2.2414
"""A z that chance exceeds at any look 1 time in 20, once divided by the root of the share done."""


class _Sums:
    """Sums over the clusters that some units are in."""

    def __init__(self, cluster: Ints) -> None:
        self._cluster, self.clusters = cluster, distinct(cluster)

    def of(self, values: Floats) -> Floats:
        return np.bincount(self._cluster, values)[self.clusters].astype(float, copy=False)

    def shared(self, other: "_Sums") -> tuple[Ints | slice, Ints | slice]:
        """Where each has the clusters that both have."""
        if np.array_equal(self.clusters, other.clusters):
            return EVERY, EVERY
        own = np.flatnonzero(np.isin(self.clusters, other.clusters, kind="table"))
        return own, np.searchsorted(other.clusters, self.clusters[own])


class ByCluster:
    """A figure's errors, summed once for each cluster however many figures it is compared with.

    `pair` numbers each item's prompt or cluster.
    """

    def __init__(self, measured: Measured, pair: Ints) -> None:
        self.measured, self.estimate, drawn = measured, measured.estimate, measured.drawn
        self.units = _Sums(pair[measured.item])
        self.erring = _Sums(pair[drawn.item]) if drawn else self.units

    @cached_property
    def errors(self) -> Floats:
        """Over `erring`: where the interval is for these very items, they come from the draw."""
        return self.erring.of((self.measured.drawn or self.measured).errors)

    @cached_property
    def sizes(self) -> tuple[Floats, float, float]:
        """The errors without their signs, the sum of those, and that of their squares."""
        sizes = np.abs(self.errors)
        return sizes, float(sizes.sum()), float(sizes @ sizes)

    @cached_property
    def plain(self) -> tuple[Floats, Floats] | None:
        """For a plain weighted mean: each cluster's share of the weight, and its errors."""
        shares, errors = self.measured.shares, self.measured.errors
        return None if shares is None else (self.units.of(shares), self.units.of(errors))

    @cached_property
    def draw(self) -> tuple[Floats, Floats] | None:
        """Over `erring`: how many others its labels stand for, and their leverage."""
        if (drawn := self.measured.drawn) is None:
            return None
        return self.erring.of(drawn.weight - 1), self.erring.of(drawn.leverage)


def paired_difference(first: ByCluster, second: ByCluster) -> tuple[Estimate, float | None, int]:
    """First minus second, its p-value, and how many clusters both rest on.

    The interval joins the two figures' own by their correlation over clusters (Newcombe, 1998).
    """
    shared = len(first.units.clusters[first.units.shared(second.units)[0]])
    return *_difference(first, second, shared), shared


def _difference(first: ByCluster, second: ByCluster, shared: int) -> tuple[Estimate, float | None]:
    one, other = first.estimate, second.estimate
    n = min(one.n, other.n)
    if one.value is None or other.value is None:
        return Estimate.undefined(one.reason or other.reason, n), None
    gap = one.value - other.value
    scope = "only the items that the judge answered" if one.scope or other.scope else ""
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return Estimate(gap, n=n, reason=one.reason or other.reason, scope=scope), None
    of_items = first.draw is not None and second.draw is not None
    together = _correlation(first, second)

    def reach(a: float, b: float) -> float:
        return float(np.sqrt(max(a * a + b * b - 2 * together * a * b, 0)))

    down = reach(one.value - one.low, other.high - other.value)
    up = reach(one.high - one.value, other.value - other.low)
    p = None if of_items else _sign_test(first, second, shared)
    if p is None:
        towards_zero = max(down if gap > 0 else up, 1e-12)
        p = float(2 * special.ndtr(-Z * abs(gap) / towards_zero))
        # However far apart, a few clusters could all have fallen the same way by chance.
        clusters = len(first.units.clusters) + len(second.units.clusters) - shared
        p = max(p, 0.5 ** (clusters - 1)) if clusters and not of_items else p
    return Estimate(gap, gap - down, gap + up, n, scope=scope), p


def while_unfinished(
    difference: Estimate, p: float | None, share: float, span: float
) -> tuple[Estimate, float | None]:
    """For a sample of which only `share` is labelled: widened, so that watching it fill is safe.

    It is O'Brien and Fleming's boundary. No difference can pass `span`.
    """
    gap, low, high = difference.value, difference.low, difference.high
    if share >= 1 or p is None or gap is None or low is None or high is None:
        return difference, p
    factor = WATCHING / Z / np.sqrt(max(share, 1e-6))
    low, high = max(gap - factor * (gap - low), -span), min(gap + factor * (high - gap), span)
    p = float(2 * special.ndtr(special.ndtri(max(p, 1e-300) / 2) / factor))
    return replace(difference, low=low, high=high), p


def _correlation(first: ByCluster, second: ByCluster) -> float:
    here, there = first.erring.shared(second.erring)
    (one, total, squares), (other, other_total, other_squares) = first.sizes, second.sizes
    # What an interval allows for beyond the errors that were seen is taken to be independent.
    spreads = [
        max(side.sizes[2] ** 0.5, (side.estimate.width or 0) / (2 * Z), 1e-12)
        for side in (first, second)
    ]
    seen = float(first.errors[here] @ second.errors[there]) / float(spreads[0] * spreads[1])
    if seen > 0:
        # Two models that never differed here might on the next cluster.
        both = squares + other_squares + 2 * float(one[here] @ other[there])
        seen = max(seen - 2 * both / (total + other_total) ** 2, 0)
    if first.draw and second.draw:
        # On fixed items, errors go together only as far as the two models' samples do.
        common, most = (a[here] @ b[there] for a, b in zip(first.draw, second.draw, strict=True))
        seen *= float(np.clip(common / max(float(most), 1e-12), 0, 1))
    return seen


def _sign_test(first: ByCluster, second: ByCluster, shared: int) -> float | None:
    """McNemar's exact test, where each cluster is a pair that differs by one step or none."""
    if first.plain is None or second.plain is None:
        return None
    (shares, errors), (other_shares, other_errors) = first.plain, second.plain
    if not len(shares) == len(other_shares) == shared:
        return None
    if (np.abs(shares - other_shares) > 1e-9 * other_shares).any():
        return None
    lead = (first.estimate.value or 0) - (second.estimate.value or 0)
    gaps = errors - other_errors + shares * lead
    gaps = gaps.compress(np.abs(gaps) > 1e-12)
    if not len(gaps):
        return 1.0
    if (np.abs(np.abs(gaps) - abs(gaps[0])) > 1e-6 * abs(gaps[0])).any():
        return None
    fewer = min((gaps > 0).sum(), (gaps < 0).sum())
    return float(min(2 * special.bdtr(fewer, len(gaps), 0.5), 1))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted for the number of tests, among those that could be made."""
    made = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(made):
        adjusted[index] = highest = min(max(highest, p * (len(made) - rank)), 1.0)
    return adjusted
