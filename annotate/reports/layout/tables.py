"""A table of results that can be written as Markdown, LaTeX or HTML."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any, Self

import pandas as pd

from annotate.reports.layout import escaping
from annotate.reports.layout.numbers import show, signed
from annotate.stats.estimate import Estimate

__all__ = ["TABLE_STYLE", "Cell", "FigureCell", "Percent", "Table"]
MISSING = "Where a figure is missing:"
_INTERVAL = re.compile(r"(\[-?[\d.]+, -?[\d.]+\])(.*)")
_SENTENCE = re.compile(r".+?(?:[.!?](?:\s+(?=[A-Z“])|$)|$)", re.DOTALL)
TABLE_STYLE = """
.result-table { margin: 0 0 1rem; }
.result-table .scroll { overflow: auto; max-height: 44rem; }
.result-table table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
.result-table caption { caption-side: top; text-align: left; font-weight: 600; color: inherit;
  padding: 0 0 .3rem; }
.result-table th, .result-table td { text-align: left; vertical-align: top; font-size: .93rem;
  padding: .3rem 1.4rem .3rem 0; border-bottom: 1px solid #8884; }
.result-table th { font-weight: 600; vertical-align: bottom; border-bottom-color: #888; }
.result-table td span { white-space: nowrap; }
.result-table td small { display: block; opacity: .85; }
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


class UncheckedCell(FigureCell):
    """A judge's raw figure for a model that people have not labelled. It is never the best."""

    bias: tuple[float, float] | None
    """The least and the most by which that judge is off on the other models."""

    def __new__(cls, estimate: Estimate, percent: bool, bias: tuple[float, float] | None) -> Self:
        ends = dict.fromkeys(signed(end, percent) for end in bias or ())
        known = f"bias {' to '.join(ends)}" if ends else "bias unknown"
        cell = super().__new__(cls, estimate, percent, f"unchecked,\n{known}")
        cell.bias = bias
        return cell

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.estimate, self._shown_by[0], self.bias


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


def gists(note: str) -> frozenset[str]:
    """A note's sentences, in the form in which they are compared."""
    return frozenset(map(_gist, _SENTENCE.findall(note)))


def unsaid(note: str, said: Collection[str]) -> str:
    return "".join(one for one in _SENTENCE.findall(note) if _gist(one) not in said).strip()


def _gist(sentence: str) -> str:
    return sentence.strip().removeprefix(MISSING).strip()


def _html(text: str, stacked: bool) -> str:
    """An unchecked figure's mark takes a line of its own. With `stacked`, so does an interval."""
    figure, mark, bias = escape(text).partition("\nunchecked,")
    figure = _INTERVAL.sub(r"<small>\1\2</small>" if stacked else r"<span>\1</span>\2", figure)
    return f"{figure}<small>{mark}{bias}</small>" if mark else figure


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
    known_as: str = ""
    """The words of its name among the exhibits, where those are not its title and variant."""
    said: frozenset[str] = frozenset()
    """The `gists` that the reader has had already, and that its footnote leaves out."""

    @property
    def texts(self) -> list[list[str]]:
        return [[text_of(cell) for cell in row] for row in self.rows]

    @property
    def footnote(self) -> str:
        """The note, and the reason for each estimate or interval that is missing."""
        cells = (c.estimate if isinstance(c, Percent) else c for row in self.rows for c in row)
        reasons = dict.fromkeys(c.reason for c in cells if isinstance(c, Estimate) and c.reason)
        why = f"{MISSING} {' '.join(reasons)}" if reasons else ""
        return unsaid(f"{self.note} {why}", self.said)

    def reworded(self, change: Callable[[str], str]) -> Self:
        """Apply `change` to its words. It keeps its figures, and its name among the exhibits."""

        def estimate(one: Estimate) -> Estimate:
            return replace(one, reason=change(one.reason))

        def cell(one: Cell) -> Cell:
            if isinstance(one, Percent):
                return replace(one, estimate=estimate(one.estimate))
            if isinstance(one, Estimate):
                return estimate(one)
            return change(one) if type(one) is str else one

        return replace(
            self,
            title=change(self.title),
            columns=[*map(change, self.columns)],
            rows=[[*map(cell, row)] for row in self.rows],
            note=change(self.note),
            variant=change(self.variant),
            known_as=self.known_as or (self.title and f"{self.title} {self.variant}"),
        )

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

    def html(self, *, stacked: bool = False) -> str:
        head = "".join(f'<th scope="col">{escape(column)}</th>' for column in self.columns)
        body = "".join(
            f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>"
            for row in self.marked(partial(_html, stacked=stacked), "<strong>{}</strong>")
        )
        caption = self.title and f"<caption>{escape(self.title)}</caption>"
        note = self.footnote and f'<p class="note">{escape(self.footnote)}</p>'
        table = f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return (
            f'<div class="result-table"><div class="scroll" tabindex="0">{table}</div>{note}</div>'
        )
