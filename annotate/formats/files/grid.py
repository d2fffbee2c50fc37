"""Find the table in a grid of cells: past a title, and without empty rows and columns."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import ChoiceError
from annotate.formats.names import USUAL_NAMES, squash
from annotate.formats.records import Columns
from annotate.formats.table import Table, as_text, check_distinct, is_blank
from annotate.options import option
from annotate.wording import counted, listing

HEADER_SEARCH_ROWS = 50
_SAMPLE_ROWS, _HEADING_WORDS = 2_000, 4
FENCE = re.compile(r"\s*```\w*\s*$")
"""Around a table that was copied from a chat or a README."""
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)


def expected_names(columns: Columns) -> set[str]:
    usual = [name for names in USUAL_NAMES.values() for name in names]
    return {squash(name) for name in (*usual, *columns.named)}


def count_expected(row: Sequence[Any], expected: set[str]) -> int:
    return len({squash(cell[:200]) for cell in row if isinstance(cell, str)} & expected)


def grid_table(grid: list[list[Any]], columns: Columns, first_number: int = 1) -> Table:
    """`first_number` is the number of the grid's first row in the file."""
    kept = [i for i, row in enumerate(grid) if row and (row[0].strip() or not _is_empty(row))]
    if len(kept) > 2 and FENCE.match(grid[kept[0]][0]) and FENCE.match(grid[kept[-1]][0]):
        kept = kept[1:-1]
    if not kept:
        raise UserError("it is empty.")
    if columns.header:
        width = max(len(grid[index]) for index in kept[:HEADER_SEARCH_ROWS])
        if len(columns.header) != width:
            raise UserError(
                f"it has {counted(width, 'column')}, and {option('header')} names "
                f"{len(columns.header)}."
            )
        grid, first_number = [list(columns.header), *grid], first_number - 1
        kept = [0, *(index + 1 for index in kept)]
    start = (
        0
        if columns.header
        else _header_position([grid[index] for index in kept[:HEADER_SEARCH_ROWS]], columns)
    )
    header = grid[kept[start]]
    warnings = []
    if not columns.header:
        _check_header(header, [grid[index] for index in kept[start + 1 :][:_SAMPLE_ROWS]], columns)
    if edge := _table_edge(header, [grid[index] for index in kept[start + 1 :]], columns):
        warnings.append(f"Left out what stands beside the table, from column {edge + 2} on.")
        grid, header = [row[:edge] for row in grid], header[:edge]
        kept = [*kept[: start + 1], *(n for n in kept[start + 1 :] if not _is_empty(grid[n]))]
    if start:
        warnings.append(
            f"Row {kept[start] + first_number} is taken as the header; what is above is left out."
        )
    body = [index for index in kept[start + 1 :] if grid[index] != header]
    if repeats := len(kept) - start - 1 - len(body):
        warnings.append(f"Left out {counted(repeats, 'row')} repeating the header.")
    if body and _is_summary(grid[body[-1]]):
        warnings.append(f"Left out row {body.pop() + first_number}, which sums up the others.")
    numbers = np.array(body, dtype=np.intp) + first_number
    rows = [grid[index] for index in body]
    limits.check_shape(len(rows), len(header))
    warnings += _even_out(rows, numbers.tolist(), header)
    flat = np.fromiter(chain.from_iterable(rows), object, len(rows) * len(header))
    cells = flat.reshape(len(rows), len(header))
    named = [
        (as_text(name).strip() or f"column {index + 1}", cells[:, index])
        for index, name in enumerate(header)
        if not (is_blank(name) and _is_empty(cells[:, index].tolist()))
    ]
    firsts = dict(reversed(named))
    # A column that was pasted in twice is one column.
    check_distinct([n for n, own in named if own is firsts[n] or (own != firsts[n]).any()])
    return Table(dict(named), numbers, warnings=warnings)


