"""Many rows in and out, without an object for each."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import JSON, Select
from sqlalchemy.orm import class_mapper
from sqlmodel import Session, SQLModel


def insert_rows(
    session: Session, table: type[SQLModel], rows: Iterable[Sequence[Any]], *names: str, **same: Any
) -> None:
    """Insert `rows`, which hold the columns `names`.

    `same` gives columns that are alike in every row. The rest get their defaults.
    """
    columns = class_mapper(table).columns
    for name, field in table.model_fields.items():
        if name not in names and name != "id" and not field.is_required():
            same.setdefault(name, field.get_default(call_default_factory=True))
    is_json = {name for name, column in columns.items() if isinstance(column.type, JSON)}
    constants = [json.dumps(value) if name in is_json else value for name, value in same.items()]
    encoded = [index for index, name in enumerate(names) if name in is_json]

    def complete(row: Sequence[Any]) -> list[Any]:
        values = [*row, *constants]
        for index in encoded:
            values[index] = json.dumps(values[index])
        return values

    quoted = ", ".join(f'"{name}"' for name in (*names, *same))
    target = f'"{table.__tablename__}" ({quoted})'
    session.flush()
    connection = session.connection()
    cursor: Any = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * (len(names) + len(same)))
        cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", map(complete, rows))
    else:
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(complete(row))


def fetch_rows(session: Session, query: Select[*tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """The driver's own tuples: no type is converted, so cast JSON to text in the query."""
    result = session.connection().execute(query)
    try:
        return list(result.cursor.fetchall())
    finally:
        result.close()


def storable(text: str) -> str:
    """`text` without what a database refuses: NUL, and halves of surrogate pairs."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole.replace("\x00", "\ufffd")
