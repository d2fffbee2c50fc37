"""Write what a judge is sent: instructions for the study's own questions, or a judge file.

Every control here keeps its value while another tab or page is shown.
"""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.judge_files import JudgeEditor, JudgeFile
from annotate.api.models import Model
from annotate.errors import UserError
from annotate.web.context import explained, study_of
from annotate.web.text import escape
from annotate.web.widgets.runs import choose_model, last_models


def kept_model(study: OpenStudy) -> Model | None:
    state, key = st.session_state, "judge-model"
    if key not in state and f"{key}-kept" in state:
        state[key] = state[f"{key}-kept"]
    model = choose_model(study.actor, key, usual=last_models(study.actor, ["judge"], study.name))
    if model:
        state[f"{key}-kept"] = state[key]
    return model


def edit_instructions(study: OpenStudy, key: str, model: Model) -> str:
    """Edit instructions, starting from the model's latest. Edits outlast a change of model."""
    state, key = st.session_state, f"{key}-instructions"
    if state.get(key) == state.get(f"{key}-offered"):
        state[key] = state[f"{key}-offered"] = _editor(study).instructions_for(model)
    return st.text_area(
        "Instructions",
        height=375,
        key=key,
        persist_state="session",
        help="The guidelines, the questions and the item follow these. Any change makes a new "
        "version of the judge.",
    )


def edit_file(study: OpenStudy, key: str) -> JudgeFile | None:
    """Edit a judge file. While it has a mistake, show that and return None."""
    state, key = st.session_state, f"{key}-file"
    editor = _editor(study)
    state.setdefault(key, editor.starting_text())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Start from",
            editor.starting_points(),
            None,
            key=f"{key}-start",
            placeholder="Replace the text with…",
            on_change=_start_from,
            args=(study, key),
        )
        with st.popover("Open a file", icon=":material/upload:"):
            st.file_uploader(
                "A judge file", ["yaml", "yml"], key=f"{key}-up", on_change=_open, args=(study, key)
            )
    if refusal := state.pop(f"{key}-refusal", None):
        st.error(escape(refusal))
    fields = ", ".join(f"{{{shown.field}}}" for shown in study.task.show)
    text = st.text_area(
        "Judge file",
        height=300,
        key=key,
        persist_state="session",
        help=escape(
            f"The template is sent as it is, with {fields} filled in. The reply is read as a "
            "label, unless `answer` has a key, a pattern, a map or ranges."
        ),
    )
    with explained():
        return editor.checked(text)
    return None


def _editor(study: OpenStudy) -> JudgeEditor:
    return JudgeEditor(study_of(study).context)


def _start_from(study: OpenStudy, key: str) -> None:
    state = st.session_state
    chosen, state[f"{key}-start"] = state[f"{key}-start"], None
    try:
        if chosen:
            state[key] = _editor(study).starting_text(chosen)
    except UserError as error:
        state[f"{key}-refusal"] = str(error)


def _open(study: OpenStudy, key: str) -> None:
    state = st.session_state
    try:
        if upload := state[f"{key}-up"]:
            state[key] = _editor(study).uploaded_text(upload.name, upload.getvalue())
    except UserError as error:
        state[f"{key}-refusal"] = str(error)
