"""Whether a judge over- or under-reports a label, or scores higher or lower than people."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from annotate.stats.core.means import all_or
from annotate.stats.correction.estimators import Truth, by_people
from annotate.stats.estimate import TAIL, Estimate, Floats, Z
from annotate.stats.panels.panel import Answers, Panel

LEAST, OF_THE_RATE, ENOUGH = 0.01, 0.2, 0.05
"""A difference is material from a fifth of the rate (or of the rest), and 1 to 5 points."""
OF_THE_SCALE = 0.05
NOTHING_SHARED = "No sampled item has both people's label and a valid answer from the judge."


@dataclass(frozen=True)
class Bias:
    difference: Estimate
    """The judge's minus people's, on the same items."""
    matters: bool
    """It is both clear and material."""


class _Shared:
    """The units that the judge answered."""

    def __init__(self, panel: Panel, answers: Answers) -> None:
        self._rows = all_or(answers.valid & ~panel.refused)
        self._population = panel.population.take(self._rows)

    def mean(self, gap: Floats, span: float) -> Estimate:
        truth = Truth(gap[self._rows])
        found = by_people(truth, self._population, (-span, span), NOTHING_SHARED).estimate
        return found.covered or found


def rate_bias(panel: Panel, answers: Answers) -> dict[str, Bias]:
    shares, both = _vote_shares(panel), _Shared(panel, answers)
    tests = max(int((panel.truth[~np.isnan(panel.truth[:, 0])].sum(axis=0) > 0).sum()), 2)
    found = {}
    for index, label in enumerate(panel.labels):
        truth = panel.truth[:, index]
        rate = both.mean(truth, 1).value or 0
        material = float(np.clip(OF_THE_RATE * min(rate, 1 - rate), LEAST, ENOUGH))
        said = (answers.label == index) * 1.0
        found[label] = _bias(both, said - truth, said - shares[:, index], 1, material, tests)
    return found


def score_bias(panel: Panel, answers: Answers) -> Bias:
    """For an ordered scale."""
    span = float(np.ptp(panel.numbers))
    gaps = (answers.score - side @ panel.numbers for side in (panel.truth, _vote_shares(panel)))
    return _bias(_Shared(panel, answers), next(gaps), next(gaps), span, OF_THE_SCALE * span, 1)


def _vote_shares(panel: Panel) -> Floats:
    shares, voted = panel.truth.copy(), (panel.raters > 0) & ~np.isnan(panel.truth[:, 0])
    shares[voted] = panel.counts[voted] / panel.raters[voted, None]
    return shares


def _bias(
    both: _Shared,
    from_gold: Floats,
    from_votes: Floats,
    span: float,
    material: float,
    tests: int,
) -> Bias:
    """One person's rate differs from the majority's too, so a bias must go beyond both."""
    reach = float(special.ndtri(1 - TAIL / tests)) / Z
    gold, votes = (both.mean(gap, span) for gap in (from_gold, from_votes))
    sides = {_side(estimate, material, reach) for estimate in (gold, votes)}
    return Bias(gold, sides in ({1}, {-1}))


def _side(gap: Estimate, material: float, reach: float) -> int:
    """1 or -1 where the gap is material, and clear with its interval widened by `reach`."""
    if gap.value is None or gap.low is None or gap.high is None or abs(gap.value) < material:
        return 0
    inner = gap.value - gap.low if gap.value > 0 else gap.high - gap.value
    return int(np.sign(gap.value)) if abs(gap.value) > reach * inner else 0
