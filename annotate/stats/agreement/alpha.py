"""Krippendorff's alpha at the question's level of measurement."""

from collections.abc import Callable
from dataclasses import replace

import krippendorff
import numpy as np
import pandas as pd
import scipy

from annotate.stats.core.resampling import (
    Statistic,
    allow_for_unseen,
    beyond_chance,
    blocks,
    bootstrap,
    evaluated,
)
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.stats.panels.panel import Panel

ONE_VALUE = "Every rating has the same value, so agreement cannot be told from chance."
PACKAGE_MEMORY = 64_000_000
"""The package takes 24 x units x values^2 bytes; past this, and with weights, the value is
computed from the coincidence matrix."""
MAX_RERANKED = 20
"""An ordinal scale longer than this keeps the whole sample's ranks in every resample."""
MINOR_SHARE, MINOR_MOVE = 0.05, 0.1
"""Of the ratings, and of the width of alpha's interval."""
WIDEST = 2


def no_pairs(panel: Panel) -> str:
    """Why no two people can be compared; empty if some can."""
    if len(panel.people) < 2:
        return "Only one person has answered." if panel.people else "Nobody has answered yet."
    return "" if (panel.raters > 1).any() else "No item has been rated by two people."


def obstacle(panel: Panel) -> str:
    """Why agreement beyond chance is undefined; empty if it is defined."""
    if reason := no_pairs(panel):
        return reason
    return "" if chance_disagreement(panel, np.flatnonzero(panel.raters > 1)) else ONE_VALUE


def chance_disagreement(panel: Panel, units: Ints) -> float:
    """The share of pairs of these units' votes that would differ if they were shuffled."""
    layer = panel.layer[units]
    margins = np.column_stack([np.bincount(layer, votes) for votes in panel.counts[units].T])
    shares = margins / np.maximum(margins.sum(axis=1, keepdims=True), 1)
    return float((shares * (1 - shares)).sum(axis=1).mean())


def with_unseen(estimate: Estimate, panel: Panel, units: Ints) -> Estimate:
    if estimate.value != 1:
        return estimate
    clusters = len(np.unique(panel.cluster[units]))
    return allow_for_unseen(estimate, clusters, chance_disagreement(panel, units))


def block_totals(
    panel: Panel,
    units: Ints,
    block: Ints,
    features: Callable[[Floats], Floats],
    counts: Ints | None = None,
    blocks: int | None = None,
) -> Floats:
    """Weighted sums of the units' features, by block and layer, a pattern at a time."""
    counts = panel.counts[units] if counts is None else counts
    # Two patterns share a 64-bit random hash with negligible probability.
    multipliers = np.random.default_rng(0).integers(2**63, size=counts.shape[1])
    pattern, distinct = pd.factorize(counts @ multipliers)
    example = np.zeros(len(distinct), dtype=np.intp)
    example[pattern] = np.arange(len(pattern))
    blocks = blocks or int(block.max()) + 1
    occurrences = scipy.sparse.coo_array(
        (panel.pair_weight[units], (block * panel.layers + panel.layer[units], pattern)),
        shape=(blocks * panel.layers, len(distinct)),
    )
    totals: Floats = occurrences.tocsr() @ features(counts[example].astype(float))
    return totals.reshape(blocks, panel.layers, totals.shape[-1])


def alpha(panel: Panel) -> Estimate:
    if reason := obstacle(panel):
        return Estimate.undefined(reason, int((panel.raters > 1).sum()))
    units = np.flatnonzero(panel.raters > 1)
    totals, statistic = alpha_terms(panel, units, blocks(panel.cluster[units]))
    estimate = bootstrap(totals, statistic, len(units), ONE_VALUE)
    fits = 24 * len(units) * len(panel.labels) ** 2 <= PACKAGE_MEMORY
    if panel.layers == 1 and fits and not panel.is_weighted:
        value = _from_package(panel, units)
        if estimate.low is not None and estimate.high is not None:
            estimate = replace(
                estimate, low=min(estimate.low, value), high=max(estimate.high, value)
            )
        estimate = replace(estimate, value=value)
    return with_unseen(estimate, panel, units)


