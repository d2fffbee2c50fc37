"""Dialogues in the spellings of OpenAI, Anthropic, ShareGPT and IN3, as role and content."""

from typing import Any

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.json_values import parse_json
from annotate.formats.table import Row, as_text

Message = dict[str, str]

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_TOOL_ROLES = ("tool", "function", "function_call", "observation")
_REASONING = ("reasoning", "thinking", "redacted_thinking")


def structured(cell: Any, place: str) -> Any:
    """A list or object, which a spreadsheet's cell holds as JSON."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        return parse_json(cell, place)
    return cell


def section(row: Row, key: str, place: str) -> Row:
    """The object under `key`; empty where there is none."""
    value = structured(row.get(key) or {}, place)
    if not isinstance(value, dict):
        raise UserError(f"{place}: `{key}` must be an object.")
    return value


def objects(value: Any, name: str, place: str) -> list[Row]:
    """A list of objects; empty where there is none."""
    listed = structured(value or [], place)
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise UserError(f"{place}: `{name}` must be a list of objects.")
    return listed


def read_messages(cell: Any, place: str) -> list[Message]:
    """Tools' results, bare tool calls and a model's reasoning are no turns, and are left out."""
    entries = structured(cell, place)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError(f"{place}: a dialogue is a list of messages, each with role and content.")
    if len(entries) > limits.MAX_TURNS:
        raise UserError(f"{place}: it has more than the limit of {limits.MAX_TURNS:,} turns.")
    messages = []
    for number, entry in enumerate(entries, 1):
        entry = {key.strip().lower(): value for key, value in entry.items() if value is not None}
        spelled = as_text(entry.get("role", entry.get("from"))).strip().lower()
        content = entry.get("content", entry.get("value", entry.get("text", entry.get("refusal"))))
        if spelled in _TOOL_ROLES or (not content and entry.get("tool_calls")):
            continue
        if spelled not in _ROLES:
            raise UserError(
                f"{place}, message {number}: the role is {spelled[:40]!r}, "
                "and must be user, assistant or system."
            )
        if content is None or isinstance(content, dict):
            raise UserError(f"{place}, message {number}: it has no text under `content`.")
        messages.append({"role": _ROLES[spelled], "content": message_text(content)})
    return messages


def message_text(content: Any) -> str:
    """The text of a string or of a list of typed parts. An image shows as `[image]`."""
    if not isinstance(content, list):
        return as_text(content)
    parts = [part if isinstance(part, dict) else {"text": part} for part in content]
    return "\n".join(
        f"[{part.get('type')}]" if part.get("text") is None else as_text(part["text"])
        for part in parts
        if part.get("type") not in _REASONING
    )


def opener(messages: list[Message]) -> str:
    return next((message["content"] for message in messages if message["role"] == "user"), "")


def as_prompt(messages: list[Message]) -> str:
    """What a response answered: one user's turn as it is, and anything longer as a transcript."""
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n\n".join(f"{turn['role'].capitalize()}: {turn['content']}" for turn in messages)
