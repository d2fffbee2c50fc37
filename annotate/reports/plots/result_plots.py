"""Which plots a study's metrics get."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pkgutil import resolve_name

from annotate.metrics import GOLD, Metric, MetricFigure, Results, Source
from annotate.registry import benchmarks
from annotate.reports.layout.document import Figure
from annotate.reports.plots import result_charts
from annotate.reports.repeats import is_repeat, without_repeats
from annotate.reports.result_tables import breakdown_title, group_title
from annotate.reports.sampling import describe_intervals
from annotate.reports.summary_table import SUMMARY, full_title

MAX_ROWS = 30


def plots(results: Results, sources: Sequence[Source]) -> list[Figure]:
    """The benchmark's own plots, without those that these sources cannot fill.

    Where that leaves none, the metrics themselves are plotted.
    """
    sources = _without_repeated(results, sources)
    own = (resolve_name(each.plots) for each in benchmarks() if each.plots)
    found = [figure for draw in own for figure in draw(results, sources)]
    for name, by in dict.fromkeys(pair for each in benchmarks() for pair in each.breakdowns):
        if name in results.metrics and by in results.dimensions(name):
            found += breakdown_plots(results, name, by, sources)
    return found or metric_plots(results, sources)


def headline_plot(
    results: Results, sources: Sequence[Source], metrics: Sequence[Metric]
) -> list[Figure]:
    """The plot that a benchmark opens on, or else one of `metrics`. None if it would be empty."""
    own = [each for each in benchmarks() if any(k.fits(results.dataset.task) for k in each.tasks)]
    names = [each.opens_on for each in own if each.opens_on]
    found = [figure for figure in plots(results, sources) if figure.name in names] if names else []
    return found[:1] or summary_plot(results, sources, metrics)


def summary_plot(
    results: Results, sources: Sequence[Source], metrics: Sequence[Metric]
) -> list[Figure]:
    """The first of the table's metrics, with those that share its scale."""
    filled = [m for m in metrics if any_value(list(results.figures[m.name].values()), sources)]
    if not filled:
        return []
    first = min(filled, key=lambda metric: not metric.headline)
    shown = [m for m in filled if (m.rate, m.bounds) == (first.rate, first.bounds)][:MAX_ROWS]
    points = [
        (model, full_title(metric, results), found)
        for metric in shown
        for model, found in results.figures[metric.name].items()
    ]
    sources = without_repeats([point[2] for point in points], sources)
    axis = replace(first, title="Share" if first.rate else "Mean")
    chart = partial(result_charts.by_group, results, axis, "metric", points, sources)
    note = f"Lines are 95% intervals. {describe_intervals(results.dataset)}"
    title = "Main metrics" if shown[1:] else first.title
    return [Figure(SUMMARY, title, note, chart, known_as=SUMMARY)]


def _without_repeated(results: Results, sources: Sequence[Source]) -> Sequence[Source]:
    # Mostly the first metric shows that nothing repeats, and the others need not be computed.
    by_metric = (list(by_model.values()) for by_model in results.figures.values())
    first = next(by_metric, [])
    if any(
        all(is_repeat(found[source].estimate, found[GOLD].estimate) for found in first)
        for source in sources
        if source.kind == "corrected"
    ):
        return without_repeats([*first, *chain.from_iterable(by_metric)], sources)
    return sources


def metric_plots(results: Results, sources: Sequence[Source]) -> list[Figure]:
    """A plot for the rates of each table, and one for each mean."""
    groups: dict[tuple[str, str], list[Metric]] = {}
    for name, by_model in results.figures.items():
        metric = results.metrics[name]
        if any_value(list(by_model.values()), sources):
            groups.setdefault((metric.section, "" if metric.rate else name), []).append(metric)
    figures = []
    for (section, _), metrics in groups.items():
        shown, first = metrics[:MAX_ROWS], metrics[0]
        points = [
            (model, metric.title, found)
            for metric in shown
            for model, found in results.figures[metric.name].items()
        ]
        axis = replace(first, title="Share" if first.rate else "Mean")
        notes = [*dict.fromkeys(metric.meaning for metric in shown), "Lines are 95% intervals."]
        notes.append(describe_intervals(results.dataset))
        notes += [f"The first {MAX_ROWS} of {len(metrics)}."] * (len(metrics) > MAX_ROWS)
        chart = partial(result_charts.by_group, results, axis, "metric", points, sources)
        figures.append(Figure(f"{first.name}-plot", section, " ".join(notes), chart))
    return figures


def breakdown_plots(
    results: Results, name: str, by: str, sources: Sequence[Source]
) -> list[Figure]:
    """One plot, or none where it would be empty."""
    metric, by_model = results.metrics[name], results.breakdown(name, by)
    points = [
        (model, group_title(group), groups[group])
        for group in results.groups(name, by)
        for model, groups in by_model.items()
        if group in groups
    ]
    if not any_value([point[2] for point in points], sources):
        return []
    sources = without_repeats([point[2] for point in points], sources)
    chart = partial(result_charts.by_group, results, metric, by, points, sources)
    return [Figure(f"{name}-{by}", breakdown_title(metric, by), metric.meaning, chart)]


def any_value(figures: Sequence[Mapping[Source, MetricFigure]], sources: Sequence[Source]) -> bool:
    return any(found[source].estimate.value is not None for found in figures for source in sources)
