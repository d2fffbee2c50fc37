"""The one way from a file or a DataFrame to a batch."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats.checks import check_people, suspicions
from annotate.formats.choices import ChoiceError, ProposalError
from annotate.formats.dialects import OPEN_FORMS, PLAIN, recognise
from annotate.formats.files import FILE_OPTIONS, read_table, refuse_options
from annotate.formats.files.paths import spread_records, with_paths
from annotate.formats.idle_options import check_label_fields, check_options_used, unused_relabels
from annotate.formats.mapping.confidence import judges_by_label, read_probabilities
from annotate.formats.mapping.fields import check_field_names, column_for
from annotate.formats.mapping.inference import FormError, infer_task, task_for_prompts
from annotate.formats.mapping.items import (
    is_by_position,
    merge_repeats,
    read_items,
    tell_twins_apart,
)
from annotate.formats.mapping.labels import (
    OffScaleError,
    check_parts,
    distinct_answers,
    read_ratings,
    read_rationales,
)
from annotate.formats.mapping.layouts import asked_in_columns, is_long, read_long, read_wide
from annotate.formats.mapping.lists import read_lists, rows_as_votes
from annotate.formats.mapping.raters import EVERYONE, check_case, check_kinds, renamed, with_kinds
from annotate.formats.mapping.replies import replies_without_prompts
from annotate.formats.reading import NO_STUDY, Known, Purpose, Reading, ReadOptions
from annotate.formats.records import BATCH_RATING_COLUMNS, Batch, Columns
from annotate.formats.releases import read_whole, with_released_gold
from annotate.formats.roles.proposal import (
    check_probability,
    check_roles,
    has_only_prompts,
    likely_texts,
)
from annotate.formats.roles.rater_rows import as_long
from annotate.formats.table import Table, as_cells, distinct_texts
from annotate.garbage import collection_paused
from annotate.options import option
from annotate.tasks import Task
from annotate.wording import listing

USUAL = Columns()
_MOST_CHOICES = 12


def read_batch(
    data: bytes,
    name: str,
    task: Task | None = None,
    columns: Columns = USUAL,
    *,
    purpose: Purpose = "import",
    known: Known = NO_STUDY,
) -> Batch:
    """Read a file in any dialect. A fault in it is a `UserError` with its place and cause."""
    parsed: list[tuple[object, Table]] = []

    def table_for(chosen: Columns) -> Table:
        how = [getattr(chosen, each) for each in (*FILE_OPTIONS, "records", "raters_as_rows")]
        if not parsed or parsed[0][0] != how:
            parsed.clear()
            parsed.append((how, read_table(data, name, chosen)))
        return parsed[0][1]

    with reading_file(name):
        is_by_itself = known == NO_STUDY and purpose != "items"
        if is_by_itself and (whole := read_whole(data, name, task, columns)):
            return whole
        batch = _settled(table_for, ReadOptions(name, task, columns, purpose, known))
        return with_released_gold(batch, data, columns) if is_by_itself else batch


def read_columns(data: bytes, name: str, columns: Columns = USUAL) -> Table:
    """The file's rows as they stand, for choosing among its columns."""
    with reading_file(name):
        return read_table(data, name, columns)


def read_frame(
    frame: pd.DataFrame,
    task: Task | None = None,
    columns: Columns = USUAL,
    *,
    purpose: Purpose = "import",
    known: Known = NO_STUDY,
) -> Batch:
    """Read a DataFrame as if it were a file. Its rows are counted from 1."""

    def table_for(chosen: Columns) -> Table:
        refuse_options("a DataFrame", chosen, *FILE_OPTIONS)
        own = replace(table, warnings=[])
        return spread_records(own, chosen.records) if chosen.records else own

    with reading_file("The table"):
        if frame.empty:
            raise UserError("it has no rows of data.")
        table = Table.of_frame(frame)
        return _settled(table_for, ReadOptions("", task, columns, purpose, known))


@contextmanager
def reading_file(name: str) -> Iterator[None]:
    """Put the file's name before each error, and pause the garbage collector."""
    try:
        with collection_paused():
            yield
    except UserError as error:
        fault = error.outcome if isinstance(error, ProposalError) else error
        if isinstance(error, ProposalError):
            error.doubts = [_in_file(name, doubt) for doubt in error.doubts]
        if isinstance(fault, UserError):
            fault.args = (_in_file(name, str(fault)),)
        raise


def _in_file(name: str, message: str) -> str:
    has_place = re.match(r"(row|line|record|sample) \d", message)
    return f"{name}{',' if has_place else ':'} {message}"


