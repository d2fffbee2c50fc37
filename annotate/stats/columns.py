"""An item column as numbered groups."""

from typing import Any

import numpy as np
import pandas as pd

from annotate.stats.dataset import BLOCKED, ORIGIN, PRACTICE, WAVE, WITHDRAWN, WORTH
from annotate.stats.estimate import Ints

DESIGN_COLUMNS = (
    *("cluster", "probability", "reached", "sampled", "entries"),
    *(WAVE, PRACTICE, WITHDRAWN, ORIGIN, WORTH, BLOCKED),
)
"""The product's own bookkeeping, which groups and slices nothing."""
MAX_EXACT_NUMBERS = 12
"""A column with more different numbers than this is cut at its quartiles."""


def natural_order(text: str) -> tuple[str, int, str]:
    """Sorts `user_2` before `user_10`."""
    stem = text.rstrip("0123456789")
    return stem, len(text), text


def cell_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def coded(values: "pd.Series[Any]", limit: int, *, bins: bool) -> tuple[Ints, list[str]]:
    """Each item's position among the names, which are in order; -1 for a blank."""
    codes, distinct = pd.factorize(values)
    if bins and len(distinct) > MAX_EXACT_NUMBERS and (quartiles := _quartiles(codes, distinct)):
        return quartiles
    if len(distinct) > limit + 1:
        return np.full(len(values), -1), []
    texts = [cell_text(value) for value in distinct]
    names = sorted(set(texts) - {""}, key=natural_order)
    return np.append(pd.Index(names, dtype=object).get_indexer(pd.Index(texts, dtype=object)), -1)[
        codes
    ], names


def _quartiles(codes: Ints, distinct: pd.Index) -> tuple[Ints, list[str]] | None:
    """None unless every value is a number."""
    try:
        numbers = pd.to_numeric(pd.Series(distinct)).to_numpy(dtype=float)
    except (ValueError, TypeError):
        return None
    values = np.append(numbers, np.nan)[codes]
    known = np.isfinite(values)
    if not known.any():
        return None
    edges = np.unique(np.quantile(values[known], [0.25, 0.5, 0.75], method="lower"))
    quarter = np.where(known, np.searchsorted(edges, values), -1)
    rows = [quarter == code for code in np.unique(quarter[known])]
    return quarter, [f"{values[part].min():,.10g} to {values[part].max():,.10g}" for part in rows]
