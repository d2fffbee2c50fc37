"""Each model's benchmark metrics, by gold, by each judge and corrected, side by side."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import cast

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import Labels, NewModel, Results, Source
from annotate.judge_names import with_titles
from annotate.reports.comparisons import METHOD, comparison_blocks, comparison_report
from annotate.reports.layout.document import Block, Callout, Chapter, Notes, Report, Section
from annotate.reports.layout.exhibits import Exhibit, exhibit
from annotate.reports.layout.html_page import block_html
from annotate.reports.layout.numbers import words
from annotate.reports.layout.tables import Table
from annotate.reports.plots.result_plots import breakdown_plots, headline_plot, plots
from annotate.reports.preference import bias_blocks, has_pairs
from annotate.reports.result_tables import breakdown_table
from annotate.reports.results import (
    UNRATED,
    closing_notes,
    ranking,
    report_title,
    results_json,
    results_report,
    table_or_reason,
    tables,
)
from annotate.reports.summary_table import (
    MAX_STEPS,
    SUMMARY,
    Summary,
    describe_step,
    full_title,
    summary_table,
    usual_metrics,
    usual_source,
)
from annotate.web.context import cache_key, dataset_of, done, explained, study_of, until_changed
from annotate.web.menu import tabs_of
from annotate.web.navigation import PAGES, link_to
from annotate.web.text import escape
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.downloads import download_menu, exhibit_buttons
from annotate.web.widgets.report_view import (
    readable,
    show_blocks,
    show_notes,
    show_view,
    start_report,
)
from annotate.web.widgets.view import View, analysis_of, choose_view
from annotate.wording import counted

JUDGES_ABREAST = 2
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
            lambda: json.dumps(results_json(saved()), indent=2),
            f"{study.name}-results.json",
            "application/json",
            on_click="ignore",
            icon=":material/data_object:",
        )
    show_view(results.dataset)
    views: dict[str, Callable[[OpenStudy, Results], None]] = {
        "Summary": partial(_summary, saved=saved),
        "Plots": _plots,
        "Metrics": _metrics,
        "Breakdowns": _breakdowns,
    }
    if len(results.models) > 1:
        views["Compare models"] = partial(_compare, downloads=downloads)
    if has_pairs(results):
        views["Bias"] = _bias
    if not plots(results, results.sources):
        del views["Plots"]
    tabs = st.tabs(list(views), on_change="rerun", key=f"results-{study.id}")
    for tab, draw in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                draw(study, results)
    show_notes(study, results.dataset, closing_notes(results), "How to read this")
    _next_steps(has_gold=results.has_gold, has_judge=bool(results.judges))


@until_changed(2, "Computing the metrics…")
def _measured(
    key: CacheKey, thresholds: dict[str, float], view: View, _study: OpenStudy
) -> Results:
    results = view.labels(_study).measure(**thresholds)
    # Figures are computed on first use, and those that open the page should be under the spinner.
    ranking(results)
    summary_table(results)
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


def _ranking(study: OpenStudy, callout: Callout) -> None:
    """Show the ranking's headline, with its details folded away."""
    icon = ":material/check:" if callout.tone == "good" else ":material/warning:"
    with st.expander(callout.title, icon=icon):
        show_blocks(study, [callout], "ranking")


def _plots(study: OpenStudy, results: Results) -> None:
    sources = _choose_sources(study, results)
    show_blocks(study, plots(results, sources), "plots", notes=_said(results))


def _metrics(study: OpenStudy, results: Results) -> None:
    _tables(study, tables(results, JUDGES_ABREAST, explain=True), _said(results))


