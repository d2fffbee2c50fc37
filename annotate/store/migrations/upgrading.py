"""Run the migrations that a database lacks: all of them, or none."""

import logging
import stat
import time
from pathlib import Path
from pkgutil import resolve_name

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, Engine, NullPool, create_engine, insert

from annotate.errors import UserError
from annotate.store import schema
from annotate.store.engines import close_to_others, database_url
from annotate.store.snapshots import copy_rows, copy_sqlite, whole_file
from annotate.store.sql.locks import lock_schema
from annotate.store.tables.upkeep import SafetyCopy

RECOUNT = "annotate.studies.tallies:retally_all"
"""Brings derived columns up to date. It needs the latest tables, so no migration calls it."""


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(schema.MIGRATIONS).replace("%", "%%"))
    return config


def migrate(connection: Connection, version: str = "head") -> None:
    command.upgrade(alembic_config(connection), version)


def upgrade(writer: Engine, database: str, *, scratch: bool = False) -> None:
    """Unless it is itself a `scratch` copy, the database is first backed up."""
    is_sqlite = writer.name == "sqlite"
    with writer.connect() as connection:
        connection.detach()  # its settings change, so it never goes back to the pool
        if is_sqlite:
            # SQLite alters a table by rebuilding it, which its foreign keys would forbid.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        with connection.begin():
            lock_schema(connection)
            version, latest = schema.stored_version(connection, database), schema.known_versions()
            if version == latest[-1]:
                return  # another process was first
            backup = _back_up(writer, database, version) if version and not scratch else None
            if backup:
                news = f"Upgrading {database} from version {version} to {latest[-1]}."
                logging.getLogger(__name__).warning("%s A backup is at %s.", news, backup)
            migrate(connection)
            resolve_name(RECOUNT)(connection)
            if backup:
                connection.execute(insert(SafetyCopy).values(path=str(backup)))
            if is_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise UserError(
                    f"Upgrading {database} would leave rows that refer to nothing, so it was "
                    "left as it is. `annotate doctor` says more."
                )
    # Until 0.2.0 a new file was readable by all. One that all may write was shared on purpose.
    path = Path(writer.url.database or "")
    if is_sqlite and (version or "") <= "0008" and not path.stat().st_mode & stat.S_IWOTH:
        close_to_others(path)


def copy_postgresql(source: Connection, draft: Path, version: str) -> None:
    """Into a SQLite file with the tables of that version."""
    with create_engine(database_url(draft), poolclass=NullPool).begin() as target:
        migrate(target, version)
        copy_rows(source, target, schema.tables_in(target))


def _back_up(writer: Engine, database: str, version: str) -> Path:
    """Beside a SQLite file, and else in the working folder. The caller holds the schema's lock."""
    name = (writer.url.database or "annotate") + ".db" * (writer.name != "sqlite")
    backup = Path(f"{name}.version-{version}.{time.strftime('%Y%m%d-%H%M%S')}").absolute()
    try:
        with whole_file(backup) as draft:
            if writer.name == "sqlite":
                copy_sqlite(Path(name), draft)
            else:
                with writer.connect().execution_options(
                    isolation_level="REPEATABLE READ"
                ) as source:
                    copy_postgresql(source, draft, version)
    except UserError as error:
        raise UserError(f"{database} was not upgraded, since its backup failed. {error}") from None
    return backup
