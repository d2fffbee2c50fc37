"""Read disagreements one at a time, worst first, and act on each by button or by key."""

import html
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.review import (
    CAUSES,
    Between,
    Case,
    Disagreement,
    Place,
    ReviewChoices,
    ReviewFilter,
    ReviewPages,
)
from annotate.errors import UserError
from annotate.reports.layout.numbers import words
from annotate.tasks import Slot
from annotate.tasks.marks import numbered_texts
from annotate.web.context import cache_key, dataset_of, done, explained, study_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.streamlit_internals import on_edit
from annotate.web.text import escape, region, verbatim_html
from annotate.web.widgets.choices import titled
from annotate.web.widgets.gold_actions import gold_actions
from annotate.web.widgets.item_actions import show_actions
from annotate.web.widgets.row_table import row_table

LISTED = 100
LONG_TITLE = 25
_BETWEEN: dict[Between, str] = {"people": "People against people", "judge": "Judge against gold"}
PANE_HEIGHT = 310
_CASE_STYLE = """<style>
.review-row { margin-bottom: 0.6rem; padding-left: 0.6rem; border-left: 3px solid transparent; }
.review-row[data-marked] { border-color: light-dark(#0b6a6f, #6fd0d6); }
.review-row[data-marked] { animation: review-drawn 1ms; }
@keyframes review-drawn { from { opacity: 0.99; } }
.review-row[data-differs] { border-color: #e8a200; }
.review-row small { opacity: 0.75; }
</style>"""
_LOADER = """
export default function (page) {
  import(new URL("/card/review_keys.js", location.origin).href).then(({ follow }) => follow(page));
}
"""
_KEYS_STYLE = """<style>
[class*="st-key-review-keys"] { display: none; }
[data-too-soon]::after { position: fixed; inset: 3.5rem 1.5rem auto auto; z-index: 1000;
  padding: .7rem 1rem; border-radius: .5rem; background: #fff3d1; color: #1b2428;
  content: "That key came before the next disagreement showed, so it did nothing."; }
</style>"""
_CONTROLS = {
    "c": '[class*="st-key-review-comment"] input',
    "g": '[class*="st-key-set-gold-review"] button',
    "a": '[class*="st-key-refer-review"] button',
    "u": '[class*="st-key-undo-gold-review"] button',
    "e": '[class*="st-key-review-example"] button',
    "t": '[class*="st-key-review-training"] button',
}


@dataclass
class ReviewList:
    """The list as it was when it was asked for, so that a change moves nothing under the reader."""

    asked: tuple[ReviewFilter, str | None]
    seen: dict[Place, Disagreement] = field(default_factory=dict)
    at: int = 0

    def move(self, by: int) -> None:
        self.at = min(max(self.at + by, 0), len(self.seen) - 1)


def show(study: OpenStudy) -> None:
    st.title("Review")
    if earlier := st.session_state.get(f"review-{study.id}"):
        _obey_keys(study, earlier.move)
    _listen_for_keys(study)
    if dataset_of(study).ratings.empty:
        st.info("Nothing is labelled yet. Disagreements show here once items have two answers.")
        link_to("people", "Invite annotators")
        return
    # Streamlit forgets a widget when its page is left, so each visit starts a new list.
    returning = f"review-question-{study.id}" in st.session_state
    pages = ReviewPages(study_of(study).context)
    wanted, cause = _filters(study, pages.choices())
    listed = st.session_state.get(f"review-{study.id}")
    if not (returning and listed and listed.asked == (wanted, cause)):
        listed = st.session_state[f"review-{study.id}"] = ReviewList((wanted, cause))
    found = _found(study, pages, wanted)
    for one in pages.tagged(found, cause):
        listed.seen[one.place] = one
    if not listed.seen:
        narrowed = (wanted, cause) != (ReviewFilter(), None)
        st.info("No disagreement matches." if narrowed else "Nobody differs on any answer so far.")
        return
    places = list(listed.seen)
    _follow_table(study, listed, places)
    place = places[listed.at]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Previous",
            key="previous-repeats",
            shortcut="K",
            on_click=listed.move,
            args=(-1,),
            disabled=not listed.at,
        )
        last = listed.at == len(places) - 1
        st.button(
            "Next",
            key="next-repeats",
            shortcut="J",
            on_click=listed.move,
            args=(1,),
            disabled=last,
        )
        title = pages.title(place)
        st.markdown(f"**{listed.at + 1:,} of {len(places):,}** · {escape(title)}", width="stretch")
        _download(study, wanted, cause, pages.download_name())
    _show_case(study, place, pages.case(place, wanted.judge))
    _show_list(study, pages, listed, found)


def _found(study: OpenStudy, pages: ReviewPages, wanted: ReviewFilter) -> Sequence[Disagreement]:
    # Settled answers that have a remark stay listed. Only those are part of the cache's key, so
    # that tagging a listed disagreement needs no new search.
    key = cache_key(study)
    found = _search(key, wanted, (), pages)
    settled = sorted(pages.remarks.keys() - {one.place for one in found})
    return _search(key, wanted, tuple(settled), pages)


