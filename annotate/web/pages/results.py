"""Each model's benchmark metrics, by gold, by each judge and corrected, side by side."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import Labels, Results, Source
from annotate.reports.comparisons import METHOD, comparison_blocks, comparison_report
from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.exhibits import Exhibit, exhibit
from annotate.reports.layout.html_page import block_html
from annotate.reports.layout.numbers import words
from annotate.reports.plots.result_plots import breakdown_plots, plots
from annotate.reports.preference import bias_blocks, has_pairs
from annotate.reports.result_tables import HOW_TO_READ, breakdown_table
from annotate.reports.results import (
    UNRATED,
    ranking,
    report_title,
    results_report,
    table_or_reason,
    tables,
)
from annotate.reports.summary_table import (
    SUMMARY,
    full_title,
    summary_table,
    usual_metrics,
    usual_source,
)
from annotate.web.context import cache_key, dataset_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.downloads import download_menu, exhibit_buttons
from annotate.web.widgets.report_view import show_blocks, show_view, start_report
from annotate.web.widgets.view import View, analysis_of, choose_view

JUDGES_ABREAST = 3
STYLE = """<style>
.st-key-heading { padding-top: .4rem; }
.figures .note { white-space: pre-line; }
.figures .result-table td { white-space: pre; font-size: .8rem; line-height: 1.25; }
.figures .result-table :is(td, th) { padding-right: 1rem; }
.figures .result-table td::first-line { font-size: .95rem; }
.figures .result-table .scroll { max-height: none; }
.figures table { width: 100%; max-width: max-content; }
</style>"""


def show(study: OpenStudy) -> None:
    header = st.container(horizontal=True, vertical_alignment="center", key="heading")
    header.title("Results")
    key, dataset = cache_key(study), dataset_of(study)
    if dataset.ratings.empty:
        st.info(UNRATED)
        _next_steps(has_gold=False, has_judge=False)
        return
    start_report(dataset.provenance)
    st.html(STYLE)
    with header:
        view = choose_view(study)
        thresholds = _thresholds(study)
        results = _measured(key, thresholds, replace(view, by=()), study).grouped(view.by)

        def measured(labels: Labels, by: tuple[str, ...]) -> Results:
            return labels.measure(**thresholds).grouped(by)

        def saved() -> Results:
            return measured(*view.for_saving(study))

        def downloads(name: str, report: Callable[[Results], Report]) -> None:
            download_menu(study, view, name, lambda labels, by: report(measured(labels, by)))

        downloads("results", results_report)
        st.download_button(
            "JSON",
            lambda: json.dumps(saved().to_json(), indent=2),
            f"{study.name}-results.json",
            "application/json",
            on_click="ignore",
            icon=":material/data_object:",
        )
    show_view(results.dataset)
    if callout := ranking(results):
        _ranking(callout)
    views: dict[str, Callable[[OpenStudy, Results], None]] = {
        "Plots": _plots,
        "Metrics": _metrics,
        "Breakdowns": _breakdowns,
    }
    if len(results.models) > 1:
        views["Compare models"] = partial(_compare, downloads=downloads)
    if has_pairs(results):
        views["Bias"] = _bias
    views["Table for a paper"] = partial(_summary, saved=saved)
    if not plots(results, results.sources):
        del views["Plots"]
    tabs = st.tabs(list(views), on_change="rerun", key=f"results-{study.id}")
    for tab, draw in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                draw(study, results)
    st.html(block_html(Callout("How to read this", [HOW_TO_READ, *results.notes], "unknown")))
    _next_steps(has_gold=results.has_gold, has_judge=bool(results.judges))


@until_changed(2, "Computing the metrics…")
def _measured(
    key: CacheKey, thresholds: dict[str, float], view: View, _study: OpenStudy
) -> Results:
    results = view.labels(_study).measure(**thresholds)
    ranking(results)  # Figures are computed on first use, and these should be under the spinner.
    return results


def _thresholds(study: OpenStudy) -> dict[str, float]:
    """Show a slider for each threshold that the study's metrics have, and return their values."""
    defaults = analysis_of(study).thresholds()
    if not defaults:
        return {}
    chosen = {}
    with st.popover("Failure-mode thresholds", icon=":material/tune:"):
        for one, default in defaults.items():
            # A slider's numbers must all have one type, which is that of the step.
            least, most, start = map(type(one.step), (0, one.most, default))
            chosen[one.name] = st.slider(one.label, least, most, start, one.step)
    return chosen


