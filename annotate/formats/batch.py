"""The one way from a file or a DataFrame to a batch."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats.checks import suspicions
from annotate.formats.dialects import PLAIN, recognise
from annotate.formats.files import read_table
from annotate.formats.mapping.fields import check_field_names
from annotate.formats.mapping.inference import infer_task
from annotate.formats.mapping.items import merge_repeats, read_items, tell_twins_apart
from annotate.formats.mapping.labels import (
    OffScaleError,
    check_parts,
    distinct_answers,
    read_ratings,
    read_rationales,
)
from annotate.formats.mapping.layouts import asked_in_columns, is_long, read_long, read_wide
from annotate.formats.mapping.lists import read_lists
from annotate.formats.mapping.rater_rows import as_long
from annotate.formats.mapping.raters import EVERYONE, renamed, with_kinds
from annotate.formats.mapping.replies import replies_without_prompts
from annotate.formats.paths import spread_records, with_paths
from annotate.formats.preview import guess_label_columns
from annotate.formats.reading import Purpose, Reading, ReadOptions
from annotate.formats.records import Batch, Columns
from annotate.formats.table import Table
from annotate.options import option
from annotate.tasks import Task
from annotate.wording import listing

USUAL = Columns()


def read_batch(
    data: bytes,
    name: str,
    task: Task | None = None,
    columns: Columns = USUAL,
    *,
    purpose: Purpose = "import",
) -> Batch:
    """Read a file in any dialect. A fault in it is a `UserError` with its place and cause."""
    with reading_file(name):
        return table_batch(
            read_table(data, name, columns), ReadOptions(name, task, columns, purpose)
        )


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
) -> Batch:
    """Read a DataFrame as if it were a file. Its rows are counted from 1."""
    with reading_file("The table"):
        if frame.empty:
            raise UserError("it has no rows of data.")
        table = Table.of_frame(frame)
        table = spread_records(table, columns.records) if columns.records else table
        return table_batch(table, ReadOptions("", task, columns, purpose))


@contextmanager
def reading_file(name: str) -> Iterator[None]:
    """Put the file's name before each error, and pause the garbage collector.

    Reading makes millions of objects and no cycles; collecting meanwhile doubles the time.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except UserError as error:
        has_place = re.match(r"(row|line|record|sample) \d", str(error))
        error.args = (f"{name}{',' if has_place else ':'} {error}",)
        raise
    finally:
        if collecting:
            gc.enable()


def table_batch(table: Table, request: ReadOptions) -> Batch:
    reading = _with_labels(table, request)
    table, rated = reading.table, not reading.labels.empty
    columns = reading.columns or request.columns
    labels, answers = distinct_answers(reading.labels, columns)
    if rated and labels.empty and not request.task and not reading.task:
        raise UserError("the columns of labels are empty.")
    task = request.task or infer_task(reading, answers, columns)
    if request.task and (columns.level or columns.values):
        table.warnings.append(
            f"The task {task.name!r} sets the scales, not {option('level')} or {option('values')}."
        )
    check_field_names(task, columns)
    replies = None if rated else replies_without_prompts(table, task, columns)
    if replies:
        table = table.without([replies.column])
        columns = replace(columns, fields=columns.fields | {"response": ""})
    rows, fields = read_items(table, task, columns, rated or bool(replies))
    if "item" not in fields and not reading.rows_repeat and not columns.join_by_text:
        tell_twins_apart(rows, table.warnings)
    items, positions = merge_repeats(rows, None if reading.rows_repeat else table.warnings)
    keys = pd.array([item.key for item in items], dtype="str")
    labels["item"] = keys.take(positions[labels["row"]])
    unsaid = [] if EVERYONE in columns.kinds else reading.presumed
    presumed = [name for name in unsaid if name and name not in columns.kinds]
    try:
        ratings = read_ratings(labels, answers, task, columns, table.warnings)
    except OffScaleError as error:
        if presumed:
            error.args = (
                f"{error} If these are a judge's answers, give {option('kind', 'judge')}.",
            )
            error.presumed = presumed
        raise
    if not rated and reading.format == PLAIN and request.purpose != "items":
        _mention_label_columns(table.without(fields.values()))
    check_parts(ratings, items, task)
    batch = Batch(reading.format, task, items, ratings, table.warnings, fields, request.name)
    batch.sample = columns.sample
    batch.rationales = read_rationales(labels)
    batch.replies = replies.by_key(items, positions) if replies else {}
    rating = set(ratings["rater"].unique()) if presumed else set()
    batch.presumed = [name for name in presumed if name in rating]
    batch.warnings += suspicions(batch, columns, request.task is None and not table.is_export)
    return batch


def _with_labels(table: Table, request: ReadOptions) -> Reading:
    """The file's dialect, with a row for each item, and its labels taken out."""
    reading = _recognised(table, request)
    columns = reading.columns or request.columns
    if columns.raters_as_rows:
        reading.table, columns = as_long(reading.table, columns)
        reading.asked = {}
    request = replace(request, columns=columns)
    in_columns = reading.labels.empty
    if in_columns and not reading.asked:
        reading.asked = asked_in_columns(reading.table, columns)
    if reading.asked:
        reading = read_long(reading, request)
        if columns.judge or columns.gold:
            others = replace(request, columns=replace(columns, human=(), rater=None))
            reading = replace(read_wide(reading, others), named_by_user=reading.named_by_user)
    elif in_columns and is_long(reading.table, columns):
        reading = read_long(reading, request)
    elif (columns.human or columns.judge or columns.gold) and not reading.rows_repeat:
        reading = read_wide(reading, request)
    if reading.labels.empty:
        return replace(reading, columns=columns)
    if columns.rater and not reading.named_by_user:
        reading.labels = renamed(reading.labels, columns.rater)
        reading.presumed = tuple(reading.labels["rater"].unique()) if reading.presumed else ()
    if columns.kinds:
        reading.labels = with_kinds(reading.labels, columns.kinds)
    if in_columns and not reading.table.is_export:
        reading = read_lists(reading, request)
    return replace(reading, columns=columns)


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


def _mention_label_columns(table: Table) -> None:
    if likely := [name for names in guess_label_columns(table).values() for name in names]:
        table.warnings.append(
            f"Kept {listing(likely)} as metadata, which raters never see. If they are labels, "
            f"name them with {option('human')}, {option('judge')} or {option('gold')}."
        )
