"""Chats and agents' transcripts, a row each: as dialogues, or as prompts and responses."""

import re
from dataclasses import replace
from typing import Any

from annotate.errors import UserError
from annotate.formats.mapping.context import CONTEXT
from annotate.formats.mapping.fields import column_for
from annotate.formats.mapping.messages import (
    MAX_ENTRIES,
    as_prompt,
    is_item,
    objects,
    prompt_and_response,
    read_messages,
    reply_entries,
    structured,
    uses_tools,
)
from annotate.formats.names import TRANSCRIPT_NAMES
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.table import Row, Table, as_cells, is_blank

FORM = "Chat messages"
FOR_TOOLS = "agent"
"""The built-in task for a file in which a model calls tools."""
_SENTENCE = re.compile(r"\s.*[.!?:]\s*$|(\S+\s+){3}\S|[\u3002\n]")


def read(table: Table, request: ReadOptions) -> Reading | None:
    table = _with_requests_spread(table)
    column = _messages_column(table, request)
    reply = column_for("response", table, request.columns) or table.find("choices")
    acts = any(_has_tools(table, name) for name in (column, reply) if name)
    is_chat = column is not None and column == column_for("messages", table, request.columns)
    if not (is_chat or acts or (reply and _holds_items(table, reply))):
        return None
    for at, cell in enumerate(table.cells[column] if column else ()):
        if isinstance(cell, list) and len(cell) > MAX_ENTRIES:
            read_messages(cell, table.place(at))  # It stops at the limit, and says which.
    task = request.task
    shown = {each.field for each in task.show} if task else set()
    if task and not is_chat and not (task.dialogue or "response" in shown):
        return None
    wants_response = "response" in shown and not task.dialogue if task else reply and not acts
    is_plain = is_chat and not acts
    has_own_texts = is_chat and reply and column_for("prompt", table, request.columns)
    if wants_response and has_own_texts and (is_plain or "prompt" in request.columns.fields):
        return None
    # A plain prompt's system prompt stays a column, which a run of another model sends again.
    system = (
        None if wants_response and is_plain else _system_column(table, request, column, is_plain)
    )
    # Beside a plain dialogue, a response may be a reference answer, which raters must not see.
    ends_it = wants_response or not is_plain or (task and task.is_about_calls)
    reply = reply if ends_it and (wants_response or "response" not in shown) else None
    if is_chat and not (wants_response or system or reply):
        return Reading(FORM, table, FOR_TOOLS if acts else "clarification")
    is_plain_reply = bool(wants_response and reply and not (acts or _holds_items(table, reply)))
    reply = None if is_plain_reply else reply
    chats = [_entries(table, at, system, column, reply) for at in range(len(table))]
    cells = table.without([system, column, reply]).cells
    if not wants_response:
        field = task.dialogue.field if task and task.dialogue else "messages"
        cells |= {field: as_cells(chats)}
        fields = {**request.columns.fields, field: field}
        own = replace(request.columns, fields=_without(fields, system, column, reply))
        return Reading(
            FORM, replace(table, cells=cells), FOR_TOOLS if acts else "clarification", columns=own
        )
    prompts, responses = [], []
    for position, chat in enumerate(chats):
        messages = read_messages(chat, table.place(position))
        texts = (as_prompt(messages), "") if is_plain_reply else prompt_and_response(messages)
        if texts is None:
            raise UserError(
                f"{table.place(position)}: the last message is not the assistant's, "
                "so there is no response to rate."
            )
        prompts.append(texts[0])
        responses.append(texts[1])
    cells = table.without([system, column, reply, table.find("prompt")]).cells
    cells |= {"prompt": as_cells(prompts)}
    cells |= {} if is_plain_reply else {"response": as_cells(responses)}
    own = replace(request.columns, fields=_without(request.columns.fields, system, column, reply))
    return Reading(FORM, replace(table, cells=cells), "response", columns=own)


def _without(fields: dict[str, str], *used: str | None) -> dict[str, str]:
    """The columns that went into the chat are gone, and so are their names."""
    return {field: name for field, name in fields.items() if name not in used and name != field}


