"""Whether each judge can be trusted, its corrected rates, and the items that it gets wrong."""

from collections.abc import Callable

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import Audit, Labels
from annotate.api.results import Result
from annotate.reports.audit import judge_sections, overview_sections
from annotate.reports.drills import judge_drills
from annotate.reports.layout.document import Report, Section
from annotate.reports.methods import methods_chapter
from annotate.reports.stress import TITLE as STRESS
from annotate.web.context import cache_key, dataset_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.downloads import download_menu
from annotate.web.widgets.report_view import (
    choose_question,
    show_allowances,
    show_tabs,
    show_view,
    start_report,
)
from annotate.web.widgets.stress_view import show_stress
from annotate.web.widgets.view import View, analysis_of, choose_view

EPSILONS = {0.05: "0.05 (strict)", 0.1: "0.1 (crowd)", 0.15: "0.15 (skilled)", 0.2: "0.2 (experts)"}


def show(study: OpenStudy) -> None:
    st.title("Judge audit")
    key, dataset = cache_key(study), dataset_of(study)
    judges = _judges(key, study)
    if not judges:
        st.info("No judge has rated this study yet. Run one, or import a file of its scores.")
        link_to("judges", "Run a judge")
        return
    if dataset.unjudged.empty:
        st.info("A judge is audited against people's labels, and nobody has labelled an item yet.")
        link_to("sample", "Draw a sample for people to label")
        return
    start_report(dataset.provenance)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_question(study, list(judges), judged=True)
        judge = choose_judge(study, "Judge in detail", judges[name], name, width=230)
        with st.popover("Options", icon=":material/tune:"):
            epsilon = st.selectbox(
                "Epsilon: how far a judge may trail a person in the alt-test",
                list(EPSILONS),
                index=1,
                format_func=EPSILONS.__getitem__,
            )
        view = choose_view(study)

        def run(questions: list[str]) -> Result:
            return view.labels(study).audit(question=questions, by=view.by, epsilon=epsilon)

        def report(labels: Labels, by: tuple[str, ...]) -> Report:
            return labels.audit(question=list(judges), by=by, epsilon=epsilon).report

        download_menu(study, view, "audit", report)
    whole = _audit(key, name, epsilon, view, run)
    show_view(whole.dataset)
    if judge not in whole.questions[name].judges:
        st.info(
            "This judge has answered none of those items. Choose another, or change the filter."
        )
        return
    result = whole.questions[name]
    verdicts, *comparisons = overview_sections(result)
    methods = [block for part in methods_chapter(whole).sections for block in part.blocks]
    stress = result.judges[judge].stress
    own = [*judge_sections(whole, result, judge), *[Section(STRESS, [])] * (stress is None)]
    sections = [verdicts, *own, *comparisons, Section("Methods", methods)]
    below = {STRESS: lambda: show_stress(study, judge, result.people.panel.question, stress)}
    drills = judge_drills(result, judge)
    show_tabs(study, sections, f"audit-{study.id}-{name}-{judge}", drills, below)
    show_allowances(whole.missing_data)
    with st.container(horizontal=True):
        link_to("review", "Read where judges differ from gold")
        link_to("sample", "Draw more items for people")
        link_to("certify", "Label everything, with a stated error")
        link_to("improve", "Improve a judge's prompt")


@until_changed(1)
def _judges(key: CacheKey, _study: OpenStudy) -> dict[str, list[str]]:
    return {question: names for question, names in analysis_of(_study).judges().items() if names}


@until_changed(4, "Auditing the judges…")
def _audit(
    key: CacheKey,
    question: str,
    epsilon: float,
    view: View,
    _run: Callable[[list[str]], Result],
) -> Audit:
    found: Audit = _run([question]).statistics
    return found
