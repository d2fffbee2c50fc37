"""Correct what a judge reports with people's labels on a random sample, on plain arrays."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from annotate.stats.core.means import (
    NO_VARIANCE,
    ONE_CLUSTER,
    cluster_codes,
    cluster_variance,
    distinct,
    from_unit,
    kish,
    rate_estimate,
    renumber,
    sums_by,
    to_unit,
    variance_of_sums,
    wilson,
    with_clusters,
)
from annotate.stats.core.resampling import FEW_CLUSTERS, SEED
from annotate.stats.estimate import TAIL, Estimate, Flags, Floats, Ints, Z
from annotate.stats.sampling.population import SURELY_SAMPLED

MANY = 100
"""From this many independent human labels on, the normal interval needs no t correction."""
DRAWS = 10_000
JEFFREYS = 0.5
MIN_FOR_MEAN = 10
NO_LABELS = "People have labelled none of these items."
OTHER, SAID, NO_ANSWER, KNOWN = range(4)
"""The strata. KNOWN is for items that need no rater, such as blocked replies. Further ones divide
OTHER (even numbers) and SAID (odd ones) by the judge's probability."""
PROBABILITY_CUTS = (0.02, 0.1, 0.3)
"""The judge's doubt, at which it is divided."""
MIN_PER_STRATUM = 8


@dataclass(frozen=True)
class Fit:
    value: float
    variance: float
    reliance: float
    """The paper's lambda: from 0, where the judge is ignored, to 1."""


def ppi_mean(judge: Floats, human: Floats, cluster: Ints, weight: Floats) -> Fit:
    """`human` is NaN where unlabelled, as some rows must be. `cluster` is numbered without gaps.

    It is written as a regression estimator, which gives the paper's value for a simple random
    sample and stays unbiased under weights, where the unlabelled rows are no random sample.
    """
    labelled = ~np.isnan(human)
    share = weight[labelled] / weight[labelled].sum()
    truth, scores = human[labelled], judge[labelled]
    unlabelled_share = 1 - labelled.mean()
    covariance = share @ ((truth - share @ truth) * (scores - share @ scores))
    spread = judge.var(ddof=1)
    reliance = np.clip(covariance / spread * unlabelled_share, 0, 1) if spread > 1e-18 else 0.0
    slope = reliance / unlabelled_share
    residual = truth - slope * scores

    errors = slope * judge / len(judge)
    own = errors[labelled] + share * (residual - share @ residual)
    errors -= errors[~labelled].mean()
    errors[labelled] = own - own.mean()
    variance = float(errors @ errors)
    sampled = len(np.unique(cluster[labelled]))
    if cluster.max() + 1 < len(cluster) or sampled < MANY:
        # Only labelled clusters tell how far the judge errs, so they set the degrees of freedom.
        variance = max(variance, cluster_variance(errors, cluster, sampled))
    return Fit(float(slope * judge.mean() + share @ residual), variance, float(reliance))


@dataclass(frozen=True)
class Strata:
    """The items for which the judge said the label, said another, or gave no answer.

    An empty stratum is left out. Sizes are effective ones: already divided by the design effects.
    """

    sizes: Floats
    labels: Floats
    rates: Floats

    @property
    def value(self) -> float:
        return float(np.clip(self.sizes @ self.rates / self.sizes.sum(), 0, 1))

    def interval(self) -> tuple[float, float]:
        """From Jeffreys posteriors for each stratum's rate and for the strata's shares."""
        parts = (self.sizes, self.labels, self.rates)
        low, high = _posterior(*(tuple(part.tolist()) for part in parts))
        return min(low, self.value), max(high, self.value)


@lru_cache(maxsize=4096)
def _posterior(*parts: tuple[float, ...]) -> tuple[float, float]:
    """Cached, since a new label leaves most of a study's strata as they were."""
    sizes, labels, rates = map(np.array, parts)
    random, hits = np.random.default_rng(SEED), labels * rates
    shares = random.dirichlet(sizes + JEFFREYS, DRAWS)
    drawn = random.beta(hits + JEFFREYS, labels - hits + JEFFREYS, shares.shape)
    low, high = np.quantile(np.einsum("ij,ij->i", shares, drawn), [TAIL, 1 - TAIL])
    return low, high


@dataclass(frozen=True)
class Labelled:
    """People's labels, which are on few of the rows."""

    rows: Ints
    values: Floats
    weight: Floats

    @classmethod
    def among(cls, human: Floats, weight: Floats) -> "Labelled":
        rows = np.flatnonzero(~np.isnan(human))
        return cls(rows, human[rows], weight[rows])


def corrected_rate(
    judge: ArrayLike,
    human: ArrayLike,
    clusters: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    strata: Ints | None = None,
) -> Estimate:
    """The rate that people would find on all rows. Its `n` is the number of human labels.

    `judge` is 1 where the judge said the label; NaN, no valid answer, is a stratum of its own.
    `human` is 0, 1 or a share of the votes, and NaN where unlabelled. Where other rows have a
    probability, a label on a row without one is outside the sample, and is not used.
    """
    scores, truth, cluster, weight = _arrays(judge, human, clusters, probabilities)
    said = judge_strata(scores) if strata is None else strata
    return stratified_rate(said, Labelled.among(truth, weight), cluster)


