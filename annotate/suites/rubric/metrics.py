"""The rubric score: an item's points over the most that it could have, for each model and tag."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from annotate.errors import UserError
from annotate.metrics.answers import AnswerShares
from annotate.metrics.estimates import MetricFigure
from annotate.metrics.labels import Labels
from annotate.metrics.model import Metric, Observed, Thresholds, Units, text_column
from annotate.metrics.results import BySource, Results
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.stats.panels.groups import columns_in
from annotate.suites.rubric.benchmark import EXAMPLE_TAGS
from annotate.tasks import SEPARATOR, Question, Task
from annotate.tasks.questions.checklist import Entry
from annotate.wording import counted, listing

TAG = "tag"
MOST_TAGS = 200
UNSEEN = 0.25
"""Without it, simulated studies of 60 labels were covered 92 times in 100."""
SCORE = Metric(
    "rubric_score",
    "Rubric score",
    "The points of the criteria that a response meets, negative ones included, over the sum of its "
    "positive points. The mean over items is clipped to 0 to 1. A tag's score uses that tag's "
    "criteria alone, on the items where they have positive points.",
    "Rubric",
    better="higher",
    rate=False,
    by=(TAG, "domain", "task_type"),
    headline=True,
    always_by=TAG,
)
_NO_CRITERIA = "The items' criteria and points are not known. Import the items with their text."
_NO_POINTS = "No item has a criterion with positive points, so none has a score."

Graded = tuple[int, str, list[tuple[int, float]]]
"""An item's position, a tag or "", and each criterion that counts: its position and its points."""


def checklist_of(task: Task) -> Question | None:
    """The checklist that is scored: one about the whole item."""
    question = task.by_entry
    is_scored = question and question.entries and not question.per and task.pair is None
    return question if is_scored else None


class _Scores:
    """Observes the score of each of some sets of criteria. One without positive points has none."""

    title: ClassVar[str] = "Rubric grading"

    def __init__(self, dataset: Dataset, graded: Sequence[Graded], *, tagged: bool) -> None:
        question = checklist_of(dataset.task)
        assert question is not None
        self._question = question
        graded = [each for each in graded if any(points > 0 for _, points in each[2])]
        item = np.array([position for position, _, _ in graded], dtype=np.intp)
        columns = {TAG: np.array([tag for _, tag, _ in graded], dtype=object)} if tagged else {}
        self.units = Units("items", item, columns, _NO_POINTS if dataset.entries else _NO_CRITERIA)

        self._unit = np.repeat(np.arange(len(graded)), [len(own) for _, _, own in graded] or 0)
        self._entry = np.array([at for _, _, own in graded for at, _ in own], dtype=np.intp)
        self._points = np.array([points for _, _, own in graded for _, points in own], dtype=float)
        self._most = self._sums(np.maximum(self._points, 0))
        # One item can fall far below 0, and an interval has to allow for that.
        self.floors = self._sums(np.minimum(self._points, 0)) / self._most
        self._metric = replace(SCORE, bounds=(float(self.floors.min(initial=0)), 1))
        self._answers: dict[str, int] = {}
        self._ticks = np.zeros((0, self._entry.max(initial=0) + 1), dtype=bool)

    def observe(self, labels: Labels) -> Iterator[Observed]:
        answer = labels.numbers(self._question.name, read=self._number)[self.units.item, 0]
        self._read_new_answers()
        scores = np.full(len(answer), np.nan)
        if (rated := ~np.isnan(answer)).any():
            met = self._ticks[np.nan_to_num(answer).astype(np.intp)[self._unit], self._entry]
            scores[rated] = (self._sums(self._points * met) / self._most)[rated]
        yield Observed(self._metric, self.units, scores)

    def notes(self, gold: Labels) -> list[str]:
        return []

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._unit, values, len(self.units.item)).astype(float)

    def _number(self, answer: str) -> float:
        return self._answers.setdefault(answer, len(self._answers))

    def _read_new_answers(self) -> None:
        """Each distinct answer is read once, since tied votes have many readings."""
        new = list(self._answers)[len(self._ticks) :]
        ticks = np.zeros((len(new), self._ticks.shape[1]), dtype=bool)
        for row, answer in zip(ticks, new, strict=True):
            row[[at for n in self._question.picks(answer) if (at := int(n) - 1) < len(row)]] = True
        self._ticks = np.vstack([self._ticks, ticks])


class _ClippedResults(Results):
    """Estimates the mean as it is, and clips only the figure."""

    def __init__(self, dataset: Dataset, benchmark: "_Scores | Rubric") -> None:
        self._floors: Floats = benchmark.floors
        super().__init__(dataset, benchmark)
        self.metrics[SCORE.name] = SCORE

    def _measure(self, metric: str, rows: Ints) -> BySource:
        found = super()._measure(metric, rows)
        if metric != SCORE.name:
            return found
        floors = self._floors[rows]
        return {source: _clipped_figure(_widened(own, floors)) for source, own in found.items()}


