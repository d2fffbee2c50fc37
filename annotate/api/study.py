"""A study: the methods of every subject, on one object."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from annotate.api.analysis import Analysis
from annotate.api.base import WorkspaceBase
from annotate.api.chat import Chat
from annotate.api.checklists import Checklists
from annotate.api.crowds import Crowds
from annotate.api.disguising import saved_in_disguise
from annotate.api.exports import Exports
from annotate.api.gold import Gold
from annotate.api.improving import Improving
from annotate.api.items import Items
from annotate.api.judges import Judges
from annotate.api.lifecycle import Lifecycle
from annotate.api.pairs import Pairs
from annotate.api.people import People
from annotate.api.practice import Practice
from annotate.api.review import Review
from annotate.api.rounds import Rounds
from annotate.api.sampling import Sampling
from annotate.api.settings import Settings
from annotate.api.stressing import Stressing
from annotate.api.traces import Traces

if TYPE_CHECKING:
    from annotate.stats.dataset import Dataset
    from annotate.studies.access import OpenStudy
    from annotate.studies.pseudonyms import Disguise


@saved_in_disguise
class Study(
    Analysis,
    Chat,
    Checklists,
    Crowds,
    Exports,
    Gold,
    Improving,
    Items,
    Judges,
    Lifecycle,
    Pairs,
    People,
    Practice,
    Review,
    Rounds,
    Sampling,
    Settings,
    Stressing,
    Traces,
):
    """One study of a `Workspace`. Each call sees the database as it is at that moment."""

    def __init__(
        self,
        workspace: WorkspaceBase,
        name: str,
        load: Callable[[OpenStudy], Dataset] | None = None,
    ) -> None:
        """`load` lets the pages share one loaded dataset."""
        super().__init__(workspace, name)
        self._load = load

    def dataset(self) -> Dataset:
        from annotate.studies.datasets import load_dataset

        return (self._load or load_dataset)(self.opened)

    def _disguise(self) -> Disguise:
        from annotate.studies.pseudonyms import disguise_of

        return disguise_of(self.opened)

    def __repr__(self) -> str:
        return f"<Study {self.name!r}>"
