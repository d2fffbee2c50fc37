"""Correct what a judge reports with people's labels on a random sample, on plain arrays."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from annotate.stats.core.means import (
    NO_VARIANCE,
    ONE_CLUSTER,
    cluster_codes,
    cluster_variance,
    effective_size,
    from_unit,
    kish,
    rate_estimate,
    renumber,
    to_unit,
    wilson,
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
    errors[labelled] += share * (residual - share @ residual)
    for rows in (labelled, ~labelled):
        errors[rows] -= errors[rows].mean()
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
        random = np.random.default_rng(SEED)
        shares = random.dirichlet(self.sizes + JEFFREYS, DRAWS)
        hits = self.labels * self.rates
        rates = random.beta(hits + JEFFREYS, self.labels - hits + JEFFREYS, shares.shape)
        low, high = np.quantile((shares * rates).sum(axis=1), [TAIL, 1 - TAIL])
        return min(low, self.value), max(high, self.value)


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
    labelled = ~np.isnan(truth)
    n = int(labelled.sum())
    if n == 0:
        return Estimate.undefined(NO_LABELS)
    said = judge_strata(scores) if strata is None else strata
    if labelled.all() or np.ptp(said) == 0:
        return rate_estimate(truth, cluster, weight)
    if was_passed_over(said, labelled, cluster):
        return Estimate.undefined(
            "People labelled only items on which the judge said one thing, which is no random "
            "sample. Draw one.",
            n,
        )
    found = stratify(said, truth, cluster, weight)
    if n > 1 and np.ptp(cluster[labelled]) == 0:
        return Estimate(found.value, n=n, reason=ONE_CLUSTER)
    return Estimate(found.value, *found.interval(), n)


def judge_strata(scores: Floats) -> Ints:
    return np.where(np.isnan(scores), NO_ANSWER, np.where(scores >= 0.5, SAID, OTHER))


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


def was_passed_over(group: Ints, labelled: Flags, cluster: Ints | None = None) -> bool:
    """Whether a group has no human label, though a random sample would surely have reached it."""
    cluster = np.arange(len(group)) if cluster is None else cluster
    return any(
        len(np.unique(cluster[group == code])) * labelled.mean() > SURELY_SAMPLED
        for code in np.flatnonzero(np.bincount(group, labelled) == 0)
    )


def strata_order(said: Flags | Ints) -> list[int]:
    """The strata that have rows, as `stratify` lists them."""
    codes = (SAID, OTHER, *range(NO_ANSWER, int(said.max()) + 1))
    return [code for code in codes if (said == code).any()]


def stratify(said: Flags | Ints, human: Floats, cluster: Ints, weight: Floats) -> Strata:
    """`said` is each row's stratum, or just whether the judge said the label."""
    labelled = ~np.isnan(human)
    sizes, labels, rates = [], [], []
    errors, fitted = np.zeros(len(human)), np.zeros(len(human))
    for code in strata_order(said):
        stratum = said == code
        rows = np.flatnonzero(stratum & labelled)
        rate, size = 0.5, 0.0  # The prior alone, where people labelled none.
        if len(rows):
            share = weight[rows] / weight[rows].sum()
            rate, size = float(np.clip(share @ human[rows], 0, 1)), kish(share)
            error = share * (human[rows] - rate)
            errors[rows] = error * stratum.mean()
            if error @ error > NO_VARIANCE:
                size = min(size, rate * (1 - rate) / (error @ error))
        fitted[stratum] = rate / len(human)
        sizes.append(stratum.sum())
        labels.append(size)
        rates.append(rate)
    flagged, fitted = ((said % 2 == SAID) & (said != KNOWN)) * 1.0, fitted - fitted.mean()
    judge_effect = design_effect(flagged - flagged.mean(), cluster)
    # Residuals from a few clusters can look independent by luck. The judge's label, known for every
    # item, is a steadier guide; it is scaled to how much of each cluster people labelled.
    reach = _siblings(cluster[labelled]) / max(_siblings(cluster), 1e-9)
    effect = max(design_effect(errors[labelled], cluster[labelled]), 1 + (judge_effect - 1) * reach)
    together = _covariance_effect(errors, fitted, cluster)
    judged = min(
        effective_size(flagged, cluster, np.ones(len(said))),
        len(said) / design_effect(fitted, cluster),
    )
    shares = np.array(sizes) / len(said)
    return Strata(
        shares * judged / together, np.array(labels) / (effect * together), np.array(rates)
    )


def _covariance_effect(within: Floats, between: Floats, cluster: Ints) -> float:
    """The posteriors are independent, but clusters can make the strata's shares and rates err
    together. That matters where people label a large part of the items."""
    first, second = np.bincount(cluster, within), np.bincount(cluster, between)
    apart = first @ first + second @ second
    return max(1 + 2 * float(first @ second / apart), 1.0) if apart > NO_VARIANCE else 1.0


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
