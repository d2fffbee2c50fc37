"""Two judges on the same items and the same resamples."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from annotate.stats.agreement.kappa import kappa_from
from annotate.stats.audit.scores import against_gold
from annotate.stats.core.means import mean_estimate
from annotate.stats.core.panel import Answers, Panel
from annotate.stats.core.resampling import bootstrap
from annotate.stats.estimate import Estimate, Floats

NOTHING_SHARED = "No gold item has a valid answer from both judges."


@dataclass(frozen=True)
class Comparison:
    """Differences are the first judge's score minus the second's."""

    first: str
    second: str
    accuracy_difference: Estimate
    kappa_difference: Estimate
    only_first_right: int
    only_second_right: int


def compare_judges(panel: Panel, two: Mapping[str, Answers]) -> Comparison:
    first, second = two
    shared = np.flatnonzero(two[first].valid & two[second].valid)
    one, other = (against_gold(panel, answers, shared) for answers in two.values())
    lead = (one.first == one.second) * 1.0 - (other.first == other.second)
    kappa = Estimate.undefined(NOTHING_SHARED)
    if one.n:
        totals = np.stack([one.totals, other.totals], axis=1)
        kappa = bootstrap(totals, _difference, one.n, "One judge's kappa is undefined.", limit=2)
    cluster = panel.cluster[one.units]
    accuracy = mean_estimate(lead, cluster, one.weight, (-1, 1), empty=NOTHING_SHARED)
    return Comparison(first, second, accuracy, kappa, int((lead > 0).sum()), int((lead < 0).sum()))


def _difference(totals: Floats) -> Floats:
    return kappa_from(totals[:, 0]) - kappa_from(totals[:, 1])
