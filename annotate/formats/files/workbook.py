"""An xlsx workbook."""

import io
import re
from typing import Any

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import ChoiceError
from annotate.formats.files.archives import CHUNK_BYTES, ZIP_FAULTS, Archive, damaged
from annotate.formats.files.grid import grid_table
from annotate.formats.names import squash
from annotate.formats.records import Columns
from annotate.formats.table import Table, as_json, as_text
from annotate.options import option
from annotate.wording import listing

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")


class SheetsError(ChoiceError):
    """The workbook needs a choice among `sheets`, or the archive among its files."""

    def __init__(self, message: str, sizes: dict[str, int]) -> None:
        super().__init__(message, sheet=max(sizes, key=sizes.__getitem__))
        self.sheets = list(sizes)


def read_workbook(archive: Archive, data: bytes, columns: Columns) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_extent(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        filled = {n: rows for n in book.sheet_names if (rows := book.get_sheet_by_name(n).height)}
        sheet = book.get_sheet_by_name(_choose(filled, columns.sheet))
        grid = sheet.to_python(skip_empty_area=False)
    except (CalamineError, *ZIP_FAULTS):
        raise damaged("xlsx") from None
    return grid_table([[_text(cell) for cell in row] for row in grid], columns)


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else as_text(as_json(cell))


def _choose(sheets: dict[str, int], wanted: str | None) -> str:
    if not sheets:
        raise UserError("it is empty.")
    chosen = [name for name in sheets if wanted is None or squash(name) == squash(wanted)]
    if wanted in sheets or len(chosen) == 1:
        return wanted if wanted in sheets else chosen[0]
    problem = "it has several sheets" if wanted is None else f"it has no sheet {wanted!r}"
    raise SheetsError(f"{problem}. Choose one of {listing(sheets)} with {option('sheet')}.", sheets)


def _check_extent(archive: Archive) -> None:
    """The reader sets aside memory for each cell up to the farthest, however few are filled."""
    for name in archive.namelist():
        rows, letters, tail = 0, {b"A"}, b""
        with archive.open(name) as member:
            while chunk := member.read(CHUNK_BYTES):
                cells = _FILLED_CELL.findall(tail + chunk)
                rows = max([rows, *(int(row) for _, row in cells)])
                letters.update(column for column, _ in cells)
                tail = chunk[-200:]
        limits.check_shape(rows, max(map(_column_number, letters)))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[:-6:-1]))
