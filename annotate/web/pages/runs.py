"""Every run of model calls: its progress, spend and failures."""

import streamlit as st

from annotate.api.access import Actor
from annotate.api.runs import RunPages
from annotate.web.context import workspace_of
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.runs import run_progress


def show(actor: Actor) -> None:
    history = RunPages(workspace_of(actor).context).history()
    if not history.active and history.ended.empty:
        st.info("No model has been run yet. Each run will show here, with its progress and cost.")
        if st.session_state.get("study"):
            link_to("judges", "Run a judge")
        return
    for run_id in history.active:
        run_progress(actor, run_id)
    if history.ended.empty:
        return
    st.caption(escape(f"{history.caption} Pick a row for its details."))
    ids = tuple(history.ended["Run"].tolist())
    picked = st.dataframe(
        history.ended,
        hide_index=True,
        height="content" if len(ids) <= 8 else 300,
        on_select="rerun",
        selection_mode="single-row",
        key=f"runs-{hash(ids)}",
    )
    linked = next((at for at, id_ in enumerate(ids) if str(id_) == st.query_params.get("run")), 0)
    run_progress(actor, ids[next(iter(picked["selection"]["rows"]), linked)])