def _settled(table_for: Callable[[Columns], Table], request: ReadOptions) -> Batch:
    """Make the likeliest choice at each doubt and read on, to learn all the options at once.

    The batch is returned only if every choice was clear.
    """
    choices: list[ChoiceError] = []
    while True:
        columns = request.columns
        try:
            table = table_for(columns)
            own = replace(table, cells=dict(table.cells), warnings=list(table.warnings))
            batch = _table_batch(own, request)
        except UserError as error:
            may_choose = request.purpose != "items" and len(choices) < _MOST_CHOICES
            if isinstance(error, ChoiceError) and may_choose:
                request = replace(request, columns=columns.amended(error.changes))
                if request.columns != columns:
                    choices.append(error.with_traceback(None))
                    continue
            if choices:
                made = [str(each) for each in choices]
                raise ProposalError(made, columns, error.with_traceback(None)) from None
            raise
        if doubts := [str(each) for each in choices if not each.clear]:
            raise ProposalError(doubts, columns, batch)
        batch.columns, batch.encoding = columns, table.encoding
        batch.notes = [_in_file(request.name or "The table", str(each)) for each in choices]
        if table.encoding and not (columns.encoding or table.encoding.startswith("utf")):
            batch.notes.append(
                f"The file is not UTF-8, and was read as {table.encoding}. If its text looks "
                f"wrong, name another with {option('encoding')}."
            )
        return batch


def _table_batch(table: Table, request: ReadOptions) -> Batch:
    checked = request.purpose != "items"
    reading = _with_labels(table, request)
    table, rated = reading.table, not reading.labels.empty
    columns = reading.columns or request.columns
    if checked:
        check_label_fields(reading, request)
    labels, answers = distinct_answers(reading.labels, columns)
    if rated and labels.empty and not request.task and not reading.task:
        raise UserError("the columns of labels are empty.")
    task = request.task or _inferred(reading, answers, replace(request, columns=columns))
    check_field_names(task, columns)
    replies = None if rated else replies_without_prompts(table, task, columns)
    if replies:
        table = table.without([replies.column])
        columns = replace(columns, fields=columns.fields | {"response": ""})
    rows, fields = read_items(
        table, task, columns, rated or bool(replies) or reading.awaits_replies
    )
    rows_vote = columns.lists == "votes" and not reading.has_lists
    rows_repeat = reading.rows_repeat or rows_vote
    if "item" not in fields and not rows_repeat and not columns.join_by_text:
        tell_twins_apart(rows, table.warnings)
    items, positions = merge_repeats(rows, None if rows_repeat else table.warnings)
    keys = pd.array([item.key for item in items], dtype="str")
    labels["item"] = keys.take(positions[labels["row"]])
    labels = rows_as_votes(labels, table.warnings) if rows_vote else labels
    unsaid = [] if EVERYONE in columns.kinds else reading.presumed
    presumed = [name for name in unsaid if name and name not in columns.kinds]
    stated = reading.kinds_stated or table.is_export
    if checked and not stated:
        check_people(labels, {item.model for item in items}, request)
    try:
        ratings = read_ratings(labels, answers, task, columns, table.warnings)
    except OffScaleError as error:
        if presumed:
            error.args = (
                f"{error} If these are a judge's answers, give {option('kind', 'judge')}.",
            )
            error.presumed = presumed
        raise
    check_parts(ratings, items, task)
    plain = ratings[BATCH_RATING_COLUMNS]
    batch = Batch(reading.format, task, items, plain, table.warnings, fields, request.name)
    batch.sample = columns.sample
    batch.by_position = "item" not in fields and any(map(is_by_position, items))
    batch.rationales = read_rationales(ratings)
    batch.probabilities = read_probabilities(ratings, task, columns)
    batch.by_label = judges_by_label(ratings)
    batch.replies = replies.by_key(items, positions) if replies else {}
    rating = set(ratings["rater"].unique()) if presumed else set()
    batch.presumed = [name for name in presumed if name in rating]
    if checked:
        check_options_used(batch, request, reading.format.startswith((PLAIN, "Ratings")))
    batch.warnings += unused_relabels(answers, request)
    batch.warnings += suspicions(batch, columns, request.task is None and not table.is_export)
    return batch


def _inferred(reading: Reading, answers: pd.DataFrame, request: ReadOptions) -> Task:
    try:
        return infer_task(reading, answers, request.columns)
    except FormError:
        if request.purpose != "import":
            raise
        if fields := likely_texts(reading.table, request):
            found = " and ".join(f"{column!r} is the {field}" for field, column in fields.items())
            raise ChoiceError(f"it looks as if {found}.", fields=fields) from None
        if has_only_prompts(reading.table, request):
            return task_for_prompts()
        raise


