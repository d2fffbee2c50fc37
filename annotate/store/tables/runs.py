"""Runs of model calls, the workers that make them, and the models that they may use."""

from typing import Any

from sqlalchemy import BigInteger, Index, UniqueConstraint, false
from sqlmodel import Field, SQLModel

from annotate.store.tables.columns import Row, json_field, time_field


class Run(Row, table=True):
    kind: str
    title: str
    study: str = Field(index=True)
    """By name, since a run may be what creates its study."""
    source: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """The name of the study that its prompts or openers came from, if they did."""
    person_id: int | None = Field(default=None, foreign_key="person.id")
    """Who started it; None for the command line."""
    parameters: dict[str, Any] = json_field()
    fingerprint: str = Field(index=True)
    """The same for equal jobs."""
    limits: dict[str, Any] = json_field()
    listed: bool = True
    state: str = Field(default="queued", index=True)
    """`queued` or `running`; then `done`, or a resumable `cancelled`, `paused`, `capped` or
    `failed`."""
    message: str = ""
    queue: str = ""
    attempt: str = ""
    """Random, and new with each resumption: work from an earlier attempt stops."""
    finisher: int | None = None
    """The lane that took on the finishing step."""
    lanes: dict[str, Any] = json_field(server_default="{}")
    """For each lane of this attempt, by its number: the worker that has it, or "" once it ended."""
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    tokens: int = Field(default=0, sa_type=BigInteger)
    spent: float = 0.0
    reused: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    """Replies that it took from earlier runs. `calls` and `spent` leave them out."""
    arrivals: dict[str, Any] = json_field(server_default="{}")
    """Its wave and its line of history in each study that it added to."""
    created_at: float = time_field()
    updated_at: float = time_field()


class RunUnit(Row, table=True):
    __tablename__ = "run_unit"
    __table_args__ = (
        UniqueConstraint("run_id", "key"),
        Index("ix_run_unit_state", "run_id", "state", "id"),
        Index("ix_run_unit_delivered", "run_id", "delivered", "state"),
    )

    run_id: int = Field(foreign_key="run.id")
    key: str
    payload: dict[str, Any] = json_field()
    state: str = "pending"
    """`pending`, or `next` to go before those; then `working`; then `succeeded` or `failed`."""
    lane: int | None = None
    result: dict[str, Any] = json_field()
    cause: str = ""
    message: str = ""
    raw: str = ""
    streamed: str = ""
    """A streamed reply, as far as it has come."""
    delivered: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """What it made is in its study."""


class RunCall(SQLModel, table=True):
    """A model's reply, kept so that it is never paid for twice."""

    __tablename__ = "run_call"

    unit_id: int = Field(foreign_key="run_unit.id", primary_key=True)
    key: str = Field(primary_key=True)
    text: str
    ending: str
    input_tokens: int
    output_tokens: int
    cost: float | None
    extras: dict[str, Any] = json_field(server_default="{}")
    """The reply's other fields."""
    digest: str | None = Field(default=None, index=True)
    """Of the call, by which a later run finds it. Release 0.1.0 kept none."""
    origin: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """Random, and the same in each unit that reused the reply."""
    unusable: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """The unit could make nothing of it."""


class Worker(SQLModel, table=True):
    id: str = Field(primary_key=True)
    host: str
    pid: int
    queue: str
    """The one queue that it serves; empty for all of them."""
    seen_at: float = time_field()


class Endpoint(Row, table=True):
    """A model that the owner has set up for every researcher."""

    name: str = Field(unique=True)
    model: dict[str, Any] = json_field()
    """A `llm.models.Model`: it names the variable that holds a key, and never holds the key."""
    created_at: float = time_field()
