"""The little that every part of a `Workspace` or a `Study` is given: who acts, and on what."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from annotate.api.feedback import Feedback

if TYPE_CHECKING:
    from annotate.stats.dataset import Dataset
    from annotate.store import Database
    from annotate.studies.access import Actor, OpenStudy
    from annotate.studies.erasure.erasing import Finished
    from annotate.studies.pseudonyms import Disguise

LOCAL_URL = "http://127.0.0.1:8501"


def _storage() -> Any:
    """Import the database's libraries on first use, since analysing a file needs none of them."""
    return import_module("annotate.api.storage")


class WorkspaceContext:
    """A database, and the person who acts on it."""

    def __init__(
        self,
        location: str,
        db: Database | None,
        actor: Actor | None,
        feedback: Feedback,
        make_study: Callable[[StudyContext], Any],
    ) -> None:
        self.location, self.feedback, self.make_study = location, feedback, make_study
        self.given_actor = actor
        """None for a command or a script, which acts as the owner."""
        self.open_db = db
        self.served_at = ""
        self.finished_erasures: Finished = ()

    @cached_property
    def actor(self) -> Actor:
        found: Actor = self.given_actor or _storage().COMMAND_LINE
        return found

    def open(self, *, create: bool) -> Database:
        """Open the database if need be, and finish any erasure that was interrupted."""
        if self.open_db is None:
            self.open_db = _storage().Database(self.location, create=create)
            self.finished_erasures = _storage().finish_interrupted(self.open_db, self.feedback)
            _storage().reread_old_replies(self.open_db, self.feedback.tell)
        return self.open_db

    def on(self, db: Database) -> WorkspaceContext:
        """The same person, on a database that is open already."""
        return WorkspaceContext(db.location, db, self.given_actor, self.feedback, self.make_study)

    def exists(self) -> bool:
        return self.open_db is not None or bool(_storage().exists(self.location))

    def require_owner(self) -> None:
        """Check the role for work that no layer below checks, since only commands reach it."""
        if self.given_actor is not None:
            _storage().check_owner(self.open(create=False), self.given_actor)

    def address(self, base_url: str | None) -> str:
        """The address at which people reach the app."""
        return base_url or os.environ.get("ANNOTATE_BASE_URL") or self.served_at or LOCAL_URL


@dataclass
class StudyContext:
    """One study of a workspace. Once opened, it stays the same study through a rename."""

    workspace: WorkspaceContext
    name: str
    id: int | None = None
    load: Callable[[OpenStudy], Dataset] | None = None
    """Lets the pages share one loaded dataset."""
    version: str | None = None

    def open(self) -> OpenStudy:
        db, actor = self.workspace.open(create=False), self.workspace.actor
        study: OpenStudy = _storage().open_by_id_or_name(db, actor, self.id, self.name)
        self.id, self.name = study.id, study.name
        if self.version is not None:
            study = _storage().open_version(study, self.version)
        return study

    def at(self, version: str | None) -> StudyContext:
        """The study as it was frozen under that name, to be read. None is the study as it is."""
        if version is None:
            return self
        frozen = replace(self, version=version)
        frozen.open()
        return frozen

    def enter(self) -> None:
        """Open the study for a caller, who is told what is wrong with its task."""
        _storage().enter(self.open(), self.workspace.feedback)

    def dataset(self) -> Dataset:
        found: Dataset = (self.load or _storage().load_dataset)(self.open())
        return found

    def disguise(self) -> Disguise:
        found: Disguise = _storage().disguise_of(self.open())
        return found
