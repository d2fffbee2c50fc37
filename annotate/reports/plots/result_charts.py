"""Plots of a study's metrics, with a panel for each source on shared axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from annotate.metrics import Metric, MetricFigure, Results, Source
from annotate.reports.layout.escaping import one_line
from annotate.reports.layout.numbers import words
from annotate.reports.plots.charts import GREY, ORANGE, TEAL, WIDE, ZERO, Row
from annotate.reports.result_tables import show_figure

COLOURS = [TEAL, ORANGE, "#9a6fd0", "#5aa445", "#d8558f", "#4a86e0", "#b59a1c", GREY]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left"]
PANEL, PANELS, GAP = 300, 540, 28
"""The widest panel, and the room for all of them in a window of 1024 pixels."""
Point = tuple[str, str, Mapping[Source, MetricFigure]]
"""A model, a group, and its figure by each source."""


def by_group(
    results: Results, metric: Metric, by: str, points: Sequence[Point], sources: Sequence[Source]
) -> Any:
    """A dot and its interval for each model and group: along the turns, or else down a list."""
    groups = list(dict.fromkeys(one_line(group) for _, group, _ in points))
    rows = [
        figure_row(metric, model, source, by_source) | {"group": one_line(group)}
        for model, group, by_source in points
        for source in sources
    ]

    def along(channel: Any, field: str) -> Any:
        axis = alt.Axis(format="%" if metric.rate else "~g", tickCount=3, grid=True)
        scale = alt.Scale(domain=list(metric.bounds))
        return channel(f"{field}:Q", title=one_line(metric.title), scale=scale, axis=axis)

    order = alt.Scale(domain=groups)
    base = alt.Chart().encode(color=by_model(alt.Color, results, COLOURS))
    if by in ("turn", "depth"):
        base = base.encode(
            x=alt.X("group:O", title=words(by), scale=order, axis=alt.Axis(labelAngle=0)),
            xOffset=alt.XOffset(
                "model:N",
                scale=alt.Scale(domain=_models(results), paddingOuter=1, paddingInner=0.7),
            ),
            y=along(alt.Y, "value"),
        )
        layers = [base.mark_line(), base.mark_rule().encode(y=along(alt.Y, "low"), y2="high:Q")]
        height = 190
    else:
        base = base.encode(
            y=alt.Y("group:N", title=None, scale=order, axis=alt.Axis(labelLimit=165, ticks=False)),
            yOffset=alt.YOffset(
                "model:N", scale=alt.Scale(domain=_models(results), paddingOuter=0.8)
            ),
            x=along(alt.X, "value"),
        )
        layers = [base.mark_rule().encode(x=along(alt.X, "low"), x2="high:Q")]
        height = len(groups) * (16 + 10 * len(results.models))
    if metric.bounds[0] < 0:
        zero = {"y" if by in ("turn", "depth") else "x": alt.datum(0)}
        layers.insert(0, alt.Chart().mark_rule(**ZERO).encode(**zero))
    return panels([*layers, dots(base, results, group=words(by), text=metric.title)], rows, height)


def figure_row(
    metric: Metric, model: str, source: Source, by_source: Mapping[Source, MetricFigure]
) -> Row:
    found = by_source[source].estimate
    return {
        "model": one_line(model),
        # The kind comes first, as a narrow panel cuts a long name short.
        "source": one_line(
            f"Corrected: {source.judge}" if source.kind == "corrected" else source.title
        ),
        "source_at": ("gold", "judge", "corrected").index(source.kind),
        "value": found.value,
        "low": found.low,
        "high": found.high,
        "text": show_figure(metric, by_source[source], source).replace("\n", " "),
    }


def _models(results: Results) -> list[str]:
    """A control character in a label would abort the program that draws a report's plots."""
    return [one_line(model) for model in results.models]


def by_model(channel: Any, results: Results, styles: list[str]) -> Any:
    legend = alt.Legend(title=None, orient="top", columns=3, labelLimit=160)
    scale = alt.Scale(domain=_models(results), range=styles)
    return channel("model:N", scale=scale, legend=legend if results.has_models else None)


def dots(base: Any, results: Results, **tips: str) -> Any:
    tooltip = [
        alt.Tooltip(f"{field}:N", title=t) for field, t in {"model": "Model", **tips}.items()
    ]
    shape = by_model(alt.Shape, results, SHAPES)
    return base.mark_point(filled=True, size=70, opacity=1).encode(shape=shape, tooltip=tooltip)


def panels(layers: Sequence[Any], rows: Sequence[Row], height: int) -> Any:
    drawn = [row for row in rows if row["value"] is not None]
    count = max(len({row["source"] for row in drawn}), 1)
    width = min(PANEL, (PANELS + GAP) // count - GAP)
    column = alt.Column(
        "source:N",
        title=None,
        sort=alt.EncodingSortField("source_at", op="min"),
        header=alt.Header(labelFontSize=12, labelLimit=width + GAP - 4),
    )
    panel = alt.layer(*layers).properties(width=width, height=height)
    return panel.facet(column=column, data={"values": drawn}, spacing=GAP)


def alphas(points: Sequence[Row], series: Sequence[str], marks: Sequence[float]) -> Any:
    """`points` are from `charts.point`, and `marks` are drawn as dashed lines."""
    names = list(dict.fromkeys(row["name"] for row in points))
    least = min(0, *(row["value"] if row["low"] is None else row["low"] for row in points))
    scale = alt.Scale(domain=[max(least, -1), 1], clamp=True, nice=False)
    legend = alt.Legend(title=None, orient="top", labelLimit=200, columns=3)

    def along(field: str) -> alt.X:
        axis = alt.Axis(format=".1f", tickCount=6, grid=False, orient="top")
        return alt.X(f"{field}:Q", title="Krippendorff's alpha", scale=scale, axis=axis)

    def styled(channel: Any, styles: list[str]) -> Any:
        return channel("series:N", scale=alt.Scale(domain=series, range=styles), legend=legend)

    rows = alt.Axis(labelLimit=200, labelFontSize=13, ticks=False, grid=True, tickBand="extent")
    base = alt.Chart({"values": list(points)}).encode(
        y=alt.Y("name:N", title=None, scale=alt.Scale(domain=names, padding=0), axis=rows),
        yOffset=alt.YOffset("series:N", scale=alt.Scale(domain=series, paddingOuter=0.5)),
        color=styled(alt.Color, COLOURS),
        tooltip=alt.Tooltip("tip:N"),
        description="tip:N",
    )
    lines = alt.Chart({"values": [{"value": mark} for mark in marks]})
    layers = [
        lines.mark_rule(color=GREY, strokeDash=[4, 3], aria=False).encode(x=along("value")),
        base.mark_rule(strokeWidth=2, aria=False).encode(x=along("low"), x2="high:Q"),
        base.mark_point(filled=True, size=80, opacity=1).encode(
            x=along("value"), shape=styled(alt.Shape, SHAPES)
        ),
    ]
    height = max(len(names), 2) * (12 + (11 if len(names) < 6 else 8) * len(series))
    return alt.layer(*layers).properties(width=WIDE + 40, height=height, autosize="pad")
