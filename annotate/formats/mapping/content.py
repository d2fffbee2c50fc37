"""What raters see of each row: the task's fields, and nothing else."""

import re
from typing import Any

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.mapping.fields import column_for, switches
from annotate.formats.mapping.messages import (
    MAX_TRANSCRIPT_CHARACTERS,
    as_prompt,
    read_messages,
    structured,
)
from annotate.formats.names import TEXT_PREFIX
from annotate.formats.records import Columns
from annotate.formats.table import Table, as_text, described, is_blank
from annotate.options import option
from annotate.tasks import Content, Shown, Task, check_content
from annotate.tasks.form import tick_count
from annotate.tasks.questions.checklist import read_entries
from annotate.wording import counted

MAX_TICKS = 10_000
"""Of the checklist entries and sentences that one item offers. The card draws each."""
_TRUE = ("true", "yes", "1")


def content_columns(table: Table, task: Task, columns: Columns) -> dict[str, str]:
    """The column for each of the task's fields that the table has."""
    found: dict[str, str] = {}
    for field in (*(shown.field for shown in task.show), *switches(task)):
        renamed = table.find(TEXT_PREFIX + field) if table.is_export else None
        if column := renamed or column_for(field, table, columns):
            found[field] = column
    return found


def read_contents(table: Table, task: Task, found: dict[str, str], rated: bool) -> list[Content]:
    """Each row's content. A file of ratings (`rated`) may leave the text out."""
    missing = [shown.field for shown in task.show if shown.required and shown.field not in found]
    if (rated or table.is_export) and (missing or not found):
        if found:
            table.warnings.append(f"There is no column for {missing[0]!r}, so no text was read.")
        return [{} for _ in range(len(table))]
    if not found and not missing:
        raise UserError(f"the file has no ratings, and no text that the task {task.name!r} shows.")
    if missing:
        raise UserError(
            f"the task {task.name!r} needs a column for {missing[0]!r}, and the file has "
            f"{described(table)}. Name it with {option('field', missing[0] + '=COLUMN')}, "
            f"or name the columns of labels with {option('human')} or {option('judge')}."
        )
    exact = table.is_export
    rows = zip(*(table.cells[column] for column in found.values()), strict=True)
    contents = [
        {}
        if (rated or exact) and all(cell in (None, "") for cell in cells)
        else _content(dict(zip(found, cells, strict=True)), task, found, exact, place)
        for cells, place in zip(rows, table.places().tolist(), strict=True)
    ]
    for shown in task.show:
        if empty := [i for i, content in enumerate(contents) if content.get(shown.field) == ""]:
            table.warnings.append(
                f"{shown.heading} is empty in {counted(len(empty), 'item')}, "
                f"first in {table.place(empty[0])}."
            )
    return contents


def _content(
    cells: dict[str, Any], task: Task, found: dict[str, str], exact: bool, place: str
) -> Content:
    content: Content = {}
    for index, shown in enumerate(task.show):
        cell = cells.pop(shown.field, None)
        # A model's response can be empty; what it responds to cannot.
        may_be_blank = shown.type == "text" and shown.required and (index > 0 or exact)
        if cell is None or (cell == "" and not may_be_blank):
            if shown.required:
                raise UserError(f"{place}: {found[shown.field]!r} is missing or empty.")
            continue
        content[shown.field] = _shaped(shown, cell, place)
    for field, cell in cells.items():
        if not is_blank(cell):
            content[field] = as_text(cell).strip().lower() in _TRUE
    check_content(task, content, place)
    check_size(task, content, place)
    return content


def check_size(task: Task, content: Content, place: str) -> None:
    """Refuse an item that is larger than the pages and the card are made for."""
    size = 0
    for field, value in content.items():
        # A dialogue's steps were counted as they were read.
        is_dialogue = task.dialogue and field == task.dialogue.field
        texts = [step["content"] for step in value] if is_dialogue else [value]
        size += sum(_checked_length(each, place) for each in texts)
    if size > MAX_TRANSCRIPT_CHARACTERS:
        raise UserError(
            f"{place}: its texts have more than the limit of {MAX_TRANSCRIPT_CHARACTERS:,} "
            "characters together. Split it, or leave it out."
        )
    if _may_pass_ticks(task, size) and (ticks := tick_count(task, content)) > MAX_TICKS:
        raise UserError(
            f"{place}: a rater would have {ticks:,} checklist entries or sentences to tick, over "
            f"all its parts and turns, and the limit is {MAX_TICKS:,}. Split it, or leave it out."
        )


def _may_pass_ticks(task: Task, characters: int) -> bool:
    """Counting is slow, and few items need it."""
    return any(
        characters * len(task.questions) > MAX_TICKS
        if question.marks_sentences
        else question.entries and question.per
        for question in task.questions
    )


def _shaped(shown: Shown, cell: Any, place: str) -> Any:
    if shown.type == "dialogue":
        return read_messages(cell, place)
    if shown.type == "text":
        if isinstance(cell, list) and cell and all(isinstance(turn, dict) for turn in cell):
            return as_prompt(read_messages(cell, place))
        if shown.field == "text" and isinstance(cell, dict) and cell:
            return "\n\n".join(f"{name}: {as_text(text)}" for name, text in cell.items())
        if isinstance(cell, dict | list):
            inner = next(iter(cell), "KEY") if isinstance(cell, dict) else "0"
            raise UserError(
                f"{place}: {shown.field!r} must be text. For a text inside it, name its path: "
                f"{option('field', f'{shown.field}=COLUMN.{inner}')}."
            )
        return as_text(cell)
    value = structured(cell, place)
    if shown.type == "list" and isinstance(value, str):
        return [entry.strip() for entry in re.split(r"[\r\n|]+", value) if entry.strip()]
    if shown.type == "list":
        return read_entries(value, place)
    if shown.type == "parts" and isinstance(value, list):
        return {str(number): text for number, text in enumerate(value, 1)}
    if isinstance(value, dict):
        # Parquet gives every row the parts of all rows.
        return {part: text for part, text in value.items() if text is not None}
    return value


def _checked_length(value: Any, place: str) -> int:
    if isinstance(value, dict | list):
        if len(value) > limits.MAX_TURNS:
            raise UserError(f"{place}: it has more than the limit of {limits.MAX_TURNS:,} parts.")
        entries = value.values() if isinstance(value, dict) else value
        return sum(_checked_length(entry, place) for entry in entries)
    length = len(value) if isinstance(value, str) else 0
    if length > limits.MAX_TEXT_CHARACTERS:
        raise UserError(
            f"{place}: a text is longer than the limit of "
            f"{limits.MAX_TEXT_CHARACTERS:,} characters. Shorten it, or leave the row out."
        )
    return length
