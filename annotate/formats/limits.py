"""How much a file may hold. Each limit is far above real use, and is checked before the cost."""

from annotate.errors import UserError
from annotate.stats.panels.coding import MAX_LABELS

MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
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
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise UserError(f"it has more than the limit of {limit:,} {what}. Split it.")
