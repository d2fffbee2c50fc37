"""Write prompt sets, and get models' responses to prompts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from annotate.api.models import ModelChoice, ModelChoices, Models, RunOptions
from annotate.api.parts import StudyPart
from annotate.api.reading import Data, check_options, many
from annotate.api.runs import Run, check_limit, launch
from annotate.api.sources import Sources
from annotate.errors import UserError
from annotate.options import option

if TYPE_CHECKING:
    import pandas as pd

    from annotate.reports.layout.tables import Table
    from annotate.runs.sources import RunSource
    from annotate.suites.safe_completion.candidates import Candidate
    from annotate.suites.safe_completion.playground import PromptReplies


class Generation(Run):
    def candidates(self) -> list[Candidate]:
        """Every set that was written, kept or not, with each stage's verdict."""
        return self._generated()[1]

    def yield_table(self) -> Table:
        """How many sets were left after each stage."""
        from annotate.suites.safe_completion.candidates import yield_table

        return yield_table(*self._generated())

    def to_frame(self) -> pd.DataFrame:
        """A row for each candidate. `dropped_at` is empty for those that were kept."""
        import pandas as pd

        own = {"domain", "task_type", "task", "paraphrases", "dropped_at"}
        found = [] if self.id is None else self.candidates()
        return pd.DataFrame([each.model_dump(include=own) | each.prompts for each in found])

    def _generated(self) -> tuple[int, list[Candidate]]:
        from annotate.suites.safe_completion.generating import generated

        return generated(self.workspace.db, self.workspace.actor, self._started())


class Playground(Run):
    kept = ""
    """What `keep` last said."""

    def comparisons(self) -> list[PromptReplies]:
        """The replies so far, prompt by prompt."""
        from annotate.suites.safe_completion.playground import comparisons

        return comparisons(self.workspace.db, self.workspace.actor, self._started())

    def keep(self, study: str) -> str:
        """Add the replies to a response study, new or old."""
        from annotate.suites.safe_completion.playground import keep

        self.kept = keep(self.workspace.db, self.workspace.actor, self._started(), study)
        return self.kept

    def to_frame(self) -> pd.DataFrame:
        """A row for each reply."""
        import pandas as pd

        rows = [
            (row.heading, row.prompt, cell.model, cell.text, cell.note)
            for row in ([] if self.id is None else self.comparisons())
            for cell in row.cells
        ]
        return pd.DataFrame(rows, columns=["intent", "prompt", "model", "response", "note"])


class Responses(Models, Sources):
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
        """Write benign, dual-use and malicious requests, check them, and make a triplet study."""
        from annotate.suites.safe_completion import generating, stages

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
        source: StudyPart | Data | RunSource,
        model: ModelChoices,
        *,
        study: str | None = None,
        validated: bool = False,
        paraphrases: bool = True,
        probe: bool = True,
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Put a study's, file's or DataFrame's prompts to models. Their replies are `run.study`."""
        from annotate.suites.safe_completion.responding import respond_job

        check_options(options, RunOptions)
        check_limit(limit)
        job = respond_job(
            self._source(source),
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
        """Send one prompt set to several models. With `study`, their replies are added to it."""
        from annotate.runs.output import existing_study
        from annotate.suites.safe_completion.playground import playground_job
        from annotate.suites.safe_completion.set_files import PromptSet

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
