"""The output of a provider's batch job: replies by `custom_id`, from a tested model or a judge."""

from dataclasses import replace
from typing import NamedTuple

from annotate.errors import UserError
from annotate.formats.dialects.answers import with_defaults
from annotate.formats.endings import FILTER_CODES, ending_of, is_broken, reply_text
from annotate.formats.mapping.messages import (
    as_prompt,
    message_text,
    objects,
    read_messages,
    reply_entries,
    section,
    uses_tools,
)
from annotate.formats.mapping.raters import EVERYONE
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.table import Row, Table, as_text
from annotate.wording import counted


class _Reply(NamedTuple):
    text: str | None
    """None where the request failed."""
    model: str = ""
    ending: str | None = None


def read(table: Table, request: ReadOptions) -> Reading | None:
    column = table.find("response", "result") if table.has("custom_id") else None
    if column is None or not any(map(_is_outcome, table.cells[column])):
        return None
    errors = table.find("error")
    columns = with_defaults(request.columns, table.find("custom_id"))
    if columns.human or columns.gold:
        return Reading("Batch output", table, columns=columns)
    named = [own for name in columns.named if (own := table.named(name)) and own != column]
    rows, replies = [], []
    for place, row in table.rows():
        rows.append({name: row.get(name) for name in named})
        error = row.get(errors) if errors else None
        replies.append(_reply(section(row, column, place), error, place))
    if columns.judge or columns.kinds.get(EVERYONE) == "judge":
        # The model in the file is the judge, and not the one that wrote the items' responses.
        judge = columns.rater or next((reply.model for reply in replies if reply.model), "judge")
        asked = table.require(columns.judge[0]) if columns.judge else column
        if len(columns.judge) > 1:
            return Reading("Batch output", table.with_rows(rows), columns=columns)
        whole = ["" if reply.ending else reply.text or "" for reply in replies]
        texts = whole if asked == column else table.texts(asked)
        reasons = table.texts(table.named(columns.fields.get("rationale") or "rationale"))
        labels = [
            Label(n, "", judge, "judge", text, table.place(n), invalid=not text, rationale=reason)
            for n, (text, reason) in enumerate(zip(texts, reasons, strict=True))
        ]
        items = table.with_rows(rows).without([asked, columns.fields.get("rationale")])
        return Reading(
            "Batch output, as a judge's answers",
            items,
            labels=label_frame(labels),
            columns=replace(columns, judge=(), fields=columns.fields | {"rationale": ""}),
        )
    return _as_responses(table, rows, replies, replace(request, columns=columns))


def _as_responses(
    table: Table, rows: list[Row], replies: list[_Reply], request: ReadOptions
) -> Reading:
    columns = request.columns
    answered = [position for position, reply in enumerate(replies) if reply.text is not None]
    if not answered:
        raise UserError("every request in this batch failed.")
    if failed := [position for position, reply in enumerate(replies) if reply.text is None]:
        table.warnings.append(
            f"Left out {counted(len(failed), 'failed request')}, first in {table.place(failed[0])}."
        )
    # A blocked request names no model, and a batch is for one model.
    usual = next((reply.model for reply in replies if reply.model), "")
    filled = columns.fields.get("response", "response")
    own = [
        rows[position]
        | {filled: rows[position].get(filled) or reply_text(text or "", ending), "ending": ending}
        | ({} if "model" in columns.fields else {"model": columns.model or model or usual})
        for position in answered
        for text, model, ending in [replies[position]]
    ]
    return Reading("Batch output", table.with_rows(own, answered), "response", columns=columns)


def _is_outcome(cell: object) -> bool:
    return isinstance(cell, dict) and (
        "body" in cell or cell.get("type") in ("succeeded", "errored")
    )


def _reply(outcome: Row, error: object, place: str) -> _Reply:
    """OpenAI's chat completions and responses, and Anthropic's messages."""
    body = section(outcome, "body", place) or section(outcome, "message", place)
    model, text, reasons = as_text(body.get("model")), None, []
    if choices := objects(body.get("choices"), "choices", place):
        message = section(choices[0], "message", place)
        text = message_text(
            message.get("content") or message.get("refusal") or choices[0].get("text")
        )
        reasons = [choices[0].get("native_finish_reason"), choices[0].get("finish_reason")]
    elif "output" in body:
        parts = (o for o in objects(body["output"], "output", place) if o.get("type") == "message")
        text = "\n".join(message_text(part.get("content")) for part in parts)
        reasons = [section(body, "incomplete_details", place).get("reason"), body.get("status")]
    elif "content" in body:
        text, reasons = message_text(body["content"]), [body.get("stop_reason")]
    if text is not None and uses_tools(entries := reply_entries(body, place)):
        text = as_prompt(read_messages(entries, place))
    if any(map(_is_block, (error, body.get("error"), outcome.get("error")))):
        return _Reply(text or "", model, "filtered")
    ending = ending_of(*reasons)
    if text is None or is_broken(*reasons) or (ending == "interrupted" and not text.strip()):
        return _Reply(None)
    return _Reply(text, model, ending)


def _is_block(error: object) -> bool:
    """Azure nests one error in another."""
    if not isinstance(error, dict):
        return False
    inner = (error.get(key) for key in ("error", "message", "innererror"))
    return as_text(error.get("code")) in FILTER_CODES or any(map(_is_block, inner))
