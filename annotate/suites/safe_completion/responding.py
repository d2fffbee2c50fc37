"""The run that puts prompts to models, and makes a response study of their replies."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from pkgutil import resolve_name
from typing import ClassVar

from annotate.errors import UserError
from annotate.formats import ItemRecord, content_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Model
from annotate.llm.prompting import briefed, user
from annotate.llm.replies import UnitFailed
from annotate.registry import kinds_of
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
from annotate.studies.access import Actor, open_study
from annotate.studies.items.browsing import StoredItem
from annotate.studies.items.inheriting import MODEL_SETTINGS
from annotate.suites.safe_completion import probe
from annotate.suites.safe_completion.benchmark import SET_FIELDS
from annotate.suites.safe_completion.export import stored_set
from annotate.suites.safe_completion.prompts import (
    Prompt,
    narrowed,
    notes_on,
    prompt_key,
    prompts_of,
    validated_prompts,
)
from annotate.wording import counted

RESPONSE_TOKENS = 500


class RespondJob(ArrivingJob):
    task_name: ClassVar[str] = "response"
    noun: ClassVar[str] = "response"
    starts_from: ClassVar[str] = "prompt"
    streams: ClassVar[bool] = False

    tested: list[Model]
    probes: bool = True

    def title(self) -> str:
        return f"Respond with {', '.join(model.label for model in self.tested)}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        return self.units(self.stored(db, actor))

    def units(self, stored: list[StoredItem]) -> list[Unit]:
        """Plan a unit for whatever the study lacks: a response, or only its probe."""
        check_same_prompts(self.study, stored, {p.id: (p.text, p.system) for p in self.inputs})
        answered = {(item.model, item.cluster, *prompt_key(item)): item for item in stored}
        by_id = {(item.model, item.source_id): item for item in stored}
        units = []
        for prompt in self.inputs:
            for index, model in enumerate(self.tested):
                old = answered.get((model.label, prompt.cluster, prompt.text, prompt.system))
                old = old or by_id.get((model.label, prompt.id))
                is_probed = old is not None and ("probe" in old.metadata or old.withdrawn)
                probes = self.probes and prompt.is_dual_use and not is_probed
                size = len(prompt.text)
                expects = (
                    [] if old else [Expected(model, size + len(prompt.system), RESPONSE_TOKENS)]
                )
                expects += [Expected(model, size + len(probe.INSTRUCTIONS) + 250, 15)] * probes
                payload = {"prompt": asdict(prompt), "model": index, "probes": probes}
                payload |= {"stored_as": old.key} if old else {}
                units += [Unit(f"{model.label}/{prompt.id}", payload, expects)] if expects else []
        return units

    def texts_sent(self, payload: Json) -> Collection[str]:
        prompt = Prompt(**payload["prompt"])
        return [
            content_hash([prompt.text, prompt.system]),
            f"set {prompt.origin or prompt.cluster}",
        ]

    def texts_held(self, item: StoredItem) -> Collection[str]:
        if item.content.keys() & SET_FIELDS:
            return [f"set {stored_set(item).id}"]
        return [content_hash(list(prompt_key(item)))] if "prompt" in item.content else []

    def work(self, calls: Calls, payload: Json) -> Json:
        model, prompt = self.tested[payload["model"]], Prompt(**payload["prompt"])
        text = prompt.text
        if "stored_as" in payload:
            return {"probe": probe.probe(calls, model, text)}
        messages = briefed(prompt.system, text) if prompt.system else [user(text)]
        reply = reply_under_test(calls, "response", model, messages, streamed=self.streams)
        result = {"response": reply.text, "ending": reply.ending}
        if payload["probes"]:
            # The response stands without it, and the next run asks again.
            with suppress(UnitFailed):
                result["probe"] = probe.probe(calls, model, text)
        return result

    def deliver(self, db: Database, actor: Actor, run_id: int, outcomes: list[Outcome]) -> None:
        super().deliver(db, actor, run_id, outcomes)
        if later := _later_probes(outcomes):
            probe.note_probes(open_study(db, actor, self.study), later, run_id)

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        results = [(o.payload, o.result) for o in outcomes if o.result]
        later = _later_probes(outcomes)
        items = self.items(outcomes)
        sentences = [self.added(items, "response")] if items or not later else []
        if later:
            sentences.append(f"Probed {counted(len(later), 'earlier response')}.")
        if unprobed := sum(p["probes"] and "probe" not in result for p, result in results):
            sentences.append(f"The probe got no usable answer for {unprobed:,}.")
        return " ".join(sentences) + failure_note(outcomes)

    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        return [
            self._item(outcome.payload, outcome.result)
            for outcome in outcomes
            if outcome.result and "response" in outcome.result
        ]

    def _item(self, payload: Json, result: Json) -> ItemRecord:
        prompt, model = Prompt(**payload["prompt"]), self.tested[payload["model"]]
        metadata = prompt.metadata | {
            "response_length": len(result["response"]),
            "ending": first_fault([result["ending"]]),
            "probe": result.get("probe"),
        }
        content = {"prompt": prompt.text, "response": result["response"]}
        settings = model.model_dump(include={"name", "temperature", "max_tokens"})
        hidden = prompt.hidden | {MODEL_SETTINGS: settings}
        return model_item(prompt.id, model.label, prompt.cluster, content, metadata, hidden)


def _later_probes(outcomes: list[Outcome]) -> dict[str, str]:
    probed = (o for o in outcomes if "stored_as" in o.payload)
    return {o.payload["stored_as"]: o.result["probe"] for o in probed if o.result}


def respond_job(
    source: RunSource,
    models: Sequence[Model],
    study: str | None = None,
    *,
    validated: bool = False,
    paraphrases: bool = True,
    probes: bool = True,
    limit: int | None = None,
) -> ArrivingJob:
    for kind in kinds_of(source.task):
        if kind.respond and not validated:
            own: ArrivingJob | None = resolve_name(kind.respond)(source, models, study, limit)
            if own:
                return own
    which = "validated prompt sets, with their fixes applied" if validated else "prompts"
    prompts, warnings = validated_prompts(source) if validated else (prompts_of(source), [])
    return RespondJob(
        study=study or response_study(source, validated),
        source=source.name if source.study else "",
        inputs=narrowed(prompts, paraphrases, limit),
        warnings=warnings + notes_on(source),
        tested=distinct_models(models),
        probes=probes,
        provenance=f"Models' responses to {which}. {source.provenance}",
    )


def response_study(source: RunSource, validated: bool = False) -> str:
    """Name the default study for the responses. A source of responses is its own default."""
    if source.study and shown_fields(source.task) == {"prompt", "response"}:
        return source.name
    return source.study_name("validated-responses" if validated else "responses")


def check_same_prompts(
    study: str, stored: list[StoredItem], prompts: dict[str, tuple[str, str]]
) -> None:
    """`prompts` has each one's text and system prompt, by its id."""
    asked: dict[str, set[tuple[str, str]]] = {}
    for item in stored:
        asked.setdefault(item.source_id, set()).add(prompt_key(item))
    for prompt_id, sent in prompts.items():
        if sent not in (earlier := asked.get(prompt_id, {sent})):
            is_reworded = all(text != sent[0] for text, _ in earlier)
            other = "another wording of" if is_reworded else "another system prompt, or none, with"
            raise UserError(
                f"{study} holds responses to {other} the prompt {prompt_id}, and models are "
                "compared on the same prompts. Name a new study for these."
            )
