"""Tune a judge's instructions on the dev split, and prove the gain on test."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Self, Unpack

from annotate.api.models import ModelChoice, Models, RunOptions, model_options
from annotate.api.parts import StudyPart
from annotate.api.reading import check_options
from annotate.api.results import Result, estimates_frame
from annotate.api.runs import Run, launch
from annotate.api.stressing import judge_again, named_judge
from annotate.errors import UserError
from annotate.options import option, refuse

if TYPE_CHECKING:
    from annotate.judges.improve.proof import ProofJob
    from annotate.judges.improve.run import ImproveJob
    from annotate.judges.run import JudgeJob


class ImproveRun(Run):
    job: ImproveJob

    @property
    def name(self) -> str | None:
        """The new judge's. None until the run is done, and where nothing did better."""
        from annotate.runs.control import outcomes

        if self.id is None or self.status.run.state != "done":
            return None
        ended = outcomes(self.workspace.db, self.workspace.actor, self.id)
        return self.job.made(self.study.opened, ended)

    @property
    def result(self) -> Result | None:
        return self.study.improvement(name) if (name := self.name) else None


class ProofRun(Run):
    job: ProofJob

    @property
    def name(self) -> str:
        return self.job.after.name

    @property
    def result(self) -> Result:
        found: Result = self.study.improvement(self.name)
        return found

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        super().go(dry_run=dry_run, wait=wait)
        if self.id is None and not dry_run:
            self._outcome = self.job.look(self.study.opened)
        return self


class Improving(StudyPart):
    def improve(
        self,
        judge: str,
        *,
        model: ModelChoice | None = None,
        rounds: int | None = None,
        limit: int | None = None,
        test: bool = False,
        **options: Unpack[RunOptions],
    ) -> ImproveRun | ProofRun:
        """Search for better instructions on `limit` dev items, and keep the best as a new judge.

        `model` writes them: by default the judge's own. The run has the new judge's `name`, and
        its `result`. With `test` nothing is tuned: the tuned judge and its first version answer
        the test split, which counts as a look.
        """
        check_options(options, RunOptions)
        if test:
            unused = {"model": model, "rounds": rounds, "limit": limit, **model_options(options)}
            refuse(f"{option('test')}, which tunes nothing", **unused)
            return launch(ProofRun(self.workspace, self._proof(judge)), options)
        job = self._tuning(judge, model, rounds, limit, options)
        return launch(ImproveRun(self.workspace, job), options)

    def improvement(self, judge: str) -> Result:
        """A tuned judge's `diff` and `gain`. `to_frame("changes")` has what it fixed and broke."""
        from annotate.judges.improve.outcome import improvement, improvement_blocks
        from annotate.reports.layout.document import Chapter, Report, Section
        from annotate.stats.estimate import to_json

        dataset = self.dataset()
        found = improvement(self.opened, dataset, named_judge(self, judge))
        changes = found.changes.drop(columns="description")
        values = to_json(found) | {"changes": changes.to_dict("records")}
        chapter = Chapter("Gain", [Section("", improvement_blocks(found))])
        frames = {"estimates": lambda: estimates_frame(found), "changes": changes.copy}
        report = Report(f"Tuning of {found.against}", dataset.provenance, [chapter])
        return Result(values, report, found, frames)

    def _tuning(
        self,
        judge: str,
        model: ModelChoice | None,
        rounds: int | None,
        limit: int | None,
        options: RunOptions,
    ) -> ImproveJob:
        if find_spec("gepa") is None:
            raise UserError("Tuning needs the library gepa, which installs on Python 3.11 to 3.14.")
        from annotate.judges.improve.cases import DEFAULT_CASES, FEWEST_CASES, dev_cases
        from annotate.judges.improve.run import DEFAULT_ROUNDS, MOST_ROUNDS, ImproveJob
        from annotate.judges.improve.wording import reworded, text_of
        from annotate.judges.naming import hash_in

        if rounds is not None and not 1 <= rounds <= MOST_ROUNDS:
            raise UserError(f"{option('rounds')} is from 1 to {MOST_ROUNDS}, not {rounds}.")
        if limit is not None and limit < FEWEST_CASES:
            raise UserError(f"{option('limit')} is {FEWEST_CASES} or more, not {limit}.")
        study, (name, spec) = self.opened, judge_again(self, judge)
        spec = reworded(spec, text_of(spec), study.task)
        if model is None:
            refuse("the judge's own model", **model_options(options))
            # A judge that answers in a word may have no room to write instructions.
            writer = spec.models()[0].model_copy(update={"max_tokens": None, "temperature": None})
        else:
            writer = Models(self.context.workspace).model(model, **model_options(options))
        job = ImproveJob(
            study=self.name,
            spec=spec,
            prompt_hash=hash_in(study, spec),
            task_version=study.task_version,
            writer=writer,
            cases=tuple(dev_cases(study, self.dataset(), spec, limit or DEFAULT_CASES)),
            rounds=rounds or DEFAULT_ROUNDS,
        )
        if job.judge != name:
            changed = (
                f"The task has changed since {name} answered. As it is now, it is {job.judge}."
            )
            self.feedback.warn_of([changed])
        return job

    def _proof(self, judge: str) -> ProofJob:
        from annotate.judges.improve.outcome import tuned_version
        from annotate.judges.improve.proof import ProofJob

        after, before = tuned_version(self.opened, named_judge(self, judge))
        return ProofJob(study=self.name, before=self._on_test(before), after=self._on_test(after))

    def _on_test(self, name: str) -> JudgeJob:
        from annotate.judges.run import job_for

        job = job_for(self.opened, judge_again(self, name)[1], "test")
        return job.model_copy(update={"prompt_hash": name.rpartition("@")[2]})
