"""For any other task: how often each answer was given, and intent separation for triplets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from annotate.metrics.labels import Labels
from annotate.metrics.model import Metric, Observed, Observer, Thresholds, Units
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import question_units
from annotate.tasks import SEPARATOR, Question, Task

BY = ("domain", "task_type")
SEPARATION = Metric(
    "intent_separation",
    "Intent separation",
    "The share of sets in which every prompt, read blind, gets the intent that it was written for.",
    "Prompt sets",
    by=BY,
)


class AnswerShares:
    title: ClassVar[str] = "Answers"

    @staticmethod
    def fits(task: Task) -> bool:
        return any(question.picks_one_option for question in task.questions)

    def __init__(self, dataset: Dataset, thresholds: Thresholds) -> None:
        self._size = len(dataset.items)
        self._questions = [q for q in dataset.task.questions if q.picks_one_option]
        ratings, keys = dataset.ratings, dataset.items.index
        self._units = {
            q.name: question_units(keys, ratings[ratings["question"] == q.name], q)
            for q in self._questions
        }
        self._intent = dataset.task.by_name.get("intent")
        intended = dataset.references[dataset.references["question"] == "intent"]
        self._intended = Labels(dataset.items.index, intended)
        self._prompts = sorted(intended["part"].unique())

    def observe(self, labels: Labels) -> Iterator[Observed]:
        if self._intent and self._intent.per and self._prompts:
            given, intended = (
                source.numbers("intent", self._prompts, self._intent.values.index)
                for source in (labels, self._intended)
            )
            separated = 1 - np.sign(np.abs(given - intended).sum(axis=1))
            yield Observed(SEPARATION, Units("sets", np.arange(self._size)), separated)
        for question in self._questions:
            yield from self._answers(question, labels)

    def notes(self, gold: Labels) -> list[str]:
        return []

    def _answers(self, question: Question, labels: Labels) -> Iterator[Observed]:
        name, (item, part, parts) = question.name, self._units[question.name]
        title = name.replace("_", " ").capitalize()
        units = Units("parts" if question.per else "items", item)
        if question.numbers and question.level != "nominal":
            low, high = min(question.numbers), max(question.numbers)
            meaning = f"The mean answer, from {low:g} to {high:g}."
            metric = Metric(
                f"{name}_mean",
                f"{title}: mean",
                meaning,
                question.text,
                None,
                False,
                (low, high),
                BY,
            )
            yield Observed(metric, units, labels.numbers(name, parts)[item, part])
            return
        for value in question.values:
            label = f"{title}: {question.describe(value)}"
            meaning = f"The share of {units.noun} with this answer."
            metric = Metric(f"{name}_{value}", label, meaning, question.text, by=BY, family=name)
            yield Observed(metric, units, labels.equals(name, value, parts)[item, part])


class ByAnswer:
    """Another benchmark's rates, each among the items that got one answer to a question.

    Each source goes by its own answers, so a correction also mends which items count.
    """

    title: ClassVar[str] = ""

    def __init__(self, benchmark: Observer, question: Question) -> None:
        self._benchmark, self._question = benchmark, question

    @staticmethod
    def suits(observed: Observed) -> bool:
        units, metric = observed.units, observed.metric
        is_of_one_item = units.model is None and not units.spans_cluster
        return bool(metric.section) and metric.bounds == (0, 1) and is_of_one_item

    @staticmethod
    def name(metric: str, value: str) -> str:
        return f"{metric}={value}"

    def observe(self, labels: Labels) -> Iterator[Observed]:
        question = self._question
        groups = {
            value: labels.numbers(question.name, read=partial(self._has, value))[:, 0]
            for value in question.values
        }
        for whole in filter(self.suits, self._benchmark.observe(labels)):
            for value, has in groups.items():
                inside = has[whole.units.item]
                both = inside if whole.given is None else inside * whole.given
                yield replace(
                    whole,
                    metric=replace(
                        whole.metric, name=self.name(whole.metric.name, value), family=""
                    ),
                    given=np.where(inside == 0, 0, both),
                    never=f"It applies to nothing with the {question.name} {value}.",
                )

    def notes(self, gold: Labels) -> list[str]:
        return []

    def _has(self, value: str, answer: str) -> float:
        return value in answer.split(SEPARATOR)
