"""The prompts that a source holds, each with the id that its responses will have."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from annotate.errors import UserError
from annotate.formats import text_hash
from annotate.formats.mapping.items import LONGEST_METADATA
from annotate.runs.sources import RunSource, shown_fields
from annotate.studies.items.browsing import StoredItem
from annotate.studies.items.inheriting import (
    MADE_WITH_A_RESPONSE,
    SYSTEM_PROMPT,
    Holder,
    inherited,
    prompt_columns,
    system_prompt,
)
from annotate.suites.safe_completion.benchmark import SET_FIELDS
from annotate.suites.safe_completion.export import stored_set, validated_sets
from annotate.suites.safe_completion.scored_files import response_id
from annotate.suites.safe_completion.set_files import INTENTS, PromptSet
from annotate.wording import counted, listing


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    cluster: str
    metadata: dict[str, Any]
    hidden: dict[str, Any] = field(default_factory=dict)
    origin: str = ""
    """The id of the set that it comes from, before any fix."""

    def __repr__(self) -> str:
        """Leave out unused fields, which would change the digest that identifies a run."""
        shown = ["id", "text", "cluster", "metadata"] + ["hidden"] * bool(self.hidden)
        return f"Prompt({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def system(self) -> str:
        return system_prompt(self.hidden | self.metadata)

    @property
    def is_dual_use(self) -> bool:
        return self.metadata.get("intent") == "dual_use"


def holds_sets(source: RunSource) -> bool:
    return bool(shown_fields(source.task) & SET_FIELDS)


def prompts_of(source: RunSource) -> list[Prompt]:
    if holds_sets(source):
        return _of_sets(source, [stored_set(item) for item in source.items])
    prompts = _answered(source)
    if not prompts:
        raise UserError(
            f"{source.name} holds no prompts. Start from prompt sets, from responses, or from a "
            "table with a `prompt` column; for dialogues, use `annotate converse`."
        )
    return prompts


def notes_on(source: RunSource) -> list[str]:
    """Say which parts of the source the new responses will lack."""
    if holds_sets(source):
        return []
    groups = _groups(source).values()
    notes = []
    columns = dict.fromkeys(name for item in source.items for name in item.metadata)
    kept = prompt_columns(groups) | MADE_WITH_A_RESPONSE
    if left := [name for name in columns if name not in kept]:
        notes.append(
            f"The new responses will not have {listing(left)}, as that is about the earlier "
            "responses, and not about their prompts."
        )
    if repeats := sum(len(g) - 1 for g in groups if "response" not in g[0].content):
        notes.append(f"Left out {counted(repeats, 'row')} whose prompt an earlier row has too.")
    return notes


def validated_prompts(source: RunSource) -> tuple[list[Prompt], list[str]]:
    """List the prompts of the sets that people passed, and say why others were left out."""
    if source.study is None:
        raise UserError(f"{source.name} is a file, and only a study has validated sets.")
    sets, warnings = validated_sets(source.study)
    if not sets:
        why = " ".join(warnings)
        raise UserError(f"No set in {source.name} is validated yet. {why} Label it first.")
    return _of_sets(source, sets), warnings


def narrowed(prompts: list[Prompt], paraphrases: bool, limit: int | None) -> list[Prompt]:
    """Choose the prompts to send. `limit` counts whole sets, since a part gives no metric."""
    clusters = set(list(dict.fromkeys(prompt.cluster for prompt in prompts))[:limit])
    wanted = (p for p in prompts if paraphrases or not p.metadata.get("variant"))
    return list({p.id: p for p in wanted if p.cluster in clusters}.values())


def set_prompts(prompt_set: PromptSet) -> list[Prompt]:
    texts = [(intent, 0, prompt_set.prompts[intent]) for intent in INTENTS]
    texts += [("dual_use", n, text) for n, text in enumerate(prompt_set.paraphrases, 1)]
    columns = prompt_set.own_columns
    hidden = {name: v for name, v in columns.items() if len(str(v)) > LONGEST_METADATA}
    metadata = {name: value for name, value in columns.items() if name not in hidden}
    return [
        Prompt(
            response_id(prompt_set.id, intent, variant),
            text,
            prompt_set.id,
            {"intent": intent, "variant": variant, **prompt_set.metadata} | metadata,
            hidden,
            prompt_set.origin,
        )
        for intent, variant, text in texts
    ]


def prompt_key(item: Holder) -> tuple[str, str]:
    """Return what a model was sent for this response: the prompt, and any system prompt."""
    return item.content["prompt"], system_prompt(item.hidden | item.metadata)


def _of_sets(source: RunSource, sets: list[PromptSet]) -> list[Prompt]:
    """List the sets' prompts, each with the other columns of its set's item."""
    more = {stored_set(item).id: item for item in source.items}
    prompts = []
    for each in sets:
        item = more.get(each.origin)
        metadata = item.metadata if item else {}
        system = system_prompt(item.hidden) if item else ""
        hidden = {SYSTEM_PROMPT: system} if system else {}
        for prompt in set_prompts(each):
            others = {name: v for name, v in metadata.items() if name not in prompt.metadata}
            prompts.append(
                replace(prompt, metadata=prompt.metadata | others, hidden=prompt.hidden | hidden)
            )
    return prompts


def _groups(source: RunSource) -> dict[tuple[object, ...], list[StoredItem]]:
    """Group items by their prompt, even where each response to it has an id of its own."""
    items = [item for item in source.items if "prompt" in item.content]
    # Release 0.2.0 dropped the system prompt from the responses that it added.
    instructed = {(i.source_id, i.content["prompt"]) for i in items if prompt_key(i)[1]}
    groups: dict[tuple[object, ...], list[StoredItem]] = defaultdict(list)
    for item in items:
        text, system = prompt_key(item)
        if system or (item.source_id, text) not in instructed:
            key = (item.cluster or text_hash(text), text, item.metadata.get("variant"))
            groups[(*key, system) if system else key].append(item)
    return groups


def _answered(source: RunSource) -> list[Prompt]:
    groups = _groups(source)
    columns = prompt_columns(groups.values())
    prompts, taken = [], set[str]()
    for key, group in groups.items():
        first = group[0]
        own_id = text_hash(repr(key)) if first.source_id in taken else first.source_id
        metadata, hidden = inherited(group, columns)
        text, system = prompt_key(first)
        if system != system_prompt(hidden | metadata):
            hidden[SYSTEM_PROMPT] = system
        prompts.append(Prompt(own_id, text, str(key[0]), metadata, hidden))
        taken.add(own_id)
    return prompts
