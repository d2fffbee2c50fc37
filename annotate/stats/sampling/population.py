"""What each of people's labels stands for, and which items none of them stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha1
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from annotate.stats.blocked import blocked_items
from annotate.stats.core.lookup import locate
from annotate.stats.core.means import distinct, renumber
from annotate.stats.dataset import CHOSEN, Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.sampling.balance import (
    FALSE_ALARMS,
    Balance,
    Reach,
    Trait,
    column_traits,
    judge_traits,
    order_trait,
)
from annotate.stats.sampling.design import (
    has_origin,
    in_sample,
    is_only_the_sample,
    labelled_items,
    left_out_of_draws,
    unrecorded,
    waves,
    worths,
)

SURELY_SAMPLED = 7
"""A group in which a random sample should have this many labels has none under 1 time in 1,000."""
NEGLIGIBLE = 0.2
"""Items that no label stands for may be this share of 1 / sqrt(n), the widest margin of error."""
NEXT_TO_NOTHING = 1e-6
IMPORT, UNDRAWN, WAITING = "import", "undrawn", "waiting"
COVERED = -1


@dataclass(frozen=True)
class Gap:
    """A group that no label stands for."""

    column: str
    """Or IMPORT, UNDRAWN for items that draws left out, or WAITING for unlabelled chosen ones."""
    group: str


@dataclass(frozen=True)
class Imbalance:
    """The labelled items of these models are no random sample."""

    models: tuple[int, ...]
    trait: Trait | None
    """What shows it. None where they are known to have been chosen."""


class Design:
    """How a dataset's items came to be labelled. Arrays follow `items`, which are sorted."""

    def __init__(self, dataset: Dataset) -> None:
        self.row = dataset.items.index.argsort()
        items = self.items = dataset.items.iloc[self.row]
        self.place = np.empty_like(self.row)
        """Of each of the dataset's items, among the sorted ones."""
        self.place[self.row] = np.arange(len(items))
        self._dataset = dataset
        self.hand_picked = dataset.hand_picked
        self.of_items = dataset.population == "items"
        self.cluster = pd.factorize(items["cluster"], sort=True, use_na_sentinel=False)[0]
        self.model, models = pd.factorize(items["model"], sort=True, use_na_sentinel=False)
        self.models = [str(name) for name in models]
        self.wave = waves(items)
        self.stratum = self.wave * len(models) + self.model
        self.blocked = blocked_items(items)
        self.labelled = labelled_items(dataset)[self.row]
        self.only_the_sample = is_only_the_sample(dataset)
        self.unrecorded = unrecorded(items)
        chance = items["reached" if "reached" in items else "probability"].to_numpy(dtype=float)
        self.chance: Floats = np.where(self.unrecorded, 1, chance)
        """Of being labelled, in proportion within a stratum. A file may leave some NaN."""
        self.chosen, self.worth = has_origin(items, *CHOSEN), worths(items)
        self.eligible: Flags = in_sample(items) & (self.chance > 1e-12)
        self.left_out = left_out_of_draws(items)
        self.may_leave_gaps = bool(self.wave.any() or self.chosen.any() or self.left_out.any())
        # Weak, since each refers to this design: a circle would keep a large study in memory.
        self._populations: WeakValueDictionary[bytes, Population] = WeakValueDictionary()

    def locate(self, keys: "pd.Series[str] | pd.Index[str]") -> Ints:
        """Each key's row in `items`. Ratings come in the dataset's order, where that is quick."""
        return np.append(self.place, -1).take(locate(keys, self._dataset.items.index))

    def import_gap(self, wave: int) -> Gap:
        """An import that is all of one model's items, and no others, goes by that model."""
        inside = self.wave == wave
        model = self.model[inside.argmax()]
        if self.models[model] and np.array_equal(inside, self.model == model):
            return Gap("model", self.models[model])
        return Gap(IMPORT, str(wave + 1))

    @cached_property
    def weight(self) -> Floats:
        """Of each item in agreement and in a judge's scores. Only a sample's items have much."""
        every = np.arange(len(self.items))
        whole = self._unchecked(every, self.labelled, every < 0, sets=False)
        if whole.is_chosen or not whole.sample.any():
            return np.ones(len(self.items))
        chance = np.where(whole.chance > 1e-12, whole.chance, 1)
        return np.where(whole.sample, whole.worth / chance, NEXT_TO_NOTHING)

    @cached_property
    def columns(self) -> list[Trait]:
        return list(column_traits(self.items, self.row, self.labelled))

    @cached_property
    def judges(self) -> list[Trait]:
        traits = judge_traits(self._dataset, self._dataset.items.index)
        return [replace(trait, group=trait.group[self.row]) for trait in traits]

    @cached_property
    def order(self) -> Trait:
        return order_trait(self.stratum, self.row)

    @cached_property
    def vouched(self) -> Flags:
        """`--sample random` vouches for the order of its own import."""
        return has_origin(self.items, "random")

    @cached_property
    def maybe_random(self) -> Flags:
        """Of a draw or the queue it is known that they were random, but not of these."""
        return has_origin(self.items, "imported", "random") & self.unrecorded

    @cached_property
    def _set(self) -> Ints:
        """Numbers one model's items in one cluster."""
        return renumber(self.cluster * len(self.models) + self.model)

    @cached_property
    def _least_chance(self) -> Floats:
        """In each item's set, among those that have one."""
        least = np.full(len(self.items), np.nan)
        np.fmin.at(least, self._set, np.where(self.chance > 1e-12, self.chance, np.nan))
        return least[self._set]

    def population(
        self, item: Ints, labelled: Flags, known: Flags | None = None, *, sets: bool = False
    ) -> "Population":
        """For units of these items. `known` units need no label, and stand only for themselves.

        With `sets`, a unit is all of one model's items in its item's cluster.
        """
        known = np.zeros(len(item), dtype=bool) if known is None else known
        parts = item.tobytes(), labelled.tobytes(), known.tobytes(), bytes(sets)
        key = sha1(b"".join(parts), usedforsecurity=False).digest()
        if (found := self._populations.get(key)) is None:
            found = self._unchecked(item, labelled & ~known, known, sets=sets)
            if found.sample.any() and not found.is_chosen and not (found.sample | known).all():
                found = _with_gaps(found).without_unreached()
                found = replace(found, imbalances=tuple(_imbalances(found)))
            self._populations[key] = found
        return found

    def _unchecked(self, item: Ints, rated: Flags, known: Flags, *, sets: bool) -> "Population":
        """Without the gaps and imbalances that only the data can show."""
        stratum, chance, worth = self.stratum[item], self.chance[item], self.worth[item]
        eligible, everywhere = self.eligible[item], np.full(len(item), COVERED)
        if sets and not self.unrecorded.all():
            # Where a draw split sets, only one that was drawn whole is a random one.
            whole = _all_within(self._set, self.eligible | self.blocked | ~self.labelled)
            eligible, chance = whole[item] & eligible, np.fmin(chance, self._least_chance[item])

        def is_done(among: Flags) -> Flags:
            items = _all_within(self.stratum, self.labelled | self.blocked | ~among)
            return items[item] & _all_within(stratum, rated | known | ~among[item])

        # Where everything is labelled, it no longer matters how that came about.
        worth = np.where(is_done(self.eligible), 1, worth)
        if not self.only_the_sample:
            is_whole = is_done(np.ones_like(self.eligible))
            chance, eligible = np.where(is_whole, 1, chance), eligible | is_whole
        sample = rated & eligible & (worth > 0)
        if self.hand_picked or not sample.any():
            level = np.ones(len(item))
            chosen = Imbalance(tuple(range(len(self.models))), None)
            return Population(
                *(self, item, np.zeros_like(item), level, level, rated, rated, known, everywhere),
                imbalances=(chosen,) if rated.any() else (),
            )
        return Population(self, item, stratum, chance, worth, sample, rated, known, everywhere)


