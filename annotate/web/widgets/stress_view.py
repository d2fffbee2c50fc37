"""The items whose answers a stress test flipped."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.stressing import Stress, StressPages
from annotate.tasks import Question
from annotate.web.context import study_of
from annotate.web.navigation import link_to
from annotate.web.widgets.item_view import item_browser


def show_stress(study: OpenStudy, judge: str, question: Question, found: Stress | None) -> None:
    """Show the flipped items of `found`, if any, and link to the page that runs the test."""
    if found:
        show_flips(study, found, question)
    elif description := StressPages(study_of(study).context).description(judge):
        st.markdown(description)
    else:
        st.info("This judge was imported, so the study has its answers and cannot ask it more.")
        return
    link_to("stress", "Stress it again" if found else "Run a stress test")


def show_flips(study: OpenStudy, found: Stress, question: Question) -> None:
    flips = StressPages(study_of(study).context).flips(found, question)
    if not flips:
        return
    change = st.selectbox(
        "Items that flipped with",
        list(flips),
        next((at for at, each in enumerate(flips.values()) if each.is_weakness), None),
        format_func=lambda one: flips[one].title,
        key=f"stress-flips-{study.id}-{found.judge}-{question.name}",
        width=420,
    )
    if change is not None:
        with st.container(border=True):
            cells = flips[change].by_item
            item_browser(study, list(cells), "stress-items", {"Flip": cells})
