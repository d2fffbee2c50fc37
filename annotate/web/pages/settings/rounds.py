"""A study's rounds so far, and the form that starts the next."""

from typing import Any

import streamlit as st

from annotate.api import Summary
from annotate.api.access import OpenStudy, roles_by_study
from annotate.api.rounds import RoundPages
from annotate.tasks import Task
from annotate.web.context import base_url, cache_key, explained, study_of
from annotate.web.navigation import choose_study, go_to, link_to
from annotate.web.text import escape
from annotate.web.widgets.invitations import keep_links
from annotate.web.widgets.large_studies import goes_ahead
from annotate.web.widgets.rounds import draft_key, next_task, show_alpha_by_round, show_merges
from annotate.web.widgets.task_form import bound, forget_draft, task_form

_ITEMS = {
    "same": "The same items",
    "disputed": "Those on which people differed",
    "fresh": "Those that nobody has labelled",
}


def show(study: OpenStudy) -> None:
    show_alpha_by_round(study)
    rounds = RoundPages(study_of(study).context)
    with st.container(horizontal=True):
        for number, other in rounds.series():
            if other.id != study.id:
                link_to("agreement", f"Round {number}: {escape(other.name)}", other.name)
    st.header("New round")
    st.write(
        "A new study with this one's people and settings, in which you can merge or add options, "
        "and add questions. This study stays as it is. To change only wording, use Guidelines."
    )
    name, example = rounds.next_round()
    if task := task_form(draft_key(study), study.task, example, button="Start the round"):
        _start(study, task, next_task(study).relabel(), name)


def _start(study: OpenStudy, task: Task, relabel: dict[str, str], usual_name: str) -> None:
    st.divider()
    choices = _choices(study, task, usual_name)
    request: dict[str, Any] = {
        "task": task,
        "relabel": relabel,
        "items": choices["items"],
        "limit": choices.get("limit") if choices["items"] != "same" else None,
        "keep_ratings": choices["keep_ratings"],
        "ask_again": choices["ask_again"] if choices["keep_ratings"] else (),
    }
    name = choices["name"].strip()
    with explained():
        if relabel:
            show_merges(study, relabel)
        if goes_ahead(study, "Show what the round would hold"):
            studies = tuple(roles_by_study(study.db, study.actor))
            plan = _plan((cache_key(study), studies, repr(request)), name, study, request)
            st.write(escape(plan.text))
            for warning in plan["warnings"]:
                st.warning(escape(warning), icon=":material/warning:")
        if st.button("Start the round", type="primary"):
            with st.spinner("Copying the study…"):
                made = study_of(study).round(
                    name, **request, reason=choices["reason"], base_url=base_url()
                )
            keep_links(study_of(study).workspace.study(name).opened, made["links"])
            forget_draft(draft_key(study))
            del st.session_state[_choices_key(study)]
            choose_study(name)
            go_to("overview", f"Round {made['number']} has started. This is now {name}.")


def _choices(study: OpenStudy, task: Task, usual_name: str) -> dict[str, Any]:
    key = _choices_key(study)
    if key not in st.session_state:
        usual = {"items": "same", "keep_ratings": False, "ask_again": [], "reason": ""}
        st.session_state[key] = {"name": usual_name, **usual}
    choices: dict[str, Any] = st.session_state[key]
    first, second, third = st.columns(3, gap="medium")
    bound(first.radio, "Items", choices, "items", key, [*_ITEMS], format_func=_ITEMS.get)
    if choices["items"] != "same":
        options: dict[str, Any] = {"blank": None, "placeholder": "All", "value": None, "step": 1}
        bound(first.number_input, "At most", choices, "limit", key, 1, **options)
    hint = "People are then asked only what is new. Otherwise they label everything again."
    bound(second.checkbox, "Keep the ratings", choices, "keep_ratings", key, help=hint)
    if choices["keep_ratings"]:
        names = [name for name in task.by_name if name in study.task.by_name]
        choices["ask_again"] = [name for name in choices["ask_again"] if name in names]
        bound(second.multiselect, "Ask again", choices, "ask_again", key, names, placeholder="None")
    bound(third.text_input, "The new study's name", choices, "name", key)
    bound(third.text_input, "Why, for History (optional)", choices, "reason", key)
    return choices


def _choices_key(study: OpenStudy) -> str:
    return f"next-round-{study.id}"


@st.cache_resource(max_entries=8, ttl=600, show_spinner="Working out the round…")
def _plan(key: object, name: str, _study: OpenStudy, _request: dict[str, Any]) -> Summary:
    return study_of(_study).round(name, **_request, dry_run=True)
