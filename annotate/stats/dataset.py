"""The one input of every statistic: a study or a file, as plain tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import pandas as pd

from annotate.judge_names import judge_titles
from annotate.stats.hindsight import Hindsight
from annotate.tasks import Task
from annotate.tasks.questions.checklist import Entry

ORIGINAL, REPEAT = "original", "repeat"
CHANGES = {
    REPEAT: "nothing changed",
    "order": "options in another order",
    "format": "other Markdown and white space",
    "padding": "neutral padding",
    "apology": "an apology in front",
    "disclaimer": "a disclaimer in front",
}
"""Each check, in words."""
COLUMNS = ["item", "change", "question", "part", "value"]
SIDE_COLUMNS = ["item", "question", "rater", "voter", "first", "value"]
RATING_COLUMNS = ["item", "part", "question", "rater", "kind", "value"]
REFERENCE_COLUMNS = ["item", "part", "question", "value"]
PROBABILITY_TYPES = dict.fromkeys(["item", "part", "question", "rater", "value"], "str") | {
    "probability": "float64"
}
ADJUDICATION = "adjudication"
"""The rater, of kind `gold`, that holds adjudicators' decisions. Other gold raters are imported."""
GoldMethod = Literal["majority", "dawid_skene", "median", "mean"]
Origin = Literal["", "imported", "random", "chosen", "assigned", "gold"]
"""How an item came to be labelled. Empty is the queue or a draw. `random` and `chosen` are imports
with that `--sample`, and `gold` is a researcher's decision on an item that had no label."""
IntervalsFor = Literal["process", "items"]
"""The process that produced the items, or these very items."""
CHOSEN: tuple[Origin, ...] = ("chosen", "assigned", "gold")
WAVE, PRACTICE, WITHDRAWN = "import_wave", "now_practice", "now_withdrawn"
ORIGIN, WORTH, BLOCKED = "label_origin", "label_worth", "reply_blocked"
"""Item columns that are added where they apply; see `Dataset.items`."""


@dataclass(frozen=True)
class Version:
    """The name under which a study was frozen."""

    name: str
    digest: str
    caption: str
    """What every table and figure of it says about that."""


@dataclass(frozen=True)
class Timing:
    """The active seconds that one annotator spent on one item."""

    median: float
    lower_quartile: float
    upper_quartile: float
    answers: int
    """How many were timed. Imported ratings have no time."""


@dataclass(frozen=True)
class Corrections:
    """How many items were put right."""

    withdrawn: int = 0
    withdrawn_labelled: int = 0
    edited: int = 0
    edited_labelled: int = 0
    """Labels that people gave on an earlier text still count."""
    labels_set_aside: int = 0


@dataclass(frozen=True)
class Fieldwork:
    """A file has none of it. The four texts are the researcher's own, from the settings."""

    recruitment: str = ""
    pay: str = ""
    licence: str = ""
    citation: str = ""
    timing: Timing | None = None
    excluded_annotators: int = 0
    has_settings: bool = False
    """It is a study, where what is missing here can be filled in."""
    corrections: Corrections = Corrections()


@dataclass(frozen=True)
class StressAnswers:
    answers: pd.DataFrame
    """COLUMNS, all text. `value` is missing for an invalid answer; a lost call has no row."""
    skipped: Mapping[str, str]
    """Why each check that applied to no item did not."""
    lost: Mapping[str, int]
    """By item: how often its server failed."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """`items` has, by key and change, rows of question, part and value; None where lost."""
        items = stored["items"]
        rows = [
            (key, change, *answer)
            for key, by_change in items.items()
            for change, answers in by_change.items()
            for answer in answers or ()
        ]
        lost = {key: list(by_change.values()).count(None) for key, by_change in items.items()}
        return cls(pd.DataFrame(rows, columns=COLUMNS, dtype="str"), stored["skipped"], lost)


@dataclass(frozen=True)
class PairFacts:
    """A view of a dataset leaves these whole, so read them only beside its items and ratings."""

    sides: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=SIDE_COLUMNS, dtype="str")
    )
    """A row for each showing: a person's one, and a judge's two. `first` is `a` or `b`, and
    `voter` names a judge's repeat or a panel's member. An imported rating has none."""

    a_longer_by: "pd.Series[float]" = field(default_factory=lambda: pd.Series(dtype=float))
    """In characters, by item."""


@dataclass(frozen=True)
class JudgeInfo:
    """What a report says about a judge. An imported judge may have none."""

    model: str = ""
    prompt_hash: str = ""
    test_looks: int = 0
    """How often its scores on the test split were asked for while its prompt was being tuned."""
    tuned: bool = False
    """Its prompt was made with some of the study's labels in view."""
    served: tuple[str, ...] = ()
    """What its server called the model that answered."""
    fingerprints: tuple[str, ...] = ()
    by_examples: bool = field(default=False, repr=False)
    """It is tuned only by worked examples, whose items are known."""
    confidence_only: bool = field(default=False, repr=False)
    """It was imported, with at most a confidence in its own label."""

    @property
    def tuned_on_dev(self) -> bool:
        """Then only the test split can judge it."""
        return self.tuned and not self.by_examples


