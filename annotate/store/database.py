"""The database: SQLite by default, or PostgreSQL, through the same calls."""

import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Engine
from sqlmodel import Session

from annotate.errors import UserError
from annotate.options import option
from annotate.store.engines import (
    create_private,
    database_url,
    large_cache,
    make_engine,
    make_lookup_engine,
)
from annotate.store.faults import explained
from annotate.store.opening import prepare
from annotate.store.sql.bulk import SLICE_START
from annotate.store.sql.json_changes import watch_json
from annotate.store.sql.prepared import Prepared

if TYPE_CHECKING:
    from annotate.stats.dataset import Version


class WriteSession(Session):
    pass


watch_json(WriteSession)


class Database:
    version: "Version | None" = None
    """Where it holds a frozen version of one study."""

    def __init__(
        self,
        location: str | Path,
        *,
        create: bool = True,
        upgrade: bool = True,
        scratch: bool = False,
    ) -> None:
        """Open a path or a SQLAlchemy URL, and bring its tables up to date.

        Without `upgrade` it is left as it is, to be copied or examined. A `scratch` copy is
        upgraded with no backup.
        """
        self.url = database_url(location)
        self.path = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        if self.path:
            _check_path(self.path, create)
            if upgrade:
                create_private(self.path)
        self.engine = make_engine(self.url, writing=False)
        self._writer = make_engine(self.url, writing=True)
        self._lookups = self.engine if self.path else make_lookup_engine(self.url)
        self._engines = (self.engine, self._writer, self._lookups)
        # At the latest on exit: until it is closed, SQLite keeps the newest rows in a second file.
        weakref.finalize(self, _dispose, self._engines)
        # SQLite makes a blocked writer sleep and poll; threads queue here instead.
        self._turn = threading.RLock() if self.path else nullcontext()
        if upgrade:
            try:
                with explained(self.name):
                    prepare(self.engine, self._writer, self.name, scratch=scratch)
            except BaseException:
                self.close()
                raise

    @property
    def name(self) -> str:
        """Where it is, for messages: never with its password."""
        return str(self.path or self.url.set(drivername="postgresql", query={}))

    @property
    def location(self) -> str:
        """What opens it again in another process. It can hold a password: never show it."""
        return str(self.path or self.url.render_as_string(hide_password=False))

    @contextmanager
    def read(self) -> Iterator[Session]:
        """All of its queries see the database as it was at the first."""
        with explained(self.name), Session(self.engine, expire_on_commit=False) as session:
            yield session

    def look_up(self, query: Prepared, **values: Any) -> Any:
        """One row or None, without the cost of a session. Every request starts with two."""
        dialect = self._lookups.dialect
        with explained(self.name), self._lookups.raw_connection() as connection:
            try:
                return next(iter(query.rows_on(connection, dialect, values)), None)
            except dialect.loaded_dbapi.OperationalError:
                connection.invalidate()  # the database may have restarted since its last use
        with self.read() as session:
            return query.first(session, **values)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on success. On SQLite it is the only writer."""
        with (
            self._turn,
            explained(self.name),
            WriteSession(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    @contextmanager
    def long_write(self, *, in_slices: bool = False) -> Iterator[Session]:
        """`write`, for very many rows. `in_slices`, bulk inserts commit as they go.

        It stays out of this process's queue, so that no save waits while SQLite moves its rows
        from the log to the file.
        """
        with (
            explained(self.name),
            self._writer.connect() as connection,
            large_cache(connection),
            WriteSession(connection, expire_on_commit=False) as session,
        ):
            if in_slices:
                session.info[SLICE_START] = time.monotonic()
            yield session
            session.commit()

    def close(self) -> None:
        _dispose(self._engines)


def _dispose(engines: Iterable[Engine]) -> None:
    for engine in engines:
        engine.dispose()


def _check_path(path: Path, create: bool) -> None:
    try:
        is_folder, exists, has_folder = path.is_dir(), path.exists(), path.parent.is_dir()
    except OSError as error:
        raise UserError(f"The database {path} cannot be opened: {error.strerror}.") from None
    if is_folder:
        raise UserError(f"{path} is a folder. Name a file in it, such as {path / 'annotate.db'}.")
    if not (create or exists):
        raise UserError(
            f"There is no database at {path}. Start one with `annotate import` or "
            f"`annotate demo`, or name yours with {option('db')}."
        )
    if not has_folder:
        raise UserError(f"There is no folder {path.parent} for the database. Make it first.")
