"""Studies, their items, and every answer to them.

Table models skip validation: write ratings through `studies.submissions`, which checks them.
"""

from typing import Any

from sqlalchemy import BigInteger, Index, UniqueConstraint, and_, false, or_, text
from sqlmodel import Field, SQLModel, col

from annotate.store.tables.columns import Row, json_field, time_field


def _flag() -> Any:
    return Field(default=False, sa_column_kwargs={"server_default": false()})


def _number(default: int) -> Any:
    return Field(default=default, sa_column_kwargs={"server_default": str(default)})


class Study(Row, table=True):
    # Pages and open tabs know a study by its id, so a deleted study's is never given again.
    __table_args__ = ({"sqlite_autoincrement": True},)

    name: str = Field(unique=True)
    task_name: str
    task_version: int = 1
    settings: dict[str, Any] = json_field()
    """A `studies.settings.Settings`."""
    secret: str
    """Seeds the queue's order and each rater's shuffle. Never leaves the server."""
    revision: int = 0
    """Raised by every change to the study other than one new submission."""
    archived: bool = _flag()
    round: dict[str, Any] = json_field(server_default="{}")
    """A `studies.rounds.series.Link`, where it is a later round of another study."""
    created_at: float = time_field()


UNFINISHED = " unfinished "
"""Starts the name of a study that is still being written. No other name starts with a space."""
IS_FINISHED = ~col(Study.name).startswith(UNFINISHED)


class TaskVersion(SQLModel, table=True):
    __tablename__ = "task_version"

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    version: int = Field(primary_key=True)
    definition: dict[str, Any] = json_field()
    created_at: float = time_field()


def _partial_index(flag: str, table: str = "item", *columns: str) -> Index:
    # SQLite uses it only for a query that spells the condition in the same way.
    where: dict[str, Any] = {"sqlite_where": text(f"{flag} = 1"), "postgresql_where": text(flag)}
    return Index(f"ix_{table}_{flag}", *(columns or ("study_id", "position")), **where)


class Item(Row, table=True):
    __table_args__ = (
        UniqueConstraint("study_id", "key"),
        UniqueConstraint("study_id", "source_id", "model"),
        Index("ix_item_purpose", "study_id", "purpose", "position"),
        _partial_index("open"),
        _partial_index("disputed"),
    )

    study_id: int = Field(foreign_key="study.id")
    key: str
    source_id: str
    model: str = ""
    cluster: str = ""
    domain: str = ""
    """The harm domain, which a person can opt out of."""
    meta: dict[str, Any] = json_field()
    reference: dict[str, Any] = json_field()
    """What the benchmark's authors intended: {question: {part: value}}."""
    purpose: str = "study"
    """`study`; or `training`, `qualification` or `check`, whose answers are no ratings."""
    set_aside_at: float | None = None
    """When a labelled study item became a practice item. It keeps the ratings that it had."""
    wave: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    """Counts up whenever items arrive after people have begun on the earlier ones."""
    origin: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """How it came to be labelled: see `stats.dataset.Origin`."""
    origin_at: float | None = None
    position: float = 0.0
    """Its place in the queue."""
    probability: float | None = None
    """Of being drawn for people, where a sample is recorded."""
    has_text: bool = True
    queued: bool = True
    """False once a sample has passed it over."""
    withdrawn: bool = _flag()
    at_least: int = _number(0)
    """How many labels it wants since it was reopened, whatever the settings say."""
    text_revision: int = _number(1)
    basis: int = _number(1)
    """Revisions with the same basis share their ratings. It is the first of them."""

    # Derived from the submissions by `studies.tallies`, so that a claim reads no ratings.
    answers: int = 0
    wanted: int = 0
    open: bool = False
    disputed: bool = False


IS_IN_USE = ~col(Item.withdrawn)
"""Whether an item counts at all, for practice too."""
IS_STUDY_ITEM = and_(IS_IN_USE, col(Item.purpose) == "study")
"""The items that want people's labels, and that runs start from."""
IS_OF_THE_STUDY = or_(col(Item.purpose) == "study", col(Item.set_aside_at).is_not(None))
IS_MEASURED = and_(IS_IN_USE, IS_OF_THE_STUDY)
"""The items that statistics, gold and exports are about, and that judges are given."""


class ItemText(SQLModel, table=True):
    """The bulky half of an item, apart so that scans of the queue stay quick."""

    __tablename__ = "item_text"

    item_id: int = Field(foreign_key="item.id", primary_key=True)
    content: dict[str, Any] = json_field()
    hidden: dict[str, Any] = json_field()
    """What would bias a rater. A practice item's `expected` and `explanation` are here too."""


class PastText(SQLModel, table=True):
    """An item's content at a revision that was since replaced."""

    __tablename__ = "past_text"

    item_id: int = Field(foreign_key="item.id", primary_key=True)
    revision: int = Field(primary_key=True)
    basis: int
    content: dict[str, Any] = json_field()


