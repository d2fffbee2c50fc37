"""Fit the learned judge to a dataset's labels, and answer items with it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from annotate.errors import UserError
from annotate.judges.learned.features import Matrix, Passage, passage, text_features
from annotate.judges.learned.fitting import JUDGES, Fitted, fit, fold_of
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.llm.calls import Calls
from annotate.stats.core.scale import neighbour_shares
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import Floats, Ints
from annotate.stats.panels.coding import build_panel, sorted_design
from annotate.stats.panels.panel import Panel
from annotate.tasks import Question, Slot
from annotate.wording import in_words

MIN_LABELS, MIN_CLUSTERS, MIN_OF_SECOND = 30, 10, 5
MOST_LABELS = 4_000
"""Fitting takes the cube of this, so a random part of any more labels is used."""
LEAST_PROBABILITY = 0.001


@dataclass(frozen=True)
class _Lesson:
    """One question's labels."""

    panel: Panel
    units: Ints
    shares: Floats
    hints: Matrix
    """Other judges' answers, with a row for each unit and a last one for none."""
    helpers: list[str]
    index: pd.MultiIndex

    @property
    def question(self) -> Question:
        return self.panel.question

    def hints_for(self, places: Sequence[tuple[str, str]]) -> dict[str, Matrix]:
        rows = self.hints[self.index.get_indexer(pd.MultiIndex.from_tuples(places))]
        return {source: weight * rows for source, weight in JUDGES.items()}


class Course:
    """What there is to learn from. Raises UserError where no question has enough labels."""

    def __init__(self, dataset: Dataset, own: Collection[str]) -> None:
        """`own` names the judges whose answers come from an earlier fit."""
        questions = [question for question in dataset.task.questions if question.picks_one_option]
        if not questions:
            raise UserError(
                "The learned judge answers choice and scale questions. This task has none."
            )
        design = sorted_design(dataset)
        self.lessons: list[_Lesson] = []
        self.lacking: dict[str, str] = {}
        for question in questions:
            lesson = _lesson(dataset, build_panel(dataset, question, design), own)
            if lack := _lack(lesson, [one.question.name for one in self.lessons]):
                self.lacking[question.name] = lack
            else:
                self.lessons.append(lesson)
        if not self.lessons:
            raise UserError(
                f"There are too few labels to learn from. {self.why_not()} Label more first."
            )

    @cached_property
    def keys(self) -> set[str]:
        """The items whose text it needs."""
        return {key for lesson in self.lessons for key, _ in lesson.index[lesson.units]}

    def why_not(self) -> str:
        return " ".join(f"“{name}” {lack}." for name, lack in self.lacking.items())


