"""Whether each judge can be trusted, its corrected rates, and the items that it gets wrong."""

from collections.abc import Callable, Collection

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import Audit, Labels
from annotate.api.results import Result
from annotate.reports.audit import REASONS, judge_sections, overview_sections
from annotate.reports.drills import judge_drills
from annotate.reports.layout.document import Notes, Report, Section
from annotate.reports.methods import methods_chapter
from annotate.reports.stress import TITLE as STRESS
from annotate.web.context import cache_key, dataset_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.downloads import download_menu
from annotate.web.widgets.report_view import (
    choose_question,
    show_blocks,
    show_notes,
    show_tabs,
    show_view,
    start_report,
    view_notes,
)
from annotate.web.widgets.stress_view import show_stress
from annotate.web.widgets.view import View, analysis_of, choose_view

EPSILONS = {0.05: "0.05 (strict)", 0.1: "0.1 (crowd)", 0.15: "0.15 (skilled)", 0.2: "0.2 (experts)"}
USEFUL, FAULTY = (
    ("replaces_annotator", "use_with_correction"),
    ("use_with_correction", "unreliable"),
)
NEXT_STEPS = {
    "sample": ("Draw more items for people", ("not_enough_data",)),
    "import_file": ("Import more items", ("not_enough_data",)),
    "results": ("See the corrected results", USEFUL),
    "review": ("Read where judges differ from gold", (*USEFUL, *FAULTY, "not_enough_data")),
    "improve": ("Improve a judge's prompt", FAULTY),
    "certify": ("Label everything, with a stated error", USEFUL),
}
"""For each page: the words of its link, and the verdicts that lead to it."""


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
    result = whole.questions[name]
    if not result.judges:
        st.info("No judge has answered any of those items. Change the filter.")
        return
    verdicts, *shared = overview_sections(result)
    notes = Notes([*view_notes(whole.dataset), *whole.missing_data])
    show_blocks(study, verdicts.blocks, "verdicts", notes=notes)
    is_all_labelled = bool(result.people.panel.design.labelled.all())
    _next_steps({one.verdict.verdict for one in result.judges.values()}, is_all_labelled)
    st.header("Evidence", anchor=False)
    judge = next(iter(result.judges))
    if len(result.judges) > 1:
        judge = choose_judge(study, "Judge in detail", list(result.judges), name, width=280)
    methods = [block for part in methods_chapter(whole).sections for block in part.blocks]
    stress = result.judges[judge].stress
    own = [
        *judge_sections(whole, result, judge),
        *[Section(STRESS, [], detail=True)] * (stress is None),
    ]
    sections = sorted([*own, *shared], key=lambda one: (one.detail, one.title != REASONS))
    below = {STRESS: lambda: show_stress(study, judge, result.people.panel.question, stress)}
    drills, tabs = judge_drills(result, judge), [*sections, Section("Methods", methods)]
    show_tabs(study, tabs, f"audit-{study.id}-{name}-{judge}", drills, below, notes)
    show_notes(study, whole.dataset, whole.missing_data)


def _next_steps(verdicts: Collection[str], is_all_labelled: bool) -> None:
    with st.container(horizontal=True):
        for page, (label, after) in NEXT_STEPS.items():
            is_dead_end = (
                page in ("sample", "certify") if is_all_labelled else page == "import_file"
            )
            if not is_dead_end and any(verdict in verdicts for verdict in after):
                link_to(page, label)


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
