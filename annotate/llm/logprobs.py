"""A reply's tokens, each with the others that the model might have written in its place."""

import math
from typing import Any

from annotate.wording import storable

ALTERNATIVES = 20
"""The most that OpenAI's protocol gives."""
SMALLEST_KEPT = 1e-4
"""Below this an alternative changes no figure, and a long reply has thousands of them."""

Tokens = list[tuple[str, dict[str, float]]]
"""Each token, and the probability of each of the likeliest in its place, itself included."""


def read_tokens(choice: Any) -> Tokens:
    """Empty where the server gave no log-probs, none of other tokens, or a form of its own."""
    content = getattr(getattr(choice, "logprobs", None), "content", None) or []
    if not any(o.token != entry.token for entry in content for o in entry.top_logprobs or ()):
        return []
    return [(storable(entry.token), _alternatives(entry)) for entry in content]


def _alternatives(entry: Any) -> dict[str, float]:
    likely = {
        storable(other.token): math.exp(min(other.logprob, 0.0))
        for other in (*(entry.top_logprobs or ()), entry)
    }
    return {token: round(p, 6) for token, p in likely.items() if p >= SMALLEST_KEPT}
