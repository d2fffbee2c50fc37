"""Ask a judge again under fixed changes that keep the meaning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from annotate.api.judge_files import spec_for
from annotate.api.parts import StudyPart
from annotate.api.reading import check_options
from annotate.api.results import Result, estimates_frame
from annotate.api.runs import Run, StartOptions, check_limit, launch
from annotate.errors import UserError
from annotate.options import command

if TYPE_CHECKING:
    import pandas as pd

    from annotate.judges.spec import JudgeSpec
    from annotate.judges.stress.run import StressJob
    from annotate.stats.audit.stress import Stress


class StressRun(Run):
    job: StressJob

    @property
    def result(self) -> Result:
        """Once it is done."""
        found: Result = self.study.stress_results(self.job.judge)
        return found

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        if self.job.models():
            return super().go(dry_run=dry_run, wait=wait)
        if dry_run:
            self._outcome = f"{self.job.judge} makes no calls, and is free."
            return self
        with self.workspace.feedback.progress() as show:
            self._outcome = self.job.run_without_calls(self.study.opened, show)
        return self


class Stressing(StudyPart):
    def stress(
        self, judge: str, *, limit: int | None = None, **options: Unpack[StartOptions]
    ) -> StressRun:
        """Ask one of the study's judges again about `limit` items, 200 by default.

        The run's `result` has the figures, and a clear weakness enters the judge's verdict.
        """
        from annotate.judges.stress.run import DEFAULT_ITEMS, StressJob

        check_options(options, StartOptions)
        check_limit(limit)
        name, spec = judge_again(self, judge)
        job = StressJob(study=self.name, spec=spec, judge=name, limit=limit or DEFAULT_ITEMS)
        return launch(StressRun(self.workspace, job), options)

    def stress_results(self, judge: str) -> Result:
        """What a judge's stress tests found. `to_frame("flipped")` has the items that flipped."""
        from annotate.reports.stress import stress_report
        from annotate.stats.audit.stress import stress_of
        from annotate.stats.estimate import to_json

        name, dataset = named_judge(self, judge), self.dataset()
        if (found := stress_of(dataset, name)) is None:
            how = command(f"stress {self.name} --judge {name}", f"study.stress({name!r})")
            raise UserError(f"{name} has no stress test that it answered. {how} makes one.")
        frames = {"estimates": lambda: estimates_frame(found), "flipped": lambda: _flipped(found)}
        return Result(to_json(found), lambda: stress_report(dataset, found), found, frames)


def named_judge(study: StudyPart, judge: str) -> str:
    from annotate.judges.files.building import find_judge
    from annotate.judges.tuning import judge_details

    return find_judge(judge, judge_details(study.opened))


def judge_again(study: StudyPart, judge: str) -> tuple[str, JudgeSpec]:
    """A judge's whole name, and a spec that answers as it did."""
    from annotate.judges.files.keys import JudgeFile
    from annotate.judges.naming import hash_in
    from annotate.judges.spec import judge_name
    from annotate.judges.stored import recorded_spec
    from annotate.judges.tuning import judge_details
    from annotate.judges.votes import PanelSpec

    name, opened = named_judge(study, judge), study.opened
    if spec := recorded_spec(opened, name):
        return name, spec
    details = judge_details(opened)[name]
    if not details.model:
        raise UserError(
            f"{name} was imported, so the study has its answers and cannot ask it more."
        )
    keys = dict(details.definition) or {"model": details.model}
    if members := [one for one in keys.get("panel", ()) if isinstance(one, str)]:
        # Its members' stored answers are about the unchanged text, so they are asked themselves.
        specs = tuple(judge_again(study, member)[1] for member in members)
        return name, PanelSpec(task=opened.task, members=specs, rule=keys["vote"])
    spec, _ = spec_for(study, JudgeFile.model_validate(keys), None, {})
    if spec.models() and judge_name(spec.label, hash_in(opened, spec)) != name:
        raise UserError(
            f"The task or the model has changed since {name} answered, so it cannot be asked "
            "again as it was. Run the judge once more, and use that version."
        )
    return name, spec


def _flipped(found: Stress) -> pd.DataFrame:
    import pandas as pd

    rows = [
        (question, change, flip.item, flip.part, flip.before, flip.after)
        for question, checks in found.questions.items()
        for change, check in checks.items()
        for flip in check.flipped
    ]
    columns = ["question", "change", "item", "part", "before", "after"]
    return pd.DataFrame(rows, columns=columns, dtype="str")
