"""The database: SQLite by default, or PostgreSQL, through the same calls."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlmodel import Session

from annotate.errors import StorageError, UserError
from annotate.store.json_changes import watch_json
from annotate.store.schema import prepare

BUSY_SECONDS = 60


class _WriteSession(Session):
    pass


watch_json(_WriteSession)


class Database:
    def __init__(self, location: str | Path, *, create: bool = True) -> None:
        """Open a path or a SQLAlchemy URL, and bring its tables up to date."""
        self.url = database_url(location)
        self.path = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        if self.path and not create and not self.path.exists():
            raise UserError(
                f"There is no database at {self.path}. Start one with `annotate import` or "
                "`annotate demo`, or name yours with --db."
            )
        self.engine = _sqlite_engine(self.url) if self.path else _postgresql_engine(self.url)
        self._writer = self.engine.execution_options(writing=True)
        # SQLite makes a blocked writer sleep and poll; threads queue here in order instead.
        self._turn = threading.RLock() if self.path else nullcontext()
        with self._explained():
            prepare(self._writer)

    @property
    def name(self) -> str:
        """Where it is, for messages: never with its password."""
        return str(self.path or self.url.set(query={}))

    @property
    def location(self) -> str:
        """What opens it again in another process. It can hold a password: never show it."""
        return str(self.path or self.url.render_as_string(hide_password=False))

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._explained(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on success. On SQLite it is the only writer."""
        with (
            self._turn,
            self._explained(),
            _WriteSession(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise
        except (DBAPIError, sqlite3.DatabaseError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise StorageError(self.name, cause) from error


def database_url(location: str | Path) -> URL:
    text = str(location)
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        raise UserError("The database URL cannot be read. Use postgresql://HOST/NAME.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError("The database must be the path of a SQLite file, or a postgresql:// URL.")
    return URL.create("sqlite", database=str(Path(url.database or "").expanduser().resolve()))


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `begin` below starts each transaction
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    return create_engine(
        url, pool_pre_ping=True, max_overflow=15, connect_args={"connect_timeout": 10}
    )
