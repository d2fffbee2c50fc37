"""A table of results that can be written as Markdown, LaTeX or HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Self

import pandas as pd

from annotate.reports.layout import escaping
from annotate.reports.layout.numbers import show
from annotate.stats.estimate import Estimate

__all__ = ["TABLE_STYLE", "Cell", "FigureCell", "Percent", "Table"]
TABLE_STYLE = """
.result-table { margin: 0 0 1rem; }
.result-table .scroll { overflow: auto; max-height: 44rem; }
.result-table table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
.result-table caption { caption-side: top; text-align: left; font-weight: 600; color: inherit;
  padding: 0 0 .3rem; }
.result-table th, .result-table td { text-align: left; vertical-align: top; font-size: .93rem;
  padding: .3rem 1.4rem .3rem 0; border-bottom: 1px solid #8884; }
.result-table th { font-weight: 600; vertical-align: bottom; border-bottom-color: #888; }
.result-table .note { font-size: .87rem; opacity: .8; margin: .4rem 0 0; max-width: 60rem; }
@media print { .result-table .scroll { overflow: visible; max-height: none; } }
"""


@dataclass(frozen=True)
class Percent:
    estimate: Estimate


@dataclass(frozen=True)
class Points(Percent):
    """A difference between two rates."""


class FigureCell(str):
    """An estimate as text, which keeps its numbers for the formats that want them.

    With a `count`, such as `n=19/26`, the value, the interval and the count each take a line.
    Where the estimate is missing, the table's own note must give the reason.
    """

    estimate: Estimate
    best: bool
    _shown_by: tuple[bool, str]

    def __new__(
        cls, estimate: Estimate, percent: bool = False, count: str = "", *, best: bool = False
    ) -> Self:
        text = show(estimate, percent)
        if count and (estimate.value is not None or estimate.covered):
            text = "\n".join([*text.replace("] (", "]\n(", 1).split(" ", 1), count])
        cell = super().__new__(cls, text)
        cell.estimate, cell.best, cell._shown_by = estimate, best, (percent, count)
        return cell

    def __getnewargs__(self) -> tuple[Any, ...]:
        """For copy and pickle."""
        return (self.estimate, *self._shown_by)


class Ditto(str):
    """A blank that stands for the cell above. A CSV file, which gets sorted, spells it out."""

    meaning: str

    def __new__(cls, meaning: str) -> Self:
        cell = super().__new__(cls, "")
        cell.meaning = meaning
        return cell


Cell = str | int | Estimate | Percent | None


def estimate_in(cell: Cell) -> Estimate | None:
    if isinstance(cell, Percent | FigureCell):
        return cell.estimate
    return cell if isinstance(cell, Estimate) else None


def is_best(cell: Cell) -> bool:
    return isinstance(cell, FigureCell) and cell.best


def text_of(cell: Cell) -> str:
    if isinstance(cell, Points):
        return show(cell.estimate, percent=True).replace("%", " points", 1)
    if isinstance(cell, Percent):
        return show(cell.estimate, percent=True)
    if isinstance(cell, Estimate):
        return show(cell)
    return f"{cell:,}" if isinstance(cell, int) else "" if cell is None else str(cell)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    name: str = ""
    """What to ask for it by, in place of the name that its title gives."""
    variant: str = ""
    """What tells it from others with its title, such as a judge's name."""

    @property
    def texts(self) -> list[list[str]]:
        return [[text_of(cell) for cell in row] for row in self.rows]

    @property
    def footnote(self) -> str:
        """The note, and the reason for each estimate or interval that is missing."""
        cells = (c.estimate if isinstance(c, Percent) else c for row in self.rows for c in row)
        reasons = dict.fromkeys(c.reason for c in cells if isinstance(c, Estimate) and c.reason)
        why = f"Where a figure is missing: {' '.join(reasons)}" if reasons else ""
        return f"{self.note} {why}".strip()

    def marked(self, written: Callable[[str], str], best: str) -> list[list[str]]:
        """Each cell `written` for some format, with the best ones inside the template `best`."""
        return [
            [
                best.format(written(text)) if is_best(cell) else written(text)
                for cell, text in zip(row, texts, strict=True)
            ]
            for row, texts in zip(self.rows, self.texts, strict=True)
        ]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.texts, columns=list(self.columns))

    def markdown(self) -> str:
        rows = [[escaping.markdown(column) for column in self.columns], ["---"] * len(self.columns)]
        rows += self.marked(escaping.markdown, "**{}**")
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        title = self.title and f"**{escaping.markdown(self.title)}**"
        return "\n\n".join(filter(None, (title, grid, escaping.markdown(self.footnote))))

    def html(self) -> str:
        head = "".join(f'<th scope="col">{escape(column)}</th>' for column in self.columns)
        body = "".join(
            f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>"
            for row in self.marked(escape, "<strong>{}</strong>")
        )
        caption = self.title and f"<caption>{escape(self.title)}</caption>"
        note = self.footnote and f'<p class="note">{escape(self.footnote)}</p>'
        table = f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f'<div class="result-table"><div class="scroll">{table}</div>{note}</div>'
