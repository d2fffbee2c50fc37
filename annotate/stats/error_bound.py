"""How many of a judge's answers can stand, with an exact bound on those that are wrong.

The items are ranked, surest first, and a simple random sample of them is labelled. The judge keeps
the items before the sample's (c + 1)th error. More than B of those are wrong only if at most c of
the first B + 1 + c errors were sampled, and that chance is hypergeometric whatever the judge does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # It loads `stats` and `optimize`, which are slow to import, on first use.
from scipy import special

from annotate.stats.estimate import Flags, Floats, Ints

RISK, FIRST_RISK = 0.05, 0.045
SCENARIOS, GRID = 64, 200


def risk_of(earlier_audits: int) -> float:
    """Share the 5% among a question's audits, so that trying again cannot beat the bound."""
    return FIRST_RISK if earlier_audits == 0 else (RISK - FIRST_RISK) / 2**earlier_audits


def allowed_errors(items: int, budget: int, sizes: Ints, risk: float) -> Ints:
    """For each size of sample, the most errors that it may show among the kept items, or -1."""
    most = np.maximum(np.minimum(sizes, items - budget - 1) + 1, 0)

    def is_too_many(errors: Ints) -> Flags:
        return _failure(items, budget, errors, sizes) > risk

    return _first(is_too_many, most) - 1


def kept_until(sampled: Flags, wrong: Flags, allowed: int, budget: int) -> int:
    """How far down the ranking the judge's answers stand. `wrong` matters only where `sampled`."""
    errors, others = np.flatnonzero(sampled & wrong), np.flatnonzero(~sampled)
    by_audit = 0 if allowed < 0 else errors[allowed] if allowed < len(errors) else len(sampled)
    # As many as the budget can stand even if all of them are wrong.
    return int(max(by_audit, others[budget] if budget < len(others) else len(sampled)))


def _failure(items: int, budget: int, errors: Ints, sizes: Ints) -> Floats:
    chance = scipy.stats.hypergeom.cdf(errors, items, np.minimum(budget + 1 + errors, items), sizes)
    return np.asarray(chance)


def _first(holds: Callable[[Ints], Flags], end: Ints) -> Ints:
    """For each entry, the least whole number below `end` from which `holds` is true, or `end`."""
    low, high = np.zeros_like(end), end.copy()
    while (is_open := low < high).any():
        middle = (low + high) // 2
        found = holds(middle)
        low, high = np.where(is_open & ~found, middle + 1, low), np.where(found, middle, high)
    return low


@dataclass(frozen=True)
class ErrorCurve:
    """Plausible chances of an error along the ranking. It plans work, and no bound rests on it."""

    coefficients: Floats
    """An intercept and a slope for each scenario."""

    @classmethod
    def fitted(cls, place: Floats, wrong: Floats, weight: float = 1) -> "ErrorCurve":
        """Fit a logistic curve to labelled items, whose `place` in the ranking is from 0 to 1."""
        features, prior, firmness = _features(place), np.array([-2, 0.7]), np.array([0.2, 1])

        def loss(b: Floats) -> tuple[float, Floats]:
            odds, off = features @ b, b - prior
            value = weight * (np.logaddexp(0, odds) - wrong * odds).sum() + firmness @ off**2 / 2
            return value, weight * features.T @ (special.expit(odds) - wrong) + firmness * off

        best = scipy.optimize.minimize(loss, prior, jac=True).x
        chance = special.expit(features @ best)
        curvature = weight * (features.T * chance * (1 - chance)) @ features + np.diag(firmness)
        random = np.random.default_rng(0)
        return cls(random.multivariate_normal(best, np.linalg.inv(curvature), SCENARIOS))

    def errors(self, places: Floats) -> Floats:
        """In each scenario, the errors expected up to each of GRID + 1 points along `places`."""
        middles = places[((np.arange(GRID) + 0.5) / GRID * len(places)).astype(int)]
        chances = special.expit(self.coefficients @ _features(middles).T)
        return np.pad(np.cumsum(chances, axis=1), ((0, 0), (1, 0))) * len(places) / GRID


def _features(place: Floats) -> Floats:
    return np.column_stack([np.ones(len(place)), special.logit(np.clip(place, 0.01, 0.99))])


@dataclass(frozen=True)
class AuditPlan:
    size: int
    allowed: tuple[int, ...]
    """For each budget, as `allowed_errors` gives it."""
    kept: int
    """About how many items the judge will keep."""


def plan_audit(places: Floats, budgets: Sequence[tuple[int, ErrorCurve]], risk: float) -> AuditPlan:
    """Choose the size of sample that is expected to leave the most of these items to the judge.

    Each budget is a number of errors of one kind that may remain, and they share the risk.
    """
    items, risk = len(places), risk / len(budgets)
    if items <= min(budget for budget, _ in budgets):
        return AuditPlan(0, (-1,) * len(budgets), items)
    sizes = np.unique(np.concatenate([[0], *(_sizes(items, b, risk) for b, _ in budgets)]))
    share, luck = sizes / items, (np.arange(SCENARIOS) + 0.5) / SCENARIOS
    allowed = [allowed_errors(items, budget, sizes, risk) for budget, _ in budgets]
    kept = np.full((SCENARIOS, len(sizes)), np.inf)
    for (budget, curve), most in zip(budgets, allowed, strict=True):
        # The errors passed on the way to the one that ends the kept items.
        passed = special.gammaincinv(np.maximum(most, 0) + 1, luck[:, None]) / (share + 1e-9)
        points = np.linspace(0, items, GRID + 1)
        reach = np.array([*map(np.interp, passed, curve.errors(places), [points] * SCENARIOS)])
        kept = np.minimum(kept, np.maximum(reach * (most >= 0) * (1 - share), budget))
    expected = np.minimum(kept, items - sizes).mean(axis=0)
    best = int(expected.argmax())
    return AuditPlan(int(sizes[best]), tuple(int(a[best]) for a in allowed), int(expected[best]))


def _sizes(items: int, budget: int, risk: float) -> Ints:
    """The smallest sample that allows each of some numbers of errors."""
    errors = np.unique(np.geomspace(1, budget + 2, 24).astype(np.intp) - 1)
    errors = errors[budget + 1 + errors <= items]
    return _first(lambda n: _failure(items, budget, errors, n) <= risk, np.full_like(errors, items))
