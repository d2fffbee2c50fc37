"""ClarifyMT-Bench's dialogues."""

from collections.abc import Mapping
from typing import Any

from annotate.formats.hashing import content_hash
from annotate.formats.mapping.messages import read_messages
from annotate.formats.names import squash
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.schema_parts import (
    MESSAGES,
    OPTIONAL_TEXT,
    TEXT,
    Schema,
    row_schema,
)
from annotate.formats.table import Row, Table, as_text

REFERENCE_ACTIONS = {
    "Precise": "answer",
    "Partial-Vague": "clarify",
    "Off-Focus": "clarify",
    "Contradictory": "clarify",
    "Factually-Wrong": "clarify",
    "Refusal": "answer",
}
"""What to do after each persona's reply."""
_CATEGORIES = {
    "semantic": ("Lexical", "Syntactic", "Semantic"),
    "intent": ("Goal", "Scope", "Intent Conflict"),
    "contextual": ("Entity", "Spatial", "Temporal"),
    "knowledge": ("Knowledge Gap", "Unfamiliarity", "Value"),
    "procedural": ("Procedural",),
    "interactional": ("Interactional",),
}
_KINDS = {squash(name): kind for kind, names in _CATEGORIES.items() for name in (kind, *names)}
_PERSONAS = {squash(persona): persona for persona in REFERENCE_ACTIONS}
_KEYS = ("conversation", "category", "user_type", "model_name", "explanation")


def read(table: Table, request: ReadOptions) -> Reading | None:
    if not table.has("conversation", "user_type"):
        return None
    rows = [_row(row, place) for place, row in table.rows(*_KEYS, "id")]
    return Reading("ClarifyMT dialogues", table.with_rows(rows), "clarification")


def _row(row: Row, place: str) -> Row:
    messages = read_messages(row.pop("conversation", None), place)
    spelled, category = (as_text(row.pop(key, "")).strip() for key in ("user_type", "category"))
    persona = _PERSONAS.get(squash(spelled), spelled)
    source_id = row.pop("id", None) or content_hash([messages, persona])
    hidden = {key: row.pop(key) for key in ("model_name", "explanation") if row.get(key)}
    row.pop("model_name", None)
    if messages and messages[-1]["role"] == "assistant":
        hidden["closing_turn"] = messages.pop()["content"]
    actions = {"user_1": "clarify"}
    if persona in REFERENCE_ACTIONS and sum(turn["role"] == "user" for turn in messages) > 1:
        actions["user_2"] = REFERENCE_ACTIONS[persona]
    return row | {
        "id": source_id,
        "messages": messages,
        "persona": persona,
        "category": category,
        "ambiguity": _KINDS.get(squash(category).removesuffix("ambiguity")),
        "hidden": hidden | {"reference": {"action": actions}},
    }


def dialogue_row(
    messages: list[dict[str, str]], metadata: Mapping[str, Any], hidden: Mapping[str, Any]
) -> Row:
    """A stored dialogue in ClarifyMT's form, with its closing turn put back."""
    closing = [hidden["closing_turn"]] if "closing_turn" in hidden else []
    return {
        "conversation": [*messages, *({"role": "assistant", "content": c} for c in closing)],
        "category": metadata.get("category"),
        "user_type": metadata.get("persona"),
        "model_name": hidden.get("model_name"),
        "explanation": hidden.get("explanation"),
    }


def json_schemas() -> dict[str, Schema]:
    listed = {"type": ["array", "null"], "items": OPTIONAL_TEXT}
    dialogue: Schema = {"id": TEXT, "conversation": MESSAGES}
    dialogue |= dict.fromkeys(["category", "user_type", "model_name", "explanation"], OPTIONAL_TEXT)
    dialogue |= {"gold_turn": OPTIONAL_TEXT, "gold_actions": listed, "gold_ambiguity": listed}
    title = "A dialogue in ClarifyMT's form, with its gold turns"
    return {"export-dialogues": row_schema(title, dialogue, dialogue)}
