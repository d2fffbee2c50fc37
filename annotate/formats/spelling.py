"""A label as people type it, to its stored form."""

import re
from collections.abc import Mapping

from annotate.tasks import SEPARATOR, Question
from annotate.tasks.model import as_number

NO_ANSWER = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "-", "--", "."})
"""Stand for an empty cell, unless the scale has them."""
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TRUTH = {"true": "yes", "false": "no"}


def tidy(text: str) -> str:
    """Without spaces around it, and a number in its plainest form: `3,0` and `3.0` are `3`."""
    text = text.strip().strip("\u200b\ufeff")
    digits = text.replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(digits) and not _THOUSANDS.fullmatch(digits):
        digits = digits.replace(",", ".")
    number = as_number(digits)
    return text if number is None else f"{number + 0:.15g}"


def folded(text: str) -> str:
    return tidy(text).casefold()


def relabelled(text: str, question: str, relabel: Mapping[str, str]) -> str:
    """`relabel` has folded keys, each a spelling or `question:spelling`."""
    if not relabel:
        return text
    return relabel.get(f"{question.casefold()}:{folded(text)}", relabel.get(folded(text), text))


def parse_label(question: Question, text: str, *, judge: bool = False) -> str | None:
    """The stored form, or None where the text is off the scale."""
    if question.type in ("several", "checklist"):
        listed = re.sub(r"\s*[,;]\s*", SEPARATOR, text.strip())
        return question.parse(text) or question.parse(listed)
    if question.type == "text":
        return text
    spellings = (tidy(text), text, _TRUTH.get(folded(text)))
    values = (question.parse(spelling, fractions=judge) for spelling in spellings if spelling)
    return next((value for value in values if value is not None), None)
