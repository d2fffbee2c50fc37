"""Comparisons of two texts: the models' strengths, and raters' biases for a side or a length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy
from scipy import special

from annotate.stats.core.means import ONE_CLUSTER, mean_estimate, renumber, student
from annotate.stats.correction.estimators import Measured
from annotate.stats.dataset import Dataset, PairFacts
from annotate.stats.estimate import Estimate, Floats, Ints, Z
from annotate.tasks.questions.pair import OTHER, A, B

NO_SIDES = "No preference has its side recorded, and imported ratings never do."
NO_LENGTHS = "No preference is between two texts of different length."
NO_ORDERS = "No pair has a valid answer in both orders."
NO_PEOPLE = "People have labelled no pair of different lengths that this judge answered."
MOST_STEPS = 50
FURTHEST = 12
"""A gap in log-odds between two opponents that no study could tell from an infinite one."""
APART = "The models fall into groups that were never compared, so they share no scale."
ONE_SIDED = "Some models won or lost every pair against the others, so no strength is finite."


@dataclass(frozen=True)
class PairBias:
    first: Estimate
    """The share of preferences, without ties, for the text shown first. A half is no bias."""
    longer: Estimate
    """The share of preferences for the longer text, which may also be the better one."""


@dataclass(frozen=True)
class JudgeBias(PairBias):
    consistent: Estimate
    """The share of pairs with the same answer in both orders."""
    longer_than_people: Estimate
    """The longer text's win rate by this judge, less that by people on the same pairs."""


@dataclass(frozen=True)
class Biases:
    people: PairBias
    judges: dict[str, JudgeBias]
    persons: dict[str, PairBias]


def biases(dataset: Dataset, question: str) -> Biases:
    facts, ratings = dataset.pairs or PairFacts(), dataset.ratings
    ratings = ratings[ratings["question"] == question]
    sides = facts.sides.merge(ratings[["item", "question", "rater", "kind"]])
    longer = np.sign(facts.a_longer_by.reindex(ratings["item"]).to_numpy(dtype=float))
    lead = ratings["value"].map({A: 1.0, B: -1.0}).fillna(0).to_numpy(dtype=float)
    usable = ratings["value"].notna().to_numpy() & (np.abs(longer) == 1)
    scores = ratings.assign(score=(1 + lead * longer) / 2)[usable]
    by_people = scores[scores["kind"] != "judge"].groupby("item")["score"].mean()

    def share(rows: pd.DataFrame, values: "pd.Series[bool]", empty: str) -> Estimate:
        return mean_estimate(values, dataset.items["cluster"].reindex(rows["item"]), empty=empty)

    def bias(shown: pd.DataFrame, scored: pd.DataFrame) -> PairBias:
        shown, scored = shown[shown["value"].isin(OTHER)], scored[scored["score"] != 0.5]
        return PairBias(
            share(shown, shown["value"] == shown["first"], NO_SIDES),
            share(scored, scored["score"] == 1, NO_LENGTHS),
        )

    def judge_bias(shown: pd.DataFrame, scored: pd.DataFrame) -> JudgeBias:
        orders = shown.groupby(["item", "voter"])["value"].agg(["count", "nunique"]).reset_index()
        orders = orders[orders["count"] == 2]
        gaps = (scored.set_index("item")["score"] - by_people).dropna()
        items = dataset.items.loc[gaps.index]
        weights = 1 / items["probability"].where(items["probability"] > 0).fillna(1)
        return JudgeBias(
            **vars(bias(shown, scored)),
            consistent=share(orders, orders["nunique"] == 1, NO_ORDERS),
            longer_than_people=mean_estimate(
                gaps, items["cluster"], weights, (-1, 1), empty=NO_PEOPLE
            ),
        )

    def each(kind: str) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
        shown, scored = (dict(iter(rows.groupby("rater"))) for rows in (sides, scores))
        names = sorted(ratings.loc[ratings["kind"] == kind, "rater"].unique())
        return {name: (shown.get(name, sides[:0]), scored.get(name, scores[:0])) for name in names}

    return Biases(
        bias(sides[sides["kind"] == "human"], scores[scores["kind"] == "human"]),
        {name: judge_bias(*own) for name, own in each("judge").items()},
        {name: bias(*own) for name, own in each("human").items()},
    )


