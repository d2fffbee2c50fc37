"""Two sets of labels for the same units: Cohen's kappa, accuracy and rank correlation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from annotate.stats.core.means import NO_VARIANCE, ONE_CLUSTER, rate_estimate, wilson
from annotate.stats.core.resampling import (
    allow_for_unseen,
    beyond_chance,
    blocks,
    bootstrap,
    evaluated,
    jackknife,
)
from annotate.stats.estimate import TAIL, Estimate, Flags, Floats, Ints, Z
from annotate.stats.panels.panel import Panel

ONE_LABEL = "Both sides gave one and the same label throughout, so kappa is undefined."
CROWD = 20
"""With more people than this, each one's kappa has a jackknife's interval and no bootstrap."""
CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Paired:
    """A row for each comparison. A unit may have several rows, which then split its weight."""

    panel: Panel
    units: Ints
    first: Ints
    second: Ints
    empty: str
    """The reason to give where there is no row."""
    share: Floats | float = 1.0
    exact: Floats | None = None
    """`first` as numbers, where those can lie between two labels, as a mean of votes does."""

    @cached_property
    def numbers(self) -> Floats:
        return self.panel.numbers[self.first] if self.exact is None else self.exact

    @cached_property
    def n(self) -> int:
        if isinstance(self.share, float):
            return len(self.units)
        return int(np.count_nonzero(np.bincount(self.units)))

    @cached_property
    def weight(self) -> Floats:
        return self.panel.weight[self.units] * self.share

    @cached_property
    def block(self) -> Ints:
        return blocks(self.panel.cluster[self.units])

    def take(self, rows: Flags) -> "Paired":
        share = self.share if isinstance(self.share, float) else self.share[rows]
        exact = None if self.exact is None else self.exact[rows]
        sides = self.first[rows], self.second[rows]
        return Paired(self.panel, self.units[rows], *sides, self.empty, share, exact)

    def accuracy(self) -> Estimate:
        panel, units = self.panel, self.units
        same, weight = (self.first == self.second) * 1.0, self.weight
        if not isinstance(self.share, float):
            units, row = np.unique(units, return_inverse=True)
            same = np.bincount(row, same * weight) / np.bincount(row, weight)
            weight = panel.weight[units]
        return rate_estimate(same, panel.cluster[units], weight, empty=self.empty)

    def kappa(self, *, quick: bool = False) -> Estimate:
        """Unweighted. With `quick`, the interval is a jackknife's."""
        if self.n == 0:
            return Estimate.undefined(self.empty)
        interval = jackknife if quick else bootstrap
        return self._with_unseen(interval(self.totals, kappa_from, self.n, ONE_LABEL))

    def weighted_kappa(self) -> Estimate:
        """With quadratic weights on the whole scale, used or not."""
        if self.n == 0:
            return Estimate.undefined(self.empty)
        totals = self._moments(self.numbers, self.panel.numbers[self.second])
        return self._with_unseen(bootstrap(totals, _concordance, self.n, ONE_LABEL))

    def rank_correlation(self, scores: Floats) -> Estimate:
        """Spearman's, between `first` and unrounded `scores`. Resamples keep the sample's ranks."""
        if self.n == 0:
            return Estimate.undefined(self.empty)
        ranks = self._ranks(self.numbers), self._ranks(scores)
        constant = "One side gave the same answer throughout, so there are no ranks to compare."
        return self._with_unseen(bootstrap(self._moments(*ranks), _pearson, self.n, constant))

    def intraclass(self, scores: Floats) -> Estimate:
        """ICC(2,1), absolute agreement, between `first` and unrounded `scores`."""
        if self.n < 2:
            return Estimate.undefined(self.empty if self.n == 0 else "It needs two items.", self.n)

        def icc(totals: Floats) -> Floats:
            gap, first, second, both = _spreads(totals)
            noise = first + second - 2 * both
            return 2 * both / (first + second + gap**2 * (1 - 1 / self.n) - noise / self.n)

        totals = self._moments(self.numbers, scores)
        return self._with_unseen(bootstrap(totals, icc, self.n, ONE_LABEL))

    @cached_property
    def totals(self) -> Floats:
        return self.totals_by(self.block)

    def totals_by(self, block: Ints) -> Floats:
        """By block and layer: the disagreements, then each side's count of each label."""
        panel, width = self.panel, len(self.panel.labels)
        cell = block * panel.layers + panel.layer[self.units]
        cells = (int(block.max()) + 1) * panel.layers
        columns = [np.bincount(cell, self.weight * (self.first != self.second), cells)[:, None]]
        for side in (self.first, self.second):
            counts = np.bincount(cell * width + side, self.weight, cells * width)
            columns.append(counts.reshape(cells, width))
        return np.hstack(columns).astype(float).reshape(-1, panel.layers, 1 + 2 * width)

    def _ranks(self, values: Floats) -> Floats:
        code = np.unique(values, return_inverse=True)[1]
        mass = np.bincount(code, self.weight)
        ranks: Floats = (mass.cumsum() - mass / 2)[code]
        return ranks

    def _moments(self, first: Floats, second: Floats) -> Floats:
        low, high = min(first.min(), second.min()), max(first.max(), second.max())
        x, y = ((side - low) / (high - low or 1) for side in (first, second))
        terms = (1, x, y, x * x, y * y, x * y)
        return np.column_stack([np.bincount(self.block, self.weight * t) for t in terms]) * 1.0

    def _with_unseen(self, estimate: Estimate) -> Estimate:
        if estimate.value != 1:
            return estimate
        whole = self.totals.sum(axis=0)
        chance = np.nansum(expected_from(whole)) / self.weight.sum()
        clusters = len(np.unique(self.panel.cluster[self.units]))
        return allow_for_unseen(estimate, clusters, max(float(chance), 1e-9))


