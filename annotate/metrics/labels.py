"""One source's answers, as arrays with a row for each item."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annotate.stats.core.lookup import locate
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.panels.coding import always_asked
from annotate.tasks import NONE

_UNRATED = -2
"""pandas codes a missing value as -1. Both index the NaNs at the end of a list of values."""


@dataclass(frozen=True)
class _Answers:
    item: Ints
    part: Ints
    parts: pd.Index
    value: Ints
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
        known = rows.loc[position >= 0, ["question", "part", "value"]].assign(
            item=position[position >= 0], row=np.flatnonzero(position >= 0)
        )
        for question, answers in known.groupby("question", sort=False):
            part, parts = pd.factorize(answers["part"])
            value, values = pd.factorize(answers["value"])
            self._answers[str(question)] = _Answers(
                answers["item"].to_numpy(),
                part,
                pd.Index(parts),
                value,
                list(values),
                answers["row"].to_numpy(),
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
        return np.array([*map(read, values), np.nan, np.nan])[self._codes(question, parts)]

    def equals(self, question: str, value: str, parts: Sequence[str] = ("",)) -> Floats:
        return self.numbers(question, parts, lambda answer: answer == value)

    def rated(self, question: str, parts: Sequence[str]) -> Flags:
        rated: Flags = self._codes(question, parts) != _UNRATED
        return rated

    def _codes(self, question: str, parts: Sequence[str]) -> Ints:
        codes = np.full((self._size, len(parts)), _UNRATED, dtype=np.intp)
        if answers := self._answers.get(question):
            column = pd.Index(parts).get_indexer(answers.parts)[answers.part]
            codes[answers.item[column >= 0], column[column >= 0]] = answers.value[column >= 0]
        return codes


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
