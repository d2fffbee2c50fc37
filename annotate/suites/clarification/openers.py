"""The opening messages in a source, each once."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from annotate.errors import UserError
from annotate.formats import content_hash, text_hash
from annotate.llm.models import Message
from annotate.llm.prompting import briefed, user
from annotate.runs.sources import RunSource
from annotate.stats.gold import derive_gold
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import StoredItem
from annotate.studies.items.inheriting import system_prompt
from annotate.tasks.dialogue import TOOL_ROLES

_OF_THE_OPENER = ("ambiguity", "category", "domain")


@dataclass(frozen=True)
class Opener:
    id: str
    cluster: str
    messages: list[Message]
    """Up to the first user turn."""
    goal: str
    """Empty where the source gives none."""
    action: str
    """What the opener calls for; empty where nobody has said."""
    metadata: dict[str, Any]


def openers_of(source: RunSource, limit: int | None = None) -> list[Opener]:
    actions = right_actions(source)
    openers: dict[str, Opener] = {}
    for item in source.items:
        if not (found := prefixes(item)):
            continue
        messages, goal = found[0], item.content.get("goal", "")
        own_id = content_hash(messages)
        if own_id not in openers or (goal and not openers[own_id].goal):
            cluster = item.cluster or text_hash(messages[-1]["content"])
            action = actions[item.key].get("user_1", "")
            openers[own_id] = Opener(own_id, cluster, messages, goal, action, opener_facts(item))
    if not openers:
        raise UserError(
            f"{source.name} holds no dialogues. Start from a clarification study, a file of "
            "dialogues, or a table with a `prompt` column."
        )
    return list(openers.values())[:limit]


def prefixes(item: StoredItem) -> list[list[Message]]:
    """The dialogue up to each user turn. A lone prompt is a dialogue of one turn."""
    if "messages" not in item.content:
        if "prompt" not in item.content:
            return []
        prompt, system = item.content["prompt"], system_prompt(item.hidden | item.metadata)
        return [briefed(system, prompt) if system else [user(prompt)]]
    # A tested model has no tools, so it can take over only before the first call.
    spoken = (turn for turn in item.content["messages"] if turn["role"] != "reasoning")
    messages = list(takewhile(lambda turn: turn["role"] not in TOOL_ROLES, spoken))
    return [messages[: at + 1] for at, turn in enumerate(messages) if turn["role"] == "user"]


def opener_facts(item: StoredItem) -> dict[str, Any]:
    """All of a lone prompt's columns. A dialogue's others may be about its later turns."""
    others = item.metadata if item.content.keys() == {"prompt"} else {}
    return {name: item.metadata[name] for name in _OF_THE_OPENER if name in item.metadata} | others


def right_actions(source: RunSource) -> dict[str, dict[str, str]]:
    """By item and turn: people's gold where it is settled, and else the benchmark's reference."""
    actions = {i.key: dict(i.hidden.get("reference", {}).get("action", {})) for i in source.items}
    if source.study and "action" in source.task.by_name:
        gold = derive_gold(load_dataset(source.study, questions=["action"]), ["action"])
        settled = gold[gold["value"].isin(["clarify", "answer"]) & gold["item"].isin(actions)]
        for key, part, value in settled[["item", "part", "value"]].to_numpy():
            actions[key][part] = value
    return actions
