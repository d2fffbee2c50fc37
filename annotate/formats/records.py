"""What every reader returns: plain records, checked against a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from annotate.formats.endings import wrote_nothing
from annotate.stats.dataset import (
    BLOCKED,
    ORIGIN,
    PROBABILITY_TYPES,
    RATING_COLUMNS,
    REFERENCE_COLUMNS,
    Dataset,
    GoldMethod,
    JudgeInfo,
)
from annotate.tasks import Content, Level, Task
from annotate.tasks.marks import sentence_counts
from annotate.tasks.questions.checklist import entries_of

BATCH_RATING_COLUMNS = [*RATING_COLUMNS, "raw", "place"]

Lists = Literal["sets", "votes", "counts"]
Sample = Literal["random", "chosen"]
Duplicates = Literal["first", "last"]
KINDS = ("human", "judge", "gold")


@dataclass(frozen=True)
class Columns:
    """How to read a table. Whatever is left empty is recognised by its usual names."""

    item: tuple[str, ...] = ()
    human: tuple[str, ...] = ()
    judge: tuple[str, ...] = ()
    gold: str | None = None
    cluster: str | None = None
    by: str | tuple[str, ...] | None = None
    level: Level | None = None
    values: tuple[str, ...] = ()
    question: str | None = None
    """The task's question that the label columns answer, where it has several."""
    model: str | None = None
    """The model that wrote the responses, where the file does not say."""
    fields: dict[str, str] = field(default_factory=dict)
    """Column names by the field that they fill, such as {"response": "completion"}."""
    relabel: dict[str, str] = field(default_factory=dict)
    """The task's values by the file's spelling of them."""
    sheet: str | None = None
    encoding: str | None = None
    rater: str | None = None
    """Who gave the labels. It replaces the name of a file's one rater, or goes before several."""
    kinds: dict[str, str] = field(default_factory=dict)
    """`human`, `judge` or `gold`, by rater. The key "" stands for all others."""
    lists: Lists | None = None
    """What a list in a cell of labels holds, where the data does not show it."""
    records: str | None = None
    """The path to the list of records, in a nested file."""
    header: tuple[str, ...] = ()
    """The columns' names, for a table that has no header row."""
    raters_as_rows: bool = False
    join_by_text: bool = False
    """Items are told apart by their text, and the file's ids are ignored."""
    sample: Sample | None = None
    """How the items that people labelled were picked, where others have no label."""
    duplicates: Duplicates | None = None
    """Which of one rater's differing answers on an item counts."""
    rename: dict[str, str] = field(default_factory=dict)
    """Raters' and models' names, by the file's spelling of them."""

    def amended(self, changes: Mapping[str, Any]) -> "Columns":
        """A mapping adds to the one that is there, and None takes an option back."""
        own, unset = vars(self), vars(Columns())
        merged = {n: own[n] | new if isinstance(new, dict) else new for n, new in changes.items()}
        return replace(self, **{n: unset[n] if new is None else new for n, new in merged.items()})

    @property
    def by_columns(self) -> tuple[str, ...]:
        return (self.by,) if isinstance(self.by, str) else self.by or ()

    @property
    def named(self) -> list[str]:
        """Every column that is asked for by name."""
        single = (self.gold, self.cluster, *self.by_columns, *self.fields.values())
        return [*self.item, *self.human, *self.judge, *(name for name in single if name)]


