"""This tool's own exports. Long ones need nothing more; wide gold has its labels picked out."""

from dataclasses import replace

import pandas as pd

from annotate.errors import UserError
from annotate.formats.files.bundles import RELEASE_RATINGS, RELEASE_TASK, TASK
from annotate.formats.mapping.layouts import GOLD_RATER, OF_RATING, column_labels, long_labels
from annotate.formats.names import GOLD_PREFIX, META_PREFIX, STATUS_PREFIX
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.records import Columns
from annotate.formats.releases import RELEASE_FORM
from annotate.formats.table import Table
from annotate.formats.writing.export_columns import ENTRY_PREFIXES
from annotate.options import option
from annotate.tasks import Task, builtin_names, parse_task


def read(table: Table, request: ReadOptions) -> Reading | None:
    if _is_final_labels(table):
        raise UserError(
            "an export of final labels cannot be imported, since a judge's labels would pass for "
            "people's. Export the ratings or a release instead."
        )
    if not table.is_export:
        return None
    if table.has("skipped", "flagged", "note"):
        raise UserError("an export of submissions cannot be imported. Export the ratings instead.")
    if table.has("kind", "field", "sentence", "start", "end") and not table.has("value"):
        raise UserError("an export of evidence cannot be imported. Export the ratings instead.")
    names = set(table.names(table.require("task")))
    if len(names) > 1:
        raise UserError("its rows are for different tasks. Import each export by itself.")
    name, own = names.pop(), _own_task(table)
    if own is None and name not in builtin_names() and request.task is None:
        table.warnings.append(
            f"The file does not define its task {name!r}, so the scales are guessed. "
            f"Give {option('task')}."
        )
    golds = [column for column in table.cells if column.startswith(GOLD_PREFIX)]
    statuses = [
        column for column in table.cells if column.startswith((STATUS_PREFIX, *ENTRY_PREFIXES))
    ]
    rest = table.without([*golds, *statuses, table.find("task_definition")])
    cells = {column.removeprefix(META_PREFIX): cells for column, cells in rest.cells.items()}
    task = own or (name if name in builtin_names() else None)
    reading = Reading("An export of this tool", replace(rest, cells=cells), task)
    if golds:
        frames = [_gold(table, column, request.task or own) for column in golds]
        reading.labels = pd.concat(frames, ignore_index=True)
    if isinstance(table.envelope.get(RELEASE_TASK), bytes):
        reading.format = RELEASE_FORM
    if isinstance(ratings := table.envelope.get(RELEASE_RATINGS), Table):
        reading.labels = _released(table, ratings)
    return reading


def _is_final_labels(table: Table) -> bool:
    """Also once its bookkeeping columns have been deleted."""
    if not table.has("value", "source") or table.has("rater"):
        return False
    if table.is_export and table.has("judge", "certified"):
        return True
    sources = set(table.texts(table.find("source"))) - {""}
    return "judge" in sources and sources <= {"people", "judge"}


def _released(items: Table, ratings: Table) -> pd.DataFrame:
    labels = long_labels(ratings, {field: ratings.find(field) for field in OF_RATING}, Columns())
    rows = {key: row for row, key in enumerate(items.names(items.require("item")))}
    keys = ratings.names(ratings.require("item"))
    if unknown := [key for key in keys if key not in rows]:
        raise UserError(f"the release rates the item {unknown[0]!r}, which its items lack.")
    return labels.assign(row=[rows[key] for key in keys])


def _own_task(table: Table) -> Task | None:
    if isinstance(file := table.envelope.get(RELEASE_TASK), bytes):
        return parse_task(file, TASK)
    definitions = set(table.texts(table.find("task_definition"))) - {""}
    if len(definitions) > 1:
        raise UserError("it defines its task in two ways. Import each export by itself.")
    return parse_definition(definitions.pop()) if definitions else None


def parse_definition(text: str) -> Task:
    try:
        return Task.model_validate_json(text)
    except ValueError:
        # JSON is YAML too, and this reader says what is wrong.
        return parse_task(text, "the column task_definition")


def _gold(table: Table, column: str, task: Task | None) -> pd.DataFrame:
    name = column.removeprefix(GOLD_PREFIX)
    own = [q for q in (task.by_name if task else ()) if f"{name}.".startswith(f"{q}.")]
    question = max(own, key=len, default=name.partition(".")[0])
    labels = column_labels(table, column, GOLD_RATER, "gold", question)
    return labels.assign(part=name[len(question) + 1 :])