class RubricResults(_ClippedResults):
    """A tag is no group of items: each has a score of its own on it."""

    def __init__(self, dataset: Dataset, benchmark: "Rubric") -> None:
        super().__init__(dataset, benchmark)
        scores = benchmark.by_tag
        # Worked out when first asked for, and shared with the copies that `grouped` makes.
        self._by_tag = scores and cache(partial(_ClippedResults, dataset, scores))

    def grouped(self, by: str | Sequence[str] | None) -> Results:
        if TAG in columns_in(by) and columns_in(by)[1:] and self._by_tag:
            raise UserError(f"{TAG!r} belongs to a criterion, and cannot be crossed with a column.")
        return super().grouped(by)

    def groups(self, metric: str, by: str) -> list[str]:
        if (metric, by) == (SCORE.name, TAG) and self._by_tag:
            return self._by_tag().groups(metric, by)
        return super().groups(metric, by)

    def breakdown(self, metric: str, by: str) -> dict[str, dict[str, BySource]]:
        if (metric, by) == (SCORE.name, TAG) and self._by_tag:
            found = self._by_tag().breakdown(metric, by)
            return {model: found.get(model, {}) for model in self.models}
        return super().breakdown(metric, by)


class Rubric:
    title: ClassVar[str] = _Scores.title
    results: ClassVar[type[Results]] = RubricResults

    @staticmethod
    def fits(task: Task) -> bool:
        return checklist_of(task) is not None

    def __init__(self, dataset: Dataset, thresholds: Thresholds) -> None:
        rubrics = [dataset.entries.get(key, ()) for key in dataset.items.index.tolist()]
        own_tags = text_column(dataset.items, EXAMPLE_TAGS).tolist()
        tagged = [
            (item, tag, criteria)
            for item, (entries, tags) in enumerate(zip(rubrics, own_tags, strict=True))
            for tag, criteria in _by_tag(entries, tags.split(SEPARATOR)).items()
        ]
        self._tags = {tag for _, tag, _ in tagged}
        fit = 0 < len(self._tags) <= MOST_TAGS
        self.by_tag = _Scores(dataset, tagged, tagged=True) if fit else None
        whole = [
            (item, "", [(at, entry.points) for at, entry in enumerate(entries)])
            for item, entries in enumerate(rubrics)
        ]
        self._whole = _Scores(dataset, whole, tagged=fit)
        self.floors = self._whole.floors
        self._unknown = rubrics.count(())
        self._pointless = len(rubrics) - self._unknown - len(self._whole.units.item)
        self._others = (
            [AnswerShares(dataset, thresholds)] if AnswerShares.fits(dataset.task) else []
        )

    def observe(self, labels: Labels) -> Iterator[Observed]:
        yield from self._whole.observe(labels)
        for observer in self._others:
            yield from observer.observe(labels)

    def notes(self, gold: Labels) -> list[str]:
        left_out = {"no positive points": self._pointless, "no known criteria": self._unknown}
        notes = [
            f"The rubric score leaves out {counted(count, 'item')} with {lack}."
            for lack, count in left_out.items()
            if count
        ]
        if len(self._tags) > MOST_TAGS:
            notes.append(
                f"There are {len(self._tags):,} tags. Scores by tag need {MOST_TAGS} at most."
            )
        elif self.by_tag and (unscored := self._tags - set(self.by_tag.units.columns[TAG])):
            notes.append(
                f"No item has positive points under {listing(sorted(unscored))}, so there is no "
                "score by that."
            )
        return notes


def _by_tag(entries: Sequence[Entry], of_item: list[str]) -> Mapping[str, list[tuple[int, float]]]:
    found: dict[str, list[tuple[int, float]]] = {}
    for at, entry in enumerate(entries):
        for tag in {*entry.tags, *of_item} - {""}:
            found.setdefault(tag, []).append((at, entry.points))
    return dict(sorted(found.items()))


def _widened(figure: MetricFigure, floors: Floats) -> MetricFigure:
    """A sample that misses the rare item far below 0 looks both better and surer than it is.

    So the lower limit allows for part of one such item, as low as 1 in n could get.
    """
    estimate, measured = figure.estimate, figure.measured
    if estimate.low is None or estimate.low == estimate.high:
        return figure
    room = UNSEEN * float(np.quantile(floors, 1 / estimate.n)) / estimate.n
    wider = replace(estimate, low=estimate.low + room)
    return replace(figure, estimate=wider, measured=measured and replace(measured, estimate=wider))


def _clipped_figure(figure: MetricFigure) -> MetricFigure:
    estimate, measured = _clipped(figure.estimate), figure.measured
    # Otherwise a comparison keeps the whole interval, whose cut end would pass for precision.
    if measured and (figure.estimate.value or 0) < 0:
        measured = replace(measured, estimate=estimate, shares=None)
    return replace(figure, estimate=estimate, measured=measured)


def _clipped(estimate: Estimate) -> Estimate:
    value, low, high = (
        None if end is None else round(min(max(end, 0.0), 1.0), 14)
        for end in (estimate.value, estimate.low, estimate.high)
    )
    ends = estimate.if_adjudicated
    return replace(
        estimate,
        value=value,
        low=low,
        high=high,
        if_adjudicated=ends and (max(ends[0], 0.0), max(ends[1], 0.0)),
        covered=estimate.covered and _clipped(estimate.covered),
    )
