"""The result of an action or a listing, which has no statistics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd


class Summary(dict[str, Any]):
    """A dict with the keys of the command's JSON, which prints as the command's text.

    Args:
        values: Its keys and values.
        text: What it prints as, which is also its attribute `text`.
        rows: The rows of its table. The default is one row of `values`.
        columns: The table's columns, so that a table with no rows still has them.
    """

    def __init__(
        self,
        values: Mapping[str, Any],
        text: str,
        rows: Sequence[Mapping[str, Any]] | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(values)
        self.text, self._rows = text, rows
        self._columns = list(columns) if columns else None

    def to_frame(self) -> pd.DataFrame:
        """Return it as a DataFrame, with a row for each thing that it lists.

        Example:
            >>> workspace.status().to_frame()["study"].tolist()
            ['pilot']
        """
        rows = [self] if self._rows is None else self._rows
        return pd.DataFrame([dict(row) for row in rows], columns=self._columns)

    def __repr__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text)

    def _repr_html_(self) -> str | None:
        return self.to_frame().to_html(index=False, max_rows=60) if self._rows else None


def listed(key: str, kind: type, records: Iterable[Any], text: str) -> Summary:
    """Make a summary that lists dataclasses of one `kind` under `key`."""
    rows = [asdict(record) for record in records]
    return Summary({key: rows}, text, rows, [entry.name for entry in fields(kind)])
