"""What the Results page, `annotate metrics` and their files say about a study's metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from annotate.metrics import Results, Source, sources_with
from annotate.metrics.comparisons import Reversal
from annotate.reports.layout.document import Block, Callout, Chapter, Figure, Report, Section
from annotate.reports.layout.tables import Table
from annotate.reports.methods import methods_chapter
from annotate.reports.preference import bias_blocks
from annotate.reports.result_tables import (
    HOW_TO_READ,
    breakdown_table,
    metrics_table,
    sections,
    variant,
)
from annotate.reports.sampling import describe_intervals
from annotate.reports.summary_table import Summary, joining_callouts, measured
from annotate.wording import in_words

MAX_REVERSALS = 6
NO_ITEMS = "No items."
UNRATED = "Nothing has been rated yet. Metrics need people's labels, a judge's scores, or both."


def results_report(
    results: Results,
    *,
    full: bool = True,
    plotted: bool = True,
    source: str | None = None,
    metrics: Sequence[str] | None = None,
) -> Report:
    """Each judge gets tables of its own, which then fit a terminal or a printed page.

    `source` and `metrics` choose what the table of models by metrics holds.
    """
    main, opening = [], []
    if source is not None or metrics or any(any(measured(results, s)) for s in results.sources):
        summary = Summary(results, source, metrics)
        opening = _headline(summary) if plotted else []
        main.append(Section("Summary", [summary.table(), *joining_callouts(summary), *opening]))
    if callout := ranking(results):
        main.append(Section("Ranking", [callout]))
    if results.by:
        main.append(Section(f"By {results.by}", list(_asked_for(results, results.by, metrics))))
    drawn = {(plot.name, plot.variant) for plot in opening}
    others = [p for p in _plots(results) if (p.name, p.variant) not in drawn] if plotted else []
    main.append(Section("Figures", [*others, *tables(results, 1)]))
    if biases := list(bias_blocks(results, persons=full)):
        main.append(Section("Bias", biases))
    meanings = [
        [metric.title, metric.section, metric.meaning] for metric in results.metrics.values()
    ]
    notes = [
        Section("How to read this", common := closing_notes(results)),
        Section("Definitions", [Table("", ["Metric", "Table", "Meaning"], meanings)], detail=True),
    ]
    chapters = [
        Chapter(results.title, main),
        Chapter("Breakdowns", list(_breakdowns(results)) if full else []),
        Chapter("Notes", notes),
        *([methods_chapter(results)] if full else []),
    ]
    filled = [chapter for chapter in chapters if chapter.sections]
    report = Report(report_title(results), results.provenance, filled, common)
    return report.with_judges(results.dataset.judge_titles)


def closing_notes(results: Results) -> list[str]:
    """What holds for all the tables and plots."""
    return [HOW_TO_READ, describe_intervals(results.dataset), *results.notes]


def results_json(
    results: Results, source: str | None = None, metrics: Sequence[str] | None = None
) -> dict[str, Any]:
    return results.to_json() | {"summary": Summary(results, source, metrics).to_json()}


def report_title(results: Results) -> str:
    return f"Results of {results.name}"


def abreast(results: Results, count: int) -> list[list[str]]:
    """The judges in groups of `count`; one empty group if there is none."""
    judges = results.judges
    return [judges[start : start + count] for start in range(0, max(len(judges), 1), count)]


def ranking(results: Results) -> Callout | None:
    """None unless some ranked metric has two models and two sources to compare."""
    if not results.can_rank:
        return None
    if not (found := results.reversals):
        line = "On every ranked metric, no two sources put two models in opposite orders."
        return Callout("The order of the models does not depend on the source", [line], "good")
    metrics: dict[str, list[str]] = {}
    for reversal in found:
        metrics.setdefault(_sentence(reversal, len(results.sources)), []).append(
            reversal.metric.title
        )
    lines = [f"{', '.join(titles)}: {sentence}" for sentence, titles in metrics.items()]
    if len(lines) > MAX_REVERSALS:
        lines[MAX_REVERSALS:] = ["The JSON lists the rest."]
    title = "The order of the models depends on the source"
    return Callout(title, lines, "bad" if found[0].clear else "caution")


def tables(results: Results, judges_abreast: int, *, explain: bool = False) -> Iterator[Block]:
    """Every metric's table. `explain` puts the metrics' meanings under each."""
    makers = [
        (partial(metrics_table, results, title, metrics), metrics)
        for title, metrics in sections(results).items()
    ] + [
        (partial(breakdown_table, results, name, by), [metric])
        for name, metric in results.metrics.items()
        for by in results.dimensions(name)
        if not metric.section or by == metric.always_by != results.by
    ]
    empty: dict[str, list[str]] = {}
    for make, metrics in makers:
        made = (make(sources_with(judges)) for judges in abreast(results, judges_abreast))
        *first, last = [table for table in made if table.rows] or [make(results.sources)]
        if explain and last.rows:
            meanings = [f"{metric.title}: {metric.meaning}" for metric in metrics]
            last = replace(last, note="\n".join([*meanings, last.note]))
        if last.rows:
            yield from (*first, last)
        else:
            empty.setdefault(last.note or NO_ITEMS, []).append(last.title)
    for reason, titles in empty.items():
        yield Callout("; ".join(titles), [reason], "unknown")


def table_or_reason(table: Table) -> Block:
    return table if table.rows else Callout(table.title, [table.note or NO_ITEMS], "unknown")


def _headline(summary: Summary) -> list[Figure]:
    from annotate.reports.plots.result_plots import headline_plot

    sources = summary.plotted_sources
    found = headline_plot(summary.results, sources, summary.metrics)
    return [replace(plot, variant=variant(sources)) for plot in found]


def _plots(results: Results) -> Iterator[Figure]:
    from annotate.reports.plots.result_plots import plots

    for judges in abreast(results, 1):
        for plot in plots(results, sources_with(judges)):
            yield replace(plot, variant="".join(judges))


def _asked_for(results: Results, by: str, metrics: Sequence[str] | None) -> Iterator[Block]:
    names = [name for name in metrics or results.figures if by in results.dimensions(name)]
    for name in names:
        made = (breakdown_table(results, name, by, sources_with(j)) for j in abreast(results, 1))
        yield from (table for table in made if table.rows)
    if others := [results.metrics[n].title for n in metrics or results.figures if n not in names]:
        yield f"Not broken down, as a unit can be in several groups: {in_words(others)}."


def _breakdowns(results: Results) -> Iterator[Section]:
    for name in results.figures:
        made = (
            breakdown_table(results, name, by, sources_with(judges))
            for by in results.dimensions(name)
            if by not in (results.by, results.metrics[name].always_by)
            for judges in abreast(results, 1)
        )
        if filled := [table for table in made if table.rows]:
            yield Section(results.metrics[name].title, filled, detail=True)


def _sentence(reversal: Reversal, sources: int) -> str:
    (one, few), (other, many) = sorted(reversal.ahead.items(), key=lambda side: len(side[1]))
    the_rest = len(few) + len(many) == sources and len(many) > 2
    by_many = "every other source" if the_rest else _listed(many)
    better = "better" if reversal.metric.better else "higher"
    return f"{one} is {better} by {_listed(few)}, but {other} by {by_many}. {_tested(reversal)}"


def _tested(reversal: Reversal) -> str:
    """People's labels have the last word."""
    clear = [test for test in reversal.tests if test.clear]
    by_people = {test.leader for test in clear if test.source.kind != "judge"}
    if len(by_people) == 1:
        rest = (
            "the other lead is a judge's error"
            if reversal.clear
            else "the other lead may be chance"
        )
        return f"In a paired test on people's labels, {by_people.pop()} is clearly ahead; {rest}."
    if reversal.clear:
        return "In paired tests, both leads are clear."
    if clear:
        return f"In paired tests only the lead of {clear[0].leader} is clear, and only by a judge."
    return "In paired tests neither lead is clear, so this may be chance."


def _listed(sources: Sequence[Source]) -> str:
    *names, last = ("gold" if source.kind == "gold" else source.title for source in sources)
    return f"{', '.join(names)} and {last}" if names else last
