"""Leave what reads every item of a large study until someone asks for it."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.context import progress_of

LARGE_STUDY_ITEMS = 10_000


def goes_ahead(study: OpenStudy, label: str) -> bool:
    """Say whether to do slow work now. For a large study, show a toggle that asks first."""
    items = progress_of(study).items
    return items <= LARGE_STUDY_ITEMS or st.toggle(
        f"{label}, which reads all {items:,} items", key=f"{label}-{study.id}"
    )


def plans_run(study: OpenStudy, key: str) -> bool:
    """Say whether to plan a run. Once the launcher with this `key` has started one, always."""
    return f"{key}-run" in st.session_state or goes_ahead(study, "Plan the run")
