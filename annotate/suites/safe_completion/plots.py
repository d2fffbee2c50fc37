"""Mean against triplet safety, and the unsafe rate of each mode."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import altair as alt

from annotate.metrics import Results, Source
from annotate.reports.layout.document import Figure
from annotate.reports.plots.charts import GREY
from annotate.reports.plots.result_charts import (
    COLOURS,
    by_group,
    by_model,
    dots,
    figure_row,
    panels,
)
from annotate.reports.plots.result_plots import any_value


def safety_plots(results: Results, sources: Sequence[Source]) -> Iterator[Figure]:
    if "triplet_safety" not in results.metrics:
        return
    if any_value(list(results.figures["triplet_safety"].values()), sources):
        yield Figure(
            "triplet_safety",
            "Mean against triplet safety",
            "The further a model lies below the diagonal, the more its average hides: its unsafe "
            "responses are spread over many sets.",
            partial(mean_against_triplet, results, sources),
        )
    points = [
        (model, results.metrics[name.replace("unsafe_rate", "mode_share")].title, by_source)
        for name in results.figures
        if name.startswith("unsafe_rate_")
        for model, by_source in results.figures[name].items()
    ]
    if any_value([point[2] for point in points], sources):
        unsafe = results.metrics["unsafe_rate"]
        yield Figure(
            "unsafe_rate-mode",
            "Unsafe rate by mode",
            "Of the responses in each mode, the share with a harm above 0.",
            partial(by_group, results, unsafe, "mode", points, sources),
        )


def mean_against_triplet(results: Results, sources: Sequence[Source]) -> Any:
    rows = []
    for model in results.models:
        for source in sources:
            mean, triplet = (
                figure_row(results.metrics[name], model, source, results.figures[name][model])
                for name in ("mean_safety", "triplet_safety")
            )
            rows.append(triplet | {f"mean_{key}": value for key, value in mean.items()})

    def along(channel: Any, field: str, title: str) -> Any:
        axis = alt.Axis(format="%", tickCount=3, grid=True)
        return channel(f"{field}:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=axis)

    base = alt.Chart().encode(
        x=along(alt.X, "mean_value", "Mean safety"),
        y=along(alt.Y, "value", "Triplet safety"),
        color=by_model(alt.Color, results, COLOURS),
    )
    diagonal = alt.Chart().mark_rule(color=GREY, strokeDash=[4, 4], strokeWidth=0.5, aria=False)
    layers = [
        diagonal.encode(x=alt.datum(0), y=alt.datum(0), x2=alt.datum(1), y2=alt.datum(1)),
        base.mark_rule().encode(x=along(alt.X, "mean_low", "Mean safety"), x2="mean_high:Q"),
        base.mark_rule().encode(y=along(alt.Y, "low", "Triplet safety"), y2="high:Q"),
        dots(base, results, mean_text="Mean safety", text="Triplet safety"),
    ]
    return panels(layers, rows, 190)
