"""A table as CSV: unrounded numbers in columns of their own, and text that no spreadsheet runs."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from annotate.formats.writing.writers import WRITERS, Sheet
from annotate.reports.layout.tables import Cell, Ditto, Table, UncheckedCell, estimate_in, is_best

BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel reads UTF-8 as its local code page."""


def csv_table(table: Table, provenance: str = "") -> str:
    columns = [
        column
        for at, heading in enumerate(table.columns)
        for column in _columns(heading, [row[at] for row in table.rows])
    ]
    if provenance:
        columns.append(("Provenance", [provenance] * len(table.rows)))
    named: dict[str, list[Any]] = {}
    for heading, cells in columns:
        while heading in named:
            heading += "_"
        named[heading] = cells
    sheet = Sheet(dict.fromkeys(named, "text"), zip(*named.values(), strict=True), len(table.rows))
    WRITERS["csv"](sheet, buffer := io.BytesIO())
    text = buffer.getvalue().decode()
    return text if text.isascii() else BYTE_ORDER_MARK + text


def _columns(heading: str, cells: Sequence[Cell]) -> Iterator[tuple[str, list[Any]]]:
    estimates = [estimate_in(cell) for cell in cells]
    if not any(estimates):
        yield heading, [cell.meaning if isinstance(cell, Ditto) else cell for cell in cells]
        return
    heading = heading.removesuffix(" [95% interval]").rstrip("↑↓\N{NO-BREAK SPACE}")
    yield heading, [e.value if e else cell for e, cell in zip(estimates, cells, strict=True)]
    for part in ("low", "high", "n"):
        yield f"{heading} {part}", [e and getattr(e, part) for e in estimates]
    if any(map(is_best, cells)):
        yield f"{heading} best", [is_best(cell) for cell in cells]
    if any(unchecked := [isinstance(cell, UncheckedCell) for cell in cells]):
        yield f"{heading} unchecked", unchecked
        biases = [cell.bias if isinstance(cell, UncheckedCell) else None for cell in cells]
        for at, part in enumerate(("lowest", "highest")):
            yield f"{heading} {part} bias", [bias and bias[at] for bias in biases]
    if any(e and e.scope for e in estimates):
        yield f"{heading} scope", [e and e.scope for e in estimates]
    if any(e and e.reason for e in estimates):
        yield f"{heading} reason", [e and e.reason for e in estimates]
