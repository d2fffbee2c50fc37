"""Find where the order of two models depends on whose labels are used."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from annotate.metrics.model import Metric
from annotate.metrics.sources import Source
from annotate.stats.estimate import Estimate

TIE = 1e-9


@dataclass(frozen=True)
class Reversal:
    metric: Metric
    ahead: dict[str, list[Source]]
    """For each of two models, the sources by which it is the better one."""
    clear: bool
    """Each model leads by some source with no overlap of intervals, so this is hardly chance."""


def reversals(metric: Metric, figures: Mapping[str, Mapping[Source, Estimate]]) -> list[Reversal]:
    """`figures` is by model, then source."""
    if metric.better is None:
        return []
    found = []
    for pair in combinations(figures, 2):
        ahead: dict[str, list[Source]] = {model: [] for model in pair}
        clearly_ahead = set()
        for source in figures[pair[0]]:
            first, second = (figures[model][source] for model in pair)
            if first.value is None or second.value is None or abs(first.value - second.value) < TIE:
                continue
            leader = (
                pair[0] if (first.value > second.value) == (metric.better == "higher") else pair[1]
            )
            ahead[leader].append(source)
            if _below(first, second) or _below(second, first):
                clearly_ahead.add(leader)
        if all(ahead.values()):
            found.append(Reversal(metric, ahead, len(clearly_ahead) == 2))
    return found


def _below(one: Estimate, other: Estimate) -> bool:
    return one.high is not None and other.low is not None and one.high < other.low
