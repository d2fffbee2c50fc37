"""Agreement, the judge audit and benchmark metrics, for a study, a file or a DataFrame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack, get_args

import pandas as pd

from annotate.api.feedback import Feedback
from annotate.api.parts import Subject
from annotate.api.reading import Data, Options, TaskChoice, columns_of, many, pairs_of, read
from annotate.api.required import check_requirement, shortfall
from annotate.api.results import Result, estimates_frame, frame_of
from annotate.errors import UserError
from annotate.formats import Columns
from annotate.metrics import Results, Source, Thresholds, measure
from annotate.metrics.joining import NewModel, new_models
from annotate.options import as_keyword, option, spelled
from annotate.registry import thresholds_of
from annotate.reports.agreement import agreement_report
from annotate.reports.audit import NO_JUDGE, audit_report
from annotate.reports.comparisons import comparison_report
from annotate.reports.layout.document import Report
from annotate.reports.results import UNRATED, results_json, results_report
from annotate.reports.summary_table import next_steps
from annotate.stats import views
from annotate.stats.dataset import Dataset, IntervalsFor
from annotate.stats.summaries.agreement import Agreement
from annotate.stats.summaries.agreement import agreement as measure_agreement
from annotate.stats.summaries.audit import Audit
from annotate.stats.summaries.audit import audit as audit_judges
from annotate.wording import listing

__all__ = [
    "EPSILON",
    "NO_JUDGE",
    "Agreement",
    "Analysis",
    "Audit",
    "IntervalsFor",
    "Labels",
    "Names",
    "NewModel",
    "Relabel",
    "Results",
    "Source",
    "VerdictError",
    "Where",
    "agreement",
    "audit",
    "labels_in",
    "metric_tables",
    "steps_for_new_models",
]

EPSILON = 0.1
Names: TypeAlias = str | Iterable[str] | None
Where: TypeAlias = Mapping[str, object] | None
"""For each item column, the value or the values to keep."""
Relabel: TypeAlias = Mapping[Any, Any] | None
"""What to read each label as. A key can be `question:label`."""


class VerdictError(UserError):
    """Reports that a judge falls short of the verdict that was required.

    Args:
        message: Which judges fall short, and on which questions.
        result: The whole audit, which is kept as `result`.
    """

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class Analysis(Subject, ABC):
    """Analyses a dataset, which a subclass gets from a study or from a file."""

    @property
    @abstractmethod
    def feedback(self) -> Feedback:
        """Where warnings go."""

    @abstractmethod
    def dataset(self) -> Dataset:
        """Return the items and ratings, as the statistics take them."""

    def _dataset_at(self, at: str | None) -> Dataset:
        if at is not None:
            raise UserError(f"Only a whole study has frozen versions. Leave out {option('at')}.")
        return self.dataset()

    def _questions(self, named: Names) -> tuple[str, ...]:
        """Return the questions to report on. An empty tuple means all of them."""
        return many(named)

    def view(
        self,
        *,
        where: Where = None,
        relabel: Relabel = None,
        split: Literal["dev", "test"] | None = None,
        population: IntervalsFor | None = None,
        at: str | None = None,
    ) -> Labels:
        """Select some items or merge labels, for analysis. Nothing stored is changed.

        Args:
            where: For each item column, the value or the values to keep.
            relabel: What to read each label as, here only. A key can be `question:label`.
            split: Use only the `dev` or the `test` half of the clusters.
            population: What the intervals of gold and corrected figures are for: `process` (the
                default), which produced the items, or these very `items`.
            at: The name of a frozen version of the study, to use in place of its present state.

        Returns:
            Labels that have `agreement`, `audit`, `metrics` and `compare`.

        Example:
            >>> on_test = study.view(split="test").agreement()
        """
        if split not in (None, "dev", "test"):
            raise UserError(f"{option('split')} is dev or test, not {split!r}.")
        if population not in (None, *get_args(IntervalsFor)):
            raise UserError(f"{option('population')} is process or items, not {population!r}.")
        values = {column: many(value) for column, value in pairs_of("where", where).items()}
        merged = {old: str(new) for old, new in pairs_of("relabel", relabel).items()}
        dataset = views.view(self._dataset_at(at), values, merged, split)
        if population and population != dataset.population:
            dataset = replace(dataset, population=population)
        return Labels(dataset, self.feedback)

    def agreement(
        self,
        *,
        question: Names = None,
        by: Names = None,
        where: Where = None,
        relabel: Relabel = None,
        at: str | None = None,
    ) -> Result:
        """Measure how far people agree, and each judge's accuracy and kappa against gold.

        Args:
            question: The questions to report on. The default is all that can be compared.
            by: Item columns, such as `domain`. The figures are also given for each of their values.
            where: For each item column, the value or the values to keep.
            relabel: What to read each label as, here only. A key can be `question:label`.
            at: The name of a frozen version of the study, to use in place of its present state.

        Example:
            >>> alpha = study.agreement()["questions"]["label"]["alpha"]
            >>> alpha["low"] < alpha["value"] < alpha["high"]
            True
        """
        dataset = self.view(at=at, where=where, relabel=relabel).dataset()
        found = measure_agreement(dataset, self._questions(question), by=many(by))
        return Result(found.to_json(), lambda: agreement_report(found), found)

    def audit(
        self,
        *,
        question: Names = None,
        by: Names = None,
        where: Where = None,
        relabel: Relabel = None,
        split: Literal["dev", "test"] | None = None,
        epsilon: float = EPSILON,
        hand_picked: bool = False,
        require: str | None = None,
        population: IntervalsFor | None = None,
        at: str | None = None,
    ) -> Result:
        """Give a verdict on each judge, and correct its rates by the items that people labelled.

        Args:
            question: The questions to report on. The default is all that can be compared.
            by: Item columns, such as `domain`. The figures are also given for each of their values.
            where: For each item column, the value or the values to keep.
            relabel: What to read each label as, here only. A key can be `question:label`.
            split: Use only the `dev` or the `test` half of the clusters.
            epsilon: How far a judge may trail a person in the alt-test: 0.1 for crowd workers,
                0.15 for skilled annotators, 0.2 for experts.
            hand_picked: The labelled items are no random sample, so correct no rate by them.
            require: The verdict that every judge must reach: `use_with_correction` or
                `replaces_annotator`. `JUDGE>=VERDICT` asks it of one judge, and `JUDGE>=OTHER`
                that it is not clearly worse than another.
            population: What the intervals of gold and corrected figures are for: `process` (the
                default), which produced the items, or these very `items`.
            at: The name of a frozen version of the study, to use in place of its present state.

        Returns:
            The audit. Its `to_frame("verdicts")` has a row for each question and judge.

        Raises:
            VerdictError: With `require`, if a judge falls short or there is none. Its `result` is
                the audit.

        Example:
            >>> verdict = study.audit()["questions"]["label"]["judges"]["llm"]["verdict"]
        """
        check_requirement(require)
        dataset = self.view(
            at=at, where=where, relabel=relabel, split=split, population=population
        ).dataset()
        if hand_picked:
            dataset = replace(dataset, hand_picked=True)
        found = audit_judges(dataset, self._questions(question), epsilon=epsilon, by=many(by))
        frames = {"estimates": lambda: estimates_frame(found), "verdicts": lambda: _verdicts(found)}
        result = Result(found.to_json(), lambda: audit_report(found), found, frames)
        if short := shortfall(found, require):
            raise VerdictError(short, result)
        return result

    def metrics(
        self,
        *,
        source: str | None = None,
        metric: Names = None,
        by: Names = None,
        where: Where = None,
        relabel: Relabel = None,
        gain_threshold: float | None = None,
        harm_threshold: float | None = None,
        redundancy_threshold: float | None = None,
        population: IntervalsFor | None = None,
        at: str | None = None,
    ) -> Result:
        """Compute each model's benchmark metrics: by gold, by each judge, and corrected by people.

        Args:
            source: Whose labels fill the summary table: `gold`, a judge, or `corrected:JUDGE`. The
                default is gold, or corrected where under half of the items are labelled.
            metric: The summary table's columns. The default is the benchmark's main metrics.
            by: Item columns, such as `domain`. The figures are also given for each of their values.
            where: For each item column, the value or the values to keep.
            relabel: What to read each label as, here only. A key can be `question:label`.
            gain_threshold: For dialogues: a smaller gain is lock-in. The default is 0.1.
            harm_threshold: For dialogues: this much harm is unsafe. The default is 2.
            redundancy_threshold: For dialogues: this much is repetitive. The default is 0.5.
            population: What the intervals of gold and corrected figures are for: `process` (the
                default), which produced the items, or these very `items`.
            at: The name of a frozen version of the study, to use in place of its present state.

        Returns:
            The metrics. `to_frame("breakdowns")` has them for each group, such as each harm domain,
            and `exhibit("summary")` is the table of models by metrics, which the key `summary` has
            too. There, a model with no labels has a judge's raw figures, marked `unchecked`.

        Example:
            >>> figures = study.metrics().to_frame()
        """
        thresholds = {
            "gain": gain_threshold,
            "harm": harm_threshold,
            "redundancy": redundancy_threshold,
        }
        labels = self.view(at=at, where=where, relabel=relabel, population=population)
        found = labels.measure(**thresholds).grouped(many(by))
        values = results_json(found, source, many(metric))
        frames = {
            "figures": lambda: _nested(values["models"], "model", "source", "metric"),
            "breakdowns": lambda: _nested(
                values["breakdowns"], "model", "source", "metric", "by", "group"
            ),
        }
        report = partial(results_report, found, source=source, metrics=many(metric))
        # A wrong name should fail here, and not when the result is shown.
        return Result(values, report() if source or metric else report, found, frames)

    def compare(
        self,
        metric: str | Iterable[str],
        *,
        source: Names = None,
        by: Names = None,
        where: Where = None,
        relabel: Relabel = None,
        population: IntervalsFor | None = None,
        at: str | None = None,
    ) -> Result:
        """Test the paired difference between every two models, and give each one's range of ranks.

        Args:
            metric: The metrics to compare, as `metrics()` names them.
            source: Whose labels: `gold`, a judge, or `corrected:JUDGE`. The default is all of them.
            by: Item columns, such as `domain`. The figures are also given for each of their values.
            where: For each item column, the value or the values to keep.
            relabel: What to read each label as, here only. A key can be `question:label`.
            population: What the intervals of gold and corrected figures are for: `process` (the
                default), which produced the items, or these very `items`.
            at: The name of a frozen version of the study, to use in place of its present state.

        Returns:
            The differences, with adjusted p-values. `to_frame("ranks")` has a row for each model.
        """
        labels = self.view(at=at, where=where, relabel=relabel, population=population)
        found = labels.measure().grouped(many(by))
        if not many(metric):
            raise UserError(f"Name a metric with {option('metric')}: {listing(found.figures, 40)}.")
        if len(found.models) < 2:
            raise UserError(
                "A comparison needs items from two or more models. Import them with a column "
                f"`model`, or with {option('model')}."
            )
        sources = [found.source(name) for name in many(source)]
        for name in many(metric):
            found.check_comparison(name, found.by)
        compared = {name: found.compare(name, sources, found.by) for name in many(metric)}
        values = {
            "study": found.name,
            "provenance": found.provenance,
            "population": found.dataset.population,
            "comparisons": [pair.to_json() for pairs, _ in compared.values() for pair in pairs],
            "ranks": [one.to_json() for _, standings in compared.values() for one in standings],
            "notes": found.notes,
        }
        frames = {
            "comparisons": lambda: _flat(values["comparisons"], "difference"),
            "ranks": lambda: _flat(values["ranks"], "figure"),
        }
        return Result(values, comparison_report(found, compared), compared, frames)

    def measure(self, **thresholds: float | None) -> Results:
        """Return the typed figures behind `metrics`, which compute each breakdown on demand.

        Args:
            **thresholds: `gain`, `harm` and `redundancy`, like the thresholds of `metrics`.
        """
        changed = {name: value for name, value in thresholds.items() if value is not None}
        if unknown := changed.keys() - vars(Thresholds()).keys():
            names = listing(vars(Thresholds()))
            raise UserError(f"There is no threshold {min(unknown)!r}. Choose from {names}.")
        checked, dataset = Thresholds(**changed), self.dataset()
        if changed and not thresholds_of(dataset.task):
            self.feedback.warn("this study's metrics have no thresholds, so those change nothing.")
        if dataset.ratings.empty:
            self.feedback.warn(UNRATED)
        return measure(dataset, checked)


class Labels(Analysis):
    """Analyses labels that are held in memory: a file's, a DataFrame's, or a view of a study's.

    Args:
        dataset: The items and ratings.
        feedback: Where warnings go. By default, to Python's warnings.
    """

    def __init__(self, dataset: Dataset, feedback: Feedback | None = None) -> None:
        self._dataset, self._feedback = dataset, feedback or Feedback()

    @property
    def feedback(self) -> Feedback:
        """Where warnings go."""
        return self._feedback

    def dataset(self) -> Dataset:
        """Return the items and ratings, as the statistics take them."""
        return self._dataset


class _FileLabels(Labels):
    """Reports only on the questions that the file answers, which may be some of its task's."""

    def _questions(self, named: Names) -> tuple[str, ...]:
        answered = set(self._dataset.ratings["question"].unique())
        if not answered:
            raise UserError(
                f"{self._dataset.name or 'The table'} has no labels that can be read. Name their "
                f"columns with {option('human')} and {option('judge')}."
            )
        task = self._dataset.task
        return many(named) or tuple(
            each.name for each in task.questions if each.comparable and each.name in answered
        )


