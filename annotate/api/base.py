"""What the methods of every subject can count on."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from inspect import isfunction
from pathlib import Path
from typing import TYPE_CHECKING, Self

from annotate.api.feedback import Feedback
from annotate.errors import StorageError
from annotate.options import as_keyword, spelled

if TYPE_CHECKING:
    from annotate.api.study import Study
    from annotate.api.workspace import Workspace
    from annotate.store import Database
    from annotate.studies.access import Actor, OpenStudy
    from annotate.studies.people.erasure import Finished

LOCAL_URL = "http://127.0.0.1:8501"


class Subject:
    """The messages of its public methods name keywords, unless a command or a page called."""

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if isfunction(method) and not name.startswith("_"):
                setattr(cls, name, spelled(as_keyword)(method))


class WorkspaceBase(Subject):
    def __init__(
        self,
        database: Database | str | Path,
        actor: Actor | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        """A path or a URL is opened on first use. Without an `actor`, it acts as the owner."""
        self._location = str(database) if isinstance(database, str | Path) else database.location
        self._db = None if isinstance(database, str | Path) else database
        self._actor, self._served_at = actor, ""
        self.feedback = feedback or Feedback()
        self._finished: Finished = ()

    @cached_property
    def actor(self) -> Actor:
        from annotate.studies.access import COMMAND_LINE

        return self._actor or COMMAND_LINE

    @property
    def db(self) -> Database:
        return self._open(create=False)

    def _open(self, *, create: bool) -> Database:
        from annotate.store import Database

        if self._db is None:
            self._db = Database(self._location, create=create)
            self._finish_erasures(self._db)
        return self._db

    def _finish_erasures(self, db: Database) -> None:
        from annotate.store.upkeep.scrub import is_erasure_unfinished

        if not is_erasure_unfinished(db):
            return
        from annotate.studies.people.erasure import finish_erasures

        with suppress(StorageError):  # Where nothing can be written, a later start finishes.
            self._finished = finish_erasures(db)
        for _, erased in self._finished:
            if erased.scrubbed:
                self.feedback.tell(f"Finished the interrupted erasure of {erased.pseudonym}.")
            else:
                self.feedback.warn(f"An erasure is unfinished. {erased.report()[-1]}")

    def _exists(self) -> bool:
        from annotate.store.engines import database_url

        if self._db:
            return True
        url = database_url(self._location)
        return url.drivername != "sqlite" or Path(url.database or "").exists()

    def study(self, name: str) -> Study:
        """The study of this name, for one of its researchers."""
        from annotate.api.study import Study
        from annotate.studies.access import open_study
        from annotate.tasks.places import place_warnings

        opened = open_study(self.db, self.actor, name)
        self.feedback.warn_of(place_warnings(opened.task))
        return Study(self, opened.name)._bound_to(opened)

    def studies(self) -> list[str]:
        """The names of the studies that this person is a researcher in, oldest first."""
        from annotate.studies.access import roles_by_study

        roles = roles_by_study(self.db, self.actor)
        return [name for name, role in roles.items() if role == "researcher"]

    def _require_owner(self) -> None:
        """For what no layer below checks, since only commands could reach it."""
        if self._actor is None:
            return
        from annotate.studies.access import require_owner

        with self.db.read() as session:
            require_owner(session, self._actor)

    def _address(self, base_url: str | None) -> str:
        """At which people reach the app."""
        return base_url or os.environ.get("ANNOTATE_BASE_URL") or self._served_at or LOCAL_URL

    def close(self) -> None:
        """Let go of the database's connections. A later call opens them again."""
        if self._db:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class StudyBase(Subject):
    def __init__(self, workspace: WorkspaceBase, name: str) -> None:
        self.workspace: Workspace = workspace  # type: ignore[assignment]
        self.name = name
        self.feedback = workspace.feedback
        self._id: int | None = None

    def _bound_to(self, study: OpenStudy) -> Self:
        self._id, self.name = study.id, study.name
        return self

    @property
    def opened(self) -> OpenStudy:
        """The study as it is now, for the layers below. The role is checked each time.

        It stays the same study through a rename, and is never another that takes its name.
        """
        from annotate.studies.access import open_study, reopen_study

        db, actor = self.workspace.db, self.workspace.actor
        study = reopen_study(db, actor, self._id) if self._id else open_study(db, actor, self.name)
        self._bound_to(study)
        return study