@until_changed(8, "Finding the disagreements…")
def _search(
    key: CacheKey, wanted: ReviewFilter, also: tuple[Place, ...], _pages: ReviewPages
) -> Sequence[Disagreement]:
    return _pages.find(wanted, also)


def _filters(study: OpenStudy, offered: ReviewChoices) -> tuple[ReviewFilter, str | None]:
    def choose(label: str, titles: Mapping[Any, str], unset: str, width: int = 165) -> Any:
        key = f"review-{label.lower()}-{study.id}"
        shown = titles.__getitem__
        return st.selectbox(label, titles, None, shown, key, placeholder=unset, width=width)

    task, judges, orders = study.task, offered.judges, offered.orders
    sides: dict[tuple[Between, str | None], str] = {(b, None): t for b, t in _BETWEEN.items()}
    title = titled(study)
    sides |= {("judge", name): f"{title(name)} against gold" for name in judges if len(judges) > 1}
    with st.container(horizontal=True):
        name = choose("Question", {name: words(name) for name in task.by_name}, "Any")
        name = name or (task.questions[0].name if len(task.questions) == 1 else None)
        question = task.by_name[name] if name else None
        labels = st.multiselect(
            "Labels",
            question.values if question else (),
            format_func=question.describe if question else str,
            max_selections=2,
            placeholder="Any pair" if question else "Choose a question first",
            disabled=not (question and question.values),
            key=f"review-labels-{study.id}-{name}",
            width=230,
        )
        between, judge = (judges and choose("Between", sides, "Anyone", 230)) or (None, None)
        cause = choose("Tag", offered.causes, "Any")
        width = 290 if max(map(len, orders.values())) > LONG_TITLE else 180
        order = st.selectbox("Order", orders, format_func=orders.__getitem__, width=width)
    return ReviewFilter(name, between, judge, tuple(labels), order), cause


def _download(study: OpenStudy, wanted: ReviewFilter, cause: str | None, name: str) -> None:
    def written() -> bytes:
        study_of(study).review(
            question=wanted.question,
            between=wanted.between,
            judge=wanted.judge,
            label=wanted.labels,
            cause=cause,
            order=wanted.order,
            out=(file := io.BytesIO()),
            format="csv",
        )
        return file.getvalue()

    st.download_button(
        "Download the list",
        written,
        name,
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
        help="With each item's text, the judges' rationales, tags and comments.",
    )


def _follow_table(study: OpenStudy, listed: ReviewList, places: Sequence[Place]) -> None:
    """Open the row that was clicked in the table, or else mark the open row there."""
    key = f"review-list-{study.id}-opened"
    if st.session_state.get(key) != st.session_state.get(f"{key}-marked"):
        listed.at = min(int(st.session_state[key]), len(places) - 1)
    st.session_state[key] = st.session_state[f"{key}-marked"] = str(listed.at)


def _show_list(
    study: OpenStudy, pages: ReviewPages, listed: ReviewList, found: Sequence[Disagreement]
) -> None:
    st.header("The list")
    st.write(escape(" · ".join(f"{tag}: {count:,}" for tag, count in pages.tag_counts(found))))
    start = listed.at // LISTED * LISTED
    shown = pages.rows(list(listed.seen.values())[start : start + LISTED], found)
    rows = {str(at): {"No.": at + 1, **row} for at, row in enumerate(shown, start)}
    row_table(rows, f"review-list-{study.id}", ticks=False)
    st.caption(
        "Worst means the widest gaps among people, plus the judges' gap from a gold that people "
        "back. Models' metrics use corrected gold. A judge that had answered is still scored on "
        "the gold as it stood."
    )


