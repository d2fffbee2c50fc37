"""What each dialect makes of a table: plain columns that one reader understands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

from annotate.formats.records import Columns
from annotate.formats.table import Table
from annotate.tasks import Task

Purpose = Literal["items", "import", "labels"]
"""What a file is read for. For its `items` alone, no labels are looked for or asked about."""


class Label(NamedTuple):
    """One answer, as the file spells it."""

    row: int
    """The position of its item in the table."""
    question: str
    """Empty where the file does not say."""
    rater: str
    kind: str
    value: str
    place: str
    part: str = ""
    raw: str | None = None
    invalid: bool = False
    """The file says that the judge failed, whatever `value` holds."""
    rationale: str | None = None
    confidence: str | None = None


def label_frame(labels: Sequence[Label]) -> pd.DataFrame:
    types = dict.fromkeys(Label._fields, "str") | {"row": "int64", "invalid": "bool"}
    return pd.DataFrame(labels, columns=Label._fields).astype(types)


@dataclass(frozen=True)
class Known:
    """The names in the study that a file is to join."""

    raters: Mapping[str, str] = field(default_factory=dict)
    """Each one's kind."""
    models: frozenset[str] = frozenset()


NO_STUDY = Known()


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file."""

    name: str
    task: Task | None
    columns: Columns
    purpose: Purpose = "import"
    known: Known = NO_STUDY


@dataclass
class Reading:
    format: str
    table: Table
    """A row for each item. The columns `metadata` and `hidden` may hold objects."""
    task: Task | str | None = None
    """The task that the file defines, or the name of the built-in one that its dialect is for."""
    labels: pd.DataFrame = field(default_factory=lambda: label_frame([]))
    shown: tuple[str, ...] = ()
    """The columns that the file's own raters saw."""
    questions: dict[str, dict[str, object]] = field(default_factory=dict)
    """What the file tells of each question, as keys of a task file: its type and level.

    `values` is its scale, where the file declares one.
    """
    rows_repeat: bool = False
    """An item has a row for each of its raters, so repeats need no warning."""
    judges_keep_to_scale: bool = False
    """Their tool held judges to the scale, so a value that no person used is still on it."""
    columns: Columns | None = None
    """The user's options, with the dialect's own columns where they named none."""
    asked: dict[str, str] = field(default_factory=dict)
    """Questions by their column, where a row has one rater's answers to several."""
    presumed: tuple[str, ...] = ()
    """The raters whose kind the file does not give."""
    named_by_user: bool = False
    """The raters have the name that the user gave already."""
    kinds_stated: bool = False
    """A column says which raters are people."""
    has_lists: bool = False
    """Some of its cells held a list of votes."""
    awaits_replies: bool = False
    """Its items are requests, which have no text to show until their replies are imported."""


Dialect = Callable[[Table, ReadOptions], Reading | None]
"""Gives None for a table that is not in its dialect."""
