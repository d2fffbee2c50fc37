"""Training, qualification and check items: what there is, adding more, and their answers."""

from collections.abc import Callable, Collection
from functools import partial

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.gold import AnswerBox
from annotate.api.importing import MAX_FILE_BYTES
from annotate.api.items import ItemFilter, ItemPages
from annotate.api.practice import PURPOSES, PracticePages
from annotate.reports.layout.numbers import words
from annotate.tasks import NONE, SEPARATOR
from annotate.web.context import done, explained, progress_of, study_of
from annotate.web.pages.settings.study import PRACTICE, edit_settings
from annotate.web.text import escape
from annotate.web.widgets.drafts import Draft
from annotate.web.widgets.item_view import item_browser, show_item
from annotate.web.widgets.team import action, pick_row
from annotate.wording import counted

_SOURCES = ("Draw at random", "Choose an item", "From a file")


def show(study: OpenStudy) -> None:
    items = {item["item"]: item for item in study_of(study).practice()["items"]}
    settings = study.settings
    uses = (
        "Come first. After each, the annotator sees the expected answer and why.",
        f"Come next, with no feedback. {settings.pass_mark:.0%} of answers must be right.",
        f"Mixed unseen into {settings.check_rate:.0%} of each queue, until they run out.",
    )
    for column, purpose, use in zip(st.columns(3, border=True), PURPOSES, uses, strict=True):
        number = sum(item["purpose"] == purpose for item in items.values())
        column.markdown(f"**{counted(number, f'{purpose} item')}**")
        column.caption(use)
    if items:
        rows = {
            key: {
                "Item": key,
                "For": item["purpose"].capitalize(),
                "Expected": item["expected"],
                "Explanation": item["explanation"] or None,
            }
            for key, item in items.items()
        }
        if key := pick_row("Change one", rows, f"practice-{study.id}"):
            show_item(study, key, "practice")
            _editor(study, key, "change", items[key]["purpose"], items[key]["explanation"])
            _return_button(study, "Return it to the study", [key])
        else:
            _return_button(study, "Return all to the study", list(items))
    st.header("Add practice items")
    _add(study, items)
    edit_settings(study, PRACTICE, "practice-settings")


def _return_button(study: OpenStudy, label: str, keys: list[str]) -> None:
    with st.popover(label):
        st.write(
            "It is handed out again, though not to those who practised on it. Practice answers "
            "never become ratings. The expected answers and explanations are dropped."
        )
        change = partial(study_of(study).end_practice, keys)
        items = counted(len(keys), "item")
        action(f"Return {items}", change, f"Returned {items} to the study.", type="primary")


def _add(study: OpenStudy, existing: Collection[str]) -> None:
    caption = (
        "They leave the queue until you return them. Those that people have labelled stay in the "
        "statistics, but what people answer as practice never counts as a rating."
    )
    if PracticePages(study_of(study).context).reaches_people_at_work():
        caption += (
            " People already at work get new training and qualification items too, and are marked "
            "on any that they have labelled. To spare someone, count them as passed."
        )
    st.caption(caption)
    # A draw takes items with gold, which a study has none of before its first labels.
    first = 0 if progress_of(study).has_labels else _SOURCES.index("From a file")
    source = st.radio("Source", _SOURCES, first, horizontal=True, label_visibility="collapsed")
    if source == "Choose an item":
        text = st.text_input("Search", placeholder="Id or text", width=420)
        found = ItemPages(study_of(study).context).find(ItemFilter(text.strip(), withdrawn=False))
        keys = [key for key in found if key not in existing]
        if key := item_browser(study, keys, f"candidates-{study.id}"):
            _editor(study, key, "add", PURPOSES[0], "")
    elif source == "From a file":
        _batch_form(study, _file_source)
    else:
        _batch_form(study, _drawn_source)


Adder = Callable[..., list[str]]
"""`add_practice` with its source of items given. It still takes the purpose, and `only`."""


def _drawn_source(study: OpenStudy) -> Adder:
    number = st.number_input("How many, of the items with gold", 1, value=5, width=260)
    return partial(study_of(study).add_practice, draw=number)


def _file_source(study: OpenStudy) -> Adder | None:
    file = st.file_uploader(
        "Items with their expected answers",
        help="A file such as you import, with each answer in a column named after its question, "
        "and optionally a column `explanation`. Exported gold with its text works too. To say "
        "which column is which, use the Import page first, and then choose its items here.",
        max_upload_size=MAX_FILE_BYTES // 10**6,
    )
    return partial(study_of(study).add_practice, file=file) if file else None


def _batch_form(study: OpenStudy, source: Callable[[OpenStudy], Adder | None]) -> None:
    names = [question.name for question in study.task.questions if question.comparable]
    with st.form(f"add-practice-{study.id}", border=False):
        with st.container(horizontal=True):
            add = source(study)
            purpose = st.selectbox("Use for", PURPOSES, format_func=words, width=200)
            questions = st.multiselect(
                "Mark on",
                names,
                format_func=words,
                placeholder="Every question",
                help="Only the exact answer is right, so leave out matters of degree.",
            )
        submitted = st.form_submit_button("Add", type="primary")
    if submitted and add is None:
        st.error("Choose a file first.")
    elif submitted and add:
        with explained():
            done(f"Added {counted(len(add(purpose, only=questions)), f'{purpose} item')}.")


def _editor(study: OpenStudy, item: str, view: str, purpose: str, explanation: str) -> None:
    boxes = PracticePages(study_of(study).context).boxes(item)
    stored = (purpose, explanation, *(box.value for box in boxes))
    draft = Draft(f"{view}-{study.id}-{item}-{hash(stored)}")
    with st.container(border=True):
        st.markdown(f"**Expected answers for {escape(item)}**")
        expected = {}
        columns = st.columns(3)
        for number, box in enumerate(boxes):
            with columns[number % len(columns)]:
                if value := _answer(box):
                    expected[box.place] = value
        why = st.text_area(
            "Explanation, shown after a training answer", explanation, **draft.box("why")
        )
        chosen = st.radio(
            "Use for",
            PURPOSES,
            PURPOSES.index(purpose),
            format_func=words,
            horizontal=True,
            **draft.box("purpose"),
        )
        submitted = st.button("Save", type="primary", key=f"{draft.name}-save")
    if submitted:
        with explained():
            study_of(study).set_practice(item, chosen, expected, why)
            draft.clear()
            done(f"{item} is a {chosen} item.")


def _answer(box: AnswerBox) -> str | None:
    slot, value, label = box.slot, box.value, escape(box.title)
    values = [option.value for option in slot.options]
    describe, unset = slot.question.describe, "Not marked"
    if slot.question.is_set:
        chosen = value.split(SEPARATOR) if value else []
        picked = st.multiselect(label, [*values, NONE], chosen, describe, placeholder=unset)
        return SEPARATOR.join(picked)
    # Streamlit cannot clear a box that has a default, so "Not marked" is an option.
    options = ["", *values]
    return st.selectbox(
        label,
        options,
        options.index(value),
        format_func=lambda option: describe(option) if option else unset,
    )
