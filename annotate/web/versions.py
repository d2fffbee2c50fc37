"""Which version of its study a page shows. The address keeps the choice, as `at`."""

import streamlit as st

from annotate.api.access import OpenStudy, open_version
from annotate.web.context import study_of
from annotate.web.text import escape

READING_PAGES = {
    *("items", "guidelines", "history", "people", "quality", "flags"),
    *("agreement", "review", "audit", "results", "export"),
}
"""The others are for work on the study as it is now."""
_CHOICE, _NOW = "version_choice", "As it is now"


def choose_version(study: OpenStudy, name: str | None) -> None:
    """From the next run on. None is the study as it is now."""
    st.session_state[_CHOICE] = study.id, name
    st.query_params.pop("at", None)


def _chosen(study: OpenStudy) -> str | None:
    study_id, name = st.session_state.get(_CHOICE, (study.id, None))
    if study_id != study.id:
        choose_version(study, None)
        return None
    return st.query_params.get("at") or name or None


def version_picker(study: OpenStudy, page: str) -> None:
    """Offer the study's versions, if it has any, on a page that can show one."""
    chosen = _chosen(study)
    names = [row["name"] for row in study_of(study).versions()["versions"]]
    if page not in READING_PAGES and names:
        # Without it the menu would jump from page to page.
        st.selectbox("Version", [_NOW], disabled=True)
    elif page in READING_PAGES and (names or chosen):
        st.session_state["version_picker"] = chosen or ""
        st.selectbox(
            "Version",
            [*dict.fromkeys(["", *reversed(names), chosen or ""])],
            format_func=lambda name: name or _NOW,
            key="version_picker",
            on_change=lambda: choose_version(study, st.session_state["version_picker"]),
        )


def as_chosen(study: OpenStudy, page: str) -> OpenStudy:
    """Return the version that the page is to show, and say so above it."""
    if page not in READING_PAGES or (name := _chosen(study)) is None:
        return study
    st.session_state[_CHOICE] = study.id, name
    if st.query_params.get("at") != name:
        st.query_params["at"] = name
    with st.spinner("Opening the version…"):
        frozen = open_version(study, name)
    with st.container(horizontal=True, vertical_alignment="center"):
        text = f"This is the frozen version **{escape(name)}**, which cannot be changed."
        st.info(text, icon=":material/ac_unit:")
        st.button("Show it as it is now", on_click=choose_version, args=[study, None])
    return frozen
