"""The audit's tab of stress tests: the items that flipped, and the run that makes them."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.stressing import Flips, Stress, StressOptions, StressPages
from annotate.tasks import Question
from annotate.web.context import done, explained, study_of
from annotate.web.controls import option_inputs
from annotate.web.widgets.item_view import item_browser
from annotate.web.widgets.runs import run_launcher, show_unfinished


def show_stress(study: OpenStudy, judge: str, question: Question, found: Stress | None) -> None:
    """Show the flipped items of `found`, if any, and offer to run a stress test."""
    pages = StressPages(study_of(study).context)
    if found:
        _show_flips(study, pages.flips(found, question), f"{judge}-{question.name}")
    elif description := pages.description(judge):
        st.markdown(description)
    else:
        st.info("This judge was imported, so the study has its answers and cannot ask it more.")
        return
    with explained():
        _launch(study, judge, "Stress it again" if found else "Stress it")


def _show_flips(study: OpenStudy, flips: dict[str, Flips], key: str) -> None:
    if not flips:
        return
    change = st.selectbox(
        "Items that flipped with",
        list(flips),
        next((at for at, each in enumerate(flips.values()) if each.is_weakness), None),
        format_func=lambda one: flips[one].title,
        key=f"stress-flips-{study.id}-{key}",
        width=420,
    )
    if change is not None:
        with st.container(border=True):
            cells = flips[change].by_item
            item_browser(study, list(cells), "stress-items", {"Flip": cells})


def _launch(study: OpenStudy, judge: str, label: str) -> None:
    key = f"stress-{study.id}-{judge}"
    show_unfinished(study.actor, ["stress"], study.name, key)
    options = option_inputs(StressOptions, key, only=["limit"], width=170)
    run = study_of(study).stress(judge, start=False, **options)
    if run.job.models():
        run_launcher(study.actor, run.job, key, label)
    elif st.button(label, type="primary"):
        done(str(run.go()))
