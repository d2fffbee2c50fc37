"""A lasting split of items into dev, for tuning a judge's prompt, and test."""

import hashlib
from dataclasses import replace
from typing import Literal

from annotate.stats.dataset import Dataset

Split = Literal["dev", "test"]


def split_of(cluster: str) -> Split:
    """Half and half. It depends on the cluster's name alone, so new items move no old one."""
    # Salted, since a cluster's name is often itself a hash that orders the queue.
    return "dev" if hashlib.sha256(f"split:{cluster}".encode()).digest()[0] < 128 else "test"


def restrict(dataset: Dataset, split: Split) -> Dataset:
    clusters = dataset.items["cluster"]
    items = dataset.items[clusters.isin([c for c in clusters.unique() if split_of(c) == split])]
    return replace(
        dataset,
        items=items,
        ratings=dataset.ratings[dataset.ratings["item"].isin(items.index)],
        references=dataset.references[dataset.references["item"].isin(items.index)],
    )