def stratified_rate(said: Ints, labels: Labelled, cluster: Ints) -> Estimate:
    """As `corrected_rate`. `said` is each row's stratum, and `cluster` is numbered without gaps."""
    n = len(labels.rows)
    if n == 0:
        return Estimate.undefined(NO_LABELS)
    if n == len(said) or np.ptp(said) == 0:
        return rate_estimate(labels.values, cluster[labels.rows], labels.weight)
    if _was_passed_over(said, labels.rows, cluster):
        return Estimate.undefined(
            "People labelled only items on which the judge said one thing, which is no random "
            "sample. Draw one.",
            n,
        )
    found = _stratify(said, labels, cluster)
    if n > 1 and np.ptp(cluster[labels.rows]) == 0:
        return Estimate(found.value, n=n, reason=ONE_CLUSTER)
    return Estimate(found.value, *found.interval(), n)


def judge_strata(scores: Floats) -> Ints:
    strata = (scores >= 0.5).astype(np.intp)  # OTHER is 0, and SAID is 1.
    strata[np.isnan(scores)] = NO_ANSWER
    return strata


def probability_strata(chances: Floats, reach: Floats) -> Ints:
    """By how sure the judge is. `reach` is each row's chance of a label, and NaN is no answer.

    Neighbours are joined until each should have enough labels, so people's answers play no part.
    """
    cuts = [*PROBABILITY_CUTS, 0.5, *(1 - cut for cut in reversed(PROBABILITY_CUTS))]
    # An even chance takes neither side, or the shares of yes and of no would not add up to 1.
    answered = ~np.isnan(chances) & (chances != 0.5)
    level = np.searchsorted(cuts, np.nan_to_num(chances), side="right")
    expected = np.bincount(level, reach * answered, len(cuts) + 1)
    codes, half = np.zeros(len(expected), dtype=np.intp), len(expected) // 2
    for side, levels in ((OTHER, range(half)), (SAID, range(len(expected) - 1, half - 1, -1))):
        code, so_far, left = side, 0.0, expected[levels].sum()
        for one in levels:
            if min(so_far, left) >= MIN_PER_STRATUM:
                code, so_far = max(code + 2, KNOWN + 1 + side), 0.0
            codes[one], so_far, left = code, so_far + expected[one], left - expected[one]
    return np.where(answered, codes[level], NO_ANSWER)


def _was_passed_over(group: Ints, labelled: Ints, cluster: Ints) -> bool:
    """Whether a group has no human label, though a random sample would surely have reached it."""
    return any(
        len(distinct(cluster[group == code])) * (len(labelled) / len(group)) > SURELY_SAMPLED
        for code in np.flatnonzero(np.bincount(group[labelled], minlength=group.max() + 1) == 0)
    )


def strata_order(said: Flags | Ints) -> list[int]:
    """The strata that have rows, as `stratify` lists them."""
    codes = (SAID, OTHER, *range(NO_ANSWER, int(said.max()) + 1))
    return [code for code in codes if (said == code).any()]


def stratify(said: Flags | Ints, human: Floats, cluster: Ints, weight: Floats) -> Strata:
    """`said` is each row's stratum, or just whether the judge said the label."""
    return _stratify(said.astype(np.intp), Labelled.among(human, weight), cluster)


def _stratify(said: Ints, labels: Labelled, cluster: Ints) -> Strata:
    total, clusters = len(said), int(cluster.max()) + 1
    table = np.bincount(said * clusters + cluster, minlength=max(said.max() + 1, 2) * clusters)
    table = table.reshape(-1, clusters).astype(float)
    sizes, members = table.sum(axis=1), table.sum(axis=0)
    order = [code for code in (SAID, OTHER, *range(NO_ANSWER, len(sizes))) if sizes[code]]
    # The prior alone, where people labelled none.
    rates, worth = np.full(len(sizes), 0.5), np.zeros(len(sizes))
    errors, stratum, sampled = np.zeros(len(labels.rows)), said[labels.rows], cluster[labels.rows]
    for code in order:
        if len(rows := np.flatnonzero(stratum == code)):
            share, human = labels.weight[rows] / labels.weight[rows].sum(), labels.values[rows]
            rate, size = min(max(float(share @ human), 0), 1), kish(share)
            error = share * (human - rate)
            errors[rows] = error * (sizes[code] / total)
            if error @ error > NO_VARIANCE:
                size = min(size, rate * (1 - rate) / (error @ error))
            rates[code], worth[code] = rate, size
    siblings, filled = float(members @ members) / total - 1, np.count_nonzero(members != 0)

    def by_stratum(values: Floats) -> tuple[Floats, float]:
        """Each cluster's sum of its rows' centred values, and their design effect."""
        centred = values - sizes @ values / total
        sums, alone = centred @ table, float(sizes @ centred**2)
        if alone < NO_VARIANCE or siblings == 0:
            return sums, 1.0
        return sums, max(variance_of_sums(sums, int(filled)) / alone, 1.0)

    codes = np.arange(len(sizes))
    flagged = ((codes % 2 == SAID) & (codes != KNOWN)) * 1.0
    judge_effect, (fitted, fitted_effect) = by_stratum(flagged)[1], by_stratum(rates / total)
    # Residuals from a few clusters can look independent by luck. The judge's label, known for every
    # item, is a steadier guide; it is scaled to how much of each cluster people labelled.
    reach = _siblings(sampled) / max(siblings, 1e-9)
    effect = max(design_effect(errors, sampled), 1 + (judge_effect - 1) * reach)
    together = _covariance_effect(sums_by(sampled, errors, clusters), fitted)
    judged = min(_effective_count(flagged @ table, members), total / fitted_effect)
    shares = sizes[order] / total
    return Strata(shares * judged / together, worth[order] / (effect * together), rates[order])


