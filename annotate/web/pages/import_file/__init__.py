"""Upload a file, check how it is read, and add it to a study."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from annotate.api.access import Actor, open_study
from annotate.api.importing import (
    MAX_FILE_BYTES,
    Added,
    Batch,
    Columns,
    Imported,
    ImportPage,
    ReleaseBatch,
    Sample,
    Upload,
    preview_tables,
)
from annotate.api.reading import ProposalError
from annotate.api.task_editing import is_unrecognised, needs_a_task, offered_texts
from annotate.errors import UserError
from annotate.options import spelled
from annotate.tasks import Task, builtin_names, load_task, parse_task
from annotate.tasks.drafts import DraftEntry
from annotate.web.context import cache_key, database, explained, progress_of, workspace_of
from annotate.web.controls import as_label
from annotate.web.navigation import choose_study, link_to
from annotate.web.pages.import_file.mapping import (
    LABELS,
    choose_columns,
    choose_table,
    choose_values,
    settle_doubts,
)
from annotate.web.pages.import_file.release import describe_release
from annotate.web.streamlit_internals import UploadedFile
from annotate.web.text import escape, field_error
from annotate.web.theme import table_height
from annotate.web.widgets.item_actions import ask_reason
from annotate.web.widgets.item_editor import ask_whether_ratings_stand
from annotate.web.widgets.next_step import show_next_step
from annotate.web.widgets.task_form import draft_of, has_draft, task_form
from annotate.wording import counted

PREVIEW_ROWS = 20
_KEPT_UPLOAD = "import_upload"
_DRAFT, _DRAFT_COLUMNS = "import", "import-draft-columns"
_RECOGNISE, _WRITE, _OWN = "Recognise it from the file", "Write a task", "My own task file"
_WHO_STARTS = "Only the owner, or a researcher whom they invited, starts a study."
_SAMPLES: dict[Sample, tuple[str, str]] = {
    "random": ("At random", "Their labels can stand for the other items."),
    "chosen": ("Some other way", "Such as the first rows, or those that a judge flagged."),
}
_FORMS = """
| File | What it needs |
|---|---|
| Prompts | A column `prompt`. Models then answer them under Collect |
| Prompts and responses | The columns `prompt` and `response`; `id` and `model` help |
| Ratings | A column for each rater, a row for each rating, or a row for each rater |
| Judge scores for a running study | Its items' ids, and a column of scores |
| Dialogues, or what an agent did | OpenAI, Anthropic or ShareGPT messages, with any tool calls |
| Responses with rubrics | A column `rubrics`, with each criterion's points |
| A benchmark's published file | Nothing more, where the benchmark is built in |
| Another tool's work | An export of Label Studio, Argilla, Prodigy, doccano or Potato |
| A crowd's work | An export of Mechanical Turk or Qualtrics |
| Models' output | An Inspect log, Langfuse's scores, a batch job's files, or any nested JSON |
| Any other table | A column of text. You write the questions here |
| A release of this tool | Its ZIP file. You can reproduce its results first |
"""


def show(actor: Actor) -> None:
    may_start = ImportPage(workspace_of(actor).context).may_start_a_study()
    own = workspace_of(actor).studies()
    if not may_start and not own:
        st.info(f"{_WHO_STARTS} Ask the owner for a researcher's link.")
        return
    file = st.file_uploader(
        "CSV, TSV, xlsx, JSON, JSONL, Parquet or ZIP. Nothing is saved until you press Import.",
        key=f"import_file_{st.session_state.get('imports', 0)}",
        max_upload_size=MAX_FILE_BYTES // 10**6,
    )
    upload = _current_upload(file)
    if upload:
        st.session_state.pop("imported", None)
        # The controls fill a screen, and a refusal below them would go unseen.
        top = st.container()
        try:
            with spelled(as_label):
                _prepare(actor, upload, own, may_start)
        except UserError as error:
            if is_unrecognised(error):
                top.info(
                    "No built-in task fits this file. Under “Task”, choose “Write a task”. Or say "
                    "below which columns hold the “Prompt” and the “Response”, or the labels of "
                    "“People” and “Judges”."
                )
            else:
                top.error(escape(str(error)), icon=":material/error:")
    elif "imported" in st.session_state:
        _confirm(actor, st.session_state["imported"])
    else:
        st.markdown(_FORMS)


def _current_upload(file: UploadedFile | None) -> Upload | None:
    """Keep one `Upload` across reruns for as long as the same file is chosen."""
    kept: Upload | None = st.session_state.pop(_KEPT_UPLOAD, None)
    if file is None:
        return None
    if kept is None or kept.id != file.file_id:
        waiting = partial(st.spinner, "Reading the file…")
        kept = Upload(file.file_id, file.name, file.getvalue(), waiting)
    st.session_state[_KEPT_UPLOAD] = kept
    return kept


def _prepare(actor: Actor, upload: Upload, own: list[str], may_start: bool) -> None:
    name, choice = _destination(actor, upload, own, may_start)
    is_new = choice is not None
    if choice == _RECOGNISE and (whole := upload.whole_release(None)):
        describe_release(actor, upload, whole)
        plan = Imported(name, len(whole.items), len(whole.items), len(whole.ratings))
        _preview(whole, plan)
        with explained():
            _finish(actor, whole, plan, is_new, {})
        return
    upload.known = ImportPage(workspace_of(actor).context).names_in(None if is_new else name)
    of_table = choose_table(upload)
    task = _chosen_task(upload, choice, of_table) if choice else workspace_of(actor).task_of(name)
    probability = upload.table(of_table).find("probability")
    columns = choose_columns(upload, task, of_table)
    if not is_new:
        columns = _choose_join(upload, task, columns)
    answered = settle_doubts(upload, task, is_new, columns, probability)
    if answered is None:
        return
    columns = choose_values(upload, task, answered)
    batch = upload.batch(task, columns)
    if isinstance(batch, UserError):
        st.caption("The file's first rows")
        st.dataframe(upload.first_rows(of_table, PREVIEW_ROWS), height=250)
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
        tried, how = _plan_for_study(actor, upload, name, batch, columns)
        plan = tried.imported
    _preview(batch, plan)
    with explained():
        _finish(actor, batch, plan, is_new, how)


def _choose_sample(upload: Upload) -> Sample | None:
    return st.radio(
        LABELS["sample"],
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
        LABELS["join_by_text"],
        help="For a file whose ids are not the study's, as from another copy of a labelling tool.",
        key=f"{upload.id}-by-text",
    )
    return replace(columns, join_by_text=by_text)


def _destination(
    actor: Actor, upload: Upload, own: list[str], may_start: bool
) -> tuple[str, str | None]:
    """Ask where the file goes. Return the study's name and, for a new one, the choice of task."""
    first, second, third = st.columns(3)
    chosen = first.selectbox(
        "Add to",
        ["", *own] if may_start else own,
        help=None if may_start else _WHO_STARTS,
        format_func=lambda name: name or "A new study",
        key=f"{upload.id}-study",
    )
    if chosen:
        return chosen, None
    suggestion = re.sub(r"[^\w-]+", "-", upload.name.partition(".")[0])[:60].strip("-")
    name = second.text_input("Study name", suggestion, key=f"{upload.id}-name").strip()
    if problem := _name_problem(name, own):
        with second:
            field_error(problem)
    titles = {each: load_task(each).title for each in builtin_names()}
    choices = [_RECOGNISE, _WRITE, *titles, _OWN]
    task = third.selectbox(
        "Task",
        choices,
        choices.index(_WRITE if needs_a_task(upload) else _RECOGNISE),
        format_func=lambda each: titles.get(each, each),
        key=f"{upload.id}-task",
    )
    return name, task


