"""Agreement, the judge audit and benchmark metrics, for a study, a file or a DataFrame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from annotate.api.feedback import Feedback
from annotate.api.parts import Subject
from annotate.api.reading import Data, Options, columns_of, many, read
from annotate.api.results import Result, estimates_frame, frame_of
from annotate.errors import UserError
from annotate.options import as_keyword, option, spelled
from annotate.wording import in_words, listing

if TYPE_CHECKING:
    import pandas as pd

    from annotate.formats import Batch, Columns
    from annotate.metrics import Results
    from annotate.stats.audit.summary import Audit
    from annotate.stats.dataset import Dataset

EPSILON = 0.1
Names: TypeAlias = str | Iterable[str] | None
Where: TypeAlias = Mapping[str, object] | None
"""For each item column, the value or the values to keep."""
Relabel: TypeAlias = Mapping[Any, Any] | None
"""What to read each label as. A key can be `question:label`."""


class VerdictError(UserError):
    """A judge falls short of the verdict that was required."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class Analysis(Subject, ABC):
    @property
    @abstractmethod
    def feedback(self) -> Feedback:
        """Where warnings go."""

    @abstractmethod
    def dataset(self) -> Dataset:
        """The items and ratings, as the statistics take them."""

    def _questions(self, named: Names) -> tuple[str, ...]:
        """Those to report on; none stands for all."""
        return many(named)

    def view(
        self,
        *,
        where: Where = None,
        relabel: Relabel = None,
        split: Literal["dev", "test"] | None = None,
    ) -> Labels:
        """Some of the items, or the labels merged, to analyse. Nothing stored is changed.

        >>> study.view(where={"domain": ["fraud", "privacy"]}, relabel={"A2": "A1"}).metrics()
        """
        from annotate.stats.views import view

        if split not in (None, "dev", "test"):
            raise UserError(f"{option('split')} is dev or test, not {split!r}.")
        values = {column: many(value) for column, value in (where or {}).items()}
        merged = {str(old): str(new) for old, new in (relabel or {}).items()}
        return Labels(view(self.dataset(), values, merged, split), self.feedback)

    def agreement(
        self,
        *,
        question: Names = None,
        by: Names = None,
        where: Where = None,
        relabel: Relabel = None,
    ) -> Result:
        """How far people agree, with each judge's accuracy and kappa against gold."""
        from annotate.reports.agreement import agreement_report
        from annotate.stats.agreement.summary import agreement

        dataset = self.view(where=where, relabel=relabel).dataset()
        found = agreement(dataset, self._questions(question), by=many(by))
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
    ) -> Result:
        """A verdict on each judge, and its rates corrected by the items that people labelled.

        `to_frame("verdicts")` has a row for each question and judge. With `require`, a worse
        verdict, or no judge at all, raises `VerdictError`, whose `result` is the audit.
        """
        from annotate.reports.audit import audit_report
        from annotate.stats.audit.summary import audit
        from annotate.stats.audit.verdict import KINDS

        if require is not None and require not in KINDS:
            raise UserError(f"{option('require')} is one of {listing(KINDS)}, not {require!r}.")
        dataset = self.view(where=where, relabel=relabel, split=split).dataset()
        if hand_picked:
            dataset = replace(dataset, hand_picked=True)
        found = audit(dataset, self._questions(question), epsilon=epsilon, by=many(by))
        frames = {"estimates": lambda: estimates_frame(found), "verdicts": lambda: _verdicts(found)}
        result = Result(found.to_json(), lambda: audit_report(found), found, frames)
        if require is not None:
            if not any(one.judges for one in found.questions.values()):
                raise VerdictError(f"There is no judge, so none reaches {require}.", result)
            if short := found.short_of(require):
                named = in_words(f"{judge} on {name} ({kind})" for name, judge, kind in short)
                raise VerdictError(f"Short of {require}: {named}.", result)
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
    ) -> Result:
        """Each model's benchmark metrics: by gold, by each judge, and corrected by people.

        `to_frame("breakdowns")` has them for each group, such as each harm domain.
        `exhibit("summary")` is the table of models by metrics, for this `source` and `metric`.
        """
        from annotate.reports.results import results_report

        thresholds = {
            "gain": gain_threshold,
            "harm": harm_threshold,
            "redundancy": redundancy_threshold,
        }
        found = self.view(where=where, relabel=relabel).measure(**thresholds).grouped(many(by))
        values = found.to_json()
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
    ) -> Result:
        """Paired differences between every two models, with adjusted p-values and rank ranges.

        By gold, by each judge and corrected, unless `source` names some. `to_frame("ranks")` has
        a row for each model.
        """
        from annotate.reports.comparisons import comparison_report

        found = self.view(where=where, relabel=relabel).measure().grouped(many(by))
        if not many(metric):
            raise UserError(f"Name a metric with {option('metric')}: {listing(found.figures, 40)}.")
        if len(found.models) < 2:
            raise UserError(
                "A comparison needs items from two or more models. Import them with a column "
                f"`model`, or with {option('model')}."
            )
        sources = [found.source(name) for name in many(source)]
        compared = {name: found.compare(name, sources, found.by) for name in many(metric)}
        values = {
            "study": found.name,
            "provenance": found.provenance,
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
        """The figures behind `metrics`, which work out each breakdown only when asked for it."""
        from annotate.metrics import Thresholds, measure
        from annotate.reports.results import UNRATED
        from annotate.suites.recovery.metrics import Recovery

        changed = {name: value for name, value in thresholds.items() if value is not None}
        checked, dataset = Thresholds(**changed), self.dataset()
        if changed and not Recovery.fits(dataset.task):
            self.feedback.warn(
                "the thresholds apply only to recovery studies, and change nothing here."
            )
        if dataset.ratings.empty:
            self.feedback.warn(UNRATED)
        return measure(dataset, checked)


class Labels(Analysis):
    """The labels of a file or a DataFrame, which are in no database."""

    def __init__(self, dataset: Dataset, feedback: Feedback | None = None) -> None:
        self._dataset, self._feedback = dataset, feedback or Feedback()

    @property
    def feedback(self) -> Feedback:
        return self._feedback

    @classmethod
    def of(cls, batch: Batch, columns: Columns, feedback: Feedback | None = None) -> Labels:
        """A file's labels are merged as it is read."""
        from annotate.stats.views import relabel_sentence

        merged = relabel_sentence(columns.relabel) if columns.relabel else ""
        return FileLabels(replace(batch.dataset(), view=merged), feedback)

    def dataset(self) -> Dataset:
        return self._dataset


class FileLabels(Labels):
    """A file may answer only some questions of the task that it fits."""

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


@spelled(as_keyword)
def agreement(frame: Data, **options: Unpack[Options]) -> Result:
    """Agreement among people, with each judge's accuracy and kappa against gold.

    >>> agreement(frame, human=["first", "second"])["questions"]["label"]["alpha"]["value"]
    """
    return _labels(frame, options).agreement(question=options.get("question"), by=options.get("by"))


@spelled(as_keyword)
def audit(frame: Data, *, epsilon: float = EPSILON, **options: Unpack[Options]) -> Result:
    """A verdict on each judge, and its rates corrected by the rows that people labelled.

    >>> audit(frame, human=["first", "second"], judge="llm")["questions"]["label"]["judges"]["llm"]
    """
    labels = _labels(frame, options)
    return labels.audit(question=options.get("question"), by=options.get("by"), epsilon=epsilon)


def _labels(frame: Data, options: Options) -> Labels:
    columns = columns_of(options, Options)
    batch = read(frame, options.get("task"), columns)
    Feedback().warn_of(batch.warnings)
    for note in batch.notes:
        Feedback().tell(note)
    dataset = Labels.of(batch, columns).view(where=options.get("where")).dataset()
    picked = dataset.hand_picked or bool(options.get("hand_picked"))
    return FileLabels(replace(dataset, hand_picked=picked))


def _flat(rows: Any, estimate: str) -> pd.DataFrame:
    import pandas as pd

    ends = ("value", "low", "high", "n", "reason", "scope")
    return pd.DataFrame(
        {key: value for key, value in row.items() if key != estimate}
        | {key: row[estimate].get(key, "") for key in ends}
        for row in rows
    )


def _verdicts(found: Audit) -> pd.DataFrame:
    import pandas as pd

    rows = [
        (name, judge, own.verdict.verdict, " ".join(own.verdict.reasons))
        for name, question in found.questions.items()
        for judge, own in question.judges.items()
    ]
    return pd.DataFrame(rows, columns=["question", "judge", "verdict", "reasons"], dtype="str")


def _nested(values: dict[str, Any], *names: str) -> pd.DataFrame:
    """Estimates in dicts within dicts, with a column for each depth."""
    places: list[tuple[dict[str, str], Any]] = [({}, values)]
    for name in names:
        places = [(at | {name: key}, inner) for at, nest in places for key, inner in nest.items()]
    return frame_of([at | estimate for at, estimate in places], list(names))
