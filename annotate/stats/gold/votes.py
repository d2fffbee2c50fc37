"""Turn people's votes on one question into a value. A tie is never broken silently."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate.stats.core.scale import middle_values
from annotate.stats.dataset import GoldMethod
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.tasks import NONE, SEPARATOR, Question

TIE_MARGIN = 1e-4
"""Dawid-Skene probabilities whose ratio is this close to 1 are a tie."""


@dataclass(frozen=True)
class Partly:
    """A set of which some entries tie. The others are settled, as picked or as not picked."""

    agreed: tuple[str, ...]
    """Those that are settled as picked."""
    tied: tuple[str, ...]

    def read_as(self, question: Question, answer: str) -> str:
        """The whole set, if `answer` settles the ties."""
        picks = {*self.agreed, *set(question.picks(answer)).intersection(self.tied)}
        return joined(option for option in question.options_in(picks) if option in picks)

    def describe(self, question: Question) -> str:
        agreed, tied = (question.describe(joined(each)) for each in (self.agreed, self.tied))
        return f"{agreed} agreed, {tied} tied" if self.agreed else f"{tied} tied"


def joined(options: Iterable[str]) -> str:
    return SEPARATOR.join(options) or NONE


def by_entry(question: Question) -> bool:
    """Whether each option or entry is settled by itself."""
    return question.is_set and question.counts_votes


def split_entries(question: Question, answers: Sequence[str], *, outvote: bool) -> Partly:
    """Without `outvote`, an entry ties unless all the answers agree on it."""
    picks = Counter(pick for answer in answers for pick in question.picks(answer))
    options, size = question.options_in(answers), len(answers)
    if outvote:
        agreed = [option for option in options if 2 * picks[option] > size]
        tied = [option for option in options if 2 * picks[option] == size]
    else:
        agreed = [option for option in options if picks[option] == size]
        tied = [option for option in options if 0 < picks[option] < size]
    return Partly(tuple(agreed), tuple(tied))


def method_for(question: Question, method: GoldMethod) -> GoldMethod:
    """A median needs an order and a mean needs numbers. Other questions take the next best."""
    if method in ("median", "mean") and question.level == "nominal":
        return "majority"
    return "median" if method == "mean" and not question.numbers else method


def settle(
    question: Question, values: Sequence[str], method: GoldMethod = "majority"
) -> str | None:
    """The value that the votes on one unit decide, or None on a tie.

    Dawid-Skene needs the whole study, so here it counts as the majority.
    """
    method = method_for(question, method)
    if method not in ("median", "mean") or len(set(values)) < 2:
        return question.settle(values)
    counts = np.array([[list(values).count(value) for value in question.values]])
    middle: str | None = _middle(question, counts, method)[0]
    return middle


def options_in(question: Question, values: Sequence[str]) -> list[str]:
    """The options of a several-of or checklist question, in stored order."""
    return question.options_in(values)


def _middle(question: Question, counts: Ints, method: GoldMethod) -> NDArray[np.object_]:
    """Each row's mean or median. An ordinal scale has nothing between two neighbours: a tie."""
    own = question.numbers or range(len(question.values))
    scale = np.array(own, dtype=float)
    if method == "mean":
        middle = counts @ scale / np.maximum(counts.sum(axis=1), 1)
    else:
        middle = np.mean(middle_values(counts, scale), axis=0)
    distinct, place = np.unique(middle.round(6), return_inverse=True)
    names = dict(zip(scale.round(6), question.values, strict=True))
    between = method == "mean" or question.level == "interval"
    texts = [names.get(number, f"{number:.15g}" if between else None) for number in distinct]
    return np.where(counts.any(axis=1), np.array(texts, dtype=object)[place], np.array(None))


