"""The result of an analysis: the command's JSON, which also makes tables and documents."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_file
from annotate.reports.layout.document import Block, Callout, Report, Sketch, without_charts
from annotate.reports.layout.escaping import one_line
from annotate.reports.layout.exhibits import FORMATS, Exhibit, exhibit, exhibits, report_latex
from annotate.reports.layout.html_page import html_page, notebook_html
from annotate.reports.layout.tables import Table
from annotate.stats.estimate import INLINE, Estimate
from annotate.wording import listing

__all__ = [
    "Block",
    "Callout",
    "Report",
    "Result",
    "Sketch",
    "Table",
    "estimates_frame",
    "frame_of",
    "one_line",
    "without_charts",
]

Row = dict[str, Any]
ESTIMATE = {
    "value": "float64",
    "low": "float64",
    "high": "float64",
    "n": "int64",
    "reason": "str",
    "scope": "str",
}
_OWN_COLUMNS = {"questions": "question", "options": "option", "judges": "judge"}


class Result(dict[str, Any]):
    """Holds an analysis as the dict that its command prints with `--json`.

    In a notebook it shows as tables. The dict and its frames name people. Its documents, tables
    and figures use pseudonyms, unless they are given `real_names`.

    Args:
        values: The command's JSON.
        report: The tables and figures, or a function that makes them when they are first needed.
        statistics: The typed result that `values` came from.
        frames: A function for each table of `to_frame`, by name. The first is the default.
    """

    _disguised: Callable[[], Result] | Result | None = None

    def __init__(
        self,
        values: dict[str, Any],
        report: Report | Callable[[], Report],
        statistics: Any = None,
        frames: Mapping[str, Callable[[], pd.DataFrame]] | None = None,
    ) -> None:
        super().__init__(values)
        self._report, self.statistics = report, statistics
        self._frames = frames or {"estimates": lambda: estimates_frame(statistics)}

    @property
    def report(self) -> Report:
        """The tables and figures, which are made on first use."""
        if callable(self._report):
            self._report = self._report()
        return self._report

    def for_saving(self, real_names: bool = False) -> Result:
        """Return the same figures with pseudonyms, if they are a study's.

        Args:
            real_names: Return this result as it is.
        """
        if real_names or self._disguised is None:
            return self
        if callable(self._disguised):
            self._disguised = self._disguised()
        return self._disguised

    def save_as(self, disguised: Callable[[], Result]) -> None:
        """Set how `for_saving` gets its result. A study calls this on each result that it returns.

        Args:
            disguised: Works the result out again, with pseudonyms.
        """
        self._disguised = disguised

    def with_provenance(self, change: Callable[[str], str]) -> Result:
        """Return a copy whose report has another statement of where the data comes from.

        Args:
            change: Turns the present statement into the new one.
        """
        other = copy(self)
        other._report = replace(self.report, provenance=change(self.report.provenance))
        other._disguised = None
        return other

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """Return a row for each estimate, with its interval, its `n`, or the `reason` for none.

        Args:
            table: One of the other tables that the method describes, such as an audit's `verdicts`.

        Example:
            >>> verdicts = study.audit().to_frame("verdicts")
            >>> list(verdicts["judge"])
            ['llm']
        """
        if table is not None and table not in self._frames:
            raise UserError(f"There is no table {table!r}. Choose from {listing(self._frames)}.")
        return self._frames[table or next(iter(self._frames))]()

    def exhibits(self, *, real_names: bool = False) -> dict[str, Exhibit]:
        """Return every table and figure, by name.

        Args:
            real_names: Name people, instead of using pseudonyms.
        """
        return exhibits(self.for_saving(real_names).report)

    def exhibit(self, name: str, *, real_names: bool = False) -> Exhibit:
        """Return one table or figure, which shows in a notebook and has `save("table.tex")`.

        Args:
            name: Its key in `exhibits()`.
            real_names: Name people, instead of using pseudonyms.
        """
        return exhibit(self.for_saving(real_names).report, name)

    def to_html(self, *, real_names: bool = False) -> str:
        """Return the report as one HTML page with its plots, which opens offline.

        Args:
            real_names: Name people, instead of using pseudonyms.
        """
        return html_page(self.for_saving(real_names).report)

    def to_markdown(self, *, real_names: bool = False) -> str:
        """Return the report as Markdown.

        Args:
            real_names: Name people, instead of using pseudonyms.
        """
        return self.for_saving(real_names).report.markdown()

    def to_latex(self, *, real_names: bool = False) -> str:
        """Return the report's tables as LaTeX.

        Args:
            real_names: Name people, instead of using pseudonyms.
        """
        return report_latex(self.for_saving(real_names).report)

    def write(
        self, *, only: str | None = None, real_names: bool = False, **files: str | Path | BinaryIO
    ) -> None:
        """Write the report in several formats. If one of them does not apply, none is written.

        Args:
            only: Write just this table or figure, by its key in `exhibits()`.
            real_names: Name people, instead of using pseudonyms.
            **files: A path or an open binary file for `html`, `markdown` or `latex`, and with
                `only` also for `csv`, `pdf` or `svg`.

        Example:
            >>> study.agreement().write(markdown="agreement.md", latex="agreement.tex")
        """
        if only is not None:
            chosen = self.exhibit(only, real_names=real_names)
            made = {form: chosen.to_bytes(form) for form in files}
        elif unknown := files.keys() - FORMATS.keys():
            raise UserError(f"A whole report is {listing(FORMATS)}, not {min(unknown)!r}.")
        else:
            report = self.for_saving(real_names).report
            made = {form: FORMATS[form](report).encode() for form in files}
        for form, target in files.items():
            if isinstance(target, str | Path):
                with atomic_file(Path(target).expanduser()) as file:
                    file.write(made[form])
            else:
                target.write(made[form])

    def _repr_html_(self) -> str:
        return notebook_html(self.report)


def frame_of(rows: list[Row], names: list[str]) -> pd.DataFrame:
    """Make a table with the text columns `names` and an estimate's columns, even with no rows."""
    types = dict.fromkeys(names, "str") | ESTIMATE
    blank = dict.fromkeys([*names, "reason", "scope"], "")
    return pd.DataFrame([blank | row for row in rows], columns=list(types)).astype(types)


def estimates_frame(statistics: Any) -> pd.DataFrame:
    """List every estimate in nested results. `of` is its label, group, person or pair."""
    return frame_of(list(_estimates(statistics)), [*_OWN_COLUMNS.values(), "statistic", "of"])


def _estimates(value: Any, names: tuple[str, ...] = (), of: tuple[str, ...] = ()) -> Iterator[Row]:
    if isinstance(value, Estimate):
        yield {"statistic": ".".join(names), "of": " / ".join(of)} | value.to_json()
    elif is_dataclass(value):
        for entry in (entry for entry in fields(value) if entry.repr):
            inner = getattr(value, entry.name)
            if entry.name in _OWN_COLUMNS and isinstance(inner, dict):
                for key, own in inner.items():
                    place = {_OWN_COLUMNS[entry.name]: key}
                    yield from (place | row for row in _estimates(own, names, of))
            elif entry.metadata != INLINE:
                yield from _estimates(inner, (*names, entry.name), of)
            elif isinstance(inner, dict):
                for key, own in inner.items():
                    yield from _estimates(own, (*names, key), of)
            else:
                yield from _estimates(inner, names, of)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _estimates(inner, names, (*of, str(key)))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            pair = (inner.first, inner.second) if hasattr(inner, "second") else (str(index),)
            yield from _estimates(inner, names, (*of, *pair))
