"""Mechanical Turk's batch results: a row for each assignment."""

from dataclasses import replace

import numpy as np

from annotate.errors import UserError
from annotate.formats.dialects.answers import (
    is_free_text,
    mention_free_text,
    mention_left_out,
    with_defaults,
)
from annotate.formats.mapping.context import is_prose
from annotate.formats.mapping.fields import column_for
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.table import Table, described
from annotate.options import option

_INPUT, _ANSWER = "input.", "answer."


def read(table: Table, request: ReadOptions) -> Reading | None:
    if not table.has("HITId", "WorkerId") or not table.find("AssignmentId", "AssignmentStatus"):
        return None
    columns = with_defaults(request.columns, table.find("HITId"), rater=table.find("WorkerId"))
    # `Reject` is where a requester marks work before sending the file back.
    rejected = np.array(
        [s.lower() == "rejected" for s in table.names(table.find("AssignmentStatus"))]
    )
    rejected |= np.array([bool(text.strip()) for text in table.texts(table.find("Reject"))])
    if rejected.all():
        raise UserError("every assignment in it was rejected.")
    mention_left_out(table, int(rejected.sum()), "rejected assignment")
    table = table.take(np.flatnonzero(~rejected))
    named = [column for name in columns.named if (column := table.named(name))]
    inputs = {c[len(_INPUT) :]: c for c in table.cells if c.lower().startswith(_INPUT)}
    inputs = {name: column for name, column in inputs.items() if column not in named}
    asked = {} if "value" in columns.fields else _asked(table, request, named)
    cells = {name: table.cells[column] for name, column in inputs.items()}
    own = replace(table, cells=cells | {name: table.cells[name] for name in (*named, *asked)})
    free = [name for column, name in asked.items() if is_free_text(table.texts(column))]
    mention_free_text(table, free, columns)
    has_text = any(column_for(f, own, columns) for f in ("prompt", "response", "text", "messages"))
    return Reading(
        "Mechanical Turk results",
        own,
        shown=() if has_text else tuple(name for name in inputs if is_prose(own, name)),
        questions={name: {"type": "text"} for name in free},
        # An input called `question` or `kind` is about the item.
        columns=with_defaults(replace(columns, human=()), None, question="", kind="", part=""),
        asked=asked,
    )


def _asked(table: Table, request: ReadOptions, named: list[str]) -> dict[str, str]:
    answers = [table.require(name) for name in request.columns.human] or [
        column
        for column in table.without(named).cells
        if column.lower().startswith(_ANSWER)
        and (filled := [text for text in table.texts(column) if text.strip() not in ("", "{}")])
        and not filled[0].startswith(("[{", '{"'))
    ]
    if not answers:
        raise UserError(
            f"it has no plain column of answers. Name one with {option('field', 'value=COLUMN')}, "
            f"among {described(table.without(c for c in table.cells if '.' not in c))}."
        )
    if len(answers) == 1 and (request.columns.question or request.task):
        name = answers[0].partition(".")[2]
        return {answers[0]: name if request.task and name in request.task.by_name else ""}
    return {c: c[len(_ANSWER) :] if c.lower().startswith(_ANSWER) else c for c in answers}
