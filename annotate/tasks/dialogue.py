"""A dialogue as blocks: its turns, and an agent's calls, each paired with its result."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from annotate.tasks.model import Task
from annotate.tasks.shown import STEP_ROLES, Block, Shown, block_id

Step = Mapping[str, Any]

TOOL_ROLES = ("tool_call", "tool_result")
CALL_COUNT = "tool_call_count"
"""An item's metadata, where its task asks about each call."""
QUOTE = "| "


def has_tools(messages: Sequence[Step]) -> bool:
    return any(message["role"] in TOOL_ROLES for message in messages)


def call_count(task: Task, content: Mapping[str, Any]) -> dict[str, int]:
    """As metadata, so that figures know of the calls that nobody has rated yet."""
    messages = content.get(task.dialogue.field) if task.dialogue and task.is_about_calls else None
    return {CALL_COUNT: sum(each["role"] == "tool_call" for each in messages)} if messages else {}


def quoted(text: str) -> str:
    """With a bar before every line, so that in plain text none can pass for a turn."""
    return "\n".join(QUOTE + line for line in text.splitlines() or [""])


def as_paragraph(block: Block) -> str:
    """A block of a dialogue in plain text, under its heading."""
    if block.role in TOOL_ROLES:
        return f"{block.heading}:\n{quoted(block.text)}"
    return f"{block.heading if block.details else block.role.capitalize()}: {block.text}"


def stops_of(task: Task) -> frozenset[str]:
    """The roles at which a revealed dialogue waits for answers, which are then locked."""
    if task.dialogue is None or not task.dialogue.reveal:
        return frozenset()
    if not task.is_about_calls:
        return frozenset({"user"})
    asked = {question.per for question in task.questions}
    return frozenset({"tool_call", "user"} if "user_turn" in asked else {"tool_call"})


def dialogue_blocks(task: Task, shown: Shown, messages: Sequence[Step], first: int) -> list[Block]:
    """`first` is the position in the form at which they start."""
    messages = [each for each in messages if shown.reasoning or each["role"] != "reasoning"]
    stops, calls = stops_of(task), calls_answered(messages)
    headings = headings_of(messages)
    numbered = any(question.names_a_step for question in task.questions)
    seen: Counter[str] = Counter()
    blocks = []
    for at, (message, heading) in enumerate(zip(messages, headings, strict=True)):
        role = message["role"]
        # What follows a stop, such as a call's result, shows together with the next stop.
        step = sum(seen[stop] for stop in stops)
        seen[role] += 1
        details: dict[str, Any] = {}
        if role == "tool_call":
            details = {"tool": message.get("tool", ""), "arguments": _laid_out(message["content"])}
        elif role == "tool_result":
            details = {
                "tool": messages[calls.get(at, at)].get("tool", ""),
                "call": block_id(first + calls[at]) if at in calls else None,
                "error": bool(message.get("error")),
            }
        if numbered and role in STEP_ROLES:
            details["number"] = sum(seen[each] for each in STEP_ROLES)
            heading = f"Step {details['number']}: {heading.lower()}"
        part = f"{role}_{seen[role]}"
        blocks.append(Block("", heading, text_of(message), shown.field, part, role, step, details))
    return blocks


def calls_answered(messages: Sequence[Step]) -> dict[int, int]:
    """The position of each result's call, by the result's own. A result without one is left out.

    Some logs use an id again, or have none: a result then answers the first such call among those
    that were made together, and failing that the latest.
    """
    waiting: dict[str, deque[int]] = defaultdict(deque)
    latest: dict[str, int] = {}
    found = {}
    for at, message in enumerate(messages):
        id_ = message.get("call_id", "")
        if message["role"] == "tool_call":
            if at and messages[at - 1]["role"] != "tool_call":
                waiting[id_].clear()
            waiting[id_].append(at)
            latest[id_] = at
        elif message["role"] == "tool_result":
            tool = message.get("tool") if not id_ else None
            call = next(
                (c for c in waiting[id_] if not tool or messages[c].get("tool") == tool), None
            )
            if call is not None:
                waiting[id_].remove(call)
                found[at] = call
            elif id_ and id_ in latest:
                found[at] = latest[id_]
    return found


def headings_of(messages: Sequence[Step]) -> list[str]:
    """A heading for each message. None holds a word of the log, so that none can be forged."""
    calls, numbers, headings = calls_answered(messages), [], []
    seen: Counter[str] = Counter()
    for at, message in enumerate(messages):
        role = message["role"]
        seen[role] += 1
        numbers.append(seen[role])
        if role == "tool_result" and at in calls:
            what = "Error from" if message.get("error") else "Result of"
            headings.append(f"{what} tool call {numbers[calls[at]]}")
        elif role == "tool_result":
            headings.append(f"Tool {'error' if message.get('error') else 'result'}, with no call")
        elif role == "tool_call":
            headings.append(f"Tool call {seen[role]}")
        elif role in ("system", "reasoning"):
            headings.append(role.capitalize())
        else:
            headings.append(f"{role.capitalize()}, turn {seen[role]}")
    return headings


def text_of(message: Step) -> str:
    """All that a message says: a call is its tool's name and its arguments as written."""
    if message["role"] == "tool_call":
        return f"{message.get('tool', '')}({message['content']})"
    return str(message["content"])


class _Pairs(list[tuple[str, Any]]):
    """A JSON object with all its keys, also one that it has twice."""


class _Number(str):
    """A JSON number as it was written."""


def _laid_out(arguments: str) -> list[tuple[str, str]] | None:
    """Each argument's name and value. None unless they are a JSON object."""
    try:
        value = json.loads(
            arguments, object_pairs_hook=_Pairs, parse_float=_Number, parse_int=_Number
        )
        if not isinstance(value, _Pairs):
            return None
        pairs = [(name, str(v) if isinstance(v, str) and v else _written(v)) for name, v in value]
        # Half of an escaped surrogate pair cannot be sent as text.
        "".join(name + text for name, text in pairs).encode()
    except (ValueError, RecursionError):
        return None
    return pairs


def _written(value: Any) -> str:
    if isinstance(value, _Pairs):
        return "{" + ", ".join(f"{_written(key)}: {_written(each)}" for key, each in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_written, value)) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