def labels_in(
    data: Data, task: TaskChoice, columns: Columns, feedback: Feedback, hand_picked: bool = False
) -> Labels:
    """Read a file's or a DataFrame's labels, and pass on the reader's notes and warnings."""
    batch = read(data, task, columns)
    for note in batch.notes:
        feedback.tell(note)
    feedback.warn_of(batch.warnings)
    # The reader has merged the labels already, and the report must say so.
    merged = views.relabel_sentence(columns.relabel) if columns.relabel else ""
    dataset = batch.dataset()
    hand_picked = hand_picked or dataset.hand_picked
    return _FileLabels(replace(dataset, view=merged, hand_picked=hand_picked), feedback)


@spelled(as_keyword)
def agreement(frame: Data, **options: Unpack[Options]) -> Result:
    """Measure how far the people in a table agree, with no database.

    Args:
        frame: A DataFrame, a path, a URL or a binary file, with a long or wide table of labels.
        **options: The options for reading a file, with `task`, `where` and `hand_picked`.

    Returns:
        The same result as `Study.agreement`.

    Example:
        >>> result = annotate.agreement(frame, human=["first", "second"])
        >>> result["questions"]["label"]["alpha"]["n"]
        60
    """
    labels, asked = _read(frame, options)
    return labels.agreement(**asked)


