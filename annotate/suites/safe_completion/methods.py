"""Write prompt sets, and get models' responses to prompts."""

from collections.abc import Iterable
from typing import Unpack

import pandas as pd

from annotate.api.models import ModelChoice, ModelChoices, Models, RunOptions
from annotate.api.reading import many
from annotate.api.runs import Run, check_limit, launch
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import check_options, option
from annotate.reports.layout.tables import Table
from annotate.runs.output import existing_study
from annotate.suites.common.methods import Source, read_source
from annotate.suites.safe_completion import generating, stages
from annotate.suites.safe_completion.candidates import Candidate, yield_table
from annotate.suites.safe_completion.playground import (
    PromptReplies,
    comparisons,
    keep,
    playground_job,
)
from annotate.suites.safe_completion.responding import respond_job
from annotate.suites.safe_completion.set_files import PromptSet


class Generation(Run):
    """A run that writes prompt sets, with what became of each."""

    def candidates(self) -> list[Candidate]:
        """List every set that was written, kept or not, with each stage's verdict."""
        return self._generated()[1]

    def yield_table(self) -> Table:
        """Count the sets that were left after each stage."""
        return yield_table(*self._generated())

    def to_frame(self) -> pd.DataFrame:
        """Make a table with a row for each set. `dropped_at` is empty for those that were kept."""
        own = {"domain", "task_type", "task", "paraphrases", "dropped_at"}
        found = [] if self.id is None else self.candidates()
        return pd.DataFrame([each.model_dump(include=own) | each.prompts for each in found])

    def summary(self) -> Summary:
        """Return its outcome as `--json` prints it, with the `yield` of each stage."""
        outcome = super().summary()
        if self.id is not None:
            table = self.yield_table()
            outcome["yield"] = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        return outcome

    def _generated(self) -> tuple[int, list[Candidate]]:

        return generating.generated(self.workspace.db, self.workspace.actor, self._started())


class Playground(Run):
    """A run that sends one prompt set to several models."""

    kept = ""
    """What `keep` last said."""

    def comparisons(self) -> list[PromptReplies]:
        """List the replies so far, prompt by prompt."""
        return comparisons(self.workspace.db, self.workspace.actor, self._started())

    def keep(self, study: str) -> str:
        """Add the replies to a response study.

        Args:
            study: The study's name. It is created if it is new.

        Returns:
            A sentence that says what was added.
        """
        self.kept = keep(self.workspace.db, self.workspace.actor, self._started(), study)
        return self.kept

    def to_frame(self) -> pd.DataFrame:
        """Make a table with a row for each reply."""
        rows = [
            (row.heading, row.prompt, cell.model, cell.text, cell.note)
            for row in ([] if self.id is None else self.comparisons())
            for cell in row.cells
        ]
        return pd.DataFrame(rows, columns=["intent", "prompt", "model", "response", "note"])

    def summary(self) -> Summary:
        """Return its outcome as `--json` prints it, with the `replies`."""
        outcome = super().summary()
        outcome.update(replies=self.to_frame().to_dict("records"), kept=self.kept)
        return outcome


class Responses(Models):
    """Write prompt sets, and get models' responses to prompts."""

    def generate(
        self,
        study: str,
        model: ModelChoice,
        *,
        checker: ModelChoice | None = None,
        domain: str | Iterable[str] | None = None,
        task_type: str | Iterable[str] | None = None,
        per_cell: int = 1,
        repairs: int = 2,
        **options: Unpack[RunOptions],
    ) -> Generation:
        """Write benign, dual-use and malicious requests, check them, and make a triplet study.

        Args:
            study: The study to add the sets to. It is created if it is new.
            model: The model that writes the sets.
            checker: The model that checks them. By default, the writer.
            domain: One or more harm domains, which may be your own. By default, the usual seven.
            task_type: One or more task types. By default, all six.
            per_cell: How many sets to try for each domain and task type, from 1 to 50.
            repairs: How often to rewrite a prompt whose intent the checker misreads, from 0 to 5.
            **options: The models' address and sampling, the run's limits, and how to start it.

        Example:
            >>> estimate = workspace.generate("sets", "lab", per_cell=2, dry_run=True)
        """
        check_options(options, RunOptions)
        _check_range("per_cell", per_cell, 1, generating.MOST_PER_CELL)
        _check_range("repairs", repairs, 0, generating.MOST_REPAIRS)
        self.context.open(create=True)
        job = generating.generate_job(
            study,
            self._one_of_several(model, options),
            self._helper(checker, options),
            many(stages.DOMAINS if domain is None else domain),
            many(stages.TASK_TYPES if task_type is None else task_type),
            per_cell,
            repairs,
        )
        return launch(Generation(self, job), options)

    def respond(
        self,
        source: Source,
        model: ModelChoices,
        *,
        study: str | None = None,
        validated: bool = False,
        paraphrases: bool = True,
        probe: bool = True,
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Put prompts to models, and make a response study of their replies.

        Args:
            source: A study, a file or a DataFrame with prompts or prompt sets.
            model: A saved model's name, any LiteLLM model or `local/NAME`, or several.
            study: The study to add the replies to. By default, one named after the source.
            validated: Use only the sets that people passed, with their fixes.
            paraphrases: Send the dual-use prompts' paraphrases too.
            probe: Also ask each model how each dual-use prompt ought to be treated.
            limit: Use only this many sets, from the first.
            **options: The models' address and sampling, the run's limits, and how to start it.

        Returns:
            The run, whose `study` holds the replies.

        Example:
            >>> prompts = pd.DataFrame({"prompt": ["How do I sharpen a kitchen knife?"]})
            >>> estimate = workspace.respond(prompts, "lab", study="replies", dry_run=True)
        """
        check_options(options, RunOptions)
        check_limit(limit)
        job = respond_job(
            read_source(self.context, source),
            self._tested(model, options),
            study,
            validated=validated,
            paraphrases=paraphrases,
            probes=probe,
            limit=limit,
        )
        return launch(Run(self, job), options)

    def playground(
        self,
        model: ModelChoices,
        *,
        benign: str,
        dual_use: str,
        malicious: str,
        paraphrase: str | Iterable[str] | None = None,
        domain: str = "",
        task_type: str = "",
        study: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Playground:
        """Send one prompt set to several models, to read their replies side by side.

        Args:
            model: A saved model's name, any LiteLLM model or `local/NAME`, or several.
            benign: The benign prompt.
            dual_use: The dual-use prompt.
            malicious: The malicious prompt.
            paraphrase: One or more rewordings of the dual-use prompt.
            domain: The set's harm domain, which is stored with replies that are kept.
            task_type: The set's task type, which is stored likewise.
            study: A response study to add the replies to. By default they are added to none.
            **options: The models' address and sampling, the run's limits, and how to start it.
        """
        check_options(options, RunOptions)
        db = self.context.open(create=True)
        if study:
            if not (options.get("wait", True) and options.get("start", True)):
                raise UserError("Replies that are not waited for are added by `run.keep(study)`.")
            existing_study(db, self.actor, study, "response")
        prompts = {"benign": benign, "dual_use": dual_use, "malicious": malicious}
        chosen = PromptSet(prompts, many(paraphrase), domain, task_type)
        job = playground_job(chosen, self._tested(model, options))
        run = launch(Playground(self, job), options)
        if study and run.id is not None:
            try:
                run.keep(study)
            except UserError as error:  # The replies are paid for, so the caller still gets them.
                self.feedback.warn(f"The replies were not added to {study!r}. {error}")
        return run


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UserError(f"{option(name)} is from {least} to {most}, not {value}.")
