"""One disagreement: the text beside each answer, and what a researcher can do about it."""

import html
from functools import partial

import streamlit as st

from annotate.reports.layout.numbers import words
from annotate.stats.dataset import ADJUDICATION
from annotate.stats.gold.rule import Key
from annotate.stats.review import Place
from annotate.store.tables.studies import Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.gold.correcting import ItemGold, dotted, item_gold
from annotate.studies.history.changes import names_by_person
from annotate.studies.items.browsing import get_item, submissions_of
from annotate.studies.review.remarks import CAUSES, Remarks
from annotate.tasks.marks import with_numbers
from annotate.web.context import done, explained, study_of
from annotate.web.pages.review import keys
from annotate.web.widgets.gold_actions import gold_actions
from annotate.web.widgets.item_actions import show_actions

PANE_HEIGHT = 310
_STYLE = """<style>
.review-row { margin-bottom: 0.6rem; padding-left: 0.6rem; border-left: 3px solid transparent; }
.review-row[data-marked] { border-color: light-dark(#0b6a6f, #6fd0d6); }
.review-row[data-differs] { border-color: #e8a200; }
.review-row small { opacity: 0.75; }
</style>"""


def show_case(study: OpenStudy, place: Place, remarks: Remarks, judge: str | None) -> None:
    """Each control's key names the disagreement, so that a quick key never lands on another."""
    item, at = get_item(study, place[0]), place[1:]
    gold, key = item_gold(study, item.key), f"{study.id}-{hash(place)}"
    if at not in gold.slots:
        st.html(keys.mark(study, place, remarks.cause))
        st.info("This item has been edited, and is no longer asked that.")
        return
    text, answers = st.columns(2)
    with text.container(border=True, height=PANE_HEIGHT, key=f"review-text-{key}"):
        st.html(_STYLE + keys.mark(study, place, remarks.cause) + _text(gold, at))
    with answers.container(border=True, height=PANE_HEIGHT, key=f"review-answers-{key}"):
        st.html(_answers(gold, at, submissions_of(study, item.id), judge))
    _remarks(study, place, remarks, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not item.withdrawn:
            gold_actions(study, item, f"review-{key}", at)
            _teach(study, gold, at, remarks.comments.get(study.actor.person_id, ""), key)
        show_actions(study, [item.key], f"review-{key}")
    st.caption("Keys: C comment, G set gold, A adjudication, U undo, E example, T training item.")


def _row(heading: str, text: str, about: str = "", mark: str = "") -> str:
    heading, text, about = map(html.escape, (heading, text, about))
    return (
        f'<div class="review-row" {mark}><strong>{heading}</strong> <small>{about}</small>'
        f'<div class="verbatim">{text}</div></div>'
    )


def _text(gold: ItemGold, at: Key) -> str:
    if not gold.item.has_text:
        return _row("", "", "This item was imported without its text.")
    rows = []
    for block in gold.form.blocks:
        named = block.part and not block.role
        heading = f"{block.heading.rpartition(' ')[0]} {words(block.part).lower()}"
        marked = "data-marked" if block == gold.slots[at].block else ""
        text = with_numbers(gold.form, block)
        row = _row(heading if named else block.heading, text, mark=marked)
        # Of several like parts, the one in question comes first.
        rows.append((not (named and marked), row))
    return "".join(row for _, row in sorted(rows, key=lambda pair: pair[0]))


def _answers(
    gold: ItemGold, at: Key, submissions: list[tuple[Rater, Submission]], judge: str | None
) -> str:
    question, right = gold.slots[at].question, gold.value(at)
    status = gold.outcomes[at].status if right is not None else ""
    shown = "unresolved" if right is None else question.describe(right)
    if at in gold.outcomes and (partly := gold.outcomes[at].partly):
        shown = partly.describe(question)
    latest = gold.latest if gold.latest and at in gold.latest.decided else None
    why = (latest.submission.note or latest.submission.rationale) if latest else ""
    rows = [_row("", "", question.text), _row(f"Gold: {shown}", why, status, "data-marked")]
    kinds = {"gold": "imported gold", "human": "person", "judge": "judge"}
    for rater, answer in sorted(submissions, key=lambda pair: list(kinds).index(pair[0].kind)):
        values = {(name, part): value for name, part, value in answer.answers}
        other = rater.kind == "judge" and judge not in (None, rater.name)
        if not answer.current or rater.excluded or rater.name == ADJUDICATION or other:
            continue
        if at in values:
            value = values[at]
            said = "\n".join(filter(None, (answer.note, answer.rationale, answer.raw)))
            heading = "Invalid answer" if value is None else question.describe(value)
            mark = "data-differs" if right not in (None, value) else ""
            rows.append(_row(heading, said, f"{rater.name}, {kinds[rater.kind]}", mark))
    return "".join(rows)


def _remarks(study: OpenStudy, place: Place, remarks: Remarks, key: str) -> None:
    save = partial(keys.remark, study, place)
    with st.container(horizontal=True):
        for number, (cause, title) in enumerate(CAUSES.items(), 1):
            chosen = cause == remarks.cause
            st.button(
                title,
                key=f"review-tag-{cause}-{key}",
                shortcut=str(number),
                type="primary" if chosen else "secondary",
                on_click=partial(save, cause="" if chosen else cause),
            )
    mine, box, own = study.actor.person_id, f"review-comment-{key}", f"review-own-{key}"
    with st.container(horizontal=True):
        st.text_input(
            "Comment",
            remarks.comments.get(mine, ""),
            key=box,
            placeholder="Your comment. Enter saves it.",
            label_visibility="collapsed",
            on_change=lambda: save(comment=st.session_state[box]),
        )
        own += f"-{hash(remarks.cause)}"
        st.text_input(
            "Another cause",
            "" if remarks.cause in CAUSES else remarks.cause,
            key=own,
            placeholder="Another cause",
            label_visibility="collapsed",
            width=200,
            on_change=lambda: save(cause=st.session_state[own]),
        )
    if others := {who: text for who, text in remarks.comments.items() if who != mine}:
        with study.read() as session:
            names = names_by_person(session, study)
        st.html("".join(_row(names.get(who, "(command)"), text) for who, text in others.items()))


def _teach(study: OpenStudy, gold: ItemGold, at: Key, comment: str, key: str) -> None:
    item, value, api = gold.item.key, gold.value(at), study_of(study)
    ready = value is not None and gold.item.has_text
    hint = None if ready else "It needs its text, and gold for this question."
    key = f"{key}-{study.task_version}-{gold.item.purpose}-{hash(comment)}"
    with (
        st.popover("Guideline example", key=f"review-example-{key}", disabled=not ready, help=hint),
        st.form(f"example-{key}", border=False, width=400),
    ):
        st.caption(
            "The text and its gold go into a new version of the guidelines, which everyone is "
            "shown. Judges read the guidelines too, so this item scores no later judge."
        )
        why = st.text_input("Why that is the answer", comment)
        if st.form_submit_button("Add to the guidelines", type="primary"):
            with explained():
                done(api.example(item, dotted(at), explanation=why).text)
    if gold.item.purpose != "study" or not gold.slots[at].question.comparable:
        return
    with (
        st.popover("Training item", key=f"review-training-{key}", disabled=not ready, help=hint),
        st.form(f"training-{key}", border=False, width=400),
    ):
        st.caption("Newcomers answer it first, and then see its gold. It keeps its ratings.")
        why = st.text_input("Explanation, shown after their answer", comment)
        if st.form_submit_button("Make it a training item", type="primary"):
            with explained():
                api.add_practice("training", [item], explanation=why)
                done(f"{item} is a training item.")
