"""Delete a study's rows from every table, as the foreign keys lead to them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, Connection, Table, UniqueConstraint, func, or_, select
from sqlmodel import SQLModel

Chosen = dict[Table, Any]
"""For each table that has some, the condition that picks its rows."""
FEW_ROWS = 500


def delete_study_rows(connection: Connection, study_id: int, name: str) -> None:
    """With the people who were in no other study. Another study's rows only lose their link."""
    tables = SQLModel.metadata.tables
    run, member, person = (tables[name] for name in ("run", "member", "person"))
    members = connection.scalars(select(member.c.person_id).filter_by(study_id=study_id)).all()
    _delete(connection, rows_of_study(study_id, name))
    # A later study of that name is not the one that these mean.
    connection.execute(run.update().filter_by(source=name).values(source=""))
    connection.execute(tables["credential"].update().filter_by(landing=name).values(landing=None))
    unknown = [~person.c.owner]
    for table in tables.values():
        for key in table.foreign_keys:
            if key.references(person) and table.name != "credential":
                unknown.append(~select(key.parent).where(key.parent == person.c.id).exists())
    for one in members:
        if connection.scalar(select(person.c.id).where(person.c.id == one, *unknown)):
            _delete(connection, _with_dependants({person: person.c.id == one}))


def rows_of_study(study_id: int, name: str) -> Chosen:
    study, run = SQLModel.metadata.tables["study"], SQLModel.metadata.tables["run"]
    # A run names its study, since it may be what creates it.
    return _with_dependants({study: study.c.id == study_id, run: run.c.study == name})


def _with_dependants(chosen: Chosen) -> Chosen:
    for table in SQLModel.metadata.sorted_tables:
        links = _links(table, chosen)
        if owning := _owning(links):
            chosen.setdefault(table, or_(*(links[column] for column in owning)))
    return chosen


def _links(table: Table, chosen: Chosen) -> dict[Column[Any], Any]:
    """For each column that can refer to a chosen row, the condition that it does."""
    return {
        key.parent: key.parent.in_(select(key.column).where(chosen[key.column.table]))
        for key in table.foreign_keys
        if key.column.table in chosen
    }


def _owning(links: Collection[Column[Any]]) -> set[Column[Any]]:
    """A row with a `study_id` is that study's. Any other goes with what it cannot be without."""
    return {c for c in links if c.name == "study_id"} or {c for c in links if not c.nullable}


def _delete(connection: Connection, chosen: Chosen) -> None:
    for table in SQLModel.metadata.sorted_tables:
        links = _links(table, chosen)
        for column in links.keys() - _owning(links):
            if column.nullable:
                connection.execute(table.update().where(links[column]).values({column: None}))
    for table in reversed(SQLModel.metadata.sorted_tables):
        if table in chosen:
            counting = select(func.count()).select_from(table).where(chosen[table])
            with _indexed_links(connection, table, connection.execute(counting).scalar_one()):
                connection.execute(table.delete().where(chosen[table]))


@contextmanager
def _indexed_links(connection: Connection, target: Table, rows: int) -> Iterator[None]:
    """For each deleted row, the database reads all of any table that links to it unindexed."""
    bare = [
        (table.name, key.parent.name)
        for table in (SQLModel.metadata.sorted_tables if rows > FEW_ROWS else ())
        for key in table.foreign_keys
        if key.references(target) and key.parent.name not in _first_columns(table)
    ]
    for n, (table, column) in enumerate(bare):
        connection.exec_driver_sql(f'CREATE INDEX deleting_{n} ON "{table}" ("{column}")')
    yield
    for n in range(len(bare)):
        connection.exec_driver_sql(f"DROP INDEX deleting_{n}")


def _first_columns(table: Table) -> set[str]:
    unique = [each for each in table.constraints if isinstance(each, UniqueConstraint)]
    indexes: list[Any] = [table.primary_key, *table.indexes, *unique]
    return {index.columns.keys()[0] for index in indexes}
