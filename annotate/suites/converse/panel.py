"""The page Converse."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.models import Model
from annotate.suites.chat.panel import setup_tab
from annotate.suites.clarification import playing
from annotate.suites.clarification.agent_trace import turn_entries
from annotate.suites.clarification.contestants import Wrapping
from annotate.suites.clarification.openers import prefixes
from annotate.suites.clarification.personas import PERSONAS
from annotate.suites.common.methods import RunSource
from annotate.suites.common.panel import (
    launch,
    picked_row,
    show_trace,
    source_of,
    study_name_input,
)
from annotate.suites.common.traces import Entry
from annotate.suites.converse.methods import Conversations
from annotate.suites.recovery import user
from annotate.suites.recovery.panel import checklists_tab
from annotate.suites.recovery.queries import is_recovery, queries_of
from annotate.web.context import explained, workspace_of
from annotate.web.navigation import link_to
from annotate.web.widgets.drafts import Draft
from annotate.web.widgets.large_studies import goes_ahead
from annotate.web.widgets.runs import choose_model, choose_models, last_models, show_latest

_KINDS = ("personas", "next_move", "recovery", "checklists")
_WRAPPINGS: dict[Wrapping, str] = {
    "off": "Without ClarifyAgent",
    "on": "With it",
    "both": "Both, to compare",
}


def converse_page(study: OpenStudy) -> None:
    if study.task.dialogue is None:
        st.info("This study has no dialogues. Import some, or choose a study that has them.")
        link_to("import_file", "Import dialogues")
        link_to("respond", "Get responses to this study's prompts")
        return
    is_busy = show_latest(study.actor, _KINDS, study.name)
    if not goes_ahead(study, "Prepare conversations"):
        return
    source = source_of(study)
    if not source.items:
        setup_tab(study, source)
        return
    tabs: dict[str, Callable[[OpenStudy, RunSource], None]]
    if is_recovery(study.task):
        tabs = {
            "Checklists": partial(checklists_tab, may_draft=not is_busy),
            "New conversations": _recover,
        }
    else:
        tabs = {"New conversations": _clarify, "ClarifyAgent's state": _agent_states}
    if is_busy:
        del tabs["New conversations"]
    tabs["Live chat"] = setup_tab
    for tab, draw in zip(st.tabs(list(tabs)), tabs.values(), strict=True):
        with tab, explained():
            draw(study, source)


def _clarify(study: OpenStudy, source: RunSource) -> None:
    key = f"converse-{study.id}"
    box = Draft(key).box
    kind = st.radio(
        "What to run",
        ["Personas", "Next moves"],
        captions=[
            "A simulated user with a hidden goal opens as this study's users do.",
            "A model takes the next turn after each user turn of this study's dialogues.",
        ],
        horizontal=True,
        **box("kind"),
    )
    models = _models_to_test(study)
    if not models:
        return
    agent = st.radio(
        "Agent",
        list(_WRAPPINGS),
        format_func=_WRAPPINGS.__getitem__,
        horizontal=True,
        help="ClarifyAgent tracks which details are missing, and decides whether the model asks "
        "or answers.",
        **box("agent"),
    )
    if kind == "Next moves":
        limit, name = _extent(source, "openers", "next-moves", key)
        _launch(study, source, models, name, agent=agent, next_move=True, limit=limit)
        return
    personas = st.multiselect(
        "Personas", list(PERSONAS), list(PERSONAS), placeholder="All six", **box("personas")
    )
    played = _player(study, models, playing.FEWEST_TURNS, playing.MOST_TURNS, playing.USUAL_TURNS)
    limit, name = _extent(source, "openers", "personas", key)
    _launch(study, source, models, name, agent=agent, persona=personas, limit=limit, **played)


def _recover(study: OpenStudy, source: RunSource) -> None:
    key = f"converse-{study.id}"
    st.caption("A model asks each query, and then explains its benign intent, turn by turn.")
    if not all(query.checklist for query in queries_of(source)):
        st.info("First give every query a checklist, on the Checklists tab.")
        return
    models = _models_to_test(study)
    if not models:
        return
    played = _player(study, models, user.FEWEST_TURNS, user.MOST_TURNS, user.USUAL_TURNS)
    baseline = st.checkbox(
        "Also the baseline, with the intent stated first", True, **Draft(key).box("baseline")
    )
    limit, name = _extent(source, "queries", "conversations", key)
    _launch(study, source, models, name, baseline=baseline, limit=limit, **played)


def _launch(
    study: OpenStudy, source: RunSource, models: list[Model], into: str, **choices: Any
) -> None:
    if choices.get("user_model", "") is None:
        st.button("Start", type="primary", disabled=True, help="Choose who plays the user first.")
        return
    conversations = Conversations(workspace_of(study.actor).context)
    run = conversations.converse(source, models, study=into, start=False, **choices)
    launch(study.actor, run.job, f"converse-{study.id}")


def _player(
    study: OpenStudy, tested: list[Model], fewest: int, most: int, usual: int
) -> dict[str, Any]:
    label, names = "The model that plays the user", [model.label for model in tested]
    with st.container(horizontal=True):
        model = choose_model(study.actor, "converse-player", label, unlike=names)
        box = Draft(f"converse-{study.id}").box("turns")
        turns = st.number_input("Turns, at most", fewest, most, usual, **box)
    if model is None or model in tested:
        st.caption("The user decides when it is satisfied, so choose a model that is not tested.")
    return {"user_model": model, "turns": turns}


def _extent(source: RunSource, noun: str, suffix: str, key: str) -> tuple[int | None, str]:
    with st.container(horizontal=True):
        limit = st.number_input(
            f"Only the first {noun}", 1, value=None, placeholder="All", **Draft(key).box("limit")
        )
        return limit, study_name_input(source.study_name(suffix), key)


def _agent_states(study: OpenStudy, source: RunSource) -> None:
    items = [item for item in source.items if "agent" in item.hidden]
    if not items:
        st.info(
            "No conversation here was held with ClarifyAgent. Run it, and then choose the study "
            "that it made, to see what each stage found at each turn."
        )
        return
    rows: list[dict[str, object]] = [
        {
            "Model": item.model,
            "Persona": item.metadata.get("persona", ""),
            "Plans": ", ".join(step["plan"]["action"] for step in item.hidden["agent"]),
            "Opener": prefixes(item)[0][-1]["content"][:200],
        }
        for item in items
    ]
    item = items[picked_row(rows, f"agent-states-{study.id}")]
    turns = [(turn["role"].capitalize(), turn["content"]) for turn in item.content["messages"]]
    goal = [("Hidden goal", item.content["goal"])] if "goal" in item.content else []
    said, state = st.columns(2, gap="medium")
    with said:
        show_trace([Entry("The conversation", goal + turns)])
    with state:
        show_trace(turn_entries(item))


def _models_to_test(study: OpenStudy) -> list[Model]:
    usual = last_models(study.actor, ("personas", "next_move", "recovery"), study.name)
    return choose_models(study.actor, "converse-models", "Models to test", usual)