def _with_requests_spread(table: Table) -> Table:
    """A log of API calls has each chat inside its `request`."""
    column = table.find("request")
    cells = table.cells[column] if column and not table.has("messages") else ()
    if not len(cells) or not all(
        isinstance(cell, dict) and (cell.get("messages") or cell.get("input")) for cell in cells
    ):
        return table
    asked = {"messages": [_as_entries(cell.get("messages") or cell["input"]) for cell in cells]}
    if not any(map(uses_tools, asked["messages"])) and not _has_tools(
        table, table.find("response")
    ):
        return table
    asked["system"] = [cell.get("system") or cell.get("instructions") for cell in cells]
    if not table.has("model") and any(cell.get("model") for cell in cells):
        asked["model"] = [cell.get("model") for cell in cells]
    spread = {name: as_cells(values) for name, values in asked.items()}
    return replace(table, cells=table.without([column]).cells | spread)


def _messages_column(table: Table, request: ReadOptions) -> str | None:
    """Failing a list of messages, the text that a Responses request may have for its input."""
    column = column_for("messages", table, request.columns)
    if column or "messages" in request.columns.fields:
        return column if column and any(map(_may_be_list, table.cells[column])) else None
    others = filter(None, (table.find(name) for name in TRANSCRIPT_NAMES))
    listed = next((name for name in others if _holds_items(table, name)), None)
    return listed or column_for("prompt", table, request.columns)


def _system_column(
    table: Table, request: ReadOptions, messages: str | None, is_plain: bool
) -> str | None:
    """In many files `system` names the model, which raters must not learn."""
    if CONTEXT in request.columns.fields:
        return column_for(CONTEXT, table, request.columns)
    # Beside a plain chat, `instructions` may well be those for its raters.
    names = ("system", "system_prompt", *(() if is_plain else ("instructions",)))
    column = table.without([messages, *request.columns.named]).find(*names)
    if column is None or (request.task and column in {each.field for each in request.task.show}):
        return None
    cells = [cell for cell in table.cells[column] if not is_blank(cell)]
    is_prompt = column != table.find("system") or any(
        isinstance(cell, list) or (isinstance(cell, str) and _SENTENCE.search(cell[:200]))
        for cell in cells
    )
    return column if is_prompt or not cells else None


def _entries(table: Table, at: int, *columns: str | None) -> list[Row] | None:
    place = table.place(at)
    system, asked, reply = (table.cells[name][at] if name else None for name in columns)
    if is_blank(asked) and is_blank(reply):
        return None
    listed = _parsed(asked)
    is_text = isinstance(listed, str) and not _may_be_list(listed)
    entries = _as_entries(listed) if is_text else objects(listed, str(columns[1]), place)
    # Read alone first, so that a fault is given the number that its message has in the file.
    steps = read_messages(entries, place)
    if not is_blank(system):
        system = _parsed(system)
        if not any(
            each.get("role") == "system" and each.get("content") == system for each in entries
        ):
            entries = [{"role": "system", "content": system}, *entries]
    if is_blank(reply):
        return entries
    last = reply_entries(_parsed(reply), place)
    # Some logs repeat the final message as the response.
    said = read_messages(last, place)
    is_repeat = bool(entries) and steps[-len(said) :] == said
    return entries if is_repeat else [*entries, *last]


def _as_entries(asked: Any) -> Any:
    return [{"role": "user", "content": asked}] if isinstance(asked, str) else asked


def _may_be_list(cell: object) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and cell.lstrip().startswith("["))


def _parsed(cell: Any) -> Any:
    """A spreadsheet's JSON, where it is messages, typed parts or a provider's response."""
    if not isinstance(cell, str) or not re.search(r'"(role|type|from)"', cell):
        return cell
    try:
        value = structured(cell, "")
    except UserError:
        return cell
    is_parts = isinstance(value, list) and all(
        is_item(each) or (isinstance(each, dict) and each.get("type") == "text") for each in value
    )
    return value if is_parts or _replied(value) else cell


def _replied(cell: Any) -> list[Any]:
    """The messages in a cell, which may be a provider's whole response."""
    if isinstance(cell, dict):
        inner = cell.get("choices") or cell.get("output")
        cell = inner if isinstance(inner, list) else [cell]
    if not isinstance(cell, list):
        return []
    entries = [each.get("message", each) if isinstance(each, dict) else each for each in cell]
    return entries if any(map(is_item, entries)) else []


def _holds_items(table: Table, column: str) -> bool:
    return any(_replied(_parsed(cell)) for cell in table.cells[column])


def _has_tools(table: Table, column: str | None) -> bool:
    cells = table.cells[column] if column else ()
    return any(uses_tools(_replied(_parsed(cell))) for cell in cells)
