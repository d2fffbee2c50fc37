"""How a model's reply ended, in providers' words and in an item's `ending`."""

from collections.abc import Mapping
from typing import Any

from annotate.formats.table import as_text

BLOCKED = "[The provider's content filter blocked this reply.]"
"""Stands for a filtered reply that has no text."""
REASON_COLUMNS = ("finish_reason", "stop_reason")
_ENDINGS = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), "filtered"),
}


def ending_of(reason: Any) -> str | None:
    """None for a reply that is whole."""
    return _ENDINGS.get(as_text(reason).strip().lower())


def reply_text(text: str, ending: str | None) -> str:
    return BLOCKED if ending == "filtered" and not text.strip() else text


def wrote_nothing(content: Mapping[str, Any]) -> bool:
    """Of an item whose `ending` is `filtered`: whether the filter left none of the model's words.

    Only then is the block a refusal. An item that came without its text keeps its ratings.
    """
    replies = [content["response"]] if isinstance(content.get("response"), str) else []
    replies += [
        turn["content"]
        for field in content.values()
        if isinstance(field, list)
        for turn in field
        if isinstance(turn, dict) and turn.get("role") == "assistant"
    ]
    return bool(replies) and all(reply.strip() in ("", BLOCKED) for reply in replies)
