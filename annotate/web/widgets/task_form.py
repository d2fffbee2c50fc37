"""Write or change a task in a form, beside the card that it makes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, get_args

import streamlit as st

from annotate.api.task_editing import preview_card
from annotate.tasks import Content, Level, Task
from annotate.tasks.drafts import DraftEntry, DraftError, OptionDraft, QuestionDraft, TaskDraft
from annotate.tasks.questions import question_types
from annotate.tasks.shown import TURN_ROLES
from annotate.web.streamlit_internals import PREVIEW_COLUMN_STYLE
from annotate.web.text import escape, field_error

_Places = dict[tuple[str, str], Any]
"""Where a mistake is shown, by the id of its entry and its key. The key "" takes any other."""
_SHAPES = {
    "text": "A text",
    "parts": "Parts, rated one by one",
    "list": "A list",
    "dialogue": "A dialogue",
}
_TYPES = {
    "choice": "One option",
    "scale": "A scale of numbers",
    "several": "Any number of options",
    "text": "Free text",
    "checklist": "Entries of the item's list",
    "turn": "One of the user's turns",
    "pair": "The better of two texts",
    "evidence": "Sentences marked in a text",
}
_TARGETS = {"user_turn": "One of the user's turns", "step": "One of an agent's steps"}
_LOADER = """
export default function ({ parentElement, data }) {
  import(new URL("/card/preview.js", location.origin).href)
    .then((module) => module.mount(parentElement, data));
}
"""
# In half a page the text goes above the questions, as it does on a narrow screen.
_STYLE = """<style>
.annotate-card.card-preview {
  height: auto; max-height: min(100dvh - 9rem, 34rem); overflow-y: auto; }
.annotate-card.card-preview .item { flex: none; }
.annotate-card.card-preview .item .panes { grid-template: auto auto / minmax(0, 1fr); }
.annotate-card.card-preview .text { max-height: 14rem; }
.annotate-card.card-preview footer button:not(.primary) { display: none; }
</style>"""


def draft_of(key: str, start: Task | None) -> TaskDraft:
    """Return the draft under `key`. It lasts for the browser's session, across pages."""
    if _stored(key) not in st.session_state:
        st.session_state[_stored(key)] = TaskDraft.of(start) if start else TaskDraft.blank()
    draft: TaskDraft = st.session_state[_stored(key)]
    return draft


def has_draft(key: str) -> bool:
    return _stored(key) in st.session_state


def forget_draft(key: str) -> None:
    st.session_state.pop(_stored(key), None)


def task_form(
    key: str,
    start: Task | None = None,
    example: Content | None = None,
    *,
    button: str,
    columns: Sequence[str] = (),
) -> Task | None:
    """Draw the form, and return its task. `columns` are those of a file, to choose texts from.

    While the task has a mistake, show it at its control, draw the caller's `button` disabled,
    and return None.
    """
    draft = draft_of(key, start)
    places: _Places = {}
    form, card = st.columns([6, 5], gap="medium")
    with form:
        with st.expander("The texts that raters read", expanded=start is None):
            _edit_texts(draft, columns, places)
        for number, question in enumerate(draft.questions, 1):
            # The title leaves out the wording, since a new title would close what is being typed.
            title = f"Question {number}" + (" (new)" if question.is_new and start else "")
            title += "" if question.is_new else f": {escape(question.name)}"
            with st.expander(title, expanded=question.is_new, key=f"task-{question.id}"):
                _edit_question(draft, question, places)
        with st.expander("Title, guidelines and content warning"):
            _edit_whole(draft, key, places, named=start is not None)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Add a question", on_click=draft.add_question, icon=":material/add:")
            with st.popover("Start over", type="tertiary", key=f"task-{id(draft)}-over"):
                st.button("Drop every change", on_click=forget_draft, args=(key,))
    try:
        task = draft.task()
    except DraftError as mistake:
        _show_mistake(mistake, places, button)
        card.container(border=True).caption("The card shows here once the form is complete.")
        return None
    with card:
        st.caption("The card, as raters get it. Try it: nothing is saved.")
        _show_preview(task, example, key)
    return task


