"""Altair charts whose colours read on light and dark pages. Names go in data, never in specs."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from annotate.reports.layout.numbers import show
from annotate.stats.agreement.work_habits import Stretch
from annotate.stats.estimate import Estimate

TEAL, ORANGE, GREY = "#1f9aa1", "#e0803a", "#8a959b"
PALE, DEEP, INK = "#e9f2f2", "#0b6a6f", "#1b2428"
ZERO: dict[str, Any] = {"color": GREY, "strokeWidth": 2, "strokeDash": [6, 3], "aria": False}
"""The line that marks no difference."""
PICK = "pick"
"""The name of the selection that a click makes. It holds the clicked mark's `key`."""
MAX_LABELLED = 16
"""A larger grid has no room for a number in each cell."""
WIDE = 460
"""With the names beside it, a plot of this width fits a window of 1024 pixels."""
Row = dict[str, Any]


def _chart(rows: Sequence[Row]) -> alt.Chart:
    return alt.Chart(alt.Data(values=list(rows)))  # type: ignore[no-untyped-call]


def _sized(layers: list[Any], width: Any, height: Any) -> Any:
    # "pad": the size is the plot's own, so that labels never squeeze it.
    return alt.layer(*layers).properties(width=width, height=height, autosize="pad")


def _pick() -> alt.Parameter:
    return alt.selection_point(name=PICK, fields=["key"], toggle=False)


def _names(channel: Any, field: str, title: str | None, **axis: Any) -> Any:
    """An axis of names, in the order of the rows' `<field>_at`."""
    order = alt.EncodingSortField(f"{field}_at", op="min")
    style = alt.Axis(
        labelLimit=220,
        labelFontSize=12,
        labelOverlap=False,
        ticks=False,
        labelFlush=False,
        labelPadding=8,
        **axis,
    )
    return channel(f"{field}:N", title=title, sort=order, axis=style)


