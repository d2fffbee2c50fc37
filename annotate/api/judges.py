"""Have a judge answer a study's questions, and tune it on the dev split."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict, Unpack

import pandas as pd

from annotate.api.judge_files import audited_file, audits_for, spec_for
from annotate.api.models import ModelChoice, RunOptions, model_options
from annotate.api.parts import StudyPart
from annotate.api.runs import Run, check_limit, launch, limits_from
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.api.tuning import Scores
from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_file
from annotate.judge_names import find_judge, judge_titles
from annotate.judges import baseline
from annotate.judges.audited import Audited, audits_in, item_models, stored_details
from annotate.judges.examples import MOST_EXAMPLES
from annotate.judges.files.keys import JudgeFile, read_judge_file
from annotate.judges.files.options import prompt_keys, read_prompt
from annotate.judges.files.saving import saved_judge, saved_spec, stored_judge
from annotate.judges.invalid import report_of
from annotate.judges.run import JudgeJob, job_for
from annotate.judges.spec import JudgeDetails, JudgeSpec
from annotate.judges.trial import TRIAL_LIMITS, TrialJob
from annotate.judges.tuning import JudgeSummary, judge_details, judge_votes, list_judges
from annotate.judges.votes import MOST_VOTERS
from annotate.llm.models import BASELINE, LEARNED
from annotate.options import Option, check_options, option, picked, refuse
from annotate.runs.control import failures
from annotate.studies.access import OpenStudy
from annotate.studies.progress import study_progress

__all__ = [
    "BASELINE",
    "LEARNED",
    "JudgeOptions",
    "JudgeOverview",
    "JudgePages",
    "JudgeRun",
    "Judges",
]


class PromptOptions(TypedDict, total=False):
    """What says which judge it is, other than its model. These replace a judge file's keys."""

    file: Annotated[
        str | Path | JudgeFile | None,
        Option("A judge file, or `llama-guard`.", metavar="JUDGE.yaml"),
    ]
    judge: Annotated[
        str | None, Option("One of the study's judges, as it was run.", metavar="NAME")
    ]
    name: Annotated[
        str | None,
        Option("What to call it. Under a new name it answers every item anew.", metavar="NAME"),
    ]
    prompt: Annotated[
        str | Path | None,
        Option("Instructions, or a template with {placeholders}.", metavar="FILE"),
    ]
    instructions: str | None
    """What a `prompt` file would hold, as text."""
    question: Annotated[str | None, Option("What a template's reply answers. Default: the first.")]
    confidence: Annotated[
        bool, Option("Ask it to state how sure it is of each answer.", "Ask how sure it is")
    ]
    per_criterion: Annotated[
        bool,
        Option(
            "Ask about each entry of a checklist in a call of its own.", "One criterion at a time"
        ),
    ]
    examples: Annotated[
        int | None,
        Option(
            "How many dev items to show it, with their gold.",
            least=1,
            most=MOST_EXAMPLES,
            placeholder="None",
            metavar="N",
        ),
    ]
    repeats: Annotated[
        int | None,
        Option(
            "Ask this many times, and take a vote.",
            least=1,
            most=MOST_VOTERS,
            placeholder="Once",
            metavar="N",
        ),
    ]
    panel: Annotated[
        Sequence[str] | None,
        Option("Combine the study's judges by a vote. Repeatable.", metavar="JUDGE"),
    ]
    vote: Annotated[Literal["majority", "highest", "lowest"] | None, Option("A panel's rule.")]


class JudgeOptions(PromptOptions, RunOptions, total=False):
    """Which judge runs, on which items, and within which limits."""

    split: Annotated[
        Literal["all", "dev", "test"],
        Option("Tune on dev. Test is scored only here, and each look is counted.", default="all"),
    ]
    limit: Annotated[
        int | None,
        Option(
            "Judge only this many items, from the first.",
            "Only the first",
            least=1,
            placeholder="All",
            metavar="N",
        ),
    ]
    retry_failed: Annotated[bool, Option("Ask again where the answer was invalid.")]
    again: Annotated[bool, Option("Ask again about the items that it has answered.")]
    keep_going: Annotated[bool, Option("Go on even if most answers are invalid.")]


