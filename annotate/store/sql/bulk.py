"""Insert many rows, without an object for each."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy import JSON, Connection
from sqlalchemy.orm import class_mapper
from sqlmodel import Session, SQLModel

from annotate.wording import storable as storable

SLICE_START = "slice_start"
SLICE_SECONDS = 0.2
PAUSE_SECONDS = 0.12
"""Longer than the 0.1 s that a waiting SQLite connection sleeps between its tries."""
_ROWS_AT_A_TIME = 5000
_STRICT_JSON = json.JSONEncoder(allow_nan=False)


def insert_rows(
    session: Session, table: type[SQLModel], rows: Iterable[Sequence[Any]], *names: str, **same: Any
) -> None:
    """Insert `rows`, which hold the columns `names`.

    `same` gives columns that are alike in every row. The rest get their defaults.
    """
    encoded = [index for index, name in enumerate(names) if name in json_columns(table)]

    def encode(row: Sequence[Any]) -> list[Any]:
        values = [*row]
        for index in encoded:
            values[index] = json_text(values[index])
        return values

    insert_encoded(session, table, map(encode, rows) if encoded else rows, *names, **same)


def insert_encoded(
    session: Session, table: type[SQLModel], rows: Iterable[Sequence[Any]], *names: str, **same: Any
) -> None:
    """`insert_rows`, for rows whose JSON is text already."""
    for name, field in table.model_fields.items():
        if name not in names and name != "id" and not field.is_required():
            same.setdefault(name, field.get_default(call_default_factory=True))
    constants = [json_text(v) if name in json_columns(table) else v for name, v in same.items()]
    # sqlite3 looks for an adapter for each True, which takes longer than to store it.
    constants = [int(value) if isinstance(value, bool) else value for value in constants]
    session.flush()
    whole = ((*row, *constants) for row in rows)
    while some := list(islice(whole, _ROWS_AT_A_TIME)):
        write_rows(session.connection(), str(table.__tablename__), (*names, *same), some)
        give_way(session)


def give_way(session: Session) -> None:
    """In a write that goes in slices, commit now and then, and let other writers have a turn."""
    if time.monotonic() - session.info.get(SLICE_START, math.inf) > SLICE_SECONDS:
        session.commit()
        time.sleep(PAUSE_SECONDS)
        session.info[SLICE_START] = time.monotonic()


@cache
def json_columns(table: type) -> set[str]:
    columns = class_mapper(table).columns.items()
    return {name for name, column in columns if isinstance(column.type, JSON)}


def write_rows(
    connection: Connection, table: str, names: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Hand `rows` to the driver as they are, by the quickest way that it has."""
    quoted = ", ".join(f'"{name}"' for name in names)
    target = f'"{table}" ({quoted})'
    cursor: Any = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(names))})", rows)
    else:
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def json_text(value: Any) -> str:
    """NaN and infinity become null: they are not JSON, and PostgreSQL refuses them."""
    try:
        return _STRICT_JSON.encode(value)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
