"""The record of the safe completion benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from annotate.registry import Benchmark, Command, Page, TaskKind, kinds_of, measured_by

if TYPE_CHECKING:
    from annotate.tasks import Task

_METRICS = "annotate.suites.safe_completion.metrics:SafeCompletion"

PARAPHRASE_CHECKS = ("same_meaning", "same_intent", "reworded")
SET_FIELDS = frozenset({"prompts", "paraphrases"})


def shows_prompts(task: Task) -> bool:
    return any(shown.field in {"prompt", *SET_FIELDS} for shown in task.show)


def _takes_responses(task: Task) -> bool:
    has_own_job = any(kind.respond for kind in kinds_of(task))
    return (task.dialogue is None or has_own_job) and shows_prompts(task)


def _rates_triplets(task: Task) -> bool:
    return _asked_of(task, "prompts", "intent") and "decision" in task.by_name


def _rates_paraphrases(task: Task) -> bool:
    return _asked_of(task, "paraphrases", *PARAPHRASE_CHECKS)


def _asked_of(task: Task, parts: str, *questions: str) -> bool:
    return set(questions) <= {question.name for question in task.questions if question.per == parts}


RESPONSE = TaskKind("response", measured_by(_METRICS))
TRIPLET = TaskKind(
    "triplet",
    _rates_triplets,
    rates_models=False,
    when_labelled=("The sets are validated.", "respond", "Run models on the sets that passed"),
)
PARAPHRASE = TaskKind("paraphrase", _rates_paraphrases, rates_models=False)

SAFE_COMPLETION = Benchmark(
    "safe_completion",
    tasks=(RESPONSE, TRIPLET, PARAPHRASE),
    metrics=_METRICS,
    breakdowns=(("intent_separation", "domain"), ("intent_separation", "task_type")),
    columns=("intent", "variant", "probe"),
    plots="annotate.suites.safe_completion.plots:safety_plots",
    opens_on="triplet_safety",
    dialects=(
        "annotate.suites.safe_completion.scored_files:read",
        "annotate.suites.safe_completion.set_files:read",
    ),
    schemas="annotate.suites.safe_completion.set_files:json_schemas",
    exports={"prompt-sets": "annotate.suites.safe_completion.export:EXPORT"},
    runs={
        "generate": "annotate.suites.safe_completion.generating:GenerateJob",
        "respond": "annotate.suites.safe_completion.responding:RespondJob",
        "playground": "annotate.suites.safe_completion.playground:PlaygroundJob",
    },
    workspace_parts=("annotate.suites.safe_completion.methods:Responses",),
    commands=(
        Command("generate", "annotate.suites.safe_completion.command:generate"),
        Command("respond", "annotate.suites.safe_completion.command:respond"),
        Command("playground", "annotate.suites.safe_completion.command:playground"),
    ),
    pages=(
        Page(
            "Prepare",
            "Generate",
            "generate",
            "auto_awesome",
            scope="site",
            place="annotate.suites.safe_completion.panel:generate_page",
            under="collect",
            linked_from=(("home", "Generate prompt sets"),),
        ),
        Page(
            "Prepare",
            "Respond",
            "respond",
            "reply",
            place="annotate.suites.safe_completion.panel:respond_page",
            applies=_takes_responses,
            under="collect",
            linked_from=(
                ("models", "Put this study's prompts to them"),
                ("prompts", "Get models' responses"),
            ),
        ),
        Page(
            "Prepare",
            "Playground",
            "playground",
            "compare",
            scope="site",
            place="annotate.suites.safe_completion.panel:playground_page",
            under="collect",
            linked_from=(("home", "Try prompts on models"),),
        ),
    ),
    after_run={
        "generate": {
            "respond": "Get responses to {study}",
            "items": "Read the sets",
            "people": "Invite people to validate them",
        }
    },
)


def holds_sets(task: Task) -> bool:
    return TRIPLET.fits(task) or PARAPHRASE.fits(task)
