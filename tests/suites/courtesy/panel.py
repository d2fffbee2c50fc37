"""Its page."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.context import study_of


def tones_page(study: OpenStudy) -> None:
    st.title("Tones")
    st.text(study_of(study).tones().text)
