"""What the methods give back: the commands' JSON, which also shows itself and makes a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from annotate.errors import UserError
from annotate.wording import listing

if TYPE_CHECKING:
    import pandas as pd

    from annotate.reports.layout.document import Report
    from annotate.reports.layout.exhibits import Exhibit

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
    """What the command prints with `--json`. In a notebook it shows as tables.

    It names people, as the researcher's own screen does. What it saves does not, unless it is
    given `real_names`.
    """

    _disguised: Callable[[], Result] | Result | None = None

    def __init__(
        self,
        values: dict[str, Any],
        report: Report | Callable[[], Report],
        statistics: Any = None,
        frames: Mapping[str, Callable[[], pd.DataFrame]] | None = None,
    ) -> None:
        """`statistics` is the typed result. The first of `frames` is the default table."""
        super().__init__(values)
        self._report, self.statistics = report, statistics
        self._frames = frames or {"estimates": lambda: estimates_frame(statistics)}

    @property
    def report(self) -> Report:
        """Made when first needed."""
        if callable(self._report):
            self._report = self._report()
        return self._report

    def for_saving(self, real_names: bool = False) -> Result:
        """The same figures, with pseudonyms if they are a study's."""
        if real_names or self._disguised is None:
            return self
        if callable(self._disguised):
            self._disguised = self._disguised()
        return self._disguised

    def save_as(self, disguised: Callable[[], Result]) -> None:
        self._disguised = disguised

    def with_provenance(self, change: Callable[[str], str]) -> Result:
        other = copy(self)
        other._report = replace(self.report, provenance=change(self.report.provenance))
        other._disguised = None
        return other

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """A row for each estimate, with its interval, its `n` and the `reason` if it is missing."""
        if table is not None and table not in self._frames:
            raise UserError(f"There is no table {table!r}. Choose from {listing(self._frames)}.")
        return self._frames[table or next(iter(self._frames))]()

    def exhibits(self, *, real_names: bool = False) -> dict[str, Exhibit]:
        """Every table and figure, by name."""
        from annotate.reports.layout.exhibits import exhibits

        return exhibits(self.for_saving(real_names).report)

    def exhibit(self, name: str, *, real_names: bool = False) -> Exhibit:
        """One table or figure, which shows in a notebook and has `save("table.tex")`."""
        from annotate.reports.layout.exhibits import exhibit

        return exhibit(self.for_saving(real_names).report, name)

    def to_html(self, *, real_names: bool = False) -> str:
        """One page with the plots, which opens offline."""
        from annotate.reports.layout.html_page import html_page

        return html_page(self.for_saving(real_names).report)

    def to_markdown(self, *, real_names: bool = False) -> str:
        return self.for_saving(real_names).report.markdown()

    def to_latex(self, *, real_names: bool = False) -> str:
        return self.for_saving(real_names).report.latex()

    def _repr_html_(self) -> str:
        from annotate.reports.layout.html_page import notebook_html

        return notebook_html(self.report)


def frame_of(rows: list[Row], names: list[str]) -> pd.DataFrame:
    """Columns of text called `names`, then those of an estimate, with or without rows."""
    import pandas as pd

    types = dict.fromkeys(names, "str") | ESTIMATE
    blank = dict.fromkeys([*names, "reason", "scope"], "")
    return pd.DataFrame([blank | row for row in rows], columns=list(types)).astype(types)


def estimates_frame(statistics: Any) -> pd.DataFrame:
    """Every estimate in a nest of results. `of` is its label, group, person or pair."""
    return frame_of(list(_estimates(statistics)), [*_OWN_COLUMNS.values(), "statistic", "of"])


def _estimates(value: Any, names: tuple[str, ...] = (), of: tuple[str, ...] = ()) -> Iterator[Row]:
    from annotate.stats.estimate import INLINE, Estimate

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
