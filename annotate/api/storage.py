"""What a context needs from the database. It is imported when one is first opened."""

from contextlib import suppress
from pathlib import Path

from annotate.api.feedback import Feedback
from annotate.errors import StorageError
from annotate.judges.reading_rules import reread_old_replies
from annotate.store import Database
from annotate.store.engines import database_url
from annotate.store.upkeep.scrub import is_erasure_unfinished
from annotate.studies.access import (
    COMMAND_LINE,
    Actor,
    OpenStudy,
    open_study,
    reopen_study,
    require_owner,
)
from annotate.studies.datasets import load_dataset
from annotate.studies.erasure.erasing import Finished, finish_erasures
from annotate.studies.pseudonyms import disguise_of
from annotate.studies.versions import open_version
from annotate.tasks.places import place_warnings

__all__ = [
    "COMMAND_LINE",
    "Database",
    "disguise_of",
    "load_dataset",
    "open_version",
    "reread_old_replies",
]


def exists(location: str) -> bool:
    url = database_url(location)
    return url.drivername != "sqlite" or Path(url.database or "").exists()


def check_owner(db: Database, actor: Actor) -> None:
    with db.read() as session:
        require_owner(session, actor)


def open_by_id_or_name(db: Database, actor: Actor, id: int | None, name: str) -> OpenStudy:
    return reopen_study(db, actor, id) if id else open_study(db, actor, name)


def enter(study: OpenStudy, feedback: Feedback) -> None:
    """A recovered study may hold judges' replies that an earlier release misread."""
    if not study.version:
        reread_old_replies(study.db, feedback.tell, study.name)
    feedback.warn_of(place_warnings(study.task))


def finish_interrupted(db: Database, feedback: Feedback) -> Finished:
    """Finish the erasures that a killed process left, and say so."""
    finished: Finished = ()
    if is_erasure_unfinished(db):
        with suppress(StorageError):  # Where nothing can be written, a later start finishes.
            finished = finish_erasures(db)
    for _, erased in finished:
        if erased.scrubbed:
            feedback.tell(f"Finished the interrupted erasure of {erased.pseudonym}.")
        else:
            feedback.warn(f"An erasure is unfinished. {erased.report()[-1]}")
    return finished