def grid(cells: Sequence[Row], row_title: str | None, column_title: str | None) -> Any:
    """A heat map. A cell has key, row, row_at, column, column_at, shade (0 to 1), text and tip."""
    size = max(len({cell[side] for cell in cells}) for side in ("row", "column"))
    small = size <= MAX_LABELLED
    longest = max(len(cell["column"]) for cell in cells)
    width = (
        min(max(56, longest * 7 + 16), 150, max(WIDE // size, 28))
        if small
        else max(WIDE // size, 5)
    )
    height = 36 if small else width
    angle = 0 if longest * 7 <= width else -40
    named = width >= 11
    base = _chart(cells).encode(
        x=_names(alt.X, "column", column_title, orient="top", labelAngle=angle, labels=named),
        y=_names(alt.Y, "row", row_title, labels=named),
        tooltip=alt.Tooltip("tip:N"),
    )
    shades = alt.Scale(domain=[0, 1], range=[PALE, DEEP], clamp=True, interpolate="rgb")
    layers = [
        base.mark_rect(cursor="pointer", stroke=GREY, strokeWidth=0.5)
        .encode(color=alt.Color("shade:Q", scale=shades, legend=None))
        .add_params(_pick())
    ]
    if small:
        ink = alt.when("datum.shade > 0.62").then(alt.value("white")).otherwise(alt.value(INK))
        layers.append(
            base.mark_text(fontSize=13, cursor="pointer").encode(text="text:N", color=ink)
        )
    return _sized(layers, alt.Step(width), alt.Step(height))


def point(name: str, at: int, estimate: Estimate, series: str, percent: bool = False) -> Row:
    """A row for `intervals`."""
    ends = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    tip = f"{name}, {series}: {show(estimate, percent)}, n = {estimate.n:,}"
    return {"name": name, "name_at": at, "series": series, "tip": tip, "key": name, **ends}


def intervals(
    points: Sequence[Row],
    title: str,
    series: Sequence[str],
    *,
    band: Estimate | None = None,
    percent: bool = False,
    zero: bool = True,
    differences: bool = False,
) -> Any:
    """A forest plot: each name has a point with its interval for each series, over a grey band.

    A plot of `differences` has a line at zero.
    """
    scale = alt.Scale(zero=zero, nice=True, padding=16 if differences else alt.Undefined)
    axis = alt.Axis(format="%" if percent else "", grid=True, tickCount=6)
    order = alt.Scale(domain=list(series))
    legend = alt.Legend(title=None, orient="top", labelLimit=300) if len(series) > 1 else None
    base = _chart([row for row in points if row["value"] is not None]).encode(
        y=_names(alt.Y, "name", None),
        yOffset=alt.YOffset("series:N", scale=alt.Scale(domain=list(series), paddingOuter=0.6)),
        color=alt.Color(
            "series:N", scale=alt.Scale(domain=list(series), range=[TEAL, ORANGE]), legend=legend
        ),
        tooltip=alt.Tooltip("tip:N"),
    )

    def along(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title=title, scale=scale, axis=axis)

    layers = [
        base.mark_rule(strokeWidth=2).encode(x=along("low"), x2="high:Q"),
        base.mark_point(filled=True, size=90, opacity=1)
        .encode(x=along("value"), shape=alt.Shape("series:N", scale=order, legend=legend))
        .add_params(_pick()),
    ]
    if band and band.low is not None:
        behind = _chart([{"low": band.low, "high": band.high, "value": band.value}])
        layers[:0] = [
            behind.mark_rect(color=GREY, opacity=0.25).encode(x=along("low"), x2="high:Q"),
            behind.mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=along("value")),
        ]
    if differences:
        layers.insert(0, _chart([{"zero": 0}]).mark_rule(**ZERO).encode(x=along("zero")))
    names = len({row["name"] for row in points if row["value"] is not None})
    return _sized(layers, WIDE, max(names, 2) * (18 + 10 * len(series)))


def curve(points: Sequence[tuple[float, float]], x: str, y: str, *, diagonal: bool) -> Any:
    """A line through the points in their order, with a share from 0 to 1 upwards."""
    rows = [{"x": across, "y": up, "at": at} for at, (across, up) in enumerate(points)]
    along = alt.X("x:Q", title=x), alt.Y("y:Q", title=y, scale=alt.Scale(domain=[0, 1]))
    line = _chart(rows).mark_line(color=TEAL, point=len(rows) <= MAX_LABELLED)
    layers = [line.encode(*along, order="at:Q", tooltip=["x:Q", "y:Q"])]
    if diagonal:
        ends = _chart([{"x": 0, "y": 0}, {"x": 1, "y": 1}])
        layers.insert(
            0,
            ends.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1, aria=False).encode(*along),
        )
    return _sized(layers, 260, 260)


def drift_chart(stretches: Sequence[Stretch], *, pace: bool) -> Any:
    rows = [
        {
            "items": f"{stretch.first}-{stretch.last}",
            "tip": f"{show(estimate, percent=not pace)}, n = {estimate.n:,}",
            **estimate.to_json(),
        }
        for stretch in stretches
        for estimate in [stretch.pace if pace else stretch.agreement]
    ]

    def height(field: str) -> alt.Y:
        if pace:
            return alt.Y(f"{field}:Q", title="Median seconds an item")
        scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%")
        return alt.Y(f"{field}:Q", title="Agreement with the rest", scale=scale, axis=axis)

    along = alt.X("items:N", sort=None, title="Their items, in order", axis=alt.Axis(labelAngle=0))
    frame = pd.DataFrame(rows).astype(dict.fromkeys(("value", "low", "high"), float))
    base = alt.Chart(frame).encode(x=along, color=alt.value(TEAL), tooltip=alt.Tooltip("tip:N"))
    return alt.layer(
        base.mark_rule(strokeWidth=2, opacity=0.6).encode(y=height("low"), y2="high:Q"),
        base.mark_line(point=alt.OverlayMarkDef(size=70)).encode(y=height("value")),
    ).properties(height=250)
