"""From a metric's value on each unit to one figure with its interval."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from annotate.metrics.model import Observed, Units
from annotate.stats.core.means import EVERY, NO_VARIANCE
from annotate.stats.correction.estimators import (
    JudgeTraits,
    Measured,
    Rows,
    Truth,
    by_judge,
    by_people,
    corrected,
    corrected_part,
    where_covered,
)
from annotate.stats.estimate import Estimate, Flags, Floats, Ints
from annotate.stats.sampling.population import Population


@dataclass(frozen=True)
class MetricFigure:
    estimate: Estimate
    unit: str
    """What its `n` and `left_out` count, such as sets or turns."""
    left_out: int = 0
    """Units that lack a rating which the metric needs."""
    undetermined: int = 0
    """For a metric over only some units: those of `left_out` that may not be among them."""
    measured: Measured | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, estimate: Estimate, units: Units, left_out: int = 0) -> Self:
        def in_units(found: Estimate) -> Estimate:
            part = found.covered and in_units(found.covered)
            return replace(found, n=found.n // units.rows_each, covered=part)

        return cls(in_units(estimate), units.noun, left_out // units.rows_each)

    def to_json(self) -> dict[str, Any]:
        counts = {"unit": self.unit, "left_out": self.left_out}
        unknown = {"undetermined": self.undetermined} if self.undetermined else {}
        return self.estimate.to_json() | counts | unknown


@dataclass(frozen=True)
class Part:
    """Some of a metric's units, such as one model's."""

    rows: Ints
    possible: Ints
    """Those of `rows` that could have a value at all: a set without paraphrases has no flips."""
    is_possible: Flags | slice
    population: Population
    """Of `possible`."""


def gold_figure(observed: Observed, truth: Truth, part: Part) -> MetricFigure:
    """`observed` is by the settled answers alone, and `truth` is of the possible units."""
    rated = np.zeros(len(part.rows), dtype=bool)
    rated[part.is_possible] = ~np.isnan(truth.value)
    empty = observed.never if rated.any() and observed.never else _unrated(observed)
    found = by_people(truth, part.population, observed.metric.bounds, empty)
    return _figure(found, observed, part, rated)


def judge_figure(judged: Observed, part: Part) -> MetricFigure:
    rated = judged.rated[part.rows]
    values = judged.values[part.possible]
    if judged.given is not None:
        values = np.where(judged.given[part.possible] == 1, values, np.nan)
    empty = judged.never if rated.any() else _unrated(judged)
    found = by_judge(values, part.population, judged.metric.bounds, empty)
    return _figure(found, judged, part, rated)


def judge_corrected(
    judged: Observed, truth: Truth, part: Part, limits: JudgeTraits, expected: Floats | None = None
) -> MetricFigure:
    """What people would find on all units, whether the judge answered them or not.

    `expected` is `total_and_applies` under the judge's probabilities, where it has some.
    """
    rated, noun = judged.rated[part.rows], judged.units.noun
    if not rated.any() and not limits.obstacle:
        return judge_figure(judged, part)
    total, applies = (
        total_and_applies(judged, part.possible) if expected is None else expected[:, part.possible]
    )
    limits = replace(limits, probabilities=expected is not None)
    population = part.population
    bounds = None if judged.metric.rate else judged.metric.bounds
    empty = f"People have fully labelled none of the {noun} that this judge rated."
    if truth.applies is None:
        return _figure(
            corrected(total, truth, population, limits, bounds, empty), judged, part, rated
        )
    counted = truth.applies

    def share(rows: Rows, covered: Population) -> Measured:
        # Which units count is itself the judge's opinion, so both sides of the share are corrected.
        human = (truth.value * counted)[rows]
        yes, no = (total[rows], human), ((applies - total)[rows], counted[rows] - human)
        top, rest = (
            corrected_part(judge, Truth(people), covered, limits, bounds, empty)
            for judge, people in (yes, no)
        )
        none = f"Among the {noun} that people labelled, this applies to none."
        people = by_people(truth.take(rows), covered, judged.metric.bounds, none)
        if top.estimate.value is None or rest.estimate.value is None:
            return top if top.estimate.value is None else rest
        if people.estimate.value is None or covered.labelled.all():
            return people
        found = _share(top.estimate, rest.estimate, _correlation(yes, no))
        found = replace(found, n=people.estimate.n, scope=top.estimate.scope)
        if found.value is None:
            return Measured(found)
        whole = top.estimate.value + rest.estimate.value
        errors = (top.errors * (1 - found.value) - rest.errors * found.value) / whole
        drawn = None
        if top.drawn and rest.drawn:
            own = top.drawn.errors * (1 - found.value) - rest.drawn.errors * found.value
            drawn = replace(top.drawn, errors=own / whole)
        return Measured(found, top.item, errors, drawn=drawn)

    return _figure(where_covered(population, share), judged, part, rated)


def _unrated(observed: Observed) -> str:
    return observed.unrated or f"None of the {observed.units.noun} has the ratings that this needs."


def _figure(found: Measured, observed: Observed, part: Part, rated: Flags) -> MetricFigure:
    units = observed.units
    if not len(rated):
        return MetricFigure.of(
            Estimate.undefined(units.lacking or f"There are no {units.noun}."), units
        )
    figure = MetricFigure.of(found.estimate, units, len(rated) - int(np.count_nonzero(rated)))
    undetermined = 0
    if observed.given is not None and not rated.all():
        undetermined = int(np.count_nonzero(~rated & (observed.given[part.rows] != 1)))
    kept = replace(found, estimate=figure.estimate)
    return replace(figure, undetermined=undetermined, measured=kept)


def total_and_applies(observed: Observed, rows: Rows = EVERY) -> tuple[Floats, Floats]:
    """The value where the metric applies, else 0, and whether it does. NaN where unrated."""
    values, blank = observed.values[rows], ~observed.rated[rows]
    applies = np.ones(len(values)) if observed.given is None else (observed.given[rows] == 1) * 1.0
    total = values if observed.given is None else np.where(applies > 0, values, 0)
    if observed.given is not None:
        total[blank] = np.nan
    applies[blank] = np.nan
    return total, applies


def _share(yes: Estimate, no: Estimate, correlation: float) -> Estimate:
    """yes / (yes + no), with limits recovered from those of its two parts (the MOVER method).

    The limit t solves "the lower limit of (1 - t) yes - t no is 0", a quadratic in t's odds.
    """
    if yes.value is None or no.value is None:
        return Estimate.undefined(yes.reason or no.reason)
    if yes.value + no.value == 0:
        return Estimate.undefined("After correction, this applies to nothing.")
    value = yes.value / (yes.value + no.value)
    if yes.low is None or yes.high is None or no.low is None or no.high is None:
        return Estimate(value, reason=yes.reason or no.reason)

    def lower_limit(top: float, top_low: float, rest: float, rest_high: float) -> float:
        cross = top * rest - correlation * (top - top_low) * (rest_high - rest)
        constant = top_low * (2 * top - top_low)
        if constant <= 0:
            return 0.0
        root = math.sqrt(max(cross**2 - constant * rest_high * (2 * rest - rest_high), 0))
        return constant / (constant + cross + root)

    low = lower_limit(yes.value, yes.low, no.value, no.high)
    high = 1 - lower_limit(no.value, no.low, yes.value, yes.high)
    return Estimate(value, min(low, value), max(high, value))


def _correlation(yes: tuple[Floats, Floats], no: tuple[Floats, Floats]) -> float:
    """Of the two corrected parts, each given as (judge's values, people's values).

    Their errors come from the units and from the judge's mistakes. The more negative correlation
    of the two gives the wider interval, and -1 stands in where there is nothing to go by.
    """
    labelled = np.flatnonzero(~np.isnan(yes[1]))
    truths = [truth[labelled] for _, truth in (yes, no)]
    mistakes = [truth[labelled] - np.nan_to_num(judge[labelled]) for judge, truth in (yes, no)]
    found = [
        float(np.corrcoef(first, second)[0, 1])
        for first, second in (truths, mistakes)
        if min(first.var(), second.var()) > NO_VARIANCE
    ]
    return min(*found, 0) if found else -1