class LearnedJudge:
    def __init__(self, course: Course, items: Mapping[str, JudgedItem]) -> None:
        """`items` has those of `course.keys` that have text."""
        self._fitted: dict[str, tuple[_Lesson, Fitted]] = {}
        self.labels = 0
        self.left_out = f"It leaves out the rest. {course.why_not()}" if course.lacking else ""
        for lesson in course.lessons:
            rows, passages, places = [], [], []
            for row, (key, part) in enumerate(lesson.index[lesson.units]):
                slots = items[key].form.slots if key in items else ()
                name = lesson.question.name
                for slot in (s for s in slots if s.question.name == name and s.part == part):
                    rows.append(row)
                    passages.append(passage(items[key].form, slot))
                    places.append((key, part))
            fold = np.array([fold_of(items[key].cluster or key) for key, _ in places])
            if len(rows) < MIN_LABELS or len(np.unique(fold)) < 3:
                raise UserError(
                    f"Only {len(rows):,} labels on “{lesson.question.name}” are on items with "
                    f"text, and the learned judge needs {MIN_LABELS}. Import the items' text."
                )
            panel = lesson.panel
            features = text_features(passages) | lesson.hints_for(places)
            weight, scale = (
                panel.weight[lesson.units[rows]],
                panel.numbers if panel.ordered else None,
            )
            self._fitted[lesson.question.name] = (
                lesson,
                fit(features, lesson.shares[rows], fold, weight, scale),
            )
            self.labels = max(self.labels, len(rows))

    @property
    def questions(self) -> list[str]:
        return list(self._fitted)

    def helped_by(self) -> str:
        """Which other judges cross-validation chose, in a sentence; empty for none."""
        helped = {n: one.helpers for n, (one, f) in self._fitted.items() if f.uses_judges}
        judges = dict.fromkeys(judge for helpers in helped.values() for judge in helpers)
        return f"The answers of {in_words(judges)} helped on {in_words(helped)}." if helped else ""

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        return self.answer_all([item])[0]

    def answer_all(self, items: Sequence[JudgedItem]) -> list[JudgeAnswer]:
        answers = [JudgeAnswer() for _ in items]
        folds = np.array([fold_of(item.cluster or item.key) for item in items])
        seen: dict[tuple[Passage, ...], dict[str, Matrix]] = {}
        for name, (lesson, fitted) in self._fitted.items():
            asked = list(_asked(items, answers, name))
            if not asked:
                continue
            passages = tuple(passage(items[row].form, slot) for row, slot in asked)
            if passages not in seen:
                seen[passages] = text_features(passages)
            hints = lesson.hints_for([(items[row].key, slot.part) for row, slot in asked])
            found = fitted.probabilities(seen[passages] | hints, folds[[row for row, _ in asked]])
            values = lesson.question.values
            kept = np.where(
                found >= np.minimum(LEAST_PROBABILITY, found.max(axis=1, keepdims=True)), found, 0
            )
            kept = (kept / kept.sum(axis=1, keepdims=True)).round(4).tolist()
            for (row, slot), best, chances in zip(asked, found.argmax(axis=1), kept, strict=True):
                answers[row].answers[slot.id] = values[best]
                answers[row].probabilities[slot.id] = {
                    v: p for v, p in zip(values, chances, strict=True) if p
                }
        return answers


def _asked(
    items: Sequence[JudgedItem], answers: Sequence[JudgeAnswer], name: str
) -> Iterator[tuple[int, Slot]]:
    for row, item in enumerate(items):
        for slot in item.form.slots:
            if slot.question.name == name and (
                not slot.depends_on or slot.is_asked(answers[row].valid)
            ):
                yield row, slot


def _lesson(dataset: Dataset, panel: Panel, own: Collection[str]) -> _Lesson:
    units = np.flatnonzero((panel.gold >= 0) | panel.tied)
    if len(units) > MOST_LABELS:
        units = np.sort(np.random.default_rng(0).choice(units, MOST_LABELS, replace=False))
    shares = panel.counts[units] / np.maximum(panel.raters[units], 1)[:, None]
    settled = panel.gold[units] >= 0
    shares[settled] = neighbour_shares(panel.gold_score[units][settled], panel.numbers)
    # A judge that has seen labels would pass them on. One that answered mainly the labelled items
    # would make the fit look better there than it is elsewhere.
    helpers = [
        name
        for name, answers in panel.judges.items()
        if name not in own
        and not dataset.judges.get(name, JudgeInfo()).tuned
        and answers.given.mean() >= 0.95
    ]
    width, size = len(panel.labels), panel.size + 1
    blocks = [sparse.csr_matrix((size, 1))]
    for answers in (panel.judges[name] for name in helpers):
        rows = np.flatnonzero(answers.valid)
        cells = np.ones(len(rows)), (rows, answers.label[rows])
        blocks.append(sparse.csr_matrix(cells, shape=(size, width)))
    index = pd.MultiIndex.from_arrays(
        [panel.items.index[panel.item], np.array(panel.parts)[panel.part]]
    )
    return _Lesson(panel, units, shares, sparse.hstack(blocks, format="csr"), helpers, index)


def _lack(lesson: _Lesson, learned: list[str]) -> str:
    when, labels = lesson.question.when, len(lesson.units)
    clusters, totals = len(np.unique(lesson.panel.cluster[lesson.units])), lesson.shares.sum(axis=0)
    if labels < MIN_LABELS:
        return f"has {labels:,} of the {MIN_LABELS} labels needed"
    if clusters < MIN_CLUSTERS:
        return f"has labels in {clusters:,} of the {MIN_CLUSTERS} clusters of related items needed"
    if (others := totals.sum() - totals.max()) < MIN_OF_SECOND:
        return f"has {others:.0f} labels besides its commonest answer, and needs {MIN_OF_SECOND}"
    return f"depends on “{when.question}”" if when and when.question not in learned else ""
