"""Every study at a glance, and recovering one that was deleted."""

from collections.abc import Collection
from itertools import groupby

import streamlit as st

from annotate.api.access import Actor, OpenStudy, archived_names, open_study, roles_by_study
from annotate.errors import UserError
from annotate.reports.layout.numbers import utc
from annotate.web.context import database, explained, progress_of, workspace_of
from annotate.web.navigation import choose_study, link_to, link_to_benchmarks
from annotate.web.text import escape
from annotate.web.widgets.next_step import show_next_step
from annotate.wording import counted


def show(actor: Actor) -> None:
    st.title("Studies")
    roles = roles_by_study(database(), actor)
    if deleted := st.session_state.pop("deleted", None):
        st.success(escape(deleted), icon=":material/check:")
    if not roles:
        st.markdown(
            "A study is a set of items, and the questions that people and judges answer about "
            "them. Start one from a file of prompts, responses, dialogues or existing labels, "
            "or run `annotate demo` to look around first."
        )
    with st.container(horizontal=True):
        link_to("import_file", "Import a file")
        link_to_benchmarks("home")
    archived = archived_names(database())
    active = {name: role for name, role in roles.items() if name not in archived}
    led = [open_study(database(), actor, n) for n, role in active.items() if role == "researcher"]
    for provenance, group in groupby(led, lambda study: study.settings.provenance):
        studies = list(group)
        if is_shared := bool(provenance) and len(studies) > 1:
            st.caption(f"**The next {len(studies)} studies.** {escape(provenance)}")
        for study in studies:
            with st.container(border=True, gap="xsmall"):
                _overview(study, "" if is_shared else provenance)
    for name in (name for name, role in active.items() if role != "researcher"):
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{escape(name)}**")
            link_to("label", "Label", name)
    if own := [name for name, role in roles.items() if name in archived and role == "researcher"]:
        with st.expander(counted(len(own), "archived study", "archived studies")):
            for name in own:
                link_to("manage", escape(name), name)
    _recovery(actor, roles)


def _recovery(actor: Actor, names: Collection[str]) -> None:
    if recovered := st.session_state.pop("recovered", None):
        st.success(escape(recovered), icon=":material/check:")
    deleted = workspace_of(actor).deleted_studies()["studies"]
    if not (deleted or actor.owner):
        return
    elsewhere = {"backup": "", "study": ""}
    choices = {(each["backup"], each["study"]): each for each in deleted}
    choices |= {("", ""): elsewhere} if actor.owner else {}

    def describe(choice: tuple[str, str]) -> str:
        if choices[choice] is elsewhere:
            return "One from another backup on the server"
        return f"{choice[1]}, deleted {utc(choices[choice]['deleted_at'])} UTC"

    with st.expander("Recover a deleted study", icon=":material/restore:"), explained():
        st.caption("It comes back with its people, history and runs. No other study changes.")
        backup, study = chosen = st.selectbox("Which", choices, format_func=describe, width=480)
        with st.form(f"recover-{chosen}", border=False, width=480):
            if not backup:
                backup = st.text_input("The backup's path on the server", required=True).strip()
                study = st.text_input("The study's name in it", required=True).strip()
            name = st.text_input("Call it", placeholder="The name that it had").strip() or study
            below_name = st.empty()
            keep_links = st.checkbox(
                "Let its links and sign-ins work again",
                help="As they did when the backup was made. Otherwise everyone needs a new link.",
            )
            if st.form_submit_button("Recover", type="primary"):
                if not (backup and study):
                    raise UserError("Give the backup's path, and the name of a study in it.")
                if name in names:
                    below_name.error(escape(f"There is a study {name!r} already. Call it another."))
                    return
                with st.spinner("Recovering…"):
                    made = workspace_of(actor).recover(
                        backup, study, name=name, keep_links=keep_links
                    )
                st.session_state["recovered"] = made.text
                choose_study(name)
                st.rerun()


def _overview(study: OpenStudy, provenance: str) -> None:
    progress = progress_of(study)
    about, labels = st.columns([3, 2], gap="medium")
    with about.container(horizontal=True, vertical_alignment="center"):
        link_to("overview", escape(study.name), study.name)
        st.markdown(escape(study.task.title or study.task.name))
    facts = (
        counted(progress.items, "item"),
        f"{counted(progress.people, 'person', 'people')} invited",
        counted(len(progress.judges), "judge"),
    )
    about.caption(" · ".join(facts))
    if progress.labels_wanted:
        text = f"{progress.labels:,} of {counted(progress.labels_wanted, 'label')}"
        labels.progress(progress.labels / progress.labels_wanted, text)
    if provenance:
        st.caption(escape(provenance))
    show_next_step(study, progress)
