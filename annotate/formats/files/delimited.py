"""CSV and TSV, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.files.encoding import open_text
from annotate.formats.files.grid import (
    HEADER_SEARCH_ROWS,
    count_expected,
    expected_names,
    grid_table,
)
from annotate.formats.records import Columns
from annotate.formats.table import Table, as_cells

SEPARATORS = ",\t;|"
SAMPLE_CHARACTERS = 200_000
FORMULA = re.compile(r"'*(?:[\t\r]|[\s\ufeff\u200b]*+[=+\-@])")
"""An export puts an apostrophe before such text, so that a spreadsheet does not run it.

Some trim the white space before a formula."""

# A cell can hold a whole dialogue as JSON; the limit on each text is checked with the item.
csv.field_size_limit(10 * limits.MAX_TEXT_CHARACTERS)


def read_delimited(data: bytes, encoding: str, columns: Columns) -> Table:
    sample = open_text(data, encoding).read(SAMPLE_CHARACTERS)
    if re.search(r"[\0-\x08]", sample.partition("\n")[0][:200]):
        raise UserError("it is not a text file, nor xlsx or Parquet.")
    declared = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', sample, re.IGNORECASE)
    separator = declared[1] if declared else _find_separator(sample, columns)
    if separator not in SEPARATORS + ": ":
        raise UserError(f"row 1: {separator!r} cannot be the separator. Use a comma or a tab.")
    if data.count(separator.encode()) > limits.MAX_CELLS:
        limits.check_shape(limits.MAX_ROWS, limits.MAX_COLUMNS)
    grid = _parse(data, encoding, separator)
    table = grid_table(grid[1:], columns, 2) if declared else grid_table(grid, columns)
    if table.is_export:
        table.cells = {
            str(_unguarded(name)): as_cells([_unguarded(cell) for cell in cells])
            for name, cells in table.cells.items()
        }
    return table


def _unguarded(cell: str | None) -> str | None:
    return cell[1:] if cell and cell[0] == "'" and FORMULA.match(cell) else cell


def _find_separator(sample: str, columns: Columns) -> str:
    expected = expected_names(columns)

    def fit(separator: str) -> tuple[int, int, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
            rows.extend(islice(reader, HEADER_SEARCH_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        return max((count_expected(row, expected) for row in rows), default=0), count, width

    return max(SEPARATORS, key=fit)


def _parse(data: bytes, encoding: str, separator: str) -> list[list[str]]:
    text = open_text(data, encoding)
    # Some people type `a, "b, c"`. Elsewhere a space after the separator is part of the text.
    spaced = _is_spaced(text.readline(SAMPLE_CHARACTERS), separator)
    reader = csv.reader(
        open_text(data, encoding), delimiter=separator, strict=True, skipinitialspace=spaced
    )
    grid: list[list[str]] = []
    try:
        grid.extend(islice(reader, limits.MAX_ROWS + 1))
    except csv.Error as error:
        if (
            separator == "\t"
            and "field limit" not in str(error)
            and (plain := _unquoted(data, encoding))
        ):
            return plain
        if "field limit" in str(error):
            cause = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
        else:
            cause = (
                "a quoted cell is not closed properly. The file may be cut short; if not, put the "
                'whole cell in double quotes, and write each quote inside it twice ("")'
            )
        raise UserError(f"row {len(grid) + 1}: {cause}.") from None
    limits.check_shape(len(grid), 1)
    return grid


def _unquoted(data: bytes, encoding: str) -> list[list[str]]:
    """Many programs write TSV with no quoting, so that a text may begin with a quotation mark."""
    lines = islice(open_text(data, encoding), limits.MAX_ROWS + 1)
    grid = [line.rstrip("\r\n").split("\t") for line in lines]
    limits.check_shape(len(grid), 1)
    is_even = len({len(row) for row in grid if row != [""]}) == 1
    # A file that was cut off inside a quoted cell has even rows too.
    closes = any(
        c.startswith('"') and c.count('"') > 1 and not c.endswith('"') for r in grid for c in r
    )
    return grid if is_even and closes else []


def _is_spaced(header: str, separator: str) -> bool:
    return separator != "\t" and 0 < header.count(separator) == header.count(separator + " ")
