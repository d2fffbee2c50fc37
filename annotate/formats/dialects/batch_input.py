"""The requests of a provider's batch job, whose replies come in another file."""

from annotate.errors import UserError
from annotate.formats.dialects.answers import with_defaults
from annotate.formats.hashing import text_hash
from annotate.formats.mapping.messages import Message, as_prompt, read_messages, section
from annotate.formats.mapping.replies import REQUEST
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.table import Row, Table

FORM = "Batch input"


def read(table: Table, request: ReadOptions) -> Reading | None:
    """OpenAI's has each request in `body`, and Anthropic's in `params`."""
    column = table.find("body", "params") if table.has("custom_id") else None
    if column is None or not isinstance(table.cells[column][0], dict):
        return None
    if request.columns.fields.keys() & {"prompt", "response", "messages"}:
        return None
    task = request.task
    as_dialogue = task is not None and task.dialogue is not None
    waits = not as_dialogue and (task is None or any(s.field == "response" for s in task.show))
    if waits and request.purpose == "items":
        raise UserError("it is a batch job's input, which has prompts and no responses.")
    rows = []
    for place, row in table.rows("custom_id"):
        messages = _messages(section(row, column, place), place)
        text: Row = {"messages": messages} if as_dialogue else {"prompt": as_prompt(messages)}
        rows.append({"custom_id": row.get("custom_id")} | (_waiting(text) if waits else text))
    if waits:
        table.warnings.append("These requests are not shown until the batch's output is imported.")
    columns = with_defaults(request.columns, "custom_id")
    return Reading(FORM, table.with_rows(rows), "response", columns=columns, awaits_replies=waits)


def _waiting(text: Row) -> Row:
    return {"hidden": {REQUEST: text}, "cluster": text_hash(text["prompt"])}


def _messages(body: Row, place: str) -> list[Message]:
    asked = body.get("messages") or body.get("input") or body.get("prompt")
    if not asked:
        raise UserError(f"{place}: the request has no `messages`, `input` or `prompt`.")
    turns = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
    system = body.get("system") or body.get("instructions")
    return read_messages(
        [*([{"role": "system", "content": system}] if system else []), *turns], place
    )
