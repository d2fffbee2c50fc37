"""Find texts among many others. pandas' own `isin` takes seconds for 100,000 of them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from annotate.stats.estimate import Flags, Ints

MANY = 20_000


def locate(texts: "pd.Series[str] | pd.Index[str]", distinct: "pd.Index[str]") -> Ints:
    """Each text's position in `distinct`; -1 where it is missing or not there."""
    wanted, known = _arrow(texts), _arrow(distinct)
    if len(known) < MANY:
        return _positions(wanted, known)
    # The cost is in hashing many texts, so that is left out or done for the fewer.
    if 2 * len(wanted) < len(known):
        coded = wanted.dictionary_encode()
        code = _positions(known, coded.dictionary)
        place = np.full(len(coded.dictionary) + 1, -1)
        place[code[code >= 0]] = np.flatnonzero(code >= 0)
        return place.take(np.asarray(coded.indices.fill_null(-1), dtype=np.intp))
    if wanted.equals(known):
        return np.arange(len(known))
    runs = compute.run_end_encode(wanted)
    in_order = runs.values.equals(known)
    place = np.arange(len(known)) if in_order else _positions(runs.values, known)
    return place.repeat(np.diff(runs.run_ends.to_numpy(), prepend=0))


def among(
    texts: "pd.Series[str] | pd.Index[str]", others: "pd.Series[str] | pd.Index[str]"
) -> Flags:
    return _positions(_arrow(texts), _arrow(others)) >= 0


def _arrow(texts: "pd.Series[str] | pd.Index[str]") -> Any:
    found = pa.array(texts.astype("str").array)
    if isinstance(found, pa.ChunkedArray):
        return found.chunk(0) if found.num_chunks == 1 else found.combine_chunks()
    return found


def _positions(wanted: Any, known: Any) -> Ints:
    found = compute.index_in(wanted, known, skip_nulls=True)
    return np.asarray(found.fill_null(-1), dtype=np.intp)
