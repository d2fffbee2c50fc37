"""Find the backups that the product made unasked, so that an erasure can reach them."""

from glob import escape
from pathlib import Path

from sqlmodel import select

from annotate.store.database import Database
from annotate.store.tables.upkeep import SafetyCopy

BEFORE_DELETING = "before-deleting-"


def default_folder(db: Database) -> Path:
    """Beside a SQLite database, and else the working folder."""
    return db.path.parent if db.path else Path.cwd()


def safety_copies(db: Database) -> list[Path]:
    """Also by their names: release 0.2.0 recorded none, and a folder may have been moved.

    So one may be a copy of another database.
    """
    with db.read() as session:
        paths = {Path(path) for path in session.exec(select(SafetyCopy.path))}
    stem = escape(db.path.name if db.path else f"{db.url.database}.db")
    for pattern in (f"{BEFORE_DELETING}*.db", f"{stem}.version-[0-9]*.*-*[0-9]"):
        paths.update(default_folder(db).glob(pattern))
    return sorted({path.resolve() for path in paths if path.is_file()} - {db.path})
