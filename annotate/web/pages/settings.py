import streamlit as st

from annotate.studies.access import OpenStudy
from annotate.web.team import guidelines, settings
from annotate.web.team.widgets import show_tabs


def show(study: OpenStudy) -> None:
    st.title("Settings")
    tabs = {"Study": settings.show, "Consent": settings.show_consent, "Guidelines": guidelines.show}
    show_tabs(study, "settings_tab", tabs)