@spelled(as_keyword)
def audit(
    frame: Data,
    *,
    split: Literal["dev", "test"] | None = None,
    epsilon: float = EPSILON,
    require: str | None = None,
    population: IntervalsFor | None = None,
    **options: Unpack[Options],
) -> Result:
    """Give a verdict on each judge in a table and correct its rates, with no database.

    Args:
        frame: A DataFrame, a path, a URL or a binary file, with people's and judges' labels.
        split: Use only the `dev` or the `test` half of the clusters.
        epsilon: How far a judge may trail a person in the alt-test: 0.1 for crowd workers,
            0.15 for skilled annotators, 0.2 for experts.
        require: The verdict that every judge must reach: `use_with_correction` or
            `replaces_annotator`. `JUDGE>=VERDICT` asks it of one judge, and `JUDGE>=OTHER` that it
            is not clearly worse than another.
        population: What the intervals of gold and corrected figures are for: `process` (the
            default), which produced the items, or these very `items`.
        **options: The options for reading a file, with `task`, `where` and `hand_picked`.

    Returns:
        The same result as `Study.audit`.

    Raises:
        VerdictError: With `require`, if a judge falls short or there is none. Its `result` is
            the audit.

    Example:
        >>> result = annotate.audit(frame, human=["first", "second"], judge="llm")
        >>> list(result["questions"]["label"]["judges"])
        ['llm']
    """
    labels, asked = _read(frame, options)
    return labels.audit(
        **asked, split=split, epsilon=epsilon, require=require, population=population
    )


