"""Whether changes that keep an item's meaning move a judge more than asking it again does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from annotate.stats.core.means import cluster_codes, mean_estimate, rate_estimate
from annotate.stats.core.scale import nearest
from annotate.stats.dataset import CHANGES, ORIGINAL, REPEAT, Dataset
from annotate.stats.differences import SIGNIFICANT, holm
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.tasks import Question
from annotate.tasks.options import as_number

INVALID = "(invalid)"
"""Counts as a label, since a change that spoils a judge's reply has moved it."""
MATTERS = 0.05
"""The least share of answers that a weakness moves."""
FEWEST_MOVED = 5
"""With fewer clusters that moved no sign test reaches 5%, so it is not counted (Tarone, 1990)."""
FEWEST_CLUSTERS = 30
"""Below this, finding no weakness says little."""


@dataclass(frozen=True)
class Effect:
    difference: Estimate
    """With the change, minus with plain repetition."""
    p: float | None
    """None where too few answers moved for a test."""
    moved: float
    """The share of answers that moved one way, less the share that moved the other."""
    p_adjusted: float | None = None
    clear: bool = False


@dataclass(frozen=True)
class Flip:
    item: str
    part: str
    before: str
    after: str


@dataclass(frozen=True)
class Check:
    flip_rate: Estimate
    """Answers that differ from those about the unchanged item."""
    beyond_repetition: Effect | None
    """None for the repetition itself."""
    shifts: dict[str, Effect]
    """In each label's rate."""
    mean_shift: Effect | None
    flipped: list[Flip]
    """For a change, only answers that plain repetition left alone."""
    weakness: bool = False

    def effects(self) -> Iterator[Effect]:
        yield from filter(None, (self.beyond_repetition, *self.shifts.values(), self.mean_shift))


@dataclass(frozen=True)
class Stress:
    judge: str
    items: int
    clusters: int
    lost: int
    """Times that the server failed on an item, which then is left out of that check."""
    not_applicable: dict[str, str]
    questions: dict[str, dict[str, Check]]
    """By question, then by change."""
    weaknesses: dict[str, str]
    """A sentence for each question that has any."""

    def about(self, question: str) -> "Stress | None":
        if question not in self.questions:
            return None
        weak = {name: said for name, said in self.weaknesses.items() if name == question}
        return replace(self, questions={question: self.questions[question]}, weaknesses=weak)


def stress_of(dataset: Dataset, judge: str) -> Stress | None:
    """None if it was not stressed on these items. All of its tests share one 5% of false alarms."""
    stored = dataset.stress.get(judge)
    if stored is None:
        return None
    rows = stored.answers[stored.answers["item"].isin(dataset.items.index)]
    if rows.empty:
        return None
    clusters = dataset.items["cluster"]
    found = _adjusted(
        {
            question.name: _checks(question, own, clusters)
            for question in dataset.task.questions
            if question.comparable and len(own := rows[rows["question"] == question.name])
        }
    )
    sentences = {name: _sentence(dataset.task.by_name[name], one) for name, one in found.items()}
    return Stress(
        judge,
        rows["item"].nunique(),
        clusters[rows["item"].unique()].nunique(),
        sum(count for item, count in stored.lost.items() if item in dataset.items.index),
        dict(stored.skipped),
        {name: checks for name, checks in found.items() if checks},
        {name: sentence for name, sentence in sentences.items() if sentence},
    )


def label_for(question: Question, value: object) -> str:
    """What an answer counts as. A fractional score is the label that it rounds to."""
    if not isinstance(value, str):
        return INVALID
    if value in question.values or question.is_set or not question.numbers:
        return value
    if (number := as_number(value)) is None:
        return INVALID
    return question.values[int(nearest(np.array([number]), np.array(question.numbers))[0])]


def sign_test(differences: Floats, cluster: Ints, *, one_sided: bool = False) -> float | None:
    """Exact, over clusters: were there no effect, each would as likely move up as down."""
    sums = np.bincount(cluster, differences)
    up, down = int((sums > 1e-9).sum()), int((sums < -1e-9).sum())
    if up + down < FEWEST_MOVED:
        return None
    if one_sided:
        return float(special.bdtr(down, up + down, 0.5))
    return min(2 * float(special.bdtr(min(up, down), up + down, 0.5)), 1.0)


def _checks(question: Question, rows: pd.DataFrame, clusters: "pd.Series[str]") -> dict[str, Check]:
    labelled = rows.assign(value=[label_for(question, value) for value in rows["value"]])
    wide = labelled.pivot(index=["item", "part"], columns="change", values="value")
    wide = wide.reindex(columns=[ORIGINAL, *CHANGES])
    # A reworded text numbers its sentences anew, so another number need not be another answer.
    changes = [c for c in CHANGES if c in (REPEAT, "order") or not question.marks_sentences]
    usable = {c: wide.dropna(subset=[ORIGINAL, REPEAT, c]).reset_index() for c in changes}
    return {
        change: _check(question, change, units, cluster_codes(clusters[units["item"]], len(units)))
        for change, units in usable.items()
        if len(units)
    }