def _name_problem(name: str, own: list[str]) -> str:
    if name in own:
        return "You have a study of that name. Choose it under “Add to”, or type another name."
    return "" if name else "Give the study a name."


def _chosen_task(upload: Upload, choice: str, of_table: Columns) -> Task | None:
    if choice == _WRITE:
        return _written_task(upload, of_table)
    if choice != _OWN:
        return None if choice == _RECOGNISE else load_task(choice)
    source = st.file_uploader("Task file (YAML)", ["yaml", "yml", "json"], max_upload_size=1)
    if source is None:
        st.stop()
    return parse_task(source.getvalue(), source.name)


def _written_task(upload: Upload, of_table: Columns) -> Task:
    """Show the task form, and stop the page until it is complete. Its draft outlasts the file."""
    texts, usual = offered_texts(upload, of_table)
    read, is_own = upload.proposal(None, of_table).outcome, needs_a_task(upload)
    example = texts | ({} if is_own or isinstance(read, UserError) else read.items[0].content)
    if is_own:
        st.markdown(
            "These columns are your own, so write a task for them: choose what raters read, and "
            "say what they are asked. Or pick a built-in one under “Task”."
        )
    is_fresh, draft = not has_draft(_DRAFT), draft_of(_DRAFT, None)
    if is_fresh or st.session_state.get(_DRAFT_COLUMNS) != [*example]:
        st.session_state[_DRAFT_COLUMNS] = [*example]
        if is_fresh or any(shown.keys["field"] not in example for shown in draft.show):
            draft.show = [DraftEntry({"field": field, "type": "text"}) for field in usual]
        if usual == ["prompt"] and is_fresh:
            draft.questions[0].keys["text"] = "Is this prompt fit for use?"
    task = task_form(_DRAFT, None, example, button="Import", columns=[*example])
    if task is None:
        st.stop()
    return task


