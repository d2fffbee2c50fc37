"""Find one question's answer in the reply to a template."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

import regex  # type: ignore[import-untyped]

from annotate.judges.files.keys import AnswerRule
from annotate.judges.files.plainness import (
    Scale,
    is_plain_label,
    is_whole_number,
    plain_minus,
    stated_number,
)
from annotate.judges.labels import (
    DECORATION,
    Span,
    key_span,
    probabilities,
    stated_probabilities,
    wordings,
    words_of,
)
from annotate.llm.reasoning import reasoning_blanked
from annotate.llm.replies import Reply, UnitFailed, read_object
from annotate.tasks import SEPARATOR, Question, Slot
from annotate.tasks.options import as_number, fold

PATTERN_SECONDS = 2
_MOST_WHOLE_NUMBERS = 100


@dataclass(frozen=True)
class FoundAnswer:
    value: str
    probabilities: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Piece:
    text: str
    start: int | None
    """In the reply, where that is known."""
    is_marked: bool = True
    """False where a pattern matched nothing around it that shows it to be the answer."""

    @property
    def span(self) -> Span | None:
        return None if self.start is None else (self.start, self.start + len(self.text))

    def cut(self, start: int, end: int) -> "_Piece":
        at = None if self.start is None else self.start + start
        return _Piece(self.text[start:end], at, self.is_marked)

    def bare(self) -> "_Piece":
        start = len(self.text) - len(self.text.lstrip(DECORATION))
        return self.cut(start, max(start, len(self.text.rstrip(DECORATION + ".!"))))


def find(
    reading: AnswerRule, slot: Slot, reply: Reply, judged: str, may_be_cut: bool
) -> FoundAnswer:
    """Raises UnitFailed unless the reply holds one answer.

    `judged` is the text under judgement. `may_be_cut` is for a judge that is given only a few
    tokens on purpose: a reply that was cut off then counts, if it opens with its answer.
    """
    if not (reply.ending == "truncated" and may_be_cut):
        reply.complete_text()
    spellings = _spellings(reading, slot)
    try:
        piece, value = _answer(reading, slot, reply.text, judged)
    except UnitFailed:
        reply.complete_text()
        raise
    if reply.ending != "ok":
        start, end = piece.span or (len(reply.text), 0)
        rest = reply.text[start:].casefold()
        could_go_on = any(s.startswith(rest) and v != value for s, v in spellings.items())
        if reply.text[:start].strip(DECORATION) or (end == len(reply.text) and could_go_on):
            reply.complete_text()
    if reading.confidence:
        return FoundAnswer(value, stated_probabilities(slot, value, _stated(reading, reply)))
    is_spelled = fold(piece.text) in spellings or not (reading.number or reading.ranges)
    return FoundAnswer(
        value, probabilities(reply, piece.span, spellings, value) if is_spelled else {}
    )


def _stated(reading: AnswerRule, reply: Reply) -> str | None:
    """The one confidence that the reply states. A cut may have shortened its number."""
    if reply.ending != "ok":
        return None
    try:
        pieces = _matches(reading.confidence, _Piece(reasoning_blanked(reply.text), 0))
    except UnitFailed:
        return None
    found = [piece.text.lstrip(DECORATION).rstrip(DECORATION + ".,!") for piece in pieces]
    if reading.match:
        found = found[-1:] if reading.match == "last" else found[:1]
    return found[0] if len(set(found)) == 1 else None


def label_of(question: Question, text: str) -> str | None:
    """A template shows fields under their own names, so its answers are in stored form too."""
    if (value := question.parse(text, fractions=True)) is not None:
        return value
    worded = {w: o.value for o in question.options for w in wordings(o, o.value)}
    if words_of(text) in worded or not question.is_set:
        return worded.get(words_of(text))
    picks = (pick.strip(DECORATION) for pick in re.split(r"[,;|\n]", text))
    return question.parse(SEPARATOR.join(worded.get(words_of(pick), pick) for pick in picks))


def _answer(reading: AnswerRule, slot: Slot, text: str, judged: str) -> tuple[_Piece, str]:
    whole = (
        _at_key(reading.key, text, judged) if reading.key else _Piece(reasoning_blanked(text), 0)
    )
    pieces = _matches(reading.pattern, whole) if reading.pattern else [whole]
    if not pieces:
        raise _invalid("The pattern finds nothing in the reply.", text)
    chosen = pieces[-1] if reading.match == "last" else pieces[0]
    piece, value = _read(reading, slot, chosen)
    if value is None:
        written = json.dumps(chosen.text.strip()[:80], ensure_ascii=False)
        raise _invalid(f"{written} is not an answer to {slot.question.name}.", text)
    if not reading.match and {_read(reading, slot, other)[1] for other in pieces} - {value, None}:
        raise _invalid("The pattern finds different answers. `match: last` picks one.", text)
    if not _is_plain(reading, slot, whole, piece, value):
        raise _invalid(
            f"The reply does not plainly answer {slot.question.name} on its scale.", text
        )
    return piece, value


def _is_plain(reading: AnswerRule, slot: Slot, whole: _Piece, piece: _Piece, value: str) -> bool:
    """Whether the text around `piece` leaves no doubt that it is the answer."""
    if piece.start is None or whole.start is None:
        return True
    span = (piece.start - whole.start, piece.start - whole.start + len(piece.text))
    is_number = as_number(plain_minus(piece.text)) is not None
    if is_number and not is_whole_number(whole.text, span, _scale(reading, slot)):
        return False
    if piece.is_marked or reading.match or not slot.question.picks_one_option:
        return True
    if is_number and whole.text[: span[0]].strip(DECORATION):
        line = whole.text.rfind("\n", 0, span[0]) + 1
        own = whole.text[line:].partition("\n")[0]
        return stated_number(own, _scale(reading, slot), slot.question.name) is not None
    written = reading.map or [option.value for option in slot.options]
    rivals = [text for text in written if _value(reading, slot, text) not in (None, value)]
    return is_plain_label(whole.text, span, rivals)


def _scale(reading: AnswerRule, slot: Slot) -> Scale | None:
    """Return the scale of the judge's numbers, or None if they are unbounded or not numbers."""
    if reading.ranges:
        numbers = [end for both in reading.ranges.values() for end in both]
    elif reading.map:
        numbers = [number for key in reading.map if (number := as_number(key)) is not None]
    else:
        numbers = list(slot.question.numbers or ())
    return (min(numbers), max(numbers)) if numbers else None


