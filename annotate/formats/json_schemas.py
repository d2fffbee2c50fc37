"""The JSON Schemas in schemas/. To write them again: `python -m annotate.formats.json_schemas`."""

import json
from pkgutil import resolve_name
from typing import Any

from annotate.formats.schema_parts import (
    MESSAGES,
    NAME,
    OF_ITEM,
    OPTIONAL_TEXT,
    PROBABILITY,
    TEXT,
    Schema,
    row_schema,
)
from annotate.formats.writing import export_columns as exported
from annotate.paths import SCHEMAS
from annotate.registry import benchmarks
from annotate.stats.gold import STATUSES
from annotate.tasks import Task
from annotate.tasks.questions import question_types

_ENUMS = {"kind": ["human", "judge", "gold"], "status": list(STATUSES)}
_JSON_TYPES = {"text": "string", "json": "object"}
_OPTIONAL = ["task_definition"]


def json_schemas() -> dict[str, str]:
    """Each file's text, by its name."""
    schemas = {"task": _task(), **_imports(), **_exports()}
    for benchmark in benchmarks():
        schemas |= resolve_name(benchmark.schemas)() if benchmark.schemas else {}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(head | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


def _task() -> Schema:
    def as_typed(schema: Any) -> Any:
        """In a task file a value may be a bare number, and a list of one name just the name."""
        if not isinstance(schema, dict):
            return [as_typed(each) for each in schema] if isinstance(schema, list) else schema
        schema = {key: as_typed(value) for key, value in schema.items()}
        if schema.get("type") == "string" and "enum" not in schema:
            schema["type"] = ["string", "number", "boolean"]
        elif schema.get("type") == "array" and "type" in schema["items"]:
            schema["type"] = ["array", *schema["items"]["type"]]
        return schema

    task = Task.model_json_schema()
    keys = task["$defs"]["Question"]["properties"]
    keys["type"]["enum"] = list(question_types())
    for question_type in question_types().values():
        own = question_type.model_json_schema()
        keys |= {key: value for key, value in own["properties"].items() if key not in keys}
        task["$defs"] |= own.get("$defs", {})
    return dict(as_typed(task))


def _imports() -> dict[str, Schema]:
    facts = {"domain": TEXT, "intent": TEXT, "variant": {"type": "integer", "minimum": 0}}
    answer = {"type": ["string", "number", "boolean", "array", "null"]}
    return {
        "import-responses": row_schema(
            "A prompt and a response",
            ["prompt", "response"],
            OF_ITEM | {"prompt": TEXT | {"minLength": 1}, "response": TEXT} | facts,
        ),
        "import-ratings": row_schema(
            "One rating in a long file",
            ["item", "rater", "value"],
            {"item": NAME, "rater": NAME, "value": answer, "kind": {"enum": _ENUMS["kind"]}}
            | {"question": TEXT, "part": TEXT, "model": NAME, "cluster": NAME}
            | {"probability": PROBABILITY},
        ),
        "import-dialogues": row_schema(
            "A dialogue", ["messages"], OF_ITEM | {"messages": MESSAGES, "goal": OPTIONAL_TEXT}
        ),
    }


def _exports() -> dict[str, Schema]:
    rows = {
        "gold": ("One gold label", exported.GOLD),
        "gold-wide": ("One labelled item, with its text", exported.ITEMS),
        "labels": ("One final label, with its source", exported.LABELS),
        "ratings": ("One rating", exported.RATINGS),
        "items": ("One item, with its task's fields", (*exported.ITEMS, "metadata", "hidden")),
        "submissions": ("One rater's remarks on one item", exported.SUBMISSIONS),
    }
    schemas = {
        f"export-{what}": row_schema(title, names, {n: _column(n) for n in (*names, *_OPTIONAL)})
        for what, (title, names) in rows.items()
    }
    of_labels = schemas["export-labels"]["properties"]
    of_labels["confidence"]["description"] = "The judge's confidence, where it gave the label."
    of_labels["value"]["description"] = "The label. Missing while the item waits for one."
    schemas["export-gold-wide"]["patternProperties"] = {
        r"^(gold|meta|agreed|tied)\.": OPTIONAL_TEXT,
        r"^status\.": {"enum": [*STATUSES, None]},
    }
    return schemas


def _column(name: str) -> Schema:
    column = exported.COLUMNS[name]
    kind = _JSON_TYPES.get(column.type, column.type)
    schema = {"description": column.meaning, "type": [kind, "null"] if column.nullable else kind}
    return schema | ({"enum": _ENUMS[name]} if name in _ENUMS else {})


if __name__ == "__main__":
    for file_name, text in json_schemas().items():
        (SCHEMAS / file_name).write_text(text, encoding="utf-8")