@dataclass(frozen=True)
class Population:
    """The units that a figure is about. Arrays have an entry for each."""

    design: Design
    item: Ints
    stratum: Ints
    chance: Floats
    worth: Floats
    sample: Flags
    """Labelled by people, and standing for unlabelled units too."""
    rated: Flags
    """Labelled by people, in the sample or not."""
    known: Flags
    gap: Ints
    """A position in `gaps`, or COVERED."""
    gaps: tuple[Gap, ...] = ()
    imbalances: tuple[Imbalance, ...] = ()
    of_items: bool = False
    """Intervals are for these very units, and not for the process that produced them."""

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def cluster(self) -> Ints:
        return self.design.cluster[self.item]

    @cached_property
    def own_cluster(self) -> Ints:
        """Numbered without gaps."""
        return renumber(self.cluster)

    @cached_property
    def labelled(self) -> Flags:
        """Nothing is, until people have labelled something or nothing is left for them."""
        return self.sample | (self.known & (self.sample.any() or self.known.all()))

    @cached_property
    def labelled_rows(self) -> Ints:
        return np.flatnonzero(self.labelled)

    @property
    def is_chosen(self) -> bool:
        """No label is random, so `sample` holds the chosen ones."""
        return any(found.trait is None for found in self.imbalances)

    def take(self, rows: Ints | Flags | slice) -> "Population":
        arrays = ("item", "stratum", "chance", "worth", "sample", "rated", "known", "gap")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def as_asked(self) -> "Population":
        """For the figures that follow the dataset's `population`. A verdict never does."""
        return replace(self, of_items=self.design.of_items)

    def by_themselves(self) -> "Population":
        """For labelled units: each stands for itself."""
        level = np.ones(len(self))
        return replace(self, chance=level, worth=level, gap=self.gap * 0 + COVERED, imbalances=())

    def flaws(self) -> list[Imbalance]:
        """Those that bear on these units. Within one group, the column cannot mislead."""
        if not self.imbalances:
            return []
        waiting = ~(self.sample | self.known) & (self.gap == COVERED)
        if not (waiting.any() and self.sample.any()):
            return []
        models = set(distinct(self.design.model[self.item[waiting]]).tolist())
        return [
            replace(found, models=tuple(sorted(models.intersection(found.models))))
            for found in self.imbalances
            if models.intersection(found.models)
            and not (
                found.trait
                and found.trait.kind == "column"
                and not np.ptp(found.trait.group[self.item])
            )
        ]

    def without_unreached(self) -> "Population":
        """With gaps for the units that are known to have had no chance, if they are many."""
        if self.is_chosen or not self.design.may_leave_gaps or not self.sample.any():
            return self
        return self._without_unreached

    @cached_property
    def _without_unreached(self) -> "Population":
        design, gap, gaps = self.design, self.gap.copy(), list(self.gaps)
        left = ~self.rated & ~self.known & (gap == COVERED)
        few = NEGLIGIBLE * len(self) / np.sqrt(self.sample.sum())
        wave = design.wave[self.item]
        pace = np.bincount(design.wave, design.labelled & ~design.chosen) / np.bincount(design.wave)
        behind = left & (np.bincount(wave, self.sample)[wave] == 0) & design.unrecorded[self.item]
        behind &= pace[wave] < self.sample.mean() / 2
        for code in np.unique(wave[behind]) if behind.sum() > few else ():
            gap[behind & (wave == code)] = len(gaps)
            gaps.append(design.import_gap(code))
        undrawn = left & design.left_out[self.item] & (gap == COVERED)
        if undrawn.sum() > few:
            gap[undrawn] = len(gaps)
            gaps.append(Gap(UNDRAWN, ""))
        waiting = left & design.chosen[self.item] & design.eligible[self.item] & (self.worth > 0)
        if self.worth[waiting].sum() > NEGLIGIBLE * np.sqrt(self.worth[self.sample].sum()):
            gap[waiting & (gap == COVERED)] = len(gaps)
            gaps.append(Gap(WAITING, ""))
        return replace(self, gap=gap, gaps=tuple(gaps))

    def uneven(
        self, group: Ints, level: float = FALSE_ALARMS, balance: Balance | None = None
    ) -> list[int]:
        """The models whose sample is uneven over the groups. A unit with -1 is in none."""
        group = np.where(self.known | (self.gap != COVERED), -1, group)
        key = sha1(group.tobytes(), usedforsecurity=False).digest(), level
        if key not in self._uneven:
            self._uneven[key] = (balance or self.balance()).uneven_models(group, level)
        return self._uneven[key]

    def balance(self) -> Balance:
        """For several calls of `uneven` to share."""
        reach = Reach(self.sample, self.worth, self.chance, self.stratum, self.cluster)
        return Balance(reach, self.design.model[self.item])

    @cached_property
    def _uneven(self) -> dict[tuple[bytes, float], list[int]]:
        return {}

    @cached_property
    def reach(self) -> Floats:
        """Each unit's chance of having a label."""
        return (
            _expected(self, self.stratum, by_design=True)
            if self.sample.any()
            else self.sample * 0.0
        )

    def weights(self, category: Ints | None = None, *, nested: bool = True) -> Floats:
        """How many units each labelled one stands for; 0 for the others.

        The labels in each model, wave and `category` add up to its size, so a figure for several
        is theirs combined by size. One that has no label borrows from the rest of its category.
        Fine categories would leave too few labels in each cell, and are better not `nested`.
        """
        rows = np.flatnonzero(self.sample)
        own, weight = self.worth[rows] / self.chance[rows], np.zeros(len(self))
        if self.design.only_the_sample:
            weight[rows] = own
            return np.where(self.known, 1 / np.nan_to_num(self.chance, nan=1), weight)
        if not len(rows):
            return self.known * 1.0
        if category is None or not nested:
            cells = self.stratum
        else:
            cells = self.stratum * (category.max() + 1) + category
        unknown = ~self.known if self.known.any() else slice(None)
        for cell in (cells, np.zeros_like(cells) if category is None else category):
            size, mass = np.bincount(cell[unknown]), np.bincount(cell[rows], own)
            own = own * (size[: len(mass)] / np.where(mass > 0, mass, 1))[cell[rows]]
        weight[rows], weight[self.known] = own, 1
        return weight

    @cached_property
    def labelled_weights(self) -> Floats:
        """`weights`, for `labelled_rows`."""
        return self.weights()[self.labelled_rows]


