"""A judge's scores on parts of the data. Slices are confounded: leads, and no proof of bias."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from annotate.stats.agreement.annotators import against_the_rest
from annotate.stats.audit.like_for_like import Yardstick
from annotate.stats.audit.scores import against_gold, against_people, against_reference
from annotate.stats.columns import DESIGN_COLUMNS
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import TAIL, Estimate, Ints, Z
from annotate.stats.panels.groups import Groups, by_column, by_part
from annotate.stats.panels.panel import INVALID, Answers, Panel
from annotate.tasks.questions.checklist import Entry

MAX_VALUES = 30
"""A column with more values than this is an id or a text, and slices nothing."""
FAMILIES = {
    "openai": r"gpt|davinci|\bo[134]\b",
    "claude": r"claude|sonnet|haiku|opus",
    "google": r"gemini|gemma",
    "mistral": r"m[ia](x|s|nis|gis)tral",
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "llama": r"(?<!o)llama",
    "phi": r"\bphi",
    "grok": r"grok",
    "olmo": r"olmo",
    "smollm": r"smollm",
}
OF_ENTRIES = ("tag", "criterion", "points")
MOST_OF_ENTRIES, LONGEST_NAME = 100, 100
MIN_UNITS = 30
MIN_PER_LABEL = 10
KAPPA_GAP, ACCURACY_GAP = 0.2, 0.1
_CONFIDENCE = re.compile(
    r"confiden|certain|(^|_)(conf|p|probs?|logits?)($|_)|probabil|logprob|entropy|margin"
)
"""Erring where it says that it is unsure is calibration, and no weakness."""


@dataclass(frozen=True)
class Slice:
    accuracy: Estimate
    kappa: Estimate
    invalid: int
    units: Ints = field(repr=False)


def slicings(
    panel: Panel, by: Groups, by_name: str, dataset: Dataset | None = None
) -> dict[str, Groups]:
    """Every way to split the panel's units that gives two or more groups."""
    found = {by_name: by}
    for column in panel.items.columns:
        if column not in (*DESIGN_COLUMNS, by_name):
            found[column] = by_column(panel, column, MAX_VALUES, bins=True)
    found["turn" if (panel.question.per or "").endswith("_turn") else "part"] = by_part(panel)
    found = {name: groups for name, groups in found.items() if len(groups) > 1}
    if dataset and panel.question == dataset.task.by_entry:
        found |= by_entries(panel, dataset.entries)
    return found


def by_entries(panel: Panel, entries: Mapping[str, Sequence[Entry]]) -> dict[str, Groups]:
    """A checklist's labelled units by their tags, by the sign of their points, and by their text.

    A criterion is a slice only where it recurs: one that is graded a few times tells nothing.
    """
    found: dict[str, dict[str, list[int]]] = {way: {} for way in OF_ENTRIES}
    units = np.flatnonzero((panel.gold >= 0) | panel.unresolved)
    keys = panel.items.index[panel.item[units]].tolist()
    for unit, key, at in zip(units.tolist(), keys, panel.choice[units].tolist(), strict=True):
        for entry in entries.get(key, ())[at : at + 1]:
            for tag in entry.tags:
                found["tag"].setdefault(tag, []).append(unit)
            found["points"].setdefault(_sign(entry.points), []).append(unit)
            if not panel.question.per:
                found["criterion"].setdefault(" ".join(entry.text.split()), []).append(unit)
    ways: dict[str, Groups] = {}
    for way, groups in found.items():
        fewest = MIN_PER_LABEL if way == "criterion" else 1
        sized = [name for name, own in groups.items() if fewest <= len(own) < len(units)]
        for name in sorted(sorted(sized, key=lambda n: (-len(groups[n]), n))[:MOST_OF_ENTRIES]):
            named = ways.setdefault(way, {})
            named[_shortened(name, named)] = np.array(groups[name], dtype=np.intp)
    return ways


def _sign(points: float) -> str:
    return "positive" if points > 0 else "negative" if points < 0 else "zero"


def _shortened(text: str, taken: Groups) -> str:
    """With both of its ends, since long criteria often begin alike."""
    if len(text) <= LONGEST_NAME:
        return text
    short = f"{text[: LONGEST_NAME // 2]} … {text[-LONGEST_NAME // 2 :]}"
    return text if short in taken else short


def own_family(panel: Panel, judge_model: str) -> dict[str, Groups]:
    """Responses by the judge's own family of models, and the rest, where there are both."""
    codes, models = pd.factorize(panel.items["model"], use_na_sentinel=False)
    own = np.array([family(str(model)) == family(judge_model) for model in models], dtype=bool)
    is_own = own[codes[panel.item]]
    if is_own.all() or not is_own.any():
        return {}
    groups = {"own family": np.flatnonzero(is_own), "other families": np.flatnonzero(~is_own)}
    return {"judge_family": groups}


def family(model: str) -> str:
    """Guessed from the name, without its provider: `openai/llama-3` is a Llama."""
    name = model.rpartition("/")[2].casefold()
    return next((key for key, pattern in FAMILIES.items() if re.search(pattern, name)), name)


def score_slices(
    panel: Panel, answers: Answers, ways: dict[str, Groups]
) -> dict[str, dict[str, Slice]]:
    def score(units: Ints) -> Slice:
        paired = against_gold(panel, answers, units)
        invalid = int((answers.label[units] == INVALID).sum())
        return Slice(paired.accuracy(), paired.kappa(), invalid, units)

    return {way: {name: score(u) for name, u in groups.items()} for way, groups in ways.items()}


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
        if by in OF_ENTRIES:
            # Kappa falls with a criterion's own base rate, so it counts only where it is about nil.
            varied = varied and (one.kappa.value or 0) < KAPPA_GAP
        elif not varied and by != "model":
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
