"""The models' strengths and win rates in a study of pairs, with a panel for each source."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import altair as alt

from annotate.metrics import Metric, Results, Source
from annotate.metrics.preference import STRENGTH, WIN_RATE, metric_name
from annotate.reports.layout.document import Figure
from annotate.reports.layout.escaping import one_line
from annotate.reports.plots.charts import GREY, TEAL
from annotate.reports.plots.result_charts import figure_row, panels
from annotate.reports.summary_table import full_title, measured


def preference_plots(results: Results, sources: Sequence[Source]) -> list[Figure]:
    task = results.dataset.task
    names = [
        metric_name(task, q.name, metric) for q in task.pairs for metric in (STRENGTH, WIN_RATE)
    ]
    filled = {name for source in sources for name in measured(results, source, names)}
    return [
        Figure(m.name, full_title(m, results), m.meaning, partial(_ladder, results, m, sources))
        for m in (results.metrics[name] for name in names if name in filled)
    ]


def _ladder(results: Results, metric: Metric, sources: Sequence[Source]) -> Any:
    """The best model first, by the first source that has figures."""
    figures = results.figures[metric.name]
    rows = [figure_row(metric, model, s, figures[model]) for s in sources for model in figures]
    drawn = [row for row in rows if row["value"] is not None]
    leading = [row for row in drawn if row["source"] == drawn[0]["source"]]
    order = [row["model"] for row in (*sorted(leading, key=lambda row: -row["value"]), *rows)]

    def along(field: str) -> alt.X:
        scale, axis = alt.Scale(domain=list(metric.bounds)), alt.Axis(format="~g", tickCount=3)
        return alt.X(f"{field}:Q", title=one_line(metric.title), scale=scale, axis=axis)

    base = alt.Chart().encode(
        y=alt.Y(
            "model:N",
            title=None,
            scale=alt.Scale(domain=list(dict.fromkeys(order))),
            axis=alt.Axis(labelLimit=165, ticks=False, labelFontSize=12),
        ),
        tooltip=[alt.Tooltip("model:N", title="Model"), alt.Tooltip("text:N", title="Figure")],
    )
    level = alt.Chart().mark_rule(color=GREY, strokeDash=[4, 3], aria=False)
    layers = [
        level.encode(x=alt.datum(sum(metric.bounds) / 2)),
        base.mark_rule(color=TEAL, strokeWidth=2).encode(x=along("low"), x2="high:Q"),
        base.mark_point(color=TEAL, filled=True, size=80, opacity=1).encode(x=along("value")),
    ]
    return panels(layers, rows, 30 * max(len(figures), 2))
