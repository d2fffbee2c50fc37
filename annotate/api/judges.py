"""Have a judge answer a study's questions, and tune it on the dev split."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from annotate.api.judge_files import spec_for
from annotate.api.models import ModelChoice, RunOptions, model_options
from annotate.api.reading import check_options
from annotate.api.runs import Run, check_limit, launch
from annotate.api.summary import Summary, listed
from annotate.api.tuning import Scores, Tuning
from annotate.errors import UserError
from annotate.options import option, refuse

if TYPE_CHECKING:
    import pandas as pd

    from annotate.judges.files.keys import JudgeFile
    from annotate.judges.run import JudgeJob
    from annotate.judges.spec import JudgeSpec


class JudgeRun(Run):
    job: JudgeJob
    scores: Scores | None = None
    """After a run on dev or test that was waited for."""
    warnings: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The judge's, in its study."""
        return self.job.name

    def prompt(self, item: str = "") -> str:
        """The first call for one item, as the judge gets it."""
        return self.job.example(self.study.opened, item)

    def try_on(self, item: str = "", *, dry_run: bool = False, wait: bool = True) -> Run:
        """Ask about one item, by default of the dev split, and store no answer."""
        from annotate.judges.trial import TRIAL_LIMITS, TrialJob

        job = TrialJob(study=self.job.study, spec=self.job.spec, item=item)
        cap = {"max_cost": self.limits.max_cost} if self.limits else {}
        trial = Run(self.workspace, job, TRIAL_LIMITS.model_copy(update=cap))
        return trial.go(dry_run=dry_run, wait=wait)

    def save(self, out: str | Path | None = None) -> str:
        """The judge as a judge file's text, which is also written to `out`."""
        from annotate.judges.files.saving import spec_file

        return _written(spec_file(self.study.opened, self.job.spec), out)

    @property
    def mostly_invalid(self) -> str:
        """After a run in which most answers were invalid: that, with a reply. Otherwise empty."""
        from annotate.judges.invalid import report_of
        from annotate.runs.control import failures

        if self.id is None or self.job.retry_failed or self.job.keep_going or not self.failed:
            return ""
        failed = failures(self.workspace.db, self.workspace.actor, self.id, limit=self.failed)
        return report_of(failed, self.succeeded or 0)

    def to_frame(self) -> pd.DataFrame:
        """All of this judge's ratings in the study, as `Study.ratings` has them."""
        ratings = self.study.ratings()
        is_own = (ratings["kind"] == "judge") & (ratings["rater"] == self.name)
        own: pd.DataFrame = ratings[is_own].reset_index(drop=True)
        return own

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        if self.job.models():
            super().go(dry_run=dry_run, wait=wait)
        elif dry_run:
            self._outcome = f"The {self.job.spec.label} makes no calls, and is free."
        else:
            with self.workspace.feedback.progress() as show:
                self._outcome = self.job.run_without_calls(self.study.opened, show)
        if wait and not dry_run and self.job.scope != "all":
            try:
                self.scores = self.study.judge_scores(self.name, split=self.job.scope)
            except UserError as error:
                error.args = (f"{self} {error}",)
                raise
        return self


class Judges(Tuning):
    def judge(
        self,
        model: ModelChoice | JudgeSpec | None = None,
        *,
        file: str | Path | JudgeFile | None = None,
        judge: str | None = None,
        prompt: str | Path | None = None,
        instructions: str | None = None,
        question: str | None = None,
        examples: int | None = None,
        repeats: int | None = None,
        panel: Sequence[str] | None = None,
        vote: Literal["majority", "highest", "lowest"] | None = None,
        split: Literal["all", "dev", "test"] = "all",
        limit: int | None = None,
        retry_failed: bool = False,
        again: bool = False,
        keep_going: bool = False,
        **options: Unpack[RunOptions],
    ) -> JudgeRun:
        """Have a model, `learned`, `baseline`, a judge `file` or a `panel` answer the questions.

        `judge` names one of the study's judges, to run as it was run before.

        `instructions` are your own, as text; `prompt` is a file that holds them. With a placeholder
        such as `{response}` they are the whole prompt, and the reply answers `question`. The other
        options replace the file's keys. On dev or test the run has `scores`, and each look at test
        is counted.
        """
        from annotate.judges.files.options import prompt_keys, read_prompt
        from annotate.judges.files.saving import stored_judge
        from annotate.judges.run import job_for
        from annotate.judges.spec import JudgeSpec

        check_options(options, RunOptions)
        check_limit(limit)
        if split not in ("all", "dev", "test"):
            raise UserError(f"{option('split')} is 'all', 'dev' or 'test', not {split!r}.")
        if again:
            refuse(f"{option('again')}, which asks about every item", retry_failed=retry_failed)
        keys: dict[str, Any] = {"question": question, "examples": examples, "repeats": repeats}
        keys |= {"panel": panel or None, "vote": vote}
        if isinstance(model, JudgeSpec):
            given = {"file": file, "judge": judge, "prompt": prompt, "instructions": instructions}
            refuse("a judge that is given whole", **given, **keys)
            spec, warnings = model, list[str]()
        elif not (model or file or judge or panel):
            ways = f"{option('model')}, {option('file')} or {option('panel')}"
            raise UserError(f"Say which judge, with {ways}.")
        else:
            if judge:
                refuse(option("judge"), file=file)
                file = stored_judge(self.opened, judge)
            if prompt:
                refuse(option("prompt"), instructions=instructions)
                instructions = read_prompt(Path(prompt))
            if instructions is not None:
                keys |= prompt_keys(instructions, self.opened.task)
            spec, warnings = spec_for(self, _described(file), model, keys | model_options(options))
        if spec.kind == "learned":
            refuse("the learned judge, which answers every item at each fit", limit=limit)
        self.feedback.warn_of(warnings)
        job = job_for(self.opened, spec, split, limit, retry_failed, again, keep_going)
        run = JudgeRun(self.workspace, job)
        run.warnings = tuple(warnings)
        return launch(run, options)

    def judges(self) -> Summary:
        """The study's judges, oldest first, with their counts of items, failures and looks."""
        from annotate.judges.tuning import JudgeSummary, list_judges

        found = list_judges(self.opened)
        text = "\n".join(f"{j.name}: {j.items:,} items, {j.failed:,} invalid" for j in found)
        return listed("judges", JudgeSummary, found, text or "This study has no judge yet.")

    def judge_file(self, judge: str, *, out: str | Path | None = None) -> str:
        """One of the study's judges as a judge file's text, which is also written to `out`."""
        from annotate.judges.files.saving import stored_file

        return _written(stored_file(self.opened, judge), out)

    def probabilities(self) -> pd.DataFrame:
        """A row for each judge, item, part, question and value that has a probability."""
        return self.dataset().probabilities.copy()

    def votes(self) -> pd.DataFrame:
        """A row for each answer of a repeat or of a panel's member, who is the `voter`."""
        from annotate.judges.tuning import judge_votes

        return judge_votes(self.opened)


def _described(file: str | Path | JudgeFile | None) -> JudgeFile:
    from annotate.judges.files.keys import JudgeFile, read_judge_file

    return read_judge_file(file) if isinstance(file, str | Path) else file or JudgeFile()


def _written(text: str, out: str | Path | None) -> str:
    if out is not None:
        from annotate.formats.writing.atomic import atomic_file

        with atomic_file(Path(out)) as file:
            file.write(text.encode())
    return text
