"""Write what a judge is sent: instructions for the study's own questions, or a judge file.

Every control here keeps its value while another tab or page is shown.
"""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.items import ItemPages
from annotate.api.judge_files import JudgeEditor, JudgeFile
from annotate.api.models import Model
from annotate.errors import UserError
from annotate.reports.agreement import question_title
from annotate.web.context import explained, study_of, workspace_of
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.drafts import KEPT
from annotate.web.widgets.runs import choose_model, is_among, last_models


def choose_judge_model(study: OpenStudy) -> Model | None:
    """Draw the choice of model. It never starts on one whose replies the study holds."""
    tested = ItemPages(study_of(study).context).filter_choices()[0]
    usual = last_models(study.actor, ["judge"], study.name)
    model = choose_model(study.actor, f"judge-model-{study.id}", usual=usual, unlike=tested)
    saved = workspace_of(study.actor).saved_models()
    if model and is_among(model, tested, saved):
        st.caption("It wrote some of these items, and a model tends to favour its own replies.")
    elif saved and not model and all(is_among(one, tested, saved) for one in saved):
        st.caption("Every saved model is under test here, and would judge its own replies.")
        link_to("models", "Add another model")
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
        help="The guidelines, the questions and the item follow these. Or paste a whole prompt "
        "with placeholders, such as {response}. Any change makes a new version of the judge.",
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
        if editor.is_plain_prompt(text):
            return as_template(study, key, text)
        return editor.checked(text)
    return None


def as_template(study: OpenStudy, key: str, prompt: str) -> JudgeFile | None:
    """Take a pasted prompt as a template. Return None until its open choices are made."""
    editor, task = _editor(study), study.task
    st.caption("This is taken as a template: it is sent as it is, with the item's texts filled in.")
    headings = {shown.field: f"The item's {shown.heading.lower()}" for shown in task.show}
    headings[""] = "Nothing: leave it as it is"
    with st.container(horizontal=True):
        fields = {
            name: st.selectbox(
                escape(f"{{{name}}} stands for"),
                headings,
                None,
                headings.__getitem__,
                f"{key}-fills-{name}",
                placeholder="Choose",
                **KEPT,
            )
            for name in editor.unknown_placeholders(prompt)
        }
        question: str | None = task.questions[0].name
        if len(task.questions) > 1:
            question = st.selectbox(
                "Its reply answers",
                list(task.by_name),
                None,
                lambda name: question_title(task.by_name[name]),
                f"{key}-answers",
                placeholder="Choose a question",
                **KEPT,
            )
    chosen = {name: field for name, field in fields.items() if field is not None}
    if question is None or len(chosen) < len(fields):
        return None
    return editor.template_file(prompt, chosen, question)


def has_placeholders(study: OpenStudy, prompt: str) -> bool:
    return _editor(study).has_placeholders(prompt)


def _editor(study: OpenStudy) -> JudgeEditor:
    return JudgeEditor(study_of(study).context)


def _start_from(study: OpenStudy, key: str) -> None:
    state = st.session_state
    chosen, state[f"{key}-start"] = state.get(f"{key}-start"), None
    try:
        if chosen:
            state[key] = _editor(study).starting_text(chosen)
    except UserError as error:
        state[f"{key}-refusal"] = str(error)


def _open(study: OpenStudy, key: str) -> None:
    state = st.session_state
    try:
        # A request that was on its way as the page was left reports the same file again.
        if (upload := state.get(f"{key}-up")) and upload.file_id != state.get(f"{key}-opened"):
            state[f"{key}-opened"] = upload.file_id
            state[key] = _editor(study).uploaded_text(upload.name, upload.getvalue())
    except UserError as error:
        state[f"{key}-refusal"] = str(error)
