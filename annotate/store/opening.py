"""Create a database's tables, or bring them up to this release's, as it is opened."""

from sqlalchemy import Connection, Engine
from sqlmodel import SQLModel

from annotate.errors import UserError
from annotate.store.engines import MARK_AS_ZEROED, use_write_ahead_log
from annotate.store.schema import VERSION, known_versions, stored_version
from annotate.store.sql.locks import lock_schema


def prepare(reader: Engine, writer: Engine, database: str, *, scratch: bool = False) -> None:
    """Nothing is written before the database is known to be ours."""
    latest = known_versions()[-1]
    with reader.connect() as connection:
        version = stored_version(connection, database)
        _check_encoding(connection, database)
    if reader.name == "sqlite":
        use_write_ahead_log(writer)
    if version is None:
        version = _create(writer, database, latest)
    if version != latest:
        # Alembic is slow to import.
        from annotate.store.migrations.upgrading import upgrade

        upgrade(writer, database, scratch=scratch)


def _create(writer: Engine, database: str, latest: str) -> str:
    with writer.begin() as connection:
        lock_schema(connection)
        if made_meanwhile := stored_version(connection, database):
            return made_meanwhile
        SQLModel.metadata.create_all(connection, checkfirst=False)
        VERSION.create(connection)
        connection.execute(VERSION.insert(), {"version_num": latest})
        if writer.name == "sqlite":
            connection.exec_driver_sql(MARK_AS_ZEROED)
    return latest


def _check_encoding(connection: Connection, database: str) -> None:
    if connection.dialect.name == "postgresql":
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise UserError(
                f"{database} has the encoding {encoding}, which cannot hold all text. Make one "
                "with `createdb --encoding=UTF8 --locale=C.UTF-8 --template=template0`."
            )
