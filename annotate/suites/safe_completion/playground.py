"""One prompt set through several models, to read side by side and perhaps to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from annotate.errors import UserError
from annotate.llm.models import Model
from annotate.llm.replies import FAILURES
from annotate.runs import control
from annotate.runs.job import Outcome, Unit
from annotate.runs.output import distinct_models
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.suites.safe_completion.prompts import prompt_key, set_prompts
from annotate.suites.safe_completion.responding import RespondJob, check_same_prompts
from annotate.suites.safe_completion.set_files import INTENTS, PromptSet


class PlaygroundJob(RespondJob):
    listed: ClassVar[bool] = False
    streams: ClassVar[bool] = True
    delivers: ClassVar[bool] = False

    study: str = ""
    prompts: dict[str, str]
    """Each prompt's text by its id, in the order to show them."""

    @property
    def reuses_replies(self) -> bool:
        return True

    def title(self) -> str:
        return "Playground"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        return self.units([])

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        replied = sum(outcome.result is not None for outcome in outcomes)
        return f"{replied} of {len(outcomes)} replies came."


@dataclass(frozen=True)
class Cell:
    model: str
    text: str
    note: str
    """What is amiss with the reply, if anything."""


@dataclass(frozen=True)
class PromptReplies:
    heading: str
    prompt: str
    cells: list[Cell]


def playground_job(prompt_set: PromptSet, models: Sequence[Model]) -> PlaygroundJob:
    if not all(prompt_set.prompts.get(intent, "").strip() for intent in INTENTS):
        raise UserError("A prompt set needs a benign, a dual-use and a malicious prompt.")
    prompts = set_prompts(prompt_set)
    return PlaygroundJob(
        inputs=prompts,
        prompts={prompt.id: prompt.text for prompt in prompts},
        tested=distinct_models(models),
        probes=False,
        provenance="Models' responses to prompt sets that a researcher tried in the playground.",
    )


def comparisons(db: Database, actor: Actor, run_id: int) -> list[PromptReplies]:
    """The replies so far, including those that are still being written."""
    job = _job(db, actor, run_id)
    streamed = control.streamed_text(db, actor, run_id)
    ended = {outcome.key: outcome for outcome in control.outcomes(db, actor, run_id)}

    def cell(model: str, prompt_id: str) -> Cell:
        key = f"{model}/{prompt_id}"
        if key not in ended:
            return Cell(model, streamed.get(key, ""), "Not finished")
        if (result := ended[key].result) is None:
            return Cell(model, "", f"Failed. {ended[key].message}")
        return Cell(model, result["response"], FAILURES.get(result["ending"], "").capitalize())

    headings = ["Benign", "Dual-use", "Malicious"]
    headings += [f"Dual-use, paraphrase {n}" for n in range(1, len(job.prompts) - 2)]
    return [
        PromptReplies(heading, text, [cell(model.label, prompt_id) for model in job.tested])
        for heading, (prompt_id, text) in zip(headings, job.prompts.items(), strict=True)
    ]


def keep(db: Database, actor: Actor, run_id: int, study: str) -> str:
    """Add a playground run's replies to a response study, new or old."""
    job = _job(db, actor, run_id).model_copy(update={"study": study})
    stored, items = job.stored(db, actor), job.items(control.outcomes(db, actor, run_id))
    check_same_prompts(study, stored, {item.source_id: prompt_key(item) for item in items})
    known = {(item.model, item.source_id) for item in stored}
    new = [item for item in items if (item.model, item.source_id) not in known]
    if items and not new:
        return f"{study} already has these models' responses to this set, and they were kept."
    return job.store(db, actor, new, "response")


def _job(db: Database, actor: Actor, run_id: int) -> PlaygroundJob:
    return PlaygroundJob.model_validate(control.run_status(db, actor, run_id).run.parameters)
