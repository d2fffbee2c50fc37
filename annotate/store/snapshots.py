"""Copy a database as it is at one moment, while others go on writing to it."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Connection, Integer, Table, Text, cast, select

from annotate.drafts import draft_folder
from annotate.errors import UserError
from annotate.store.engines import BUSY_SECONDS, sqlite_address
from annotate.store.sql.bulk import write_rows

ROWS_AT_ONCE = 2000


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a draft that only its owner can read. It becomes `path` once it is all on disk."""
    try:
        with draft_folder(path.parent) as folder:
            draft = folder / "draft.db"
            draft.touch(0o600)
            yield draft
            _sync(draft)
            draft.replace(path)
        if os.name == "posix":
            _sync(path.parent)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"{path} was not written: {cause}. Check its folder and the free space."
        ) from error


def copy_sqlite(source: Path, target: Path) -> None:
    """The copy is one file, with no write-ahead log beside it."""
    with (
        closing(
            sqlite3.connect(sqlite_address(source), timeout=BUSY_SECONDS, uri=True)
        ) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)  # in one step: one in several would restart at each save
        copy.execute("PRAGMA journal_mode=DELETE")


def copy_rows(
    source: Connection,
    target: Connection,
    tables: Iterable[Table],
    only: Mapping[Table, Any] | None = None,
) -> None:
    """Between databases of either kind, in bounded memory. Parents come first in `tables`."""
    for table in tables:
        columns = [*map(as_stored, table.columns)]
        if target.dialect.name == "sqlite":
            # sqlite3 looks for an adapter for each True, which takes longer than to store it.
            columns = [cast(c, Integer) if isinstance(c.type, Boolean) else c for c in columns]
        query = select(*columns).order_by(*table.primary_key)
        if only:
            query = query.where(only[table])
        with source.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as rows:
            write_rows(
                target,
                table.name,
                table.columns.keys(),
                map(tuple, chain.from_iterable(rows.partitions())),
            )


def as_stored(column: Column[Any]) -> Any:
    """JSON as its text."""
    return cast(column, Text) if isinstance(column.type, JSON) else column


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
