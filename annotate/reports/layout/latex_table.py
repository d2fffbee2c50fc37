"""A table as LaTeX that needs only booktabs and graphicx, with its numbers aligned."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annotate.reports.layout.escaping import NON_LATIN, latex, slug
from annotate.reports.layout.tables import Cell, Table, UncheckedCell, estimate_in, is_best

PAGE_CHARACTERS = 80
"""In a wider table, intervals go under their values and headings wrap."""
PAGE_LINES = 38
"""A float cannot break across pages, so a longer table is continued in another."""
PARAGRAPH_CHARACTERS = 45
HEADING_CHARACTERS = 12
FLOATS_A_BATCH = 16
"""LaTeX stops when too many floats wait for a page."""
_NUMBER = re.compile(r"(-?[\d,]+)((?:\.\d+)?%?)")


@dataclass(frozen=True)
class _Column:
    layout: str
    heading: str
    cells: list[list[str]]
    """For each row, the lines that it takes."""
    wrapped: list[int]
    """For each row, how many lines a paragraph will take."""


def table_latex(table: Table) -> str:
    """Write one table. It needs booktabs and graphicx, and shrinks to fit if it is too wide."""
    return latex_file([(table, table.name or slug(table.title))])


def latex_file(tables: Sequence[tuple[Table, str]]) -> str:
    """The tables, each with its label, after what they need."""
    floats = [text for table, label in tables for text in _floats(table, label)]
    parts = [r"% Needs \usepackage{booktabs,graphicx}."]
    if any(NON_LATIN in text for text in floats):
        parts[0] += (
            "\n% Other scripts are romanised, as pdfLaTeX cannot set them. If your fonts can,"
            f"\n% put \\newcommand{{{NON_LATIN}}}[2]{{#1}} in the preamble."
            f"\n\\providecommand{{{NON_LATIN}}}[2]{{#2}}"
        )
    for number, text in enumerate(floats):
        parts += [r"\clearpage"] * (number > 0 and number % FLOATS_A_BATCH == 0) + [text]
    return "\n\n".join(parts) + "\n"


def _floats(table: Table, label: str) -> Iterator[str]:
    texts = table.texts
    width = sum(
        min(max(map(len, column)), PARAGRAPH_CHARACTERS) + 2
        for column in zip(table.columns, *texts, strict=True)
    )
    columns = [
        _column(
            heading,
            [row[at] for row in table.rows],
            [row[at] for row in texts],
            narrow=width > PAGE_CHARACTERS,
        )
        for at, heading in enumerate(table.columns)
    ]
    pages = list(_pages(columns, len(texts)))
    for number, lines in enumerate(pages, 1):
        note = latex(table.footnote) if number == len(pages) else ""
        yield "\n".join(
            [
                r"\begin{table}[htbp]\centering\small",
                rf"\caption{{{latex(table.title)}{' (continued)' * (number > 1)}}}",
                rf"\label{{tab:{label}{f':{number}' * (number > 1)}}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{''.join(column.layout for column in columns)}}}",
                *(r"\toprule", _line([column.heading for column in columns]), r"\midrule"),
                *lines,
                *(r"\bottomrule", r"\end{tabular}}"),
                *[rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {note}}}"] * bool(note),
                r"\end{table}",
            ]
        )


def _pages(columns: Sequence[_Column], rows: int) -> Iterator[list[str]]:
    page: list[str] = []
    used = 0
    for row in range(rows):
        cells = [column.cells[row] for column in columns]
        depth = max(map(len, cells))
        height = max(depth, *(column.wrapped[row] for column in columns))
        if page and used + height > PAGE_LINES:
            yield page
            page, used = [], 0
        for at in range(depth):
            page.append(_line([cell[at] if at < len(cell) else "" for cell in cells]))
        if depth > 1 and row < rows - 1:
            page[-1] += "[2pt]"
        used += height
    yield page


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _column(heading: str, cells: Sequence[Cell], texts: Sequence[str], narrow: bool) -> _Column:
    ones = [1] * len(cells)
    if not _holds_numbers(cells, texts):
        plain = [[latex(text)] for text in texts]
        if max(map(len, texts), default=0) <= PARAGRAPH_CHARACTERS:
            return _Column("l", _heading(heading, "l", narrow), plain, ones)
        wrapped = [len(text) // PARAGRAPH_CHARACTERS + 1 for text in texts]
        return _Column("p{7cm}", latex(heading), plain, wrapped)
    split = [_value_and_rest(cell, text) for cell, text in zip(cells, texts, strict=True)]
    values = _aligned([value for value, _ in split], [is_best(cell) for cell in cells])
    rests = [[_signed(latex(piece)) for piece in rest] for _, rest in split]
    if narrow or not any(rests) or any(isinstance(cell, UncheckedCell) for cell in cells):
        stacked = [
            [value, *(rf"{{\scriptsize {piece}}}" for piece in rest)]
            for value, rest in zip(values, rests, strict=True)
        ]
        return _Column("r", _heading(heading, "r", narrow), stacked, ones)
    beside = [[f"{value} & {' '.join(rest)}"] for value, rest in zip(values, rests, strict=True)]
    return _Column("r@{~}l", rf"\multicolumn{{2}}{{l}}{{{latex(heading)}}}", beside, ones)


def _holds_numbers(cells: Sequence[Cell], texts: Sequence[str]) -> bool:
    if any(isinstance(cell, int) or estimate_in(cell) for cell in cells):
        return True
    # Text such as a p-value. A name such as `3` stays to the left.
    return any("." in text and _NUMBER.fullmatch(text) for text in texts)


def _value_and_rest(cell: Cell, text: str) -> tuple[str, list[str]]:
    if not estimate_in(cell):
        return text, []
    value, *rest = text.replace(" ", "\n", 1).split("\n") if "\n" not in text else text.split("\n")
    return value, rest


def _aligned(values: Sequence[str], best: Sequence[bool]) -> list[str]:
    """Set flush right, these have their decimal points in line."""
    numbers = [_NUMBER.fullmatch(value) for value in values]
    tails = [re.sub(r"\d", "0", number[2]) for number in numbers if number]
    # A percent sign is wider than a digit.
    longest = max(tails, key=lambda tail: (len(tail), "%" in tail), default="")
    cells = []
    for value, number, bold in zip(values, numbers, best, strict=True):
        text = _signed(latex(value)) if number else latex(value)
        if number and re.sub(r"\d", "0", number[2]) != longest:
            tail = latex(number[2])
            text = rf"{_signed(number[1])}\rlap{{{tail}}}\phantom{{{latex(longest)}}}"
        cells.append(rf"\textbf{{{text}}}" if bold else text)
    return cells


def _signed(text: str) -> str:
    return re.sub(r"-(?=\d)", "$-$", text)


def _heading(heading: str, side: str, narrow: bool) -> str:
    # No-break spaces, as before an arrow, hold.
    lines = textwrap.wrap(heading, HEADING_CHARACTERS, break_long_words=False) if narrow else []
    if len(lines) < 2:
        return latex(heading)
    body = r"\\".join(map(latex, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"
