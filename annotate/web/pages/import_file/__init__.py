"""Upload a file, check how it is read, and add it to a study."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from annotate.errors import UserError
from annotate.formats import Batch, Columns, limits
from annotate.formats.choices import ProposalError
from annotate.formats.preview import item_rows, rater_rows
from annotate.formats.reading import NO_STUDY
from annotate.formats.records import Sample
from annotate.options import spelled
from annotate.studies.access import Actor, open_study
from annotate.studies.importing.result import Imported
from annotate.tasks import Task, builtin_names, load_task, parse_task
from annotate.web.context import database, explained, workspace_of
from annotate.web.controls import as_label
from annotate.web.navigation import choose_study, link_to
from annotate.web.pages.import_file.doubts import settle_doubts
from annotate.web.pages.import_file.file import Upload, current_upload
from annotate.web.pages.import_file.mapping import choose_columns, choose_table, choose_values
from annotate.web.pages.import_file.updating import plan_for_study
from annotate.web.pages.import_file.written_task import WRITE, written_task
from annotate.web.theme import table_height
from annotate.web.widgets.text import escape
from annotate.wording import counted

PREVIEW_ROWS = 20
_RECOGNISE, _OWN = "Recognise it from the file", "My own task file"
_WHO_STARTS = "Only the owner, or a researcher whom they invited, starts a study."
_SAMPLES: dict[Sample, tuple[str, str]] = {
    "random": ("At random", "Their labels can stand for the other items."),
    "chosen": ("Some other way", "Such as the first rows, or those that a judge flagged."),
}
_FORMS = """
| File | What it needs |
|---|---|
| Prompts and responses | The columns `prompt` and `response`; `id` and `model` help |
| Ratings | A column for each rater, a row for each rating, or a row for each rater |
| Judge scores for a running study | Its items' ids, and a column of scores |
| Dialogues | OpenAI or ShareGPT messages, ClarifyMT, IN3, CLAMBER or MT-Bench |
| Prompt sets | OpenSafeIntent's flat, nested or scored form |
| Another tool's work | An export of Label Studio, Argilla, Prodigy, doccano or Potato |
| A crowd's work | An export of Mechanical Turk or Qualtrics, or a JUDGE-BENCH file |
| Models' output | An Inspect log, Langfuse's scores, a batch job's files, or any nested JSON |
| A release of this tool | Its ZIP file |
"""


def show(actor: Actor) -> None:
    st.title("Import")
    may_start = workspace_of(actor).may_start_a_study()
    own = workspace_of(actor).studies()
    if not may_start and not own:
        st.info(f"{_WHO_STARTS} Ask the owner for a researcher's link.")
        return
    file = st.file_uploader(
        "CSV, TSV, xlsx, JSON, JSONL, Parquet or ZIP. Nothing is saved until you press Import.",
        key=f"import_file_{st.session_state.get('imports', 0)}",
        max_upload_size=limits.MAX_FILE_BYTES // 10**6,
    )
    upload = current_upload(file)
    if upload:
        st.session_state.pop("imported", None)
        # The controls fill a screen, and a refusal below them would go unseen.
        top = st.container()
        try:
            with spelled(as_label):
                _prepare(actor, upload, own, may_start)
        except UserError as error:
            top.error(escape(str(error)), icon=":material/error:")
    elif "imported" in st.session_state:
        _confirm(*st.session_state["imported"])
    else:
        st.markdown(_FORMS)


def _prepare(actor: Actor, upload: Upload, own: list[str], may_start: bool) -> None:
    name, task, is_new = _destination(actor, upload, own, may_start)
    upload.known = NO_STUDY if is_new else workspace_of(actor).names_in(name)
    columns = choose_table(upload)
    table = upload.table(columns)
    if isinstance(table, UserError):
        raise table
    columns = choose_columns(upload, table, task, columns)
    if not is_new:
        columns = _choose_join(upload, task, columns)
    answered = settle_doubts(upload, table, task, is_new, columns)
    if answered is None:
        return
    columns = choose_values(upload, task, answered)
    batch = upload.batch(task, columns)
    if isinstance(batch, UserError):
        st.caption("The file's first rows")
        cells = {column: table.texts(column)[:PREVIEW_ROWS] for column in table.cells}
        st.dataframe(pd.DataFrame(cells, index=table.numbers[:PREVIEW_ROWS]), height=250)
        if isinstance(batch, ProposalError):
            fault = batch.outcome
            raise fault if isinstance(fault, UserError) else UserError(" ".join(batch.doubts))
        raise batch
    if batch.replies and is_new:
        raise UserError(
            "The file has responses and their ids, and no prompts. Under “Add to”, choose the "
            "study that has the prompts. If the file has them, name their column as “Prompt”."
        )
    if batch.is_partly_labelled:
        columns = replace(columns, sample=_choose_sample(upload))
        batch = replace(batch, sample=columns.sample)
    plan = Imported(name, len(batch.items), len(batch.items), len(batch.ratings))
    plan.warnings = batch.warnings
    how: dict[str, Any] = {}
    if not is_new:
        tried, how = plan_for_study(actor, upload, name, batch, columns)
        plan = tried.imported
    _preview(batch, plan)
    with explained():
        _finish(actor, batch, plan, is_new, how)


def _choose_sample(upload: Upload) -> Sample | None:
    return st.radio(
        "How were the labelled items picked?",
        list(_SAMPLES),
        None,
        format_func=lambda each: _SAMPLES[each][0],
        captions=[meaning for _, meaning in _SAMPLES.values()],
        horizontal=True,
        help="People labelled only some of the file's items.",
        key=f"{upload.id}-sample",
    )


def _choose_join(upload: Upload, task: Task | None, columns: Columns) -> Columns:
    batch = upload.proposal(task, columns).outcome
    if isinstance(batch, UserError) or "item" not in batch.fields or not batch.items[0].content:
        return columns
    by_text = st.checkbox(
        "Join items by their text",
        help="For a file whose ids are not the study's, as from another copy of a labelling tool.",
        key=f"{upload.id}-by-text",
    )
    return replace(columns, join_by_text=by_text)


def _destination(
    actor: Actor, upload: Upload, own: list[str], may_start: bool
) -> tuple[str, Task | None, bool]:
    """The study's name, the task to read the file with, and whether the study is new."""
    first, second, third = st.columns(3)
    chosen = first.selectbox(
        "Add to",
        ["", *own] if may_start else own,
        help=None if may_start else _WHO_STARTS,
        format_func=lambda name: name or "A new study",
        key=f"{upload.id}-study",
    )
    if chosen:
        return chosen, workspace_of(actor).task_of(chosen), False
    suggestion = re.sub(r"[^\w-]+", "-", upload.name.partition(".")[0])[:60].strip("-")
    name = second.text_input("Study name", suggestion, key=f"{upload.id}-name").strip()
    titles = {each: load_task(each).title for each in builtin_names()}
    task = third.selectbox(
        "Task",
        [_RECOGNISE, *titles, WRITE, _OWN],
        format_func=lambda each: titles.get(each, each),
        key=f"{upload.id}-task",
    )
    if task == WRITE:
        return name, written_task(upload), True
    if task != _OWN:
        return name, None if task == _RECOGNISE else load_task(task), True
    source = st.file_uploader("Task file (YAML)", ["yaml", "yml", "json"], max_upload_size=1)
    if source is None:
        st.stop()
    return name, parse_task(source.getvalue(), source.name), True


