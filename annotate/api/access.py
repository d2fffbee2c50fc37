"""Who is acting, and the studies that they may open: the handles that pages hold and pass on."""

from annotate.stats.dataset import Dataset
from annotate.store import Database
from annotate.studies.access import (
    REMOVED,
    ROLES,
    Actor,
    OpenStudy,
    Role,
    open_study,
    reopen_study,
    roles_by_study,
    studies_of,
)
from annotate.studies.datasets import load_dataset
from annotate.studies.history.events import revision
from annotate.studies.labelling.desk import Mode
from annotate.studies.lifecycle import archived_names
from annotate.studies.pseudonyms import disguised, pseudonyms

__all__ = [
    "REMOVED",
    "ROLES",
    "Actor",
    "CacheKey",
    "Database",
    "Dataset",
    "Mode",
    "OpenStudy",
    "Role",
    "archived_names",
    "cache_key",
    "for_download",
    "is_researcher",
    "load_dataset",
    "open_study",
    "reopen_study",
    "roles_by_study",
    "studies_of",
]

CacheKey = tuple[str, int, int]
"""Which study it is, its number of changes, and its number of submissions."""


def is_researcher(db: Database, actor: Actor) -> bool:
    """Say whether someone is the owner, or a researcher in any study."""
    return actor.owner or "researcher" in roles_by_study(db, actor).values()


def cache_key(study: OpenStudy) -> CacheKey:
    """Return a key that differs whenever the study's items, ratings or settings do."""
    return revision(study)


def for_download(study: OpenStudy, dataset: Dataset) -> Dataset:
    """Replace people's names by pseudonyms. Pages show names, but downloads must not."""
    return disguised(dataset, pseudonyms(study))
