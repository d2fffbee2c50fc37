"""The form on Items that builds a study of pairs."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.suites.pairwise.building import has_responses
from annotate.suites.pairwise.methods import Pairs
from annotate.web.context import explained, study_of
from annotate.web.navigation import choose_study, go_to
from annotate.web.text import escape


def offer_pairs(study: OpenStudy, models: list[str]) -> None:
    """Draw the form, if the study has two models' responses to compare."""
    if len(models) < 2 or not has_responses(study.task):
        return
    with (
        st.popover("Compare in pairs", icon=":material/compare:"),
        st.form(f"pairs-{study.id}", border=False, width=420),
    ):
        st.caption("Raters see two models' responses to a prompt, and say which is better.")
        name = st.text_input("The study of pairs", f"{study.name}-pairs")
        chosen = st.multiselect("Models", models, placeholder="All")
        baseline = st.selectbox("Baseline", models, None, placeholder="None: every two models meet")
        limit = st.number_input("At most", 1, value=None, placeholder="All pairs")
        with st.container(horizontal=True):
            builds = st.form_submit_button("Build the pairs", type="primary")
            counts = st.form_submit_button("Count them first")
        if not (builds or counts):
            return
        with explained():
            with st.spinner("Pairing the responses…"):
                made = Pairs(study_of(study).context).pairs(
                    name.strip(), model=chosen, baseline=baseline, limit=limit, dry_run=counts
                )
            if counts:
                st.write(escape(made.text))
            else:
                choose_study(made["study"])
                go_to("overview", " ".join([made.text, *made["warnings"]]))