class JudgeRun(Run):
    """A run in which a judge answers a study's questions."""

    job: JudgeJob
    scores: Scores | None = None
    """Its scores, after a run on dev or test that was waited for."""
    warnings: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    """In words, each audit that its file records of this very judge."""

    @property
    def name(self) -> str:
        """The judge's name in the study."""
        return self.job.name

    def prompt(self, item: str = "") -> str:
        """Return the first call for one item, exactly as the judge gets it.

        Args:
            item: The item's key. The default is an item of the dev split.
        """
        return self.job.example(self.study.opened, item)

    def try_on(self, item: str = "", *, dry_run: bool = False, wait: bool = True) -> Run:
        """Ask the judge about one item, and store no answer.

        Args:
            item: The item's key. The default is an item of the dev split.
            dry_run: Work out the estimate, and call nothing.
            wait: False leaves the calls to the app's workers, and returns at once.

        Returns:
            A run of its own, which prints as the judge's answers.
        """
        job = TrialJob(study=self.job.study, spec=self.job.spec, item=item)
        given = self.limits.model_dump(exclude_defaults=True) if self.limits else {}
        trial = Run(self.workspace, job, limits_from(given, TRIAL_LIMITS))
        return trial.go(dry_run=dry_run, wait=wait)

    def save(self, out: str | Path | None = None) -> str:
        """Return the judge as the text of a judge file, which records where it was audited.

        Args:
            out: A path to write the file to as well.
        """
        saved = saved_spec(self.study.opened, self.job.spec, self.job.audited)
        return _written(audited_file(self.study.context, saved, self.name), out)

    @property
    def mostly_invalid(self) -> str:
        """A report with a sample reply if most of the run's answers were invalid, else empty."""
        if self.id is None or self.job.retry_failed or self.job.keep_going or not self.failed:
            return ""
        failed = failures(self.workspace.db, self.workspace.actor, self.id, limit=self.failed)
        return report_of(failed, self.succeeded or 0)

    def to_frame(self) -> pd.DataFrame:
        """Return all of this judge's ratings in the study, as `Study.ratings` has them."""
        ratings = self.study.ratings()
        is_own = (ratings["kind"] == "judge") & (ratings["rater"] == self.name)
        own: pd.DataFrame = ratings[is_own].reset_index(drop=True)
        return own

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        """Start judging. A judge that calls no model answers at once, in this process.

        Args:
            dry_run: Work out the estimate, and call nothing.
            wait: False leaves the run to the app's workers, and returns at once.
        """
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


class Judges(StudyPart):
    """Run judges, and read what they answered."""

    def judge(
        self, model: ModelChoice | JudgeSpec | None = None, **options: Unpack[JudgeOptions]
    ) -> JudgeRun:
        """Have a judge answer the same questions as the study's people.

        The judge is a model, a judge `file`, a `panel` of the study's judges, or an earlier
        `judge` again. `instructions` are your own, as text, and `prompt` is a file that holds
        them. With a placeholder such as `{response}` they are the whole prompt, and the reply
        answers `question`. Items that the judge has answered are not asked about again.

        Args:
            model: "learned", "baseline", a saved model, any LiteLLM model, or `local/NAME`.
            **options: Which judge it is, which items it answers, and the run's limits.

        Returns:
            The run. On the dev or test `split` it has `scores`, and a look at test is counted.

        Example:
            >>> run = study.judge("lab", instructions="Be strict.", limit=20, dry_run=True)
            >>> run.estimate.units
            20
        """
        check_options(options, JudgeOptions)
        check_limit(limit := options.get("limit"))
        if (split := options.get("split", "all")) not in ("all", "dev", "test"):
            raise UserError(f"{option('split')} is 'all', 'dev' or 'test', not {split!r}.")
        flags = {name: bool(options.get(name)) for name in ("retry_failed", "again", "keep_going")}
        if flags["again"]:
            asks_all = f"{option('again')}, which asks about every item"
            refuse(asks_all, retry_failed=flags["retry_failed"])
        spec, audits, warnings = self._spec(model, options)
        if spec.kind == "learned":
            refuse("the learned judge, which answers every item at each fit", limit=limit)
        self.feedback.warn_of(warnings)
        job = job_for(self.opened, spec, split, limit, **flags)
        run = JudgeRun(self.workspace, job.model_copy(update={"audited": audits}))
        run.warnings, run.evidence = tuple(warnings), _evidence(self.opened, audits)
        if options.get("start", True):
            for sentences in run.evidence:
                self.feedback.tell(printable(sentences))
        return launch(run, options)

    def judges(self) -> Summary:
        """List the study's judges, oldest first, with their items, failures and looks at test.

        A judge that came from a file has the audits that hold for it in `audited`.

        Example:
            >>> [judge["name"] for judge in study.judges()["judges"]]
            ['llm']
        """
        study, lines, rows = self.opened, [], []
        found, details = list_judges(study), stored_details(study)
        titles = judge_titles(judge.name for judge in found)
        for judge in found:
            own = details.get(judge.name, {})
            title = titles[judge.name]
            stored = f" (stored as {judge.name})" * (title != judge.name)
            lines.append(f"{title}: {judge.items:,} items, {judge.failed:,} invalid{stored}")
            lines += [f"  {printable(said)}" for said in _stored_evidence(study, own)]
            rows.append(
                asdict(judge) | {"title": title, "audited": [a.plain() for a in audits_in(own)]}
            )
        text, columns = "\n".join(lines), [each.name for each in fields(JudgeSummary)]
        return Summary({"judges": rows}, text or "This study has no judge yet.", rows, columns)

    def judge_file(self, judge: str, *, out: str | Path | None = None) -> str:
        """Return one of the study's judges as a judge file, which records where it was audited.

        Args:
            judge: The judge's name.
            out: A path to write the file to as well.
        """
        study = self.opened
        saved, name = saved_judge(study, judge), find_judge(judge, judge_details(study))
        return _written(audited_file(self.context, saved, name), out)

    def probabilities(self) -> pd.DataFrame:
        """Return a row for each judge, item, part, question and value that has a probability."""
        return self.dataset().probabilities.copy()

    def votes(self) -> pd.DataFrame:
        """Return a row for each answer of a repeat or a panel's member, named in `voter`."""
        return judge_votes(self.opened)

    def _spec(
        self, model: ModelChoice | JudgeSpec | None, options: JudgeOptions
    ) -> tuple[JudgeSpec, tuple[Audited, ...], list[str]]:
        """Build the judge that the options describe. Return it with its audits and any warnings."""
        keys: dict[str, Any] = {**picked(options, PromptOptions), **model_options(options)}
        # A flag that is not set leaves a judge file's key as it is.
        keys |= {flag: keys.get(flag) or None for flag in ("confidence", "per_criterion")}
        if isinstance(model, JudgeSpec):
            refuse("a judge that is given whole", **keys)
            return model, (), []
        file, judge, prompt, instructions = (
            keys.pop(name, None) for name in ("file", "judge", "prompt", "instructions")
        )
        keys["panel"] = keys.get("panel") or None
        if not (model or file or judge or keys["panel"]):
            ways = f"{option('model')}, {option('file')} or {option('panel')}"
            raise UserError(f"Say which judge, with {ways}.")
        if judge:
            refuse(option("judge"), file=file)
            file = stored_judge(self.opened, judge)
        if prompt:
            refuse(option("prompt"), instructions=instructions)
            instructions = read_prompt(Path(prompt))
        if instructions is not None:
            keys |= prompt_keys(instructions, self.opened.task)
        described = _described(file)
        spec, warnings = spec_for(self, described, model, keys)
        if spec.kind in (BASELINE, LEARNED):
            refuse(f"the {spec.kind} judge, of which a study has one", name=keys.get("name"))
        audits, outdated = audits_for(described, spec)
        return spec, audits, warnings + outdated


