"""Show a report's blocks on a page, where a click on a figure opens the items behind it."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence

import streamlit as st

from annotate.api.access import Dataset, OpenStudy
from annotate.reports.agreement import question_title
from annotate.reports.drills import Drill
from annotate.reports.layout.document import Block, Callout, Figure, Notes, Section, with_judges
from annotate.reports.layout.html_page import block_html, opening_html
from annotate.reports.plots.charts import PICK
from annotate.reports.sampling import describe_intervals
from annotate.web.context import judge_titles_of
from annotate.web.text import escape
from annotate.web.widgets.choices import usual_question
from annotate.web.widgets.item_view import item_browser

MAX_LISTED = 2_000
FITTED = """<style>
.stElementContainer:has(.stVegaLiteChart), .stVegaLiteChart { max-width: 100%; }
.stVegaLiteChart svg.marks { max-width: 100%; height: auto; }
</style>"""
"""In a window too narrow for it, a plot shrinks, and does not run off the edge."""


def choose_question(study: OpenStudy, names: Sequence[str], *, judged: bool = False) -> str:
    """Show a question selector that starts on an answered one: with `judged`, by a judge too."""
    return st.selectbox(
        "Question",
        names,
        usual_question(study, names, judged=judged),
        key=f"question-{study.id}",
        format_func=lambda name: question_title(study.task.by_name[name]),
        width=300,
    )


def start_report(provenance: str) -> None:
    st.html(FITTED + opening_html(provenance))


def show_view(dataset: Dataset) -> None:
    """Say which filter applies, so that nobody takes its figures for those of the whole study."""
    if dataset.view:
        st.info(escape(dataset.view), icon=":material/filter_list:")
    if dataset.population == "items":
        st.info(describe_intervals(dataset), icon=":material/target:")


def show_notes(
    study: OpenStudy,
    dataset: Dataset,
    notes: Sequence[str],
    title: str = "What the figures allow for",
) -> None:
    """Close a page with the notes that hold for all of it, but for those of `show_view`."""
    if left := [note for note in notes if note not in view_notes(dataset)]:
        show_blocks(study, [Callout(title, left, "unknown")], "notes")


def view_notes(dataset: Dataset) -> list[str]:
    return [dataset.view, *[describe_intervals(dataset)] * (dataset.population == "items")]


def show_tabs(
    study: OpenStudy,
    sections: Sequence[Section],
    key: str,
    drills: Mapping[str, Drill],
    below: Mapping[str, Callable[[], None]] | None = None,
    notes: Notes | None = None,
) -> None:
    """Show a tab for each section, drawing only the open one. `below` adds to tabs by title."""
    titles = [section.title for section in sections]
    # The key leaves out the question and the judge, so that changing them keeps the open tab.
    tabs = st.tabs(titles, on_change="rerun", key=f"tabs-{study.id}-{'-'.join(titles)}")
    for tab, section in zip(tabs, sections, strict=True):
        if tab.open:
            with tab:
                show_blocks(study, section.blocks, key, drills, notes)
                if below and section.title in below:
                    below[section.title]()


def show_blocks(
    study: OpenStudy,
    blocks: Sequence[Block],
    key: str,
    drills: Mapping[str, Drill] | None = None,
    notes: Notes | None = None,
) -> None:
    """`notes` has what the rest of the page says, which these blocks then leave out."""
    for block in readable(study, blocks, notes):
        if not isinstance(block, Figure):
            st.html(block_html(block))
            continue
        drill = (drills or {}).get(block.name)
        st.html(f"<strong>{html.escape(block.title)}</strong>")
        if drill and drill.choices:
            _clickable(study, block, drill, f"{key}-{block.name}")
        else:
            st.vega_lite_chart(block.spec(), width="content")
            if block.note:
                st.caption(escape(block.note))


def readable(study: OpenStudy, blocks: Iterable[Block], notes: Notes | None = None) -> list[Block]:
    """Give each note once, and call the judges by their titles."""
    return with_judges((notes or Notes()).once(blocks), judge_titles_of(study))


def _clickable(study: OpenStudy, figure: Figure, drill: Drill, key: str) -> None:
    def on_click() -> None:
        for mark in st.session_state[f"{key}-chart"]["selection"].get(PICK, []):
            if mark.get("key") in drill.choices:
                st.session_state[key] = mark["key"]

    st.vega_lite_chart(figure.spec(), width="content", on_select=on_click, key=f"{key}-chart")
    st.caption(escape(f"{figure.note} Click to list the items."))
    # The same choice as the click, for the keyboard.
    chosen = st.selectbox(
        drill.label,
        list(drill.choices),
        index=None,
        format_func=drill.choices.__getitem__,
        placeholder="Click above, or choose here",
        key=key,
        width=560,
    )
    if chosen is not None:
        columns, count = drill.cells(chosen, MAX_LISTED)
        with st.container(border=True):
            if count > MAX_LISTED:
                st.caption(f"The first {MAX_LISTED:,} of {count:,}.")
            item_browser(study, list(columns["Gold"]), f"{key}-items", columns)
