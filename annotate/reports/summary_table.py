"""The one table for a paper: a row for each model and a column for each metric, by one source."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from annotate.errors import UserError
from annotate.metrics import Metric, Results, Source
from annotate.reports.layout.numbers import number
from annotate.reports.layout.tables import Cell, FigureCell, Table
from annotate.reports.result_tables import POOLED
from annotate.reports.sampling import describe_intervals
from annotate.stats.estimate import Estimate
from annotate.stats.sampling.design import labelled_items
from annotate.wording import counted, listing

SUMMARY = "summary"
USUAL_METRICS = 6
"""As many as fit across a page."""
ARROWS = {"higher": "\N{NO-BREAK SPACE}↑", "lower": "\N{NO-BREAK SPACE}↓", None: ""}


def summary_table(
    results: Results, source: str | None = None, metrics: Sequence[str] | None = None
) -> Table:
    """`source` and `metrics` are named as in the JSON."""
    chosen = usual_source(results) if source is None else results.source(source)
    names = list(dict.fromkeys(metrics or usual_metrics(results, chosen)))
    if unknown := [name for name in names if name not in results.figures]:
        raise UserError(
            f"There is no metric {unknown[0]!r} for a table of models. "
            f"Use: {listing(results.figures, 40)}."
        )
    shown = [results.metrics[name] for name in names]
    columns = [_cells(metric, _estimates(results, metric.name, chosen)) for metric in shown]
    rows: list[list[Cell]] = [
        [model, *cells] for model, *cells in zip(results.models, *columns, strict=True)
    ]
    if all(metric.name in results.pooled for metric in shown):
        pooled = (FigureCell(results.pooled[m.name][chosen].estimate, m.rate) for m in shown)
        rows.append([POOLED, *pooled])
    notes = ["Brackets hold 95% intervals.", _sizes(results, shown, chosen)]
    if any(cell.best for column in columns for cell in column):
        notes.append("The best value of each ranked metric is marked; its lead may be chance.")
    if not metrics and (more := len(measured(results, chosen)) - len(names)):
        notes.append(f"Not shown: {counted(more, 'more metric')}.")
    notes += [
        *_reasons(results, shown, chosen),
        describe_intervals(results.dataset),
        results.dataset.view,
    ]
    if any(cell.estimate.if_adjudicated for column in columns for cell in column):
        notes.append("Tied votes count by their shares.")
    headings = [full_title(metric, results) + ARROWS[metric.better] for metric in shown]
    title = f"{results.title}, by {describe_source(chosen)}"
    return Table(title, ["Model", *headings], rows, " ".join(filter(None, notes)), name=SUMMARY)


def describe_source(source: Source) -> str:
    if source.kind == "gold":
        return "gold labels"
    return f"the judge {source.judge}, {'un' * (source.kind == 'judge')}corrected"


def full_title(metric: Metric, results: Results) -> str:
    """A title that two metrics share, such as the answer `yes`, needs its section."""
    shared = sum(results.metrics[name].title == metric.title for name in results.figures) > 1
    return f"{metric.title} ({metric.section})" if shared else metric.title


def measured(results: Results, source: Source) -> list[str]:
    """The metrics to which `source` gives a value, for some model."""
    return [
        name
        for name in results.figures
        if any((e.covered or e).value is not None for e in _estimates(results, name, source))
    ]


def usual_source(results: Results) -> Source:
    """Gold where it covers half of the items; else corrected, else gold, else a judge.

    Of several judges, it is the one with the most intervals, and then the narrowest.
    """
    mostly_labelled = 2 * labelled_items(results.dataset).sum() >= len(results.dataset.items)
    order = ["judge", "corrected", "gold"] if mostly_labelled else ["judge", "gold", "corrected"]

    def merit(source: Source) -> tuple[int, int, float]:
        estimates = (e for name in results.figures for e in _estimates(results, name, source))
        widths = [e.width for e in estimates if e.width is not None]
        return order.index(source.kind), len(widths), -sum(widths)

    filled = [source for source in results.sources if measured(results, source)]
    return max(filled or results.sources[:1], key=merit)


def usual_metrics(results: Results, source: Source) -> list[str]:
    """The first of each section in turn, so that safety does not crowd out helpfulness."""
    names = measured(results, source) or list(results.figures)
    names = [name for name in names if results.metrics[name].better] or names
    sections: dict[str, list[str]] = {}
    for name in names:
        sections.setdefault(results.metrics[name].section, []).append(name)
    in_turn = list(filter(None, chain.from_iterable(zip_longest(*sections.values()))))
    in_turn.sort(key=lambda name: not results.metrics[name].headline)
    return [name for name in names if name in in_turn[:USUAL_METRICS]]


def _estimates(results: Results, metric: str, source: Source) -> list[Estimate]:
    return [results.figures[metric][model][source].estimate for model in results.models]


def _cells(metric: Metric, estimates: Sequence[Estimate]) -> list[FigureCell]:
    """Values that print alike share the mark, and nothing is marked where all do."""
    printed = [None if e.value is None else float(number(e.value, metric.rate)) for e in estimates]
    distinct = {value for value in printed if value is not None}
    ranked = metric.better is not None and len(distinct) > 1
    best = (max if metric.better == "higher" else min)(distinct) if ranked else None
    return [
        FigureCell(estimate, metric.rate, best=ranked and value == best)
        for estimate, value in zip(estimates, printed, strict=True)
    ]


def _sizes(results: Results, shown: Sequence[Metric], source: Source) -> str:
    titles: dict[str, list[str]] = {}
    for metric in shown:
        figures = [by_source[source] for by_source in results.figures[metric.name].values()]
        if sizes := sorted({f.estimate.n for f in figures if f.estimate.value is not None}):
            span = f"{sizes[0]:,}" + f" to {sizes[-1]:,}" * (len(sizes) > 1)
            titles.setdefault(f"{span} {figures[0].unit}", []).append(full_title(metric, results))
    listed = "; ".join(
        size if len(names) == len(shown) else f"{size} ({', '.join(names)})"
        for size, names in titles.items()
    )
    whose = " with gold labels" * (source.kind == "corrected")
    return listed and f"n{whose}, for each model: {listed}."


def _reasons(results: Results, shown: Sequence[Metric], source: Source) -> list[str]:
    found = [e.reason for metric in shown for e in _estimates(results, metric.name, source)]
    found += [
        results.pooled[m.name][source].estimate.reason for m in shown if m.name in results.pooled
    ]
    reasons = list(dict.fromkeys(filter(None, found)))
    return ["Where a figure is missing:", *reasons] if reasons else []
