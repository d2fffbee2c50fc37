"""How far people agree on each question, and the items on which they do not."""

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import Agreement
from annotate.reports.agreement import agreement_sections
from annotate.reports.drills import agreement_drills
from annotate.reports.layout.document import Notes
from annotate.web.context import cache_key, dataset_of, progress_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.widgets.downloads import download_menu
from annotate.web.widgets.report_view import (
    choose_question,
    show_notes,
    show_tabs,
    show_view,
    start_report,
    view_notes,
)
from annotate.web.widgets.rounds import rounds_panel
from annotate.web.widgets.view import View, analysis_of, choose_view


def show(study: OpenStudy) -> None:
    st.title("Agreement")
    key, dataset = cache_key(study), dataset_of(study)
    names = analysis_of(study).measurable_questions()
    if not names:
        st.info("This task asks only for free text, on which agreement cannot be measured.")
        link_to("rounds", "Add a question with options, in a new round")
        return
    if dataset.ratings.empty:
        st.info("Nothing is labelled yet. Agreement needs two people's answers to the same items.")
        link_to("people", "Invite annotators")
        return
    start_report(dataset.provenance)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_question(study, names)
        view = choose_view(study, has_rates=False)
        download_menu(study, view, "agreement", lambda labels, by: labels.agreement(by=by).report)
    whole = _agreement(key, name, view, study)
    result = whole.questions[name]
    drills = agreement_drills(whole.dataset, result.people)
    show_view(whole.dataset)
    sections = agreement_sections(result, whole.by)
    notes = Notes([*view_notes(whole.dataset), *whole.missing_data])
    show_tabs(study, sections, f"agreement-{study.id}-{name}", drills, notes=notes)
    show_notes(study, whole.dataset, whole.missing_data)
    rounds_panel(study, name)
    with st.container(horizontal=True):
        link_to("review", "Read the disagreements")
        if progress_of(study).disputed_items:
            link_to("adjudicate", "Settle the disputes")
        elif result.people.unresolved:
            st.caption("A tie goes to an adjudicator once its item has all the labels it wants.")
        if result.judges:
            link_to("audit", "Audit the judges")
        else:
            link_to("judges", "Run a judge")


@until_changed(4, "Working out the intervals…")
def _agreement(key: CacheKey, question: str, view: View, _study: OpenStudy) -> Agreement:
    found: Agreement = view.labels(_study).agreement(question=question, by=view.by).statistics
    return found