@dataclass(slots=True)
class ItemRecord:
    key: str
    """Unique in its batch: `source_id` where that is unique, else `model/source_id`."""
    source_id: str
    """The file's own id, else a hash of the content. With `model`, the item's identity."""
    content: Content
    """What raters may see. Empty where the file has labels but no text."""
    place: str
    """Where it stands in the file, such as "row 12"."""
    model: str = ""
    cluster: str = ""
    """Empty where the item stands alone."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """Flat values for filters and slices. Never sent to a rater."""
    hidden: dict[str, Any] = field(default_factory=dict)
    """All else that raters must not see. `reference` is {question: {part: intended value}}."""
    probability: float | None = None
    sampled: bool = True
    """False where a recorded sample passed it over."""


@dataclass
class Batch:
    format: str
    """The form that was recognised, in words for the user."""
    task: Task
    items: list[ItemRecord]
    ratings: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=BATCH_RATING_COLUMNS)
    )
    """As `Dataset.ratings`, with `item` an `ItemRecord.key`, and two more columns.

    `raw` keeps the file's own text for an invalid judge answer or an alias such as A0, and is
    missing otherwise. `place` is the row.
    """
    warnings: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    """The column that filled each field, for a preview."""
    name: str = ""
    """The file's name."""
    rationales: dict[tuple[str, str], str] = field(default_factory=dict)
    """A rater's reasons, by the item's key and the rater."""
    presumed: list[str] = field(default_factory=list)
    """The raters whose kind neither the file nor the user gave."""
    replies: dict[str, list[str]] = field(default_factory=dict)
    """By key: a model's turns, for items without content whose prompts a study has to supply."""
    sample: Sample | None = None
    """How the items that people labelled were picked, if the user said."""
    probabilities: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*PROBABILITY_TYPES]).astype(PROBABILITY_TYPES)
    )
    """As `Dataset.probabilities`, from judges' confidence."""
    by_label: list[str] = field(default_factory=list)
    """The judges whose `probabilities` the file gave for each label, and not just for their own."""
    notes: list[str] = field(default_factory=list)
    """What was worked out about the file, where the user's options did not say."""
    columns: Columns = field(default_factory=Columns)
    """The user's options, with those that were worked out."""
    encoding: str = ""
    """Of a text file."""
    by_position: bool = False
    """Some item has neither an id nor a text, so that nothing else can be joined to it."""
    gold_method: GoldMethod = "majority"
    referred: frozenset[tuple[str, str, str]] = frozenset()
    """As in `Dataset`. Only a release tells these two, and only a new study takes them."""

    @property
    def is_partly_labelled(self) -> bool:
        """Some items have a person's or a gold label, and some have none."""
        labelled = self.ratings["item"][self.ratings["kind"] != "judge"].nunique()
        return 0 < labelled < len(self.items)

    def dataset(self) -> Dataset:
        """The batch as the statistics take it."""
        keys = pd.Index([item.key for item in self.items], name="item")
        items = pd.DataFrame([item.metadata for item in self.items], index=keys)
        items["cluster"] = [item.cluster or item.key for item in self.items]
        items["model"] = [item.model for item in self.items]
        items["probability"] = pd.Series([i.probability for i in self.items], keys, dtype=float)
        if not all(item.sampled for item in self.items):
            items["sampled"] = [item.sampled for item in self.items]
        entries = {}
        if question := self.task.by_entry:
            listed = ((item.key, item.content.get(question.entries or "")) for item in self.items)
            entries = {key: entries_of(stored) for key, stored in listed if stored}
            items["entries"] = [question.entry_count(item.content) for item in self.items]
        if self.sample == "random":
            items[ORIGIN] = "random"
        if "ending" in items:
            items[BLOCKED] = [
                item.metadata.get("ending") == "filtered" and wrote_nothing(item.content)
                for item in self.items
            ]
        references = [
            (item.key, part, question, value)
            for item in self.items
            for question, parts in item.hidden.get("reference", {}).items()
            for part, value in parts.items()
        ]
        return Dataset(
            task=self.task,
            items=items,
            ratings=self.ratings[[c for c in (*RATING_COLUMNS, "raw") if c in self.ratings]],
            references=pd.DataFrame(references, columns=REFERENCE_COLUMNS, dtype="str"),
            name=self.name,
            gold_method=self.gold_method,
            referred=self.referred,
            hand_picked=self.sample == "chosen",
            judges=dict.fromkeys(self.by_label, JudgeInfo()),
            probabilities=self.probabilities,
            entries=entries,
            sentences=sentence_counts(self.task, ((i.key, i.content) for i in self.items)),
        )
