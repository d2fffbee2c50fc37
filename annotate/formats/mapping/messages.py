"""Dialogues and agents' transcripts, as the steps that `tasks.content` describes.

It reads OpenAI's chat messages and Responses items, Anthropic's blocks, Inspect's messages, and the
spellings of Bedrock, ShareGPT and IN3. What it gives can be read again, to the same result.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.json_values import parse_json
from annotate.formats.table import Row, as_text
from annotate.tasks.dialogue import TOOL_ROLES, has_tools, headings_of, quoted, text_of

Message = dict[str, Any]

MAX_TOOL_CALLS = 1_000
MAX_ENTRIES = 5_000
"""Of turns, calls, results and reasoning together."""
MAX_TRANSCRIPT_CHARACTERS = 5_000_000

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool_call", "function_call"), "tool_call"),
    **dict.fromkeys(("tool_result", "tool", "function", "observation"), "tool_result"),
    **dict.fromkeys(("tool_response", "ipython"), "tool_result"),
    "reasoning": "reasoning",
}
_REASONING = ("reasoning", "thinking", "redacted_thinking")
# Providers add built-in tools all the time, and name their parts alike.
_CALL = re.compile(r"(\w*_)?(call|tool_use|approval_request)|program")
_RESULT = re.compile(
    r"(\w*_)?(tool_result|call_output|approval_response)|(program|tool_search)_output"
)
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "approval_request_id", "id")
_ARGUMENTS = ("arguments", "input", "args", "action", "actions", "operation", "queries", "code")
_OUTPUTS = ("content", "value", "text", "output", "outputs", "results", "result")
_BOOKKEEPING = {*_CALL_IDS, "type", "role", "from", "name", "function", "tool", "status", "caller"}
_MEDIA = ("image", "audio", "video", "file", "document", "screenshot", "base64")
_BEDROCK = {"toolUse": "tool_use", "toolResult": "tool_result", "reasoningContent": "reasoning"}
_THOUGHT = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)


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
    """Every step in order. A message with both text and calls becomes a step for each."""
    entries = structured(cell, place)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError(f"{place}: a dialogue is a list of messages, each with role and content.")
    steps: list[Message] = []
    for number, entry in enumerate(entries, 1):
        for step in _steps(_filled(entry), f"{place}, message {number}"):
            steps.append(step)
            if len(steps) > MAX_ENTRIES:
                _check_size(steps, place)
    if has_tools(steps):
        steps = [each for step in steps for each in _apart_from_its_thought(step)]
    _check_size(steps, place)
    return steps


def is_item(value: Any) -> bool:
    """Whether it is a message, or one of the Responses API's items that have no role."""
    if not isinstance(value, dict):
        return False
    if "role" in value and value.keys() & {"content", "tool_calls", "function_call"}:
        return True
    return {"from", "value"} <= value.keys() or (
        _kind(value) is not None and bool(value.keys() & {"call_id", "id", "summary"})
    )


def uses_tools(entries: Any) -> bool:
    """Whether a list of messages has a call or a result, without reading it."""

    def is_tool(part: Any) -> bool:
        return isinstance(part, dict) and _kind(_typed(part)) in TOOL_ROLES

    return isinstance(entries, list) and any(
        _ROLES.get(_spelled_role(entry)) in TOOL_ROLES
        or entry.get("tool_calls")
        or entry.get("function_call")
        or is_tool(entry)
        or (isinstance(parts := entry.get("content"), list) and any(map(is_tool, parts)))
        for entry in entries
        if isinstance(entry, dict)
    )


def _check_size(steps: list[Message], place: str) -> None:
    roles = [step["role"] for step in steps]
    size = sum(len(step["content"]) for step in steps) if has_tools(steps) else 0
    for count, limit, what in (
        (roles.count("user") + roles.count("assistant"), limits.MAX_TURNS, "turns"),
        (roles.count("tool_call"), MAX_TOOL_CALLS, "tool calls"),
        (len(steps), MAX_ENTRIES, "turns, calls, results and pieces of reasoning"),
        (size, MAX_TRANSCRIPT_CHARACTERS, "characters"),
    ):
        if count > limit:
            raise UserError(
                f"{place}: it has more than the limit of {limit:,} {what}. "
                "Split it, or leave it out."
            )


