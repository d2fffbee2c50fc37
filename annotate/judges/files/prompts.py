"""A study's prompts, as a reader would put them to another model and then to the judge."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from annotate.errors import UserError
from annotate.formats.names import USUAL_NAMES
from annotate.llm.models import Message
from annotate.studies.items.browsing import StoredItem
from annotate.studies.items.inheriting import system_prompt
from annotate.tasks import Task

_PLAIN_ROLES = {"system", "user", "assistant"}


@dataclass(frozen=True)
class Prompts:
    response: str
    """The field that a model's reply fills."""
    rows: list[dict[str, Any]]
    """One for each distinct prompt: the `messages` to send, and the judge's other `fields`."""
    left_out: int
    """Items with no text, or whose conversation is no plain one that ends with the user."""


def prompts_of(task: Task, items: Iterable[StoredItem]) -> Prompts:
    """Raises UserError, with the reason, unless one reply to a prompt makes an item of the task."""
    texts = [shown.field for shown in task.show if shown.type == "text"]
    response = next((name for name in USUAL_NAMES["response"] if name in texts), None)
    if response is None or any(question.per for question in task.questions):
        raise UserError("its items are not each one model's single reply to a prompt")
    prompt = next((name for name in USUAL_NAMES["prompt"] if name in texts), "")
    dialogue = task.dialogue.field if task.dialogue else ""
    if not (prompt or dialogue) and texts[1:] == [response]:
        prompt = texts[0]
    lists = (shown.field for shown in task.show if shown.type == "list")
    known = {prompt, dialogue, response, *lists}
    others = [shown.field for shown in task.show if shown.field not in known]
    rows: dict[str, dict[str, Any]] = {}
    left_out = 0
    for item in items:
        fields = {name: value for name, value in item.content.items() if name != response}
        shown = {name: fields[name] for name in others if fields.get(name)}
        if unknown := [name for name, value in shown.items() if not system_prompt({name: value})]:
            raise UserError(
                f"its items also show {unknown[0]!r}, and the study does not record whether a "
                "model was given that or wrote it"
            )
        system = system_prompt(item.hidden | item.metadata | shown)
        if not (messages := _messages(system, fields.get(dialogue) or [], fields.get(prompt))):
            left_out += 1
            continue
        row = {"id": item.source_id, "key": item.key, "cluster": item.cluster or item.key}
        asked = {"messages": messages, "fields": fields}
        rows.setdefault(json.dumps(asked, sort_keys=True), row | asked)
    if not rows:
        raise UserError("none of its items has the text of a prompt")
    ids = Counter(row["id"] for row in rows.values())
    if "" in ids or len(ids) < len(rows):
        rows = {same: row | {"id": row["key"]} for same, row in rows.items()}
    return Prompts(response, list(rows.values()), left_out)


def _messages(system: str, turns: list[Mapping[str, str]], prompt: str | None) -> list[Message]:
    """Empty where there is nothing that a model could reply to."""
    messages = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
    if prompt and messages[-1:] != [asked := {"role": "user", "content": prompt}]:
        messages.append(asked)
    roles = [message["role"] for message in messages]
    if roles[-1:] != ["user"] or not _PLAIN_ROLES.issuperset(roles):
        return []
    is_briefed = system and "system" not in roles
    return [{"role": "system", "content": system}, *messages] if is_briefed else messages
