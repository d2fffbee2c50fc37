"""Any file as rows and columns, before their meaning is known."""

import json
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.hashing import text_hash
from annotate.formats.json_values import is_records, parse_json, unfenced
from annotate.formats.names import EXPORT_MARKS, USUAL_NAMES, squash
from annotate.options import option
from annotate.wording import listing

Cells = NDArray[np.object_]
Positions = NDArray[np.intp]
Row = dict[str, Any]

EVERY = "*"
"""In a path, stands for each entry of a list or an object."""
_SAMPLE_ROWS, _MOST_PATHS, _MOST_ENTRIES = 20, 200, 3


@dataclass
class Table:
    cells: dict[str, Cells]
    """By column. A cell is a JSON value; None where the row lacks it."""
    numbers: Positions
    """Each row's number, as the user sees it in the file."""
    unit: str = "row"
    envelope: Row = field(default_factory=dict)
    """What a JSON file holds beside its list of records."""
    warnings: list[str] = field(default_factory=list)
    encoding: str = ""

    @classmethod
    def of_rows(
        cls, rows: Sequence[Row], numbers: Iterable[int] | None = None, unit: str = "row"
    ) -> "Table":
        names = dict.fromkeys(name for row in rows for name in row)
        limits.check_shape(len(rows), len(names))
        cells = {name: as_cells([row.get(name) for row in rows]) for name in names}
        numbers = range(1, len(rows) + 1) if numbers is None else numbers
        return cls(cells, np.fromiter(numbers, np.intp), unit)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        names = [str(name) for name in frame.columns]
        check_distinct(names)
        cells = {name: _frame_cells(frame.iloc[:, index]) for index, name in enumerate(names)}
        return cls(cells, np.arange(1, len(frame) + 1))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def is_export(self) -> bool:
        return self.has(*EXPORT_MARKS)

    def place(self, position: int | np.integer[Any]) -> str:
        return f"{self.unit} {self.numbers[position]}"

    def places(self) -> "pd.Series[str]":
        return f"{self.unit} " + pd.Series(self.numbers, dtype="int64[pyarrow]").astype("str")

    def has(self, *names: str) -> bool:
        return all(self.find(name) for name in names)

    def find(self, *names: str) -> str | None:
        """The column with the first of `names` that the table has."""
        spelled = _by_spelling(tuple(self.cells))
        for name in names:
            found = spelled.get(squash(name), [])
            if len(found) > 1:
                raise UserError(f"the columns {listing(found)} have the same name. Rename one.")
            if found:
                return found[0]
        return None

    def named(self, name: str) -> str | None:
        """The column that the user means by `name`, if there is one."""
        return name if name in self.cells else self.find(name)

    def require(self, name: str) -> str:
        """The column that the user asked for."""
        column = self.named(name)
        if column is None:
            raise UserError(f"there is no column {name!r}. It has {described(self)}.")
        return column

    def texts(self, column: str | None) -> Cells:
        """A column's text exactly, and "" where there is none."""
        if column is None:
            return np.full(len(self), "", dtype=object)
        cells = self.cells[column]
        if pd.api.types.infer_dtype(cells, skipna=False) == "string":
            return cells
        return as_cells([as_text(cell) for cell in cells])

    def names(self, column: str | None) -> Cells:
        """A column of ids or names, without the spaces around them."""
        if column is None:
            return self.texts(None)
        codes, distinct = distinct_texts(self.texts(column))
        names = [unicodedata.normalize("NFC", name.strip()) for name in distinct]
        for code, name in enumerate(names):
            if len(name) > limits.MAX_NAME_CHARACTERS or "\0" in name:
                raise UserError(
                    f"{self.place(np.argmax(codes == code))}: {column!r} should hold a name or id "
                    f"of at most {limits.MAX_NAME_CHARACTERS} characters, not {name[:40]!r}... "
                    f"If it is an item's text, name it with {option('field', f'prompt={column}')} "
                    f"or {option('field', f'response={column}')} instead."
                )
        return as_cells(names)[codes]

    def ids(self, column: str) -> Cells:
        """As `names`, but a text that is too long for an id stands for itself by its hash."""
        if squash(column) in map(squash, (*USUAL_NAMES["item"], "source_id")):
            return self.names(column)
        codes, distinct = distinct_texts(self.texts(column))
        texts = (unicodedata.normalize("NFC", text.strip()) for text in distinct)
        limit = limits.MAX_NAME_CHARACTERS
        return as_cells([text_hash(t) if len(t) > limit or "\0" in t else t for t in texts])[codes]

    def rows(self, *spellings: str) -> Iterator[tuple[str, Row]]:
        """Each row's place and cells; a column named like one of `spellings` gets that name."""
        renamed = {self.find(name): name for name in spellings}
        names = [renamed.get(column, column) for column in self.cells]
        for position, cells in enumerate(zip(*self.cells.values(), strict=True)):
            pairs = zip(names, cells, strict=True)
            yield self.place(position), {name: cell for name, cell in pairs if cell is not None}

    def with_rows(self, rows: Sequence[Row], origins: Sequence[int] | None = None) -> "Table":
        """Other rows, which stand where this table's rows at `origins` stood."""
        numbers = self.numbers if origins is None else self.numbers[list(origins)]
        return replace(self, cells=Table.of_rows(rows).cells, numbers=numbers)

    def take(self, positions: Positions) -> "Table":
        cells = {name: column[positions] for name, column in self.cells.items()}
        return replace(self, cells=cells, numbers=self.numbers[positions])

    def without(self, columns: Iterable[str | None]) -> "Table":
        dropped = set(columns)
        return replace(self, cells={k: v for k, v in self.cells.items() if k not in dropped})


