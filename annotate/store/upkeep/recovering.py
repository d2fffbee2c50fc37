"""Copy a study's rows from one database into another, under new ids.

The foreign keys say which rows are the study's and which columns hold ids, so a new table needs
no code here.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from sqlalchemy import JSON, Connection, Table, func, select
from sqlmodel import SQLModel

from annotate.store.snapshots import ROWS_AT_ONCE, as_stored
from annotate.store.sql.bulk import json_text, write_rows
from annotate.store.upkeep.deleting import Chosen

Ids = dict[str, dict[int, int]]
"""By table: each new id, by the old."""
Adjust = Callable[[dict[str, Any]], object]
"""Changes a row in place, once its keys are the new ones."""


def new_ids(source: Connection, target: Connection, chosen: Chosen) -> Ids:
    """In the order of the old, which the history and the pseudonyms go by."""
    ids = {}
    for table, condition in chosen.items():
        if (key := table.autoincrement_column) is not None:
            old = source.scalars(select(key).where(condition).order_by(key)).all()
            ids[table.name] = dict(zip(old, _reserve(target, table, len(old)), strict=True))
    return ids


def _reserve(target: Connection, table: Table, count: int) -> list[int]:
    if target.dialect.name == "postgresql":
        drawn = select(func.nextval(func.pg_get_serial_sequence(table.name, "id")))
        return sorted(target.scalars(drawn.select_from(func.generate_series(1, count))))
    ever = target.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,))
    last = max(ever.scalar() or 0, target.scalar(select(func.max(table.c.id))) or 0)
    return list(range(last + 1, last + 1 + count))


def copy_chosen(
    source: Connection, target: Connection, chosen: Chosen, ids: Ids, adjust: Mapping[str, Adjust]
) -> None:
    """A link to a row that stays behind is emptied."""
    for table in SQLModel.metadata.sorted_tables:
        if table in chosen:
            rows = _renumbered(source, table, chosen[table], ids, adjust.get(table.name))
            while some := list(islice(rows, ROWS_AT_ONCE)):
                write_rows(target, table.name, table.columns.keys(), some)


def _renumbered(
    source: Connection, table: Table, condition: Any, ids: Ids, adjust: Adjust | None
) -> Iterator[list[Any]]:
    links = {
        key.parent.name: ids.get(key.column.table.name, {})
        for key in table.foreign_keys
        if key.column.name == "id"
    }
    if table.name in ids:
        links["id"] = ids[table.name]
    # JSON is parsed only where it may change.
    parsed = [column.name for column in table.columns if adjust and isinstance(column.type, JSON)]
    columns = [column if column.name in parsed else as_stored(column) for column in table.columns]
    query = select(*columns).where(condition).order_by(*table.primary_key)
    names = table.columns.keys()
    for values in source.execute(query.execution_options(yield_per=ROWS_AT_ONCE)):
        row = dict(zip(names, values, strict=True))
        for name, new in links.items():
            row[name] = new.get(row[name])
        if adjust:
            adjust(row)
        yield [json_text(value) if name in parsed else value for name, value in row.items()]
