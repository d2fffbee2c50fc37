"""Small datasets for the statistics tests."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from annotate.stats.dataset import ORIGIN, RATING_COLUMNS, Dataset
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
    items[ORIGIN] = "random"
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


LEVELS = st.sampled_from(["nominal", "ordinal", "interval"])


@st.composite
def tables(draw, values, fewest=2, gaps=True):
    """A row of labels for each rater."""
    cell = st.sampled_from([*values, None] if gaps else values)
    items = draw(st.integers(3, 12))
    row = st.lists(cell, min_size=items, max_size=items)
    return draw(st.lists(row, min_size=fewest, max_size=4))


def noisy(items, raters, skill=0.85, shares=(0.5, 0.3, 0.2), seed=0):
    """True labels, and raters who give them with probability `skill` and otherwise guess."""
    random = np.random.default_rng(seed)
    truth = random.choice(len(shares), items, p=shares)
    guesses = random.choice(len(shares), (raters, items), p=shares)
    return truth, np.where(random.random((raters, items)) < skill, truth, guesses)
