"""Beside any open item: set its gold, send it to adjudication, or undo the latest decision."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.gold import AnswerBox, GoldForms, GoldPages, QuestionPart
from annotate.api.summary import Summary
from annotate.tasks import NONE, SEPARATOR
from annotate.web.context import done, explained, study_of
from annotate.web.text import escape

WIDE = 4
"""From this many questions, the form has two columns."""
MOST_BOXES = 30
"""An item with more answers has them set a turn, a call or a part at a time."""


def gold_actions(study: OpenStudy, item: str, key: str, focus: QuestionPart | None = None) -> None:
    """Draw the buttons for an item's gold. `focus` is the question that the reader is on."""
    forms = GoldPages(study_of(study).context).forms(item, focus)
    # The key follows the gold, so that a change closes the menus and resets their forms.
    key = f"{key}-{forms.state}"
    with st.popover("Set gold", icon=":material/verified:", key=f"set-gold-{key}"):
        _set_form(study, item, _chosen_boxes(forms, key), key)
    if forms.referable:
        with st.popover("Send to adjudication", icon=":material/gavel:", key=f"refer-{key}"):
            _refer_form(study, item, forms, key)
    if forms.latest_decision:
        with st.popover("Undo decision", icon=":material/undo:", key=f"undo-gold-{key}"):
            _undo_form(study, item, forms.latest_decision, key)


def _chosen_boxes(forms: GoldForms, key: str) -> list[AnswerBox]:
    if len(forms.boxes) <= MOST_BOXES:
        return forms.boxes
    part = st.selectbox("Answers about", forms.parts, 0, forms.parts.__getitem__, f"{key}-part")
    st.caption("Save these before you choose others.")
    own = [box for box in forms.boxes if box.place[1] == part]
    # A follow-up can be set only together with its parent, or after it.
    wanted = {box.slot.id for box in own} | {box.slot.depends_on for box in own}
    return [box for box in forms.boxes if box.slot.id in wanted]


def _set_form(study: OpenStudy, item: str, boxes: list[AnswerBox], key: str) -> None:
    wide = len(boxes) >= WIDE
    with st.form(f"{key}-set", border=False, width=680 if wide else 400):
        changed = {}
        columns = st.columns(2) if wide else [st.container()]
        for number, box in enumerate(boxes):
            with columns[number * len(columns) // len(boxes)]:
                if (value := _answer(box, f"{key}-{box.place}")) not in (box.value, ""):
                    changed[box.place] = value
        reason = st.text_input("Reason", key=f"{key}-why", placeholder="Kept in the history")
        if st.form_submit_button("Save gold", type="primary"):
            if changed:
                _change(partial(study_of(study).set_gold, item, changed, reason=reason))
            else:
                st.info("Nothing is changed. Choose another answer above.")


def _answer(box: AnswerBox, key: str) -> str:
    question, value = box.slot.question, box.value
    label, values = escape(box.title), [option.value for option in box.slot.options]
    if not values:
        return st.text_area(label, value, key=key, height=68, placeholder="No gold") or ""
    if question.is_set:
        chosen = value.split(SEPARATOR) if value else []
        options = list(dict.fromkeys([*values, *chosen, NONE]))
        picked = st.multiselect(
            label, options, chosen, question.describe, key, placeholder="No gold"
        )
        return value if set(picked) == set(chosen) else SEPARATOR.join(picked)
    options = list(dict.fromkeys([*values, *filter(None, [value])]))
    index = options.index(value) if value else None
    return st.selectbox(label, options, index, question.describe, key, placeholder="No gold") or ""


def _refer_form(study: OpenStudy, item: str, forms: GoldForms, key: str) -> None:
    titles, default = forms.referable, forms.referred_first
    with st.form(f"{key}-refer", border=False, width=400):
        st.caption("These have no gold until an adjudicator settles them.")
        chosen = st.multiselect("Questions", titles, default, titles.__getitem__, placeholder="All")
        reason = st.text_input("Reason", placeholder="Kept in the history; no adjudicator sees it")
        if st.form_submit_button("Send", type="primary"):
            _change(partial(study_of(study).send_to_adjudication, item, chosen, reason=reason))


def _undo_form(study: OpenStudy, item: str, decision: str, key: str) -> None:
    with st.form(f"{key}-undo", border=False, width=400):
        st.write(f"The latest decision is: {escape(decision)}")
        st.caption("Gold goes back to the decision before it, or to people's votes.")
        reason = st.text_input("Reason", placeholder="Kept in the history")
        if st.form_submit_button("Undo", type="primary"):
            _change(partial(study_of(study).undo_gold, item, reason=reason))


def _change(change: Callable[[], Summary]) -> None:
    with explained():
        done(change().text.splitlines()[0])
