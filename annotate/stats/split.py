"""A lasting split of items into dev, for tuning a judge's prompt, and test."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags

Split = Literal["dev", "test"]


def split_of(cluster: str) -> Split:
    """Half and half. It depends on the cluster's name alone, so new items move no old one."""
    # Salted, since a cluster's name is often itself a hash that orders the queue.
    return "dev" if hashlib.sha256(f"split:{cluster}".encode()).digest()[0] < 128 else "test"


def restrict(dataset: Dataset, split: Split) -> Dataset:
    def is_in_split(items: pd.DataFrame) -> Flags:
        return np.array([split_of(name) == split for name in items["cluster"].tolist()], dtype=bool)

    return keep_items(dataset, is_in_split)


def keep_items(dataset: Dataset, choose: Callable[[pd.DataFrame], Flags]) -> Dataset:
    def kept(one: Dataset) -> Dataset:
        items = one.items[choose(one.items)]
        return replace(
            one,
            items=items,
            ratings=one.ratings[among(one.ratings["item"], items.index)],
            references=one.references[among(one.references["item"], items.index)],
            probabilities=one.probabilities[among(one.probabilities["item"], items.index)],
        )

    return dataset.throughout(kept)
