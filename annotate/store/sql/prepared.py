"""Statements that run for every label: compiled once, then handed straight to the driver.

Building, caching and wrapping a statement costs SQLAlchemy many times what a lookup by index costs
the database, and one process serves every annotator. Rows come back as the driver's own tuples, so
cast JSON to text, and expect SQLite's 0 and 1 for a boolean.

Use `Prepared` only where `benchmarks.sql_plumbing` shows that it pays.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from sqlalchemy import BindParameter, ClauseElement, Dialect, Select, bindparam, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.pool import PoolProxiedConnection
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlmodel import Session


class Prepared:
    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, session: Session, **values: Any) -> list[Any]:
        return self.rows_on(*_connection_of(session), values)

    def rows_on(
        self, connection: PoolProxiedConnection, dialect: Dialect, values: Mapping[str, Any]
    ) -> list[Any]:
        sql, constants = self._compile(dialect)
        with closing(connection.cursor()) as cursor:
            cursor.execute(sql, constants | _for_driver(dialect, values))
            return list(cursor.fetchall())

    def first(self, session: Session, **values: Any) -> Any:
        return next(iter(self.rows(session, **values)), None)

    def column(self, session: Session, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(session, **values)]

    def run(self, session: Session, **values: Any) -> None:
        self.run_each(session, [values])

    def run_each(self, session: Session, rows: Iterable[Mapping[str, Any]]) -> None:
        connection, dialect = _connection_of(session)
        sql, constants = self._compile(dialect)
        values = [constants | _for_driver(dialect, row) for row in rows]
        with closing(connection.cursor()) as cursor:
            if len(values) == 1:
                cursor.execute(sql, values[0])
            elif values:
                cursor.executemany(sql, values)

    def _compile(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        if dialect.name not in self._compiled:
            style = "named" if dialect.name == "sqlite" else "pyformat"
            by_name = type(dialect)(paramstyle=style)  # type: ignore[call-arg]
            compiled: Any = self._statement.compile(dialect=by_name)
            names = compiled.bind_names.items()
            constants = {name: bind.value for bind, name in names if not bind.required}
            self._compiled[dialect.name] = compiled.string, constants
        return self._compiled[dialect.name]


def given(name: str) -> BindParameter[Any]:
    """A value that is given each time the statement runs."""
    return bindparam(name, required=True)


def among(value: Any, name: str) -> Any:
    """`value` is in the list given as `name`. The SQL is the same for a list of any length."""
    return _Among(value, given(name))


def none(query: Select[*tuple[Any, ...]]) -> Any:
    """`NOT EXISTS`, as one lookup for each outer row.

    PostgreSQL makes a join of `NOT EXISTS`, which may read all that a person ever answered.
    """
    return query.limit(literal_column("1")).scalar_subquery().is_(None)


def sorted_last(number: Any) -> Any:
    """For `order_by`: find the rows first, and then sort them.

    Given a bare id, PostgreSQL may walk the whole table in the order of its primary key.
    """
    return number + literal_column("0")


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    value, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({value} IN (SELECT value FROM json_each({values})))"
    return f"({value} = ANY({values}))"


def _connection_of(session: Session) -> tuple[PoolProxiedConnection, Dialect]:
    session.flush()
    connection = session.connection()
    return connection.connection, connection.dialect


def _for_driver(dialect: Dialect, values: Mapping[str, Any]) -> dict[str, Any]:
    if dialect.name != "sqlite":
        return dict(values)
    return {name: json.dumps(v) if isinstance(v, list) else v for name, v in values.items()}
