"""Write what a judge is sent: instructions for the study's own questions, or a judge file.

Every control here keeps its value while another tab or page is shown.
"""

import streamlit as st

from annotate.errors import UserError
from annotate.judges.files.keys import SHIPPED, JudgeFile, parse_judge_file, shipped_names
from annotate.judges.files.saving import file_text, stored_file
from annotate.judges.prompt import DEFAULT_INSTRUCTIONS
from annotate.judges.spec import JudgeDetails
from annotate.llm.models import Model
from annotate.studies.access import OpenStudy
from annotate.tasks import Task
from annotate.tasks.loading import MAX_TASK_CHARACTERS
from annotate.web.context import explained
from annotate.web.widgets.runs import choose_model, last_models
from annotate.web.widgets.text import escape

_BLANK = "A new template"


def kept_model(study: OpenStudy) -> Model | None:
    state, key = st.session_state, "judge-model"
    if key not in state and f"{key}-kept" in state:
        state[key] = state[f"{key}-kept"]
    model = choose_model(study.actor, key, usual=last_models(study.actor, ["judge"], study.name))
    if model:
        state[f"{key}-kept"] = state[key]
    return model


def edit_instructions(key: str, model: Model, judges: dict[str, JudgeDetails]) -> str:
    """They start as those of the model's latest judge. Once edited, they stay for any model."""
    state, key = st.session_state, f"{key}-instructions"
    versions = [
        details.instructions
        for details in judges.values()
        if details.label == model.label and details.instructions and not has_template(details)
    ]
    if state.get(key) == state.get(f"{key}-offered"):
        state[key] = state[f"{key}-offered"] = versions[-1] if versions else DEFAULT_INSTRUCTIONS
    return st.text_area(
        "Instructions",
        height=375,
        key=key,
        persist_state="session",
        help="The guidelines, the questions and the item follow these. Any change makes a new "
        "version of the judge.",
    )


def edit_file(study: OpenStudy, key: str, judges: dict[str, JudgeDetails]) -> JudgeFile | None:
    """None while the text has a mistake, which is shown below it."""
    state, key = st.session_state, f"{key}-file"
    state.setdefault(key, _blank(study.task))
    own = [name for name, details in reversed(judges.items()) if details.instructions]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Start from",
            [_BLANK, *shipped_names(), *own],
            None,
            key=f"{key}-start",
            placeholder="Replace the text with…",
            on_change=_start_from,
            args=(study, key),
        )
        with st.popover("Open a file", icon=":material/upload:"):
            st.file_uploader(
                "A judge file", ["yaml", "yml"], key=f"{key}-up", on_change=_open, args=(key,)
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
        return parse_judge_file(text)
    return None


def has_template(details: JudgeDetails) -> bool:
    return bool(details.definition.keys() & {"template", "messages"})


def _blank(task: Task) -> str:
    question = task.questions[0]
    shown = [f"{shown.heading}: {{{shown.field}}}" for shown in task.show]
    part = ["The part to rate: {part}"] if question.per else []
    labels = ", ".join(map(question.describe, question.values))
    request = f"Reply with one of these, and nothing else: {labels}." if labels else ""
    template = "\n".join([*shown, *part, "", question.text, request]).strip()
    return file_text({"name": "mine", "template": template, "answer": {"question": question.name}})


def _start_from(study: OpenStudy, key: str) -> None:
    state = st.session_state
    chosen, state[f"{key}-start"] = state[f"{key}-start"], None
    if chosen == _BLANK:
        state[key] = _blank(study.task)
    elif chosen in shipped_names():
        state[key] = (SHIPPED / f"{chosen}.yaml").read_text(encoding="utf-8")
    elif chosen:
        try:
            state[key] = stored_file(study, chosen, with_task=False)
        except UserError as error:
            state[f"{key}-refusal"] = str(error)


def _open(key: str) -> None:
    state = st.session_state
    if (upload := state[f"{key}-up"]) is None:
        return
    if upload.size > MAX_TASK_CHARACTERS:
        state[f"{key}-refusal"] = f"{upload.name} is too large to be a judge file."
        return
    try:
        state[key] = upload.getvalue().decode("utf-8-sig")
    except UnicodeDecodeError:
        state[f"{key}-refusal"] = f"{upload.name} cannot be read. Save it as UTF-8 text."
