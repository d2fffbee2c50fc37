"""How far people agree on each question, and the items on which they do not."""

from functools import partial

import streamlit as st

from annotate.reports.agreement import agreement_sections
from annotate.reports.plots.figures import pair_key
from annotate.stats import cases
from annotate.stats.agreement.intended import intended_cell
from annotate.stats.agreement.summary import Agreement, People
from annotate.stats.core.coding import measurable
from annotate.stats.dataset import Dataset
from annotate.studies.access import OpenStudy
from annotate.studies.history.events import revision
from annotate.studies.progress import study_progress
from annotate.web.context import dataset_of
from annotate.web.navigation import link_to
from annotate.web.widgets.downloads import download_menu
from annotate.web.widgets.report_view import (
    Drill,
    cell_drill,
    choose_question,
    show_allowances,
    show_tabs,
    show_view,
    start_report,
)
from annotate.web.widgets.rounds import rounds_panel
from annotate.web.widgets.view import View, choose_view


def show(study: OpenStudy) -> None:
    st.title("Agreement")
    key, dataset = revision(study), dataset_of(study)
    names = [question.name for question in measurable(dataset)]
    if not names:
        st.info("This task asks only for free text, on which agreement cannot be measured.")
        return
    if dataset.ratings.empty:
        st.info("Nothing is labelled yet. Agreement needs two people's answers to the same items.")
        link_to("people", "Invite annotators")
        return
    start_report(dataset.provenance)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_question(study, names)
        view = choose_view(study)
        download_menu(study, view, "agreement", lambda labels, by: labels.agreement(by=by).report)
    whole = _agreement(key, name, view, study)
    result = whole.questions[name]
    drills = _drills(whole.dataset, result.people)
    show_view(whole.dataset)
    show_tabs(study, agreement_sections(result, whole.by), f"agreement-{study.id}-{name}", drills)
    show_allowances(whole.missing_data)
    rounds_panel(study, name)
    with st.container(horizontal=True):
        link_to("review", "Read the disagreements")
        if study_progress(study).disputed_items:
            link_to("adjudicate", "Settle the disputes")
        elif result.people.unresolved:
            st.caption("A tie goes to an adjudicator once its item has all the labels it wants.")
        if result.judges:
            link_to("audit", "Audit the judges")
        else:
            link_to("judges", "Run a judge")


@st.cache_resource(max_entries=8, ttl=1800, show_spinner="Working out the intervals…")
def _agreement(
    key: tuple[str, int, int], question: str, view: View, _study: OpenStudy
) -> Agreement:
    found: Agreement = view.labels(_study).agreement(question=question, by=view.by).statistics
    return found


def _drills(dataset: Dataset, people: People) -> dict[str, Drill]:
    panel = people.panel
    pairs = {pair_key(pair): pair for pair in people.pairs}
    drills = {
        "people": cell_drill(
            panel,
            people.confusion,
            "one person said {} and another {}",
            partial(cases.people_cell, panel),
        ),
        "pairs": Drill(
            "Items on which two people differ",
            {key: f"{pair.first} and {pair.second}" for key, pair in pairs.items()},
            lambda key: cases.pair_disagreements(panel, pairs[key].first, pairs[key].second),
            panel,
        ),
    }
    if people.intended:
        phrase = "{} was intended and {} perceived"
        units = partial(intended_cell, dataset, panel)
        drills["intended"] = cell_drill(panel, people.intended.confusion, phrase, units)
    return drills
