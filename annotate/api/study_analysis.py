"""Analyse a study, and give each result a form with pseudonyms for saving."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import getmembers, isfunction
from typing import Any, TypeVar

from annotate.api.analysis import Analysis, Labels, VerdictError
from annotate.api.feedback import Feedback, Silent
from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.results import Result
from annotate.metrics import Thresholds
from annotate.registry import Threshold, thresholds_of
from annotate.stats.columns import cell_text
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import judges_by_question, measurable
from annotate.stats.panels.groups import grouping_columns
from annotate.studies.pseudonyms import Disguise

Subject = TypeVar("Subject", bound=type)
Method = Callable[..., Any]


def saved_in_disguise(subject: Subject) -> Subject:
    """Wrap each method that returns `Labels` or a `Result`, so that no report handles names itself.

    The class must have `_disguise()`, which gives the study's pseudonyms.
    """
    for name, method in getmembers(subject, isfunction):
        returns = None if name.startswith("_") else method.__annotations__.get("return")
        returns = getattr(returns, "__name__", returns)
        if returns == "Labels":
            setattr(subject, name, _view(method))
        elif returns == "Result":
            setattr(subject, name, _analysis(method))
    return subject


def _view(method: Method) -> Method:
    @wraps(method)
    def wrapped(self: Any, *given: Any, **options: Any) -> StudyLabels:
        self = _at(self, options)
        return StudyLabels(
            method(self, *given, **options).dataset(), self.feedback, self._disguise()
        )

    return wrapped


def _analysis(method: Method) -> Method:
    """Make the result for saving by running the method again, on the dataset with pseudonyms."""

    @wraps(method)
    def wrapped(self: Any, *given: Any, **options: Any) -> Result:
        self = _at(self, options)
        dataset, disguise = self.dataset(), self._disguise()

        def disguised() -> Result:
            labels = Labels(disguise.dataset(dataset), Silent())
            try:
                again: Result = method(labels, *given, **options | _columns(options, disguise))
            except VerdictError as error:
                return error.result
            return again

        def finished(result: Result) -> Result:
            if version := dataset.version:
                result["version"] = {"name": version.name, "digest": version.digest}
            result.save_as(disguised)
            return result

        try:
            result: Result = method(Labels(dataset, self.feedback), *given, **options)
        except VerdictError as error:
            finished(error.result)
            raise
        return finished(result)

    return wrapped


def _at(subject: Any, options: dict[str, Any]) -> Any:
    """Take `at` out of a study's options, and return the study at that version."""
    if isinstance(subject, StudyPart):
        return type(subject)(subject.context.at(options.pop("at", None)))
    return subject


def _columns(options: dict[str, Any], disguise: Disguise) -> dict[str, Any]:
    """Rewrite `by` and `where`, as an item's column or value may itself hold a person's name."""
    changed: dict[str, Any] = {}
    if options.get("by"):
        changed["by"] = [*map(disguise.column, many(options["by"]))]
    if options.get("where"):
        changed["where"] = disguise.where({c: many(v) for c, v in options["where"].items()})
    return changed


@saved_in_disguise
class StudyLabels(Labels):
    """Analyses a view of a study, and saves its results with pseudonyms."""

    def __init__(self, dataset: Dataset, feedback: Feedback, disguise: Disguise) -> None:
        super().__init__(dataset, feedback)
        self._own_disguise = disguise

    def _disguise(self) -> Disguise:
        return self._own_disguise


@saved_in_disguise
class StudyAnalysis(StudyPart, Analysis):
    """Gives a study `agreement`, `audit`, `metrics`, `compare`, `measure` and `view`."""


class AnalysisPages(StudyPart):
    """Gives the Agreement, Judge audit, Results and Sample pages their choices."""

    def measurable_questions(self) -> list[str]:
        """List the questions on which agreement can be measured, which leaves out free text."""
        return [question.name for question in measurable(self.dataset())]

    def judges(self) -> dict[str, list[str]]:
        """List the judges that have answered each measurable question, which may be none."""
        return judges_by_question(self.dataset())

    def filters(self) -> dict[str, list[str]]:
        """List the item columns to filter or group by, each with its values."""
        items = self.dataset().items
        return {
            column: sorted({cell_text(value) for value in items[column].dropna().unique()} - {""})
            for column in grouping_columns(items)
        }

    def thresholds(self) -> dict[Threshold, float]:
        """List the thresholds that the study's metrics depend on, each with its default."""
        return {one: getattr(Thresholds(), one.name) for one in thresholds_of(self.opened.task)}

    def for_download(
        self, labels: Labels, by: Sequence[str], real_names: bool
    ) -> tuple[Labels, tuple[str, ...]]:
        """Return a view's labels and its grouping columns, with pseudonyms for people's names.

        Args:
            labels: A view of this study.
            by: The columns that its figures are grouped by.
            real_names: Keep the names.
        """
        if real_names:
            return Labels(labels.dataset(), self.feedback), tuple(by)
        disguise = self._disguise()
        disguised = Labels(disguise.dataset(labels.dataset()), self.feedback)
        return disguised, tuple(map(disguise.column, by))
