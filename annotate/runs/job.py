"""What a kind of run must say: its units, the work for one unit, and what to do with results."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from sqlmodel import Session

from annotate.llm.calls import Calls
from annotate.llm.models import Model
from annotate.llm.replies import SERVER_CAUSES
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.studies.items.browsing import StoredItem
from annotate.wording import counted

Json = dict[str, Any]
Part = TypeVar("Part")


@dataclass(frozen=True)
class Expected:
    """A call that a unit will probably make, for the estimate shown before a run."""

    model: Model
    characters: int
    """The length of the prompt."""
    reply_tokens: int = 300


@dataclass(frozen=True)
class Unit:
    key: str
    """Unique in its run, and the same each time that the job is planned."""
    payload: Json
    """All that `work` needs. It is stored with the run, so it must be JSON."""
    expects: Sequence[Expected] = ()


@dataclass(frozen=True)
class Outcome:
    """How one unit ended: with a result or with a failure."""

    key: str
    payload: Json
    result: Json | None
    cause: str = ""
    """For a failure, a key of `replies.FAILURES`."""
    message: str = ""
    raw: str = ""
    """What the model wrote, where that was the trouble."""
    salvaged: Json | None = None
    """Whatever part of a result the failure left standing."""


@dataclass(frozen=True)
class Progress:
    """How far a run is, in the things that it was asked for."""

    done: int
    total: int
    noun: str

    def __str__(self) -> str:
        return f"{self.done:,} of {counted(self.total, self.noun)}"


class Job(BaseModel, ABC):
    """A run's parameters and behaviour. Subclass it, and register the subclass in kinds.py.

    Starting a job equal to that of an unfinished run resumes that run.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    listed: ClassVar[bool] = True
    """False keeps a run, such as one turn of a chat, out of the lists of runs."""
    noun: ClassVar[str] = "item"
    """What one of its units is, in the singular. The plural adds an s."""
    reopened_causes: ClassVar[Collection[str]] = SERVER_CAUSES
    """The failures that are tried again when a run that an error stopped is resumed."""
    delivers: ClassVar[bool] = False
    """True has `deliver` called."""
    follows: ClassVar[bool] = False
    """True has `follow` called."""

    study: str = Field(min_length=1)
    """The study that it reads, or else the one that it will create. Decides who sees the run."""

    @property
    def rehearses(self) -> bool:
        """Whether an estimate may run `load`, `work` and `more` on stored replies.

        They must then do nothing but make calls, and `more` must take any one outcome.
        """
        return False

    @property
    def reuses_replies(self) -> bool:
        """Whether a call that an earlier run made, under the same key, gets that run's reply."""
        return self.listed

    @property
    def retries_failures(self) -> bool:
        """False also reuses a reply that failed the unit which paid for it."""
        return True

    @abstractmethod
    def title(self) -> str:
        """One line for the list of runs."""

    @abstractmethod
    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        """Called for estimates too, so it writes nothing. Raises UserError for bad parameters."""

    def nothing_left(self) -> str:
        return f"There are no {self.noun}s left to do."

    def texts_sent(self, payload: Json) -> Collection[str]:
        """Ids for what a unit's payload copied from items. Once that is withdrawn, the unit is
        left out of a plan, or ends with an empty result and no call."""
        return ()

    def texts_held(self, item: StoredItem) -> Collection[str]:
        """The same ids, for an item of the study that the run starts from or works on."""
        return ()

    def examples(self) -> Collection[tuple[str, str]]:
        """The key and cluster of each item that all calls quote. Withdrawing one stops the run."""
        return ()

    def load(self, session: Session, payload: Json) -> Json:
        """Fill a payload out just before its work, so that the run need not copy a study."""
        return payload

    @abstractmethod
    def work(self, calls: Calls, payload: Json) -> Json:
        """One unit's result. Raises UnitFailed to record a failure.

        It runs on a thread beside other units, and again from the top after a crash, when its
        stored calls replay. So it must ask the same things in the same order each time.
        """

    def save(self, db: Database, session: Session, outcome: Outcome) -> None:
        """Runs exactly once for each outcome, in the transaction that records it."""

    def reason_to_stop(self, succeeded: int, failed: int, outcome: Outcome) -> str:
        """Asked after each failure. Any text stops the run, which can be resumed."""
        return ""

    def deliver(self, db: Database, actor: Actor, run_id: int, outcomes: list[Outcome]) -> None:
        """Store what these units made: every few seconds, and whenever the run stops.

        After a crash it may be given an outcome again. Just before `finish` it is given none.
        """

    def follow(self, outcomes: list[Outcome], unended: list[Unit]) -> list[Unit]:
        """Like `more`, but asked while other units go on. These units are taken next."""
        return []

    def progress(self, session: Session, run_id: int) -> Progress | None:
        """Where a count of units is not what a person would count."""
        return None

    def more(self, outcomes: list[Outcome]) -> list[Unit]:
        """A further stage, once all units have ended. Keys that the run has already are ignored."""
        return []

    @abstractmethod
    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        """Store what the run made, as whoever started it, and sum it up.

        It may run again after a crash. A UserError stops the run, which can then be resumed.
        """

    def models(self) -> list[Model]:
        """Every model among the parameters."""
        return list(dict.fromkeys(found_in(self, Model)))


def found_in(value: object, kind: type[Part]) -> Iterator[Part]:
    """Each instance of `kind` among nested fields."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from found_in(list(dict(value).values()), kind)
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from found_in(entry, kind)
