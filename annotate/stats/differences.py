"""Paired differences between two figures, and what many of them say about an order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from annotate.stats.core.means import kish
from annotate.stats.correction.estimators import Measured
from annotate.stats.correction.these_items import Drawn
from annotate.stats.estimate import Estimate, Floats, Ints, Z

SIGNIFICANT = 0.05
WATCHING = 2.2414
"""A z that chance exceeds at any look 1 time in 20, once divided by the root of the share done."""


def paired_difference(
    first: Measured, second: Measured, pair: Ints
) -> tuple[Estimate, float | None]:
    """First minus second, and its p-value. `pair` numbers each item's prompt or cluster.

    The interval joins the two figures' own by their correlation over clusters (Newcombe, 1998).
    """
    one, other = first.estimate, second.estimate
    n = min(one.n, other.n)
    if one.value is None or other.value is None:
        return Estimate.undefined(one.reason or other.reason, n), None
    gap = one.value - other.value
    scope = "only the items that the judge answered" if one.scope or other.scope else ""
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return Estimate(gap, n=n, reason=one.reason or other.reason, scope=scope), None
    of_items = first.drawn is not None and second.drawn is not None
    together = _correlation(_as_drawn(first), _as_drawn(second), pair)
    if first.drawn and second.drawn:
        together *= _drawn_together(first.drawn, second.drawn, pair)

    def reach(a: float, b: float) -> float:
        return float(np.sqrt(max(a * a + b * b - 2 * together * a * b, 0)))

    down = reach(one.value - one.low, other.high - other.value)
    up = reach(one.high - one.value, other.value - other.low)
    p = None if of_items else _sign_test(first, second, pair)
    if p is None:
        towards_zero = max(down if gap > 0 else up, 1e-12)
        p = float(2 * special.ndtr(-Z * abs(gap) / towards_zero))
        # However far apart, a few clusters could all have fallen the same way by chance.
        clusters = len(np.union1d(pair[first.item], pair[second.item]))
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


def _as_drawn(measured: Measured) -> Measured:
    drawn = measured.drawn
    return replace(measured, item=drawn.item, errors=drawn.errors) if drawn else measured


def _drawn_together(first: Drawn, second: Drawn, pair: Ints) -> float:
    """1 where two models were labelled on the same prompts, and 0 where each had its own draw.

    On fixed items, their errors go together only as far as their samples do.
    """
    one, other = (_by_cluster(side, side.weight - 1, pair) for side in (first, second))
    own, others = (_by_cluster(side, side.leverage, pair) for side in (first, second))
    return float(np.clip(one @ other / max(float(own @ others), 1e-12), 0, 1))


def _by_cluster(measured: Measured | Drawn, values: Floats, pair: Ints) -> Floats:
    return np.bincount(pair[measured.item], values, pair.max() + 1).astype(float)


def _correlation(first: Measured, second: Measured, pair: Ints) -> float:
    errors = [_by_cluster(side, side.errors, pair) for side in (first, second)]
    # What an interval allows for beyond the errors that were seen is taken to be independent.
    spreads = [
        max(float(np.linalg.norm(own)), (side.estimate.width or 0) / (2 * Z), 1e-12)
        for own, side in zip(errors, (first, second), strict=True)
    ]
    seen = float(errors[0] @ errors[1]) / (spreads[0] * spreads[1])
    if seen <= 0:
        return seen
    # Two models that never differed here might on the next cluster.
    return max(seen - 2 / kish(np.abs(errors[0]) + np.abs(errors[1])), 0)


def _sign_test(first: Measured, second: Measured, pair: Ints) -> float | None:
    """McNemar's exact test, where each cluster is a pair that differs by one step or none."""
    if first.shares is None or second.shares is None:
        return None
    shares = [
        _by_cluster(side, side.shares, pair) for side in (first, second) if side.shares is not None
    ]
    if not np.allclose(shares[0], shares[1], rtol=1e-9, atol=0):
        return None
    gaps = (
        _by_cluster(first, first.errors, pair)
        - _by_cluster(second, second.errors, pair)
        + shares[0] * ((first.estimate.value or 0) - (second.estimate.value or 0))
    )
    gaps = gaps[np.abs(gaps) > 1e-12]
    if not len(gaps):
        return 1.0
    if not np.allclose(np.abs(gaps), np.abs(gaps[0]), rtol=1e-6, atol=0):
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
