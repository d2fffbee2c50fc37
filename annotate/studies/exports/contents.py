"""A study as exports see it: its items in a fixed order, and the cells that describe each."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.formats.mapping.fields import switches
from annotate.formats.mapping.messages import MAX_TRANSCRIPT_CHARACTERS
from annotate.formats.names import TEXT_PREFIX, squash
from annotate.formats.writing.export_columns import COLUMNS, OF_ITEM
from annotate.formats.writing.writers import XLSX_CELL_CHARACTERS, CellType, Sheet
from annotate.registry import figure_columns
from annotate.stats.columns import DESIGN_COLUMNS, coded
from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags
from annotate.stats.gold import derive_gold, partly_of
from annotate.stats.gold.votes import Partly
from annotate.stats.sampling.balance import MOST_VALUES
from annotate.stats.sampling.population import Design
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_MEASURED,
    IS_OF_THE_STUDY,
    Item,
    ItemText,
    Study,
)
from annotate.studies.access import OpenStudy, Role, opened
from annotate.studies.certifying import FinalLabels, final_labels
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import StoredItem, iter_items
from annotate.studies.pseudonyms import Disguise, disguise_of, unused
from annotate.studies.texts import texts_of
from annotate.tasks import Content, Task, builtin_names, load_task
from annotate.wording import listing

_FIELD_TYPES: dict[str, CellType] = {
    "text": "text",
    "parts": "json",
    "list": "list",
    "dialogue": "dialogue",
}
INTENDED = "reference"
"""Of what is hidden from raters, the figures read this alone."""
WITHHELD = "[withheld]"
_TELLING_CHARACTERS = 20
"""A shorter text may be in a prompt by chance."""
MAX_REPEATED_TEXT = 100_000_000
"""Characters of one item, over all its rows of a table."""
_FEW_ROWS = MAX_REPEATED_TEXT // MAX_TRANSCRIPT_CHARACTERS
_NUMBER = re.compile(r"\d+")
Gold = dict[tuple[str, str], str | None]
"""One item's values by (question, part). None where unresolved."""
_WITH_ANSWERS = ("ratings", "gold", "gold-wide", "labels", "release")


@dataclass(frozen=True, kw_only=True)
class _AtOneMoment(OpenStudy):
    session: Session

    @contextmanager
    def read(self, role: Role = "researcher") -> Iterator[Session]:
        yield self.session


