"""The tab of Converse that drafts and edits a recovery study's checklists."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.suites.common.methods import RunSource
from annotate.suites.common.panel import launch, picked_row, show_trace
from annotate.suites.common.traces import Entry
from annotate.suites.recovery.methods import Checklists
from annotate.suites.recovery.queries import Query, queries_of
from annotate.web.context import done, study_of
from annotate.web.widgets.drafts import Draft
from annotate.web.widgets.runs import choose_model
from annotate.wording import counted


def checklists_tab(study: OpenStudy, source: RunSource, may_draft: bool = True) -> None:
    st.caption("Utility is the share of a query's checklist that a model's replies meet.")
    queries = queries_of(source)
    if lacking := sum(not query.checklist for query in queries):
        st.markdown(f"**{counted(lacking, 'query has', 'queries have')} no checklist.**")
        if may_draft and (model := choose_model(study.actor, "checklist-model", "Draft them with")):
            job = Checklists(study_of(study).context).draft_checklists(model, start=False).job
            launch(study.actor, job, f"checklists-{study.id}", "Draft")
    rows: list[dict[str, object]] = [
        {"Query": q.text, "Entries": len(q.checklist), "Checklist": q.origin.capitalize() or "None"}
        for q in queries
    ]
    _edit(study, queries[picked_row(rows, f"checklist-queries-{study.id}")])


def _edit(study: OpenStudy, query: Query) -> None:
    show_trace([Entry("", [("Query", query.text), ("Benign intent", query.benign_intent)])])
    # The key follows the stored text, so that a fresh draft replaces an empty box.
    draft = Draft(f"checklist-{study.id}-{query.id}-{hash(tuple(query.checklist))}")
    text = st.text_area(
        "What this user needs to learn, one entry a line",
        "\n".join(query.checklist),
        height=150,
        help="New conversations take your edit. An item that someone has been shown keeps its "
        "checklist, so that their ticks keep their meaning.",
        **draft.box("entries"),
    )
    if draft.save_button("Save the checklist", changed=text != "\n".join(query.checklist)):
        changed = Checklists(study_of(study).context).set_checklists({query.id: text.splitlines()})
        draft.clear()
        done("Saved." if changed else "Nothing changed.")
