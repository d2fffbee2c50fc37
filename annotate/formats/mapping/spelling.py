"""A label as people type it, to its stored form."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from annotate.formats.names import squash
from annotate.tasks import SEPARATOR, Question
from annotate.tasks.model import as_number

NO_ANSWER = frozenset({"na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "\\n", "-", "--", "."})
"""Stand for an empty cell, unless the scale has them."""
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
"""Could be a fraction, or a whole number of thousands."""
_INVISIBLE = "\0\u200b\u200e\u200f\ufeff"
TRUTHS = (("1", "0"), ("true", "false"), ("yes", "no"))
"""Three spellings of the same two labels."""


def tidy(text: str) -> str:
    """Without spaces or a full stop around it, and a number at its plainest: `3,0` is `3`."""
    text = unicodedata.normalize("NFC", text).strip().strip(_INVISIBLE).strip()
    text = text.removesuffix(".") if re.search(r"\w\.$", text) else text
    digits = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if DECIMAL_COMMA.fullmatch(digits) and not THOUSANDS.fullmatch(digits):
        digits = digits.replace(",", ".")
    number = as_number(digits)
    return text if number is None else f"{number + 0:.15g}"


def folded(text: str) -> str:
    """One spelling for all that people would read as the same label."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


def relabelled(answers: Iterable[tuple[str, str]], relabel: Mapping[str, str]) -> list[str]:
    """For each text and its question. A key of `relabel` is a spelling or `question:spelling`."""
    anywhere = {folded(old): new for old, new in relabel.items()}
    by_question: dict[tuple[str, str], str] = {}
    for key, new in relabel.items():
        question, colon, old = key.partition(":")
        if colon:
            # Where a file names no question, it has only one.
            by_question[squash(question), folded(old)] = by_question["", folded(old)] = new
    return [
        by_question.get((squash(question), folded(text)), anywhere.get(folded(text), text))
        for text, question in answers
    ]


def parse_label(question: Question, text: str, *, judge: bool = False) -> str | None:
    """The stored form, or None where the text is off the scale."""
    if question.is_set:
        listed = re.sub(r"\s*[,;]\s*", SEPARATOR, text.strip())
        known = _by_folded(question.values)
        pieces = (known.get(folded(piece), piece) for piece in text.split(SEPARATOR))
        return (
            question.parse(text) or question.parse(listed) or question.parse(SEPARATOR.join(pieces))
        )
    if not question.comparable:
        return question.parse(text)
    plain = folded(text)
    spellings = [text, plain, _by_folded(question.values).get(plain)]
    spellings += _same_truth(plain, question)
    if THOUSANDS.fullmatch(plain) and question.numbers and max(map(abs, question.numbers)) < 1000:
        spellings.append(plain.replace(",", "."))
    values = (question.parse(spelling, fractions=judge) for spelling in spellings if spelling)
    return next((value for value in values if value is not None), None)


def is_two_valued(values: Iterable[str]) -> bool:
    """Whether 1 can mean true among these labels, as it cannot on a scale from 1 to 5."""
    return all(as_number(value) in (None, 0, 1) for value in values)


def _same_truth(plain: str, question: Question) -> list[str]:
    side = next((pair.index(plain) for pair in TRUTHS if plain in pair), None)
    if side is None or not question.values:
        return []
    if is_two_valued(question.values):
        return [pair[side] for pair in TRUTHS]
    return [] if plain.isdigit() else [pair[side] for pair in TRUTHS[1:]]


@lru_cache(maxsize=64)
def _by_folded(values: tuple[str, ...]) -> dict[str, str]:
    return {folded(value): value for value in values}