def _show_mistake(mistake: DraftError, places: _Places, button: str) -> None:
    near = ((mistake.entry, mistake.key), (mistake.entry, ""))
    if found := [places[at] for at in near if at in places]:
        with found[0]:
            field_error(f"{mistake.what[0].upper()}{mistake.what[1:]}.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(button, type="primary", disabled=True)
        st.info(escape(str(mistake)), icon=":material/edit:")


def _edit_whole(draft: TaskDraft, key: str, places: _Places, *, named: bool) -> None:
    if not named:
        bound(st.text_input, "The task's name", draft.keys, "name", key)
        places["", "name"] = st.empty()
    bound(st.text_input, "Title", draft.keys, "title", key)
    bound(st.text_area, "Guidelines, in Markdown", draft.keys, "guidelines", key, height=200)
    bound(st.text_area, "Content warning", draft.keys, "warning", key, height=68)


def _edit_texts(draft: TaskDraft, columns: Sequence[str], places: _Places) -> None:
    for number, shown in enumerate(draft.show, 1):
        keys, id_ = shown.keys, shown.id
        name, heading, more = st.columns([4, 3, 2], gap="xsmall", vertical_alignment="bottom")
        if columns:
            offered = [*dict.fromkeys([*columns, keys["field"]])]
            bound(name.selectbox, f"Column {number}", keys, "field", id_, offered)
        else:
            bound(name.text_input, f"Text {number}", keys, "field", id_, help="The item's field.")
        bound(heading.text_input, f"Heading {number}", keys, "label", id_)
        with more.popover("More", key=f"task-{id_}-more", width="stretch"):
            bound(st.selectbox, "It is", keys, "type", id_, [*_SHAPES], format_func=_SHAPES.get)
            bound(st.checkbox, "Every item has it", keys, "required", id_, blank=True)
            for flag, shape, label in (
                ("shuffle", "parts", "In an order of its own for each rater"),
                ("reveal", "dialogue", "Revealed a turn or tool call at a time"),
                ("reasoning", "dialogue", "With the model's reasoning"),
            ):
                if keys["type"] == shape or keys.get(flag):
                    bound(st.checkbox, label, keys, flag, id_, blank=False)
            _list_buttons(draft.show, shown, "text")
        places[id_, ""] = st.empty()
    used = {shown.keys["field"] for shown in draft.show}
    unused = next((column for column in columns if column not in used), "")
    another = DraftEntry({"field": unused, "type": "text"})
    st.button("Show another text", on_click=draft.show.append, args=(another,))


def _stored(key: str) -> str:
    return f"task-draft-{key}"


def _edit_question(draft: TaskDraft, question: QuestionDraft, places: _Places) -> None:
    keys, id_, takes = question.keys, question.id, question.kind.takes
    bound(st.text_input, "Question", keys, "text", id_)
    places[id_, "text"] = st.empty()
    left, right = st.columns(2)
    bound(
        left.selectbox,
        "Answered with",
        *(keys, "type", id_, list(question_types())),
        write=question.set_type,
        format_func=lambda name: _TYPES.get(name, name),
    )
    bound(
        right.text_input,
        "Name in exports",
        *(keys, "name", id_),
        placeholder=question.name,
        disabled=not question.is_new,
    )
    # The name is made from the wording, until one is typed.
    places[id_, "name"] = st.empty() if question.name else places[id_, "text"]
    if question.kind.compares_two:
        _edit_pair(draft, question)
    if question.kind.marks_sentences:
        _edit_marked(draft, question)
    if question.kind.names_a_turn:
        choices = (keys, "points_at", id_, [*_TARGETS])
        bound(st.selectbox, "It points at", *choices, blank="user_turn", format_func=_TARGETS.get)
    if "options" in takes:
        for number, option in enumerate(question.options, 1):
            _edit_option(draft, question, option, number)
            places[option.id, ""] = st.empty()
    places[id_, ""] = st.empty()
    with st.container(horizontal=True, vertical_alignment="center"):
        if "options" in takes:
            st.button("Add an option", key=f"task-{id_}-add", on_click=question.add_option)
        with st.popover("When and how it is asked", key=f"task-{id_}-how"):
            _edit_details(draft, question)
        _list_buttons(draft.questions, question, "question")


def _edit_pair(draft: TaskDraft, question: QuestionDraft) -> None:
    texts = [each.keys["field"] for each in draft.show if each.keys["type"] == "text"]
    pairs = [list(neighbours) for neighbours in pairwise(texts)]
    if question.keys.get("between") not in pairs:
        question.keys["between"] = texts[-2:]
    if len(texts) < 2:
        st.caption("Show two texts for it to compare.")
        return
    bound(
        st.selectbox,
        "It compares",
        question.keys,
        "between",
        question.id,
        pairs,
        format_func=" and ".join,
    )


def _edit_marked(draft: TaskDraft, question: QuestionDraft) -> None:
    keys = question.keys
    texts = [each.keys["field"] for each in draft.show if each.keys["type"] == "text"]
    if keys.get("per") or not texts:
        keys["within"] = None
        return
    if keys.get("within") not in texts:
        keys["within"] = texts[-1]
    bound(st.selectbox, "Its sentences are those of", keys, "within", question.id, texts)


def _edit_option(
    draft: TaskDraft, question: QuestionDraft, option: OptionDraft, number: int
) -> None:
    keys, id_ = option.keys, option.id
    value, label, more = st.columns([2, 5, 2], gap="xsmall", vertical_alignment="bottom")
    bound(value.text_input, f"Value {number}", keys, "value", id_, placeholder=option.value)
    bound(label.text_input, f"Label {number}", keys, "label", id_)
    with more.popover("More", key=f"task-{id_}-more", width="stretch"):
        bound(st.text_area, "What it means", keys, "description", id_, height=80, width=420)
        bound(st.text_area, "An example", keys, "example", id_, height=80, width=420)
        for other in question.options:
            if other is not option and other.value:
                name = escape(f"{other.value} {other.keys.get('label', '')}".strip())
                merge = partial(draft.merge, question, option, other)
                _small_button(f"Merge into {name}", f"{id_}-into-{other.id}", merge)
        with st.container(horizontal=True):
            _list_buttons(question.options, option, "option")


def _edit_details(draft: TaskDraft, question: QuestionDraft) -> None:
    keys, id_, takes = question.keys, question.id, question.kind.takes

    def fields(kind: str) -> list[str]:
        return [each.keys["field"] for each in draft.show if each.keys["type"] == kind]

    def one_of(label: str, name: str, choices: list[str], none: str) -> None:
        offered = [*dict.fromkeys(["", *choices, keys.get(name) or ""])]
        bound(
            st.selectbox,
            label,
            *({name: keys.get(name) or ""}, name, id_, offered),
            write=lambda value: keys.update({name: value or None}),
            format_func=lambda value: value.replace("_", " ") or none,
        )

    bound(st.text_area, "Help", keys, "help", id_, height=80, width=420)
    bound(st.checkbox, "It needs an answer", keys, "required", id_, blank=True)
    if "level" in takes:
        levels, usual = get_args(Level), question.kind.default_level
        bound(st.selectbox, "Level of measurement", keys, "level", id_, levels, blank=usual)
    parts = [*fields("parts"), *(TURN_ROLES if fields("dialogue") else ())]
    if parts or keys.get("per"):
        one_of("Asked about each", "per", parts, "The whole item")
    if "entries" in takes:
        one_of("Its entries are", "entries", fields("list"), "Choose a list")
    if "prefill" in takes and (keys.get("per") or keys.get("prefill")):
        bound(st.checkbox, "Start with the part's text", keys, "prefill", id_, blank=False)
    _edit_condition(draft, question)


def _edit_condition(draft: TaskDraft, question: QuestionDraft) -> None:
    earlier = draft.questions[: draft.questions.index(question)]
    others = {each.id: each for each in earlier if each.kind.picks_one_option}
    when = question.keys.get("when") or {"question": ""}
    if not others and not when["question"]:
        return
    labels = {"": "Always", when["question"] or "": "After a question that is not above it"}
    labels |= {"": "Always"} | {id_: f"Depending on {each.name}" for id_, each in others.items()}
    bound(
        st.selectbox,
        "Asked",
        *(when, "question", question.id, list(labels)),
        write=lambda id_: question.keys.update(when={"question": id_, "is": []} if id_ else None),
        format_func=labels.__getitem__,
    )
    if other := others.get(when["question"]):
        values = {option.id: option.value for option in other.options}
        when["is"] = [each for each in when["is"] if each in values]
        choices = (when, "is", question.id, list(values))
        bound(st.multiselect, "If that answer is", *choices, format_func=values.__getitem__)


def _show_preview(task: Task, content: Content | None, key: str) -> None:
    data = preview_card(task, content)
    preview = st.components.v2.component("annotate_preview", js=_LOADER, isolate_styles=False)
    st.html(PREVIEW_COLUMN_STYLE + _STYLE)
    with st.container(border=True, key="task-preview"):
        preview(key=f"preview-{key}", data=data)


def bound(
    widget: Callable[..., Any],
    label: str,
    keys: dict[str, Any],
    name: str,
    owner: str,
    *choices: Any,
    blank: Any = "",
    write: Callable[[Any], None] | None = None,
    **options: Any,
) -> None:
    """Draw a widget that keeps its value in `keys[name]`, as Streamlit forgets undrawn widgets."""
    key = f"task-{owner}-{name}"

    def store() -> None:
        if write:
            write(st.session_state[key])
        else:
            keys[name] = st.session_state[key]

    # Setting it in every run would wipe out what is being typed while the run lasts.
    if key not in st.session_state or st.session_state[key] != keys.get(name, blank):
        st.session_state[key] = keys.get(name, blank)
    widget(label, *choices, key=key, on_change=store, **options)


def _small_button(label: str, key: str, change: Callable[..., None], *values: Any) -> None:
    st.button(label, key=f"task-{key}", on_click=change, args=values, type="tertiary")


def _list_buttons(entries: list[Any], entry: Any, noun: str) -> None:
    def move(to: int) -> None:
        if entry in entries:
            entries.insert(to, entries.pop(entries.index(entry)))

    def remove() -> None:
        entries[:] = [each for each in entries if each is not entry]

    if (at := entries.index(entry)) > 0:
        _small_button("Move up", f"{entry.id}-up-repeats", move, at - 1)
    if at < len(entries) - 1:
        _small_button("Move down", f"{entry.id}-down-repeats", move, at + 1)
    _small_button(f"Remove the {noun}", f"{entry.id}-remove", remove)
