"""A study as exports see it: its items in a fixed order, and the cells that describe each."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import pandas as pd

from annotate.formats.mapping.fields import switches
from annotate.formats.names import TEXT_PREFIX, squash
from annotate.formats.writing.export_columns import COLUMNS
from annotate.formats.writing.writers import XLSX_CELL_CHARACTERS, CellType, Sheet
from annotate.registry import figure_columns
from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold, partly_of
from annotate.stats.gold.votes import Partly
from annotate.studies.access import OpenStudy
from annotate.studies.certifying import FinalLabels, final_labels
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import StoredItem, iter_items
from annotate.studies.pseudonyms import Disguise, disguise_of, unused
from annotate.tasks import Task, builtin_names, load_task
from annotate.wording import listing

_FIELD_TYPES: dict[str, CellType] = {
    "text": "text",
    "parts": "json",
    "list": "list",
    "dialogue": "dialogue",
}
INTENDED = "reference"
"""Of what is hidden from raters, the figures read this alone."""
_NUMBER = re.compile(r"\d+")
Gold = dict[tuple[str, str], str | None]
"""One item's values by (question, part). None where unresolved."""
_WITH_ANSWERS = ("ratings", "gold", "gold-wide", "labels", "release")


@dataclass
class Contents:
    """Loaded once, so that all the files of a release tell of the same moment.

    Its dataset and its items' own columns name nobody, unless it has `real_names`.
    """

    study: OpenStudy
    real_names: bool = False
    with_text: bool = False
    columns: Collection[str] | None = None
    """For a release: the only metadata that is kept besides what the figures use."""

    @cached_property
    def disguise(self) -> Disguise:
        return disguise_of(self.study)

    def rater(self, name: str, kind: str = "human") -> str:
        return name if self.real_names else self.disguise.rater(name, kind)

    def remark(self, text: str) -> str:
        """A note, a reason or a comment."""
        return text if self.real_names else self.disguise.remark(text)

    @cached_property
    def dataset(self) -> Dataset:
        return self._loaded if self.real_names else self.disguise.dataset(self._loaded)

    @cached_property
    def task(self) -> Task:
        """Its guidelines may say whom to ask."""
        task = self.study.task
        guidelines = task.guidelines if self.real_names else self.disguise.answer(task.guidelines)
        same = guidelines == task.guidelines
        return task if same else task.model_copy(update={"guidelines": guidelines})

    @cached_property
    def _loaded(self) -> Dataset:
        return load_dataset(self.study)

    @cached_property
    def _stored(self) -> list[StoredItem]:
        wanted = set(self._loaded.items.index.tolist())
        return [item for item in iter_items(self.study) if item.key in wanted]

    @cached_property
    def used_columns(self) -> set[str]:
        return {*figure_columns(self.study.task), INTENDED}

    @cached_property
    def own_columns(self) -> dict[str, Any]:
        """Each column of the items' metadata and hidden values, with its first value."""
        found: dict[str, Any] = {}
        for item in self._stored:
            for name, value in (*item.metadata.items(), *item.hidden.items()):
                found.setdefault(name, value)
        return dict(sorted(found.items()))

    def _passed_on(self, cells: dict[str, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for name, value in cells.items():
            if name in self.used_columns:
                kept[name] = value
            elif self.columns is None or name in self.columns:
                shown = value if self.real_names else self.disguise.cell(value)
                kept[unused(self._heading(name), kept)] = shown
        return kept

    @cached_property
    def _heading(self) -> Callable[[str], str]:
        return cache(self.remark)

    @cached_property
    def gold(self) -> pd.DataFrame:
        return self.ordered(derive_gold(self.dataset))

    @cached_property
    def final_labels(self) -> FinalLabels | None:
        """None where the study has no certification."""
        return final_labels(self.study, self._loaded)

    @cached_property
    def items(self) -> dict[str, StoredItem]:
        """By key, with `r2` before `r10`, so that the order of import leaves no trace."""
        items = [
            replace(i, metadata=self._passed_on(i.metadata), hidden=self._passed_on(i.hidden))
            for i in self._stored
        ]
        items.sort(key=lambda i: (_NUMBER.sub(lambda digits: digits[0].zfill(20), i.key), i.key))
        return {item.key: item for item in items}

    @cached_property
    def item_cells(self) -> dict[str, tuple[Any, ...]]:
        """The columns OF_ITEM."""
        sampled = dict(zip(self.dataset.items.index, self.dataset.items["sampled"], strict=True))
        task = self.study.task.name
        return {
            key: (i.source_id, i.model, i.cluster, i.probability, bool(sampled[key]), task)
            for key, i in self.items.items()
        }

    @cached_property
    def fields(self) -> dict[str, CellType]:
        task = self.study.task
        shown = {shown.field: _FIELD_TYPES[shown.type] for shown in task.show}
        return shown | dict.fromkeys(switches(task), "boolean")

    def text_columns(self) -> dict[str, CellType]:
        own = {squash(name) for name in COLUMNS}
        return {
            (TEXT_PREFIX + field if squash(field) in own else field): kind
            for field, kind in self.fields.items()
        }

    def text_cells(self, key: str) -> list[Any]:
        content = self.items[key].content
        return [
            bool(content[field]) if kind == "boolean" and field in content else content.get(field)
            for field, kind in self.fields.items()
        ]

    def ordered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """By item, question, part and rater."""
        ranks = {
            "item": pd.Index(list(self.items), dtype="str"),
            "question": pd.Index(list(self.study.task.by_name), dtype="str"),
        }

        def rank(column: "pd.Series[Any]") -> "pd.Series[Any]":
            order = ranks.get(str(column.name))
            return column if order is None else pd.Series(order.get_indexer(pd.Index(column)))

        by = [name for name in ("item", "question", "part", "rater") if name in rows]
        return rows.sort_values(by, key=rank, ignore_index=True)

    def sheet(
        self, columns: dict[str, CellType], rows: Iterable[Sequence[Any]], count: int
    ) -> Sheet:
        """Adds the task's definition, unless it is built in, so that the file imports by itself."""
        definition = _definition(self.task)
        if definition is None:
            return Sheet(columns, rows, count)

        def with_definition() -> Iterator[Sequence[Any]]:
            for index, row in enumerate(rows):
                yield (*row, None if index else definition)

        return Sheet(columns | {"task_definition": "text"}, with_definition(), count)


def typed(names: Iterable[str]) -> dict[str, CellType]:
    return {name: COLUMNS[name].type for name in names}


def plain_rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """With None for each missing value."""
    for start in range(0, len(frame), 50_000):
        cells = frame.iloc[start : start + 50_000]
        yield from cells.astype(object).where(cells.notna(), None).to_numpy().tolist()


def plain_task(task: Task) -> dict[str, Any]:
    """The keys of a task file, without those at their defaults."""
    plain = task.model_dump(mode="json", exclude_defaults=True)
    for question, dumped in zip(task.questions, plain["questions"], strict=True):
        # A scale's default level differs from the other types'.
        dumped["level"] = question.level
    return plain


def _definition(task: Task) -> str | None:
    if task.name in builtin_names() and task == load_task(task.name):
        return None
    # Long guidelines would not fit a spreadsheet's cell; the questions matter more.
    for left_out in ((), ("guidelines",)):
        text = json.dumps({k: v for k, v in plain_task(task).items() if k not in left_out})
        if len(text) < XLSX_CELL_CHARACTERS * 0.9:
            return text
    return None


def gold_by_item(contents: Contents) -> dict[str, Gold]:
    gold: dict[str, Gold] = defaultdict(dict)
    for key, question, part, value in plain_rows(
        contents.gold[["item", "question", "part", "value"]]
    ):
        gold[key][question, part] = value
    return gold


def partly_by_item(contents: Contents, question: str) -> dict[str, Partly]:
    """For a set that is asked of the whole item: what is settled where some entries tie."""
    rows = contents.gold[contents.gold["question"] == question].dropna(subset="tied")
    return {
        key: partly_of(contents.study.task.by_name[question], agreed, tied)
        for key, agreed, tied in plain_rows(rows[["item", "agreed", "tied"]])
    }


def name_warnings(contents: Contents, what: str) -> list[str]:
    if contents.real_names or what not in _WITH_ANSWERS:
        return []
    free = [question.name for question in contents.study.task.questions if not question.comparable]
    ratings = contents.dataset.ratings
    answers = (
        ratings.loc[ratings["question"].isin(free) & (ratings["kind"] != "judge"), "value"]
        .dropna()
        .unique()
    )
    if not (found := contents.disguise.left_in(answers)):
        return []
    return [
        f"Free-text answers keep {listing(sorted(found), 5)}: the name of someone in the study, "
        "but also a word in the items' own text."
    ]
