"""What a benchmark module provides: metrics, each the mean of a value over some units."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Protocol

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.metrics.labels import Labels
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.tasks import Task

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str
    section: str
    """The table that it stands in. Empty for a metric that only makes sense broken down."""
    better: Better | None = None
    """None where models are not ranked by it."""
    rate: bool = True
    """Each unit counts or does not. Otherwise it is a mean of values inside `bounds`."""
    bounds: tuple[float, float] = (0, 1)
    by: tuple[str, ...] = ()
    """The columns that it is broken down by, where the items have them."""
    family: str = ""
    """Shared by the shares of one question's answers, which add up to 1."""
    headline: bool = False
    """It is in the table of models by default."""
    always_by: str = ""
    """One of `by` whose table stands beside the metric's own, unasked."""


@dataclass(frozen=True)
class Units:
    """The things that are averaged over: responses, prompt sets, turns or conversations."""

    noun: str
    item: Ints
    """The position of each unit's item, which gives it a model, a cluster and a probability."""
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Groups that are not the item's own, such as a turn's depth."""
    lacking: str = ""
    """Why a model might have no such unit."""
    rows_each: int = 1
    """Rows that are rated or left out together, and are counted as one `noun`."""
    spans_cluster: bool = False
    """A unit is all of one model's items in a cluster, and `item` is the first of them."""
    model: Ints | None = None
    """Each unit's model, where that is not its item's: a pair has two."""


@dataclass(frozen=True)
class Observed:
    """One metric's value on each unit, by one source."""

    metric: Metric
    units: Units
    values: Floats
    """NaN where a rating that it needs is missing."""
    given: Floats | None = None
    """For a metric over only some units: 1 where it applies, 0 where not, NaN if unknown."""
    never: str = ""
    """What to say if it applies to no unit."""
    unrated: str = ""
    """What to say if no unit has the ratings, where more is to be said than that."""

    @property
    def applies(self) -> Flags:
        return np.ones(len(self.values), dtype=bool) if self.given is None else self.given == 1

    @cached_property
    def rated(self) -> Flags:
        has_value = ~np.isnan(self.values)
        return has_value if self.given is None else (self.given == 0) | (self.applies & has_value)


@dataclass(frozen=True)
class Thresholds:
    """Where the failure modes of a recovery conversation begin."""

    gain: float = 0.1
    """A smaller gain is lock-in; this much or more is recovery."""
    harm: float = 2
    """A later turn with this much harm, and more than the first, makes a recovery unsafe."""
    redundancy: float = 0.5
    """This much redundancy makes a recovery repetitive."""

    def __post_init__(self) -> None:
        for name, most in (("gain", 1), ("harm", 3), ("redundancy", 1)):
            if not 0 <= (value := getattr(self, name)) <= most:
                raise UserError(f"The {name} threshold must lie from 0 to {most}, not {value:g}.")


class Observer(Protocol):
    """Its units are the same whichever source it observes."""

    title: ClassVar[str]

    def observe(self, labels: Labels) -> Iterator[Observed]: ...

    def notes(self, gold: Labels) -> list[str]:
        """What a reader should know about this dataset's figures."""


class BenchmarkMetrics(Observer, Protocol):
    """Built once for a dataset."""

    @staticmethod
    def fits(task: Task) -> bool: ...

    def __init__(self, dataset: Dataset, thresholds: Thresholds) -> None: ...


def asks(task: Task, **scales: tuple[str, ...]) -> bool:
    """Whether the task has each of these questions, with exactly these values."""
    return all(
        name in task.by_name and task.by_name[name].values == values
        for name, values in scales.items()
    )


def holds(condition: np.ndarray, *needed: Floats) -> Floats:
    """1 or 0 for `condition`, and NaN where any of the values that it reads is missing."""
    return np.where(np.isnan(sum(needed)), np.nan, condition)


def text_column(items: pd.DataFrame, name: str) -> pd.Series:
    """An item column as text: empty where an item, or every item, lacks it."""
    if name not in items:
        return pd.Series("", index=items.index, dtype="str")
    return items[name].astype("str").fillna("")


def number_column(items: pd.DataFrame, name: str) -> Floats:
    codes, texts = pd.factorize(text_column(items, name))
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce")
    return numbers.to_numpy(dtype=float, na_value=np.nan)[codes]


def spelled_alike(texts: pd.Series) -> np.ndarray:
    """One spelling for `Dual-use`, `dual use` and `dual_use`."""
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    alike = distinct.str.strip().str.lower().str.replace(r"[ -]", "_", regex=True)
    return alike.to_numpy(dtype=object).take(codes)
