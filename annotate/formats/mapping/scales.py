"""The scale that a file's own labels imply."""

import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.mapping.spelling import NO_ANSWER, TRUTHS, folded, is_two_valued, tidy
from annotate.options import option
from annotate.tasks import NONE, SEPARATOR
from annotate.tasks.model import as_number

_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|ERROR!)")
_LABEL_WORDS = 3
_ENOUGH_TO_DOUBT = 20


class Use(NamedTuple):
    times: int
    place: str
    """The first."""


def used_values(answers: pd.DataFrame, several: bool, with_judges: bool) -> dict[str, Use]:
    """What people used (or else judges), each value in its commonest spelling."""
    by_people = answers["kind"] != "judge"
    if with_judges:
        by_people |= answers["value"].str.count(r"\S+") <= _LABEL_WORDS
    rows = answers[by_people] if by_people.any() else answers
    counts: Counter[str] = Counter()
    places: dict[str, str] = {}
    for value, count, place in zip(rows["value"], rows["count"], rows["place"], strict=True):
        for piece in map(tidy, value.split(SEPARATOR) if several else [value]):
            if _may_be_label(piece) and not (several and piece == NONE):
                counts[piece] += count
                places.setdefault(folded(piece), place)
    commonest: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for spelling in sorted(counts, key=lambda text: (-counts[text], text)):
        totals[commonest.setdefault(folded(spelling), spelling)] += counts[spelling]
    uses = {value: Use(times, places[folded(value)]) for value, times in totals.items()}
    return _one_spelling_of_truth(uses) if is_two_valued(uses) and not several else uses


def _one_spelling_of_truth(uses: dict[str, Use]) -> dict[str, Use]:
    """TRUE, yes and 1 are one label, in the spelling that was used most."""
    spelled = {folded(value): value for value in uses}
    used = [pair for pair in TRUTHS if set(pair) & set(spelled)]
    if len(used) < 2:
        return uses
    best = max(used, key=lambda pair: sum(uses[spelled[w]].times for w in pair if w in spelled))
    merged = dict(uses)
    for side, word in enumerate(best):
        if alike := [merged.pop(spelled[pair[side]]) for pair in used if pair[side] in spelled]:
            merged[spelled.get(word, word)] = Use(sum(use.times for use in alike), alike[0].place)
    return merged


def _may_be_label(text: str) -> bool:
    return (
        0 < len(text) <= limits.MAX_NAME_CHARACTERS
        and folded(text) not in NO_ANSWER
        and "\0" not in text
        and not _SPREADSHEET_ERROR.fullmatch(text)
    )


def doubts(uses: dict[str, Use], name: str) -> list[str]:
    """Any typing slip becomes a label of a nominal scale, so the likely ones are pointed out."""
    total = sum(use.times for use in uses.values())
    words = [value for value in uses if as_number(value) is None]
    once = [value for value, use in uses.items() if use.times == 1]
    if words and 2 * sum(uses[word].times for word in words) < total:
        value, why = words[0], "among numbers"
    elif once and total >= _ENOUGH_TO_DOUBT and len(uses) < _ENOUGH_TO_DOUBT:
        value, why = once[0], "though it is used only once"
    else:
        return []
    of_question = "" if name == "label" else f" of {name!r}"
    return [
        f"{uses[value].place.capitalize()}: {value!r} counts as a label{of_question}, {why}. "
        f"If it is a slip, correct it, or map it with {option('relabel')}."
    ]


def in_order(uses: dict[str, Use], level: str, name: str) -> list[str]:
    if not uses:
        raise UserError(f"{name!r} has no labels in it. Give its scale with {option('values')}.")
    words = [value for value in uses if as_number(value) is None]
    if not words:
        return sorted(uses, key=float)
    if level == "nominal":
        return sorted(uses, key=str.casefold)
    # `A1, A2` and `1_low, 2_high` carry their order; `low, high` do not.
    ranks = {value: re.match(r"(\D*)(\d+)", value) for value in uses}
    found = {value: (rank[1].casefold(), int(rank[2])) for value, rank in ranks.items() if rank}
    ordered = len(set(found.values())) == len(uses) and len({p for p, _ in found.values()}) == 1
    if level == "ordinal" and ordered and len(words) == len(uses):
        return sorted(uses, key=found.__getitem__)
    remedy = (
        f"Give the scale in order with {option('values')}" if level == "ordinal" else "Correct it"
    )
    raise UserError(
        f"{uses[words[0]].place}: {words[0]!r} is not a number, so its place on an {level} scale "
        f"is unknown. {remedy}, or map it with {option('relabel')}."
    )
