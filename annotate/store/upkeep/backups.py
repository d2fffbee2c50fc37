"""A backup of either database is one SQLite file, and is restored into either."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, Table, create_engine, delete, func, update
from sqlmodel import Session, SQLModel, col, select

from annotate.drafts import draft_folder
from annotate.errors import UserError
from annotate.options import option
from annotate.store.database import Database
from annotate.store.engines import database_url
from annotate.store.faults import explained
from annotate.store.schema import stored_version, tables_in
from annotate.store.snapshots import copy_rows, copy_sqlite, whole_file
from annotate.store.sql.locks import lock_schema
from annotate.store.tables.people import NEVER, Credential, Crowd, Member
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Event, Study

Counts = dict[str, int]
"""Rows by table."""

_STOPPED = "Stopped when the database was restored. What was done is kept."
_SIGNS_OF_USE = ("study", "run", "endpoint")
"""Without these, a database holds only what `serve` adds as it starts: the owner and a link."""


def back_up(location: str | Path, path: Path) -> Counts:
    """It takes no lock that a save waits for, and never migrates the database."""
    with closing(Database(location, create=False, upgrade=False)) as db, whole_file(path) as draft:
        if path.exists():
            raise UserError(f"{path} exists, and a backup never replaces a file. Name a new one.")
        with db.read() as session:
            version = stored_version(session.connection(), db.name)
            if version is None:
                raise UserError(f"{db.name} is empty, so there is nothing to copy.")
            if db.path:
                copy_sqlite(db.path, draft)
            else:
                # Alembic is slow to import.
                from annotate.store.migrations.upgrading import copy_postgresql

                copy_postgresql(session.connection(), draft, version)
        return _check_copy(draft, db.name)


@contextmanager
def upgraded_copy(source: str | Path) -> Iterator[Database]:
    """A backup, or a whole database, with this release's tables. It is left as it is itself."""
    original = database_url(source)
    if original.drivername == "sqlite" and not Path(original.database or "").is_file():
        raise UserError(f"There is no backup at {source}.")
    with draft_folder(Path(tempfile.gettempdir())) as folder:
        back_up(source, folder / "copy.db")
        with closing(Database(folder / "copy.db", scratch=True)) as copy:
            yield copy


def restore(source: str | Path, location: str | Path, *, keep_links: bool = False) -> Counts:
    """Copy a backup, or a whole database, into a new one: all of it, or nothing."""
    target = database_url(location)
    if target.drivername == "sqlite":
        _check_no_stray_log(Path(target.database or ""))
    with upgraded_copy(source) as copy:
        if not keep_links:
            with copy.write() as session:
                _end_links(session)
                # They may have been cancelled or finished since, and would be paid for again.
                under_way = update(Run).where(col(Run.state).in_(["queued", "running"]))
                session.exec(under_way.values(state="cancelled", message=_STOPPED))
        with closing(Database(location)) as db, copy.read() as reading, db.write() as writing:
            return _fill(reading.connection(), writing.connection(), db.name)


def _end_links(session: Session) -> None:
    """Any of them may have been revoked since, and so may an address for signing in."""
    session.exec(delete(Credential))
    session.exec(update(Member).values(links_from=NEVER))
    for crowd in session.exec(select(Crowd)).all():
        crowd.digest, crowd.replaced = secrets.token_hex(32), []
        crowd.expires_at = min(crowd.expires_at, time.time())
    text = "Restored from a backup, with its links and sign-ins ended"
    studies = session.exec(select(Study.id)).all()
    session.add_all(Event(study_id=study, action="study", text=text) for study in studies)


def _fill(source: Connection, target: Connection, name: str) -> Counts:
    lock_schema(target)
    tables = SQLModel.metadata.sorted_tables
    before = _count(target, tables)
    if any(before[table] for table in _SIGNS_OF_USE):
        raise UserError(
            f"{name} is in use, and a restore never overwrites. Name a new file or an empty "
            f"database with {option('db')}, and serve that one."
        )
    for table in reversed(tables):
        target.execute(table.delete())
    copy_rows(source, target, tables)
    if target.dialect.name == "postgresql":
        for table in tables:
            if (key := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, key.name)
                target.execute(select(func.setval(sequence, func.max(key))))
            target.exec_driver_sql(f'ANALYZE "{table.name}"')
    return _count(target, tables)


def _check_copy(draft: Path, name: str) -> Counts:
    with explained(name), create_engine(database_url(draft), poolclass=NullPool).begin() as copy:
        verdict = copy.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
        if verdict != "ok":
            cause = verdict.splitlines()[-1]
            raise UserError(f"{name} is damaged ({cause}). Restore an earlier backup.")
        return _count(copy, tables_in(copy))


def _check_no_stray_log(path: Path) -> None:
    log = path.with_name(f"{path.name}-wal")
    if log.exists() and not path.exists():
        raise UserError(
            f"{log} may hold the last labels of the database that was there, and a new database "
            f"would erase it. Move it beside that file, or name another path with {option('db')}."
        )


def _count(connection: Connection, tables: list[Table]) -> Counts:
    counting = select(func.count())
    return {t.name: connection.execute(counting.select_from(t)).scalar_one() for t in tables}
