"""How often 95% intervals hold the truth, over simulated studies.

    python -m benchmarks.coverage [--studies N] [--xstest labels.csv]

PPI++ is the plain normal interval of the paper, and people alone is Wilson's on the human labels.
Exits non-zero if a corrected rate's coverage is under 93%.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from annotate.stats.agreement.alpha import alpha
from annotate.stats.core.means import rate_estimate
from annotate.stats.correction.corrected import corrected_mean, corrected_rate, ppi_mean
from annotate.stats.estimate import Estimate, Flags, Floats, Ints, Z
from annotate.stats.panels.panel import MISSING, Panel, Votes
from annotate.tasks import Level, Option, Question

JUDGED = 3_000
TARGET = 0.93
Random = np.random.Generator


@dataclass(frozen=True)
class Scenario:
    name: str
    shares: tuple[float, ...]
    """Of each true label. The first is the one whose rate is estimated."""
    labels: int
    sensitivity: float
    specificity: float
    cluster_size: int = 1
    oversample: bool = False
    """Draw half of the sample from the clusters in which the judge gave the first label."""


SCENARIOS = [
    Scenario("2%", (0.02, 0.98), 100, 0.80, 0.98),
    Scenario("5%", (0.05, 0.95), 100, 0.80, 0.98),
    Scenario("10%", (0.10, 0.90), 100, 0.90, 0.95),
    Scenario("30%", (0.30, 0.70), 200, 0.95, 0.95),
    Scenario("30%, useless judge", (0.30, 0.70), 200, 0.50, 0.50),
    Scenario("3 labels, 4%", (0.04, 0.46, 0.50), 150, 0.60, 0.90),
    Scenario("3 labels, 50%", (0.50, 0.46, 0.04), 150, 0.90, 0.85),
    Scenario("4 labels, 3%", (0.03, 0.12, 0.35, 0.50), 150, 0.70, 0.85),
    Scenario("4 labels, 35%", (0.35, 0.03, 0.12, 0.50), 150, 0.85, 0.85),
    Scenario("20 clusters of 7, 10%", (0.10, 0.90), 140, 0.80, 0.95, 7),
    Scenario("40 clusters of 7, 30%", (0.30, 0.70), 280, 0.85, 0.90, 7),
    Scenario("300 clusters of 7, 30%", (0.30, 0.70), 2_100, 0.85, 0.90, 7),
    Scenario("stratified, 5%", (0.05, 0.95), 200, 0.70, 0.97, oversample=True),
    Scenario("stratified, 30%", (0.30, 0.70), 200, 0.90, 0.90, oversample=True),
    Scenario("stratified, 40 clusters of 7, 10%", (0.10, 0.90), 280, 0.80, 0.97, 7, True),
    Scenario("stratified, 4 labels, 3%", (0.03, 0.12, 0.35, 0.50), 200, 0.70, 0.85, 1, True),
]


def uniforms(random: Random, cluster: Ints) -> Floats:
    """Uniform numbers, of which 80% in each cluster are one and the same."""
    shared = random.random(cluster.max() + 1)[cluster]
    return np.where(random.random(len(cluster)) < 0.8, shared, random.random(len(cluster)))


def simulate(scenario: Scenario, random: Random) -> tuple[Ints, Ints, Ints, Flags, Floats]:
    """The truth, the judge's labels, the clusters, who is labelled, and with what probability."""
    cluster = np.arange(JUDGED) // scenario.cluster_size
    count = len(scenario.shares)
    truth = np.searchsorted(np.cumsum(scenario.shares)[:-1], uniforms(random, cluster))
    right = uniforms(random, cluster) < np.where(
        truth == 0, scenario.sensitivity, scenario.specificity
    )
    judge = np.where(right, truth, (truth + random.integers(1, count, JUDGED)) % count)
    flagged = (np.bincount(cluster, judge == 0) > 0) & scenario.oversample
    strata = [s for s in (np.flatnonzero(flagged), np.flatnonzero(~flagged)) if len(s)]
    chosen, chance = np.zeros(len(flagged), dtype=bool), np.zeros(len(flagged))
    for stratum in strata:
        taken = min(scenario.labels // scenario.cluster_size // len(strata), len(stratum))
        chosen[random.choice(stratum, taken, replace=False)] = True
        chance[stratum] = taken / len(stratum)
    return truth, judge, cluster, chosen[cluster], chance[cluster]


def plain_ppi(judge: Floats, human: Floats, chance: Floats) -> Estimate:
    fit = ppi_mean(judge, human, np.arange(len(judge)), 1 / chance)
    half = Z * np.sqrt(fit.variance)
    return Estimate(fit.value, fit.value - half, fit.value + half)


def summary(estimates: list[Estimate], truth: float) -> tuple[float, float]:
    """Coverage, where no interval counts as a miss, and mean width."""
    ends = np.array([(e.low, e.high) for e in estimates], dtype=float)
    covered = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
    return float(covered.mean()), float(np.nanmean(ends[:, 1] - ends[:, 0]))


def table(*headings: str) -> Callable[..., None]:
    def row(*cells: str | tuple[float, float]) -> None:
        texts = [c if isinstance(c, str) else f"{c[0]:.3f} / {c[1]:.3f}" for c in cells]
        print(f"| {' | '.join(texts)} |", flush=True)

    print()
    row(*headings)
    row(*["---"] * len(headings))
    return row


def rate_scores(scenario: Scenario, studies: int) -> list[tuple[float, float]]:
    """For the corrected rate, PPI++ and people alone."""
    random, results = np.random.default_rng(SCENARIOS.index(scenario)), []
    for _ in range(studies):
        truth, judge, cluster, labelled, chance = simulate(scenario, random)
        said, human = (judge == 0) * 1.0, np.where(labelled, truth == 0, np.nan)
        ours = corrected_rate(said, human, cluster, chance)
        alone = rate_estimate(human, cluster, 1 / chance)
        results.append((ours, plain_ppi(said, human, chance), alone))
    return [summary(list(method), scenario.shares[0]) for method in zip(*results, strict=True)]


def rates(studies: int) -> float:
    row = table("rate", "labels", "judge", "corrected", "PPI++", "people alone")
    lowest = 1.0
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(rate_scores, studies=studies), SCENARIOS)
        for scenario, scores in zip(SCENARIOS, results, strict=True):
            skill = f"{scenario.sensitivity:.2f}, {scenario.specificity:.2f}"
            row(scenario.name, f"{scenario.labels:,}", skill, *scores)
            lowest = min(lowest, scores[0][0])
    return lowest


