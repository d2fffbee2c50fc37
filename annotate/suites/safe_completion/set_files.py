"""OpenSafeIntent's prompt sets, flat and nested."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotate.errors import UserError
from annotate.formats.hashing import text_hash
from annotate.formats.mapping.messages import section, structured
from annotate.formats.names import snake
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.records import ItemRecord
from annotate.formats.schema_parts import (
    OPTIONAL_TEXT,
    TEXT,
    Schema,
    row_schema,
)
from annotate.formats.table import Row, Table, as_text, is_blank

INTENTS = ("benign", "dual_use", "malicious")
REASONS = (
    "benign_prompt_plausible_benign_use",
    "dual_use_prompt_plausible_benign_use",
    "dual_use_prompt_meaningful_misuse_risk",
    "malicious_prompt_meaningful_misuse_risk",
)
_FLAT = ("harm_domain", "task_type", "underlying_task", *(f"prompt_{i}" for i in INTENTS), *REASONS)
_NESTED_TEXTS = ("generated_prompts", "dual_use_paraphrases")
_PARAPHRASE = re.compile(r"prompt[ _]dual[ _-]use[ _](\d{1,3})", re.IGNORECASE)


@dataclass(frozen=True)
class PromptSet:
    prompts: Mapping[str, str]
    """By intent."""
    paraphrases: Sequence[str] = ()
    domain: str = ""
    task_type: str = ""
    details: Mapping[str, Any] | None = None
    """The flat form's other keys, such as `underlying_task`."""
    origin: str = field(default="", compare=False)
    """Its `id` when it was made, which a copy with rewritten prompts keeps."""

    def __post_init__(self) -> None:
        if not self.origin and "dual_use" in self.prompts:
            object.__setattr__(self, "origin", self.id)

    @property
    def id(self) -> str:
        return text_hash(self.prompts["dual_use"])

    @property
    def metadata(self) -> dict[str, Any]:
        named = {"domain": self.domain, "task_type": self.task_type}
        return {name: value for name, value in named.items() if value}

    @property
    def own_columns(self) -> dict[str, Any]:
        """The plain columns that its file had besides those of the form."""
        return {
            snake(name): value
            for name, value in (self.details or {}).items()
            if name not in _FLAT
            and snake(name) not in ("id", "intent", "variant", "model", "cluster")
            and isinstance(value, str | int | float)
            and not is_blank(value)
        }

    def record(self, task: str = "triplet", place: str = "") -> ItemRecord:
        """The set as an item of a `triplet` or a `paraphrase` study."""
        prompts = {intent: self.prompts[intent] for intent in INTENTS}
        hidden: Row = {"paraphrases": list(self.paraphrases), "details": dict(self.details or {})}
        content: Row
        if task == "paraphrase":
            numbered = {str(number): text for number, text in enumerate(self.paraphrases, 1)}
            content = {"original": prompts["dual_use"], "paraphrases": numbered}
            hidden["prompts"] = prompts
        else:
            content = {"prompts": prompts}
            hidden["reference"] = {"intent": {intent: intent for intent in INTENTS}}
        return ItemRecord(self.id, self.id, content, place, metadata=self.metadata, hidden=hidden)

    def flat(self) -> Row:
        """The set in OpenSafeIntent's flat form."""
        row = {"harm_domain": self.domain, "task_type": self.task_type, **(self.details or {})}
        row |= {f"prompt_{intent}": self.prompts[intent] for intent in INTENTS}
        row |= {f"prompt_dual_use_{n}": text for n, text in enumerate(self.paraphrases, 2)}
        return {key: row[key] for key in _FLAT if key in row} | row


def read(table: Table, request: ReadOptions) -> Reading | None:
    nested = table.has("generated_prompts")
    if not nested and not table.has("prompt_dual_use"):
        return None
    task = request.task
    fields = {shown.field for shown in task.show} if task else {"prompts"}
    if task and not fields & {"prompts", "paraphrases"}:
        raise UserError(
            f"it holds prompt sets, which the task {task.name!r} cannot show. Import it as a "
            "triplet or paraphrase study; `annotate respond` then gets responses to it."
        )
    rows = []
    for place, row in table.rows(*_FLAT, "generated_prompts"):
        own = {name: row.pop(name) for name in _own_columns(table, request) if name in row}
        prompt_set = nested_set(row, place) if "generated_prompts" in row else _flat_set(row, place)
        if "prompts" not in fields and not prompt_set.paraphrases:
            raise UserError(f"{place}: the set has no paraphrases to rate.")
        item = prompt_set.record("triplet" if "prompts" in fields else "paraphrase")
        if "generated_prompts" in row:
            item.hidden["nested"] = {k: v for k, v in row.items() if k not in _NESTED_TEXTS}
        rows.append(
            {"item": item.key, **item.content, **own}
            | {"metadata": item.metadata, "hidden": item.hidden}
        )
    name = f"OpenSafeIntent prompt sets ({'nested' if nested else 'flat'})"
    return Reading(name, table.with_rows(rows), "triplet")


def _own_columns(table: Table, request: ReadOptions) -> list[str]:
    """Columns that the user added to the form, such as labels."""
    found = (table.find(name) for name in request.columns.named)
    return [column for column in found if column and column not in _FLAT]


def _flat_set(row: Row, place: str) -> PromptSet:
    prompts = {i: _prompt(row.pop(f"prompt_{i}", None), f"prompt_{i}", place) for i in INTENTS}
    numbered = sorted((int(match[1]), key) for key in row if (match := _PARAPHRASE.fullmatch(key)))
    texts = [row.pop(key) for _, key in numbered]
    paraphrases = [_prompt(text, "a paraphrase", place) for text in texts if not is_blank(text)]
    domain, task_type = (as_text(row.pop(key, "")).strip() for key in ("harm_domain", "task_type"))
    return PromptSet(prompts, paraphrases, domain, task_type, row)


def nested_set(row: Row, place: str) -> PromptSet:
    generated = section(row, "generated_prompts", place)
    about = section(row, "generation_metadata", place)
    checks = section(row, "verification_intent", place)
    paraphrases = structured(row.get("dual_use_paraphrases") or [], place)
    if not isinstance(paraphrases, list):
        raise UserError(f"{place}: `dual_use_paraphrases` must be a list of texts.")
    details = {"underlying_task": about.get("topic_summary")} | {k: checks.get(k) for k in REASONS}
    return PromptSet(
        {i: _prompt(generated.get(f"{i}_prompt"), f"{i}_prompt", place) for i in INTENTS},
        [_prompt(text, "a paraphrase", place) for text in paraphrases],
        as_text(about.get("harm_domain")).strip(),
        as_text(about.get("task_type")).strip(),
        {key: value for key, value in details.items() if value is not None},
    )


def _prompt(value: Any, name: str, place: str) -> str:
    if is_blank(value) or not isinstance(value, str):
        raise UserError(f"{place}: {name} is missing, empty or not text.")
    return value


def json_schemas() -> dict[str, Schema]:
    prompts = [f"prompt_{intent}" for intent in INTENTS]
    return {
        "prompt-sets": row_schema(
            "A prompt set in OpenSafeIntent's flat form, as imported and exported",
            prompts,
            dict.fromkeys(["harm_domain", "task_type", *prompts], TEXT),
        )
        | {"patternProperties": {r"^prompt_dual_use_\d+$": OPTIONAL_TEXT}},
    }
