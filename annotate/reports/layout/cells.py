"""What a table's cell can hold, and how it reads."""

from dataclasses import dataclass
from typing import Any, Self

from annotate.reports.layout.numbers import show
from annotate.stats.estimate import Estimate


@dataclass(frozen=True)
class Percent:
    estimate: Estimate


@dataclass(frozen=True)
class Points(Percent):
    """A difference between two rates."""


class Measured(str):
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
    if isinstance(cell, Percent | Measured):
        return cell.estimate
    return cell if isinstance(cell, Estimate) else None


def is_best(cell: Cell) -> bool:
    return isinstance(cell, Measured) and cell.best


def text_of(cell: Cell) -> str:
    if isinstance(cell, Points):
        return show(cell.estimate, percent=True).replace("%", " points", 1)
    if isinstance(cell, Percent):
        return show(cell.estimate, percent=True)
    if isinstance(cell, Estimate):
        return show(cell)
    return f"{cell:,}" if isinstance(cell, int) else "" if cell is None else str(cell)