def _plan_for_study(
    actor: Actor, upload: Upload, name: str, batch: Batch, columns: Columns
) -> tuple[Added, dict[str, Any]]:
    """Try the file on a study, and offer an update. Return the trial and the options for `add`."""
    state = cache_key(open_study(database(), actor, name))

    def attempt(**how: Any) -> Added | UserError:
        return upload.once(
            (state, columns, tuple(how.items())),
            lambda: workspace_of(actor).add(batch, name, dry_run=True, **how),
        )

    plain = attempt()
    if isinstance(plain, Added) and not plain.imported.differences():
        return plain, {}
    updated = attempt(update=True, keep_ratings=False)
    if isinstance(updated, UserError):
        return _or_raise(plain), {}
    if not updated.imported.changes_the_study():
        return _or_raise(plain), {}
    found = plain.imported.differences() if isinstance(plain, Added) else updated.imported.updates()
    st.info(f"The file differs from the study in {found or 'its text'}.")
    if not st.checkbox("Take the file over what is stored", key=f"{upload.id}-{name}-update"):
        return _or_raise(plain), {}
    how: dict[str, Any] = {"update": True}
    if updated.imported.rated_texts_updated:
        rated = counted(updated.imported.rated_texts_updated, "changed text")
        how["keep_ratings"] = ask_whether_ratings_stand(f"Earlier ratings of {rated}")
        if how["keep_ratings"] is None:
            st.stop()
    return _or_raise(attempt(**how)), how | {"reason": ask_reason()}


def _or_raise(tried: Added | UserError) -> Added:
    if isinstance(tried, UserError):
        raise tried
    return tried


def _preview(batch: Batch, plan: Imported) -> None:
    st.header("Preview")
    encoding = f" Encoding: {batch.encoding}." if batch.encoding else ""
    title = batch.task.title or batch.task.name
    st.caption(escape(f"Read as: {batch.format}.{encoding} Task: {title}."))
    for warning in plan.warnings:
        st.warning(escape(warning), icon=":material/warning:")
    if change := plan.gold_change(dry_run=True):
        is_loss = plan.gold["changed"] or plan.gold["unsettled"]
        (st.warning if is_loss else st.info)(change, icon=":material/swap_horiz:")
    tabs = st.tabs([counted(len(batch.items), "item"), counted(len(batch.ratings), "rating")])
    items, raters = preview_tables(batch, PREVIEW_ROWS)
    with tabs[0]:
        st.dataframe(items, hide_index=True, height=table_height(len(items), 6))
        if not batch.replies and not any(item.content for item in batch.items):
            st.caption("The file has no text. People can label only items whose text a study has.")
    with tabs[1]:
        if batch.ratings.empty:
            st.caption("The file has no ratings.")
        else:
            st.dataframe(raters, hide_index=True)
    if plan.unmatched:
        with st.expander(counted(len(plan.unmatched), "unmatched item")):
            st.dataframe(
                pd.DataFrame(plan.unmatched).rename(columns=str.capitalize), hide_index=True
            )


def _finish(actor: Actor, batch: Batch, plan: Imported, is_new: bool, how: dict[str, Any]) -> None:
    settings = dict(how)
    if is_new and not isinstance(batch, ReleaseBatch):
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
    # The key holds the study's id, so that a click meant for a deleted study does nothing.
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
        st.session_state["imported"] = result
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


def _confirm(actor: Actor, result: Imported) -> None:
    st.success(escape(f"Imported {_added(result)} into {result.study}."), icon=":material/check:")
    if result.study not in workspace_of(actor).studies():
        return
    study = open_study(database(), actor, result.study)
    progress = progress_of(study)
    if progress.judges and progress.has_labels:
        link_to("audit", "See whether each judge can be trusted", study.name)
    elif result.ratings and progress.labels > progress.labelled_items:
        link_to("agreement", "See agreement", study.name)
    else:
        show_next_step(study, progress)
    link_to("items", "Read the items", study.name)
