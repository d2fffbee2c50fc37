"""The tabs of Judges. The first runs one, and lists those that the study has."""

from functools import partial
from typing import Literal

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.judges import BASELINE, LEARNED, JudgeOverview, JudgePages
from annotate.web.context import done, explained, progress_of, study_of, workspace_of
from annotate.web.navigation import link_to
from annotate.web.pages.judges import running
from annotate.web.text import escape
from annotate.web.widgets.choices import titled
from annotate.web.widgets.next_step import show_next_step
from annotate.wording import counted

_VOTES: dict[Literal["majority", "highest", "lowest"], str] = {
    "majority": "The majority",
    "highest": "The highest answer",
    "lowest": "The lowest answer",
}


def show(study: OpenStudy) -> None:
    st.caption("A judge sees what your people see, and answers the same questions.")
    judges = JudgePages(study_of(study).context).overview()
    learns_first = judges.can_learn and not workspace_of(study.actor).saved_models()
    if learns_first:
        _offer_learned(study, judges.learned_from, first=True)
        st.header("A model as the judge")
    with explained():
        running.show(study)
    if judges.names:
        _show_judges(study, judges)
    if judges.can_learn and not learns_first:
        _offer_learned(study, judges.learned_from, first=False)
    if judges.has_baseline:
        _offer_baseline(study, again=BASELINE in judges.names)


def _show_judges(study: OpenStudy, judges: JudgeOverview) -> None:
    st.header("This study's judges")
    st.dataframe(judges.table, hide_index=True, height="content")
    for name, audits in judges.evidence.items():
        for sentences in audits:
            st.caption(f"**{escape(titled(study)(name))}** {escape(sentences)}")
    progress = progress_of(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(judges.names) > 1:
            _form_panel(study, judges.names)
        if judges.savable:
            _save_one(study, judges.savable)
        if progress.has_labels:
            link_to("audit", "Find out whether to trust them")
    if not progress.has_labels:
        show_next_step(study, progress, here="judges")


def _form_panel(study: OpenStudy, names: list[str]) -> None:
    with st.popover("Combine in a panel"):
        st.caption("A new judge, from a vote among their stored answers. It makes no calls.")
        members = st.multiselect("Judges", names, format_func=titled(study), width=400)
        vote = st.radio("What decides", _VOTES, format_func=_VOTES.__getitem__)
        if st.button("Form the panel", disabled=len(members) < 2):
            with explained():
                made = study_of(study).judge(panel=members, vote=vote)
                done(titled(study)(str(made)))


def _save_one(study: OpenStudy, names: list[str]) -> None:
    with st.popover("Save one as a file"):
        name = st.selectbox("Judge", names, format_func=titled(study), width=400)
        text, file = partial(study_of(study).judge_file, name), f"{name.replace('/', '-')}.yaml"
        st.download_button("Download", text, file, "application/yaml", on_click="ignore")


def _offer_learned(study: OpenStudy, labels: int | None, *, first: bool) -> None:
    st.header("A judge learned from your labels")
    st.caption(
        "It needs no model, key or download, and takes seconds. It narrows the intervals of your "
        "rates, most where the wording gives the label away, as with refusals."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        title = "Fit it again" if labels else "Fit the learned judge"
        pressed = st.button(title, type="primary" if first and not labels else "secondary")
        if labels:
            st.caption(f"It was last fitted to {counted(labels, 'label')}.")
    if pressed:
        with explained():
            done(str(study_of(study).judge(LEARNED)))


def _offer_baseline(study: OpenStudy, *, again: bool) -> None:
    st.header("A baseline, with no model")
    st.caption("Rules that spot a refusal or a clarifying question: a floor for a judge to beat.")
    if st.button("Run the baseline on new items" if again else "Run the baseline"):
        with explained():
            done(str(study_of(study).judge(BASELINE)))