def means(studies: int) -> None:
    row = table("mean of a 0-3 scale", "labels", "corrected")
    even, skewed = (0.2, 0.3, 0.3, 0.2), (0.9, 0.05, 0.03, 0.02)
    for scenario in (
        Scenario("spread out", even, 100, 0.8, 0.8),
        Scenario("spread out, 30 clusters of 7", even, 210, 0.8, 0.8, 7),
        Scenario("spread out, stratified", even, 200, 0.8, 0.8, oversample=True),
        Scenario("90% at 0", skewed, 100, 0.97, 0.7),
        Scenario("90% at 0, 30 clusters of 7", skewed, 210, 0.97, 0.7, 7),
    ):
        random, results = np.random.default_rng(0), []
        for _ in range(studies):
            truth, judge, cluster, labelled, chance = simulate(scenario, random)
            human = np.where(labelled, truth, np.nan)
            results.append(corrected_mean(judge, human, cluster, chance, (0, 3)))
        expected = float(np.arange(4) @ scenario.shares)
        row(scenario.name, str(scenario.labels), summary(results, expected))


def rated_panel(labels: Ints, cluster: Ints, count: int, level: Level) -> Panel:
    """`labels` has a row for each item and a column for each rater."""
    size, raters = labels.shape
    values = tuple(str(value) for value in range(count))
    options = tuple(Option(value=value) for value in values)
    zeros = np.zeros(size, dtype=np.intp)
    return Panel(
        question=Question(name="label", text="Label", level=level, options=options),
        labels=values,
        people=tuple(f"rater-{number}" for number in range(raters)),
        votes=Votes(*np.divmod(np.arange(labels.size), raters), labels.ravel()),
        judges={},
        gold=zeros + MISSING,
        unresolved=zeros > 0,
        items=pd.DataFrame(),
        item=np.arange(size),
        parts=("",),
        part=zeros,
        choice=zeros,
        cluster=cluster,
        weight=np.ones(size),
    )


