"""A researcher's view of items: a table to pick from, and one item with all its ratings."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.items import ItemPages, RaterAnswer
from annotate.tasks import Block, Form, Task, build_form
from annotate.tasks.dialogue import headings_of
from annotate.tasks.marks import numbered_texts
from annotate.tasks.questions.checklist import entries_of
from annotate.web.context import judge_titles_of, study_of
from annotate.web.text import escape, verbatim, verbatim_html
from annotate.web.widgets.gold_actions import gold_actions
from annotate.web.widgets.item_actions import show_actions
from annotate.web.widgets.item_editor import edit_button, show_revisions
from annotate.web.widgets.row_table import row_table
from annotate.wording import counted, in_words

PAGE_SIZE = 100
_KINDS = {"human": "person", "judge": "judge", "gold": "gold"}
_MOST_ROWS = 40
"""Of ratings. More, as of a long transcript, scroll."""
_UNFOLDED, _UNFOLDED_LINES = 600, 8
_MOST_BLOCKS, _MOST_CHARACTERS = 12, 10_000
"""A longer item scrolls by itself, so that what follows it stays within reach."""
_TRANSCRIPT_STYLE = """<style>
.transcript { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.7rem; }
.transcript[tabindex] { max-height: 70vh; overflow-y: auto; }
.transcript summary { cursor: pointer; opacity: 0.75; }
.transcript [data-role^="tool_"] { border-inline-start: 3px solid #8886; padding-inline: 0.7rem; }
.transcript [data-role^="tool_"] .verbatim { font-family: monospace; font-size: 0.85rem; }
</style>"""


def item_browser(
    study: OpenStudy,
    keys: Sequence[str],
    widget_key: str,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
) -> str | None:
    """List items, and show the picked one below. `columns` adds {heading: {item key: cell}}."""
    keys = list(dict.fromkeys(keys))
    if not keys:
        st.info("No item matches.")
        return None
    pages = math.ceil(len(keys) / PAGE_SIZE)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.caption(f"{counted(len(keys), 'item')}. Click a row to read it, or tick several.")
        page = (
            st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{widget_key}-{pages}", width=130)
            if pages > 1
            else 1
        )
    shown = keys[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    summaries = ItemPages(study_of(study).context).rows(shown)
    rows = {
        key: {"Item": key}
        | {heading: cells.get(key) for heading, cells in (columns or {}).items()}
        | summaries[key]
        for key in shown
    }
    picked = row_table(rows, f"{widget_key}-{study.id}")
    if picked.ticked not in ([], [picked.opened]):
        _show_bulk_actions(study, picked.ticked, keys, len(picked.ticked) == len(shown), widget_key)
    # While several are ticked, the open item has no buttons, so that a click cannot be mistaken.
    show_item(study, picked.opened, widget_key, actions=picked.ticked in ([], [picked.opened]))
    return picked.opened


def _show_bulk_actions(
    study: OpenStudy, ticked: list[str], every: list[str], whole_page: bool, widget_key: str
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        label, key = f"All {len(every):,}, on every page", f"{widget_key}-all-{hash(tuple(every))}"
        if whole_page and len(every) > len(ticked) and st.checkbox(label, key=key):
            ticked = every
        st.markdown(f"**{counted(len(ticked), 'item')} ticked**", width="content")
        show_actions(study, ticked, f"{widget_key}-ticked")


def show_item(
    study: OpenStudy, key: str, widget_key: str = "item", *, actions: bool = True
) -> None:
    """Show an item's text and ratings. Two views of it on one page need different `widget_key`s."""
    view = ItemPages(study_of(study).context).view(key)
    item = view.item
    widget_key = f"{widget_key}-{item.id}"
    if actions:
        with st.container(horizontal=True, vertical_alignment="center"):
            if not item.withdrawn:
                gold_actions(study, key, widget_key)
            edit_button(study, view, widget_key)
            show_actions(study, [key], widget_key)
    if item.withdrawn:
        st.warning(escape(view.why_withdrawn), icon=":material/block:")
    elif names := view.assigned_to:
        st.info(escape(f"Assigned to {in_words(names)}"), icon=":material/person:")
    text, answers = st.columns(2, gap="medium")
    with text.container(border=True):
        revision = item.text_revision if item.text_revision > 1 else ""
        facts = {"item": key, "revision": revision, "model": item.model, **item.metadata}
        st.caption(escape(" · ".join(f"{_words(k)}: {v}" for k, v in facts.items() if v != "")))
        form = build_form(study.task, item.content)
        if form.blocks:
            _show_text(form)
        else:
            st.caption("This item was imported without its text.")
        _show_reasoning(study.task, item.content)
        _show_points(study.task, item.content)
        _show_long_columns(item.hidden)
        show_revisions(study, view, widget_key)
    with answers:
        titles = judge_titles_of(study)
        named = [replace(one, rater=titles.get(one.rater, one.rater)) for one in view.answers]
        _show_answers(study.task, named)


def _show_points(task: Task, content: dict[str, Any]) -> None:
    stored = content.get(task.by_entry.entries or "", ()) if task.by_entry else ()
    if any(isinstance(entry, dict) for entry in stored):
        with st.expander("Points and tags, which raters do not see"):
            entries = enumerate(entries_of(stored), 1)
            verbatim("\n".join("  ".join([f"{n}. {e.points:+g}", *e.tags]) for n, e in entries))


def _show_long_columns(hidden: dict[str, Any]) -> None:
    if texts := {name: text for name, text in hidden.items() if isinstance(text, str)}:
        with st.expander("Other text, which raters do not see"):
            for name, text in texts.items():
                st.markdown(f"**{escape(_words(name).capitalize())}**")
                verbatim(text)


def _in_order(blocks: Sequence[Block]) -> Sequence[Block]:
    return blocks if any(block.role for block in blocks) else sorted(blocks, key=lambda b: b.part)


def _show_text(form: Form) -> None:
    """As one element, since a transcript can have thousands of blocks."""
    rows, texts = [], numbered_texts(form)
    for block in _in_order(form.blocks):
        heading, text = block.heading, texts[block.id]
        if block.part and not block.role:
            heading = f"{heading.rpartition(' ')[0]} {_words(block.part)}"
        body = verbatim_html(text) if text else "<i>(empty)</i>"
        lines = text.count("\n") + 1
        if block.role == "tool_result" and (lines > _UNFOLDED_LINES or len(text) > _UNFOLDED):
            size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
            body = f"<details><summary>{size}</summary>{body}</details>"
        body = f"<strong>{html.escape(heading)}</strong>{body}"
        rows.append(f'<section class="item-block" data-role="{block.role}">{body}</section>')
    is_long = len(rows) > _MOST_BLOCKS or sum(map(len, texts.values())) > _MOST_CHARACTERS
    region = 'tabindex="0" role="region" aria-label="The item"' * is_long
    st.html(f'{_TRANSCRIPT_STYLE}<div class="transcript" {region}>{"".join(rows)}</div>')


def _show_reasoning(task: Task, content: dict[str, Any]) -> None:
    shown = task.dialogue
    messages = content.get(shown.field, []) if shown and not shown.reasoning else []
    visible = [message for message in messages if message["role"] != "reasoning"]
    if len(visible) == len(messages):
        return
    headings = headings_of(visible)
    thoughts: list[str] = []
    for at, message in enumerate(messages):
        if message["role"] == "reasoning":
            following = headings[at - len(thoughts) : at - len(thoughts) + 1]
            place = f"Before {following[0].lower()}" if following else "At the end"
            thoughts.append(f"{place}:\n{message['content']}")
    with st.expander("Reasoning, which raters and judges do not see"):
        verbatim("\n\n".join(thoughts))


def _show_answers(task: Task, answers: list[RaterAnswer]) -> None:
    current = [each for each in answers if each.current]
    if not current:
        st.info("No rating counts at present." if answers else "Nobody has rated this item yet.")
    order = list(task.by_name)
    cells: dict[tuple[int, str], dict[str, str]] = {}
    for answer in current:
        for (question, part), value in answer.values.items():
            unset = "invalid" if answer.kind == "judge" else "sent to adjudication"
            shown = unset if value is None else task.by_name[question].describe(value)
            cells.setdefault((order.index(question), part), {})[_title(answer)] = shown
    rows = [
        {
            "Question": f"{_words(order[at])}, {_words(part)}".strip(", ").capitalize(),
            **cells[at, part],
        }
        for at, part in sorted(cells, key=_by_question_and_number)
    ]
    if rows:
        table = pd.DataFrame(rows).fillna("").set_index("Question")
        if len(table) < len(table.columns):
            table = table.T.rename_axis("Rater")
        st.dataframe(table, height="content" if len(table) <= _MOST_ROWS else 640)
    for answer in current:
        _show_remarks(answer)
    if replaced := [each for each in answers if not each.current]:
        with st.expander(counted(len(replaced), "replaced answer")):
            for answer in replaced:
                when = datetime.fromtimestamp(answer.at, UTC)
                values = ", ".join(map(str, answer.values.values())) or "skipped"
                aside = f" (set aside; revision {answer.text_revision})" * answer.outdated
                verbatim(f"{when:%Y-%m-%d %H:%M} UTC, {answer.rater}: {values}{aside}")


def _by_question_and_number(cell: tuple[int, str]) -> tuple[int, str, int]:
    """So that call 2 comes before call 10."""
    question, part = cell
    name = part.rstrip("0123456789")
    return question, name, int(part[len(name) :] or 0)


def _show_remarks(answer: RaterAnswer) -> None:
    marks = {
        "skipped": answer.skipped,
        "flagged": answer.flagged,
        f"failed ({_words(answer.failure)})": answer.failure,
    }
    if answer.remarks or any(marks.values()):
        title = ", ".join([_title(answer), *(mark for mark, is_set in marks.items() if is_set)])
        st.markdown(f"**{escape(title)}**")
        if answer.remarks:
            verbatim("\n\n".join(answer.remarks))


def _title(answer: RaterAnswer) -> str:
    return f"{answer.rater} ({'excluded' if answer.excluded else _KINDS[answer.kind]})"


def _words(name: str) -> str:
    return name.replace("_", " ")
