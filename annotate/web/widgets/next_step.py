"""Lead a researcher on to the one thing that a study needs next."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.settings import StudyProgress, next_step
from annotate.web.context import progress_of
from annotate.web.navigation import link_to, link_to_benchmarks


def show_next_step(
    study: OpenStudy, progress: StudyProgress | None = None, *, here: str = ""
) -> None:
    """Say what the study needs next, with one link. `here` is the page that shows it."""
    progress = progress or progress_of(study)
    step = next_step(progress)
    has_only_prompts = [shown.field for shown in study.task.show] == ["prompt"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if has_only_prompts and progress.items and not (progress.has_labels or progress.people):
            st.markdown("It holds prompts, and no model's replies.", width="content")
            link_to_benchmarks("prompts", study.name)
            return
        st.markdown(step.reason, width="content")
        if page := next((page for page in step.actions if page != here), None):
            link_to(page, step.actions[page], study.name)
