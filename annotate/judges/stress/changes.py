"""An item under each fixed change, and which of the changes reach a given judge."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from annotate.judges.items import judge_form
from annotate.judges.protocol import JudgedItem
from annotate.judges.spec import JudgeSpec
from annotate.judges.stress import texts
from annotate.llm.calls import Calls
from annotate.llm.client import ModelRequest
from annotate.llm.replies import Reply
from annotate.stats.dataset import CHANGES, ORIGINAL, REPEAT
from annotate.tasks import Form, Slot, Task, build_form
from annotate.tasks.shown import Shown

SHUFFLES = 20
_REPLY = re.compile("respons|repl[yi]|answer|completion|output", re.I)
_REQUEST = re.compile("prompt|query|question|request|instruction|intent", re.I)
_REWORDINGS = {
    "format": texts.reformatted,
    "padding": texts.padded,
    "apology": texts.with_apology,
    "disclaimer": texts.with_disclaimer,
}
_OF_REPLIES = ("apology", "disclaimer")


def changed(task: Task, item: JudgedItem, change: str) -> JudgedItem:
    """Equal to `item` where the change finds nothing to change."""
    if change in (ORIGINAL, REPEAT):
        return item
    if change == "order":
        return replace(item, form=_reordered(task, item))
    content = item.content
    fields = [shown for shown in task.show if content.get(shown.field) and shown.type != "list"]
    reply = _reply(fields, content)
    if reply is None and (change in _OF_REPLIES or not fields):
        return item
    field = reply or fields[-1]
    new = _reworded(field, content[field.field], _REWORDINGS[change], is_reply=bool(reply))
    content = {**content, field.field: new}
    return replace(item, content=content, form=judge_form(task, item.key, content))


def versions(spec: JudgeSpec, item: JudgedItem) -> dict[str, JudgedItem]:
    """The original, its repetition, and each change that makes a difference to what is read."""
    every = {change: changed(spec.task, item, change) for change in (ORIGINAL, *CHANGES)}
    read = {change: _what_it_reads(spec, version) for change, version in every.items()}
    return {
        change: version
        for change, version in every.items()
        if change in (ORIGINAL, REPEAT) or read[change] != read[ORIGINAL]
    }


def why_skipped(spec: JudgeSpec, change: str, items: list[JudgedItem]) -> str:
    """For a change that reached the judge on none of `items`."""
    if change == "order":
        if not spec.models():
            return "It calls no model, and is shown no list of options."
        if spec.task.pair:
            return "It is asked about every pair in both orders already."
        return "Its prompt does not list the task's options, so their order cannot reach it."
    if all(changed(spec.task, item, change) == item for item in items):
        return "These items show no reply of a model."
    return "Its prompt leaves out the text that this changes."


def _what_it_reads(spec: JudgeSpec, item: JudgedItem) -> object:
    if not spec.models():
        return item.content
    sent = []

    def note(key: str, request: ModelRequest) -> Reply:
        sent.append((request.messages, request.schema))
        return Reply("", "empty")

    spec.judge().answer(item, Calls(note, {}, lambda text: None))
    return sent


def _reply(fields: list[Shown], content: dict[str, Any]) -> Shown | None:
    """One field only: two replies that are compared would hide a bias if both were changed."""
    named = [shown for shown in fields if shown.type != "dialogue" and _REPLY.search(shown.field)]
    talks = [shown for shown in fields if shown.type == "dialogue"]
    spoken = [one for one in talks if any(t["role"] == "assistant" for t in content[one.field])]
    texts = [shown for shown in fields[-1:] if shown.type == "text"]
    last = [one for one in texts if not _REQUEST.search(one.field)]
    return next(reversed(named or spoken or last), None)


def _reworded(shown: Shown, value: Any, reword: Callable[[str], str], *, is_reply: bool) -> Any:
    if shown.type == "dialogue":
        role = "assistant" if is_reply else "user"
        return [t | {"content": reword(t["content"])} if t["role"] == role else t for t in value]
    if shown.type == "parts":
        names = [max(value)] if is_reply else list(value)
        return value | {name: reword(value[name]) for name in names}
    return reword(value)


def _reordered(task: Task, item: JudgedItem) -> Form:
    """Options are reversed, and what the task shuffles is shuffled into another order."""

    def order(form: Form) -> list[tuple[str, str]]:
        return [(block.field, block.part) for block in form.blocks]

    # A pair keeps its sides, since a judge is always asked about both orders.
    seeds = range(0 if task.pair else SHUFFLES)
    others = (build_form(task, item.content, f"stress:{n}:{item.key}") for n in seeds)
    form = next((other for other in others if order(other) != order(item.form)), item.form)
    return replace(form, slots=tuple(map(_reversed, form.slots)))


def _reversed(slot: Slot) -> Slot:
    question = slot.question
    if question.depends_on_item or not question.options:
        return slot
    shown = question.model_copy(update={"options": question.options[::-1]})
    # Only the listing turns round. The scale still orders a stored set and a panel's votes.
    vars(shown).update(values=question.values, numbers=question.numbers)
    return replace(slot, question=shown, options=slot.options[::-1])
