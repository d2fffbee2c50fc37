"""Small datasets for the statistics tests."""

import numpy as np
import pandas as pd

from annotate.stats.dataset import RATING_COLUMNS, Dataset
from annotate.tasks import Task


def label_task(values, level="nominal"):
    options = [{"value": str(value)} for value in values]
    question = {"name": "label", "text": "Label", "level": level, "options": options}
    return Task.model_validate({"name": "labels", "questions": [question]})


def from_rows(task, rows, columns=None, **fields):
    """`rows` follow RATING_COLUMNS; `columns` holds item columns, each by item."""
    ratings = pd.DataFrame(rows, columns=RATING_COLUMNS, dtype="str")
    keys = pd.Index(ratings["item"].unique())
    items = pd.DataFrame({"cluster": keys, "model": "", "probability": np.nan}, index=keys)
    return Dataset(task, items.assign(**(columns or {})), ratings, **fields)


def from_table(people, judges=None, gold=None, values=None, level="nominal", **columns):
    """Each rater's labels in item order. None is a gap; a judge's "?" is an invalid answer."""
    if not isinstance(people, dict):
        people = {f"rater-{number}": labels for number, labels in enumerate(people, 1)}
    raters = [(name, "human", labels) for name, labels in people.items()]
    raters += [(name, "judge", labels) for name, labels in (judges or {}).items()]
    raters += [] if gold is None else [("gold", "gold", gold)]
    rows = [
        (str(item), "", "label", name, kind, None if label == "?" else str(label))
        for name, kind, labels in raters
        for item, label in enumerate(labels)
        if label is not None
    ]
    values = values or sorted({row[-1] for row in rows if row[4] != "judge"}) or ["a"]
    by_item = {
        name: pd.Series(list(column), index=[str(item) for item in range(len(column))])
        for name, column in columns.items()
    }
    return from_rows(label_task(values, level), rows, by_item)
