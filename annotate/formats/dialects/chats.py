"""Chat messages, as OpenAI and ShareGPT spell them: as dialogues, or as prompts and responses."""

from dataclasses import replace

from annotate.errors import UserError
from annotate.formats.mapping.fields import column_for
from annotate.formats.mapping.messages import as_prompt, read_messages
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.table import Table, as_cells

FORM = "Chat messages"


def read(table: Table, request: ReadOptions) -> Reading | None:
    column = column_for("messages", table, request.columns)
    if column is None or not any(map(_may_be_dialogue, table.cells[column])):
        return None
    has_response = column_for("response", table, request.columns) is not None
    if request.task:
        wants_response = "response" in {shown.field for shown in request.task.show}
        wants_response = wants_response and not request.task.dialogue
    else:
        wants_response = has_response
    if not wants_response:
        return Reading(FORM, table, "clarification")
    if has_response and column_for("prompt", table, request.columns):
        return None
    prompts, responses = [], []
    for position, cell in enumerate(table.cells[column]):
        messages = read_messages(cell, table.place(position))
        if not has_response:
            if not messages or messages[-1]["role"] != "assistant":
                raise UserError(
                    f"{table.place(position)}: the last message is not the assistant's, "
                    "so there is no response to rate."
                )
            responses.append(messages.pop()["content"])
        prompts.append(as_prompt(messages))
    cells = table.without([column, table.find("prompt")]).cells | {"prompt": as_cells(prompts)}
    cells |= {} if has_response else {"response": as_cells(responses)}
    return Reading(FORM, replace(table, cells=cells), "response")


def _may_be_dialogue(cell: object) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and cell.lstrip().startswith("["))