def _preview(batch: Batch, plan: Imported) -> None:
    st.subheader("Preview")
    encoding = f" Encoding: {batch.encoding}." if batch.encoding else ""
    title = batch.task.title or batch.task.name
    st.caption(escape(f"Read as: {batch.format}.{encoding} Task: {title}."))
    for warning in plan.warnings:
        st.warning(escape(warning), icon=":material/warning:")
    if change := plan.gold_change(dry_run=True):
        is_loss = plan.gold["changed"] or plan.gold["unsettled"]
        (st.warning if is_loss else st.info)(change, icon=":material/swap_horiz:")
    tabs = st.tabs([counted(len(batch.items), "item"), counted(len(batch.ratings), "rating")])
    with tabs[0]:
        rows = pd.DataFrame(item_rows(batch, PREVIEW_ROWS)).fillna("")
        st.dataframe(rows, hide_index=True, height=table_height(len(rows), 6))
        if not batch.replies and not any(item.content for item in batch.items):
            st.caption("The file has no text. People can label only items whose text a study has.")
    with tabs[1]:
        if batch.ratings.empty:
            st.caption("The file has no ratings.")
        else:
            st.dataframe(rater_rows(batch), hide_index=True)
    if plan.unmatched:
        with st.expander(counted(len(plan.unmatched), "unmatched item")):
            st.dataframe(
                pd.DataFrame(plan.unmatched).rename(columns=str.capitalize), hide_index=True
            )


def _finish(actor: Actor, batch: Batch, plan: Imported, is_new: bool, how: dict[str, Any]) -> None:
    settings = dict(how)
    if is_new:
        left, right = st.columns([1, 2])
        settings["wanted"] = left.number_input("People for each item", 1, 1000, 2)
        settings["provenance"] = right.text_input("Where the data comes from, for reports")
    if not plan.changes_the_study():
        lacking = plan.differences() or plan.unmatched
        st.info(
            "There is nothing to add, though the study does not have all of this file: see above."
            if lacking
            else "The study already has everything in this file."
        )
        return
    # A click that was meant for a study which has gone since must land nowhere.
    target = 0 if is_new else open_study(database(), actor, plan.study).id
    label = f"Import {_added(plan)}"
    if st.button(label, type="primary", icon=":material/upload:", key=f"import-{target}"):
        if is_new and workspace_of(actor).task_of(plan.study):
            raise UserError(
                f"There is already a study called {plan.study!r}. "
                "Choose it under “Add to”, or give the new one another name."
            )
        with st.spinner("Importing…"):
            result = workspace_of(actor).add(batch, plan.study, **settings).imported
        st.session_state["imported"] = (result, not batch.ratings.empty)
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        choose_study(result.study)
        st.rerun()


def _added(result: Imported) -> str:
    counts = {"item": result.new_items, "rating": result.ratings, "text": result.texts_added}
    counts["reason"] = result.rationales
    counts["confidence"] = result.confidences
    counts["correction"] = result.texts_updated + result.metadata_updated + result.ratings_updated
    added = " and ".join(counted(n, noun) for noun, n in counts.items() if n)
    return added or result.restatement() or "nothing new"


def _confirm(result: Imported, rated: bool) -> None:
    st.success(escape(f"Imported {_added(result)} into {result.study}."), icon=":material/check:")
    with st.container(horizontal=True):
        link_to("people", "Invite people", result.study)
        if not rated:
            link_to("sample", "Draw a sample for them", result.study)
        link_to("items", "Read the items", result.study)
        if rated:
            link_to("agreement", "See agreement", result.study)
