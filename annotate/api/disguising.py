"""Give each result of a study its form for saving, so that no report has to think of names."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import getmembers, isfunction
from typing import TYPE_CHECKING, Any, TypeVar

from annotate.api.analysis import Analysis, Labels, VerdictError
from annotate.api.feedback import Feedback
from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.results import Result

if TYPE_CHECKING:
    from annotate.stats.dataset import Dataset
    from annotate.studies.pseudonyms import Disguise

Subject = TypeVar("Subject", bound=type)
Method = Callable[..., Any]


def saved_in_disguise(subject: Subject) -> Subject:
    """For a class with `_disguise()`. It finds the methods by what they return."""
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
        return StudyLabels(
            method(self, *given, **options).dataset(), self.feedback, self._disguise()
        )

    return wrapped


def _analysis(method: Method) -> Method:
    """What is saved is worked out again, from the same dataset in disguise."""

    @wraps(method)
    def wrapped(self: Any, *given: Any, **options: Any) -> Result:
        dataset, disguise = self.dataset(), self._disguise()

        def disguised() -> Result:
            labels = Labels(disguise.dataset(dataset), _Silent())
            try:
                again: Result = method(labels, *given, **options | _columns(options, disguise))
            except VerdictError as error:
                return error.result
            return again

        try:
            result: Result = method(Labels(dataset, self.feedback), *given, **options)
        except VerdictError as error:
            error.result.save_as(disguised)
            raise
        result.save_as(disguised)
        return result

    return wrapped


def _columns(options: dict[str, Any], disguise: Disguise) -> dict[str, Any]:
    """The options that name the items' columns and values, as those read in disguise."""
    changed: dict[str, Any] = {}
    if options.get("by"):
        changed["by"] = [*map(disguise.column, many(options["by"]))]
    if options.get("where"):
        changed["where"] = disguise.where({c: many(v) for c, v in options["where"].items()})
    return changed


class _Silent(Feedback):
    """The first time has told it all."""

    def tell(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass


@saved_in_disguise
class StudyLabels(Labels):
    """A view of a study."""

    def __init__(self, dataset: Dataset, feedback: Feedback, disguise: Disguise) -> None:
        super().__init__(dataset, feedback)
        self._own_disguise = disguise

    def _disguise(self) -> Disguise:
        return self._own_disguise


@saved_in_disguise
class StudyAnalysis(StudyPart, Analysis):
    """A study's `agreement`, `audit`, `metrics`, `compare`, `measure` and `view`."""