def _all_within(stratum: Ints, holds: Flags) -> Flags:
    fails = np.zeros(stratum.max(initial=0) + 1, dtype=bool)
    fails[stratum[~holds]] = True
    return ~fails.take(stratum)


def _with_gaps(whole: Population) -> Population:
    """Groups that a random sample would surely have reached, and that have no label."""
    design, gap = whole.design, whole.gap.copy()
    gaps: list[Gap] = []
    imports = tuple(str(number + 1) for number in range(design.wave.max(initial=0) + 1))
    traits = [
        Trait("column", IMPORT, design.wave, imports),
        Trait("column", "model", design.model, tuple(name or "(none)" for name in design.models)),
        *design.columns,
    ]
    levels = [np.zeros_like(whole.item), design.wave[whole.item]]
    surely = max(SURELY_SAMPLED, np.log(sum(len(trait.names) for trait in traits) / FALSE_ALARMS))
    for at, trait in enumerate(traits):
        group = trait.group[whole.item]
        reached = np.bincount(group[whole.sample], minlength=group.max() + 1) > 0
        if reached.all():
            continue
        unreached = ~reached[group]
        rows = np.flatnonzero(unreached & ~whole.known & (gap == COVERED))
        if not len(rows):
            continue
        chance = _expected(whole, levels[at] if at < 2 else whole.stratum, by_design=at > 0)
        # Whole clusters are drawn, so each is one chance of reaching the group.
        pair = group[rows] * len(design.cluster) + whole.cluster[rows]
        first = rows[np.unique(pair, return_index=True)[1]]
        expected = np.bincount(group[first], chance[first])
        for code in np.flatnonzero(expected > (SURELY_SAMPLED if at < 2 else surely)).tolist():
            gap[(group == code) & (gap == COVERED)] = len(gaps)
            gaps.append(Gap(trait.name, trait.names[code]) if at else design.import_gap(code))
    return replace(whole, gap=gap, gaps=tuple(gaps))


