"""What the pages that make studies share."""

import html
from collections.abc import Sequence

import streamlit as st

from annotate.api.access import Actor, CacheKey, OpenStudy
from annotate.api.runs import Job
from annotate.suites.common.methods import RunSource, read_source
from annotate.suites.common.traces import Entry
from annotate.web.context import cache_key, study_of
from annotate.web.text import escape
from annotate.web.theme import table_height
from annotate.web.widgets.drafts import KEPT
from annotate.web.widgets.runs import offer_run

_TRACE_STYLE = """<style>
.trace h4 { margin: .9rem 0 .2rem; padding: 0; font-size: 1rem; }
.trace dl { padding: 0; display: grid; grid-template-columns: 7rem minmax(0, 1fr); gap: .2rem 1rem;
  margin: 0; }
.trace dt { margin: 0; padding: 0; opacity: .75; font-weight: 400; }
.trace dd { margin: 0; }
</style>"""


def source_of(study: OpenStudy) -> RunSource:
    """Read the study's items. Sessions share them until it changes, so do not modify them."""
    return RunSource(study.name, study.task, _cached_source(cache_key(study), study).items, study)


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading the items…")
def _cached_source(key: CacheKey, _study: OpenStudy) -> RunSource:
    study = study_of(_study)
    return read_source(study.workspace.context, study)


def study_name_input(default: str, key: str) -> str:
    name: str = st.text_input(
        "Add them to the study",
        default,
        key=f"{key}-into-{default}",
        help="A new name starts a study. What a study has already is not asked for again.",
        **KEPT,
    )
    return name.strip()


def launch(actor: Actor, job: Job, key: str, label: str = "Start") -> None:
    """Offer to start a run, which then appears in the `show_latest` at the top of the page."""
    for warning in getattr(job, "warnings", ()):
        st.warning(escape(warning))
    if started := offer_run(actor, job, key, label):
        st.session_state[f"{key}-started"] = started
        st.rerun()


def show_trace(entries: Sequence[Entry]) -> None:
    def lines(entry: Entry) -> str:
        return "".join(
            f'<dt>{html.escape(label)}</dt><dd class="verbatim">{html.escape(text)}</dd>'
            for label, text in entry.lines
        )

    body = "".join(f"<h4>{html.escape(e.heading)}</h4><dl>{lines(e)}</dl>" for e in entries)
    st.html(f'{_TRACE_STYLE}<div class="trace">{body}</div>')


def picked_row(rows: Sequence[dict[str, object]], key: str) -> int:
    """Show a table, and return the index of the selected row, or else 0."""
    picked = st.dataframe(
        rows,
        hide_index=True,
        height=table_height(len(rows), 7),
        on_select="rerun",
        selection_mode="single-row",
        key=f"{key}-{len(rows)}",
    )
    return next(iter(picked["selection"]["rows"]), 0)
