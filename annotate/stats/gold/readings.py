"""Ways to read tied votes, for figures that combine several answers.

A figure is averaged over readings in which each voter in turn settles every tie. That counts a tie
by its vote shares, and keeps each person's answers together, as a set's metric needs.
"""

import numpy as np
import pandas as pd

from annotate.stats.estimate import Floats

MOST = 256
BUDGET = 2_000_000
"""Items times readings. Only a large study with a large crowd gets shares that are rounded."""
FEWEST = 12


def most_readings(items: int) -> int:
    return int(np.clip(BUDGET // max(items, 1), FEWEST, MOST))


def turn_order(ratings: pd.DataFrame) -> "pd.Series[int]":
    """A number to sort each voter by. It comes from their votes, so no name bears on a figure."""
    votes = ratings[ratings["kind"] == "human"]
    marks = pd.util.hash_pandas_object(votes[["item", "part", "question", "value"]], index=False)
    return marks.groupby(votes["rater"].to_numpy()).sum()


def turns(starts: Floats, most: int) -> list[tuple[float, float]]:
    """A point in 0..1 for each reading, with its weight.

    Each tie shares out 0..1 among its votes, and `starts` is where each vote's share begins.
    """
    edges = np.unique(np.concatenate([starts.round(9), [0, 1]]))
    if len(edges) - 1 > most:
        edges = np.linspace(0, 1, most + 1)
    return list(zip(((edges[1:] + edges[:-1]) / 2).tolist(), np.diff(edges).tolist(), strict=True))
