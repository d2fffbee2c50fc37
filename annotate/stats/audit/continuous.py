"""A judge's continuous score, or its confidence, against people's categories."""

from dataclasses import dataclass

import numpy as np

from annotate.stats.core.means import NO_VARIANCE, cluster_variance, rate_estimate, renumber, wilson
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.stats.panels.panel import Answers, Panel

MAX_POINTS = 100
BINS = 10


@dataclass(frozen=True)
class CurvePoint:
    """With the label given from this score upwards."""

    threshold: float
    recall: float
    false_positive_rate: float
    precision: float


@dataclass(frozen=True)
class Bin:
    score: float
    """The mean of a tenth of the scores."""
    rate: Estimate
    """How often people gave those items the label, or the judge's own."""


@dataclass(frozen=True)
class Continuous:
    label: str
    """What a high score stands for, against all other labels."""
    auc: Estimate
    """Against gold."""
    auc_with_ties: Estimate
    """With tied items too, by their vote shares."""
    average_precision: float
    threshold: float | None
    """None with more than two labels, among which one score cannot choose."""
    curve: list[CurvePoint]
    calibration: list[Bin]
    calibration_error: float | None
    """The mean gap between the bins' scores and rates, where the scores could be probabilities."""


@dataclass(frozen=True)
class Calibration:
    """A judge's confidence in its own answers, against how often they equal gold."""

    bins: list[Bin]
    error: float
    """The mean gap between the bins' confidence and their share of right answers."""
    n: int


def calibration(panel: Panel, answers: Answers) -> Calibration | None:
    if answers.confidence is None:
        return None
    units = np.flatnonzero(~np.isnan(answers.confidence) & (panel.gold >= 0) & (panel.weight > 0))
    if not len(units):
        return None
    right = (answers.label == panel.gold).astype(float)
    return Calibration(*_tenths(panel, units, answers.confidence, right), len(units))


def _tenths(panel: Panel, units: Ints, scores: Floats, found: Floats) -> tuple[list[Bin], float]:
    """The bins, in which equal scores stay together, and their mean gap."""
    scores, found, weight = scores[units], found[units], panel.weight[units]
    tenth = renumber(np.searchsorted(np.quantile(scores, np.arange(1, BINS) / BINS), scores))
    bins = [
        Bin(
            float(np.average(scores[rows], weights=weight[rows])),
            rate_estimate(found[rows], panel.cluster[units][rows], weight[rows]),
        )
        for rows in (tenth == code for code in range(tenth.max() + 1))
    ]
    gaps = [abs(one.score - (one.rate.value or 0)) for one in bins]
    return bins, float(np.average(gaps, weights=np.bincount(tenth, weight)))


def continuous(panel: Panel, answers: Answers) -> Continuous | None:
    own = answers.own_scale
    if own is None or own.positive is None:
        return None
    scored = ~np.isnan(own.scores)
    shares = panel.counts[:, own.positive] / np.maximum(panel.raters, 1)
    found = np.where(panel.gold >= 0, panel.gold == own.positive, shares)
    gold = np.flatnonzero(scored & (panel.gold >= 0))
    rated = np.flatnonzero(scored & ((panel.gold >= 0) | panel.tied))

    def auc(units: Ints) -> Estimate:
        return _auc(own.scores[units], found[units], panel.weight[units], panel.cluster[units])

    curve, average_precision = _curve(own.scores[gold], found[gold], panel.weight[gold])
    scores = own.scores[rated]
    bins, error = _tenths(panel, rated, own.scores, found)
    return Continuous(
        panel.labels[own.positive],
        auc(gold),
        auc(rated),
        average_precision,
        own.threshold,
        curve,
        bins,
        error if scores.min() >= 0 and scores.max() <= 1 else None,
    )


def _auc(scores: Floats, found: Floats, weight: Floats, cluster: Ints) -> Estimate:
    """With DeLong's variance, summed by cluster, and Wilson's interval at the size it implies."""
    place = np.unique(scores, return_inverse=True)[1]
    yes, no = weight * found / (weight @ found), weight * (1 - found) / (weight @ (1 - found))

    def below(shares: Floats) -> Floats:
        mass = np.bincount(place, shares)
        lower: Floats = (mass.cumsum() - mass / 2)[place]
        return lower

    value = float(np.clip(yes @ below(no), 0, 1))
    errors = yes * (below(no) - value) + no * (1 - below(yes) - value)
    variance = cluster_variance(errors, renumber(cluster))
    fewest = min(len(np.unique(cluster[side > 0])) for side in (yes, no))
    # A near-perfect order shows too few errors to measure their variance by.
    size = min(value * (1 - value) / variance, 4 * fewest) if variance > NO_VARIANCE else fewest
    return Estimate(value, *wilson(value, size), len(scores))


def _curve(scores: Floats, found: Floats, weight: Floats) -> tuple[list[CurvePoint], float]:
    falling, place = np.unique(-scores, return_inverse=True)
    right, wrong = (np.bincount(place, weight * side).cumsum() for side in (found, 1 - found))
    recall, precision = right / right[-1], right / (right + wrong)
    points = np.column_stack([-falling, recall, wrong / wrong[-1], precision])
    kept = np.unique(np.linspace(0, len(points) - 1, MAX_POINTS).round().astype(np.intp))
    average = float(np.diff(recall, prepend=0) @ precision)
    return [CurvePoint(*row) for row in points[kept].tolist()], average
