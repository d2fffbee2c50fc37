"""Tune a judge's instructions on the dev split, and prove the gain on test."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Annotated, Self, Unpack

from annotate.api.judge_files import judge_again, named_judge
from annotate.api.models import ModelChoice, Models, RunOptions, model_options
from annotate.api.parts import StudyPart
from annotate.api.results import Result, estimates_frame
from annotate.api.runs import Run, launch
from annotate.errors import UserError
from annotate.judges.improve.cases import DEFAULT_CASES, FEWEST_CASES, dev_cases
from annotate.judges.improve.outcome import (
    improvement,
    improvement_blocks,
    tuned_judges,
    tuned_version,
)
from annotate.judges.improve.proof import ProofJob
from annotate.judges.improve.run import DEFAULT_ROUNDS, MOST_ROUNDS, ImproveJob
from annotate.judges.improve.wording import reworded, text_of
from annotate.judges.naming import hash_in
from annotate.judges.run import JudgeJob, job_for
from annotate.judges.tuning import judge_details
from annotate.options import Option, check_options, option, refuse
from annotate.reports.layout.document import Chapter, Report, Section
from annotate.runs.control import outcomes
from annotate.stats.estimate import to_json

__all__ = ["ImproveOptions", "ImprovePages", "ImproveRun", "Improving", "ProofRun"]


class ImproveOptions(RunOptions, total=False):
    """What tuning takes. The model options are for the model that writes the instructions."""

    model: Annotated[
        ModelChoice | None,
        Option("Writes the instructions. The default is the judge's own.", typed_as=str),
    ]
    rounds: Annotated[
        int | None,
        Option(
            "The most revisions to try.",
            "Revisions, at most",
            DEFAULT_ROUNDS,
            least=1,
            most=MOST_ROUNDS,
        ),
    ]
    limit: Annotated[int | None, Option("The most dev items to use.", default=DEFAULT_CASES)]
    test: Annotated[
        bool, Option("Tune nothing: compare the tuned judge on test, which counts as a look.")
    ]


class ImproveRun(Run):
    """A run that searches for better instructions for a judge."""

    job: ImproveJob

    @property
    def name(self) -> str | None:
        """The new judge's name. It is None until the run is done, or if nothing did better."""
        if self.id is None or self.status.run.state != "done":
            return None
        ended = outcomes(self.workspace.db, self.workspace.actor, self.id)
        return self.job.made(self.study.opened, ended)

    @property
    def result(self) -> Result | None:
        """What tuning changed, or None if there is no new judge. See `Study.improvement`."""
        return self.study.improvement(name) if (name := self.name) else None


class ProofRun(Run):
    """A run in which a tuned judge and its first version answer the test split."""

    job: ProofJob

    @property
    def name(self) -> str:
        """The tuned judge's name."""
        return self.job.after.name

    @property
    def result(self) -> Result:
        """The gain on dev and on test. See `Study.improvement`."""
        found: Result = self.study.improvement(self.name)
        return found

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        """Have both judges answer what they have not yet, and count a look at test.

        Args:
            dry_run: Work out the estimate, and call nothing.
            wait: False leaves the run to the app's workers, and returns at once.
        """
        super().go(dry_run=dry_run, wait=wait)
        if self.id is None and not dry_run:
            self._outcome = self.job.look(self.study.opened)
        return self


class Improving(StudyPart):
    """Tune a judge's instructions."""

    def improve(self, judge: str, **options: Unpack[ImproveOptions]) -> ImproveRun | ProofRun:
        """Search the dev split for better instructions, and keep the best as a new judge.

        With `test=True` nothing is tuned. The tuned judge and its first version answer the test
        split instead, which counts as a look at it.

        Args:
            judge: One of the study's judges, which must call a model.
            **options: The writing `model`, the `rounds`, the `limit` on items, `test`, and limits.

        Returns:
            The run, with the new judge's `name` and its `result`.
        """
        check_options(options, ImproveOptions)
        if options.get("test"):
            unused = {name: options.get(name) for name in ("model", "rounds", "limit")}
            refuse(f"{option('test')}, which tunes nothing", **unused, **model_options(options))
            return launch(ProofRun(self.workspace, self._proof(judge)), options)
        return launch(ImproveRun(self.workspace, self._tuning(judge, options)), options)

    def improvement(self, judge: str) -> Result:
        """Compare a tuned judge with the judge that it was tuned from.

        Args:
            judge: The tuned judge, or its first version.

        Returns:
            The `diff` of the instructions and the `gain`. `to_frame("changes")` has the answers
            that it fixed and broke.
        """
        dataset = self.dataset()
        found = improvement(self.opened, dataset, named_judge(self, judge))
        changes = found.changes.drop(columns="description")
        values = to_json(found) | {"changes": changes.to_dict("records")}
        chapter = Chapter("Gain", [Section("", improvement_blocks(found))])
        frames = {"estimates": lambda: estimates_frame(found), "changes": changes.copy}
        report = Report(f"Tuning of {found.against}", dataset.provenance, [chapter])
        report = report.with_judges(dataset.judge_titles)
        return Result(values, report, found, frames)

    def _tuning(self, judge: str, options: ImproveOptions) -> ImproveJob:
        model, rounds, limit = options.get("model"), options.get("rounds"), options.get("limit")
        if find_spec("gepa") is None:
            raise UserError("Tuning needs the library gepa, which installs on Python 3.11 to 3.14.")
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
        after, before = tuned_version(self.opened, named_judge(self, judge))
        return ProofJob(study=self.name, before=self._on_test(before), after=self._on_test(after))

    def _on_test(self, name: str) -> JudgeJob:
        job = job_for(self.opened, judge_again(self, name)[1], "test")
        return job.model_copy(update={"prompt_hash": name.rpartition("@")[2]})


class ImprovePages(StudyPart):
    """What the Improve tab offers."""

    def choices(self) -> tuple[list[str], list[str]]:
        """List the judges that can be tuned, and those that were made by tuning, newest first."""
        study = self.opened
        tunable = [name for name, each in judge_details(study).items() if each.instructions]
        return tunable[::-1], list(reversed(tuned_judges(study)))