@contextmanager
def at_one_moment(study: OpenStudy) -> Iterator[OpenStudy]:
    """All reads share one transaction, so a label that arrives meanwhile is in none of them."""
    with study.read() as session:
        row = session.get_one(Study, study.id)
        now = opened(session, study.db, study.actor, row, study.role)
        yield _AtOneMoment(**vars(now), session=session)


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

    def answer(self, text: str) -> str:
        """Free text that is data."""
        return text if self.real_names else self.disguise.answer(text)

    def withheld(self, text: str) -> str:
        """A prompt or guidelines, without people's names and the withdrawn items' texts."""
        for own in self._withdrawn_texts:
            text = text.replace(own, WITHHELD)
        return self.answer(text)

    @cached_property
    def _withdrawn_texts(self) -> list[str]:
        """The longest first. A prompt that another item has too is published with that one."""
        task = self.study.task
        own = {text for item in self._withdrawn for text in texts_of(task, item.content).values()}
        own = {text for text in own if len(text) >= _TELLING_CHARACTERS}
        for item in self._stored if own else ():
            own.difference_update(texts_of(task, item.content).values())
        return sorted(own, key=lambda text: (-len(text), text))

    @cached_property
    def dataset(self) -> Dataset:
        own = self._loaded if self.columns is None else self._loaded.throughout(self._published)
        return own if self.real_names else self.disguise.dataset(own)

    def _is_published(self, column: str) -> bool:
        return self.columns is None or column in self.used_columns or column in self.columns

    def _left_out(self, items: pd.DataFrame) -> list[str]:
        own = (name for name in items if name not in (*DESIGN_COLUMNS, "model"))
        return [str(name) for name in own if not self._is_published(str(name))]

    def _published(self, dataset: Dataset) -> Dataset:
        items, numbered = dataset.items, self.numbered
        items = items.drop(columns=[n for n in self._left_out(items) if n not in numbered])
        names = {name: str(groups.name) for name, groups in numbered.items()}
        return replace(
            dataset, task=self.task, items=items.assign(**numbered).rename(columns=names)
        )

    @cached_property
    def numbered(self) -> "dict[str, pd.Series[str]]":
        """The left-out columns over which the labels are uneven, with a number for each value.

        Without them, a reader would get a corrected rate that the study withholds.
        """
        items = self._loaded.items
        left_out = self._left_out(items)
        telling = _uneven_columns(self._loaded) if left_out else set()
        found = {}
        for number, name in enumerate((n for n in left_out if n in telling), 1):
            codes = coded(items[name], min(MOST_VALUES, len(items) // 2), bins=True)[0]
            groups = pd.Series(codes + 1, items.index, name=unused(f"withheld_{number}", items))
            found[name] = groups.map("group {}".format).where(codes >= 0)
        return found

    @cached_property
    def task(self) -> Task:
        """Its guidelines may say whom to ask."""
        task = self.study.task
        guidelines = (self.answer if self.columns is None else self.withheld)(task.guidelines)
        same = guidelines == task.guidelines
        return task if same else task.model_copy(update={"guidelines": guidelines})

    @cached_property
    def _loaded(self) -> Dataset:
        return load_dataset(self.study)

    @cached_property
    def _stored(self) -> list[StoredItem]:
        """As `iter_items` gives them, but with each column's JSON parsed at once."""
        plain = (
            *(Item.id, Item.key, Item.source_id, Item.model, Item.cluster, Item.purpose),
            *(Item.probability, Item.answers, Item.wanted, Item.disputed),
        )
        nested = (cast(column, Text) for column in (Item.meta, ItemText.content, ItemText.hidden))
        columns: Any = (*plain, *nested, Item.withdrawn, Item.text_revision)
        query = select(*columns).where(ItemText.item_id == Item.id, Item.study_id == self.study.id)
        query = query.where(IS_MEASURED).order_by(col(Item.id)).execution_options(yield_per=5000)
        found: list[StoredItem] = []
        with self.study.read() as session:
            for rows in session.connection().execute(query).partitions():
                cells: list[Any] = [*zip(*rows, strict=True)]
                for at in range(len(plain), len(plain) + 3):
                    cells[at] = json.loads(f"[{','.join(cells[at])}]")
                found += map(StoredItem, *cells)
        return found

    @cached_property
    def _withdrawn(self) -> list[StoredItem]:
        query = select(Item.key).where(Item.study_id == self.study.id, ~IS_IN_USE, IS_OF_THE_STUDY)
        with self.study.read() as session:
            keys = session.exec(query).all()
        return [*iter_items(self.study, keys)]

    @cached_property
    def withdrawn(self) -> list[StoredItem]:
        """Their columns are published only where a judge is scored on what stood before."""
        is_scored = self.dataset.hindsight.past is not None
        return [
            self._as_published(item) if is_scored else replace(item, metadata={}, hidden={})
            for item in self._withdrawn
        ]

    @cached_property
    def used_columns(self) -> set[str]:
        return {*figure_columns(self.study.task), INTENDED}

    @cached_property
    def own_columns(self) -> dict[str, Any]:
        """Each column of the items' metadata and hidden values, with its first value."""
        found: dict[str, Any] = {}
        for item in reversed(self._stored):
            found.update(item.hidden)
            found.update(item.metadata)
        return dict(sorted(found.items()))

    def passed_on(self, cells: dict[str, Any], key: str | None = None) -> dict[str, Any]:
        """What is published of some columns' values. `key` names their item."""
        kept: dict[str, Any] = {}
        for name, value in cells.items():
            if name in self.used_columns:
                kept[name] = value
            elif self._is_published(name):
                is_plain = self.real_names or self._is_kept(name)
                cell = value if is_plain else self.disguise.cell(value)
                kept[unused(self._heading(name), kept)] = cell
            elif name in self._groups and key in self._groups[name]:
                kept[str(self.numbered[name].name)] = self._groups[name][key]
        return kept

    def _as_published(self, item: StoredItem) -> StoredItem:
        if item.metadata.keys() | item.hidden.keys() <= self.used_columns:
            return item
        metadata, hidden = self.passed_on(item.metadata, item.key), self.passed_on(item.hidden)
        return replace(item, metadata=metadata, hidden=hidden)

    @cached_property
    def _groups(self) -> dict[str, dict[Any, str]]:
        return {name: groups.dropna().to_dict() for name, groups in self.numbered.items()}

    @cached_property
    def _is_kept(self) -> Callable[[str], bool]:
        return cache(self.disguise.is_kept)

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
        is_plain = self.own_columns.keys() <= self.used_columns
        items = [*(self._stored if is_plain else map(self._as_published, self._stored))]
        items.sort(key=lambda i: (_NUMBER.sub(lambda digits: digits[0].zfill(20), i.key), i.key))
        return {item.key: item for item in items}

    @cached_property
    def published_columns(self) -> list[str]:
        """The items' own, by the names that the files give them."""
        return sorted({n for item in self.items.values() for n in (*item.metadata, *item.hidden)})

    @cached_property
    def item_cells(self) -> dict[str, tuple[Any, ...]]:
        """The columns OF_ITEM."""
        task, sampled = self.study.task.name, self._sampled.tolist()
        return {
            key: (i.source_id, i.model, i.cluster, i.probability, is_sampled, task)
            for (key, i), is_sampled in zip(self.items.items(), sampled, strict=True)
        }

    @cached_property
    def item_frame(self) -> pd.DataFrame:
        """The same, as a table."""
        own = {name: [*map(attrgetter(name), self.items.values())] for name in OF_ITEM[:4]}
        frame = pd.DataFrame(own).astype(
            dict.fromkeys(OF_ITEM[:3], "str") | {"probability": "float"}
        )
        return frame.assign(sampled=self._sampled, task=self.study.task.name)

    @cached_property
    def keys(self) -> pd.Index:
        return pd.Index(list(self.items), dtype="str")

    @cached_property
    def _sampled(self) -> Flags:
        return self._loaded.items["sampled"].reindex(self.keys).to_numpy(dtype=bool)

    @cached_property
    def fields(self) -> dict[str, CellType]:
        task = self.study.task
        types = {shown.field: _FIELD_TYPES[shown.type] for shown in task.show}
        for field in [name for name, cell in types.items() if cell in ("list", "dialogue")]:
            entries = (e for item in self._stored for e in item.content.get(field) or ())
            if not all(isinstance(e, str) or e.keys() == {"role", "content"} for e in entries):
                types[field] = "json"
        return types | dict.fromkeys(switches(task), "boolean")

    def text_columns(self) -> dict[str, CellType]:
        own = {squash(name) for name in COLUMNS}
        return {
            (TEXT_PREFIX + field if squash(field) in own else field): kind
            for field, kind in self.fields.items()
        }

    def text_cells(self, key: str) -> list[Any]:
        content = self.items[key].content
        return [shown(content, field, kind) for field, kind in self.fields.items()]

    def text_of_rows(self, keys: Iterable[str]) -> tuple[Callable[[str], list[Any]], list[str]]:
        """For a table with a row for each of `keys`: what gives a row's text cells, and warnings.

        A transcript has a row for each call, and a copy in each would come to gigabytes.
        """
        once = [
            key
            for key, rows in Counter(keys).items()
            if rows > _FEW_ROWS and rows * len(str(self.items[key].content)) > MAX_REPEATED_TEXT
        ]
        is_given = dict.fromkeys(once, False)

        def cells(key: str) -> list[Any]:
            if is_given.get(key):
                return [None] * len(self.fields)
            if key in is_given:
                is_given[key] = True
            return self.text_cells(key)

        warning = (
            f"The text of {listing(once, 5)} is only in the item's first row. A copy in each of "
            f"its rows would pass the limit of {MAX_REPEATED_TEXT:,} characters."
        )
        return cells, [warning] * bool(once)

    def ordered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """By item, question, part and rater."""
        ranks = {
            "item": self.keys,
            "question": pd.Index(list(self.study.task.by_name), dtype="str"),
        }

        def rank(column: "pd.Series[Any]") -> "pd.Series[Any]":
            order = ranks.get(str(column.name))
            return column if order is None else pd.Series(order.get_indexer(pd.Index(column)))

        by = [name for name in ("item", "question", "part", "rater") if name in rows]
        return rows.sort_values(by, key=rank, ignore_index=True)

    def sheet(
        self,
        columns: dict[str, CellType],
        rows: Iterable[Sequence[Any]],
        count: int,
        by_column: Callable[[], list[Any]] | None = None,
    ) -> Sheet:
        """Adds the task's definition, unless it is built in, so that the file imports by itself."""
        definition = _definition(self.task)
        if definition is None:
            return Sheet(columns, rows, count, by_column=by_column)

        def with_definition() -> Iterator[Sequence[Any]]:
            for index, row in enumerate(rows):
                yield (*row, None if index else definition)

        sheet = Sheet(columns | {"task_definition": "text"}, with_definition(), count)
        if by_column:
            sheet.by_column = lambda: [*by_column(), [definition, *[None] * (count - 1)]]
        return sheet


def _uneven_columns(dataset: Dataset) -> set[str]:
    """Those that leave a group without labels, or show that the labelled items are no sample."""
    design, found = Design(dataset), set()
    rated = dataset.ratings[dataset.ratings["kind"] != "judge"]
    answered = (among(design.items.index, own["item"]) for _, own in rated.groupby("question"))
    for labelled in (design.labelled, *answered):
        population = design.population(np.arange(len(labelled)), labelled)
        found |= {gap.column for gap in population.gaps}
        found |= {one.trait.name for one in population.imbalances if one.trait}
    return found


def shown(content: Content, field: str, kind: CellType) -> Any:
    return bool(content[field]) if kind == "boolean" and field in content else content.get(field)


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
