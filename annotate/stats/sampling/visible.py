"""All that can be seen of every item, labelled or not, and so can show a sample to be uneven."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from annotate.stats.core.columns import DESIGN_COLUMNS, coded
from annotate.stats.core.lookup import locate
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import Flags, Ints

MOST_VALUES = 1000
STRETCHES = 10
MOSTLY = 0.8
"""A judge that answered fewer of the items may itself have been run on a part that is uneven."""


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
