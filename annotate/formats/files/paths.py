"""Values inside a cell, named by a path such as `response.choices.0.text`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from annotate.formats import limits
from annotate.formats.files.json_text import RecordsError, record_paths
from annotate.formats.json_values import is_records
from annotate.formats.table import (
    EVERY,
    Row,
    Table,
    as_cells,
    opened_json,
)
from annotate.options import option
from annotate.wording import counted, listing


def with_paths(table: Table, names: Iterable[str]) -> Table:
    """The table with a column for each name that leads somewhere inside its cells."""
    added = {}
    for name in names:
        if name not in table.cells and (root := root_of(table, name)):
            steps = name[len(root) + 1 :].split(".")
            values = [_follow(cell, steps) for cell in table.cells[root]]
            if any(value not in (None, []) for value in values):
                added[name] = as_cells(values)
    return replace(table, cells=table.cells | added)


def root_of(table: Table, path: str) -> str | None:
    """The column that a path starts in. Its name may have dots of its own."""
    return max((c for c in table.cells if path.startswith(f"{c}.")), key=len, default=None)


def nested_records(table: Table) -> list[str]:
    """The paths of the lists of records in the first row."""
    return record_paths({name: opened_json(cells[0]) for name, cells in table.cells.items()})


def spread_records(table: Table, path: str) -> Table:
    """A row for each record in the lists at `path`, which also gets its parent's other columns."""
    if (root := path if path in table.cells else root_of(table, path)) is None:
        raise _no_records(table, path)
    steps = path.removeprefix(root).split(".")[1:]
    records: list[Row] = []
    parents: list[int] = []
    for position, cell in enumerate(table.cells[root]):
        own = list(_records(cell, steps, {}))
        records += own
        parents += [position] * len(own)
        limits.check_shape(len(records), len(table.cells))
    if not records:
        raise _no_records(table, path)
    if empty := len(table) - len(set(parents)):
        table.warnings.append(f"Left out {counted(empty, table.unit)} with nothing at {path!r}.")
    outer = table.without([root]).take(np.array(parents, dtype=np.intp))
    inner = Table.of_rows(records).cells
    # A record's `id` is not its item's, so the parent keeps the plain name.
    own_cells = {f"{path}.{n}" if n in outer.cells else n: cells for n, cells in inner.items()}
    return replace(outer, cells=outer.cells | own_cells)


def _no_records(table: Table, path: str) -> RecordsError:
    paths = nested_records(table)
    remedy = f"Choose one of {listing(paths)} with" if paths else "Leave out"
    return RecordsError(f"it has no records at {path!r}. {remedy} {option('records')}.", paths)


def _records(value: Any, steps: list[str], inherited: Row) -> Iterator[Row]:
    value = opened_json(value)
    if not steps:
        if isinstance(value, dict) and is_records(list(value.values())):
            yield from (inherited | {"key": key} | entry for key, entry in value.items())
        elif isinstance(value, list):
            yield from (inherited | entry for entry in value if isinstance(entry, dict))
    elif isinstance(value, list) and not steps[0].isdecimal():
        steps = steps[steps[0] == EVERY :] or steps
        for entry in value:
            if isinstance(entry, dict):
                beside = {key: cell for key, cell in entry.items() if key != steps[0]}
                yield from _records(entry, steps, inherited | beside)
    elif (inner := _follow(value, steps[:1])) is not None:
        yield from _records(inner, steps[1:], inherited)


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    value = opened_json(value)
    if steps[0] == EVERY and isinstance(value, dict):
        return {key: _follow(entry, steps[1:]) for key, entry in value.items()}
    if isinstance(value, dict):
        keys = ((".".join(steps[:end]), end) for end in range(len(steps), 0, -1))
        return next((_follow(value[key], steps[end:]) for key, end in keys if key in value), None)
    if not isinstance(value, list):
        return None
    if steps[0] == EVERY:
        return [_follow(entry, steps[1:]) for entry in value]
    is_index = steps[0].removeprefix("-").isdecimal() and len(steps[0]) < 10
    if is_index and -len(value) <= int(steps[0]) < len(value):
        return _follow(value[int(steps[0])], steps[1:])
    return None
