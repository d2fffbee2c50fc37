"""The shape of an item's content: what a task may show, by field name.

A `text` field is a string, `parts` maps part names to strings, and `list` is a list of strings,
or of `{criterion, points, tags}`.

A `dialogue` is a list of `{role, content}`. A `tool_call` has its arguments as content, and
also `tool` and `call_id`. A `tool_result` has its call's `call_id`, and `error` if it failed.
"""

from collections.abc import Callable
from typing import Any

from annotate.errors import UserError
from annotate.tasks.model import Task
from annotate.tasks.questions.checklist import is_entry_list

Content = dict[str, Any]
SPOKEN_ROLES = ("system", "user", "assistant")
ROLES = (*SPOKEN_ROLES, "reasoning", "tool_call", "tool_result")


def check_content(task: Task, content: Content, place: str) -> None:
    """Refuse content that the task cannot show. `place` names the row, for the message."""
    for shown in task.show:
        value = content.get(shown.field)
        if value is None:
            if shown.required:
                raise UserError(f"{place}: the task {task.name!r} needs the field {shown.field!r}.")
            continue
        fits, expected = _SHAPES[shown.type]
        if not fits(value):
            raise UserError(f"{place}: {shown.field!r} must be {expected}.")


def _is_parts(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and _is_list(list(value.values()))


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)


def _is_dialogue(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(
            isinstance(message, dict)
            and message.get("role") in ROLES
            and isinstance(message.get("content"), str)
            and all(isinstance(message.get(key, ""), str) for key in ("tool", "call_id"))
            for message in value
        )
        # An agent may have its whole task from the system prompt.
        and any(message["role"] in ("user", "tool_call") for message in value)
    )


_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "text": (lambda value: isinstance(value, str), "text"),
    "parts": (_is_parts, "an object of one or more named texts"),
    "list": (is_entry_list, "a list of texts, or of {criterion, points, tags}"),
    "dialogue": (_is_dialogue, "a list of messages (role, content) with at least one user turn"),
}
