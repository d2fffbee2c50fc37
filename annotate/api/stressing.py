"""Ask a judge again under fixed changes that keep the meaning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Self, Unpack

import pandas as pd

from annotate.api.judge_files import judge_again, named_judge
from annotate.api.parts import StudyPart
from annotate.api.results import Result, estimates_frame
from annotate.api.runs import Run, StartOptions, check_limit, launch
from annotate.errors import UserError
from annotate.judges.stress.run import DEFAULT_ITEMS, MOST_ITEMS, StressJob
from annotate.judges.tuning import judge_details
from annotate.options import Option, check_options, command
from annotate.reports.stress import stress_report
from annotate.stats.audit.stress import Stress, label_name, stress_of
from annotate.stats.dataset import CHANGES
from annotate.stats.estimate import to_json
from annotate.tasks import Question
from annotate.wording import counted, in_words

__all__ = ["Flips", "Stress", "StressOptions", "StressPages", "StressRun", "Stressing"]


class StressOptions(StartOptions, total=False):
    """What a stress test takes."""

    limit: Annotated[
        int | None,
        Option(
            "How many items to draw.",
            "Items to draw",
            DEFAULT_ITEMS,
            least=1,
            most=MOST_ITEMS,
            step=50,
        ),
    ]


class StressRun(Run):
    """A run that asks a judge again under changes that keep the meaning."""

    job: StressJob

    @property
    def result(self) -> Result:
        """What the test found, once the run is done. See `Study.stress_results`."""
        found: Result = self.study.stress_results(self.job.judge)
        return found

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        """Start the test. A judge that calls no model answers at once, in this process.

        Args:
            dry_run: Work out the estimate, and call nothing.
            wait: False leaves the run to the app's workers, and returns at once.
        """
        if self.job.models():
            return super().go(dry_run=dry_run, wait=wait)
        if dry_run:
            self._outcome = f"{self.job.judge} makes no calls, and is free."
            return self
        with self.workspace.feedback.progress() as show:
            self._outcome = self.job.run_without_calls(self.study.opened, show)
        return self


class Stressing(StudyPart):
    """Find out what sways a judge."""

    def stress(self, judge: str, **options: Unpack[StressOptions]) -> StressRun:
        """Ask a judge again about a sample of items, under fixed changes that keep the meaning.

        A clear weakness enters the judge's verdict in the audit.

        Args:
            judge: One of the study's judges. An imported one cannot be asked again.
            **options: The `limit` on the number of items, 200 by default, and the run's limits.

        Returns:
            The run, whose `result` has the figures.
        """
        check_options(options, StressOptions)
        check_limit(limit := options.get("limit"))
        name, spec = judge_again(self, judge)
        job = StressJob(study=self.name, spec=spec, judge=name, limit=limit or DEFAULT_ITEMS)
        return launch(StressRun(self.workspace, job), options)

    def stress_results(self, judge: str) -> Result:
        """Report what a judge's stress tests found.

        Args:
            judge: One of the study's judges.

        Returns:
            The figures. `to_frame("flipped")` has the items whose answers flipped.
        """
        name, dataset = named_judge(self, judge), self.dataset()
        if (found := stress_of(dataset, name)) is None:
            how = command(f"stress {self.name} --judge {name}", f"study.stress({name!r})")
            raise UserError(f"{name} has no stress test that it answered. {how} makes one.")
        frames = {"estimates": lambda: estimates_frame(found), "flipped": lambda: _flipped(found)}
        return Result(to_json(found), lambda: stress_report(dataset, found), found, frames)


@dataclass(frozen=True)
class Flips:
    """The answers that one change flipped."""

    title: str
    is_weakness: bool
    by_item: dict[str, str]


class StressPages(StudyPart):
    """What the audit's tab of stress tests shows."""

    def description(self, judge: str) -> str | None:
        """Say what a stress test does, or return None for an imported judge, which takes none."""
        if not judge_details(self.opened)[judge].model:
            return None
        return (
            f"Ask this judge again about a sample of items, with {in_words(CHANGES.values())}. "
            "None of these changes the meaning, so none should change its answers."
        )

    def flips(self, found: Stress, question: Question) -> dict[str, Flips]:
        """Describe the flipped answers to a question, by each change that flipped any."""
        described = {}
        for change, check in found.questions[question.name].items():
            cells: dict[str, list[str]] = {}
            for flip in check.flipped:
                before, after = (label_name(question, one) for one in (flip.before, flip.after))
                cells.setdefault(flip.item, []).append(f"{flip.part} {before} to {after}".strip())
            if cells:
                title = f"{CHANGES[change]} ({counted(len(check.flipped), 'answer')})"
                by_item = {item: "; ".join(flips) for item, flips in cells.items()}
                described[change] = Flips(title, bool(check.weakness), by_item)
        return described


def _flipped(found: Stress) -> pd.DataFrame:
    rows = [
        (question, change, flip.item, flip.part, flip.before, flip.after)
        for question, checks in found.questions.items()
        for change, check in checks.items()
        for flip in check.flipped
    ]
    columns = ["question", "change", "item", "part", "before", "after"]
    return pd.DataFrame(rows, columns=columns, dtype="str")
