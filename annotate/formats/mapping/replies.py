"""A file of a model's replies by id, whose prompts only a study has."""

from typing import NamedTuple

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.mapping.fields import column_for, id_columns
from annotate.formats.records import Columns, ItemRecord
from annotate.formats.table import Positions, Table, as_text
from annotate.options import option
from annotate.tasks import Task

REQUEST = "request"
"""The key, in `hidden`, of what was asked in a request whose reply is yet to be imported."""


class Replies(NamedTuple):
    column: str
    turns: list[list[str]]
    """For each row: one reply, or one for each turn of a dialogue."""
    places: list[str]

    def by_key(self, items: list[ItemRecord], positions: Positions) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for position, turns, place in zip(positions, self.turns, self.places, strict=True):
            item = items[position]
            if found.setdefault(item.key, turns) != turns:
                raise UserError(
                    f"{place}: the id {item.source_id!r} has another reply in {item.place}. "
                    f"Name all the columns that tell them apart with {option('item')}."
                )
        return found


def replies_without_prompts(table: Table, task: Task, columns: Columns) -> Replies | None:
    shown = {each.field for each in task.show}
    asked = task.dialogue.field if task.dialogue else "prompt"
    if table.is_export or not (task.dialogue or {"prompt", "response"} <= shown):
        return None
    if any(column_for(field, table, columns) for field in {asked, "prompt"}):
        return None
    column = column_for("response", table, columns)
    if column is None or not id_columns(table, columns):
        return None
    turns, places = [], table.places().tolist()
    for cell, place in zip(table.cells[column], places, strict=True):
        entries = cell if isinstance(cell, list) else [cell]
        if not entries or any(entry is None or isinstance(entry, dict | list) for entry in entries):
            raise UserError(
                f"{place}: {column!r} holds no text. Name the reply's column or path with "
                f"{option('field', 'response=COLUMN')}."
            )
        turns.append([as_text(entry) for entry in entries])
        if max(map(len, turns[-1])) > limits.MAX_TEXT_CHARACTERS:
            raise UserError(
                f"{place}: a text is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} "
                "characters. Shorten it, or leave the row out."
            )
    return Replies(column, turns, places)
