"""How people work, their practice items, what they flag, and the study's history."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.pages.quality import annotators, history, inbox, practice
from annotate.web.widgets.team import show_tabs


def show(study: OpenStudy) -> None:
    st.title("Quality")
    tabs = {
        "Annotators": annotators.show,
        "Practice items": practice.show,
        "Inbox": inbox.show,
        "History": history.show,
    }
    show_tabs(study, "quality_tab", tabs)
