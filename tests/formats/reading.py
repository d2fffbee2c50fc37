"""Read small files that are written out in the tests."""

import json
from pathlib import Path

import pytest

from annotate.errors import UserError
from annotate.formats import Columns, read_batch
from annotate.tasks import load_task

DATA = Path(__file__).parent / "data"
"""Written by argilla 2.8.0 and inspect-ai 0.3.298, from made-up items and scripted answers."""


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def read(source, name="file", task=None, **columns):
    if isinstance(source, Path):
        source, name = source.read_bytes(), source.name
    data = source.encode() if isinstance(source, str) else source
    task = load_task(task) if isinstance(task, str) else task
    return read_batch(data, name, task, Columns(**columns))


def refusal(source, name="file", task=None, **columns):
    with pytest.raises(UserError) as caught:
        read(source, name, task, **columns)
    return str(caught.value)


def values(batch, *keys):
    """Each rating's value, None if invalid, by `keys` (item and rater, unless given)."""
    ratings = batch.ratings.astype(object).where(batch.ratings.notna(), None)
    return {
        tuple(row[key] for key in keys or ("item", "rater")): row["value"]
        for row in ratings.to_dict("records")
    }


def summary(batch):
    items = [(i.key, i.model, i.cluster, i.content, i.metadata) for i in batch.items]
    return batch.task, items, values(batch, "item", "part", "question", "rater", "kind")
