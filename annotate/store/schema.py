"""Create the tables of a new database."""

from sqlalchemy import Engine
from sqlmodel import SQLModel

from annotate.store import people_tables, run_tables, tables  # noqa: F401  (they register tables)


def prepare(engine: Engine) -> None:
    SQLModel.metadata.create_all(engine)