def alpha_terms(
    panel: Panel, units: Ints, block: Ints, count: int | None = None
) -> tuple[Floats, Statistic]:
    """The totals of each of `count` blocks, and alpha as a function of their sum."""
    sums = _Sums(panel, panel.counts[units].sum(axis=0))
    return block_totals(panel, units, block, sums.features, blocks=count), sums.statistic


def alpha_without_each(panel: Panel) -> dict[str, Estimate]:
    """Alpha with one annotator's votes taken out, for each annotator."""
    if reason := obstacle(panel) or (len(panel.people) < 3 and "Only one annotator would be left."):
        return {name: Estimate.undefined(reason) for name in panel.people}
    units = np.flatnonzero(panel.raters > 1)
    block = np.full(panel.size, -1)
    block[units] = blocks(panel.cluster[units])
    margins = panel.counts[units].sum(axis=0)
    shared = _Sums(panel, margins)
    everyone = block_totals(panel, units, block[units], shared.features)
    results = _barely_moved(panel, shared, everyone)
    for name, votes in zip(panel.people, panel.votes_by_person, strict=True):
        if name in results:
            continue
        votes = votes[panel.raters[panel.votes.unit[votes]] > 1]
        theirs = panel.votes.unit[votes]
        rest = panel.counts[theirs]
        rest[np.arange(len(theirs)), panel.votes.label[votes]] -= 1
        sums, totals = shared, everyone
        if shared.fixed_ranks:
            kept = rest[rest.sum(axis=1) > 1].sum(axis=0) - panel.counts[theirs].sum(axis=0)
            sums = _Sums(panel, margins + kept)
            totals = block_totals(panel, units, block[units], sums.features)
        for sign, counts in ((-1, panel.counts[theirs]), (1, rest)):
            change = block_totals(panel, theirs, block[theirs], sums.features, counts, len(totals))
            totals = totals + sign * change
        left = np.setdiff1d(units, theirs[panel.raters[theirs] == 2], assume_unique=True)
        if len(left) == 0:
            results[name] = Estimate.undefined("No item would have two ratings.")
            continue
        used = np.bincount(block[left], minlength=len(totals)) > 0
        estimate = bootstrap(totals[used], sums.statistic, len(left), ONE_VALUE)
        results[name] = with_unseen(estimate, panel, left)
    return {name: results[name] for name in panel.people}


def _barely_moved(panel: Panel, sums: "_Sums", everyone: Floats) -> dict[str, Estimate]:
    """For those of a crowd who count for little: the whole's interval moves with the value."""
    shared = panel.raters[panel.votes.unit] > 1
    unit, person, people = panel.votes.unit[shared], panel.votes.rater[shared], len(panel.people)
    is_minor = np.bincount(person, minlength=people) < MINOR_SHARE * len(person)
    if not is_minor.any():
        return {}
    whole = bootstrap(everyone, sums.statistic, int((panel.raters > 1).sum()), ONE_VALUE)
    if whole.value is None or whole.low is None or whole.high is None:
        return {}
    rest = panel.counts[unit]
    rest[np.arange(len(unit)), panel.votes.label[shared]] -= 1
    before, after = (
        block_totals(panel, unit, person, sums.features, counts, people) for counts in (None, rest)
    )
    values = evaluated(sums.statistic, everyone.sum(axis=0) - before + after)
    moves = values - whole.value
    left = whole.n - np.bincount(person[panel.raters[unit] == 2], minlength=people)
    return {
        panel.people[at]: Estimate(
            values[at],
            min(whole.low + moves[at], values[at]),
            min(max(whole.high + moves[at], values[at]), 1),
            left[at],
        )
        for at in np.flatnonzero(is_minor & (np.abs(moves) < MINOR_MOVE * (whole.high - whole.low)))
    }


def _from_package(panel: Panel, units: Ints) -> float:
    """The package is silently wrong without an explicit level and a sorted domain."""
    level = panel.question.level
    domain = panel.numbers if level == "interval" else np.arange(len(panel.labels))
    order = np.argsort(domain)
    counts = panel.counts[units][:, order]
    value = krippendorff.alpha(
        value_counts=counts, value_domain=domain[order], level_of_measurement=level
    )
    return round(float(value), 14) + 0.0


