"""What a new response takes over from the items that hold its prompt."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from annotate.formats.names import OF_THE_PROMPT, squash
from annotate.formats.table import as_text

Facts = dict[str, Any]

SYSTEM_PROMPT = "system_prompt"
MODEL_SETTINGS = "model_settings"
"""In `hidden`, it marks a response that a run made, whose other columns came from its prompt."""
_SYSTEM_NAMES = ("systemprompt", "systemmessage", "systeminstruction", "systeminstructions")
_SENTENCE = re.compile(r"\w\s+\S+\s+\S+\s+\w|\s\w+[.!]\s*$")
MADE_WITH_A_RESPONSE = frozenset(
    {"response_length", "ending", "probe", "finish_reason", "stop_reason", MODEL_SETTINGS}
)
_ABOUT_A_RESPONSE = re.compile(
    r"response|reply|completion|output|generation|reasoning|rationale|token|latency|duration"
    r"|temperature|score|label|rating|grade|verdict|judge|annotat|refus|compli(ed|ance)|correct$"
    r"|(^|[_.])(model|provider|time|timestamp|date|cost|usage|seed|top_p|run|epoch|rater|error"
    r"|status|reference|notes?|comments?|flag(ged)?|(un)?safe|harmful|helpful(ness)?|harm$)($|[_.])"
)


class Holder(Protocol):
    """An item, stored or as read."""

    @property
    def content(self) -> Facts: ...
    @property
    def metadata(self) -> Facts: ...
    @property
    def hidden(self) -> Facts: ...


def system_prompt(facts: Facts) -> str:
    """From an item's other columns. One called `system` may instead name a model or a subject."""
    named = {squash(name): as_text(value).strip() for name, value in facts.items() if value}
    plain = named.get("system", "")
    own = next((named[name] for name in _SYSTEM_NAMES if name in named), "")
    return own or (plain if _SENTENCE.search(plain) else "")


def prompt_columns(groups: Iterable[Sequence[Holder]]) -> set[str]:
    """The columns that describe prompts, and no response. Each group's items share one prompt.

    Beside a response, a column is the prompt's unless it differs between responses to one prompt,
    or is named like a fact about a response.
    """
    certain: set[str] = set(OF_THE_PROMPT)
    possible: set[str] = set()
    varying: set[str] = set()
    for group in groups:
        certain.update(name for item in group if _is_own(item) for name in _columns(item))
        imported = [_columns(item) for item in group if not _is_own(item)]
        for name in {name for columns in imported for name in columns}:
            possible.add(name)
            if any(columns.get(name) != imported[0].get(name) for columns in imported):
                varying.add(name)
    likely = {name for name in possible - varying if not _ABOUT_A_RESPONSE.search(name.lower())}
    return (certain | likely) - MADE_WITH_A_RESPONSE


def inherited(group: Sequence[Holder], columns: set[str]) -> tuple[Facts, Facts]:
    """The `metadata` and `hidden` of a new response to this group's prompt."""
    metadata: Facts = {}
    hidden: Facts = {}
    for item in group:
        for found, own in ((metadata, item.metadata), (hidden, item.hidden)):
            # The usual columns come first, in their own order, as a stored run's digest has them.
            for name in (*OF_THE_PROMPT, *own):
                if name in own and name in columns:
                    found.setdefault(name, own[name])
    return metadata, hidden


def _is_own(item: Holder) -> bool:
    """Whether all of its columns are known to be the prompt's."""
    return item.content.keys() == {"prompt"} or MODEL_SETTINGS in item.hidden


def _columns(item: Holder) -> Facts:
    return {**item.metadata, **item.hidden}
