"""A report as plain blocks, which the terminal, the pages and each file format lay out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

from annotate.judge_names import with_titles
from annotate.reports.layout import escaping
from annotate.reports.layout.numbers import show
from annotate.reports.layout.tables import Table, gists, unsaid
from annotate.stats.estimate import Estimate

SKETCH_STEPS = 30


@dataclass(frozen=True)
class Callout:
    title: str
    lines: Sequence[str]
    tone: Literal["good", "caution", "bad", "unknown"]


@dataclass(frozen=True)
class Sketch:
    """Estimates of up to 1 with their intervals, drawn in plain characters."""

    title: str
    rows: Sequence[tuple[str, Estimate]]
    note: str

    def lines(self) -> list[str]:
        rows = [(escaping.one_line(name), one) for name, one in self.rows]
        width = max(len(name) for name, _ in rows)
        least = -1 if any((one.value or 0) < 0 for _, one in rows) else 0

        def bar(one: Estimate) -> str:
            marks = ["."] * (SKETCH_STEPS + 1)
            low, high, value = (
                None if end is None else round(max(end - least, 0) / (1 - least) * SKETCH_STEPS)
                for end in (one.low, one.high, one.value)
            )
            if low is not None and high is not None:
                marks[low : high + 1] = "-" * (high + 1 - low)
            if value is not None:
                marks[value] = "o"
            return "".join(marks)

        axis = f"{'':{width}}  {least:<{SKETCH_STEPS}}1"
        return [axis, *(f"{name:{width}}  {bar(one)}  {show(one)}" for name, one in rows)]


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
    sketch: Sketch | None = None
    """Stands in likewise, for a figure that is no table."""
    known_as: str = ""
    """The words of its name among the exhibits, where those are not its title and variant."""
    judge_titles: Mapping[str, str] = field(default_factory=dict)

    def spec(self) -> dict[str, Any]:
        """The chart as Vega-Lite. A control character would abort the program that draws it."""
        spec: dict[str, Any] = _with_texts(
            self.chart().to_dict(),
            lambda text: escaping.one_line(with_titles(text, self.judge_titles)),
        )
        return spec


Block = str | Callout | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    detail: bool = False
    """Left out of the short form that the terminal shows, and folded away in HTML."""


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
                elif isinstance(block, Sketch):
                    drawn = "\n".join(f"    {line}" for line in block.lines())
                    parts += [f"**{text(block.title)}**", drawn, text(block.note)]
                else:
                    parts.append(text(block) if isinstance(block, str) else block.markdown())
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Report:
    title: str
    provenance: str
    chapters: Sequence[Chapter]
    common_notes: Sequence[str] = ()
    """What one of its chapters says for all tables and figures."""

    def markdown(self) -> str:
        parts = [f"# {escaping.markdown(self.title)}", escaping.markdown(self.provenance)]
        parts += [chapter.markdown() for chapter in self.for_reading(charts=False).chapters]
        return "\n\n".join(filter(None, parts)) + "\n"

    def for_reading(self, *, charts: bool) -> Self:
        """Give each note once in a chapter. An exhibit is read alone, and keeps all of its own."""
        chapters = []
        for chapter in self.chapters:
            notes, sections = Notes(self.common_notes, charts=charts), list(chapter.sections)
            # What is open must not rely on what is folded away.
            for at, one in sorted(enumerate(sections), key=lambda pair: pair[1].detail):
                sections[at] = replace(one, blocks=notes.once(one.blocks))
            chapters.append(replace(chapter, sections=sections))
        return replace(self, chapters=chapters)

    def with_judges(self, titles: Mapping[str, str]) -> Self:
        """Call the judges by their titles, in place of their stored names."""

        def titled(section: Section) -> Section:
            blocks = with_judges(section.blocks, titles)
            return replace(section, title=with_titles(section.title, titles), blocks=blocks)

        return replace(
            self,
            title=with_titles(self.title, titles),
            chapters=[replace(c, sections=[*map(titled, c.sections)]) for c in self.chapters],
            common_notes=[with_titles(note, titles) for note in self.common_notes],
        )


class Notes:
    """Remembers what a reader has been told, so that no table or figure says it again."""

    def __init__(self, said: Iterable[str] = (), *, charts: bool = True) -> None:
        self._said, self._charts = gists(" ".join(said)), charts

    def once(self, blocks: Iterable[Block]) -> list[Block]:
        return [self._block(block) for block in blocks]

    def _block(self, block: Block) -> Block:
        if isinstance(block, Table):
            return self._table(block)
        if not isinstance(block, Figure):
            return block
        if not self._charts:
            return replace(block, table=block.table and self._table(block.table))
        fresh = replace(block, note=unsaid(block.note, self._said))
        self._said |= gists(block.note)
        return fresh

    def _table(self, table: Table) -> Table:
        fresh = replace(table, said=self._said)
        self._said |= gists(table.footnote)
        return fresh


def with_judges(blocks: Iterable[Block], titles: Mapping[str, str]) -> list[Block]:
    """Call the judges by their titles. Exhibits keep the names that the stored ones give."""
    if all(name == title for name, title in titles.items()):
        return list(blocks)
    change = partial(with_titles, titles=titles)

    def titled(block: Block) -> Block:
        if isinstance(block, str):
            return change(block)
        if isinstance(block, Callout):
            return Callout(change(block.title), [*map(change, block.lines)], block.tone)
        if isinstance(block, Table):
            return block.reworded(change)
        sketch = block.sketch
        return replace(
            block,
            title=change(block.title),
            note=change(block.note),
            variant=change(block.variant),
            table=block.table and block.table.reworded(change),
            sketch=sketch and replace(sketch, rows=[(change(n), e) for n, e in sketch.rows]),
            known_as=block.known_as or f"{block.title} {block.variant}",
            judge_titles=titles,
        )

    return [*map(titled, blocks)]


def without_charts(blocks: Sequence[Block]) -> Iterator[str | Callout | Table | Sketch]:
    for block in blocks:
        if not isinstance(block, Figure):
            yield block
        elif stand_in := block.table or block.sketch:
            yield stand_in


def _with_texts(spec: Any, change: Callable[[str], str]) -> Any:
    if isinstance(spec, dict):
        return {key: _with_texts(value, change) for key, value in spec.items()}
    if isinstance(spec, list):
        return [_with_texts(value, change) for value in spec]
    return change(spec) if isinstance(spec, str) else spec
