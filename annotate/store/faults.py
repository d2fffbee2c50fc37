"""Turn a driver's errors into messages that name the cause and the remedy."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from annotate.errors import StorageError, UserError

_NO_PERMISSION = "42501"
_TOO_LARGE = "54"


class DamagedError(StorageError):
    def __init__(self, database: str, cause: str) -> None:
        super().__init__(database, cause)
        self.args = (
            f"{database} is damaged, or is no database: {cause}. Check the path, or restore a "
            "backup to a new one.",
        )


@contextmanager
def explained(database: str) -> Iterator[None]:
    """A broken constraint or bad SQL is a fault of the code, and is left as it is."""
    try:
        yield
    except PoolTimeout as error:
        raise StorageError(database, "every connection to it stayed busy") from error
    except Exception as error:
        # Bulk reads and writes use the driver directly, so their errors come unwrapped.
        cause = error.orig if isinstance(error, DBAPIError) else error
        if explanation := cause and _explanation(database, cause):
            raise explanation from error
        raise


def _explanation(database: str, error: BaseException) -> UserError | None:
    driver = sqlite3 if isinstance(error, sqlite3.Error) else sys.modules.get("psycopg")
    if driver is None or not isinstance(error, driver.Error):
        return None
    words = str(error).strip().partition("\n")[0].rstrip(".")
    state = getattr(error, "sqlstate", None) or ""
    if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
        return DamagedError(database, words)
    if state == _NO_PERMISSION:
        return UserError(f"The database {database} says: {words}. Make this role its owner.")
    if isinstance(error, driver.DataError) or state.startswith(_TOO_LARGE):
        return UserError(f"The database cannot hold one of these values: {words}. Change it.")
    if isinstance(error, driver.IntegrityError | driver.ProgrammingError):
        return None
    return StorageError(database, words)