@lru_cache(maxsize=16)
def _by_spelling(columns: tuple[str, ...]) -> dict[str, list[str]]:
    """Kept, since a table of 2,000 columns is searched several times for each of them."""
    spelled: dict[str, list[str]] = {}
    for column in columns:
        spelled.setdefault(squash(column), []).append(column)
    return spelled


def as_cells(values: Sequence[Any]) -> Cells:
    return np.fromiter(values, dtype=object, count=len(values))


def distinct_texts(texts: Cells) -> tuple[Positions, list[str]]:
    """Each text's number, and the texts in order of appearance."""
    encoded = pa.array(texts, pa.large_string()).dictionary_encode()
    return encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.to_pylist()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return json.dumps(cell, ensure_ascii=False)


def as_json(value: Any) -> Any:
    """A value from a spreadsheet, Parquet or pandas, in the types that JSON has."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): as_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(entry) for entry in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, date | time | timedelta | Decimal):
        return str(value)
    return value if isinstance(value, str | int) else str(value)


def check_distinct(names: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise UserError(f"two columns are called {name!r}. Rename one.")
        seen.add(name)


def _frame_cells(column: "pd.Series[Any]") -> Cells:
    cells = column.to_numpy(dtype=object)
    if pd.api.types.infer_dtype(cells, skipna=False) in ("string", "integer"):
        return cells
    return as_cells([as_json(cell) for cell in cells])


def leaf_paths(table: Table) -> list[str]:
    """The paths that the first rows offer."""
    found: dict[str, None] = {}
    for column, cells in table.cells.items():
        for cell in cells[:_SAMPLE_ROWS]:
            if isinstance(value := opened_json(cell), dict) or is_records(value):
                found |= dict.fromkeys(_leaves(value, column))
    return [path for path in found if path not in table.cells][:_MOST_PATHS]


def described(table: Table) -> str:
    """What a table holds, for a message that asks the user to name something in it."""
    paths = leaf_paths(table)
    inside = f", and inside them {listing(paths, 20)}" if paths else ""
    return listing(table.cells, 40) + inside


def opened_json(cell: Any) -> Any:
    """JSON that a cell holds as text, as a spreadsheet or a judge's reply does."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("{", "[", "```")):
        return cell
    try:
        return parse_json(unfenced(cell), "")
    except UserError:
        return cell


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from _leaves(entry, f"{path}.{key}")
    elif is_records(value):
        for index, entry in enumerate(value[:_MOST_ENTRIES]):
            yield from _leaves(entry, f"{path}.{index}")
        if len(value) > 1:
            yield from _leaves(value[0], f"{path}.{EVERY}")
    elif value is not None:
        yield path