def _show_case(study: OpenStudy, place: Place, case: Case) -> None:
    # Each control's key names the disagreement, so that a quick key never lands on another.
    key, marker = f"{study.id}-{hash(place)}", _marker(study, place, case.cause)
    if case.slot is None:
        st.html(marker)
        st.info("This item has been edited, and is no longer asked that.")
        return
    text, answers = st.columns(2)
    with text.container(border=True, height=PANE_HEIGHT, key=f"review-text-{key}"):
        st.html(_CASE_STYLE + marker + region("The item", _text(case, case.slot)))
    with answers.container(border=True, height=PANE_HEIGHT, key=f"review-answers-{key}"):
        st.html(region("The answers", _answers(case, case.slot, place, titled(study))))
    _remarks(study, place, case, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not case.withdrawn:
            gold_actions(study, place[0], f"review-{key}", place[1:])
            _teach(study, place, case, case.slot, key)
        show_actions(study, [place[0]], f"review-{key}")
    st.caption("Keys: C comment, G set gold, A adjudication, U undo, E example, T training item.")


def _row(heading: str, text: str, about: str = "", mark: str = "") -> str:
    heading, about = html.escape(heading), html.escape(about)
    return (
        f'<div class="review-row item-block" {mark}><strong>{heading}</strong> '
        f"<small>{about}</small>{verbatim_html(text)}</div>"
    )


def _text(case: Case, slot: Slot) -> str:
    if not case.has_text:
        return _row("", "", "This item was imported without its text.")
    rows, texts = [], numbered_texts(case.form)
    for block in case.form.blocks:
        named = block.part and not block.role
        heading = f"{block.heading.rpartition(' ')[0]} {words(block.part).lower()}"
        marked = "data-marked" if block == slot.block else ""
        row = _row(heading if named else block.heading, texts[block.id], mark=marked)
        # Of an item's several parts, the one in question comes first.
        rows.append((not (named and marked), row))
    return "".join(row for _, row in sorted(rows, key=lambda pair: pair[0]))


def _answers(case: Case, slot: Slot, place: Place, title: Callable[[str], str]) -> str:
    rows = [
        _row("", "", slot.question.text),
        _row(f"Gold: {case.gold_text}", case.gold_reason, case.status, "data-marked"),
    ]
    kinds = {"gold": "imported gold", "human": "person", "judge": "judge"}
    for answer in case.answers:
        value = answer.values[place[1:]]
        heading = "Invalid answer" if value is None else slot.question.describe(value)
        mark = "data-differs" if case.gold not in (None, value) else ""
        about = f"{title(answer.rater)}, {kinds[answer.kind]}"
        rows.append(_row(heading, "\n".join(answer.remarks), about, mark))
    return "".join(rows)


def _remarks(study: OpenStudy, place: Place, case: Case, key: str) -> None:
    save = partial(_remark, study, place)
    with st.container(horizontal=True):
        for number, (cause, title) in enumerate(CAUSES.items(), 1):
            chosen = cause == case.cause
            st.button(
                title,
                key=f"review-tag-{cause}-{key}",
                shortcut=str(number),
                type="primary" if chosen else "secondary",
                on_click=partial(save, cause="" if chosen else cause),
            )
    box, own = f"review-comment-{key}", f"review-own-{key}"
    with st.container(horizontal=True):
        st.text_input(
            "Comment",
            case.own_comment,
            placeholder="Your comment. Enter saves it.",
            label_visibility="collapsed",
            **on_edit(box, case.own_comment, lambda text: save(comment=text)),
        )
        own += f"-{hash(case.cause)}"
        other = "" if case.cause in CAUSES else case.cause
        st.text_input(
            "Another cause",
            other,
            placeholder="Another cause",
            label_visibility="collapsed",
            width=200,
            **on_edit(own, other, lambda text: save(cause=text)),
        )
    if case.other_comments:
        st.html("".join(_row(name, text) for name, text in case.other_comments))


def _teach(study: OpenStudy, place: Place, case: Case, slot: Slot, key: str) -> None:
    item, comment, api = place[0], case.own_comment, study_of(study)
    ready = case.gold is not None and case.has_text
    hint = None if ready else "It needs its text, and gold for this question."
    key = f"{key}-{study.task_version}-{case.purpose}-{hash(comment)}"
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
                done(api.example(item, place[1:], explanation=why).text)
    if case.purpose != "study" or not slot.question.comparable:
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


@dataclass
class _Obeyed:
    """The last key command that was carried out.

    It is an object because Streamlit may stop a run at any access to the session's state, which
    could come between carrying a command out and noting it.
    """

    id: int = 0


def _listen_for_keys(study: OpenStudy) -> None:
    keys = st.components.v2.component("annotate_review_keys", js=_LOADER, isolate_styles=False)
    data = {"causes": [*CAUSES], "controls": _CONTROLS}
    st.html(_KEYS_STYLE)
    keys(key=f"review-keys-{study.id}", data=data, on_commands_change=lambda: None)


def _obey_keys(study: OpenStudy, move: Callable[[int], None]) -> None:
    """Carry out each of the browser's key commands once, in order."""
    obeyed = _obeyed()
    for command in st.session_state.get(f"review-keys-{study.id}", {}).get("commands") or ():
        if command["id"] > obeyed.id:
            if "move" in command:
                move(command["move"])
            else:
                of_study, *place = json.loads(command["place"])
                if of_study == study.id:
                    _remark(study, tuple(place), cause=command["cause"])
            obeyed.id = command["id"]


def _remark(study: OpenStudy, place: Place, **change: str) -> None:
    try:
        study_of(study).remark(place[0], place[1:], **change)
    except UserError as error:
        st.toast(escape(str(error)), icon=":material/error:")


def _marker(study: OpenStudy, place: Place, cause: str) -> str:
    """Return HTML that tells the browser which disagreement shows, and which keys are done."""
    named, cause = html.escape(json.dumps([study.id, *place])), html.escape(cause)
    return (
        f'<div data-review-place="{named}" data-cause="{cause}" data-done="{_obeyed().id}"></div>'
    )


def _obeyed() -> _Obeyed:
    obeyed: _Obeyed = st.session_state.setdefault("review-done", _Obeyed())
    return obeyed