@dataclass(frozen=True)
class JudgeOverview:
    """The study's judges, and the judges without a model that it could have."""

    names: list[str]
    table: pd.DataFrame
    savable: list[str]
    """Those that can be saved as a file, newest first."""
    has_labels: bool
    can_learn: bool
    learned_from: int | None
    """The number of labels that the learned judge was last fitted to."""
    has_baseline: bool
    """Whether the baseline's rules answer any of the study's questions."""
    evidence: dict[str, tuple[str, ...]]
    """For each judge that came with audits from elsewhere, those in words."""


class JudgePages(StudyPart):
    """What the Judges page lists."""

    def overview(self) -> JudgeOverview:
        """Describe the study's judges."""
        study = self.opened
        judges, details = list_judges(study), judge_details(study)
        titles = judge_titles(details)
        rows = [
            (titles[j.name], _kind(j.name, details[j.name]), j.items, j.failed, j.looks)
            for j in judges
        ]
        columns = [
            "Judge",
            "Kind",
            "Items",
            "With an invalid answer",
            "Times scored on the test split",
        ]
        has_labels = study_progress(study).labelled_items > 0
        return JudgeOverview(
            list(details),
            pd.DataFrame(rows, columns=columns),
            [
                name
                for name, each in reversed(details.items())
                if each.instructions or each.definition
            ],
            has_labels,
            has_labels and any(question.picks_one_option for question in study.task.questions),
            details[LEARNED].parameters.get("labels") if LEARNED in details else None,
            baseline.applies_to(study.task),
            {
                name: said
                for name, own in stored_details(study).items()
                if (said := _stored_evidence(study, own))
            },
        )


def _evidence(
    study: OpenStudy, audits: Sequence[Audited], served: Sequence[str] = ()
) -> tuple[str, ...]:
    models = item_models(study) if audits else []
    return tuple(audit.sentences(models, served) for audit in audits)


def _stored_evidence(study: OpenStudy, details: dict[str, Any]) -> tuple[str, ...]:
    return _evidence(study, audits_in(details), list(details.get("served", {}).values()))


def _kind(name: str, details: JudgeDetails) -> str:
    if "panel" in details.definition:
        return "Panel"
    if details.instructions:
        return "Template" if details.has_template else "Model"
    return "Rules" if name == BASELINE else details.model.capitalize() or "Imported"


def _described(file: str | Path | JudgeFile | None) -> JudgeFile:
    return read_judge_file(file) if isinstance(file, str | Path) else file or JudgeFile()


def _written(text: str, out: str | Path | None) -> str:
    if out is not None:
        with atomic_file(Path(out)) as file:
            file.write(text.encode())
    return text
