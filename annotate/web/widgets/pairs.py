"""Warn of a task that should have had a pair question."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.tasks.places import place_warnings
from annotate.web.text import escape


def warn_of_places(study: OpenStudy) -> None:
    for warning in place_warnings(study.task):
        st.warning(escape(warning.replace("`", "")), icon=":material/warning:")
