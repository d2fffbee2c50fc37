"""Chats and agents' transcripts, a row each: as dialogues, or as prompts and responses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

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


class _Pieces(NamedTuple):
    """The columns that make up a chat, in order."""

    system: str | None
    messages: str | None
    reply: str | None


def read(table: Table, request: ReadOptions) -> Reading | None:
    table, task = _with_requests_spread(table), request.task
    column = _messages_column(table, request)
    _refuse_overlong(table, column)
    reply = column_for("response", table, request.columns) or table.find("choices")
    acts = _has_tools(table, column) or _has_tools(table, reply)
    is_chat = column is not None and column == column_for("messages", table, request.columns)
    shown = {each.field for each in task.show} if task else set()
    can_show = not task or task.dialogue or "response" in shown
    if not (is_chat or (can_show and (acts or _holds_items(table, reply)))):
        return None
    is_plain = is_chat and not acts
    pieces = _Pieces(_system_column(table, request, column, is_plain), column, reply)
    if "response" in shown and not task.dialogue if task else reply and not acts:
        has_own_texts = is_chat and reply and column_for("prompt", table, request.columns)
        if has_own_texts and (is_plain or "prompt" in request.columns.fields):
            return None
        # A plain prompt's system prompt stays a column, which a run of another model sends again.
        return _as_responses(
            table, request, pieces._replace(system=None) if is_plain else pieces, acts
        )
    may_end_it = "response" not in shown and (not is_plain or (task and task.is_about_calls))
    if not (may_end_it and _ends_the_chats(table, request, pieces)):
        pieces = pieces._replace(reply=None)
    made_for = FOR_TOOLS if acts else "clarification"
    if is_chat and not (pieces.system or pieces.reply):
        return Reading(FORM, table, made_for)
    field = task.dialogue.field if task and task.dialogue else "messages"
    chats = [_entries(table, at, pieces) for at in range(len(table))]
    return _reading(table, request, pieces, {field: chats}, made_for)


def _as_responses(table: Table, request: ReadOptions, pieces: _Pieces, acts: bool) -> Reading:
    keeps_reply = pieces.reply and not (acts or _holds_items(table, pieces.reply))
    pieces = pieces._replace(reply=None) if keeps_reply else pieces
    prompts, responses = [], []
    for at in range(len(table)):
        messages = read_messages(_entries(table, at, pieces), table.place(at))
        texts = (as_prompt(messages), "") if keeps_reply else prompt_and_response(messages)
        if texts is None:
            raise UserError(
                f"{table.place(at)}: the last message is not the assistant's, "
                "so there is no response to rate."
            )
        prompts.append(texts[0])
        responses.append(texts[1])
    made = {"prompt": prompts} | ({} if keeps_reply else {"response": responses})
    return _reading(table.without([table.find("prompt")]), request, pieces, made, "response")


def _reading(
    table: Table, request: ReadOptions, used: _Pieces, made: Mapping[str, list[Any]], task: str
) -> Reading:
    """With the columns that were `made` in place of those that went into them."""
    cells = table.without(used).cells | {name: as_cells(each) for name, each in made.items()}
    fields = {field: name for field, name in request.columns.fields.items() if name not in used}
    columns = replace(request.columns, fields=fields)
    return Reading(FORM, replace(table, cells=cells), task, columns=columns)


def _refuse_overlong(table: Table, column: str | None) -> None:
    """Before anything else walks through every message."""
    for at, cell in enumerate(table.cells[column] if column else ()):
        if isinstance(cell, list) and len(cell) > MAX_ENTRIES and is_item(cell[0]):
            read_messages(cell, table.place(at))


def _ends_the_chats(table: Table, request: ReadOptions, pieces: _Pieces) -> bool:
    """A text beside a finished chat, like any `answer`, may be a reference that nobody said."""
    if pieces.reply is None:
        return False
    if "response" in request.columns.fields or _holds_items(table, pieces.reply):
        return True
    chats = (_entries(table, at, pieces._replace(reply=None)) for at in range(len(table)))
    ends = [
        read_messages(chat, table.place(at))[-1]["role"] for at, chat in enumerate(chats) if chat
    ]
    return pieces.reply != table.find("answer") and 2 * ends.count("assistant") < len(ends)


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


def _entries(table: Table, at: int, pieces: _Pieces) -> list[Row] | None:
    place = table.place(at)
    system, asked, reply = (table.cells[name][at] if name else None for name in pieces)
    if is_blank(asked) and is_blank(reply):
        return None
    listed = _parsed(asked)
    is_text = isinstance(listed, str) and not re.match(r"\s*\[\s*[{\]]", listed)
    entries = _as_entries(listed) if is_text else objects(listed, str(pieces.messages), place)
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


def _listed(table: Table, column: str | None) -> Iterator[list[Any]]:
    """The messages in each cell. Plain text, which most columns hold, is passed over quickly."""
    cells = table.cells[column].tolist() if column else ()
    return (
        _replied(_parsed(cell))
        for cell in cells
        if cell is not None and (not isinstance(cell, str) or cell.startswith(("[", "{", " ")))
    )


def _holds_items(table: Table, column: str | None) -> bool:
    return any(_listed(table, column))


def _has_tools(table: Table, column: str | None) -> bool:
    return any(map(uses_tools, _listed(table, column)))
