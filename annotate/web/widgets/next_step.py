"""Lead a researcher on to what a study needs next."""

import streamlit as st

from annotate.api.settings import StudyProgress, next_step
from annotate.web.navigation import link_to


def show_next_step(progress: StudyProgress, *, here: str = "") -> None:
    """Say what the study needs next, with links. `here` is the current page, which gets none."""
    step = next_step(progress)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(step.reason, width="content")
        for page, label in step.actions.items():
            if page != here:
                link_to(page, label, progress.study)
