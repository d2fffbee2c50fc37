"""Which column fills which field."""

from annotate.errors import UserError
from annotate.formats.names import SIDE, USUAL_NAMES, squash
from annotate.formats.records import Columns
from annotate.formats.table import Table
from annotate.tasks import Task
from annotate.tasks.model import TURN_ROLES
from annotate.wording import listing


def column_for(field: str, table: Table, columns: Columns) -> str | None:
    """The column that the user named for a field (none, if they named ""), else the usual one."""
    if field == "cluster" and columns.cluster:
        return table.require(columns.cluster)
    if field in columns.fields:
        return table.require(columns.fields[field]) if columns.fields[field] else None
    if table.is_export and field != "confidence":
        return table.find(field)
    if not USUAL_NAMES.get(field, True):
        return None
    labels = (*columns.human, *columns.judge, columns.gold)
    ids = columns.item if field == "question" else ()
    named = [name for name in (*labels, *ids, *columns.fields.values()) if name]
    # A column that a path leads into is a container, whatever it is called.
    paths = [name for name in named if "." in name]
    roots = {path[:at] for path in paths for at, sign in enumerate(path) if sign == "."}
    containers = [column for column in roots & table.cells.keys() if _has_objects(table, column)]
    return table.without([*map(table.named, named), *containers]).find(
        *USUAL_NAMES.get(field, (field,))
    )


def _has_objects(table: Table, column: str) -> bool:
    return any(isinstance(cell, dict) for cell in table.cells[column][:100])


def id_columns(table: Table, columns: Columns) -> list[str]:
    """The columns that name an item, apart from its model."""
    if table.is_export:
        return [table.require("source_id")]
    if not columns.item:
        return [column] if (column := column_for("item", table, columns)) else []
    named = [table.require(name) for name in columns.item]
    model = column_for("model", table, columns)
    return [column for column in named if column != model] or named


def text_columns(table: Table, task: Task | None, columns: Columns) -> list[str]:
    """The columns that raters would be shown."""
    usual = ("prompt", "response", "messages", "text", "prompts")
    fields = [shown.field for shown in task.show] if task else usual
    found = [column for field in fields if (column := column_for(field, table, columns))]
    if found and not task:
        rest = table.without(map(table.named, columns.named))
        found += [column for column in rest.cells if SIDE.fullmatch(squash(column))]
    return list(dict.fromkeys(found))


def switches(task: Task) -> list[str]:
    """Fields that are not shown, but decide whether a question is asked."""
    others = {*TURN_ROLES, *(shown.field for shown in task.show)}
    names = (name for question in task.questions for name in question.only_with)
    return list(dict.fromkeys(name for name in names if name not in others))


def _stem(field: str) -> str:
    stem = field.partition(".")[0]
    return stem if stem in ("rationale", "confidence", "rater") else field


def check_field_names(task: Task, columns: Columns) -> None:
    known = dict.fromkeys([*(shown.field for shown in task.show), *switches(task), *USUAL_NAMES])
    if unknown := [field for field in columns.fields if _stem(field) not in known]:
        raise UserError(f"there is no field {unknown[0]!r}. The fields are {listing(known, 40)}.")
