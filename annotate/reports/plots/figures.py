"""Confusion matrices, heat maps and forest plots as report blocks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from annotate.reports.layout.document import Figure
from annotate.reports.layout.numbers import number, show
from annotate.reports.layout.tables import Cell, Table
from annotate.stats.agreement.annotators import Pair
from annotate.stats.estimate import Estimate, Ints

MAX_MATRIX = 40
"""A confusion matrix with more labels than this is left to the JSON."""


def confusion_figure(
    name: str,
    title: str,
    counts: Ints,
    rows: tuple[str, Sequence[str]],
    columns: tuple[str, Sequence[str]],
    note: str,
) -> list[Figure]:
    """`rows` and `columns` are each a heading and names. A cell's key is `row,column`."""
    if not counts.any() or len(counts) > MAX_MATRIX:
        return []
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def chart() -> Any:
        from annotate.reports.plots.charts import grid

        cells = [
            _cell(r, row, c, column, float(shares[r, c]), f"{counts[r, c]:,}")
            | {"tip": f"{rows[0]}: {row}. {columns[0]}: {column}. Count: {counts[r, c]:,}"}
            for r, row in enumerate(rows[1])
            for c, column in enumerate(columns[1])
        ]
        return grid(cells, rows[0], columns[0])

    body = [[row, *line] for row, line in zip(rows[1], counts.tolist(), strict=True)]
    table = Table(title, [f"{rows[0]} / {columns[0]}", *columns[1]], body, note)
    return [
        Figure(name, title, f"{note} A stronger colour is a larger share of the row.", chart, table)
    ]


def pair_key(pair: Pair) -> str:
    return repr((pair.first, pair.second))


def pairs_figure(pairs: Sequence[Pair]) -> list[Figure]:
    """A cell's key is `pair_key`."""
    if not pairs:
        return []
    people = sorted({name for pair in pairs for name in (pair.first, pair.second)})
    at = {name: index for index, name in enumerate(people)}

    def chart() -> Any:
        from annotate.reports.plots.charts import grid

        cells = []
        for pair in pairs:
            kappa, names = pair.kappa, (pair.first, pair.second)
            text = "-" if kappa.value is None else number(kappa.value)
            tip = f"{' and '.join(names)}: {show(kappa)}, n = {kappa.n:,}. {kappa.reason}"
            cells += [
                _cell(at[row], row, at[column], column, kappa.value or 0, text)
                | {"key": pair_key(pair), "tip": tip}
                for row, column in (names, names[::-1])
            ]
        return grid(cells, None, None)

    title = "Cohen's kappa for each pair"
    rows: list[list[Cell]] = [[pair.first, pair.second, pair.kappa.n, pair.kappa] for pair in pairs]
    table = Table(title, ["First", "Second", "n", "Kappa"], rows)
    note = "A stronger colour is closer agreement. A blank cell means that the two share no item."
    return [Figure("pairs", title, note, chart, table)]


def _cell(r: int, row: str, c: int, column: str, shade: float, text: str) -> dict[str, Any]:
    place = {"row": row, "row_at": r, "column": column, "column_at": c}
    return {"key": f"{r},{c}", "shade": shade, "text": text, **place}


def forest_figure(
    name: str,
    title: str,
    note: str,
    axis: str,
    series: Mapping[str, Mapping[str, Estimate]],
    **style: Any,
) -> list[Figure]:
    """`series` maps one or two series to estimates by name. A point's key is its name."""
    if all(e.value is None for estimates in series.values() for e in estimates.values()):
        return []

    def chart() -> Any:
        from annotate.reports.plots.charts import intervals, point

        points = [
            point(row, at, estimate, label, style.get("percent", False))
            for label, estimates in series.items()
            for at, (row, estimate) in enumerate(estimates.items())
        ]
        return intervals(points, axis, list(series), **style)

    return [Figure(name, title, note, chart)]
