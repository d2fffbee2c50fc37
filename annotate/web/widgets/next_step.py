"""Lead a researcher on to the one thing that a study needs next."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.runs import RunPages
from annotate.api.settings import StudyProgress, next_step
from annotate.registry import benchmarks
from annotate.web.context import progress_of, workspace_of
from annotate.web.navigation import link_to, link_to_benchmarks
from annotate.web.text import escape


def show_next_step(
    study: OpenStudy, progress: StudyProgress | None = None, *, here: str = ""
) -> None:
    """Say what the study needs next, with one link. `here` is the page that shows it."""
    progress = progress or progress_of(study)
    step = next_step(progress)
    has_only_prompts = [shown.field for shown in study.task.show] == ["prompt"]
    with st.container(horizontal=True, vertical_alignment="center"):
        if has_only_prompts and progress.items and not (progress.has_labels or progress.people):
            if answered := _study_of_replies(study):
                name = escape(answered)
                st.markdown(f"Models' replies to these prompts are in **{name}**.", width="content")
                link_to("overview", f"Go on in {name}", answered)
            else:
                st.markdown("It holds prompts, and no model's replies.", width="content")
                link_to_benchmarks("prompts", study.name)
            return
        st.markdown(step.reason, width="content")
        if page := next((page for page in step.actions if page != here), None):
            link_to(page, step.actions[page], study.name)


def _study_of_replies(study: OpenStudy) -> str | None:
    """Name the study that the latest run filled from this one's prompts, if it still exists."""
    workspace = workspace_of(study.actor)
    kinds = [kind for benchmark in benchmarks() for kind in benchmark.runs]
    runs = (status.run for status in RunPages(workspace.context).latest(kinds, study.name))
    made = [run.study for run in runs if run.state == "done" and run.study != study.name]
    return made[0] if made and made[0] in workspace.studies() else None
