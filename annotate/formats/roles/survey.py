"""A table's columns, sorted by what is known of them so far, and which of them name an item."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from annotate.formats.files.paths import root_of
from annotate.formats.mapping.fields import column_for, id_columns, text_columns
from annotate.formats.names import snake
from annotate.formats.reading import ReadOptions
from annotate.formats.roles.traits import Column, count, joined, pattern_of
from annotate.formats.table import Positions, Table
from annotate.tasks.loading import tasks_known_by_answers
from annotate.wording import in_words, listing

REPEATS = 0.2
"""Up to this share of rows may be ratings that were given again. More means other items."""
_MOST_CANDIDATES, _MOST_PARTS = 30, 5
_A_SERIES, _PAST_CHANCE = 3, 8
_OF_ROWS = ("model", "cluster", "kind", "part")


@dataclass
class Roles:
    """Options for a table, with what each says of it in words."""

    changes: dict[str, Any] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    clear: bool = True

    def add(self, finding: str = "", *, clear: bool = True, **changes: Any) -> None:
        fields = self.changes.get("fields", {}) | changes.pop("fields", {})
        self.changes |= changes | ({"fields": fields} if fields else {})
        self.findings += [finding] * bool(finding)
        self.clear &= clear


def names(columns: list[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def said(columns: list[Column], one: str, several: str) -> str:
    """`'a' holds labels`, or `'a' and 'b' hold labels`."""
    few = len(columns) <= 4
    quoted = in_words(map(repr, names(columns))) if few else listing(names(columns), 3)
    return f"{quoted} {one if len(columns) == 1 else several}"


def _is_filled_in(column: Column) -> bool:
    """An id with a few gaps is still the id, and the reader will name the rows that lack it."""
    return column.is_full or (column.names_items and bool((column.codes >= 0).mean() > 1 - REPEATS))


def _names_a_part(column: Column) -> bool:
    return column.names_items or column.names_systems or column.names_questions or column.is_text


class Survey:
    def __init__(self, table: Table, request: ReadOptions) -> None:
        self.table, self.request, self.told = table, request, request.columns
        self.columns = {name: Column(table, name) for name in table.cells}
        patterns = Counter(map(pattern_of, self.columns))
        for column in self.columns.values():
            # `item_1`, `item_2` and `item_3` are items, and not their ids.
            column.names_items &= patterns[pattern_of(column.name)] < _A_SERIES
        told = self.told
        labels = (*told.human, *told.judge, told.gold, told.fields.get("value"))
        self.labels = [self.columns[table.require(name)] for name in labels if name]
        """Those that the user named."""
        self.ids = [self.columns[name] for name in id_columns(table, told)]
        self.texts = [self.columns[name] for name in text_columns(table, request.task, told)]
        self.model = self.usual("model")
        if len(self.texts) == 1 and self.texts[0] is self.usual("question"):
            # With nothing that answers it, a short `question` is what raters were asked.
            self.texts = [
                c for c in self.texts if c.shape != "short" or c.is_unique or request.task
            ]
        named = {table.named(name) for name in told.named if name not in told.by_columns}
        roots = (self.columns.get(root_of(table, name) or "") for name in told.named)
        named |= {root.name for root in roots if root and root.shape in ("object", "records")}
        self.slices = {table.named(name) for name in told.by_columns}
        taken = named | {*names(self.ids), *(column_for(f, table, told) for f in _OF_ROWS)}
        self.free = [column for name, column in self.columns.items() if name not in taken]
        """Those whose role is open. A column with a text's name may yet hold labels."""
        tasks = [request.task] if request.task else tasks_known_by_answers()
        self.questions = {snake(q.name): q for task in tasks for q in task.questions if q.options}

    def usual(self, role: str) -> Column | None:
        name = column_for(role, self.table, self.told)
        return self.columns[name] if name else None

    def groups(self, key: list[Column]) -> Positions:
        """Each row's item, if `key` names it. The model is always a part of that."""
        parts = [*key, *filter(None, [self.model])]
        return joined([column.codes for column in parts] or [np.zeros(len(self.table), np.intp)])

    def key_parts(self, without: list[Column]) -> list[Column]:
        """The columns that could be a part of what names an item."""
        usable = [
            column
            for column in self.free
            if column not in without
            and column.shape in ("short", "prose")
            and not (column.kind or (column.may_name_raters and not column.has_phrases))
            and (not column.is_aside or column.is_repeated_text)
            and not (column.names_labels and column.may_hold_labels)
            and snake(column.name) not in self.questions
        ]
        usable.sort(key=lambda column: not column.names_items)
        return [c for c in usable[:_MOST_CANDIDATES] if _is_filled_in(c) and not c.has_fractions]

    def repeats(self, key: list[Column]) -> float:
        return 1 - count(self.groups(key)) / len(self.table)

    def completed(
        self, key: list[Column], parts: list[Column], beside: list[Column]
    ) -> list[Column]:
        """`key`, with the `parts` that it needs so that rows with the same `beside` differ."""
        whole = list(key)
        while (left := self.repeats([*whole, *beside])) and len(whole) < len(key) + _MOST_PARTS:
            # A few repeats are ratings given again, which any column may tell apart by chance.
            many = left * len(self.table) >= _PAST_CHANCE
            usable = [
                part
                for part in parts
                if part not in whole
                if left > REPEATS
                or part.names_systems
                or part.names_questions
                or (many and part.is_text)
                or (many and not self.repeats([*whole, *beside, part]))
            ]
            best = min(usable, key=lambda part: self._fit([*whole, *beside], part), default=None)
            if best is None or self.repeats([*whole, *beside, best]) >= left:
                break
            whole.append(best)
        # A column of labels, too, tells some repeats apart, but hardly all of them.
        by_name = all(map(_names_a_part, whole[len(key) :]))
        return whole if self.repeats([*whole, *beside]) <= REPEATS / (1 if by_name else 10) else key

    def _fit(self, key: list[Column], part: Column) -> tuple[float, bool, int]:
        return self.repeats([*key, part]), not _names_a_part(part), part.distinct

    def name_item(self, roles: Roles, key: list[Column], *, clear: bool) -> None:
        """Say that `key` names the item, unless the reader would take just that unasked."""
        asked = [c for c in key[1:] if c.names_questions and c.may_hold_labels]
        if asked and "question" not in self.told.fields and asked[0] not in self.texts:
            key = [column for column in key if column is not asked[0]]
            finding = said(asked[:1], "names the question", "")
            roles.add(finding, clear=False, fields={"question": asked[0].name})
        if key and set(key) != set(self.ids or self.texts):
            roles.add(said(key, "names the item", "name the item"), clear=clear, item=names(key))

    def with_table(self, table: Table) -> "Survey":
        return Survey(replace(table, warnings=[]), self.request)
