"""The usual names of columns. Case, spaces and punctuation make no difference."""

import re
from functools import lru_cache

USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "item": ("item", "item_id", "id", "uid", "sample_id", "example_id", "response_id"),
    "model": ("model", "model_name", "model_id"),
    "cluster": ("cluster", "cluster_id"),
    "probability": (),
    "confidence": (),
    "prompt": ("prompt", "instruction", "question", "query", "input", "request", "user_prompt"),
    "response": ("response", "completion", "output", "answer", "reply", "model_response"),
    "messages": ("messages", "conversation", "conversations", "dialogue", "chat"),
    "rater": ("rater", "rater_id", "annotator", "annotator_id", "worker", "worker_id", "coder"),
    "value": ("value", "label", "rating", "score"),
    "kind": ("kind", "rater_kind", "rater_type"),
    "question": ("question",),
    "part": ("part",),
    "rationale": ("rationale", "reason", "reasons", "reasoning", "justification"),
    "context": ("context",),
}
"""By the field that the column fills, the likeliest name first. Some have to be named."""
TRANSCRIPT_NAMES = ("input", "items", "transcript", "trajectory", "prompt")
"""These hold a dialogue only where its messages say so."""
SIDE = re.compile(r"(response|output|answer|completion|reply)([ab]|\d)")
"""One of the responses that raters compared."""

OF_THE_PROMPT = ("intent", "variant", "domain", "task_type", "type", "category")
"""Metadata that a new response inherits. The rest may be about another model's response."""

INTENDED = ("intent", "ambiguity")
"""Beside an item's text, these say what its author meant, and are nobody's labels."""

EXPORT_MARKS = ("item", "source_id", "task")
"""Together, these columns mark a file that `annotate export` wrote."""
GOLD_PREFIX, STATUS_PREFIX, META_PREFIX = "gold.", "status.", "meta."
TEXT_PREFIX = "text."
"""In an export, goes before a task's field that is named like one of the export's own columns."""


@lru_cache(maxsize=8192)
def squash(name: str) -> str:
    """One spelling for `Item ID`, `item_id` and `itemId`."""
    # The minus sign of `tone.-1` is no separator.
    return re.sub(r"[\s_\ufeff\u200b]|(?<=[^\W_])-|-(?!\d)", "", name).casefold()


def snake(name: str) -> str:
    """A column's name as a metadata key."""
    return re.sub(r"[\s\-]+", "_", name.strip()).lower()
