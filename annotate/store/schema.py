"""Which version a database's tables have."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from annotate.errors import UserError
from annotate.options import option
from annotate.store.tables import chat, people, review, runs, studies, upkeep, versions  # noqa: F401

MIGRATIONS = Path(__file__).parent / "migrations"
# Alembic's own table, under a name that no other program's database has.
VERSION = Table("annotate_version", MetaData(), Column("version_num", String(32), primary_key=True))


def tables_in(connection: Connection) -> list[Table]:
    """As they are at its own version, which may be older than the table models."""
    found = MetaData()
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != VERSION.name]


def known_versions() -> list[str]:
    """Oldest first. They are read from the file names, since Alembic is slow to import."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_version(connection: Connection, database: str) -> str | None:
    """None for an empty database. Another program's, or a newer release's, is refused."""
    names = inspect(connection).get_table_names()
    if not names:
        return None
    version = connection.scalar(select(VERSION.c.version_num)) if VERSION.name in names else None
    if version is None:
        raise UserError(
            f"{database} holds another program's tables, such as {names[0]!r}, and was left as "
            f"it is. Name a new file or an empty database with {option('db')}."
        )
    if version not in known_versions():
        raise UserError(
            f"{database} is from a newer release of intent-annotate, and was left as it is. Its "
            f"tables are at version {version}, and this release knows up to "
            f"{known_versions()[-1]}. Upgrade intent-annotate to open it."
        )
    return str(version)
