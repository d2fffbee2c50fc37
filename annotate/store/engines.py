"""Connections to SQLite and to PostgreSQL, set up so that both behave alike.

A read sees one moment of the database throughout. A write is on disk once it commits.
"""

import os
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from annotate.errors import UserError
from annotate.store.sql.bulk import json_text

BUSY_SECONDS = 60
"""How long a write waits for its turn."""
MARK_AS_ZEROED = "PRAGMA user_version=1"
"""Of a SQLite file that has only been written with `secure_delete`. See `upkeep.scrub`."""
_WAL_KEPT_BYTES = 16 * 2**20
_LARGE_CACHE_KIB = 64_000
_CHECKPOINT_BYTES = 4 * 2**20
CHECKPOINTS_RACE = sqlite3.sqlite_version_info < (3, 51, 3)
"""Before then, a checkpoint beside a commit that restarts the log could lose later commits."""


def database_url(location: str | Path) -> URL:
    text = str(location)
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        raise UserError("The database URL cannot be read. Use postgresql://HOST/NAME.") from None
    if "@" in (url.host or ""):
        raise UserError("In the database URL, write an @ that is part of the password as %40.")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError("The database must be the path of a SQLite file, or a postgresql:// URL.")
    return URL.create("sqlite", database=str(Path(url.database or "").expanduser().resolve()))


def make_engine(url: URL, *, writing: bool) -> Engine:
    """Reads and writes have a pool each, so that neither can starve the other."""
    # Last in, first out: the connection that was just used has the warm caches.
    options = {"pool_use_lifo": True, "json_serializer": json_text}
    if url.drivername == "sqlite":
        return _sqlite_engine(url, writing, **options)
    return _postgresql_engine(
        url,
        isolation_level="READ COMMITTED" if writing else "REPEATABLE READ",
        pool_pre_ping=True,
        pool_size=6,
        max_overflow=0 if writing else 8,
        **options,
    )


def make_lookup_engine(url: URL) -> Engine:
    """For PostgreSQL's single queries: with no ping and no transaction, each is one round trip."""
    return _postgresql_engine(
        url, isolation_level="AUTOCOMMIT", pool_size=4, max_overflow=0, pool_use_lifo=True
    )


def sqlite_address(path: Path) -> str:
    """In a read-only folder SQLite cannot make its log, and needs none if nobody has it open."""
    is_frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return path.resolve().as_uri() + "?mode=ro&immutable=1" * is_frozen


def create_private(path: Path) -> None:
    """Make a missing SQLite file, for its owner alone.

    SQLite would let everyone read it. It gives its log and shared memory the file's own mode.
    """
    with suppress(OSError):  # It exists, or SQLite will say why it cannot.
        path.touch(0o600, exist_ok=False)


def open_to_all(path: Path) -> list[Path]:
    """Of a SQLite database's files, those that any user may read. For a group, that is meant."""
    endings = ("", "-wal", "-shm")
    files = [Path(f"{path}{ending}") for ending in endings if os.name == "posix"]
    return [file for file in files if file.exists() and file.stat().st_mode & stat.S_IROTH]


def close_to_others(path: Path) -> None:
    with suppress(OSError):  # Only their owner can.
        for file in open_to_all(path):
            file.chmod(file.stat().st_mode & ~stat.S_IRWXO)


def use_write_ahead_log(engine: Engine) -> None:
    """Let SQLite read while it writes. The file keeps the setting, so this changes the file."""
    deadline = time.monotonic() + BUSY_SECONDS
    with engine.raw_connection() as connection:
        while True:
            try:
                connection.cursor().execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                # Two processes that switch at once are refused, and not made to wait.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


def checkpoint(path: Path, wait: float) -> bool:
    """Copy the log into the file while nobody can commit. False if a writer outlasted `wait`."""
    address = sqlite_address(path)
    with (
        closing(sqlite3.connect(address, wait, isolation_level=None, uri=True)) as holder,
        closing(sqlite3.connect(address, wait, isolation_level=None, uri=True)) as copier,
    ):
        try:
            holder.execute("BEGIN IMMEDIATE")
            copier.execute("PRAGMA wal_checkpoint(PASSIVE)")
        except sqlite3.OperationalError:
            return False
    return True


def _checkpoint_after_commits(engine: Engine, path: Path) -> None:
    """In place of SQLite's own, which starts once the lock has been given up."""
    tried_at = 0

    @event.listens_for(engine, "checkin")
    def tidy(*_: Any) -> None:
        nonlocal tried_at
        with suppress(OSError):
            size = Path(f"{path}-wal").stat().st_size
            # A reader can keep the log from restarting, so the next try waits for it to grow.
            if size <= _CHECKPOINT_BYTES:
                tried_at = 0
            elif not 0 <= size - tried_at < _CHECKPOINT_BYTES // 4 and checkpoint(path, 0.05):
                tried_at = size


@contextmanager
def large_cache(connection: Connection) -> Iterator[None]:
    """In SQLite's usual 2 MB, a bulk insert writes the same pages of its indexes over and over."""
    if connection.dialect.name != "sqlite":
        yield
        return
    driver: Any = connection.connection.driver_connection
    (usual,) = driver.execute("PRAGMA cache_size").fetchone()
    driver.execute(f"PRAGMA cache_size=-{_LARGE_CACHE_KIB}")
    try:
        yield
    finally:
        if not connection.invalidated:
            driver.execute(f"PRAGMA cache_size={usual}")


def _sqlite_engine(url: URL, writing: bool, **options: Any) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": BUSY_SECONDS}, pool_size=16, max_overflow=-1, **options
    )

    @event.listens_for(engine, "do_connect")
    def locate(_dialect: Any, _record: Any, names: list[str], keywords: dict[str, Any]) -> None:
        names[0], keywords["uri"] = sqlite_address(Path(url.database or "")), True

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `begin` below starts each transaction
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")
        kept = _CHECKPOINT_BYTES if CHECKPOINTS_RACE else _WAL_KEPT_BYTES
        connection.execute(f"PRAGMA journal_size_limit={kept}")
        if CHECKPOINTS_RACE:
            connection.execute("PRAGMA wal_autocheckpoint=0")

    if CHECKPOINTS_RACE and writing:
        _checkpoint_after_commits(engine, Path(url.database or ""))

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.connection.cursor().execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgresql_engine(url: URL, **options: Any) -> Engine:
    engine = create_engine(
        url,
        connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
        pool_timeout=BUSY_SECONDS,
        **options,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # Compiling a query to machine code takes longer than any of ours does to run.
        connection.execute(f"SET jit = off; SET lock_timeout = '{BUSY_SECONDS}s'")
        connection.commit()

    return engine
