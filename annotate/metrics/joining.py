"""Models that people have not labelled yet, in a study whose other models they have."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from annotate.metrics.model import text_column
from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags
from annotate.stats.sampling.design import drawn, labelled_items, waves

OWN_SAMPLE = 60
"""Enough for a first corrected rate. `sample --width` plans for a narrower interval."""


@dataclass(frozen=True)
class NewModel:
    """How far a model has come on its way to a row like the others'."""

    model: str
    column: str
    """The item column that names it. In a study of pairs, that of the side that it is on most."""
    step: Literal["judge", "sample", "label"]
    """What it needs next."""
    judge: str | None
    """The judge that is to answer its items, at the step `judge`."""
    items: int
    """How many to draw, at the step `sample`; how many wait, at the others."""


def new_models(dataset: Dataset, judge: str | None = None) -> list[NewModel]:
    """`judge` is the table's. By default, it is the one that answered most labelled items."""
    labelled = labelled_items(dataset)
    unlabelled = unlabelled_models(dataset)
    if not unlabelled:
        return []
    items, ratings = dataset.items, dataset.ratings
    answers = ratings.loc[ratings["kind"] == "judge", ["item", "rater"]]
    if judge is None:
        checked = answers["rater"][among(answers["item"], items.index[labelled])].value_counts()
        newest_first = reversed(dataset.judge_titles)
        judge = max(newest_first, key=lambda name: checked.get(name, 0)) if len(checked) else None
    judged = among(items.index, answers["item"][answers["rater"] == judge])
    sampled, found = drawn(items) & ("sampled" in items), []
    for model in unlabelled:
        own = items_of(dataset, [model])
        counts = {str(side.name): int((side == model).sum()) for side in _sides(dataset)}
        column = max(counts, key=counts.__getitem__)
        if judge and (unjudged := int((own & ~judged).sum())):
            found.append(NewModel(model, column, "judge", judge, unjudged))
        elif waiting := int((own & sampled).sum()):
            found.append(NewModel(model, column, "label", None, waiting))
        else:
            found.append(NewModel(model, column, "sample", None, min(counts[column], OWN_SAMPLE)))
    return found


def unlabelled_models(dataset: Dataset) -> list[str]:
    """None while people have labelled nothing at all."""
    labelled = labelled_items(dataset)
    if not labelled.any():
        return []
    return sorted(_models_of(dataset, ~labelled) - _models_of(dataset, labelled) - {""})


def first_models(dataset: Dataset) -> set[str]:
    """Those that were there when people began, and that they have labelled."""
    return _models_of(dataset, waves(dataset.items) == 0) - {*unlabelled_models(dataset)}


def items_of(dataset: Dataset, models: list[str] | set[str]) -> Flags:
    found: Flags = np.logical_or.reduce([side.isin(models) for side in _sides(dataset)])
    return found


def _models_of(dataset: Dataset, rows: Flags) -> set[str]:
    return {model for side in _sides(dataset) for model in side[rows].unique()}


def _sides(dataset: Dataset) -> list["pd.Series[str]"]:
    columns = ["model"] if dataset.task.pair is None else ["model_a", "model_b"]
    return [text_column(dataset.items, column) for column in columns]
