"""How many more human labels a wanted interval width needs."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from annotate.errors import UserError
from annotate.stats.corrected import JEFFREYS, Strata, design_effect, stratify
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.groups import rate_groups
from annotate.stats.means import renumber
from annotate.stats.panel import Panel

ALL = ""
"""The group of all items, where they are not grouped."""


@dataclass(frozen=True)
class Need:
    """For one group, its label with the greatest need. Counts are of items."""

    items: int
    labelled: int
    label: str
    width: float | None
    """Of that label's interval now; None before any human label."""
    more: int | None
    """None where labelling every item would not be enough."""
    best_width: float
    """With every item labelled."""


@dataclass(frozen=True)
class Plan:
    width: float
    question: str
    judge: str | None
    groups: dict[str, Need]
    more: int
    """The size of one random draw that should satisfy every group that can be satisfied."""


def plan_labels(
    dataset: Dataset, panel: Panel, judge: str | None, width: float, by: str | None = None
) -> Plan:
    """Assumes that further labels look like those so far; before any, that the judge is no help."""
    if not 0 < width < 1:
        raise UserError(
            f"A width is a share between 0 and 1, such as 0.1 for ±5 points, not {width:g}."
        )
    if dataset.hand_picked:
        panel = replace(panel, gold=np.full(panel.size, -1), unresolved=np.zeros(panel.size, bool))
    targets = [(name, one, 1) for name, one in panel.options().items()]
    targets = targets or [(label, panel, index) for index, label in enumerate(panel.labels)]
    needs: dict[str, list[Need]] = {}
    for label, one, index in targets:
        for group, units in (rate_groups(one, by) or {ALL: np.arange(one.size)}).items():
            # Items that nobody has answered yet are in no unit, but can be drawn.
            peers = one.items[by or "model"].iloc[np.unique(one.item[units])]
            items = len(one.items) if group == ALL else one.items[by or "model"].isin(peers).sum()
            need = _need(one, judge, units, index, width, int(items))
            needs.setdefault(group, []).append(replace(need, label=label))
    groups = {group: max(found, key=_urgency) for group, found in needs.items()}
    shares = [
        (need.items - need.labelled if need.more is None else need.more)
        / max(need.items - need.labelled, 1)
        for need in groups.values()
    ]
    unlabelled = sum(need.items - need.labelled for need in groups.values())
    more = math.ceil(round(max(shares, default=0) * unlabelled, 6))
    return Plan(width, panel.question.name, judge, groups, more)


def _urgency(need: Need) -> tuple[float, float]:
    return math.inf if need.more is None else need.more, need.width or need.best_width


def _need(
    panel: Panel, judge: str | None, units: Ints, label: int, width: float, items: int
) -> Need:
    truth, cluster = panel.truth[units, label], renumber(panel.cluster[units])
    said = panel.judges[judge].label[units] == label if judge else np.zeros(len(units), dtype=bool)
    labelled = panel.count_items(units[~np.isnan(truth)])
    if labelled:
        now = stratify(said, truth, cluster, panel.weight[units])
        # A stratum with no hit so far is not assumed to have none to come.
        rates = (now.labels * now.rates + JEFFREYS) / (now.labels + 2 * JEFFREYS)
        worth = now.labels.sum() / labelled
        start = replace(now, rates=rates)
    else:
        rate = (said.sum() + JEFFREYS) / (len(said) + 2 * JEFFREYS) if judge else 0.5
        worth = _worth_unseen(panel, units, said, cluster, known=judge is not None)
        start = Strata(np.array([float(items)]), np.zeros(1), np.array([rate]))

    def width_with(more: int) -> float:
        added: Floats = more * worth * start.sizes / start.sizes.sum()
        low, high = replace(start, labels=start.labels + added).interval()
        return high - low

    current = float(np.ptp(now.interval())) if labelled else None
    best = width_with(items - labelled) if labelled < items else current or 1.0
    more = None
    if current is not None and current <= width:
        more = 0
    elif best <= width:
        more = bisect_left(
            range(items - labelled), True, lo=1, key=lambda m: width_with(m) <= width
        )
    return Need(items, labelled, "", current, more, best)


def _worth_unseen(panel: Panel, units: Ints, said: Flags, cluster: Ints, known: bool) -> float:
    """How many independent labels one labelled item is worth, going by the judge's own labels."""
    if not known or len(units) == 0:
        return 1.0
    return len(units) / panel.count_items(units) / design_effect(said - said.mean(), cluster)
