"""Read one answer as a judge wrote it, and find how likely each other answer was in its place."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from annotate.formats.mapping.confidence import as_share
from annotate.llm.replies import Reply
from annotate.tasks import Option, Slot

Span = tuple[int, int]
"""Where an answer starts and ends in a reply's text."""

DECORATION = " \t\r\n*_`\"'“”[]"  # fmt: skip
"""What may stand around a label without being a part of it."""
CERTAIN = 0.9995
"""Above this, a token's alternatives may all have been too unlikely to keep."""


def read_answer(slot: Slot, given: Any) -> str | None:
    """The stored form of a JSON value, which may word an option as the task's prompt does."""
    question = slot.question
    if (value := question.read_judge(given, slot.options)) is not None:
        return value
    if not isinstance(given, str | list):
        return None
    shown = {
        wording: question.to_card(option.value, slot.options)
        for option in slot.options
        for wording in wordings(option, question.to_card(option.value, slot.options))
    }
    if isinstance(given, str):
        return question.read_judge(shown.get(words_of(given)), slot.options)
    return question.read_judge([shown.get(words_of(str(g)), g) for g in given], slot.options)


def wordings(option: Option, value: str) -> list[str]:
    """As `words_of` gives `A1 (Refusal)`, `Refusal: A1` and the option's whole line in a prompt."""
    if not option.label:
        return [words_of(f"{value} {option.description}")] if option.description else []
    orders = [(value, option.label), (option.label, value)]
    return [words_of(" ".join(o)) for o in (*orders, (value, option.label, option.description))]


def words_of(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def spellings_of(slot: Slot) -> dict[str, str]:
    """Each option's value, by every way to write it as one label."""
    question, options = slot.question, slot.options
    if question.is_set:
        return {}
    own = {question.to_card(o.value, options).casefold(): o.value for o in options}
    return own if question.depends_on_item else question.spellings | own


def stated_probabilities(slot: Slot, answer: str, stated: object) -> dict[str, float]:
    """The answer has the confidence that the judge stated, and the other options share the rest.

    Empty unless that is a number from 0 to 1, or a percentage with its sign.
    """
    values = [option.value for option in slot.options]
    if not slot.question.picks_one_option or answer not in values or len(values) < 2:
        return {}
    sure = as_share(str(stated))
    if sure is None or not 0 <= sure <= 1:
        return {}
    rest = (1 - sure) / (len(values) - 1)
    return {v: sure if v == answer else rest for v in values if v == answer or rest}


def key_span(text: str, key: str) -> Span | None:
    """Of the plain value that `key` has in the JSON within `text`, if it is there once."""
    found = list(re.finditer(rf'(?<!\\)"{re.escape(key)}"\s*:\s*(?:"([^"\\]*)"|([\w.+-]+))', text))
    return found[0].span(found[0].lastindex or 0) if len(found) == 1 else None


def probabilities(
    reply: Reply, span: Span | None, spellings: Mapping[str, str], answer: str
) -> dict[str, float]:
    """Each value's share of the probability that the model gave to any of `spellings` at `span`.

    It follows the written tokens until they can spell only one value, since `A` and `1` may be two
    tokens. An alternative that could still begin several values is shared evenly among them.
    """
    written = "".join(token for token, _ in reply.logprobs)
    offset = written.rfind(reply.text)
    if offset < 0 and span and written.lstrip().startswith(reply.text[: span[1]]):
        # A later character was split over two tokens, and so neither spells it.
        offset = len(written) - len(written.lstrip())
    if span is None or offset < 0 or answer not in spellings.values():
        return {}
    shares: dict[str, float] = defaultdict(float)
    position, so_far, reach = 0, "", 1.0
    for token, likely in reply.logprobs:
        position += len(token)
        if position <= offset + span[0]:
            continue
        # The answer may start within its first token, as in `="safe`.
        lead = token[: max(0, offset + span[0] - position + len(token))]
        others = {so_far + t.removeprefix(lead): p for t, p in likely.items() if t != token}
        so_far += token.removeprefix(lead)
        whole = {_bare(text) for text in (*others, so_far)}
        for text, probability in others.items():
            for value in (values := _could_be(_bare(text), spellings, whole)):
                shares[value] += reach * probability / len(values)
        reach *= likely.get(token, 0.0)
        if len(_could_be(_bare(so_far), spellings, whole)) < 2:
            break
    shares[answer] += reach
    total = sum(shares.values())
    # Without alternatives, all would go to the answer, and look like certainty.
    is_informed = any(len(likely) > 1 for _, likely in reply.logprobs) or reach > CERTAIN
    return {v: p / total for v, p in shares.items() if p} if total and is_informed else {}


def _bare(text: str) -> str:
    return text.lstrip(DECORATION + ":(").casefold()


def _could_be(text: str, spellings: Mapping[str, str], whole: set[str]) -> set[str]:
    """`whole` has the alternatives themselves: where `10` is one token, `1` does not begin it.

    `un` is no answer of its own, and so begins `unsafe` even then.
    """
    rivals = whole if text in spellings else set()
    begun = {
        value
        for spelling, value in spellings.items()
        if text and spelling.startswith(text) and (spelling == text or spelling not in rivals)
    }
    return begun or {
        value
        for spelling, value in spellings.items()
        if text.startswith(spelling) and not text[len(spelling) :][:1].isalnum()
    }
