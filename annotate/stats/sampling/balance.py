"""Whether the labelled items differ from the others by more than a random sample would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from annotate.stats.columns import DESIGN_COLUMNS, coded
from annotate.stats.core.lookup import locate
from annotate.stats.core.means import renumber
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import Flags, Floats, Ints

MOST_VALUES = 1000
STRETCHES = 10
MOSTLY = 0.8
"""A judge that answered fewer of the items may itself have been run on a part that is uneven."""
FALSE_ALARMS = 0.002
"""For one kind of check, however many columns it tries. The bounds are loose, so the true rate is
over ten times less."""


@dataclass(frozen=True, eq=False)
class Trait:
    kind: Literal["column", "order", "judge"]
    name: str
    group: Ints
    """For each item; -1 where it is not known."""
    names: tuple[str, ...] = ()


def column_traits(items: pd.DataFrame, row: Ints, labelled: Flags) -> Iterator[Trait]:
    """`row` is each item's place in its file."""
    for column in items.columns:
        if column in (*DESIGN_COLUMNS, "model"):
            continue
        codes, names = coded(items[column], min(MOST_VALUES, len(items) // 2), bins=True)
        # What only labelled items have, such as a rater's comment, was added by the labelling.
        if (codes[~labelled] < 0).all():
            continue
        is_binned = len(names) < items[column].nunique() - 1
        if is_binned and (np.diff(codes[np.argsort(row)]) >= 0).all():
            continue  # A running number only repeats the order of the rows.
        group = np.where(codes < 0, len(names), codes)
        yield Trait("column", str(column), group, (*names, "(none)"))


def order_trait(stratum: Ints, row: Ints) -> Trait:
    """Stretches of rows, within each model and import."""
    place = pd.Series(row).groupby(stratum).rank().to_numpy() - 1
    return Trait("order", "", (place * STRETCHES // np.bincount(stratum)[stratum]).astype(np.intp))


def judge_traits(dataset: Dataset, keys: pd.Index) -> Iterator[Trait]:
    """Of an item with several parts, the rarest label that the judge gave it."""
    ratings = dataset.ratings[dataset.ratings["kind"] == "judge"]
    for (name, question), rows in ratings.groupby(["rater", "question"]):
        info = dataset.judges.get(str(name), JudgeInfo())
        # A judge that has learned from the labels treats the labelled items differently.
        if info.tuned or info.model == "learned":
            continue
        if not dataset.task.by_name[str(question)].comparable:
            continue
        said = rows["value"].fillna(rows["raw"]) if "raw" in rows else rows["value"]
        codes = coded(said, MOST_VALUES, bins=True)[0] + 1
        rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))
        group = np.full(len(keys), len(rarity))
        np.minimum.at(group, locate(rows["item"], keys), rarity[codes])
        if (answered := group < len(rarity)).mean() >= MOSTLY:
            yield Trait("judge", str(name), np.where(answered, group, -1))


@dataclass(frozen=True)
class Reach:
    """How some units were sampled. Arrays have an entry for each."""

    sample: Flags
    worth: Floats
    chance: Floats
    """In proportion within a stratum. NaN where a file does not say."""
    stratum: Ints
    cluster: Ints

    def take(self, rows: Ints | Flags) -> "Reach":
        return Reach(*(values[rows] for values in vars(self).values()))


def p_balanced(reach: Reach, group: Ints) -> float:
    """At most how often a random sample is as uneven over the groups. -1 is in no group.

    It rests on Bennett's bound for each group, since a normal curve errs for rare ones.
    """
    usable = group >= 0
    usable &= np.isin(reach.stratum, reach.stratum[usable & reach.sample])
    if not usable.any() or reach.sample[usable].all() or not np.ptp(group[usable]):
        return 1.0
    reach, group = reach.take(usable), renumber(group[usable])
    cluster = renumber(reach.cluster)
    cell, cells = pd.factorize(group * (cluster.max() + 1) + cluster)
    surprise = _surprises(reach, group, cluster, cell, cells)
    # Groups that share their clusters are off together, and so are one piece of evidence.
    together = len(cells) / (cluster.max() + 1)
    worst = 2 * len(surprise) * np.exp(-surprise.max())
    overall = special.gammaincc(max(len(surprise) / together, 2), surprise.sum() / together)
    return float(min(2 * worst, 2 * overall, 1))


def _surprises(reach: Reach, group: Ints, cluster: Ints, cell: Ints, cells: Ints) -> Floats:
    """For each group, minus the logarithm of the bound. A cell is a group's part of a cluster."""
    stratum = renumber(reach.stratum)
    recorded = np.nan_to_num(reach.chance, nan=reach.chance[reach.sample].min())
    recorded = np.maximum(recorded, 1e-9)
    weight = reach.sample * reach.worth / recorded
    scale = (np.bincount(stratum, weight) / np.bincount(stratum))[stratum]
    odds = 1 / np.minimum(recorded * scale, 1) - 1
    off = np.bincount(group, weight / scale - 1)
    share = np.bincount(group) / len(group)

    # Clusters may have been labelled whole or item by item: the larger figures allow for both.
    own = np.bincount(group, odds)
    by_item = own * (1 - share) ** 2 + (odds.sum() - own) * share**2
    of_cell, in_cluster = np.divmod(cells, cluster.max() + 1)
    part, whole = np.bincount(cell, np.sqrt(odds)), np.bincount(cluster, np.sqrt(odds))
    by_cluster = np.bincount(of_cell, part * (part - 2 * share[of_cell] * whole[in_cluster]))
    variance = np.maximum(np.maximum(by_item, by_cluster + share**2 * (whole @ whole)), 1e-9)
    taken, left = np.bincount(cluster, odds).max(), np.bincount(cluster, odds > 0).max()
    inside, outside = np.where(off > 0, [[taken], [left]], [[left], [taken]])
    step = np.maximum(np.maximum(inside * (1 - share), outside * share), 1e-9)

    ratio = step * np.abs(off) / variance
    found: Floats = variance / step**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
    return np.where(odds.any(), found, 0)


def uneven_models(reach: Reach, model: Ints, group: Ints, level: float) -> list[int]:
    """The models whose sample is uneven over the groups: all, if it shows only when pooled."""
    models = np.unique(model).tolist()
    found = [
        code
        for code in models
        for rows in [np.flatnonzero(model == code)]
        if p_balanced(reach.take(rows), group[rows]) < level / (2 * len(models))
    ]
    if found or len(models) < 2:
        return found
    return models if p_balanced(reach, group) < level / 2 else []
