"""Rewrite the database's files, so that deleted text is gone from them, not just out of sight.

SQLite zeroes what it deletes (`secure_delete`), but for stray copies among a table's own rows. So
it is enough to rewrite the small tables that hold identities, unless the file is not marked as
zeroed: an older release wrote it, or text was wiped from a large table.
"""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from annotate.store.database import Database
from annotate.store.engines import CHECKPOINTS_RACE, MARK_AS_ZEROED
from annotate.store.tables.upkeep import Erasure

WAIT_SECONDS = 10
"""For other transactions to end."""
_SECONDS_A_TRY = 0.25
"""Saves queue up behind each try, and go on between two."""
IDENTITIES = ("person", "member", "rater", "erasure")


def scrub(db: Database, tables: Sequence[str]) -> bool:
    """False if the database was too busy or the disk too full."""
    try:
        return _scrub_sqlite(db, tables) if db.path else _scrub_postgresql(db, tables)
    except (DBAPIError, sqlite3.DatabaseError):
        return False


def is_erasure_unfinished(db: Database) -> bool:
    with db.read() as session:
        return any(session.exec(select(Erasure.unfinished)))


def ask_for_whole_scrub(connection: Connection) -> None:
    """In the transaction that wipes text from a large table, so that a stop cannot lose it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA user_version=0")


def _scrub_sqlite(db: Database, tables: Sequence[str]) -> bool:
    with closing(sqlite3.connect(str(db.path), WAIT_SECONDS, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("PRAGMA foreign_keys=OFF")
        connection.execute("PRAGMA wal_autocheckpoint=0")
        (is_zeroed,) = connection.execute("PRAGMA user_version").fetchone()
        if is_zeroed and set(tables) <= set(IDENTITIES):
            _rewrite(connection, tables)
        else:
            connection.execute("VACUUM")
            connection.execute(MARK_AS_ZEROED)
        # Until the log is emptied, both it and the main file still hold the old pages.
        if not CHECKPOINTS_RACE:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # the bulk, while saves go on
        connection.execute(f"PRAGMA busy_timeout={_SECONDS_A_TRY * 1000:.0f}")
        empty = "PRAGMA wal_checkpoint(TRUNCATE)"
        return _patiently(lambda: not connection.execute(empty).fetchone()[0])


def _rewrite(connection: sqlite3.Connection, tables: Sequence[str]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for table in tables:
            found = connection.execute(f'SELECT * FROM "{table}"')
            marks, rows = ", ".join("?" * len(found.description)), found.fetchall()
            connection.execute(f'DELETE FROM "{table}"')
            connection.executemany(f'INSERT INTO "{table}" VALUES ({marks})', rows)


def _scrub_postgresql(db: Database, tables: Sequence[str]) -> bool:
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"SET lock_timeout = '{_SECONDS_A_TRY}s'")
        try:
            return all(_patiently(partial(_vacuum, connection, table)) for table in tables)
        finally:
            connection.exec_driver_sql("RESET lock_timeout")


def _vacuum(connection: Connection, table: str) -> bool:
    from psycopg.errors import LockNotAvailable

    try:
        # ANALYZE, since the planner's statistics hold samples of each column.
        connection.exec_driver_sql(f'VACUUM (FULL, ANALYZE) "{table}"')
    except DBAPIError as error:
        if isinstance(error.orig, LockNotAvailable):
            return False
        raise
    return True


def _patiently(attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(2 * _SECONDS_A_TRY)
    return True