def _with_labels(table: Table, request: ReadOptions) -> Reading:
    """The file's dialect, with a row for each item, and its labels taken out."""
    reading = _recognised(table, request)
    columns = reading.columns or request.columns
    request = replace(request, columns=columns)
    checked = request.purpose != "items" and not reading.table.is_export
    models = _rename_models(reading.table, request, checked)
    if checked and reading.format in OPEN_FORMS:
        check_roles(reading.table, request)
    if columns.raters_as_rows:
        reading.table, columns = as_long(reading.table, columns)
        reading.asked, request = {}, replace(request, columns=columns)
    in_columns, whole = reading.labels.empty, reading.table
    reading = _labels_taken_out(reading, request)
    if not reading.labels.empty:
        if columns.rater and not reading.named_by_user:
            reading.labels = renamed(reading.labels, columns.rater)
            reading.presumed = tuple(reading.labels["rater"].unique()) if reading.presumed else ()
        reading.labels = with_kinds(reading.labels, columns.kinds)
        if in_columns and not reading.table.is_export:
            reading = read_lists(reading, request)
    _name_raters(reading, request, models, checked)
    if checked:
        labels = reading.labels
        check_probability(whole, request, list(labels["rater"][labels["kind"] == "judge"].unique()))
    return replace(reading, columns=columns)


def _labels_taken_out(reading: Reading, request: ReadOptions) -> Reading:
    columns, in_columns = request.columns, reading.labels.empty
    if in_columns and not reading.asked:
        reading.asked = asked_in_columns(reading.table, columns)
    if reading.asked:
        reading = read_long(reading, request)
        if not (columns.judge or columns.gold):
            return reading
        fields = {f: c for f, c in columns.fields.items() if f not in ("rater", "part", "question")}
        others = replace(columns, human=(), rater=None, fields=fields)
        wide = read_wide(reading, replace(request, columns=others))
        return replace(wide, named_by_user=reading.named_by_user)
    if in_columns and is_long(reading.table, columns):
        return read_long(reading, request)
    if (columns.human or columns.judge or columns.gold) and not reading.rows_repeat:
        return read_wide(reading, request)
    return reading


def _rename_models(table: Table, request: ReadOptions, checked: bool) -> set[str]:
    """In place, before rows are joined by their model. Returns the names that the file had."""
    columns = request.columns
    column = column_for("model", table, columns)
    codes, names = distinct_texts(table.names(column)) if column else ([0], [columns.model or ""])
    new = as_cells([columns.rename.get(name, name) for name in names])[codes]
    if column and columns.rename:
        table.cells[column] = new
    if checked:
        check_case(Counter(new.tolist()), request.known.models, columns.rename, "model")
    return set(names)


def _name_raters(reading: Reading, request: ReadOptions, models: set[str], checked: bool) -> None:
    """Last of all, since a list of votes brings names of its own."""
    columns, labels = request.columns, reading.labels
    if columns.rename:
        names = [*labels["rater"].unique(), *filter(None, sorted(models))]
        if unknown := [name for name in columns.rename if name not in names]:
            raise UserError(
                f"{option('rename')} names {unknown[0]!r}, and the file's raters and models are "
                f"{listing(names)}."
            )
        labels = labels.assign(rater=labels["rater"].replace(columns.rename))
        reading.presumed = tuple(dict.fromkeys(columns.rename.get(n, n) for n in reading.presumed))
    if not labels.empty:
        check_kinds(labels, columns.kinds)
    if checked:
        uses = labels["rater"].value_counts()
        check_case(
            {str(n): k for n, k in uses.items()}, request.known.raters, columns.rename, "rater"
        )
    reading.labels = with_kinds(labels, columns.kinds)


def _recognised(table: Table, request: ReadOptions) -> Reading:
    """A dialect drops or renames columns, but what the user named stays within reach."""
    table = with_paths(table, request.columns.named)
    reading = recognise(table, request)
    named = (reading.columns or request.columns).named
    own = with_paths(reading.table, named)
    lost = [c for name in named if not own.named(name) and (c := table.named(name))]
    if lost and not reading.rows_repeat:
        rows = (
            np.searchsorted(table.numbers, own.numbers) if len(own) != len(table) else slice(None)
        )
        own.cells |= {column: table.cells[column][rows] for column in lost}
    return replace(reading, table=own)
