"""How many more human labels a wanted interval width needs."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from annotate.errors import UserError
from annotate.stats.core.means import renumber
from annotate.stats.correction.corrected import JEFFREYS, Strata, design_effect, stratify
from annotate.stats.correction.estimators import weighted_strata
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Ints
from annotate.stats.panels.coding import judged_panel
from annotate.stats.panels.groups import rate_groups
from annotate.stats.panels.panel import Panel
from annotate.stats.sampling.design import drawn, labelled_items

MIN_TO_LEARN = 20
"""Fewer labelled items than this say too little about the judge to plan by."""
ASSUMED_CORRELATION = 0.5
"""Between the labels in a cluster, where neither people nor a judge have shown it."""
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
class SamplePlan:
    width: float
    question: str
    judge: str | None
    groups: dict[str, Need]
    waiting: int
    """Sampled items that people have yet to label."""
    more: int
    """The size of a further random draw that should satisfy every group, or else labels all."""


def plan_labels(
    dataset: Dataset,
    width: float,
    judge: str | None = None,
    question: str | None = None,
    by: str | None = None,
) -> SamplePlan:
    """Assumes that further labels look like those so far; before any, that the judge is no help."""
    if not 0 < width < 1:
        raise UserError(
            f"A width is a share between 0 and 1, such as 0.1 for ±5 points, not {width:g}."
        )
    if dataset.items.empty:
        raise UserError("The study has no items to plan for. Import some first.")
    panel = judged_panel(dataset, judge, question)
    if judge and not dataset.has_probabilities(judge):
        panel = replace(panel, judges={judge: replace(panel.judges[judge], chances=None)})
    if panel.population.flaws():
        panel = replace(panel, gold=np.full(panel.size, -1), unresolved=np.zeros(panel.size, bool))
    targets = [(name, one, 1) for name, one in panel.options().items()]
    targets = targets or [(label, panel, index) for index, label in enumerate(panel.labels)]
    # Grouped item by item, since one that nobody has answered is in no unit but can be drawn.
    everything = np.arange(len(panel.items))
    members = rate_groups(replace(panel, item=everything), by) or {ALL: everything}
    groups = {
        group: max(
            (_need(one, judge, rows, at, panel.name(label), width) for label, one, at in targets),
            key=_urgency,
        )
        for group, rows in members.items()
    }
    left = np.array([need.items - need.labelled for need in groups.values()])
    wanted = np.array([np.inf if need.more is None else need.more for need in groups.values()])
    share = np.minimum(wanted / np.maximum(left, 1), left > 0).max()
    in_sample = drawn(dataset.items) & ("sampled" in dataset.items)
    waiting = int((in_sample & ~labelled_items(dataset)).sum())
    more = max(math.ceil(round(share * left.sum(), 6)) - waiting, 0)
    return SamplePlan(width, panel.question.name, judge, groups, waiting, more)


def _urgency(need: Need) -> tuple[float, float]:
    return math.inf if need.more is None else need.more, need.width or need.best_width


def _need(panel: Panel, judge: str | None, rows: Ints, label: int, name: str, goal: float) -> Need:
    units = np.flatnonzero(np.isin(panel.item, rows))
    truth, cluster = panel.truth[units, label], renumber(panel.cluster[units])
    given = panel.judges[judge].label[units] if judge else np.full(len(units), -1)
    said = given == label
    chances = panel.judges[judge].chances if judge else None
    scores = np.where(given >= 0, said, np.nan) if chances is None else chances[units, label]
    labelled = panel.count_items(units[~np.isnan(truth)])
    strata, weight = weighted_strata(scores, panel.population.take(units), chances is not None)
    now = stratify(strata, truth, cluster, weight) if labelled else None
    if now and labelled >= MIN_TO_LEARN:
        # A stratum with no hit so far is not assumed to have none to come.
        start = replace(now, rates=(now.labels * now.rates + JEFFREYS) / (now.labels + 1))
        worth = now.labels.sum() / labelled
    else:
        rate, worth = _guess(panel, rows, said, cluster, judged=bool((given >= 0).any()))
        start = Strata(np.ones(1), np.array([labelled * worth]), np.array([rate]))

    def width_with(more: int) -> float:
        added = more * worth * start.sizes / start.sizes.sum()
        return float(np.ptp(replace(start, labels=start.labels + added).interval()))

    left = len(rows) - labelled
    width = float(np.ptp(now.interval())) if now else None
    best = width_with(left) if left or width is None else width
    more = None
    if width is not None and width <= goal:
        more = 0
    elif best <= goal:
        more = bisect_left(range(left), True, lo=1, key=lambda count: width_with(count) <= goal)
    return Need(len(rows), labelled, name, width, more, best)


def _guess(
    panel: Panel, rows: Ints, said: Flags, cluster: Ints, *, judged: bool
) -> tuple[float, float]:
    """The rate, and how many independent labels an item is worth, before people's labels tell."""
    if judged:
        rate = (said.sum() + JEFFREYS) / (len(said) + 1)
        return rate, len(said) / len(rows) / design_effect(said - said.mean(), cluster)
    sizes = panel.items["cluster"].iloc[rows].value_counts().to_numpy()
    siblings = sizes @ sizes / len(rows) - 1
    return 0.5, 1 / (1 + ASSUMED_CORRELATION * siblings)
