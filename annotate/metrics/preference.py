"""For a task that compares two models' texts: win rates, Bradley-Terry strengths and biases."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from annotate.metrics.labels import Labels
from annotate.metrics.model import Metric, Observed, Thresholds, Units, text_column
from annotate.metrics.results import BySource, Results
from annotate.stats.correction.estimators import Measured
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Ints, to_json
from annotate.stats.pairs import Biases, biases, strengths
from annotate.tasks import Task
from annotate.tasks.questions.pair import OTHER, A, B
from annotate.wording import counted, in_words

WIN_RATE, STRENGTH, TIE_RATE = "win_rate", "strength", "tie_rate"
ONLY_FOR_THE_PROCESS = "A strength has an interval for the process only, and none for these items."
BY = ("domain", "task_type")


def metric_name(task: Task, question: str, metric: str) -> str:
    """The first pair question's metrics go by their plain names."""
    return metric if question == task.pairs[0].name else f"{question}_{metric}"


def _without_interval(strength: Measured) -> Measured:
    if strength.estimate.value is None:
        return strength
    bare = replace(strength.estimate, low=None, high=None, reason=ONLY_FOR_THE_PROCESS)
    return replace(strength, estimate=bare)


class Preference:
    """Each pair is two units, one from each model's side."""

    title: ClassVar[str] = "Pairwise preference"

    @staticmethod
    def fits(task: Task) -> bool:
        return task.pair is not None

    def __init__(self, dataset: Dataset, thresholds: Thresholds) -> None:
        self._task = task = dataset.task
        names = [
            text_column(dataset.items, f"model_{side}").replace("", task.pairs[0].describe(side))
            for side in (A, B)
        ]
        codes, self.models = pd.factorize(pd.concat(names), sort=True)
        self.sides: Ints = codes.reshape(2, -1).T
        """Each item's two models."""
        self._pairs = pairs = np.flatnonzero(self.sides[:, 0] != self.sides[:, 1])
        own, other = (self.sides[pairs][:, order].T.ravel() for order in ([0, 1], [1, 0]))
        self.units = Units(
            "pairs",
            np.tile(pairs, 2),
            {"opponent": np.array(self.models, dtype=object)[other]},
            "It was compared with no other model.",
            model=own,
        )

    def observe(self, labels: Labels) -> Iterator[Observed]:
        for question in self._task.pairs:
            score = labels.numbers(question.name, read=lambda value: {A: 1, B: 0}.get(value, 0.5))
            tied = labels.numbers(question.name, read=lambda value: value not in OTHER)
            score, tied = score[self._pairs, 0], tied[self._pairs, 0]
            wins = Metric(
                metric_name(self._task, question.name, WIN_RATE),
                "Win rate",
                "The share of its pairs that a model won, where a tie is half a win.",
                question.text,
                "higher",
                rate=False,
                by=("opponent", *BY),
            )
            yield Observed(wins, self.units, np.concatenate([score, 1 - score]))
            if len(question.values) > len(OTHER):
                name = metric_name(self._task, question.name, TIE_RATE)
                ties = Metric(name, "Ties", "The share of its pairs with no winner.", question.text)
                yield Observed(ties, self.units, np.tile(tied, 2))

    def notes(self, gold: Labels) -> list[str]:
        notes = [
            "A win rate depends on the opponents that a model met. A strength allows for them."
        ] * (len(self.models) > 2)
        if alone := len(self.sides) - len(self._pairs):
            notes.append(f"Left out: {counted(alone, 'pair')} with one model on both sides.")
        if others := [q.name for q in self._task.questions if q.comparable and not q.compares_two]:
            notes.append(f"No model owns the answers to {in_words(others)}. Audit has their rates.")
        return notes


class PreferenceResults(Results):
    """A strength is no mean over units: it is fitted to all the pairs of a group at once."""

    _benchmark: Preference

    def __init__(self, dataset: Dataset, benchmark: Preference) -> None:
        super().__init__(dataset, benchmark)
        self._fitted_to: dict[str, str] = {}
        self._fitted: dict[str, dict[str, BySource]] = {}
        for question in dataset.task.pairs:
            name, wins = (metric_name(dataset.task, question.name, m) for m in (STRENGTH, WIN_RATE))
            self._fitted_to[name], self._gold[name] = wins, self._gold[wins]
            self._fitted[name] = self._strengths(wins, np.arange(len(benchmark.units.item)))
            found = (f.estimate for own in self._fitted[name].values() for f in own.values())
            ends = (abs(end or 0) for e in found for end in (e.value, e.low, e.high))
            reach = max(math.ceil(2 * max(ends, default=0)) / 2, 0.5)
            meaning = (
                "Bradley-Terry strength in log-odds, where 0 is the models' mean. "
                "A lead of 1 wins 73% of pairs."
            )
            self.metrics[name] = Metric(
                name, "Strength", meaning, question.text, "higher", False, (-reach, reach), BY
            )

    @cached_property
    def biases(self) -> dict[str, Biases]:
        """By question."""
        return {q.name: biases(self.dataset, q.name) for q in self.dataset.task.pairs}

    def dimensions(self, metric: str) -> list[str]:
        ways = super().dimensions(metric)
        return [by for by in ways if by != "opponent" or metric not in self._fitted_to]

    def breakdown(self, metric: str, by: str) -> dict[str, dict[str, BySource]]:
        if metric in self._fitted_to and (metric, by) not in self._breakdowns:
            table: dict[str, dict[str, BySource]] = {model: {} for model in self.models}
            for group, rows in self._groups(self._benchmark.units, by):
                for model, figures in self._strengths(self._fitted_to[metric], rows).items():
                    if np.isin(self._models[model], self._model_of(self._benchmark.units)[rows]):
                        table[model][group] = figures
            self._breakdowns[metric, by] = table
        return super().breakdown(metric, by)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"bias": to_json(self.biases)}

    def _figures(self, metric: str) -> dict[str, BySource]:
        return self._fitted[metric] if metric in self._fitted else super()._figures(metric)

    def _name_models(self) -> tuple[Ints, pd.Index, bool]:
        return self._benchmark.sides[:, 0], self._benchmark.models, True

    def _strengths(self, wins: str, rows: Ints) -> dict[str, BySource]:
        units = self._benchmark.units
        a_wins = self._by_source(wins, rows[rows < len(units.item) // 2])
        model = self._model_of(units)[rows]
        present = np.unique(model)
        rates = [
            self._by_source(wins, rows[model == code]) for code in range(len(self._model_names))
        ]
        sides = self._benchmark.sides[self._design.row]
        found: dict[str, BySource] = {
            name: dict(rates[code]) for name, code in self._models.items()
        }
        for source, figure in a_wins.items():
            fitted = strengths(
                figure.measured or Measured(figure.estimate),
                np.searchsorted(present, sides),
                self._design.cluster,
                [rates[code][source].estimate for code in present],
            )
            if self._design.of_items and source.kind != "judge":
                fitted = [*map(_without_interval, fitted)]
            for code, one in zip(present, fitted, strict=True):
                found[str(self._model_names[code])][source] = replace(
                    rates[code][source], estimate=one.estimate, measured=one
                )
        return found