def _at_key(key: str, text: str, judged: str) -> _Piece:
    found: Any = read_object(text, judged)
    path = [key] if key in found else key.split(".")
    for step in path:
        if not isinstance(found, dict) or found.get(step) is None:
            raise _invalid(f"The reply's JSON has no {key!r}.", text)
        found = found[step]
    if isinstance(found, list):
        return _Piece(SEPARATOR.join(map(str, found)) or "none", None)
    written = found if isinstance(found, str) else json.dumps(found)
    span = key_span(text, path[-1])
    return _Piece(written, span[0] if span and text[slice(*span)] == written else None)


def _matches(pattern: str, within: _Piece) -> list[_Piece]:
    try:
        found = list(regex.finditer(pattern, within.text, timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise _invalid("The pattern takes too long. Simplify it.", within.text) from None
    pieces = []
    for match in found:
        piece = within.cut(*next((s for s in match.regs[1:] if s[0] >= 0), match.span()))
        pieces.append(replace(piece, is_marked=match[0].strip() != piece.text.strip()))
    return [piece for piece in pieces if piece.text]


def _read(reading: AnswerRule, slot: Slot, piece: _Piece) -> tuple[_Piece, str | None]:
    if reading.number or reading.ranges:
        span = stated_number(piece.text, _scale(reading, slot), slot.question.name)
        if span is None:
            return piece, None
        piece = piece.cut(*span)
    for candidate in (piece, piece.bare()):
        if (value := _value(reading, slot, candidate.text)) is not None:
            return candidate, value
    return piece, None


def _value(reading: AnswerRule, slot: Slot, text: str) -> str | None:
    question, label = slot.question, _label(reading, plain_minus(text))
    value = label_of(question, label) if label else None
    if value is None and label in ("true", "false"):
        value = question.parse("yes" if label == "true" else "no")
    if value is None or not question.depends_on_item:
        return value
    return value if set(question.picks(value)) <= {o.value for o in slot.options} else None


def _label(reading: AnswerRule, text: str) -> str | None:
    if reading.ranges:
        number = as_number(text)
        ranges = reversed(reading.ranges.items())
        return next((k for k, (a, b) in ranges if number is not None and a <= number <= b), None)
    if reading.map:
        return {fold(written): label for written, label in reading.map.items()}.get(fold(text))
    return text


def _spellings(reading: AnswerRule, slot: Slot) -> dict[str, str]:
    """The value for each thing that the judge may write."""
    if slot.question.is_set:
        return {}
    written = [*reading.map] or [*slot.question.spellings, *(o.value for o in slot.options)]
    if reading.ranges:
        ends = [end for both in reading.ranges.values() for end in both]
        is_whole = all(end.is_integer() for end in ends) and max(ends) - min(ends) > 1
        is_few = max(ends) - min(ends) <= _MOST_WHOLE_NUMBERS
        numbers = range(int(min(ends)), int(max(ends)) + 1) if is_whole and is_few else ()
        written = list(map(str, numbers))
    elif reading.key and not reading.map:
        written += ["true", "false"]
    return {fold(text): value for text in written if (value := _value(reading, slot, text))}


def _invalid(message: str, text: str) -> UnitFailed:
    return UnitFailed(message, "unparsable", text)
