"""What a call can come to: a reply, a failure of one unit, or the end of the whole run."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from annotate.llm.logprobs import Tokens
from annotate.llm.reasoning import reasoning_blanked

Ending = Literal["ok", "truncated", "filtered", "interrupted", "empty"]

FAILURES = {
    "truncated": "cut off at the token limit",
    "filtered": "blocked by the provider's content filter",
    "interrupted": "ended by the provider, and not for safety",
    "empty": "empty reply",
    "unparsable": "not in the asked form",
    "tied": "a tied vote",
    "too_long": "too long for the model",
    "rejected": "request rejected",
    "rate_limited": "still rate-limited after retries",
    "timeout": "timed out",
    "server_error": "server error",
    "error": "error",
}
"""Each cause of failure, in words for the user."""
SERVER_CAUSES = ("rejected", "rate_limited", "timeout", "server_error")
"""The failures that say more about the server than about the item."""


@dataclass(frozen=True)
class Reply:
    text: str
    """The answer, without any reasoning that came before it."""
    ending: Ending = "ok"
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars; None where the model's price is unknown."""
    logprobs: Tokens = field(default_factory=list, hash=False)
    """Of all that the model wrote, its reasoning too, where they were asked for and given."""
    served: dict[str, Any] = field(default_factory=dict, hash=False)
    """The `label` of the model that was asked, the `temperature` that was really sent, and the
    `model` and `fingerprint` that the server named. Empty where no server answered."""

    def complete_text(self) -> str:
        """The text of a whole reply. Any other reply fails its unit."""
        if self.ending != "ok":
            raise UnitFailed(FAILURES[self.ending].capitalize() + ".", self.ending, self.text)
        return self.text


class UnitFailed(Exception):
    """One unit has no result. It is recorded with its cause, and the run goes on."""

    def __init__(
        self,
        message: str,
        cause: str = "error",
        raw: str = "",
        salvaged: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.cause, self.raw, self.salvaged = cause, raw, salvaged


class RunStopped(Exception):
    """No further call should be made. Unfinished units stay pending, for a resumed run."""

    def __init__(self, message: str = "", state: str = "failed") -> None:
        super().__init__(message)
        self.state = state


def read_object(text: str, quoted: str = "") -> dict[str, Any]:
    """The one JSON object in a reply, alone or amid prose or a code fence.

    An object that also stands in `quoted`, the text under judgement, is a quotation and no answer.
    Nor is a draft in the model's reasoning.
    """
    found: list[dict[str, Any]] = []
    source = _without_space(quoted)
    position, said = 0, reasoning_blanked(text)
    while opening := _OPENING.search(said, position):
        try:
            value, position = _DECODER.raw_decode(said, opening.start())
        except json.JSONDecodeError as error:
            # What is nested in a broken object is a piece of it, and no answer of its own.
            position = max(error.pos, opening.end())
            continue
        except (ValueError, RecursionError):
            raise UnitFailed("The reply's JSON is malformed.", "unparsable", text) from None
        written = text[opening.start() : position]
        is_quotation = written != text.strip() and _without_space(written) in source
        if not is_quotation and value not in found:
            found.append(value)
    if len(found) != 1:
        problem = "several different JSON objects" if found else "no JSON object"
        raise UnitFailed(f"The reply holds {problem}.", "unparsable", text)
    return found[0]


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if any(value[key] != entry for key, entry in pairs):
        raise ValueError("a key has two values")
    return value


def _without_space(text: str) -> str:
    return "".join(text.split())


_OPENING = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(object_pairs_hook=_refuse_repeats, parse_constant=str, strict=False)
