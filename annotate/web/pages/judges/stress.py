"""Ask a judge again under changes that keep the meaning, and read what swayed it."""

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.stressing import Stress, StressOptions, StressPages
from annotate.errors import UserError
from annotate.reports.stress import stress_blocks
from annotate.web.context import cache_key, done, explained, progress_of, study_of
from annotate.web.controls import option_inputs
from annotate.web.navigation import link_to
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.drafts import KEPT
from annotate.web.widgets.report_view import choose_question, show_blocks, start_report
from annotate.web.widgets.runs import run_launcher, show_unfinished
from annotate.web.widgets.stress_view import show_flips


def show(study: OpenStudy) -> None:
    st.caption("A stress test asks a judge again about reworded items, to see what sways it.")
    if not (judges := progress_of(study).judges):
        st.info("There is no judge yet.")
        link_to("judges", "Run a judge")
        return
    pages, key = StressPages(study_of(study).context), cache_key(study)
    testable = [each for each in judges if pages.description(each) or _findings(key, each, study)]
    start_report("")
    with st.container(horizontal=True):
        judge = choose_judge(study, "Judge", testable or judges, width=280)
        found = _findings(key, judge, study)
        name = choose_question(study, list(found.questions), judged=True) if found else ""
    if found:
        question = study.task.by_name[name]
        show_blocks(study, stress_blocks(question, found), "stress")
        show_flips(study, found, question)
    elif description := pages.description(judge):
        st.markdown(description)
    else:
        st.info("This judge was imported, so the study has its answers and cannot ask it more.")
        link_to("judges", "Run a judge here")
        return
    with explained():
        _launch(study, judge, "Stress it again" if found else "Stress it")


@st.cache_resource(max_entries=8, ttl=1800, show_spinner="Reading the stress test…")
def _findings(key: CacheKey, judge: str, _study: OpenStudy) -> Stress | None:
    try:
        found: Stress = study_of(_study).stress_results(judge).statistics
    except UserError:
        return None
    return found


def _launch(study: OpenStudy, judge: str, label: str) -> None:
    key = f"stress-{study.id}-{judge}"
    show_unfinished(study.actor, ["stress"], study.name, key)
    options = option_inputs(StressOptions, key, only=["limit"], width=170, **KEPT)
    run = study_of(study).stress(judge, start=False, **options)
    if run.job.models():
        run_launcher(study.actor, run.job, key, label)
    elif st.button(label, type="primary"):
        done(str(run.go()))