def _imbalances(whole: Population) -> Iterator[Imbalance]:
    design = whole.design
    sampled = whole.item[whole.sample]
    checks = [design.columns]
    if len(unvouched := sampled[~design.vouched[sampled]]):
        tested = np.bincount(design.stratum[unvouched], minlength=design.stratum.max() + 1) > 0
        group = np.where(tested[design.stratum], design.order.group, -1)
        checks.append([replace(design.order, group=group)])
    # Where the sample is known to be random, it is the judge that has changed.
    if design.maybe_random[sampled].any():
        checks.append(design.judges)
    balance = whole.balance()
    for traits in checks:
        for trait in traits:
            if models := whole.uneven(trait.group[whole.item], FALSE_ALARMS / len(traits), balance):
                yield Imbalance(tuple(models), trait)


def _expected(whole: Population, level: Ints, *, by_design: bool) -> Floats:
    """Each unit's chance of a label, given how many units of its `level` have one."""
    recorded = np.nan_to_num(whole.chance, nan=whole.chance[whole.sample].min())
    base = np.where(whole.known, 0, recorded if by_design else 1)
    labels = np.bincount(level, whole.sample * whole.worth)
    chance: Floats = base * (labels / np.maximum(np.bincount(level, base), 1e-12))[level]
    return chance
