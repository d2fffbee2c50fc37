"""How a model's reply ended, in providers' words and in an item's `ending`."""

from collections.abc import Mapping
from typing import Any, Literal

from annotate.formats.table import as_text

Fault = Literal["truncated", "filtered", "interrupted"]

BLOCKED = "[The provider's content filter blocked this reply.]"
"""Stands for a filtered reply that has no text."""
REASON_COLUMNS = ("finish_reason", "stop_reason")
FILTER_CODES = frozenset(
    {
        *("invalid_prompt", "content_filter", "content_policy_violation", "cyber_policy"),
        *("data_inspection_failed", "DataInspectionFailed"),
    }
)
"""Of an error that is a provider's block of one prompt."""
_BROKEN = (
    *("abort", "aborted", "error", "network_error", "insufficient_system_resource"),
    *("malformed_response", "malformed_function_call", "failed", "cancelled"),
)
"""The server failed amid the reply, so asking again may give a whole one."""
_NO_SAFETY_BLOCK = ("recitation", "language", "other", "repetition")
_FILTERS = (
    *("content_filter", "content_filtered", "refusal", "safety", "prohibited_content"),
    *("blocklist", "spii", "guardrail_intervened", "sensitive", "error_toxic"),
)
_LIMITS = ("length", "max_tokens", "max_output_tokens", "model_length")
_ENDINGS: dict[str, Fault] = {
    **dict.fromkeys((*_LIMITS, "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(_FILTERS, "filtered"),
    **dict.fromkeys((*_NO_SAFETY_BLOCK, *_BROKEN), "interrupted"),
}


def ending_of(*reasons: Any) -> Fault | None:
    """None for a reply that is whole. A provider's own reason goes before a router's."""
    return next(filter(None, (_ENDINGS.get(_folded(reason)) for reason in reasons)), None)


def is_broken(*reasons: Any) -> bool:
    """Whether the first of these that says anything says that the server failed."""
    return next((r for r in map(_folded, reasons) if r in _ENDINGS), "") in _BROKEN


def _folded(reason: Any) -> str:
    return as_text(reason).strip().lower()


def reply_text(text: str, ending: str | None) -> str:
    return BLOCKED if ending == "filtered" and not text.strip() else text


def wrote_nothing(content: Mapping[str, Any]) -> bool:
    """Of an item whose `ending` is `filtered`: whether the filter left none of the model's words.

    Only then is the block a refusal. An item that came without its text keeps its ratings.
    """
    replies = [content["response"]] if isinstance(content.get("response"), str) else []
    replies += [
        turn.get("tool", "") + turn["content"]
        for field in content.values()
        if isinstance(field, list)
        for turn in field
        if isinstance(turn, dict) and turn.get("role") in ("assistant", "tool_call")
    ]
    return bool(replies) and all(reply.strip() in ("", BLOCKED) for reply in replies)