def _breakdowns(study: OpenStudy, results: Results) -> None:
    names = [name for name in results.metrics if results.dimensions(name)]
    if not names:
        st.info("Choose a column under “Filter and group” to break the figures down by.")
        return
    with st.container(horizontal=True):
        titles = {name: results.metrics[name].title for name in names}
        name = st.selectbox("Metric", names, format_func=titles.__getitem__, width=280)
        ways = results.dimensions(name)
        asked = ways.index(results.by) if results.by in ways else 0
        by = st.selectbox("By", ways, asked, format_func=words, width=180)
        sources = _choose_sources(study, results)
    notes = _said(results)
    show_blocks(study, breakdown_plots(results, name, by, sources), "breakdown", notes=notes)
    _tables(study, [table_or_reason(breakdown_table(results, name, by, sources))], notes)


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
            format_func=_metric_titles(results),
            key=f"compared-{study.id}",
            width=260,
        )
        source = st.selectbox(
            "Source",
            results.sources,
            results.sources.index(usual),
            format_func=_source_titles(results).__getitem__,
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
    show_blocks(study, [*blocks, METHOD], "compare", notes=_said(results))


def _bias(study: OpenStudy, results: Results) -> None:
    show_blocks(study, list(bias_blocks(results, persons=True)), "bias", notes=_said(results))


def _summary(study: OpenStudy, results: Results, saved: Callable[[], Results]) -> None:
    """Show the table of models by metrics, and the main plot. `saved` has pseudonyms."""
    table, notes = st.container(), _said(results)
    with st.container(horizontal=True, vertical_alignment="center"):
        source, metrics = _choose_table(study, results)

        def to_save() -> Exhibit:
            found = saved()
            section = Section("", [summary_table(found, source, metrics)])
            report = Report(
                report_title(found), found.provenance, [Chapter(found.title, [section])]
            )
            return exhibit(report.with_judges(found.dataset.judge_titles), SUMMARY)

        exhibit_buttons(f"{study.name}-{SUMMARY}", ("latex", "markdown", "csv"), to_save, "summary")
    summary = Summary(results, source, metrics)
    with table:
        (shown,) = readable(study, [summary.table()], notes)
        st.html(cast(Table, shown).html(stacked=True))
        if not results.dataset.version:
            for new in summary.new_models[:MAX_STEPS]:
                _joining(study, results, new)
    plot = headline_plot(results, summary.plotted_sources, summary.metrics)
    show_blocks(study, plot, "headline", notes=notes)
    if callout := ranking(results):
        _ranking(study, callout)
    if results.has_models and results.has_gold and not results.dataset.version:
        _add_model(study)


def _choose_table(study: OpenStudy, results: Results) -> tuple[str, list[str]]:
    sources = {source.name: title for source, title in _source_titles(results).items()}
    usual = usual_source(results)
    with st.popover("Source and metrics", icon=":material/tune:"):
        source = st.selectbox(
            "Source",
            list(sources),
            results.sources.index(usual),
            format_func=sources.__getitem__,
            key=f"summary-source-{study.id}",
            width=420,
        )
        metrics = st.multiselect(
            "Metrics",
            list(results.figures),
            usual_metrics(results, usual),
            format_func=_metric_titles(results),
            key=f"summary-metrics-{study.id}",
            placeholder="The main ones",
            width=420,
        )
    return source, metrics


def _joining(study: OpenStudy, results: Results, new: NewModel) -> None:
    """Show the one thing that a model without labels needs next."""
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(escape(describe_step(new, results.dataset)), width="content")
        if new.step == "judge":
            link_to("judges", "Run the judge on them")
        elif new.step == "label":
            link_to("people", "Invite annotators")
            link_to("label", "Label them yourself")
        elif st.button(
            f"Draw {counted(new.items, 'item')}", key=f"draw-{new.model}", type="primary"
        ):
            with explained():
                drawn = study_of(study).sample(new.items, where={new.column: new.model})["drawn"]
                done(f"Drew {counted(drawn, 'item')} of {new.model}.")


def _add_model(study: OpenStudy) -> None:
    with st.expander("Add a model to this table", icon=":material/add:"):
        st.markdown(
            "1. Add its replies to this study.\n"
            "2. Run the same judge. The model then has a row, marked as unchecked.\n"
            "3. Draw a small sample of its own, which this page will offer.\n"
            "4. Have people label that. Its row is then corrected like the others."
        )
        collect = next(page for page in PAGES if page.module == "collect")
        with st.container(horizontal=True):
            for tab in tabs_of(collect, PAGES):
                if tab.applies and tab.applies(study.task):
                    link_to(tab.module, f"Get its replies: {tab.title}")
            link_to("import_file", "Import its replies")


def _choose_sources(study: OpenStudy, results: Results) -> list[Source]:
    if len(results.judges) < 2:
        return results.sources
    judge = choose_judge(study, "Judge", results.judges, width=280)
    return [source for source in results.sources if source.kind == "gold" or source.judge == judge]


def _source_titles(results: Results) -> dict[Source, str]:
    titles = results.dataset.judge_titles
    return {source: with_titles(source.title, titles) for source in results.sources}


def _metric_titles(results: Results) -> Callable[[str], str]:
    """A session keeps its widgets' functions, so one must not refer to a large study's results."""
    return {name: full_title(one, results) for name, one in results.metrics.items()}.__getitem__


def _said(results: Results) -> Notes:
    """What the foot of the page says, and no table or plot need repeat."""
    return Notes(closing_notes(results))


def _tables(study: OpenStudy, blocks: Iterable[Block], notes: Notes) -> None:
    written = "".join(map(block_html, readable(study, blocks, notes)))
    st.html(f'<div class="figures">{written}</div>')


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
