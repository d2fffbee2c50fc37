"""`respond` for prompts that have criteria: the replies go to a study that grades them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import ClassVar

from annotate.errors import UserError
from annotate.formats import ItemRecord, content_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model, count_characters
from annotate.runs.job import Expected, Json, Outcome, Unit
from annotate.runs.output import (
    ArrivingJob,
    distinct_models,
    failure_note,
    first_fault,
    model_item,
    reply_under_test,
)
from annotate.runs.sources import RunSource, shown_fields
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.studies.items.browsing import StoredItem
from annotate.studies.items.inheriting import (
    MODEL_SETTINGS,
    inherited,
    prompt_columns,
    system_prompt,
)
from annotate.tasks import Content, load_task

RESPONSE_TOKENS = 700
_SENT_ROLES = ("system", "user", "assistant")


class RubricRespondJob(ArrivingJob):
    task_name: ClassVar[str] = "rubric"
    noun: ClassVar[str] = "response"
    starts_from: ClassVar[str] = "prompt"

    tested: list[Model]

    def title(self) -> str:
        return f"Respond with {', '.join(model.label for model in self.tested)}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        stored = self.stored(db, actor)
        asked = {item.source_id: _asked(item.content) for item in stored}
        answered = {(item.model, _text_id(item.content)) for item in stored}
        units = []
        for prompt in self.inputs:
            if asked.get(prompt["id"], prompt["content"]) != prompt["content"]:
                raise UserError(
                    f"{self.study} has another wording of the prompt {prompt['id']} or of its "
                    "criteria, and models are compared on the same. Name a new study for these."
                )
            size = count_characters(_messages(prompt))
            units += [
                Unit(
                    f"{model.label}/{prompt['id']}",
                    {"prompt": prompt, "model": index},
                    [Expected(model, size, RESPONSE_TOKENS)],
                )
                for index, model in enumerate(self.tested)
                if (model.label, _text_id(prompt["content"])) not in answered
            ]
        return units

    def texts_sent(self, payload: Json) -> Collection[str]:
        return [_text_id(payload["prompt"]["content"])]

    def texts_held(self, item: StoredItem) -> Collection[str]:
        return [_text_id(item.content)]

    def work(self, calls: Calls, payload: Json) -> Json:
        model = self.tested[payload["model"]]
        reply = reply_under_test(calls, "response", model, _messages(payload["prompt"]))
        return {"response": reply.text, "ending": reply.ending}

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return self.added(self.items(outcomes), self.noun) + failure_note(outcomes)

    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        return [self._item(each.payload, each.result) for each in outcomes if each.result]

    def _item(self, payload: Json, result: Json) -> ItemRecord:
        prompt, model = payload["prompt"], self.tested[payload["model"]]
        facts = {
            "response_length": len(result["response"]),
            "ending": first_fault([result["ending"]]),
        }
        settings = model.model_dump(include={"name", "temperature", "max_tokens"})
        return model_item(
            prompt["id"],
            model.label,
            prompt["cluster"],
            prompt["content"] | {"response": result["response"]},
            prompt["metadata"] | facts,
            prompt["hidden"] | {MODEL_SETTINGS: settings},
        )


def respond_job(
    source: RunSource, models: Sequence[Model], study: str | None, limit: int | None
) -> RubricRespondJob | None:
    """None for a researcher's own task that shows other fields, whose responses are plain ones."""
    fields = shown_fields(load_task(RubricRespondJob.task_name))
    if shown_fields(source.task) | {"response"} != fields:
        return None
    groups: dict[str, list[StoredItem]] = defaultdict(list)
    for item in source.items:
        groups[_text_id(item.content)].append(item)
    columns = prompt_columns(groups.values())
    prompts: dict[str, Json] = {}
    for text_id, group in list(groups.items())[:limit]:
        first, (metadata, hidden) = group[0], inherited(group, columns)
        own_id = text_id if first.source_id in prompts else first.source_id
        prompts[own_id] = {
            "id": own_id,
            "cluster": first.cluster or text_id,
            "content": _asked(first.content),
            "metadata": metadata,
            "hidden": hidden,
        }
    return RubricRespondJob(
        study=study or (source.name if source.study else source.study_name("responses")),
        source=source.name if source.study else "",
        inputs=list(prompts.values()),
        tested=distinct_models(models),
        provenance=f"Models' responses to prompts with criteria. {source.provenance}",
    )


def _asked(content: Content) -> Content:
    return {field: value for field, value in content.items() if field != "response"}


def _text_id(content: Content) -> str:
    return content_hash(_asked(content))


def _messages(prompt: Json) -> list[Message]:
    """The conversation, and never the criteria."""
    content = prompt["content"]
    turns = [turn for turn in content.get("messages", ()) if turn["role"] != "reasoning"]
    turns += [{"role": "user", "content": content["prompt"]}] if "prompt" in content else []
    if not turns or any(turn["role"] not in _SENT_ROLES for turn in turns):
        raise UserError(
            f"The item {prompt['id']} has tool calls or no prompt, so it cannot be put to a model. "
            "Withdraw it, or leave it out of the file."
        )
    system = system_prompt(prompt["hidden"] | prompt["metadata"])
    if system and turns[0]["role"] != "system":
        turns.insert(0, {"role": "system", "content": system})
    return [{"role": turn["role"], "content": turn["content"]} for turn in turns]
