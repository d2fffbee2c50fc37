"""A study's metrics as tables, with a column for each source."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from annotate.metrics import Metric, MetricFigure, Results, Source
from annotate.reports import repeats
from annotate.reports.layout.numbers import adjudicated, words
from annotate.reports.layout.tables import Ditto, FigureCell, Table
from annotate.reports.sampling import describe_intervals
from annotate.stats.correction.corrected import MIN_FOR_MEAN

POOLED = "All models"
GROUPS = {"dual_use": "Dual-use"}
HOW_TO_READ = (
    "Brackets hold 95% intervals. They allow for related items. Gold is from people's labels "
    "alone. A corrected figure estimates what people would find on all items; its n is people's "
    f"sample. With fewer than {MIN_FOR_MEAN} of those, a corrected mean is simply theirs. A count "
    "such as n=19/26 means that 7 more lack a rating which the metric needs. The range “if "
    "adjudicated” is what settling tied votes could bring."
)

Row = tuple[Sequence[str], Metric, Mapping[Source, MetricFigure]]
"""The cells that name it, its metric and its figures."""


def sections(results: Results) -> dict[str, list[Metric]]:
    by_section: dict[str, list[Metric]] = {}
    for name in results.figures:
        by_section.setdefault(results.metrics[name].section, []).append(results.metrics[name])
    return by_section


def metrics_table(
    results: Results, title: str, metrics: Sequence[Metric], sources: Sequence[Source]
) -> Table:
    rows = [
        ([metric.title, model], metric, by_source)
        for metric in metrics
        for model, by_source in (
            *results.figures[metric.name].items(),
            *([(POOLED, results.pooled[metric.name])] if metric.name in results.pooled else ()),
        )
    ]
    return _table(title, "Metric", rows, sources, results)


def breakdown_table(results: Results, name: str, by: str, sources: Sequence[Source]) -> Table:
    metric, by_model = results.metrics[name], results.breakdown(name, by)
    rows = [
        ([group_title(group), model], metric, groups[group])
        for group in results.groups(name, by)
        for model, groups in by_model.items()
        if group in groups
    ]
    return _table(breakdown_title(metric, by), words(by), rows, sources, results)


def breakdown_title(metric: Metric, by: str) -> str:
    return f"{metric.title} by {words(by).lower()}"


def group_title(group: str) -> str:
    return GROUPS.get(group) or words(group)


def show_figure(metric: Metric, figure: MetricFigure, source: Source) -> str:
    """The value, its interval and its count, each on a line of its own."""
    estimate = figure.estimate
    count = f"n={estimate.n:,}"
    if (lacking := figure.left_out - figure.undetermined) and source.kind != "corrected":
        count += f"/{estimate.n + lacking:,}"
    if ends := adjudicated(estimate, metric.rate):
        count += f"\nif adjudicated:\n{ends}"
    return FigureCell(estimate, metric.rate, count)


def variant(sources: Sequence[Source]) -> str:
    """The judge's name, for a table or plot of one judge's figures."""
    judges = {source.judge for source in sources} - {""}
    return judges.pop() if len(judges) == 1 else ""


def _table(
    title: str, heading: str, rows: Sequence[Row], sources: Sequence[Source], results: Results
) -> Table:
    """A source without a single value here gets no column, but its reason is given."""
    reasons: dict[str, dict[str, None]] = {}
    for _, _, by_source in rows:
        for source in sources:
            if reason := by_source[source].estimate.reason:
                reasons.setdefault(reason, {})[source.title] = None
    filled = [
        s
        for s in sources
        if any((e := row[2][s].estimate).value is not None or e.covered for row in rows)
    ]
    kept = repeats.without_repeats([row[2] for row in rows], filled)
    repeated, filled = kept != filled, kept
    names = 2 if results.has_models else 1
    note = " ".join(
        reason if len(whose) == len(sources) else f"{'; '.join(whose)}: {reason}"
        for reason, whose in reasons.items()
    )
    note = f"{note} {repeats.NOTE}".strip() if repeated else note
    if filled and results.dataset.population == "items":
        note = f"{note} {describe_intervals(results.dataset)}".strip()
    cells = [
        [*row_names[:names], *(show_figure(metric, by_source[s], s) for s in filled)]
        for row_names, metric, by_source in rows
    ]
    for above, row in reversed(list(pairwise(cells))):
        row[0] = Ditto(row[0]) if row[0] == above[0] else row[0]
    columns = [*(heading, "Model")[:names], *(source.title for source in filled)]
    return Table(title, columns, cells if filled else [], note, variant=variant(sources))