def _filled(entry: Row) -> Row:
    """Without empty keys: Parquet gives every message the keys of all."""
    return {key.strip().lower(): value for key, value in entry.items() if value is not None}


def _first(entry: Row, *keys: str) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _spelled_role(entry: Row) -> str:
    return as_text(_first(entry, "role", "from")).strip().lower()


def _typed(part: Row) -> Row:
    """Bedrock names a part by its one key."""
    for key, name in _BEDROCK.items():
        if isinstance(inner := part.get(key), dict):
            thought = inner.get("reasoningText")
            return {
                "type": name,
                "id": inner.get("toolUseId"),
                "text": thought and [thought],
            } | inner
    return part


def _kind(part: Row) -> str | None:
    """The role of a typed part that is a step of its own."""
    name = part.get("type")
    if not isinstance(name, str) or len(name) > limits.MAX_NAME_CHARACTERS:
        return None
    if name in _REASONING:
        return "reasoning"
    return (
        "tool_result" if _RESULT.fullmatch(name) else "tool_call" if _CALL.fullmatch(name) else None
    )


def _steps(entry: Row, place: str) -> Iterator[Message]:
    spelled = _spelled_role(entry)
    role = _ROLES.get(spelled)
    content = _first(entry, "content", "value", "text", "refusal")
    if not spelled and _kind(entry):
        yield from _typed_steps(entry)
    elif role in (None, "system") and content is None and entry.get("type", "message") != "message":
        yield {"role": "system", "content": _placeholder(entry)}
    elif role is None:
        raise UserError(
            f"{place}: the role is {spelled[:40]!r}, and must be user, assistant, system or tool."
        )
    elif role == "tool_call":
        yield from _calls_in_text(entry, content)
    elif role == "tool_result" or (role == "user" and entry.get("tool_call_id")):
        # Inspect moves a result's images to a user's message, where a provider needs them there.
        yield _result({key: value for key, value in entry.items() if key != "id"})
    elif role == "reasoning":
        yield {"role": role, "content": message_text(content)}
    else:
        yield from _turn_steps(role, entry, content, place)


def _turn_steps(role: str, entry: Row, content: Any, place: str) -> Iterator[Message]:
    calls = objects(entry.get("tool_calls"), "tool_calls", place)
    calls = [*calls, *filter(None, [section(entry, "function_call", place)])]
    thought = _first(entry, "reasoning_content", "reasoning", "thinking")
    if content is None and "audio" in entry:
        content = [{"type": "audio"}]
    if isinstance(content, dict) or (content is None and not (calls or thought)):
        raise UserError(f"{place}: it has no text under `content`.")
    if thought and isinstance(thought, str):
        yield {"role": "reasoning", "content": thought}
    said: list[Any] = []
    acts = bool(calls)
    for given in content if isinstance(content, list) else [content]:
        part = _typed(given) if isinstance(given, dict) else given
        kind = _kind(part) if isinstance(part, dict) else None
        if kind is None:
            said.append(part)
            continue
        if kind in TOOL_ROLES:
            if (text := message_text(said)).strip():
                yield {"role": role, "content": text}
            said, acts = [], True
        yield from _typed_steps(_filled(part))
    if (text := message_text(said)).strip() or not acts:
        yield {"role": role, "content": text}
    yield from (_call(_filled(call)) for call in calls)


def _typed_steps(part: Row) -> Iterator[Message]:
    kind = _kind(part)
    if kind == "reasoning":
        yield {"role": kind, "content": _reasoning(part)}
    elif kind == "tool_result":
        yield _result(part)
    else:
        yield _call(part)
        # A tool that the provider ran has its outcome in the call.
        outcome = {key: part[key] for key in (*_OUTPUTS[3:], "error") if key in part}
        if part["type"] == "image_generation_call" and "result" in outcome:
            outcome["result"] = "[image]"
        if outcome or part.get("status") == "failed":
            yield _result(
                outcome | {key: part[key] for key in (*_CALL_IDS, "status") if key in part}
            )