def strengths(
    a_wins: Measured, sides: Ints, cluster: Ints, win_rates: Sequence[Estimate]
) -> list[Measured]:
    """Each model's strength in log-odds, with a mean of 0, and a sandwich interval over clusters.

    `a_wins` is side a's mean score over all pairs. `sides` has each item's two models, as positions
    in `win_rates`, which come from the same source.
    """
    whole = a_wins.estimate
    if whole.value is None:
        return [Measured(Estimate.undefined(whole.reason, own.n)) for own in win_rates]
    outcome, weight = _outcomes(a_wins, whole.value)
    has_rate = np.array([own.value is not None for own in win_rates])
    rows = has_rate[sides[a_wins.item]].all(axis=1)
    item, outcome, weight = a_wins.item[rows], outcome[rows], weight[rows]
    models, codes = np.unique(sides[item], return_inverse=True)
    found = [Measured(Estimate.undefined(own.reason or APART, own.n)) for own in win_rates]
    if not len(item):
        return found
    signs = np.tile([1.0, -1.0], len(item))
    design = scipy.sparse.csr_array((signs, (np.arange(len(item)).repeat(2), codes.ravel())))
    is_joined = scipy.sparse.csgraph.connected_components(design.T @ design, directed=False)[0] == 1
    fit = _fit(design, outcome, weight) if is_joined else None
    if fit is None:
        reason = ONE_SIDED if is_joined else APART
        return [Measured(Estimate.undefined(own.reason or reason, own.n)) for own in win_rates]

    strength, chance, information = fit
    influence = (design @ _inverse(information)) * (weight * (outcome - chance))[:, None]
    group, played = renumber(cluster[item]), abs(design).T @ weight
    clusters, count = int(group.max()) + 1, len(models)
    scope = whole.scope or ("without models that lack labels" if count < len(win_rates) else "")
    for at, model in enumerate(models):
        own, errors = win_rates[model], influence[:, at]
        estimate = Estimate(strength[at], n=own.n, reason=own.reason or ONE_CLUSTER, scope=scope)
        if own.width is not None and clusters > 1:
            sums = np.bincount(group, errors)
            seen = np.sqrt(sums @ sums * clusters / (clusters - 1)) * student(clusters) / Z
            # A few labels can agree by luck. The win rate's interval allows for that already.
            least = own.width / (2 * Z) * played[at] / information[at, at] * (count - 1) / count
            half = Z * max(seen, least)
            estimate = replace(
                estimate, low=strength[at] - half, high=strength[at] + half, reason=""
            )
        found[model] = Measured(estimate, item, errors)
    return found


def _outcomes(measured: Measured, mean: float) -> tuple[Floats, Floats]:
    """Each pair's score for side a, and its weight.

    Corrected, it is what the judge's answer predicts, plus the weighted error where people gave a
    label. That can lie outside 0 to 1, but its sum over any model's pairs is unbiased.
    """
    size = len(measured.errors)
    weight = np.full(size, 1 / size) if measured.shares is None else measured.shares
    return mean + measured.errors / weight, weight


def _fit(
    design: "scipy.sparse.csr_array", outcome: Floats, weight: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """By Newton's method: the strengths, side a's chances and the information. None if infinite."""
    strength = np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        chance = special.expit(design @ strength)
        information = (
            design.T @ design.multiply((weight * chance * (1 - chance))[:, None])
        ).toarray()
        step = _inverse(information) @ (design.T @ (weight * (outcome - chance)))
        if np.abs(step).max() < 1e-9:
            return strength - strength.mean(), chance, information
        strength = strength + step / max(np.abs(step).max(), 1)
        if np.abs(design @ strength).max() > FURTHEST:
            break
    return None


def _inverse(information: Floats) -> Floats:
    """For changes that keep the mean. Pairs tell nothing of that, so the matrix alone has none."""
    return np.linalg.inv(information + information.diagonal().mean() / len(information))
