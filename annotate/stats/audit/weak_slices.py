"""Find the models and slices on which a judge is clearly worse than elsewhere."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import special

from annotate.stats.agreement.annotators import against_the_rest
from annotate.stats.audit.like_for_like import Yardstick
from annotate.stats.audit.scores import against_gold, against_people, against_reference
from annotate.stats.audit.slices import Slice
from annotate.stats.core.panel import Answers, Panel
from annotate.stats.estimate import TAIL, Estimate, Ints, Z

MIN_UNITS = 30
MIN_PER_LABEL = 10
KAPPA_GAP, ACCURACY_GAP = 0.2, 0.1
_CONFIDENCE = re.compile(
    r"confiden|certain|(^|_)(conf|p|probs?|logits?)($|_)|probabil|logprob|entropy|margin"
)
"""Erring where it says that it is unsure is calibration, and no weakness."""


@dataclass(frozen=True)
class WeakSlice:
    by: str
    slice: str
    figure: str
    """Kappa; weighted kappa on an ordered scale; accuracy for a model with hardly two labels."""
    here: Estimate
    elsewhere: Estimate


def weak_slices(
    panel: Panel, answers: Answers, slices: dict[str, dict[str, Slice]], yardstick: Yardstick
) -> list[WeakSlice]:
    """Models first, then the worst. Allows for the number of slices that are tried."""
    ordered = panel.ordered and len(panel.labels) > 2
    compare = against_reference if ordered else against_gold
    whole = compare(panel, answers)
    tried = [
        (by, name, one, paired)
        for by, groups in slices.items()
        if not _CONFIDENCE.search(by.casefold())
        for name, one in groups.items()
        if MIN_UNITS <= (paired := compare(panel, answers, one.units)).n <= whole.n - MIN_UNITS
    ]
    clear = float(special.ndtri(1 - TAIL / max(len(tried), 1))) / Z
    found = []
    if not tried:
        return []
    kappa, accuracy = whole.weighted_kappa() if ordered else whole.kappa(), whole.accuracy()
    for by, name, one, paired in tried:
        # With one label throughout, kappa is 0 however few the judge's errors are.
        fewest = MIN_PER_LABEL // 2 if by == "model" else MIN_PER_LABEL
        varied = paired.n - np.bincount(paired.first).max() >= fewest
        if not varied and by != "model":
            continue
        here = (paired.weighted_kappa() if ordered else one.kappa) if varied else one.accuracy
        if (here.value or 0) >= ((kappa if varied else accuracy).value or 0):
            continue
        rest = compare(panel, answers, np.setdiff1d(whole.units, one.units, assume_unique=True))
        figure, gap = "weighted kappa" if ordered else "kappa", KAPPA_GAP
        if varied:
            elsewhere = rest.weighted_kappa() if ordered else rest.kappa()
        else:
            figure, gap, elsewhere = "accuracy", ACCURACY_GAP, rest.accuracy()
        if _clearly_below(here, elsewhere, gap, clear) and _people_do_better(
            panel, answers, one.units, figure, gap, yardstick
        ):
            found.append(WeakSlice(by, name, figure, here, elsewhere))
    return sorted(found, key=lambda weak: (weak.by != "model", weak.here.value))


def _clearly_below(here: Estimate, elsewhere: Estimate, gap: float, clear: float) -> bool:
    if here.value is None or here.high is None or elsewhere.value is None or elsewhere.low is None:
        return False
    margin = clear * np.hypot(here.high - here.value, elsewhere.value - elsewhere.low)
    return bool(elsewhere.value - here.value >= max(gap, margin))


def _people_do_better(
    panel: Panel, answers: Answers, units: Ints, figure: str, gap: float, yardstick: Yardstick
) -> bool:
    """A slice on which people agree no better is hard, and no failure of the judge's."""
    if figure == "weighted kappa":
        beside = yardstick.closeness(answers, units)
        return beside.annotator.value is None or beside.shortfall >= gap
    shared = np.zeros(panel.size, dtype=bool)
    shared[units] = (answers.valid & (panel.raters > 1))[units]
    if shared.sum() < MIN_UNITS:
        return True
    votes = np.flatnonzero(shared[panel.votes.unit])
    people, judge = against_the_rest(panel, votes), against_people(panel, answers, votes)
    own, theirs = (
        (judge.kappa, people.kappa()) if figure == "kappa" else (judge.agreement, people.accuracy())
    )
    return own.value is None or theirs.value is None or theirs.value - own.value >= gap
