"""The coefficients of agreement among people. A line here puts one in every report and page."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from annotate.stats.agreement.alpha import ONE_VALUE, alpha, block_totals, no_pairs, obstacle
from annotate.stats.core.means import rate_estimate
from annotate.stats.core.resampling import allow_for_unseen, beyond_chance, blocks, bootstrap
from annotate.stats.estimate import Estimate, Flags, Floats
from annotate.stats.panels.panel import Panel


def percent_agreement(panel: Panel, close: Flags | None = None) -> Estimate:
    """`close` says which pairs of labels count as agreeing; by default, equal ones."""
    if reason := no_pairs(panel):
        return Estimate.undefined(reason)
    paired = panel.raters > 1
    agreeing = _agreeing(panel.counts[paired] * 1.0, close)
    return rate_estimate(agreeing, panel.cluster[paired], panel.pair_weight[paired])


def fleiss_kappa(panel: Panel) -> Estimate:
    return _coefficient(panel, lambda shares: 1 - (shares**2).sum(axis=-1))


def gwet_ac1(panel: Panel) -> Estimate:
    others = len(panel.labels) - 1
    return _coefficient(panel, lambda shares: 1 - (shares * (1 - shares)).sum(axis=-1) / others)


def _agreeing(counts: Floats, close: Flags | None = None) -> Floats:
    size = counts.sum(axis=1)
    pairs = (counts * (counts if close is None else counts @ close)).sum(axis=1) - size
    share: Floats = pairs / np.maximum(size * (size - 1), 1)
    return share


def _features(counts: Floats) -> Floats:
    size = counts.sum(axis=1)
    paired = size > 1
    return np.column_stack([paired, paired * (1 - _agreeing(counts)), counts / size[:, None]])


def _coefficient(panel: Panel, chance_disagreement: Callable[[Floats], Floats]) -> Estimate:
    paired = panel.raters > 1
    if reason := obstacle(panel):
        return Estimate.undefined(reason, int(paired.sum()))

    def expected(totals: Floats) -> Floats:
        return chance_disagreement(totals[..., 2:] / totals[..., 2:].sum(axis=-1, keepdims=True))

    def statistic(totals: Floats) -> Floats:
        return beyond_chance(totals[..., 1], totals[..., 0] * expected(totals))

    units = np.flatnonzero(panel.raters > 0)
    totals = block_totals(panel, units, blocks(panel.cluster[units]), _features)
    estimate = bootstrap(totals, statistic, int(paired.sum()), ONE_VALUE)
    clusters = np.count_nonzero(np.bincount(panel.cluster[paired]))
    return allow_for_unseen(estimate, int(clusters), float(expected(totals.sum(axis=0)).mean()))


@dataclass(frozen=True)
class Coefficient:
    title: str
    compute: Callable[[Panel], Estimate]
    meaning: str
    percent: bool = False


COEFFICIENTS = {
    "alpha": Coefficient(
        "Krippendorff's alpha",
        alpha,
        "Agreement beyond chance: 1 is perfect and 0 is guessing. On an ordered scale a near miss "
        "costs less than a far one.",
    ),
    "percent_agreement": Coefficient(
        "Raw agreement",
        percent_agreement,
        "How often two people gave the same answer. It is high by luck where one label dominates.",
        percent=True,
    ),
    "fleiss_kappa": Coefficient(
        "Fleiss' kappa",
        fleiss_kappa,
        "Exact agreement beyond chance, with every disagreement costing the same.",
    ),
    "gwet_ac1": Coefficient(
        "Gwet's AC1",
        gwet_ac1,
        "Stays high where one label dominates, even for raters who never find the rare one, so it "
        "proves little alone.",
    ),
}
