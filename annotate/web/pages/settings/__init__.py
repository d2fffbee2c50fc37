import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.pages.settings import guidelines, lifecycle, rounds
from annotate.web.pages.settings import study as settings
from annotate.web.widgets.rounds import ROUNDS_TAB
from annotate.web.widgets.team import show_tabs


def show(study: OpenStudy) -> None:
    st.title("Settings")
    if study.archived:
        st.info("This study is archived, and hands out no items. The last tab opens it again.")
    tabs = {"Study": settings.show, "Consent": settings.show_consent, "Guidelines": guidelines.show}
    tabs[ROUNDS_TAB] = rounds.show
    tabs["Rename, archive or delete"] = lifecycle.show
    show_tabs(study, "settings_tab", tabs)
