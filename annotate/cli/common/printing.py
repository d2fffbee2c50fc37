"""Reports on a terminal. Users' text is never read as markup or as an escape sequence."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from annotate.api.results import Block, Callout, Report, Sketch, Table, one_line, without_charts

PIPED_WIDTH = 160
COLOURS = {"good": "green", "caution": "yellow", "bad": "red", "unknown": "default"}


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def _say(text: str, style: str = "", end: str = "\n") -> None:
    console = _console()
    console.print(one_line(text), style=style, end=end, soft_wrap=not console.is_terminal)


def print_table(table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        grid.add_column(one_line(column), overflow="fold")
    for row in table.marked(one_line, "{} *"):
        grid.add_row(*row)
    if table.title:
        _say(table.title, "bold")
    _console().print(grid)
    if table.footnote:
        _say(table.footnote, "dim")
    print()


def print_blocks(blocks: Sequence[Block]) -> None:
    for block in without_charts(blocks):
        if isinstance(block, str):
            _say(block, end="\n\n")
        elif isinstance(block, Callout):
            _say(block.title, f"bold {COLOURS[block.tone]}")
            for line in block.lines:
                _say(f"  - {line}")
            print()
        elif isinstance(block, Sketch):
            _say(block.title, "bold")
            for line in block.lines():
                print(line)
            _say(block.note, "dim", "\n\n")
        else:
            print_table(block)


def print_report(report: Report, *, full: bool) -> None:
    if report.provenance:
        _say(report.provenance, "italic", "\n\n")
    for chapter in report.for_reading(charts=False).chapters:
        if sections := [section for section in chapter.sections if full or not section.detail]:
            _say(f"== {chapter.title} ==", "bold", "\n\n")
        for section in sections:
            print_blocks(section.blocks)
