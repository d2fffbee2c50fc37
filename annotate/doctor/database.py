"""Whether the database is whole, and whether it will keep what it is given."""

import os
import shutil
from collections.abc import Generator, Iterator
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlmodel import SQLModel

from annotate.doctor import Finding
from annotate.options import command
from annotate.runs.presence import live_workers
from annotate.store import Database
from annotate.store.engines import close_to_others, open_to_all
from annotate.store.schema import known_versions, stored_version
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.tallies import outdated_tallies, retally_study

LITTLE_SPACE = 500 * 2**20
_RESTORE = "Restore a backup into a new database."


def examine(db: Database, repair: bool) -> Generator[Finding, None, bool]:
    """Returns whether the database can be used. It writes only to `repair`, and never migrates."""
    if db.path and not db.path.exists():
        yield Finding("note", "Database", f"There is none at {db.name} yet.")
        return False
    with db.read() as session:
        connection = session.connection()
        version, latest = stored_version(connection, db.name), known_versions()[-1]
        if version is None:
            yield Finding("note", "Database", f"{db.name} is empty.")
            return False
        if db.path:
            faults = list(_sqlite_faults(connection, db.path))
            faults += _permissions(db.path, repair)
        else:
            faults = list(_postgresql_faults(connection))
        faults += _missing_columns(connection) if version == latest else []
        yield from faults
        if any(fault.status == "problem" for fault in faults):
            return False
        if version != latest:
            text = f"{db.name} is at version {version}. Any other command upgrades it to {latest}."
            yield Finding("warning", "Database", text)
            return False
        yield Finding("ok", "Database", f"{db.name} is at version {version}, the latest.")
        workers = len(live_workers(session))
    yield from _studies(db, repair)
    yield Finding("note", "Workers", f"{workers or 'None'} running.")
    return True


def _sqlite_faults(connection: Connection, path: Path) -> Iterator[Finding]:
    verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    if verdict != "ok":
        cause = verdict.splitlines()[-1]
        yield Finding("problem", "Database", f"It is damaged ({cause}). {_RESTORE}")
    elif orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        text = f"Rows of `{orphan[0]}` refer to a `{orphan[2]}` that is gone. {_RESTORE}"
        yield Finding("problem", "Database", text)
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        text = "This user cannot write to it, or to its folder. Change their owner or mode."
        yield Finding("problem", "Database", text)
    free = shutil.disk_usage(path.parent).free
    if free < max(LITTLE_SPACE, 2 * path.stat().st_size):
        text = f"{free / 2**20:,.0f} MB are free. Keep room for new labels and for a backup."
        yield Finding("warning", "Disk", text)


def _permissions(path: Path, repair: bool) -> Iterator[Finding]:
    if repair and open_to_all(path):
        close_to_others(path)
        if not open_to_all(path):
            yield Finding("ok", "Database", "Other users of this machine can no longer read it.")
    if open_to_all(path):
        repairing = command("doctor --repair", "workspace.doctor(repair=True)")
        text = f"Everyone on this machine can read it. As the file's owner, run {repairing}."
        yield Finding("warning", "Database", text)


def _postgresql_faults(connection: Connection) -> Iterator[Finding]:
    for setting in ("fsync", "synchronous_commit", "full_page_writes"):
        if connection.exec_driver_sql(f"SHOW {setting}").scalar_one() == "off":
            text = f"`{setting}` is off, so a crash can lose labels that were saved. Turn it on."
            yield Finding("warning", "PostgreSQL", text)
    if connection.exec_driver_sql("SHOW transaction_read_only").scalar_one() == "on":
        yield Finding("problem", "PostgreSQL", "It takes no writes. Connect to the primary.")


def _missing_columns(connection: Connection) -> list[Finding]:
    found = inspect(connection).get_multi_columns()
    stored = {(table, column["name"]) for (_, table), each in found.items() for column in each}
    return [
        Finding("problem", "Database", f"`{table.name}` lacks {', '.join(lost)}. {_RESTORE}")
        for table in SQLModel.metadata.sorted_tables
        if (lost := [c.name for c in table.columns if (table.name, c.name) not in stored])
    ]


def _studies(db: Database, repair: bool) -> Iterator[Finding]:
    for name in roles_by_study(db, COMMAND_LINE):
        study = open_study(db, COMMAND_LINE, name)
        with study.read() as session:
            wrong = sum(map(len, outdated_tallies(session, study).values()))
        if wrong and repair:
            with study.write() as session:
                retally_study(session, study)
            yield Finding("ok", f"Study {name}", f"Items counted again: {wrong:,}.")
        elif wrong:
            repairing = command("doctor --repair", "workspace.doctor(repair=True)")
            text = f"Items whose count of labels is off: {wrong:,}. Run {repairing}."
            yield Finding("problem", f"Study {name}", text)
        else:
            yield Finding("ok", f"Study {name}", "Each item's count of labels is right.")