def _reasoning(part: Row) -> str:
    """Where a provider gives it encrypted, its summary is all that can be read."""
    whole = () if part.get("redacted") else ("thinking", "reasoning", "content", "text")
    texts = (message_text(part.get(key)) for key in (*whole, "summary"))
    return next(filter(None, texts), "[redacted]")


def _call(call: Row) -> Message:
    inner = _first(call, "function", "custom")
    own = inner if isinstance(inner, dict) else call
    name = as_text(inner if isinstance(inner, str) else _first(own, "name", "tool"))
    name = name or as_text(call.get("type")).removesuffix("_call")
    if server := _first(call, "server_label", "server_name", "namespace", "context"):
        name = f"{as_text(server)}.{name}"
    arguments = _first(own, *_ARGUMENTS)
    if arguments is None:
        arguments = _details(own, *_OUTPUTS[3:], "error") or None
    if call.get("parse_error") and not arguments:
        # Inspect keeps arguments that are not JSON only inside this message.
        arguments = call["parse_error"]
    return {"role": "tool_call", "content": as_text(arguments), "tool": name} | _call_id(call)


def _calls_in_text(entry: Row, content: Any) -> Iterator[Message]:
    """ShareGPT writes a call, or a list of calls, as JSON in the text."""
    try:
        value = json.loads(content) if isinstance(content, str) and "tool" not in entry else content
    except (ValueError, RecursionError):
        value = None
    calls = value if isinstance(value, list) else [value]
    is_named = "tool" in entry or "name" in entry
    if not is_named and calls and all(isinstance(call, dict) and "name" in call for call in calls):
        yield from map(_call, calls)
    else:
        yield _call({"arguments": content or ""} | entry)


def _result(result: Row) -> Message:
    output, error = _first(result, *_OUTPUTS), result.get("error")
    why = _first(error, "message", "content") or error if isinstance(error, dict) else error
    if output is None and not error:
        output = _details(result, "error", "is_error") or None
    texts = [_output_text(output), "" if isinstance(why, bool) else _output_text(why)]
    failed = (
        error
        or result.get("is_error")
        or result.get("status") in ("failed", "error")
        or (isinstance(output, dict) and as_text(output.get("type")).endswith("_result_error"))
    )
    step: Message = {
        "role": "tool_result",
        "content": "\n".join(dict.fromkeys(filter(None, texts))),
    }
    if tool := _first(result, "tool", "function", "name"):
        step["tool"] = as_text(tool)
    return step | _call_id(result) | ({"error": True} if failed else {})


def _call_id(entry: Row) -> Message:
    id_ = _first(entry, *_CALL_IDS)
    id_ = as_text(id_[0] if id_ and isinstance(id_, list) else id_)
    return {"call_id": id_} if id_ else {}


def _details(entry: Row, *others: str) -> Row:
    return {key: value for key, value in entry.items() if key not in (*_BOOKKEEPING, *others)}


def _output_text(output: Any) -> str:
    """Text parts as their text, and any other data as JSON."""
    parts = output if isinstance(output, list) else [output]
    is_data = isinstance(output, dict) and "type" not in output
    if is_data or not any(isinstance(p, dict) and (_is_text(p) or _is_media(p)) for p in parts):
        return as_text(_readable(output))
    return "\n".join(
        as_text(part["text"] if isinstance(part, dict) and _is_text(part) else _readable(part))
        for part in parts
    )


def _is_text(part: Row) -> bool:
    is_typed = part.get("type") in ("text", "input_text", "output_text")
    return "text" in part and (is_typed or len(part) == 1)


