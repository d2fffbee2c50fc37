"""`Workspace` and `Study`: every part's methods, on one object each."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from annotate.api.context import WorkspaceContext
from annotate.api.feedback import Feedback
from annotate.api.parts import Composed, StudyPart, WorkspacePart
from annotate.options import as_keyword, spelled
from annotate.registry import benchmarks

STUDY_PARTS = (
    "annotate.api.study_analysis:StudyAnalysis",
    "annotate.api.certifying:Certifying",
    "annotate.api.crowds:Crowds",
    "annotate.api.exports:Exports",
    "annotate.api.gold:Gold",
    "annotate.api.improving:Improving",
    "annotate.api.items:Items",
    "annotate.api.judges:Judges",
    "annotate.api.lifecycle:Lifecycle",
    "annotate.api.people:People",
    "annotate.api.practice:Practice",
    "annotate.api.review:Review",
    "annotate.api.rounds:Rounds",
    "annotate.api.sampling:Sampling",
    "annotate.api.settings:Settings",
    "annotate.api.stressing:Stressing",
    "annotate.api.tuning:Tuning",
    "annotate.api.versions:Versions",
)
WORKSPACE_PARTS = (
    "annotate.api.importing:Importing",
    "annotate.api.installation:Installation",
    "annotate.api.lifecycle:Backups",
    "annotate.api.models:Models",
    "annotate.api.serving:Serving",
    "annotate.api.settings:Overview",
    "annotate.api.runs:Runs",
    "annotate.api.sources:Sources",
)

if TYPE_CHECKING:
    from annotate.api.certifying import Certifying
    from annotate.api.crowds import Crowds
    from annotate.api.exports import Exports
    from annotate.api.gold import Gold
    from annotate.api.importing import Importing
    from annotate.api.improving import Improving
    from annotate.api.installation import Installation
    from annotate.api.items import Items
    from annotate.api.judges import Judges
    from annotate.api.lifecycle import Backups, Lifecycle
    from annotate.api.models import Models
    from annotate.api.people import People
    from annotate.api.practice import Practice
    from annotate.api.review import Review
    from annotate.api.rounds import Rounds
    from annotate.api.runs import Runs
    from annotate.api.sampling import Sampling
    from annotate.api.serving import Serving
    from annotate.api.settings import Overview, Settings
    from annotate.api.sources import Sources
    from annotate.api.stressing import Stressing
    from annotate.api.study_analysis import StudyAnalysis
    from annotate.api.tuning import Tuning
    from annotate.api.versions import Versions
    from annotate.store import Database
    from annotate.studies.access import Actor

    # A type checker cannot follow parts that load on demand, and so sees them as base classes.
    class _Study(
        StudyAnalysis,
        Certifying,
        Crowds,
        Exports,
        Gold,
        Improving,
        Items,
        Judges,
        Lifecycle,
        People,
        Practice,
        Review,
        Rounds,
        Sampling,
        Settings,
        Stressing,
        Tuning,
        Versions,
    ): ...

    class _Workspace(
        Importing, Installation, Serving, Backups, Models, Overview, Runs, Sources
    ): ...

else:

    class _Whole(metaclass=Composed):
        def __getattr__(self, name: str) -> Any:
            found = getattr(type(self), name)
            return found.__get__(self)

        def __dir__(self) -> list[str]:
            return sorted({*dir(type(self)), *vars(self)})

    class _Study(_Whole, StudyPart): ...

    class _Workspace(_Whole, WorkspacePart): ...


class Study(_Study):
    """One study of a `Workspace`. Each call sees the database as it is at that moment.

    Get one from `workspace.study(name)`. It stays the same study through a rename.
    """

    @staticmethod
    def _parts() -> tuple[str, ...]:
        return (*STUDY_PARTS, *(part for each in benchmarks() for part in each.study_parts))

    @property
    def workspace(self) -> Workspace:
        """The workspace that it is in."""
        workspace = Workspace.__new__(Workspace)
        workspace.context = self.context.workspace
        return workspace

    def __repr__(self) -> str:
        return f"<Study {self.name!r}>"


class Workspace(_Workspace):
    """A database of studies, as one person may use it. `annotate.connect` gives one.

    Args:
        database: A SQLite file or a `postgresql://` URL, which is opened on first use.
        actor: Whose role every call checks. Without one, it acts as the owner.
        feedback: Where progress and warnings go. By default, to Python's warnings.
    """

    def __init__(
        self,
        database: Database | str | Path,
        actor: Actor | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        db = None if isinstance(database, str | Path) else database
        location = db.location if db else str(database)
        self.context = WorkspaceContext(location, db, actor, feedback or Feedback(), Study)

    @staticmethod
    def _parts() -> tuple[str, ...]:
        added = (part for each in benchmarks() for part in each.workspace_parts)
        return (*WORKSPACE_PARTS, *added)

    def study(self, name: str) -> Study:
        """Open a study, for one of its researchers.

        Args:
            name: The study's name.
        """
        study: Study = self._study(name)
        return study

    def close(self) -> None:
        """Let go of the database's connections. A later call opens them again."""
        if self.context.open_db:
            self.context.open_db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        db = self.context.open_db
        return f"<Workspace {db.name!r}>" if db else "<Workspace>"


@spelled(as_keyword)
def connect(db: str | Path = "annotate.db") -> Workspace:
    """Open a database of studies. A new one gets its tables.

    Whoever can open the database can read all of it, so this acts as its owner.

    Args:
        db: A SQLite file or a `postgresql://` URL.

    Example:
        >>> annotate.connect("new.db").studies()
        []
    """
    workspace = Workspace(db)
    workspace.context.open(create=True)
    return workspace
