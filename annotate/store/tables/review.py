"""Decisions on gold, what stood before them, and what researchers note about disagreements."""

from typing import Any

from sqlmodel import Field, SQLModel

from annotate.store.tables.columns import Row, json_field, time_field


class Decision(SQLModel, table=True):
    """What one submission of the rater `adjudication` did: its answers hold all that stands.

    A submission without one, from a file or from release 0.1.0, decided what it changed.
    """

    submission_id: int = Field(foreign_key="submission.id", primary_key=True)
    study_id: int = Field(foreign_key="study.id", index=True)
    kind: str
    """`card`, `researcher`, `undo`, or `restated` after a change to whose decisions count."""
    answers: list[list[Any]] = json_field(list)
    """[question, part, value] for each. Without a value, it is sent to adjudication."""
    undone: bool = False


class Remark(Row, table=True):
    """A researcher's tag or comment on one question about one item. Rows are appended."""

    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int = Field(foreign_key="item.id")
    question: str
    part: str
    person_id: int | None = Field(default=None, foreign_key="person.id")
    cause: str | None = None
    """The latest stands, whoever gave it. None leaves the tag as it is, and "" clears it."""
    comment: str | None = None
    """Likewise, but each person has their own."""
    created_at: float = time_field()


class SecondLook(Row, table=True):
    """One rater's answers just before a researcher, who could see a judge's, changed an item.

    The rows of one look share `item_id`, `action` and `created_at`. Judges have rows too, which
    says whose answers were in view.
    """

    __tablename__ = "second_look"

    study_id: int = Field(foreign_key="study.id", index=True)
    item_id: int | None = Field(default=None, foreign_key="item.id")
    """None for a change to the whole study. Its rows are the judges, and whoever was excluded."""
    rater_id: int = Field(foreign_key="rater.id")
    action: str
    """See `stats.hindsight.Action`."""
    answers: list[list[Any]] = json_field(list)
    gold_method: str = ""
    """As it was before a change to the whole study."""
    created_at: float = time_field()


class Certification(Row, table=True):
    """A request to label every item on one question within a stated error, and how far it is."""

    study_id: int = Field(foreign_key="study.id", index=True)
    question: str
    request: dict[str, Any] = json_field()
    stage: str
    """See `studies.certifying.Stage`."""
    steps: int = 0
    """Counts up with each change, so that two processes cannot both take one step."""
    audits: int = 0
    batches: int = 0
    """How many the learned judge has asked for."""
    chosen: list[str] = json_field(list)
    """The keys of the items that it put on the queue, other than by a draw."""
    audit: dict[str, Any] = json_field()
    """The latest audit, if any. It names items by their keys."""
    stopped: bool = False
    created_at: float = time_field()
