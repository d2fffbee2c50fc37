"""The table of models by metrics, with its choices and its downloads."""

from collections.abc import Callable

import streamlit as st

from annotate.metrics import Results
from annotate.reports.layout.document import Chapter, Report, Section
from annotate.reports.layout.exhibits import Exhibit, exhibit
from annotate.reports.results import report_title
from annotate.reports.summary_table import (
    SUMMARY,
    full_title,
    summary_table,
    usual_metrics,
    usual_source,
)
from annotate.studies.access import OpenStudy
from annotate.web.widgets.downloads import exhibit_buttons


def show_summary(study: OpenStudy, results: Results, saved: Callable[[], Results]) -> None:
    """`saved` gives the same results for a download."""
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
