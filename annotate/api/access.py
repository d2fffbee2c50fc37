"""Who is acting, and the studies that they may open: the handles that pages hold and pass on."""

from annotate.stats.dataset import Dataset
from annotate.store import Database
from annotate.store.sql.locks import StudyBusyError, without_waiting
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
from annotate.studies.datasets import Kept, load_dataset
from annotate.studies.events import revision
from annotate.studies.labelling.desk import Mode, desk_id
from annotate.studies.lifecycle import archived_names
from annotate.studies.people.sign_in import actor_for, link_for_address, link_url, sign_out
from annotate.studies.pseudonyms import disguised, pseudonyms
from annotate.studies.versions import open_version

__all__ = [
    "REMOVED",
    "ROLES",
    "Actor",
    "CacheKey",
    "Database",
    "Dataset",
    "Kept",
    "Mode",
    "OpenStudy",
    "Role",
    "SignIns",
    "StudyBusyError",
    "archived_names",
    "cache_key",
    "card_data",
    "for_download",
    "is_researcher",
    "load_dataset",
    "open_study",
    "open_version",
    "reopen_study",
    "roles_by_study",
    "studies_of",
    "without_waiting",
]

CacheKey = tuple[str, int, int]
"""Which study it is, its number of changes, and its number of submissions."""


class SignIns:
    """Browsers' sign-ins to one database, each known by the token in its cookie."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def actor(self, token: str | None) -> Actor:
        """Return who holds a token, or raise SignedOutError."""
        return actor_for(self._db, token)

    def end(self, token: str | None) -> None:
        """Sign a browser out. Without a valid token, do nothing."""
        sign_out(self._db, token or "")

    def path_for(self, email: str) -> str:
        """Return a path that signs in, for a minute, whoever an identity provider vouched for."""
        return link_url("", link_for_address(self._db, email))


def card_data(study: OpenStudy, mode: Mode) -> dict[str, str]:
    """Return what the card is started with. `desk` names this person's outbox in the browser."""
    return {"study": study.name, "mode": mode, "desk": desk_id(study), "person": study.actor.name}


def is_researcher(db: Database, actor: Actor) -> bool:
    """Say whether someone is the owner, or a researcher in any study."""
    return actor.owner or "researcher" in roles_by_study(db, actor).values()


def cache_key(study: OpenStudy) -> CacheKey:
    """Return a key that differs whenever the study's items, ratings or settings do."""
    return revision(study)


def for_download(study: OpenStudy, dataset: Dataset) -> Dataset:
    """Replace people's names by pseudonyms. Pages show names, but downloads must not."""
    return disguised(dataset, pseudonyms(study))
