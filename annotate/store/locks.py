"""PostgreSQL's advisory locks, held until the transaction ends.

SQLite needs none, since each of its write transactions is the only one.
"""

from sqlalchemy import Connection

# The first half of each lock's key. They spell "anSC" and "anST" in `pg_locks`.
_SCHEMA, _STUDY = 0x616E5343, 0x616E5354


def lock_schema(connection: Connection) -> None:
    """Of processes that start together, one makes or migrates the tables while the rest wait."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA}, 0)")


def lock_study(connection: Connection, study_id: int, *, alone: bool) -> None:
    """Claims and saves share a study; any other change has it `alone`.

    It is a transaction's first lock. A change to a study then meets no half-made save, whatever
    rows it touches and in whatever order, and the two cannot deadlock.
    """
    if connection.dialect.name == "postgresql":
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        connection.exec_driver_sql(f"SELECT {lock}({_STUDY}, {study_id:d})")