def _ranking(callout: Callout) -> None:
    """Show the ranking's headline, folding its details away to leave room for the first plot."""
    icon = ":material/check:" if callout.tone == "good" else ":material/warning:"
    with st.expander(callout.title, icon=icon):
        st.html(block_html(callout))


def _plots(study: OpenStudy, results: Results) -> None:
    sources = _choose_sources(study, results)
    show_blocks(study, plots(results, sources), "plots")


def _metrics(study: OpenStudy, results: Results) -> None:
    _tables(tables(results, JUDGES_ABREAST, explain=True))


def _breakdowns(study: OpenStudy, results: Results) -> None:
    names = [name for name in results.metrics if results.dimensions(name)]
    if not names:
        st.info("Choose a column under “Filter and group” to break the figures down by.")
        return
    with st.container(horizontal=True):
        name = st.selectbox(
            "Metric", names, format_func=lambda name: results.metrics[name].title, width=280
        )
        ways = results.dimensions(name)
        asked = ways.index(results.by) if results.by in ways else 0
        by = st.selectbox("By", ways, asked, format_func=words, width=180)
        sources = _choose_sources(study, results)
    show_blocks(study, breakdown_plots(results, name, by, sources), "breakdown")
    _tables([table_or_reason(breakdown_table(results, name, by, sources))])


def _compare(
    study: OpenStudy,
    results: Results,
    downloads: Callable[[str, Callable[[Results], Report]], None],
) -> None:
    names = list(dict.fromkeys([*results.ranked, *results.figures]))
    usual = usual_source(results)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Metric",
            names,
            names.index(usual_metrics(results, usual)[0]),
            format_func=lambda name: full_title(results.metrics[name], results),
            key=f"compared-{study.id}",
            width=300,
        )
        source = st.selectbox(
            "Source",
            results.sources,
            results.sources.index(usual),
            format_func=lambda source: source.title,
            key=f"compared-by-{study.id}",
            width=300,
        )
        own = results.metrics[name].always_by
        if own in results.dimensions(name) and not results.by and st.toggle(f"By {own}"):
            results = results.grouped(own)
        by = results.by if results.by in results.dimensions(name) else None

        def report(found: Results) -> Report:
            found = found if found.by or not by else found.grouped(by)
            return comparison_report(found, {name: found.compare(name, by=by and found.by)})

        downloads("comparison", report)
    if results.by and not by:
        st.info("This metric is of whole sets, which that column would split. It is not grouped.")
    blocks = comparison_blocks(results, results.compare(name, [source], by), source)
    show_blocks(study, [*blocks, METHOD], "compare")


def _bias(study: OpenStudy, results: Results) -> None:
    show_blocks(study, list(bias_blocks(results, persons=True)), "bias")


def _summary(study: OpenStudy, results: Results, saved: Callable[[], Results]) -> None:
    """Show the table of models by metrics. `saved` gives the results with pseudonyms."""
    sources, usual = {source.name: source for source in results.sources}, usual_source(results)
    with st.container(horizontal=True):
        source = st.selectbox(
            "Source",
            list(sources),
            results.sources.index(usual),
            format_func=lambda name: sources[name].title,
            key=f"summary-source-{study.id}",
            width=300,
        )
        metrics = st.multiselect(
            "Metrics",
            list(results.figures),
            usual_metrics(results, usual),
            format_func=lambda name: full_title(results.metrics[name], results),
            key=f"summary-metrics-{study.id}",
            placeholder="The main ones",
        )
    st.html(summary_table(results, source, metrics).html())

    def to_save() -> Exhibit:
        found = saved()
        chapters = [Chapter(found.title, [Section("", [summary_table(found, source, metrics)])])]
        return exhibit(Report(report_title(found), found.provenance, chapters), SUMMARY)

    exhibit_buttons(f"{study.name}-{SUMMARY}", ("latex", "markdown", "csv"), to_save, "summary")


def _choose_sources(study: OpenStudy, results: Results) -> list[Source]:
    if len(results.judges) < 2:
        return results.sources
    judge = choose_judge(study, "Judge", results.judges, width=280)
    return [source for source in results.sources if source.kind == "gold" or source.judge == judge]


def _tables(blocks: Iterable[Block]) -> None:
    st.html(f'<div class="figures">{"".join(map(block_html, blocks))}</div>')


def _next_steps(*, has_gold: bool, has_judge: bool) -> None:
    with st.container(horizontal=True):
        if not has_gold:
            link_to("sample", "Draw a sample for people to label")
        if not has_judge:
            link_to("judges", "Run a judge")
        if has_gold and has_judge:
            link_to("audit", "See whether each judge can be trusted")
        if has_gold:
            link_to("export", "Export the gold labels")
