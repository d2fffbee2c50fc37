"""Freeze the study, and see what has changed since a version."""

from itertools import count

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.results import Report, Table
from annotate.reports.layout.html_page import opening_html
from annotate.web.context import cache_key, done, explained, study_of
from annotate.web.navigation import go_to
from annotate.web.text import escape
from annotate.web.versions import choose_version
from annotate.web.widgets.item_actions import ask_reason
from annotate.web.widgets.large_studies import goes_ahead
from annotate.web.widgets.report_view import show_blocks

_COLUMNS = {
    "name": "Version",
    "digest": "Digest",
    "frozen_at": "Frozen (UTC)",
    "items": "Items",
    "labels": "Labels by people",
    "judges": "Judges",
}


def show(study: OpenStudy) -> None:
    st.write(
        "Freeze the study when you put its figures in a paper. Work goes on, and every report and "
        "export can still be had as it was."
    )
    rows = study_of(study).versions()["versions"][::-1]
    names = [row["name"] for row in rows]
    _freeze(study, names)
    if not rows:
        return
    st.html(opening_html(""))
    cells = [[row[key] for key in _COLUMNS] for row in rows]
    show_blocks(study, [Table("", [*_COLUMNS.values()], cells)], "versions")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Changes from", names, width=220)
        others = ["", *(each for each in names if each != name)]
        other = st.selectbox(
            "To", others, format_func=lambda each: each or "The study as it is now", width=220
        )
        for page, label in {"results": "Show its results", "export": "Export it"}.items():
            if st.button(label):
                choose_version(study, name)
                go_to(page)
        _remove(study, name)
    if goes_ahead(study, "Compare them"):
        with explained():
            for chapter in _changes(cache_key(study), name, other or None, study).chapters:
                for section in chapter.sections:
                    show_blocks(study, section.blocks, "changes")


def _freeze(study: OpenStudy, taken: list[str]) -> None:
    usual = next(name for number in count(len(taken) + 1) if (name := f"v{number}") not in taken)
    with st.form(f"freeze-{study.id}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            # The key keeps the name in the box, so that a second press freezes nothing more.
            name = st.text_input(
                "Name of the version",
                usual,
                placeholder=usual,
                width=220,
                key=f"freeze-name-{study.id}",
            ).strip()
            reason = ask_reason()
            pressed = st.form_submit_button("Freeze", type="primary", icon=":material/ac_unit:")
        if pressed:
            name = name or usual
            with explained():
                with st.spinner("Freezing…"):
                    made = study_of(study).freeze(name, reason=reason)
                done(f"Froze the version {name}, with the digest {made['digest']}.")


def _remove(study: OpenStudy, name: str) -> None:
    with st.popover("Remove it"), explained():
        st.write(f"The figures of **{escape(name)}** can then not be had again.")
        if st.button("Remove the version", key=f"unfreeze-{study.id}-{name}"):
            removed = study_of(study).unfreeze(name)
            choose_version(study, None)
            done(removed.text)


@st.cache_resource(max_entries=4, ttl=1800, show_spinner="Comparing…")
def _changes(key: CacheKey, name: str, other: str | None, _study: OpenStudy) -> Report:
    return study_of(_study).diff(name, other).report
