"""What runs that write items share: the study that they go to, and a model's turn in them."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from pydantic import Field, PrivateAttr, model_validator
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.formats import Batch, ItemRecord, text_hash
from annotate.formats.endings import BLOCKED
from annotate.llm.calls import Calls
from annotate.llm.models import BASELINE, Message, Model
from annotate.llm.replies import FAILURES, Reply, UnitFailed
from annotate.runs.arrivals import add_arrivals
from annotate.runs.job import Job, Outcome
from annotate.runs.sources import shown_fields, study_source
from annotate.store import Database
from annotate.store.tables.runs import RunUnit
from annotate.store.tables.studies import Study
from annotate.studies.access import Actor, OpenStudy, open_study
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import StoredItem
from annotate.studies.people.members import check_name
from annotate.tasks import Content, Task, load_task
from annotate.wording import counted


class ItemMakingJob(Job):
    """A job whose results become items of `study`, which it creates if need be."""

    task_name: ClassVar[str]

    provenance: str = ""
    warnings: list[str] = Field(default=[], exclude=True)
    """To tell before it starts."""
    inputs: Sequence[Any] = Field(default=(), exclude=True, repr=False)
    """Only `plan` reads them, and they can be many, so a run stores their digest instead."""
    digest: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_digest(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"digest": text_hash(repr(given["inputs"]))} if "inputs" in given else given

    def stored(self, db: Database, actor: Actor) -> list[StoredItem]:
        """What the study holds already. Refuses a study that could not take this run's items."""
        study = existing_study(db, actor, self.study, self.task_name)
        return study_source(study, withdrawn=True).items if study else []

    def store(self, db: Database, actor: Actor, items: list[ItemRecord], noun: str) -> str:
        """Add the items to the study, and say so."""
        if items:
            batch = Batch(noun, target_task(db, actor, self.study, self.task_name), items)
            import_batch(db, actor, self.study, batch, provenance=self.provenance)
        return self.added(items, noun)

    def added(self, items: list[ItemRecord], noun: str) -> str:
        if not items:
            return f"No {noun} came of it."
        summary = f"Added {counted(len(items), noun)} to {self.study}."
        endings = Counter(_how_it_ended(item) for item in items if "ending" in item.metadata)
        for words, number in endings.most_common():
            summary += f" In {number:,}, a reply was {words}."
        return summary


class ArrivingJob(ItemMakingJob):
    """One whose items reach the study as their units end."""

    delivers: ClassVar[bool] = True
    reopened_causes: ClassVar[Collection[str]] = tuple(FAILURES)
    starts_from: ClassVar[str]
    """The key in each payload of what has its `cluster`."""

    source: str = Field(default="", exclude=True)
    """The study that it starts from, whose pages show the run."""
    _clusters: dict[int, int] = PrivateAttr(default_factory=dict)

    @property
    def rehearses(self) -> bool:
        return True

    @abstractmethod
    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        """What these units made."""

    def deliver(self, db: Database, actor: Actor, run_id: int, outcomes: list[Outcome]) -> None:
        if items := self.items(outcomes):
            batch = Batch(self.noun, target_task(db, actor, self.study, self.task_name), items)
            clusters = self._count_clusters(db, run_id)
            add_arrivals(db, actor, run_id, self.study, batch, clusters, self.provenance)

    def _count_clusters(self, db: Database, run_id: int) -> int:
        if run_id not in self._clusters:
            cluster = col(RunUnit.payload)[self.starts_from, "cluster"].as_string()
            with db.read() as session:
                each = select(cluster).where(RunUnit.run_id == run_id)
                self._clusters[run_id] = len(set(session.exec(each)))
        return self._clusters[run_id]


def _how_it_ended(item: ItemRecord) -> str:
    ending = item.metadata["ending"]
    is_cut = ending == "filtered" and BLOCKED not in json.dumps(item.content)
    return "flagged or cut by the provider's filter, and kept" if is_cut else FAILURES[ending]


def existing_study(db: Database, actor: Actor, name: str, task_name: str) -> OpenStudy | None:
    check_name(name, "A study's name")
    with db.read() as session:
        if session.exec(select(Study.id).where(Study.name == name)).first() is None:
            return None
    study = open_study(db, actor, name)
    if shown_fields(study.task) != shown_fields(load_task(task_name)):
        raise UserError(
            f"The study {name!r} has the task {study.task.name!r}, and this makes items for "
            f"{task_name!r}. Name another study."
        )
    return study


def target_task(db: Database, actor: Actor, name: str, task_name: str) -> Task:
    study = existing_study(db, actor, name, task_name)
    return study.task if study else load_task(task_name)


def model_item(
    source_id: str,
    model: str,
    cluster: str,
    content: Content,
    metadata: dict[str, Any],
    hidden: dict[str, Any] | None = None,
) -> ItemRecord:
    key = f"{model}/{source_id}"
    facts = {name: value for name, value in metadata.items() if value not in (None, "")}
    return ItemRecord(key, source_id, content, key, model, cluster, facts, hidden or {})


def distinct_models(models: Sequence[Model]) -> list[Model]:
    labels = [model.label for model in models]
    if not models:
        raise UserError("Choose at least one model.")
    if BASELINE in labels:
        raise UserError("The baseline is a rule-based judge, and writes no text. Name a model.")
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise UserError(f"The model {twice} is named twice.")
    return list(models)


def reply_under_test(
    calls: Calls, key: str, model: Model, messages: list[Message], *, streamed: bool = False
) -> Reply:
    """A turn to be rated. A cut or filtered one is kept: dropping it would bias the figures."""
    try:
        reply = (calls.stream if streamed else calls.chat)(key, model, messages)
    except UnitFailed as failure:
        if failure.cause != "filtered":
            raise
        reply = Reply("", "filtered")
    if reply.text:
        return reply
    return (
        Reply(BLOCKED, "filtered") if reply.ending == "filtered" else Reply(reply.complete_text())
    )


def first_fault(endings: Sequence[str]) -> str:
    """For an item's `ending`: empty where every reply was whole."""
    return next((ending for ending in endings if ending != "ok"), "")


def failure_note(outcomes: list[Outcome]) -> str:
    causes = Counter(outcome.cause for outcome in outcomes if outcome.result is None)
    reasons = ", ".join(f"{n:,} {FAILURES.get(cause, cause)}" for cause, n in causes.most_common())
    return f" Failed: {reasons}. Starting it again retries only those." if causes else ""
