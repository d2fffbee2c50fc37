"""People's value of each metric on each unit, with tied votes counted by their shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate.metrics.labels import Labels
from annotate.metrics.model import Observed
from annotate.metrics.sources import CELL
from annotate.stats.core.lookup import among, locate
from annotate.stats.core.scale import neighbour_shares
from annotate.stats.correction.estimators import Truth
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.gold import partly_of
from annotate.stats.gold.readings import most_readings, turn_order, turns

Observe = Callable[[Labels], dict[str, Observed]]
MOST_MIXES = 64
"""Ways to settle the ties of one set or conversation that are tried for its best and worst case."""
_UNRATED = (0, 0, 0, np.nan, np.nan, 1)
"""What `_Sum` holds for a unit at first, in the order in which it unpacks them."""


@dataclass(frozen=True)
class FewTruths:
    """People's values, held for the units that they rated, which may be few among many."""

    size: int
    rows: Ints
    held: Truth
    """For `rows`, and then for any other unit."""

    @cached_property
    def _place(self) -> NDArray[np.int32]:
        place = np.full(self.size, -1, dtype=np.int32)
        place[self.rows] = np.arange(len(self.rows))
        return place

    def take(self, units: Ints) -> Truth:
        return self.held.take(self._place[units].astype(np.intp))

    def labelled(self) -> Flags:
        found = np.zeros(self.size, dtype=bool)
        found[self.rows] = ~np.isnan(self.held.value[:-1])
        return found


def people_truths(dataset: Dataset, gold: pd.DataFrame, observe: Observe) -> dict[str, FewTruths]:
    """By metric. `gold` has no value where the votes tie."""
    ties = Ties(dataset, gold)
    sums: dict[str, _Sum] = {}
    for labels, weight in ties.readings():
        for name, observed in observe(labels).items():
            if name not in sums:
                sums[name] = _Sum(observed)
            sums[name].add(observed, weight)
    return {name: found.truth(ties.can_be_settled) for name, found in sums.items()}


