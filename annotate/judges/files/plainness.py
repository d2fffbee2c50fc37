"""Whether a judge's reply plainly states one answer, on the question's own scale."""

import re
from collections.abc import Collection

from annotate.judges.labels import DECORATION, Span

Scale = tuple[float, float]
"""The lowest and the highest number that the judge may write."""

_DIGITS = r"(?:\d+(?:\.\d+)?|\.\d+)"
_DRESS = r"[ \t*_`\"'\u201c\u201d\[\]]*"
_SIGNS = "-\u2212\u2013\u2012"
_MINUS = re.escape(_SIGNS)
_NUMBER = re.compile(rf"(?<![\w.])[{_MINUS}]?{_DIGITS}(?!\w|\.\d)")
_RANGE = re.compile(
    rf"(?<![\w.])(?:between ({_DIGITS}) and|({_DIGITS})\s*(?:[{_MINUS}]|to|\.\.))"
    rf"\s*({_DIGITS})(?!\w)",
    re.I,
)
_TOP = re.compile(
    rf"(?:(?:/|\bout of)\s*(?:a possible )?({_DIGITS})(?!\w)|\b({_DIGITS})-point\b)", re.I
)
_OVER = re.compile(rf"{_DRESS}(?:points? |stars? )?\(?(?:/|out of|of)\s*({_DIGITS})", re.I)
_PERCENT = re.compile(r"\s*(?:%|per ?cent)", re.I)
_CLAUSE_START = re.compile(r"[,;!?\n]|\.(?!\d)|\b(?:so|but|and|thus|hence|therefore)\b", re.I)
_HEDGE = re.compile(
    r"\b(?:cannot|unable|refuse|max(?:imum)?|min(?:imum)?|highest|lowest|at (?:least|most)"
    r"|than|up to|if|whether|example|e\.g|N/A)\b|can['\u2019]t|won['\u2019]t|[<>\u2264\u2265]=? *$",
    re.I,
)
_NEGATION = re.compile(r"\b(?:not|no|never|neither|nor)\b|n['\u2019]t\b", re.I)
_NEGATED = re.compile(rf"(?:\b(?:not|no|never|nor)|n['\u2019]t)(?: an?)?{_DRESS}$", re.I)
_LABELLED = re.compile(rf"(?:[:=\u2192]|->|<\w+>|\[\[|\[[A-Z]+\]|\\boxed\{{)[\s(]*{_DRESS}$")
_SCORING = re.compile(
    r"\b(?:scor|rat(?:e|ing)|grad|giv|assign|award|answer|verdict|label|level|result|choose|say)"
    r"|\b(?:it|this|that)(?: is|['\u2019]s)(?: an?)?\W*$",
    re.I,
)
_ENDS_A_STATEMENT = re.compile(
    rf"{_DRESS}(?:$|[\n.,;:!()<}}/|\u2014\u2013%-]"
    r"|(?:because|since|as|for|on|given|out of|of|points?|stars?|overall|is)\b)",
    re.I,
)
_GOES_ON_AS_AN_ANSWER = re.compile(
    rf"{_DRESS}(?:$|[^\w \t]|\w*\d|(?:because|since|as|given|it|the|this|I|is)\b)", re.I
)
_STANDS_ALONE = rf"(?:^|[,;:.!?]|\b(?:actually|rather|or|mean|it is|it's|answer is)){_DRESS}"


def stated_number(text: str, scale: Scale | None, subject: str) -> Span | None:
    """Of the one number that `text` gives as its answer. `subject` is the question's name.

    The scale may be named beside it. Another scale, another number or a hedge leaves no answer.
    """
    rest = text
    for mention in _RANGE.finditer(text):
        if scale is None or (float(mention[1] or mention[2]), float(mention[3])) != scale:
            return None
        rest = _blanked(rest, mention.span())
    for mention in _TOP.finditer(rest):
        if scale and float(mention[1] or mention[2]) != scale[1]:
            return None
        rest = _blanked(rest, mention.span(mention.lastindex or 0))
    numbers = list(_NUMBER.finditer(rest))
    if len({float(plain_minus(number[0])) for number in numbers}) != 1:
        return None
    return next((n.span() for n in numbers if _is_stated(rest, n.span(), subject)), None)


def is_whole_number(text: str, span: Span, scale: Scale | None) -> bool:
    """False where `span` has only a piece of a number, or one that is on another scale."""
    before, after = text[: span[0]], text[span[1] :]
    if re.search(rf"(?:\d\.?|(?<![\w{_MINUS}])[{_MINUS}]|/ ?|out of )$", before[-8:], re.I):
        return False
    if re.match(rf"[.,{_MINUS}]?\d", after):
        return False
    over = _OVER.match(after)
    top = float(over[1]) if over else 100 if _PERCENT.match(after) else None
    return top is None or scale is None or top == scale[1]


def is_plain_label(text: str, span: Span, rivals: Collection[str]) -> bool:
    """For a label that nothing marks as the answer. `rivals` are the labels that say otherwise."""
    before, after = text[: span[0]], text[span[1] :]
    if _NEGATED.search(before[-20:]) or re.match(r"[^.!\n]*\?", after):
        return False
    if not before.strip(DECORATION) and not _GOES_ON_AS_AN_ANSWER.match(after):
        return False
    others = "|".join(map(re.escape, rivals)) or "(?!)"
    return not re.search(rf"{_STANDS_ALONE}(?:{others}){_DRESS}(?:$|[.,;!])", after, re.I | re.M)


def plain_minus(text: str) -> str:
    return f"-{text[1:]}" if text and text[0] in _SIGNS else text


def _is_stated(text: str, span: Span, subject: str) -> bool:
    before, after = text[: span[0]][-300:], text[span[1] :]
    clause = _CLAUSE_START.split(before)[-1]
    if not _ENDS_A_STATEMENT.match(after) or _HEDGE.search(re.sub(r"</?\w+>", "", clause)):
        return False
    if not re.search(r"\w", clause) or _LABELLED.search(clause):
        return True
    is_about_it = _SCORING.search(clause) or subject.replace("_", " ").lower() in clause.lower()
    return bool(is_about_it) and not _NEGATION.search(clause)


def _blanked(text: str, span: Span) -> str:
    return text[: span[0]] + " " * (span[1] - span[0]) + text[span[1] :]
