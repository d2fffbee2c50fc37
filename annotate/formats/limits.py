"""How much a file may hold. Each limit is far above real use, and is checked before the cost."""

from annotate.errors import UserError
from annotate.stats.panels.coding import MAX_LABELS

MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_EXPORT_COLUMNS = 16_384
"""Wide gold has two for each label, and its columns need no working out. A workbook holds these."""
MAX_CELLS = 30_000_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_NAME_CHARACTERS = 200
MAX_TURNS = 1_000
MAX_NESTING = 50
MAX_SCALE_VALUES = MAX_LABELS
"""Of a scale that is made from a file: as many as agreement and the audit take."""
MAX_SET_OPTIONS = 10_000


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Split it."
        )


def check_shape(rows: int, columns: int) -> None:
    """Before a file is read, when it may yet turn out to be an export."""
    _check(rows, MAX_ROWS, "rows")
    check_columns(columns, is_export=rows * columns <= MAX_CELLS)
    _check(rows * columns, MAX_CELLS, "cells")


def check_columns(columns: int, *, is_export: bool) -> None:
    if columns > MAX_EXPORT_COLUMNS or not is_export:
        _check(columns, MAX_COLUMNS, "columns")


def _check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UserError(f"it has more than the limit of {limit:,} {what}. Split it.")