class Ties:
    """Each open answer has several candidates, which share out the range from 0 to 1."""

    def __init__(self, dataset: Dataset, gold: pd.DataFrame) -> None:
        self._items, self._task = dataset.items, dataset.task
        settled, between = _split_means(dataset, gold.loc[gold["value"].notna(), [*CELL, "value"]])
        votes = _tied_votes(
            dataset, gold[gold["value"].isna()].reindex(columns=[*CELL, "agreed", "tied"])
        )
        self._open = pd.concat([votes, between], ignore_index=True) if len(between) else votes
        self._settled = np.ones(len(settled), dtype=bool)
        self._labels = Labels(dataset.items.index, pd.concat([settled, self._open]))
        self.can_be_settled = bool(len(votes)) and not len(between)

    def readings(self) -> Iterator[tuple[Labels, float]]:
        """Those with a weight of 0 only show what adjudication could bring."""
        start, end = (self._open[column].to_numpy(dtype=float) for column in ("start", "end"))
        most = most_readings(len(self._items))
        for point, weight in turns(start, most):
            yield self._with((start <= point) & (point < end)), weight
        if self.can_be_settled:
            yield from ((self._with(chosen), 0.0) for chosen in self._mixes(min(most, MOST_MIXES)))

    def _with(self, chosen: Flags) -> Labels:
        return self._labels.keeping(np.concatenate([self._settled, chosen]))

    def _mixes(self, most: int) -> Iterator[Flags]:
        """Every tie at its lowest and at its highest value, and then in all combinations."""
        rows = self._open.drop_duplicates([*CELL, "value"])
        rank = [self._rank(*pair) for pair in zip(rows["question"], rows["value"], strict=True)]
        rows = rows.assign(rank=rank).sort_values([*CELL, "rank", "value"])
        by_cell = rows.groupby(CELL, sort=False)
        cell, place = by_cell.ngroup().to_numpy(), by_cell.cumcount().to_numpy()
        ways, cells = np.bincount(cell), rows[place == 0]
        owner = self._items[["model", "cluster"]].iloc[locate(cells["item"], self._items.index)]
        block = owner.groupby(["model", "cluster"], dropna=False).ngroup().to_numpy()
        combined = pd.Series(ways, dtype=float).groupby(block).cumprod().to_numpy()

        def choosing(digit: np.ndarray) -> Flags:
            chosen = np.zeros(len(self._open), dtype=bool)
            chosen[rows.index[place == digit[cell]]] = True
            return chosen

        question = pd.factorize(cells["question"])[0]
        for pattern in range(min(2 ** (question.max() + 1), 8)):
            yield choosing(np.where(pattern >> (question % 3) & 1, ways - 1, 0))
        random = np.random.default_rng(0)
        for number in range(int(min(combined.max(), most))):
            counted = (number // np.minimum(combined / ways, most)).astype(np.intp) % ways
            yield choosing(np.where(combined <= most, counted, random.integers(ways)))

    def _rank(self, name: str, value: str) -> int:
        question = self._task.by_name[name]
        if question.is_set or value not in question.values:
            return len(question.picks(value))
        return question.values.index(value)


def _tied_votes(dataset: Dataset, tied: pd.DataFrame) -> pd.DataFrame:
    ratings = dataset.unjudged
    votes = ratings[among(ratings["item"], tied["item"])]
    votes = votes[(votes["kind"] == "human") & votes["value"].notna()]
    votes = votes.merge(tied.astype(votes[CELL].dtypes), on=CELL)
    if len(votes):
        turn = turn_order(ratings)[votes["rater"]].to_numpy()
        votes = votes.iloc[np.argsort(turn, kind="stable")].reset_index(drop=True)
    by_cell = votes.groupby(CELL, sort=False)["value"]
    place, voters = by_cell.cumcount(), by_cell.transform("size")
    votes = votes.assign(start=place / voters, end=(place + 1) / voters)
    return _on_tied_entries(dataset, votes)[[*CELL, "value", "start", "end"]]


def _on_tied_entries(dataset: Dataset, votes: pd.DataFrame) -> pd.DataFrame:
    """A vote on a set settles only its tied entries. An adjudicator may pick none, or all."""
    sets = votes[votes["tied"].notna()]
    if sets.empty:
        return votes
    ends = sets.drop_duplicates(CELL).assign(start=0.0, end=0.0)
    sets = pd.concat([sets, ends.assign(value=ends["agreed"]), ends.assign(value=ends["tied"])])

    @cache
    def whole(name: str, agreed: str, tied: str, vote: str) -> str:
        question = dataset.task.by_name[name]
        return partly_of(question, agreed, tied).read_as(question, vote)

    cells = sets[["question", "agreed", "tied", "value"]].to_numpy().tolist()
    read = sets.assign(value=[whole(*cell) for cell in cells])
    return pd.concat([votes[votes["tied"].isna()], read], ignore_index=True)


def _split_means(dataset: Dataset, gold: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gold that is on its scale, and the rest as shares of the values on either side."""
    kept, found = np.ones(len(gold), dtype=bool), []
    for question in dataset.task.questions:
        if question.level == "nominal" or not question.numbers:
            continue
        off = (
            (gold["question"] == question.name) & ~gold["value"].isin(question.values)
        ).to_numpy()
        if off.any():
            kept &= ~off
            scores = gold["value"][off].to_numpy(dtype=float)
            shares = neighbour_shares(scores, np.array(question.numbers))
            row, label = np.nonzero(shares)
            end = shares.cumsum(axis=1)[row, label]
            values = np.array(question.values)[label]
            found.append(
                gold[off].iloc[row].assign(value=values, start=end - shares[row, label], end=end)
            )
    return gold[kept], pd.concat(found) if found else gold[:0]


class _Sum:
    """One metric over the readings, on the units that some reading has rated."""

    def __init__(self, observed: Observed) -> None:
        self._conditional = observed.given is not None
        self._seen = np.zeros(len(observed.values), dtype=bool)
        self._rows: Ints = np.zeros(0, dtype=np.intp)
        self._sums = np.array([_UNRATED]).T

    def add(self, observed: Observed, weight: float) -> None:
        rated = observed.rated
        if (rated > self._seen).any():
            self._seen |= rated
            before, self._rows = self._rows, np.flatnonzero(self._seen)
            sums = np.repeat(self._sums[:, -1:], len(self._rows) + 1, axis=1)
            sums[:, np.searchsorted(self._rows, before)] = self._sums[:, :-1]
            self._sums = sums
        total, applies, weights, lowest, highest, always = self._sums[:, :-1]
        counts = rated = rated[self._rows]
        if observed.given is not None:
            counts = rated & (observed.given[self._rows] == 1)
        values: Floats = np.where(counts, observed.values[self._rows], np.nan)
        total += weight * np.where(counts, values, 0)
        applies += weight * counts
        weights += weight * rated
        lowest[:], highest[:] = np.fmin(lowest, values), np.fmax(highest, values)
        always *= counts | ~rated

    def truth(self, with_ends: bool) -> FewTruths:
        total, counted, weights, lowest, highest, always = self._sums
        rated = np.where(weights > 0, weights, np.nan)
        value = (total / np.where(counted > 0, counted, rated)).round(12)
        applies = (counted / rated).round(12) if self._conditional else None
        held = Truth(value, applies=applies)
        if with_ends:
            held = Truth(value, lowest.copy(), highest.copy(), applies, always > 0)
        return FewTruths(len(self._seen), self._rows, held)