def _effective_count(hits: Floats, members: Floats) -> float:
    """`effective_size` of unweighted yes/no answers, from each cluster's counts."""
    total = float(members.sum())
    rate = float(hits.sum()) / total
    if (spread := rate * (1 - rate)) < NO_VARIANCE:
        return kish(members)
    if len(members) >= total:
        return total
    errors = (hits - rate * members) / total
    return spread / with_clusters(spread / total, spread, errors, members, (hits, members - hits))


def _covariance_effect(within: Floats, between: Floats) -> float:
    """From each cluster's sums. The posteriors are independent, but clusters can make the strata's
    shares and rates err together. That matters where people label a large part of the items."""
    apart = within @ within + between @ between
    return max(1 + 2 * float(within @ between / apart), 1.0) if apart > NO_VARIANCE else 1.0


def design_effect(errors: Floats, cluster: Ints) -> float:
    """By how much clusters multiply the variance of a sum of centred errors; 1 at least."""
    alone = float(errors @ errors)
    if alone < NO_VARIANCE or _siblings(cluster) == 0:
        return 1.0
    return max(cluster_variance(errors, renumber(cluster)) / alone, 1.0)


def _siblings(cluster: Ints) -> float:
    """How many other rows share a row's cluster, on average."""
    sizes = np.bincount(cluster)
    return float(sizes @ sizes / max(len(cluster), 1) - 1) if len(cluster) else 0.0


def corrected_mean(
    judge: ArrayLike,
    human: ArrayLike,
    clusters: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> Estimate:
    """The mean that people would find on all rows, by PPI++. NaNs are as in `corrected_rate`."""
    scores, truth, cluster, weight = _arrays(
        to_unit(judge, bounds), to_unit(human, bounds), clusters, probabilities
    )
    labelled, scored = ~np.isnan(truth), ~np.isnan(scores)
    people = rate_estimate(truth, cluster, weight, empty=NO_LABELS)
    # A slope fitted to a handful of labels would pass for precision that is not there.
    unfit = people.low is None or people.n < MIN_FOR_MEAN or np.ptp(truth[labelled]) == 0
    if unfit or labelled.all() or not scored.any():
        return from_unit(people, bounds)
    fit = ppi_mean(np.where(scored, scores, scores[scored].mean()), truth, cluster, weight)
    value, variance = fit.value, fit.variance + unseen(truth, scores, cluster, weight)
    if not 0 < value < 1 or variance < NO_VARIANCE:
        return from_unit(people, bounds)
    half = Z * np.sqrt(variance)
    # Near an end of the scale the normal interval is too short on the inner side; Wilson's is not.
    low, high = wilson(value, value * (1 - value) / variance)
    low, high = max(min(low, value - half), 0), min(max(high, value + half), 1)
    return from_unit(replace(people, value=value, low=low, high=high), bounds)


def unseen(human: Floats, judge: Floats, cluster: Ints, weight: Floats) -> float:
    """Extra variance where few clusters show the judge erring, or people leaving the usual score.

    The largest errors may then be missing from the sample: this allows for up to half of one.
    """
    labelled = ~np.isnan(human)
    truth, cluster = human[labelled], cluster[labelled]
    telling = (truth != np.median(truth), ~np.isclose(truth, judge[labelled]))
    lack = 1 - min(len(np.unique(cluster[rows])) for rows in telling) / FEW_CLUSTERS
    return JEFFREYS * max(lack, 0) / kish(np.bincount(cluster, weight[labelled])) ** 2


def _arrays(
    judge: ArrayLike, human: ArrayLike, clusters: ArrayLike | None, probabilities: ArrayLike | None
) -> tuple[Floats, Floats, Ints, Floats]:
    scores = np.asarray(judge, dtype=float)
    chance = np.asarray(np.ones(len(scores)) if probabilities is None else probabilities, float)
    cluster = renumber(cluster_codes(clusters, len(scores)))
    truth = np.asarray(human, dtype=float)
    if (chance > 0).any():
        truth = np.where(chance > 0, truth, np.nan)
    return scores, truth, cluster, 1 / np.where(chance > 0, chance, 1)
