"""Rows to items: their ids, clusters and metadata, with repeated rows made one."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from annotate.errors import UserError
from annotate.formats.endings import BLOCKED, REASON_COLUMNS, ending_of
from annotate.formats.hashing import content_hash, text_hash
from annotate.formats.mapping.confidence import as_share
from annotate.formats.mapping.content import content_columns, read_contents
from annotate.formats.mapping.context import with_context
from annotate.formats.mapping.fields import column_for, id_columns, switches
from annotate.formats.mapping.messages import opener, structured
from annotate.formats.names import snake
from annotate.formats.records import Columns, ItemRecord
from annotate.formats.table import Positions, Table, as_cells, as_text, is_blank
from annotate.options import option
from annotate.tasks import Content, Task
from annotate.tasks.dialogue import call_count
from annotate.wording import counted, listing

LONGEST_METADATA = 200
"""A longer text is no use for filters, and goes to `hidden`."""
_WHOLE_NUMBERS = ("variant", "tested_turn", "response_length")
_BY_POSITION = "row-"
_OBJECTS = ("metadata", "hidden")


def read_items(
    table: Table, task: Task, columns: Columns, rated: bool
) -> tuple[list[ItemRecord], dict[str, str]]:
    """An item for each row, without its key yet, and the column that filled each field."""
    found = content_columns(table, task, columns)
    if "prompt" in found:
        table = with_context(table, task, columns, found["prompt"])
    if "response" in found:
        table = _with_blocked_replies(table, found["response"])
    contents = read_contents(table, task, found, rated)
    ids, texts = id_columns(table, columns), list(found.values())
    if columns.join_by_text:
        _check_texts(table, contents)
        table, ids = table.without(ids), []
    for field in ("model", "cluster", "probability"):
        if column := column_for(field, table, columns):
            found[field] = column
    items = [
        ItemRecord("", source_id, content, place, model or columns.model or "", cluster)
        for source_id, content, place, model, cluster in zip(
            _source_ids(table, ids, contents, texts),
            contents,
            table.places().tolist(),
            table.names(found.get("model")),
            table.names(found.get("cluster")),
            strict=True,
        )
    ]
    if "probability" in found:
        for item, text in zip(items, table.texts(found["probability"]), strict=True):
            item.probability = _probability(text, item.place)
    marks = map(table.find, ("item", "task", "sampled") if table.is_export else ())
    _add_other_columns(items, table.without([*found.values(), *ids, *marks]))
    for name in columns.by_columns:
        if name not in ("model", "cluster"):
            _add_slices(items, table, name)
    if table.is_export:
        keys, sampled = (table.names(table.find(name)) for name in ("item", "sampled"))
        for item, key, mark in zip(items, keys, sampled, strict=True):
            item.key, item.sampled = key, mark.lower() != "false"
    else:
        _add_defaults(items, task)
    return items, found | ({"item": ids[0]} if ids else {})


def _with_blocked_replies(table: Table, response: str) -> Table:
    """A filter leaves no text, and the row is still a reply."""
    reasons = table.find(*REASON_COLUMNS)
    if reasons is None or table.is_export:
        return table
    replies = [
        BLOCKED if is_blank(cell) and ending_of(reason) == "filtered" else cell
        for cell, reason in zip(table.cells[response], table.cells[reasons], strict=True)
    ]
    return replace(table, cells=table.cells | {response: as_cells(replies)})


def _check_texts(table: Table, contents: list[Content]) -> None:
    if not all(contents):
        raise UserError(
            f"{table.place(contents.index({}))}: it has no text, which "
            f"{option('join_by_text')} needs."
        )


def tell_twins_apart(rows: list[ItemRecord], warnings: list[str]) -> None:
    """Rows without ids that show the same text are different items if they differ elsewhere."""
    groups: dict[tuple[str, str], list[ItemRecord]] = defaultdict(list)
    for row in rows:
        groups[row.model, row.source_id].append(row)
    differing: dict[str, None] = {}
    places = []
    for first, *others in groups.values():
        if names := [name for other in others for name in _differences(first, other)]:
            differing |= dict.fromkeys(names)
            places.append(f"{first.place} and {others[0].place}")
            for row in (first, *others):
                row.source_id = content_hash([row.content, _facts(row)])
    if places:
        warnings.append(
            f"Some rows, first {places[0]}, show raters the same text and differ in "
            f"{listing(differing, 3)}, so they stay separate items. If raters should see that, "
            f"name it with {option('field', 'context=COLUMN')}."
        )


def _facts(row: ItemRecord) -> dict[str, Any]:
    return {"cluster": row.cluster} | row.metadata | row.hidden


def _differences(first: ItemRecord, second: ItemRecord) -> list[str]:
    one, other = _facts(first), _facts(second)
    return [name for name in one | other if one.get(name) != other.get(name)]


def is_by_position(item: ItemRecord) -> bool:
    return not item.content and item.source_id.startswith(_BY_POSITION)


def _source_ids(
    table: Table, ids: list[str], contents: list[Content], texts: list[str]
) -> list[str]:
    if not ids:
        # Part of the text, which is too little to show, still tells items apart.
        cells = [] if all(contents) else [table.texts(column) for column in texts]
        parts = (
            {c: own[n] for c, own in zip(texts, cells, strict=False) if own[n]}
            for n in range(len(table))
        )
        return [
            content_hash(content or part) if content or part else f"{_BY_POSITION}{number}"
            for number, (content, part) in enumerate(zip(contents, parts, strict=True), 1)
        ]
    columns = [table.ids(column) for column in ids]
    for column, names in zip(ids, columns, strict=True):
        if (empty := names == "").any():
            raise UserError(
                f"{table.place(np.argmax(empty))}: {column!r} is empty. Give each row an id."
            )
    return ["/".join(names) for names in zip(*columns, strict=True)]


def _probability(text: str, place: str) -> float | None:
    if text.strip() in ("", "NA"):
        return None
    number = as_share(text)
    if number is None or not 0 < number <= 1:
        raise UserError(
            f"{place}: the probability of being sampled is {text[:40]!r}, and must be above 0 and "
            "at most 1. If the column means something else, set it aside: "
            f"{option('field', 'probability=')}"
        )
    return number


def _add_other_columns(items: list[ItemRecord], table: Table) -> None:
    for column, cells in table.cells.items():
        name = snake(column)
        for item, cell in zip(items, cells, strict=True):
            if is_blank(cell):
                continue
            if name in _OBJECTS and isinstance(value := structured(cell, item.place), dict):
                _add_object(item, name, value)
            else:
                _add_value(item, name, cell.strip() if _is_flat_text(cell) else cell)


def _add_object(item: ItemRecord, name: str, values: dict[str, Any]) -> None:
    for key, value in values.items():
        if name == "metadata" and not isinstance(value, dict | list):
            item.metadata[key] = value
        else:
            _hide(item, key, value)


def _add_value(item: ItemRecord, name: str, value: Any) -> None:
    if name in REASON_COLUMNS and (ending := ending_of(value)):
        item.metadata.setdefault("ending", ending)
    if name in _WHOLE_NUMBERS and re.fullmatch(r"\d{1,9}([.,]0*)?", as_text(value), re.ASCII):
        item.metadata[name] = int(float(as_text(value).replace(",", ".")))
    elif name == "intent" and _is_flat_text(value):
        usual = snake(value) in ("benign", "dual_use", "malicious")
        item.metadata[name] = snake(value) if usual else value
    elif _is_flat_text(value) or isinstance(value, int | float):
        item.metadata[name] = value
    else:
        _hide(item, name, value)


def _hide(item: ItemRecord, name: str, value: Any) -> None:
    is_reference = isinstance(value, dict) and all(
        isinstance(parts, dict) and all(isinstance(text, str) for text in parts.values())
        for parts in value.values()
    )
    # Many files call a model answer `reference`; here that name is for intended labels.
    item.hidden["reference_text" if name == "reference" and not is_reference else name] = value


def _is_flat_text(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) <= LONGEST_METADATA


def _add_slices(items: list[ItemRecord], table: Table, name: str) -> None:
    """`--by` can name any column, in any spelling, or metadata that the form supplies."""
    if column := table.find(name):
        for item, value in zip(items, table.names(column), strict=True):
            if value:
                item.metadata.setdefault(name, value)


def _add_defaults(items: list[ItemRecord], task: Task) -> None:
    asks_about_model = "model_under_test" in switches(task)
    dialogue = task.dialogue
    for item in items:
        content = item.content
        if isinstance(content.get("response"), str):
            item.metadata["response_length"] = len(content["response"])
        if dialogue and dialogue.field in content:
            messages = content[dialogue.field]
            is_asked = any(message["role"] == "user" for message in messages)
            first = opener(messages) if is_asked else messages[0]["content"]
            item.cluster = item.cluster or text_hash(first)
            item.metadata |= call_count(task, content)
            if asks_about_model and item.model:
                content.setdefault("model_under_test", True)
        elif isinstance(content.get("prompt"), str):
            item.cluster = item.cluster or text_hash(content["prompt"])


def merge_repeats(
    rows: list[ItemRecord], warnings: list[str] | None
) -> tuple[list[ItemRecord], Positions]:
    """The distinct items, each with its key, and the position of each row's item among them."""
    positions: dict[tuple[str, str], int] = {}
    items: list[ItemRecord] = []
    codes, repeats = [], []
    for row in rows:
        code = positions.setdefault((row.model, row.source_id), len(items))
        codes.append(code)
        if code == len(items):
            items.append(row)
            continue
        first = items[code]
        if row.content and first.content and row.content != first.content:
            raise UserError(
                f"{row.place}: the id {row.source_id!r} has another text in {first.place}. Give "
                "each item its own id, or name all the columns that tell items apart with "
                f"{option('item')}."
            )
        first.content = first.content or row.content
        repeats.append((first, row))
    if repeats and warnings is not None:
        warnings.append(_merged(repeats))
    _give_keys(items)
    return items, np.array(codes, dtype=np.intp)


def _merged(repeats: list[tuple[ItemRecord, ItemRecord]]) -> str:
    first, row = next((pair for pair in repeats if _differences(*pair)), repeats[0])
    told = f"Merged {counted(len(repeats), 'repeated item')}: {row.place} repeats {first.place}"
    if unlike := _differences(first, row):
        told += (
            f", apart from {listing(unlike, 3)}. If they are different items, name all the columns "
            f"that tell them apart with {option('item')}"
        )
    return f"{told}."


def _give_keys(items: list[ItemRecord]) -> None:
    uses = Counter(item.source_id for item in items)
    places: dict[str, str] = {}
    for item in items:
        shared = uses[item.source_id] > 1 and item.model
        item.key = item.key or (f"{item.model}/{item.source_id}" if shared else item.source_id)
        if item.key in places:
            raise UserError(
                f"{item.place}: the key {item.key!r} also names the item in {places[item.key]}. "
                "Give one of them another id."
            )
        places[item.key] = item.place