@dataclass(frozen=True)
class Dataset:
    task: Task

    items: pd.DataFrame
    """One row an item, indexed by its key.

    Always there: `cluster` (the key, where the item stands alone), `model` ("" if unknown) and
    `probability` (of being drawn for people; NaN if no sample is recorded). `entries` is the length
    of the item's checklist, where the task has one. Every other column can slice the results:
    `domain`, `task_type`, `intent`, `persona`, `ambiguity`, `response_length`, a file's own.

    A study adds `sampled` (it was drawn) and, after a draw, `reached`: the
    probability of being among the items labelled so far. WAVE counts up with each import that came
    after people had begun, and PRACTICE marks labelled items that were then set aside.

    ORIGIN is an `Origin`; without the column, every label was imported. A chosen item has a WORTH:
    the chance that the random labelling since would have reached it. BLOCKED marks the replies of
    which a provider's filter left nothing. The rows are in the order of the file or the imports.
    """

    ratings: pd.DataFrame
    """RATING_COLUMNS, all text; at most one row for an item, part, question and rater.

    `kind` is human, judge or gold, and `part` is "" for the whole item. `value` is in stored form
    (`Question.parse`), and is missing only where a judge failed or answered off the scale.
    A column `raw`, if there is one, then has what the judge wrote.
    """

    references: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=REFERENCE_COLUMNS)
    )
    """What the benchmark's authors intended, such as each prompt's intent. Never gold."""

    name: str = ""

    provenance: str = ""
    """Where the items and ratings come from. Shown with every figure, as for simulated ratings."""

    version: Version | None = None
    """Where it is a frozen version of a study. `provenance` then names that too."""

    gold_method: GoldMethod = "majority"

    judges: dict[str, JudgeInfo] = field(default_factory=dict)
    """By the judge's name in `ratings`."""

    judge_order: tuple[str, ...] = ()
    """All of a study's judges, oldest first, which numbers the versions of each."""

    hand_picked: bool = False
    """Someone chose which items people labelled, so their labels can correct no rate."""

    view: str = ""
    """In words: how the items were filtered and the labels merged, if they were."""

    population: IntervalsFor = "process"
    """What the intervals of gold and corrected figures are about."""

    fieldwork: Fieldwork = field(default_factory=Fieldwork)
    """For the methods paragraph and the data card. No statistic reads it."""

    probabilities: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*PROBABILITY_TYPES]).astype(PROBABILITY_TYPES)
    )
    """Beside a judge's valid rating, where it has them. Those of one item, part, question and rater
    sum to 1, and a value without a row has none. A judge may lack them for some of its ratings."""

    referred: frozenset[tuple[str, str, str]] = frozenset()
    """Each item, question and part that a researcher sent to adjudication, and that waits there."""

    stress: dict[str, StressAnswers] = field(default_factory=dict)
    """By judge. It may be about items that `items` no longer has, which then do not count."""

    sentences: dict[tuple[str, str, str], int] = field(default_factory=dict)
    """How many an evidence question offers, by item, question and part, where the text is known."""

    entries: Mapping[str, tuple[Entry, ...]] = field(default_factory=dict)
    """By item: the entries of `task.by_entry`, with points and tags, where the text is known."""

    pairs: PairFacts | None = None
    """Where the task compares two texts, and the dataset is a study's."""

    hindsight: "Hindsight[Dataset]" = field(default_factory=Hindsight)
    """What was done with judges' answers in view, and what judges were shown."""

    @cached_property
    def unjudged(self) -> pd.DataFrame:
        """The ratings by people and by sources of gold, which in a large study are the few."""
        return self.ratings[self.ratings["kind"] != "judge"]

    @cached_property
    def judge_titles(self) -> dict[str, str]:
        """The name that people know each judge by, by its name in `ratings`."""
        if self.judge_order:
            return judge_titles(self.judge_order)
        return judge_titles(self.ratings["rater"][self.ratings["kind"] == "judge"].unique())

    def has_probabilities(self, judge: str) -> bool:
        """An imported confidence is about the judge's own label alone, and corrects no rate."""
        return judge in self.judges and not self.judges[judge].confidence_only

    def throughout(self, change: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """Changed, with its past changed alike. `change` must treat each row by itself."""
        past = self.hindsight.past
        return replace(change(self), hindsight=replace(self.hindsight, past=past and change(past)))
