"""Rename, archive or delete the study."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.context import done, explained, study_of
from annotate.web.navigation import choose_study, go_to
from annotate.web.widgets.item_actions import ask_reason


def show(study: OpenStudy) -> None:
    if study.archived:
        st.info("This study is archived, and hands out no items.")
    for column, form in zip(st.columns(3, border=True), (_rename, _archive, _delete), strict=True):
        with column, explained(), st.form(f"{form.__name__}-{study.id}-{study.name}", border=False):
            form(study)


def _rename(study: OpenStudy) -> None:
    st.header("Rename")
    st.caption("People's links keep working. Scripts and bookmarks that name it need the new name.")
    name, reason = st.text_input("New name", study.name).strip(), ask_reason()
    if st.form_submit_button("Rename"):
        renamed = study_of(study).rename(name, reason=reason)
        choose_study(name)
        done(renamed.text)


def _archive(study: OpenStudy) -> None:
    archived, api = study.archived, study_of(study)
    st.header("Archived" if archived else "Archive")
    st.caption(
        "An archived study hands out no items, and is listed apart on Studies. Nothing is lost: "
        "it can still be analysed and exported."
    )
    reason = ask_reason()
    if st.form_submit_button("Take it out of the archive" if archived else "Archive"):
        done((api.unarchive if archived else api.archive)(reason=reason).text)


def _delete(study: OpenStudy) -> None:
    st.header("Delete")
    st.caption(
        "Deletes every item and rating, and the study's links, runs, versions and history. "
        "The database is first backed up to a file on the server, from which the "
        "owner can recover it on the Studies page."
    )
    typed, reason = st.text_input("Type the study's name to confirm").strip(), ask_reason()
    if st.form_submit_button("Delete the study", icon=":material/delete:"):
        with st.spinner("Backing up, then deleting…"):
            backup = study_of(study).delete(typed, reason=reason)["backup"]
        st.session_state["deleted"] = (
            f"Deleted the study {study.name!r}. It can be recovered from the backup {backup}"
        )
        choose_study(None)
        go_to("home")
