"""Parse one JSON value strictly, and within the limits."""

import json
import math
import re
from typing import Any

from annotate.errors import UserError
from annotate.formats import limits

_TOO_DEEP = f"lists and objects are nested deeper than the limit of {limits.MAX_NESTING} levels"
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        for key, value in pairs:
            if key in seen or value is not record[key]:
                raise ValueError(f"the key {key!r} is given twice in one object")
            seen.add(key)
    return record


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite, strict=False
)


def parse_json(text: str, place: str) -> Any:
    """One JSON value, within the limits. NaN becomes None."""
    try:
        value = DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise explained(error, place) from None
    if text.count("[") + text.count("{") > limits.MAX_NESTING or _ESCAPED_HALF.search(text):
        check_value(value, place)
    return value


def unfenced(text: str) -> str:
    """Without the ``` around JSON that was copied from a chat. Lines keep their numbers."""
    opening = re.match(r"(\s*)```\w*", text)
    return opening[1] + text[opening.end() :].rstrip().removesuffix("```") if opening else text


def explained(error: Exception, place: str) -> UserError:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").lower()
        return UserError(f"{place}: not valid JSON ({cause}, at character {error.colno}).")
    return UserError(f"{place}: {_TOO_DEEP if isinstance(error, RecursionError) else error}.")


def check_value(value: Any, place: str, depth: int = 0) -> None:
    if isinstance(value, str):
        if not value.isascii() and _HALF_CHARACTER.search(value):
            raise UserError(
                f"{place}: a text holds half of a character (a lone escape such as \\ud83d), "
                "as when an emoji is cut in two. Remove it."
            )
    elif isinstance(value, dict | list):
        if depth >= limits.MAX_NESTING:
            raise UserError(f"{place}: {_TOO_DEEP}.")
        for entry in (*value, *value.values()) if isinstance(value, dict) else value:
            check_value(entry, place, depth + 1)


def is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)
