"""Alpha by round, and what merging two labels would do, wherever a page wants them."""

from functools import partial

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.rounds import RoundPages
from annotate.reports.layout.tables import Table
from annotate.tasks.drafts import TaskDraft
from annotate.web.context import cache_key, study_of
from annotate.web.navigation import go_to
from annotate.web.text import escape
from annotate.web.widgets.task_form import draft_of
from annotate.web.widgets.team import text_table


def draft_key(study: OpenStudy) -> str:
    return f"round-{study.id}-{study.task_version}"


def next_task(study: OpenStudy) -> TaskDraft:
    return draft_of(draft_key(study), study.task)


def show_alpha_by_round(study: OpenStudy, question: str | None = None) -> None:
    """Show the table of alpha by round, if the study has other rounds."""
    rounds = _pages(study).series()
    if len(rounds) > 1:
        tables = _alphas(tuple(cache_key(each) for _, each in rounds), study)
        if question in tables:
            text_table(tables[question])


def show_merges(study: OpenStudy, relabel: dict[str, str]) -> None:
    if (table := _merges(cache_key(study), relabel, study)).rows:
        text_table(table)


def rounds_panel(study: OpenStudy, question: str) -> None:
    """Show a question's alpha by round, and offer to merge its labels in a new round."""
    show_alpha_by_round(study, question)
    panel = st.expander("Merge labels, or start a new round", key="merge", on_change="rerun")
    if not panel.open:
        return
    with panel:
        table, pairs = _likely(cache_key(study), question, study)
        if pairs:
            text_table(table)
        else:
            st.caption("This question has no pair of labels that people confuse and could merge.")
        with st.container(horizontal=True):
            for old, new in pairs:
                label = escape(f"New round with {old} merged into {new}")
                if st.button(label, on_click=partial(_merge, study, question, old, new)):
                    go_to("rounds")
            if st.button("New round", icon=":material/replay:"):
                go_to("rounds")


def _merge(study: OpenStudy, name: str, old: str, new: str) -> None:
    draft = next_task(study)
    for question in (each for each in draft.questions if each.name == name):
        holders = {value: option for option in question.options for value in option.was}
        if old in holders and new in holders and holders[old] is not holders[new]:
            draft.merge(question, holders[old], holders[new])


def _pages(study: OpenStudy) -> RoundPages:
    return RoundPages(study_of(study).context)


@st.cache_resource(max_entries=4, ttl=1800, show_spinner="Comparing the rounds…")
def _alphas(keys: tuple[CacheKey, ...], _study: OpenStudy) -> dict[str | None, Table]:
    return _pages(_study).alpha_tables()


@st.cache_resource(max_entries=16, ttl=1800, show_spinner="Trying the merge…")
def _merges(key: CacheKey, relabel: dict[str, str], _study: OpenStudy) -> Table:
    return _pages(_study).merge_table(relabel)


@st.cache_resource(max_entries=16, ttl=1800, show_spinner="Trying the likely merges…")
def _likely(key: CacheKey, question: str, _study: OpenStudy) -> tuple[Table, list[tuple[str, str]]]:
    return _pages(_study).likely_merges(question)