def _check_header(header: list[Any], rows: list[list[Any]], columns: Columns) -> None:
    """A row of data at the top would be lost as the columns' names."""
    rows = [row for row in rows if len(row) == len(header) and row != header]
    if len(header) < 2 or len(rows) < 3 or count_expected(header, expected_names(columns)):
        return
    below = [{cell.strip() for cell in cells} for cells in zip(*rows, strict=True)]
    pairs = [(name.strip(), cells) for name, cells in zip(header, below, strict=True)]
    if any(name and name in cells for name, cells in pairs) and all(
        name in cells or _is_like(name, cells) for name, cells in pairs
    ):
        raise ChoiceError(
            f"its first row looks like data: {listing(header, 5)}. Name its columns with "
            f"{option('header', 'A,B,C')}, or add a header.",
            header=tuple(f"column{number}" for number in range(1, len(header) + 1)),
        )


def _is_like(name: str, cells: set[str]) -> bool:
    """An id or a sentence, above others."""
    if len(name.split()) > _HEADING_WORDS:
        return True
    forms = {re.sub(r"\d+", "0", text) for text in cells}
    return bool(re.search(r"\d", name)) and (
        re.sub(r"\d+", "0", name) in forms or (len(name) > 7 and len(name) in map(len, cells))
    )


def _table_edge(header: list[Any], rows: list[list[Any]], columns: Columns) -> int | None:
    """The empty column beyond which a spreadsheet has a summary or notes, and no more labels."""
    names = [as_text(cell).strip() for cell in header]
    for edge in range(1, len(names) - 1):
        if names[edge] or not any(names[:edge]):
            continue
        if not all(is_blank(row[edge]) for row in rows if len(row) > edge):
            continue
        side = [row[edge + 1 :] for row in rows if not _is_empty(row[edge + 1 :])]
        if not side or 2 * len(side) > len(rows) + 1:
            continue
        beyond = (pair for pair in enumerate(names[edge + 1 :]) if pair[1] not in names[:edge])
        if any(_holds_data(name, at, side, columns) for at, name in beyond):
            continue
        inside = {cell for row in rows for cell in row[:edge]}
        cells = [cell for row in side for cell in row if not is_blank(cell)]
        if 2 * sum(cell in inside for cell in cells) <= len(cells):
            return edge
    return None


def _holds_data(name: str, at: int, side: list[list[Any]], columns: Columns) -> bool:
    """A column that was asked for by name, or whose few values repeat as labels do."""
    cells = [row[at] for row in side if len(row) > at and not is_blank(row[at])]
    repeats = len(cells) > 3 and 2 * len(set(cells)) <= len(cells)
    return bool(name) and (repeats or squash(name) in map(squash, columns.named))


def _is_empty(row: list[Any]) -> bool:
    return all(map(is_blank, row))


def _is_summary(row: list[Any]) -> bool:
    first, *rest = (cell.strip(" :") for cell in row if not is_blank(cell))
    return bool(_SUMMARY.fullmatch(first)) and all(re.fullmatch(r"[-\d.,% ]+", c) for c in rest)


def _header_position(rows: list[list[Any]], columns: Columns) -> int:
    """A title is narrower than the header, and the header has the most of the expected names."""
    expected = expected_names(columns)
    widths = [sum(not is_blank(cell) for cell in row) for row in rows]
    hits = [count_expected(row, expected) for row in rows]
    best = hits.index(max(hits))
    above = zip(widths[:best], hits, strict=False)
    if hits[best] and all(width < widths[best] or hit + 1 < hits[best] for width, hit in above):
        return best
    return next(index for index, width in enumerate(widths) if 2 * width > max(widths))


def _even_out(rows: list[list[Any]], numbers: list[int], header: list[Any]) -> list[str]:
    """Give each row the header's width, in place."""
    width = len(header)
    named = max(index for index, name in enumerate(header, 1) if not is_blank(name))
    if set(map(len, rows)) <= {width}:
        return []
    short = []
    for number, row in zip(numbers, rows, strict=True):
        if len(row) == width:
            continue
        if not _is_empty(row[width:]):
            raise UserError(
                f"row {number}: it has {len(row)} cells, but the header has {width}. "
                "Put text that holds the separator in double quotes."
            )
        if len(row) < named:
            short.append(number)
        row[:] = row[:width] + [None] * (width - len(row))
    if not short:
        return []
    return [
        f"Fewer cells than the header in {counted(len(short), 'row')}, first in row {short[0]}. "
        "The missing cells are taken to be the last ones, and empty."
    ]
