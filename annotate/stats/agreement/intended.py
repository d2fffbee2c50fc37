"""People's blind gold labels against what the benchmark's authors intended."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotate.stats.core.lookup import locate
from annotate.stats.correction.estimators import Truth, by_people
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate, Flags, Floats, Ints
from annotate.stats.gold.readings import most_readings, turn_order, turns
from annotate.stats.panels.groups import MAX_GROUPS, by_column
from annotate.stats.panels.panel import MISSING, Panel

GROUPINGS = ("domain", "task_type", "persona", "ambiguity")


@dataclass(frozen=True)
class Intended:
    match: Estimate
    """The share of gold labels that equal the intended ones."""
    separation: Estimate
    """The share of items in which every part does: for triplets, intent separation."""
    unresolved: int
    """Items with a part that is still disputed. They count by their vote shares."""
    confusion: Ints
    """Counts, with the intended label in rows and the perceived one in columns."""
    separation_by: dict[str, dict[str, Estimate]]


def intended_labels(dataset: Dataset, panel: Panel) -> Ints:
    """For each unit; MISSING where the authors name none, or one that nobody could have given."""
    rows = dataset.references[dataset.references["question"] == panel.question.name]
    labels = np.full((len(panel.items), len(panel.parts) + 1), MISSING)
    if len(rows) and not panel.question.is_set:
        item, part = (
            locate(rows["item"], panel.items.index),
            locate(rows["part"], pd.Index(panel.parts, dtype="str")),
        )
        labels[item, part] = locate(rows["value"], pd.Index(panel.labels))
    return labels[panel.item, panel.part]


def intended_cell(dataset: Dataset, panel: Panel, intended: int, perceived: int) -> Ints:
    return np.flatnonzero((intended_labels(dataset, panel) == intended) & (panel.gold == perceived))


def compare_intended(dataset: Dataset, panel: Panel) -> Intended | None:
    intended = intended_labels(dataset, panel)
    if not (intended >= 0).any():
        return None
    rows = dataset.references[dataset.references["question"] == panel.question.name]
    size, width = len(panel.items), len(panel.labels)
    wanted = np.bincount(locate(rows["item"], panel.items.index), minlength=size)
    asked = np.flatnonzero(intended >= 0)
    rated = (panel.gold >= 0)[asked] | panel.tied[asked]
    complete = np.bincount(panel.item[asked], rated, size) == wanted
    readings, surely, maybe = _as_intended(dataset, panel, asked, intended[asked])

    def each_part(same: Flags) -> Floats:
        return np.where(rated, same, np.nan)

    def all_parts(same: Flags) -> Floats:
        return np.where(complete, np.bincount(panel.item[asked], same, size) == wanted, np.nan)

    def truth(read: Callable[[Flags], Floats]) -> Truth:
        shares = np.sum([weight * read(same) for same, weight in readings], axis=0)
        return Truth(shares.round(12), read(surely), read(maybe))

    sets = np.flatnonzero(wanted)
    separated, population = (
        truth(all_parts).take(sets),
        panel.design.population(sets, complete[sets]),
    )

    def separation(units: Ints) -> Estimate:
        chosen = np.isin(sets, panel.item[units])
        empty = "No item has a gold label for each of its parts yet."
        return by_people(separated.take(chosen), population.take(chosen), empty=empty).estimate

    compared = (intended >= 0) & (panel.gold >= 0)
    cells = intended[compared] * width + panel.gold[compared]
    empty = "No item with an intended label has a gold label yet."
    return Intended(
        match=by_people(truth(each_part), panel.population.take(asked), empty=empty).estimate,
        separation=separation(np.arange(panel.size)),
        unresolved=panel.count_items((intended >= 0) & panel.unresolved),
        confusion=np.bincount(cells, minlength=width**2).reshape(width, width),
        separation_by={
            column: {name: separation(units) for name, units in groups.items()}
            for column in GROUPINGS
            if (groups := by_column(panel, column, MAX_GROUPS))
        },
    )


def _as_intended(
    dataset: Dataset, panel: Panel, units: Ints, intended: Ints
) -> tuple[list[tuple[Flags, float]], Flags, Flags]:
    """Whether each unit has its intended label: by each reading, by all, and by some."""
    settled, tied = panel.gold[units] == intended, panel.tied[units]
    voters, first = panel.raters[units[tied]], np.searchsorted(panel.votes.unit, units[tied])
    starts = np.concatenate([[0.0], *(np.arange(count) / count for count in np.unique(voters))])
    readings, labels = [], panel.votes.label
    if tied.any():
        turn = turn_order(dataset.ratings)[list(panel.people)].to_numpy()
        labels = labels[np.lexsort((turn[panel.votes.rater], panel.votes.unit))]
    for point, weight in turns(starts, most_readings(len(panel.items))):
        same = settled.copy()
        same[tied] = labels[first + (point * voters).astype(np.intp)] == intended[tied]
        readings.append((same, weight))
    votes = panel.counts[units, intended]
    surely = np.where(tied, votes == panel.raters[units], settled)
    return readings, surely, np.where(tied, votes > 0, settled)
