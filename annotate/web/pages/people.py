import streamlit as st

from annotate.studies.access import OpenStudy
from annotate.web.team import members
from annotate.web.team.widgets import show_tabs


def show(study: OpenStudy) -> None:
    st.title("People")
    show_tabs(study, "people_tab", {"Members": members.show})
