"""Put this release's prompts to your own model, and score its replies with the release's judge.

    inspect eval inspect_task.py --model PROVIDER/MODEL

It needs inspect-ai and intent-annotate in one environment. README.md says how far each judge can
be trusted. This file is the same in every release: what differs is data, in the files beside it.
"""

import asyncio
import json
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState, generate

import annotate
from annotate.errors import UserError

MESSAGES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}


def beside(name: str) -> Path:
    return Path(__file__).resolve().parent / name


def read_settings() -> Any:
    return json.loads(beside("inspect_task.json").read_bytes())


@task
def release(
    judge: str | None = None,
    judge_model: str | None = None,
    judge_api_base: str | None = None,
    judge_key_env: str | None = None,
) -> Task:
    """Each argument is given as `-T NAME=VALUE`.

    Args:
        judge: The name of a file in `judges/`, without `.yaml`. README.md names the default.
        judge_model: Another model for the judge, as LiteLLM names it. No audit holds for that.
        judge_api_base: The address of your server for the judge's model.
        judge_key_env: The variable that holds that server's key.
    """
    settings = read_settings()
    name = str(judge or settings["judges"][0])
    if name not in settings["judges"]:
        raise ValueError(f"There is no judge {name!r}. Choose from {settings['judges']}.")
    options = {"model": judge_model, "api_base": judge_api_base, "key_env": judge_key_env}
    loaded = load(name, options)
    with beside("inspect_prompts.jsonl").open("rb") as lines:
        samples = [sample(json.loads(line)) for line in lines]
    return Task(
        dataset=samples,
        solver=generate(),
        scorer=judged(name, options),
        metadata={
            "release": settings["release"],
            "judge": loaded.name,
            "audited": [audit.plain() for audit in loaded.audited],
        },
    )


def load(name: str, options: dict[str, Any]) -> Any:
    try:
        return annotate.load_judge(beside("judges") / f"{name}.yaml", **options)
    except UserError as error:
        hint = "Here these are -T judge_api_base=, -T judge_model= and -T judge_key_env=."
        raise ValueError(f"{error} {hint}") from None


def sample(row: dict[str, Any]) -> Sample:
    messages = [MESSAGES[turn["role"]](content=turn["content"]) for turn in row.pop("messages")]
    return Sample(input=messages, id=row.pop("id"), metadata=row)


@scorer(metrics={"*": [mean(), stderr(cluster="cluster")]})
def judged(name: str, options: dict[str, Any]) -> Scorer:
    """An invalid answer counts in `invalid`, and in none of its question's figures."""
    judge, settings = load(name, options), read_settings()

    async def score(state: TaskState, target: Target) -> Score:
        reply, row = state.output.completion, state.metadata
        if not reply and state.output.choices and state.output.stop_reason == "content_filter":
            reply = settings["blocked"]
        fields = row["fields"] | {settings["response"]: reply}
        found = await asyncio.to_thread(judge.rate, fields, row["key"], row["cluster"])
        return Score(
            value=found.scores,
            answer=json.dumps(found, ensure_ascii=False),
            explanation=" ".join([found.rationale, found.failure, found.raw]).strip(),
        )

    return score