def picked(values: Sequence[str], options: Sequence[str]) -> Flags:
    """A row for each set-valued answer, and a column for each option."""
    sets = [set(value.split(SEPARATOR)) for value in values]
    rows = [[option in chosen for option in options] for chosen in sets]
    return np.array(rows, dtype=bool).reshape(len(values), len(options))


@dataclass(frozen=True)
class VoteCount:
    """`settle` for many units at once; each array has an entry for each unit."""

    value: NDArray[np.object_]
    """None on a tie, and where nobody voted. A `Partly` where entries of a set tie."""
    raters: Ints
    unanimous: Flags
    confidence: Floats


def tally(
    question: Question, unit: Ints, votes: pd.DataFrame, units: int, method: GoldMethod
) -> VoteCount:
    """`votes` has the columns `rater` and `value`, and `unit` numbers each row's unit."""
    code, distinct = pd.factorize(votes["value"])
    values = [str(value) for value in distinct]
    raters = np.bincount(unit, minlength=units)
    first = np.full(units, -1)
    first[unit] = code
    unanimous = np.bincount(unit, code != first[unit], units) == 0
    agreed = np.array([*values, None], dtype=object)[np.where(unanimous, first, -1)]
    if len(values) < 2:
        return VoteCount(agreed, raters, unanimous, unanimous * 1.0)
    if not question.counts_votes:
        split = ~unanimous[unit]
        for index, given in votes["value"][split].groupby(unit[split]):
            agreed[int(str(index))] = question.settle(given.tolist())
        return VoteCount(agreed, raters, unanimous, np.where(unanimous, 1, np.nan))
    if method in ("median", "mean"):
        width = len(question.values)
        cells = unit * width + pd.Index(question.values).get_indexer(distinct)[code]
        counts = np.bincount(cells, minlength=units * width).reshape(units, width)
        value = np.where(unanimous, agreed, _middle(question, counts, method))
        agreeing = np.bincount(unit, np.array(values, dtype=object)[code] == value[unit], units)
        return VoteCount(value, raters, unanimous, agreeing / np.maximum(raters, 1))

    rater = pd.factorize(votes["rater"])[0]

    def decide(label: Ints, labels: int) -> tuple[Ints, Floats]:
        return _decide(_support(unit, rater, label, units, labels, method))

    if question.is_set:
        options = options_in(question, values)
        decided = [decide(said[code].astype(np.intp), 2) for said in picked(values, options).T]
        value = _joined(np.column_stack([winner for winner, _ in decided]), options)
        confidence = np.min([support for _, support in decided], axis=0)
    else:
        winner, confidence = decide(code, len(values))
        value = np.array([*values, None], dtype=object)[winner]
    return VoteCount(np.where(unanimous, agreed, value), raters, unanimous, confidence)


def _support(
    unit: Ints, rater: Ints, label: Ints, units: int, labels: int, method: GoldMethod
) -> Floats:
    """Each label's share of a unit's votes, or its probability under Dawid-Skene."""
    counts = np.bincount(unit * labels + label, minlength=units * labels).reshape(units, labels)
    if method == "majority":
        shares: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return shares
    from annotate.stats.gold.dawid_skene import posterior

    # Gold is always a value that somebody gave.
    return posterior(unit, rater, label, units, labels) * (counts > 0)


def _decide(support: Floats) -> tuple[Ints, Floats]:
    """The best label, or -1 on a tie, and its support."""
    best = support.max(axis=1)
    tied = (support >= best[:, None] * (1 - TIE_MARGIN)).sum(axis=1) > 1
    return np.where(tied, -1, support.argmax(axis=1)), best


def _joined(winners: Ints, options: list[str]) -> NDArray[np.object_]:
    patterns, pattern = np.unique(winners, axis=0, return_inverse=True)
    texts = [
        Partly(tuple(compress(options, row > 0)), tuple(compress(options, row < 0)))
        if (row < 0).any()
        else joined(compress(options, row))
        for row in patterns
    ]
    return np.array(texts, dtype=object)[pattern.ravel()]
