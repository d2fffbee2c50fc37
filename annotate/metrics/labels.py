"""One source's answers, as arrays with a row for each item."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annotate.stats.core.lookup import locate
from annotate.stats.core.means import all_or, distinct
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.panels.coding import always_asked
from annotate.tasks import NONE


@dataclass(frozen=True)
class _Answers:
    item: Ints
    part: Ints
    parts: list[str]
    value: Ints
    """-1 where it is missing."""
    values: list[str]
    row: Ints
    """Its place in the table that it came from."""


class Labels:
    """`rows` has at most one value for an item, part and question.

    A missing value is a tie or a judge's failure: rated, unlike an absent row, but of no use.
    """

    def __init__(self, items: pd.Index, rows: pd.DataFrame) -> None:
        self._size = len(items)
        self._answers: dict[str, _Answers] = {}
        position = locate(rows["item"], items)
        question, questions = pd.factorize(rows["question"])
        part, parts = pd.factorize(rows["part"])
        value, values = pd.factorize(rows["value"])
        for code, name in enumerate(questions):
            row = np.flatnonzero((question == code) & (position >= 0))
            if len(row):
                # Only its own values are read, and a missing one stays -1.
                own = distinct(value[row] + 1)
                own = own[own > 0] - 1
                place = np.full(len(values) + 1, -1)
                place[own] = np.arange(len(own))
                self._answers[str(name)] = _Answers(
                    position[row], part[row], [*parts], place[value[row]], [*values[own]], row
                )

    def keeping(self, rows: Flags) -> "Labels":
        """With only these of its rows. This is how it can be made from several values a cell."""
        kept = copy(self)
        kept._answers = {
            question: replace(own, item=own.item[on], part=own.part[on], value=own.value[on])
            for question, own in self._answers.items()
            for on in [rows[own.row]]
        }
        return kept

    def numbers(
        self, question: str, parts: Sequence[str] = ("",), read: Callable[[str], float] = float
    ) -> Floats:
        """Items by parts: `read` of each answer, and NaN where there is none."""
        values = self._answers[question].values if question in self._answers else []
        item, column, value = self._cells(question, parts)
        numbers = np.full((self._size, len(parts)), np.nan)
        numbers[item, column] = np.array([*map(read, values), np.nan])[value]
        return numbers

    def equals(self, question: str, value: str, parts: Sequence[str] = ("",)) -> Floats:
        return self.numbers(question, parts, lambda answer: answer == value)

    def rated(self, question: str, parts: Sequence[str]) -> Flags:
        rated = np.zeros((self._size, len(parts)), dtype=bool)
        rated[self._cells(question, parts)[:2]] = True
        return rated

    def _cells(self, question: str, parts: Sequence[str]) -> tuple[Ints, Ints, Ints]:
        """Each answer's item, its place among `parts`, and its value."""
        if (answers := self._answers.get(question)) is None:
            nothing = np.zeros(0, dtype=np.intp)
            return nothing, nothing, nothing
        place = {part: at for at, part in enumerate(parts)}
        column = np.array([place.get(part, -1) for part in answers.parts])[answers.part]
        rows = all_or(column >= 0)
        return answers.item[rows], column[rows], answers.value[rows]


class Everything(Labels):
    """Some answer wherever one could be given. It shows which units a metric could have."""

    def __init__(self, dataset: Dataset) -> None:
        questions = [question for question in dataset.task.questions if question.comparable]
        self._stand_ins = {q.name: q.values[-1] if q.values else NONE for q in questions}
        self._always = {q.name for q in questions if always_asked(q)}
        ratings = dataset.ratings
        sometimes = ratings[ratings["question"].isin(list(self._stand_ins.keys() - self._always))]
        super().__init__(dataset.items.index, sometimes)

    def numbers(
        self, question: str, parts: Sequence[str] = ("",), read: Callable[[str], float] = float
    ) -> Floats:
        asked = self.rated(question, parts)
        return np.where(asked, read(self._stand_ins[question]) if asked.any() else 0, np.nan)

    def rated(self, question: str, parts: Sequence[str]) -> Flags:
        return super().rated(question, parts) | (question in self._always)


def turn_parts(role: str, turns: int) -> list[str]:
    return [f"{role}_{turn}" for turn in range(1, turns + 1)]


def assistant_turns(items: pd.Index, ratings: pd.DataFrame, *questions: str) -> Ints:
    """For each item, the last assistant turn that anyone rated on these questions, or 0."""
    rows = ratings[ratings["question"].isin(questions)]
    turn = pd.to_numeric(rows["part"].str.removeprefix("assistant_"), errors="coerce")
    last = turn.groupby(rows["item"].to_numpy()).max()
    return last.reindex(items).fillna(0).to_numpy(dtype=np.intp)
