"""What the JSON Schemas of files are built from."""

from collections.abc import Iterable
from typing import Any

from annotate.formats import limits
from annotate.tasks.content import ROLES

Schema = dict[str, Any]

TEXT = {"type": "string", "maxLength": limits.MAX_TEXT_CHARACTERS}
NAME = {"type": ["string", "integer"], "maxLength": limits.MAX_NAME_CHARACTERS}
OPTIONAL_TEXT = {"type": ["string", "null"]}
MESSAGES = {
    "type": "array",
    "maxItems": limits.MAX_TURNS,
    "items": {
        "type": "object",
        "required": ["role", "content"],
        "properties": {
            "role": {"enum": list(ROLES)},
            "content": TEXT,
            "tool": TEXT,
            "call_id": TEXT,
            "error": {"type": "boolean"},
        },
    },
}
PROBABILITY = {"type": ["number", "null"], "exclusiveMinimum": 0, "maximum": 1}
OF_ITEM = {"id": NAME, "model": NAME, "cluster": NAME, "probability": PROBABILITY}


def row_schema(title: str, required: Iterable[str], properties: Schema) -> Schema:
    return {"title": title, "type": "object", "required": list(required), "properties": properties}
