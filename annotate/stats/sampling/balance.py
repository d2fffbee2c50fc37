"""Whether the labelled items differ from the others by more than a random sample would."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from annotate.stats.columns import DESIGN_COLUMNS, coded
from annotate.stats.core.lookup import locate
from annotate.stats.core.means import EVERY, all_or, distinct, renumber, sums_by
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
        in_file = np.empty_like(codes)
        in_file[row] = codes
        if (np.diff(in_file) >= 0).all() and len(names) < items[column].nunique() - 1:
            continue  # A running number only repeats the order of the rows.
        group = np.where(codes < 0, len(names), codes)
        yield Trait("column", str(column), group, (*names, "(none)"))


def order_trait(stratum: Ints, row: Ints) -> Trait:
    """Stretches of rows, within each model and import."""
    sizes, order = np.bincount(stratum), np.argsort(stratum * len(row) + row)
    place = np.empty_like(order)
    place[order] = np.arange(len(row)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return Trait("order", "", place * STRETCHES // sizes[stratum])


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

    def take(self, rows: Ints | Flags | slice) -> "Reach":
        return Reach(*(values[rows] for values in vars(self).values()))


class Balance:
    """Tests one sample against any number of groupings, and works out only once what they share."""

    def __init__(self, reach: Reach, model: Ints) -> None:
        self._whole, self._model = _Sampled(reach), model

    @cached_property
    def _by_model(self) -> dict[int, tuple[Ints, "_Sampled"]]:
        rows = {
            code: np.flatnonzero(self._model == code) for code in distinct(self._model).tolist()
        }
        return {code: (own, _Sampled(self._whole.reach, own)) for code, own in rows.items()}

    def uneven_models(self, group: Ints, level: float) -> list[int]:
        """Those whose sample is uneven over the groups: all, if it shows only when pooled."""
        models = list(self._by_model)
        found = [
            code
            for code, (rows, own) in self._by_model.items()
            if own.p_balanced(group[rows]) < level / (2 * len(models))
        ]
        if found or len(models) < 2:
            return found
        return models if self._whole.p_balanced(group) < level / 2 else []


@dataclass(frozen=True)
class _Odds:
    """Of the units in strata that have a label. Arrays have an entry for each."""

    rows: Flags | slice
    cluster: Ints
    clusters: int
    sample: Ints
    """Unlike the others: which of them are labelled, and how many units each stands for."""
    stands_for: Floats
    odds: Floats
    """Against its having a label."""
    root: Floats
    whole: Floats
    """For each cluster, its sum of `root`."""
    taken: float
    left: float
    """How far one cluster can move a group's count, by being labelled and by not being."""


class _Sampled:
    """Some rows of a sample."""

    def __init__(self, reach: Reach, rows: Ints | slice = EVERY) -> None:
        self.reach, self._rows = reach, rows

    def p_balanced(self, group: Ints) -> float:
        """At most how often a random sample is as uneven over the groups. -1 is in no group.

        It rests on Bennett's bound for each group, since a normal curve errs for rare ones.
        """
        usable = group >= 0
        if usable.all():
            odds = self._odds
        else:
            odds, group = _odds_of(self.reach.take(self._rows).take(usable)), group[usable]
        if odds is None or not np.ptp(group := group[odds.rows]):
            return 1.0
        surprise, cells = _surprises(odds, renumber(group))
        # Groups that share their clusters are off together, and so are one piece of evidence.
        together = cells / odds.clusters
        worst = 2 * len(surprise) * np.exp(-surprise.max())
        overall = special.gammaincc(max(len(surprise) / together, 2), surprise.sum() / together)
        return float(min(2 * worst, 2 * overall, 1))

    @cached_property
    def _odds(self) -> _Odds | None:
        return _odds_of(self.reach.take(self._rows))


def _odds_of(reach: Reach) -> _Odds | None:
    """None where no unit has a label, or every one."""
    if not reach.sample.any():
        return None
    has_label = np.bincount(reach.stratum[reach.sample], minlength=reach.stratum.max() + 1) > 0
    reach = reach.take(rows := all_or(has_label[reach.stratum]))
    if reach.sample.all():
        return None
    stratum, cluster = renumber(reach.stratum), renumber(reach.cluster)
    sample = np.flatnonzero(reach.sample)
    recorded = np.where(np.isnan(reach.chance), reach.chance[sample].min(), reach.chance)
    recorded = np.maximum(recorded, 1e-9)
    weight = reach.worth[sample] / recorded[sample]
    scale = (np.bincount(stratum[sample], weight) / np.bincount(stratum))[stratum]
    odds = 1 / np.minimum(recorded * scale, 1) - 1
    whole = sums_by(cluster, root := np.sqrt(odds))
    taken, left = np.bincount(cluster, odds).max(), np.bincount(cluster[odds > 0]).max(initial=0)
    stands_for = weight / scale[sample]
    return _Odds(rows, cluster, len(whole), sample, stands_for, odds, root, whole, taken, left)


def _surprises(of: _Odds, group: Ints) -> tuple[Floats, int]:
    """For each group, minus the logarithm of the bound; and how many cells there are.

    A cell is a group's part of a cluster.
    """
    sizes = np.bincount(group)
    off = np.bincount(group[of.sample], of.stands_for, len(sizes)) - sizes
    share = sizes / len(group)

    # Clusters may have been labelled whole or item by item: the larger figures allow for both.
    own = np.bincount(group, of.odds)
    by_item = own * (1 - share) ** 2 + (of.odds.sum() - own) * share**2
    cell = renumber(group * of.clusters + of.cluster)
    part = np.bincount(cell, of.root)
    with_part = np.bincount(group, of.root * part[cell])
    with_whole = np.bincount(group, of.root * of.whole[of.cluster])
    by_cluster = with_part - 2 * share * with_whole + share**2 * (of.whole @ of.whole)
    variance = np.maximum(np.maximum(by_item, by_cluster), 1e-9)
    inside, outside = np.where(off > 0, [[of.taken], [of.left]], [[of.left], [of.taken]])
    step = np.maximum(np.maximum(inside * (1 - share), outside * share), 1e-9)

    ratio = step * np.abs(off) / variance
    found = variance / step**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
    return np.where(of.left > 0, found, 0), len(part)