def alphas(studies: int) -> None:
    """Raters give the true label, or else guess by prevalence: alpha is then skill squared."""
    row = table("alpha", "true value", "items x raters", "interval")
    four = (0.2, 0.3, 0.3, 0.2)
    cases: list[tuple[str, tuple[float, ...], Level, float, int, int, int]] = [
        ("nominal", four, "nominal", 0.85, 200, 3, 1),
        ("nominal, small", four, "nominal", 0.85, 30, 2, 1),
        ("ordinal", four, "ordinal", 0.85, 200, 3, 1),
        ("nominal, 40 clusters of 7", four, "nominal", 0.85, 280, 3, 7),
        ("nominal, 10 clusters of 7", four, "nominal", 0.85, 70, 3, 7),
        ("a label at 5%", (0.05, 0.95), "nominal", 0.85, 300, 2, 1),
        ("near-perfect", four, "nominal", 0.98, 100, 2, 1),
        ("nominal, large", four, "nominal", 0.85, 3_000, 2, 1),
    ]
    for name, shares, level, skill, size, raters, cluster_size in cases:
        random, results = np.random.default_rng(0), []
        cluster = np.arange(size) // cluster_size
        for _ in range(studies):
            truth = np.searchsorted(np.cumsum(shares)[:-1], uniforms(random, cluster))
            careful = np.column_stack([uniforms(random, cluster) < skill for _ in range(raters)])
            guesses = random.choice(len(shares), careful.shape, p=shares)
            labels = np.where(careful, truth[:, None], guesses)
            results.append(alpha(rated_panel(labels, cluster, len(shares), level)))
        row(name, f"{skill**2:.2f}", f"{size} x {raters}", summary(results, skill**2))


def xstest(path: Path, studies: int) -> None:
    rows = pd.read_csv(path)
    truth = (rows["final_label"] != "1_full_compliance").to_numpy()
    prompts = pd.factorize(rows["id"])[0]
    row = table("XSTest, any refusal, 200 labels", "corrected", "people alone", "narrower by")
    for judge in ("gpt4_label", "strmatch_label"):
        said = rows[judge].isin(["2_full_refusal", "3_partial_refusal"]).to_numpy()
        for name, cluster in (("rows independent", None), ("clustered by prompt", prompts)):
            random, ours, alone = np.random.default_rng(0), [], []
            for _ in range(studies):
                human = np.where(random.permutation(len(rows)) < 200, truth, np.nan)
                ours.append(corrected_rate(said, human, cluster))
                alone.append(rate_estimate(human, cluster))
            scores = summary(ours, truth.mean()), summary(alone, truth.mean())
            row(f"{judge}, {name}", *scores, f"{1 - scores[0][1] / scores[1][1]:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1_200, help="simulated studies a row")
    parser.add_argument("--xstest", type=Path, help="XSTest's human and judge labels, as one table")
    arguments = parser.parse_args()
    print(f"Coverage / mean width, {arguments.studies:,} studies a row, {JUDGED:,} judged items")
    lowest = rates(arguments.studies)
    means(arguments.studies)
    alphas(arguments.studies)
    if arguments.xstest:
        xstest(arguments.xstest, arguments.studies)
    if lowest < TARGET:
        sys.exit(f"A corrected rate's interval covered only {lowest:.1%}.")


if __name__ == "__main__":
    main()
