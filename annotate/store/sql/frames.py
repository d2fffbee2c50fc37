"""A large result as a DataFrame, without a Python object for each cell.

The database writes each column as one JSON array and Arrow parses it. Neither holds the
interpreter's lock, so annotators' saves go on meanwhile.
"""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import json as arrow_json
from sqlalchemy import Float, Integer, Select, Text, cast, func, select
from sqlmodel import Session


def fetch_frame(session: Session, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """For integers, texts and floats. SQLite gives a float only 15 digits here."""
    columns = query.subquery().columns
    is_sqlite = session.connection().dialect.name == "sqlite"
    gather = func.json_group_array if is_sqlite else func.json_agg
    arrays = select(*(cast(gather(column), Text) for column in columns))
    texts = session.connection().execute(arrays).one()
    return pd.DataFrame(
        {
            column.name: _parse(text or "[]", _arrow_type(column.type))
            for column, text in zip(columns, texts, strict=True)
        }
    )


def _arrow_type(sql_type: object) -> Any:
    if isinstance(sql_type, Integer):
        return pa.int64()
    return pa.float64() if isinstance(sql_type, Float) else pa.large_string()


def _parse(array: str, cell: Any) -> "pd.Series[Any]":
    found = _constant(array, cell) or _split(array, cell) or _parsed(array, cell)
    cells: pd.Series[Any] = found.to_pandas()
    return cells


def _constant(array: str, cell: Any) -> Any:
    """A column with one value throughout needs no parsing. None for any other."""
    if array == "[]":
        return None
    value, end = json.JSONDecoder().raw_decode(array, 1)
    again = f",{array[1:end]}"
    repeats, rest = divmod(len(array) - end - 1, len(again))
    if rest or not array.startswith(again * repeats, end):
        return None
    return pa.repeat(pa.scalar(value, cell), repeats + 1)


def _split(array: str, cell: Any) -> Any:
    """Whole numbers, or texts without escapes, at a third of the parser's cost. Else None."""
    # PostgreSQL puts a space after each comma.
    if array == "[]" or cell == pa.float64() or any(m in array for m in ("\\", "null", ", ")):
        return None
    inside, between = (array[1:-1], ",") if cell == pa.int64() else (array[2:-2], '","')
    return compute.split_pattern(pa.array([inside], pa.large_string()), between).values.cast(cell)


def _parsed(array: str, cell: Any) -> Any:
    document = f'{{"cells": {array}}}\n'.encode()
    table = arrow_json.read_json(
        pa.BufferReader(document),
        arrow_json.ReadOptions(use_threads=False, block_size=len(document) + 1),
        arrow_json.ParseOptions(explicit_schema=pa.schema({"cells": pa.list_(cell)})),
    )
    return table["cells"].chunk(0).values
