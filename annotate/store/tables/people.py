"""People, their roles in studies, and what lets them sign in."""

import secrets
from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel

from annotate.store.tables.columns import Row, json_field, time_field

NEVER = 2.0**40
"""A time after any other."""


class Person(Row, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    name: str = Field(index=True)
    """Two people in different studies may share it."""
    key: str = Field(default_factory=lambda: secrets.token_hex(16), unique=True)
    """Says who they are in a backup too, where their id may differ."""
    owner: bool = False
    """Runs the installation: a researcher in every study."""
    email: str | None = Field(default=None, unique=True)
    """For OIDC sign-in, in lower case."""
    created_at: float = time_field()


class Credential(SQLModel, table=True):
    """A sign-in link, or a browser's sign-in. Revoking deletes the row."""

    digest: str = Field(primary_key=True)
    """SHA-256 of the token, which is never stored."""
    kind: str
    """`link` or `sign_in`."""
    person_id: int = Field(foreign_key="person.id", index=True)
    study_id: int | None = Field(default=None, foreign_key="study.id")
    """The one study that it opens; None for all of the person's studies."""
    landing: str | None = None
    """The name of the study that a link shows first."""
    expires_at: float
    created_at: float = time_field()


class Member(Row, table=True):
    __table_args__ = (UniqueConstraint("person_id", "study_id"),)

    study_id: int = Field(foreign_key="study.id", index=True)
    person_id: int = Field(foreign_key="person.id")
    rater_id: int = Field(foreign_key="rater.id", unique=True)
    role: str
    """`annotator`, `adjudicator` or `researcher`; `removed` keeps their work and ends access."""
    links_from: float = Field(default=0.0, sa_column_kwargs={"server_default": "0"})
    """A credential for all the person's studies opens this one only if it is at least this new.
    Revoking sets it to NEVER, which leaves their other studies alone."""
    desk: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """The name of their outbox in the browser, kept here once `person_id` has changed."""
    paused: bool = False
    consented_at: float | None = None
    """When they accepted the present consent text."""
    guidelines_seen: int = 0
    """The task version whose guidelines they last accepted."""
    qualified: bool | None = None
    """None until they finish the qualification round."""
    preferences: dict[str, Any] = json_field()
    """A `studies.settings.Preferences`."""
    crowd_id: int | None = Field(default=None, foreign_key="crowd.id")
    participant: dict[str, Any] = json_field()
    """What the crowd platform sent: `id`, `study` and `session`."""
    done: int = 0
    """Items answered on the card, check items included."""
    cursor: float = 0.0
    """No open item before this position is left for them, as of `cursor_revision`."""
    cursor_revision: int = -1
    created_at: float = time_field()


class Crowd(Row, table=True):
    """One link that many participants join a study through."""

    study_id: int = Field(foreign_key="study.id", index=True)
    digest: str = Field(unique=True)
    replaced: list[str] = Field(
        default_factory=list, sa_type=JSON, sa_column_kwargs={"server_default": "[]"}
    )
    """The digests of its earlier links, which admit no newcomer."""
    participants: int
    items_each: int
    completion_code: str
    screened_out_code: str = ""
    """For those who miss the pass mark."""
    expires_at: float
    created_at: float = time_field()
