"""A report as plain blocks, which the terminal, the pages and each file format lay out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from annotate.reports.layout import escaping
from annotate.reports.layout.tables import Table


@dataclass(frozen=True)
class Callout:
    title: str
    lines: Sequence[str]
    tone: Literal["good", "caution", "bad", "unknown"]


@dataclass(frozen=True)
class Figure:
    name: str
    """Lets a page attach what a click on the chart opens."""
    title: str
    note: str
    chart: Callable[[], Any]
    """Makes the Altair chart. Altair is slow to import, and text output never needs it."""
    table: Table | None = None
    """Stands in where no chart can be shown."""
    variant: str = ""
    """What tells it from others with its title, such as a judge's name."""


Block = str | Callout | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    detail: bool = False
    """Left out of the short form that the terminal shows."""


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]

    def markdown(self, depth: int = 2) -> str:
        text = escaping.markdown
        parts = [f"{'#' * depth} {text(self.title)}"]
        for section in self.sections:
            parts.append(section.title and f"{'#' * (depth + 1)} {text(section.title)}")
            for block in without_charts(section.blocks):
                if isinstance(block, Callout):
                    points = "\n".join(f"- {text(line)}" for line in block.lines)
                    parts += [f"**{text(block.title)}**", points]
                else:
                    parts.append(text(block) if isinstance(block, str) else block.markdown())
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Report:
    title: str
    provenance: str
    chapters: Sequence[Chapter]

    def markdown(self) -> str:
        parts = [f"# {escaping.markdown(self.title)}", escaping.markdown(self.provenance)]
        parts += [chapter.markdown() for chapter in self.chapters]
        return "\n\n".join(filter(None, parts)) + "\n"


def without_charts(blocks: Sequence[Block]) -> Iterator[str | Callout | Table]:
    for block in blocks:
        if not isinstance(block, Figure):
            yield block
        elif block.table:
            yield block.table
