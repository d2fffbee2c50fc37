"""Rename, archive and delete a study."""

import itertools
import re
import time
from pathlib import Path

from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.options import command
from annotate.store import Database
from annotate.store.tables.people import Credential
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Study
from annotate.store.tables.upkeep import SafetyCopy
from annotate.store.upkeep.backups import back_up
from annotate.store.upkeep.deleting import delete_study_rows
from annotate.store.upkeep.safety_copies import BEFORE_DELETING, default_folder
from annotate.studies.access import OpenStudy
from annotate.studies.events import record
from annotate.studies.people.identity import key_of
from annotate.studies.people.members import check_name


def rename(study: OpenStudy, name: str, reason: str = "") -> None:
    """Links, runs and answers that wait in a browser all follow."""
    check_name(name, "A study's name")
    with study.write() as session:
        row = _row(session, study)
        if name == row.name:
            raise UserError(f"The study is already called {name!r}.")
        check_free_name(session, name)
        _check_idle(session, row.name, "renamed")
        for run in session.exec(select(Run).filter_by(study=row.name)).all():
            run.study, run.parameters = name, run.parameters | {"study": name}
            # The old one would match a job of a later study with the old name.
            run.fingerprint = f"renamed-{run.id}"
        session.exec(update(Run).filter_by(source=row.name).values(source=name))
        session.exec(update(Credential).filter_by(landing=row.name).values(landing=name))
        record(session, study, "study", f"Renamed from {row.name} to {name}", reason=reason)
        row.name = name


def check_free_name(session: Session, name: str) -> None:
    if session.exec(select(Study.id).where(Study.name == name)).first() is not None:
        raise UserError(f"There is already a study called {name!r}. Choose another name.")
    if session.exec(select(Run.id).where(Run.study == name, Run.state != "done")).first():
        raise UserError(f"An unfinished run makes a study {name!r}. Choose another name.")


def set_archived(study: OpenStudy, archived: bool, reason: str = "") -> bool:
    """An archived study hands out no items, and leaves the menus. False if it was so already."""
    with study.write() as session:
        row = _row(session, study)
        if row.archived == archived:
            return False
        row.archived = archived
        done = "Archived" if archived else "Taken out of the archive"
        record(session, study, "study", done, reason=reason)
    return True


def archived_names(db: Database) -> set[str]:
    with db.read() as session:
        return set(session.exec(select(Study.name).where(col(Study.archived))))


def delete(study: OpenStudy, typed: str, backup: Path | None = None, reason: str = "") -> Path:
    """Back up the whole database, then delete the study. Returns where the backup is."""
    if typed != study.name:
        raise UserError(f"To delete the study, type its name, {study.name!r}. Nothing was deleted.")
    path = _backup_path(study, backup)
    with study.write() as session:
        _check_idle(session, _row(session, study).name, "deleted")
        # The history goes with the study, so this line is for the backup to hold.
        record(session, study, "study", "Asked for the study to be deleted", reason=reason)
    with study.write() as session:
        _check_idle(session, _row(session, study).name, "deleted")
        back_up(study.db.location, path)  # Under the study's lock, so that it lacks no label.
        who = key_of(session, study.actor)
        session.add(SafetyCopy(path=str(path.resolve()), study=study.name, deleted_by=who))
        delete_study_rows(session.connection(), study.id, study.name)
    return path


def _backup_path(study: OpenStudy, given: Path | None) -> Path:
    place = given or default_folder(study.db)
    if not place.is_dir():
        return place.absolute()
    name = re.sub(r"[^\w-]+", "-", study.name, flags=re.ASCII)[:60]
    stem = f"{BEFORE_DELETING}{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (place / f"{stem}{f'-{n}' * (n > 1)}.db" for n in itertools.count(1))
    return next(path for path in paths if not path.exists()).absolute()


def _row(session: Session, study: OpenStudy) -> Study:
    row = session.get(Study, study.id)
    if row is None or (row.name, row.secret) != (study.name, study.secret):
        raise UserError(f"The study {study.name!r} has just been renamed or deleted.")
    return row


def _check_idle(session: Session, name: str, done: str) -> None:
    active = select(Run.id).where(Run.study == name, col(Run.state).in_(["queued", "running"]))
    if (run := session.exec(active).first()) is not None:
        cancel = command(f"runs cancel {run}", f"workspace.run({run}).cancel()")
        raise UserError(
            f"The study cannot be {done} while run {run} works on it. Wait for it, or cancel it "
            f"on the Runs page or with {cancel}."
        )
