"""The copies that the product makes of its database, and the erasures that must reach them."""

from typing import Any

from annotate.store.tables.columns import Row, json_field, time_field


class SafetyCopy(Row, table=True):
    """A backup made unasked: before an upgrade, or before a study was deleted."""

    __tablename__ = "safety_copy"

    path: str
    study: str = ""
    """The name of the deleted study, until it is recovered."""
    deleted_by: str = ""
    """A `Person.key`; empty for the command line."""
    created_at: float = time_field()


class Erasure(Row, table=True):
    """Finds an erased person again in a copy of the database, without saying who they were."""

    person_key: str = ""
    """Empty for an imported rater."""
    marks: list[list[Any]] = json_field(list)
    """Each a `studies.people.forgetting.Mark`."""
    notes: bool
    pseudonym: str
    unfinished: dict[str, Any] = json_field()
    """Empty once the copies and the database's own files are rewritten."""
    created_at: float = time_field()