class _Sums:
    """Alpha from totals: each value's count, then the observed disagreement.

    Ordinal distances depend on the counts, so there the totals hold the coincidence matrix.
    """

    def __init__(self, panel: Panel, margins: Ints) -> None:
        self.level = panel.question.level
        self.width = len(panel.labels)
        self.fixed_ranks = self.level == "ordinal" and self.width > MAX_RERANKED
        self.reranks = self.level == "ordinal" and not self.fixed_ranks
        place = _midranks(margins * 1.0) if self.fixed_ranks else panel.numbers
        self.place = (place - place.min()) / (np.ptp(place) or 1)

    def features(self, counts: Floats) -> Floats:
        size = counts.sum(axis=1, keepdims=True)
        counts = counts * (size > 1)
        if self.reranks:
            pairs = (counts[:, :, None] * counts[:, None, :]).reshape(-1, self.width**2)
        else:
            pairs = self._disagreement(counts, self.place)[:, None]
        return np.hstack([counts, pairs / np.maximum(size - 1, 1)])

    def statistic(self, totals: Floats) -> Floats:
        margins, rest = totals[..., : self.width], totals[..., self.width :]
        size = margins.sum(axis=-1)
        place, observed = self.place, rest[..., 0]
        if self.reranks:
            place = _midranks(margins) / size[..., None]
            distance = (place[..., :, None] - place[..., None, :]) ** 2
            observed = (rest * distance.reshape(rest.shape)).sum(axis=-1)
        return beyond_chance(observed, self._disagreement(margins, place) / (size - 1))

    def _disagreement(self, counts: Floats, place: Floats) -> Floats:
        """The summed distance between all ordered pairs of the values that are counted."""
        size = counts.sum(axis=-1)
        if self.level == "nominal":
            differing: Floats = size**2 - (counts**2).sum(axis=-1)
            return differing
        mean = (counts * place).sum(axis=-1) / np.maximum(size, 1)
        spread: Floats = 2 * size * (counts * (place - mean[..., None]) ** 2).sum(axis=-1)
        return spread


def _midranks(margins: Floats) -> Floats:
    ranks: Floats = margins.cumsum(axis=-1) - margins / 2
    return ranks


def alpha_change(before: Panel, after: Panel) -> Estimate:
    """After minus before. A cluster is resampled in both at once, which pairs the shared ones."""
    old, new = alpha(before), alpha(after)
    if old.value is None or new.value is None:
        return Estimate.undefined(new.reason if new.value is None else old.reason)
    gap, n = new.value - old.value, min(old.n, new.n)
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return Estimate(gap, n=n, reason=old.reason or new.reason)
    units = [np.flatnonzero(panel.raters > 1) for panel in (before, after)]
    names = [
        panel.items["cluster"].to_numpy()[panel.item[own]]
        for panel, own in zip((before, after), units, strict=True)
    ]
    block = blocks(pd.factorize(np.concatenate(names), sort=True)[0])
    count, first = int(block.max()) + 1, len(units[0])
    earlier, of_earlier = alpha_terms(before, units[0], block[:first], count)
    later, of_later = alpha_terms(after, units[1], block[first:], count)

    def difference(totals: Floats) -> Floats:
        one, other = np.split(totals, [earlier[0].size], axis=-1)
        return of_later(other.reshape(-1, *later.shape[1:])) - of_earlier(
            one.reshape(-1, *earlier.shape[1:])
        )

    both = np.hstack([earlier.reshape(count, -1), later.reshape(count, -1)])
    found = bootstrap(both, difference, n, ONE_VALUE, limit=WIDEST)
    if found.low is None or found.high is None:
        return Estimate(gap, n=n, reason=found.reason)
    # Every resample repeats a perfect alpha, so its own interval says how much lower it may be.
    down = np.hypot(gap - found.low, new.value - new.low if new.value == 1 else 0)
    up = np.hypot(found.high - gap, old.value - old.low if old.value == 1 else 0)
    return Estimate(gap, max(gap - down, -WIDEST), min(gap + up, WIDEST), n)