def kappa_from(totals: Floats) -> Floats:
    return beyond_chance(totals[..., 0], expected_from(totals))


def expected_from(totals: Floats) -> Floats:
    width = totals.shape[-1] // 2
    first, second = totals[..., 1 : 1 + width], totals[..., 1 + width :]
    size = first.sum(axis=-1)
    differing: Floats = size - (first * second).sum(axis=-1) / np.maximum(size, 1e-12)
    return differing


def _spreads(totals: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The gap between the means, each side's variance (0 if only rounding), and the covariance."""
    x, y, xx, yy, xy = (totals[:, 1:] / totals[:, :1]).T
    first, second = (np.where(spread > 1e-13, spread, 0) for spread in (xx - x * x, yy - y * y))
    return x - y, first, second, (xy - x * y) * (first > 0) * (second > 0)


def _concordance(totals: Floats) -> Floats:
    gap, first, second, both = _spreads(totals)
    return 2 * both / (first + second + gap.round(12) ** 2)


def _pearson(totals: Floats) -> Floats:
    _, first, second, both = _spreads(totals)
    return both / np.sqrt(first * second)


def kappas(paired: Paired, group: Ints, groups: int) -> list[Estimate]:
    """`Paired.kappa(quick=True)` for the rows of each group."""
    panel = paired.panel
    if len(group) * panel.layers * len(panel.labels) > CELLS_AT_ONCE and groups > 1:
        half = groups // 2
        low, high = group < half, group >= half
        return kappas(paired.take(low), group[low], half) + kappas(
            paired.take(high), group[high] - half, groups - half
        )
    found = [Estimate.undefined(paired.empty)] * groups
    if not len(group):
        return found
    cell, owner = _cells(group, panel.cluster[paired.units])
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    clusters, by_cell = np.diff(starts, append=len(owner)), paired.totals_by(cell)
    whole = np.add.reduceat(by_cell, starts)
    without = evaluated(kappa_from, np.repeat(whole, clusters, axis=0) - by_cell)
    centred = without - np.repeat(np.add.reduceat(without, starts) / clusters, clusters)
    variance = np.add.reduceat(centred**2, starts) * (clusters - 1) / clusters
    halves = np.nan_to_num(_student(clusters) * np.sqrt(variance), nan=2)
    is_split = not isinstance(paired.share, float)
    sizes = np.bincount(_cells(group, paired.units)[1] if is_split else group)[owner[starts]]
    chances = np.nansum(expected_from(whole), axis=-1) / whole[..., 1:].sum(axis=(1, 2)) * 2
    columns = owner[starts], evaluated(kappa_from, whole), halves, sizes, clusters, chances
    for at, value, half, n, count, chance in zip(*(c.tolist() for c in columns), strict=True):
        if value != value:
            found[at] = Estimate.undefined(ONE_LABEL, n)
        elif count < 2:
            found[at] = Estimate(value, n=n, reason=ONE_CLUSTER)
        else:
            own = Estimate(value, max(value - half, -1), min(value + half, 1), n)
            found[at] = allow_for_unseen(own, count, max(chance, 1e-9))
    return found


def accuracies(paired: Paired, group: Ints, groups: int) -> list[Estimate]:
    """`Paired.accuracy` for the rows of each group: `means.rate_estimate`, for all at once."""
    found = [Estimate.undefined(paired.empty)] * groups
    if not len(group):
        return found
    row, group = _cells(group, paired.units)
    unit = np.zeros(len(group), dtype=np.intp)
    unit[row] = paired.units
    agreeing = np.bincount(row, (paired.first == paired.second) * paired.weight)
    values = agreeing / np.bincount(row, paired.weight)
    present, group = np.unique(group, return_inverse=True)
    cell, owner = _cells(group, paired.panel.cluster[unit])
    weight = paired.panel.weight[unit]
    share = weight / np.bincount(group, weight)[group]

    def of_cells(squared: Floats) -> Floats:
        return np.bincount(owner, np.bincount(cell, squared) ** 2).astype(float)

    rate = np.bincount(group, share * values).clip(0, 1)
    errors = share * (values - rate[group])
    spread = np.bincount(group, errors * (values - rate[group]))
    sizes, clusters, whole_clusters = np.bincount(group), np.bincount(owner), of_cells(share)
    variance = np.maximum(np.bincount(group, errors**2), spread * np.bincount(group, share**2))
    count = np.maximum(clusters, 2)
    clustered = of_cells(errors) * count / (count - 1) * (_student(count) / Z) ** 2
    seen = np.maximum(variance, clustered)
    sides = [np.bincount(owner, np.bincount(cell, side) != 0) for side in (values, 1 - values)]
    showing = np.minimum(*sides)
    careful = np.maximum(seen, (showing * seen + 2 * spread * whole_clusters) / (showing + 2))
    is_plain = np.isclose(spread, rate * (1 - rate)) & (clusters == sizes)
    variance = np.where(is_plain, variance, careful) * (spread >= NO_VARIANCE)
    columns = present, rate, variance, sizes, clusters, whole_clusters
    for at, p, error, n, many, inverse in zip(*(c.tolist() for c in columns), strict=True):
        if many == 1 and n > 1:
            found[at] = Estimate(p, n=n, reason=ONE_CLUSTER)
        elif error:
            found[at] = Estimate(p, *wilson(p, p * (1 - p) / error), n)
        else:
            unseen = wilson(0, 1 / inverse)[1]
            found[at] = Estimate(p, p * (1 - unseen), p + (1 - p) * unseen, n)
    return found


def matches(paired: Paired, person: Ints) -> list[tuple[Estimate, Estimate]]:
    """Each of the panel's people's accuracy and kappa. `person` says whose each row is."""
    people = len(paired.panel.people)
    if people > CROWD:
        both = accuracies(paired, person, people), kappas(paired, person, people)
        return list(zip(*both, strict=True))
    each = (paired.take(person == one) for one in range(people))
    return [(own.accuracy(), own.kappa()) for own in each]


def _cells(group: Ints, within: Ints) -> tuple[Ints, Ints]:
    """Each row's number among the distinct pairs of these, and each pair's group, in order."""
    width = int(within.max()) + 1
    distinct, cell = np.unique(group * width + within, return_inverse=True)
    return cell, distinct // width


def _student(clusters: Ints) -> Floats:
    distinct, at = np.unique(np.maximum(clusters, 2), return_inverse=True)
    quantiles: Floats = special.stdtrit(distinct - 1, 1 - TAIL)[at]
    return quantiles