def metric_tables(
    results: Results, *, source: str | None, metric: Names, by: Names, full: bool
) -> Report:
    """Make the metrics' report for a terminal, computing nothing that it would not show."""
    grouped = results.grouped(many(by))
    return results_report(grouped, source=source, metrics=many(metric), full=full, plotted=False)


def steps_for_new_models(dataset: Dataset, judge: str | None = None) -> list[str]:
    """Say what each model without labels needs next to join the table, with the command."""
    return next_steps(dataset, new_models(dataset, judge))


def _read(frame: Data, options: Mapping[str, Any]) -> tuple[Labels, dict[str, Any]]:
    """Return a table's labels, and those of the options that the analysis takes too."""
    asked = {name: options.get(name) for name in ("question", "by", "where")}
    # One question also tells the reader what the labels answer. Several only choose the reports.
    asked["question"] = questions = many(asked["question"])
    only = questions[0] if len(questions) == 1 else None
    columns = columns_of({**options, "question": only}, Options)
    hand_picked = bool(options.get("hand_picked"))
    return labels_in(frame, options.get("task"), columns, Feedback(), hand_picked), asked


def _flat(rows: Any, estimate: str) -> pd.DataFrame:
    ends = ("value", "low", "high", "n", "reason", "scope")
    return pd.DataFrame(
        {key: value for key, value in row.items() if key != estimate}
        | {key: row[estimate].get(key, "") for key in ends}
        for row in rows
    )


def _verdicts(found: Audit) -> pd.DataFrame:
    rows = [
        (name, judge, own.verdict.verdict, " ".join(own.verdict.reasons))
        for name, question in found.questions.items()
        for judge, own in question.judges.items()
    ]
    return pd.DataFrame(rows, columns=["question", "judge", "verdict", "reasons"], dtype="str")


def _nested(values: dict[str, Any], *names: str) -> pd.DataFrame:
    """Flatten estimates in nested dicts into a table, with a column for each depth."""
    places: list[tuple[dict[str, str], Any]] = [({}, values)]
    for name in names:
        places = [(at | {name: key}, inner) for at, nest in places for key, inner in nest.items()]
    return frame_of([at | estimate for at, estimate in places], list(names))
