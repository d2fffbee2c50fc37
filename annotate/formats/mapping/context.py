"""Text that belongs with the prompt, such as the `input` of an `instruction`."""

from dataclasses import replace

from annotate.formats.mapping.fields import column_for
from annotate.formats.names import squash
from annotate.formats.records import Columns
from annotate.formats.table import Table, as_cells
from annotate.options import option
from annotate.tasks import Task

CONTEXT = "context"
_PROSE_WORDS = 4


def with_context(table: Table, task: Task, columns: Columns, prompt: str) -> Table:
    """The table with that text inside the column `prompt`, where raters and judges see it."""
    column = _context_column(table, task, columns, prompt)
    if column is None:
        return table
    # An input follows its instruction; a passage comes before the question about it.
    follows = squash(prompt) == "instruction" or squash(column) == "input"
    joined = [
        "\n\n".join((text, more) if follows else (more, text))
        if isinstance(text, str) and text and more.strip()
        else text
        for text, more in zip(table.cells[prompt], table.texts(column), strict=True)
    ]
    if CONTEXT not in columns.fields and any(text.strip() for text in table.texts(column)):
        table.warnings.append(
            f"Raters and judges see {column!r} with {prompt!r}, as one prompt. "
            f"If they should not, set it aside: {option('field', f'{CONTEXT}=')}"
        )
    return replace(table, cells=table.without([column]).cells | {prompt: as_cells(joined)})


def is_prose(table: Table, column: str) -> bool:
    """Whether a column holds sentences, rather than names or labels."""
    texts = [cell for cell in table.cells[column] if isinstance(cell, str) and cell.strip()][:500]
    long = sum(len(text.split(maxsplit=_PROSE_WORDS)) >= _PROSE_WORDS for text in texts)
    return 2 * long > len(texts)


def _context_column(table: Table, task: Task, columns: Columns, prompt: str) -> str | None:
    shown = {squash(each.field) for each in task.show}
    if table.is_export or CONTEXT in shown:
        return None
    if CONTEXT in columns.fields:
        return column_for(CONTEXT, table, columns)
    rest = table.without([prompt, *columns.named])
    for name in ("input", CONTEXT):
        column = None if name in shown else rest.find(name)
        if column and (squash(prompt) == "instruction" or is_prose(table, column)):
            pairs = zip(table.texts(prompt), table.texts(column), strict=True)
            # Some files have the whole prompt beside its pieces, or the reverse.
            if any(more.strip() not in text and text not in more for text, more in pairs):
                return column
    return None