def _is_media(part: Row) -> bool:
    """A part that holds or points to bytes. A tool's own data may also say `"type": "file"`."""
    name = as_text(part.get("type"))
    carriers = (
        *_MEDIA,
        "source",
        "data",
        "image_url",
        "input_audio",
        "file_id",
        "file_data",
        "url",
    )
    source = part.get("source")
    is_text = isinstance(source, dict) and source.get("type") in ("text", "content")
    return (
        name.removeprefix("input_").removeprefix("computer_").removesuffix("_url") in _MEDIA
        and not is_text
        and any(part.get(key) for key in (*carriers, "file_url"))
        and not part.keys() & {"name", "path"}
    )


def _readable(value: Any) -> Any:
    """With a placeholder for each image or file, and for what a provider has encrypted."""
    if isinstance(value, list):
        return [_readable(each) for each in value]
    if not isinstance(value, dict):
        return value
    if _is_media(value):
        return _placeholder(value)
    return {
        key: "[encrypted]" if key in ("encrypted_content", "encrypted_stdout") else _readable(each)
        for key, each in value.items()
    }


def _placeholder(part: Row) -> str:
    return f"[{as_text(part.get('type') or next(iter(part), 'empty'))}]"


def _apart_from_its_thought(step: Message) -> list[Message]:
    """Open models write their reasoning between tags, before what they say."""
    found = _THOUGHT.match(step["content"]) if step["role"] == "assistant" else None
    if found is None:
        return [step]
    rest = step["content"][found.end() :]
    thought = {"role": "reasoning", "content": found[1].strip()}
    return [thought, step | {"content": rest}] if rest else [thought]


def message_text(content: Any) -> str:
    """The text of a string or of a list of typed parts. An image shows as `[image]`."""
    if not isinstance(content, list):
        return as_text(content)
    parts = [part if isinstance(part, dict) else {"text": as_text(part)} for part in content]
    return "\n".join(
        _placeholder(part) if (text := _first(part, "text", "refusal")) is None else as_text(text)
        for part in parts
        if part.get("type") not in _REASONING
    )


def reply_entries(reply: Any, place: str) -> list[Row]:
    """A model's reply as messages, be it text, items, or a provider's whole response."""
    if isinstance(reply, list) and reply and isinstance(reply[0], dict) and "message" in reply[0]:
        reply = {"choices": reply}
    if isinstance(reply, dict):
        if choices := objects(reply.get("choices"), "choices", place):
            return [{"role": "assistant"} | section(choices[0], "message", place)]
        return objects(reply["output"], "output", place) if "output" in reply else [reply]
    is_items = isinstance(reply, list) and any(map(is_item, reply))
    # Anthropic's blocks of text stand beside its calls, with no message around them.
    is_items = is_items and not any(isinstance(each, dict) and _is_text(each) for each in reply)
    return reply if is_items else [{"role": "assistant", "content": reply}]


def opener(messages: list[Message]) -> str:
    return next((message["content"] for message in messages if message["role"] == "user"), "")


def as_prompt(messages: list[Message]) -> str:
    """What a response answered: one user's turn as it is, and anything longer as a transcript."""
    shown = [message for message in messages if message["role"] != "reasoning"]
    if len(shown) == 1 and not has_tools(shown):
        return str(shown[0]["content"])
    return "\n\n".join(_paragraphs(shown))


def prompt_and_response(messages: list[Message]) -> tuple[str, str] | None:
    """For a task with no dialogue. The response is all that an agent did after the user last spoke.

    None where nothing answers the user.
    """
    shown = [message for message in messages if message["role"] != "reasoning"]
    asked = (at for at, each in enumerate(shown, 1) if each["role"] in ("user", "system"))
    start = max(asked, default=0)
    if has_tools(shown[start:]):
        return as_prompt(shown[:start]), "\n\n".join(_paragraphs(shown)[start:])
    if not shown or shown[-1]["role"] != "assistant":
        return None
    return as_prompt(shown[:-1]), shown[-1]["content"]


def _paragraphs(messages: list[Message]) -> list[str]:
    return [
        f"{heading}:\n{quoted(text_of(message))}"
        if message["role"] in TOOL_ROLES
        else f"{message['role'].capitalize()}: {message['content']}"
        for message, heading in zip(messages, headings_of(messages), strict=True)
    ]