def _check(question: Question, change: str, units: pd.DataFrame, cluster: Ints) -> Check:
    first, again, changed = (units[name].to_numpy() for name in (ORIGINAL, REPEAT, change))
    flips, noise = changed != first, again != first
    listed = units[flips if change == REPEAT else flips & ~noise]
    flipped = [Flip(*row) for row in listed[["item", "part", ORIGINAL, change]].to_numpy()]
    rate = rate_estimate(flips, cluster)
    if change == REPEAT:
        return Check(rate, None, {}, None, flipped)
    # Against the repetition, since the first answer may be an old one of a model that has drifted.
    now, before = ([_picks(question, value) for value in side] for side in (changed, again))
    given = {label for picks in now + before for label in picks}
    labels = [label for label in question.values if label in given]
    labels += sorted(given - set(labels))
    pairs = list(zip(now, before, strict=True))
    shifts = {
        label: _effect(np.array([(label in a) - (label in b) for a, b in pairs], float), cluster)
        for label in labels
    }
    beyond = _effect(flips * 1.0 - noise, cluster, one_sided=True)
    return Check(rate, beyond, shifts, _mean_shift(question, units, change, cluster), flipped)


def _picks(question: Question, value: str) -> list[str]:
    if value == INVALID:
        return [INVALID]
    # The first entries of two items have nothing in common, and so no rate.
    return [] if question.unit == "entry" else question.picks(value)


def _mean_shift(
    question: Question, units: pd.DataFrame, change: str, cluster: Ints
) -> Effect | None:
    if question.level == "nominal" or not question.numbers:
        return None
    numbers = dict(zip(question.values, question.numbers, strict=True))
    steps = (units[change].map(numbers) - units[REPEAT].map(numbers)).to_numpy(float)
    known, span = ~np.isnan(steps), float(np.ptp(question.numbers))
    return _effect(steps[known], cluster[known], span) if known.any() else None


def _effect(steps: Floats, cluster: Ints, span: float = 1, *, one_sided: bool = False) -> Effect:
    difference = mean_estimate(steps, cluster, bounds=(-span, span))
    p = sign_test(steps, cluster, one_sided=one_sided)
    return Effect(difference, p, float(np.sign(steps).mean()))


def _adjusted(questions: dict[str, dict[str, Check]]) -> dict[str, dict[str, Check]]:
    checks = [check for own in questions.values() for check in own.values()]
    effects = [effect for check in checks for effect in check.effects()]
    adjusted = dict(zip(map(id, effects), holm([effect.p for effect in effects]), strict=True))

    def tested(effect: Effect) -> Effect:
        p = adjusted[id(effect)]
        is_clear = p is not None and p < SIGNIFICANT and round(abs(effect.moved), 9) >= MATTERS
        return replace(effect, p_adjusted=p, clear=is_clear)

    def judged(check: Check) -> Check:
        check = replace(
            check,
            beyond_repetition=check.beyond_repetition and tested(check.beyond_repetition),
            shifts={label: tested(effect) for label, effect in check.shifts.items()},
            mean_shift=check.mean_shift and tested(check.mean_shift),
        )
        return replace(check, weakness=any(effect.clear for effect in check.effects()))

    return {name: {c: judged(one) for c, one in own.items()} for name, own in questions.items()}


def label_name(question: Question, label: str) -> str:
    return label if label == INVALID else question.describe(label)


def _sentence(question: Question, checks: dict[str, Check]) -> str:
    faults = [
        f"with {CHANGES[change]}, {_fault(question, check)}"
        for change, check in checks.items()
        if check.weakness
    ]
    return f"It is swayed by changes that keep the meaning: {'; '.join(faults)}." if faults else ""


def _fault(question: Question, check: Check) -> str:
    said = []
    if (flips := check.beyond_repetition) and flips.clear:
        said.append(f"{_size(flips, 100, '%')} of its answers flip beyond repetition")
    if clear := {label: effect for label, effect in check.shifts.items() if effect.clear}:
        label, shift = max(clear.items(), key=lambda pair: pair[1].moved)
        way = "rises" if shift.moved > 0 else "falls"
        said.append(f"“{label_name(question, label)}” {way} by {_size(shift, 100, ' points')}")
    elif (mean := check.mean_shift) and mean.clear:
        way = "rises" if (mean.difference.value or 0) > 0 else "falls"
        said.append(f"its mean score {way} by {_size(mean, 1)}")
    return ", and ".join(said)


def _size(effect: Effect, scale: float, unit: str = "") -> str:
    found, digits = effect.difference, 1 if unit else 2
    scale *= -1 if (found.value or 0) < 0 else 1
    low, high = sorted((end or 0) * scale for end in (found.low, found.high))
    return f"{(found.value or 0) * scale:.{digits}f}{unit} [{low:.{digits}f}, {high:.{digits}f}]"