class Rater(Row, table=True):
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: int = Field(foreign_key="study.id")
    name: str
    kind: str
    """`human`, `judge` or `gold`."""
    pseudonym: str = ""
    """Stands for a person's name in exports. Empty where the name identifies no one."""
    details: dict[str, Any] = json_field()
    """A live judge's model, parameters, prompt and prompt hash."""
    excluded: bool = False


class Submission(Row, table=True):
    """One rater's whole answer to one item. What it says never changes."""

    __table_args__ = (
        UniqueConstraint("item_id", "rater_id", "uid"),
        Index("ix_submission_rater", "rater_id", "created_at"),
    )

    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id")
    rater_id: int = Field(foreign_key="rater.id")
    person_id: int | None = Field(default=None, foreign_key="person.id")
    uid: str
    sequence: int = Field(sa_type=BigInteger)
    current: bool = True
    """It has the highest sequence of this rater's submissions on this item."""
    counts: bool = False
    """It answers the whole task, and so is one of the labels that the item wants."""
    task_version: int
    text_revision: int = _number(1)
    """Of the item, as the rater was shown it."""
    outdated: bool = _flag()
    """Set aside by an edit or a reopening. It is never current, and its rater is asked again."""
    answers: list[list[Any]] = json_field(list)
    """[question, part, value] for each rating, kept after a later submission replaces them."""
    seconds: float | None = None
    skipped: bool = False
    flagged: bool = False
    note: str = ""
    handled: bool = False
    """A researcher has dealt with its flag or note."""
    rationale: str = ""
    failure: str = ""
    """Why a judge gave no valid answer, such as `unparsable` or `truncated`."""
    raw: str = ""
    """A judge's own output, where it failed."""
    probabilities: list[list[Any]] = json_field(list, server_default="[]")
    """[question, part, value, probability], where a judge has probabilities."""
    votes: list[list[Any]] = json_field(list, server_default="[]")
    """[question, part, value, voter] for each repeat or member of a panel behind `answers`."""
    created_at: float = time_field()


class Rating(SQLModel, table=True):
    """The values of the current submissions: people's, judges' and gold alike."""

    __table_args__ = ({"sqlite_with_rowid": False},)

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    item_id: int = Field(foreign_key="item.id", primary_key=True)
    rater_id: int = Field(foreign_key="rater.id", primary_key=True)
    question: str = Field(primary_key=True)
    part: str = Field(primary_key=True)
    value: str | None
    """None only where a judge failed, or answered off the scale."""
    raw: str | None = None
    """The source's own spelling, for an invalid answer or an alias."""


class Lease(Row, table=True):
    """A person's claim on an item. It outlives its expiry, so that a late answer finds its item."""

    __table_args__ = (
        UniqueConstraint("item_id", "rater_id", "mode"),
        Index("ix_lease_rater", "rater_id", "expires_at"),
        _partial_index("assigned", "lease", "rater_id"),
    )

    token: str = Field(unique=True)
    """Random: the only name that the browser has for the item, at its present revision."""
    item_id: int = Field(foreign_key="item.id")
    rater_id: int = Field(foreign_key="rater.id")
    mode: str
    """`label` or `adjudicate`."""
    tab: str = ""
    """The browser tab that asked for it last, and that alone can release it."""
    claimed_at: float = time_field()
    expires_at: float
    assigned: bool = _flag()
    """A researcher gave it to them. Expired or not, it keeps their place until they answer."""
    revealed: dict[str, Any] = json_field(server_default="{}")
    """Of a dialogue in progress: the `step` that they reached, and the `answers` that it locked."""


class PastLease(SQLModel, table=True):
    """A token of an earlier revision, so that an answer still on its way finds the text it saw."""

    __tablename__ = "past_lease"

    token: str = Field(primary_key=True)
    item_id: int = Field(foreign_key="item.id", index=True)
    rater_id: int = Field(foreign_key="rater.id")
    mode: str
    text_revision: int


class Sample(Row, table=True):
    """One draw of items for people."""

    study_id: int = Field(foreign_key="study.id", index=True)
    design: dict[str, Any] = json_field()
    created_at: float = time_field()


class Event(Row, table=True):
    """A change to a study, other than a submission: those are their own history."""

    study_id: int = Field(foreign_key="study.id", index=True)
    person_id: int | None = Field(default=None, foreign_key="person.id")
    """Who did it; None for the command line."""
    rater_id: int | None = Field(default=None, foreign_key="rater.id")
    """Whom it concerns. `text` holds no name, so that an identity can be erased."""
    item_id: int | None = Field(default=None, foreign_key="item.id", index=True)
    action: str
    text: str
    created_at: float = time_field()
