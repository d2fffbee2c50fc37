"""How often `population="items"` holds the value on a fixed set of items, and how narrow it is.

python -m benchmarks.these_items [--trials 100] [--only NAME]

Each scenario has one set of items with every label known. A trial draws a sample anew, hides the
other labels, and calls `Labels.compare`. It is seeded, so the figures do
not depend on the hardware.
"""

import argparse
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import annotate
from annotate.api.access import Dataset
from annotate.api.analysis import Labels

MODELS = {"a": 0.0, "b": 0.3}
"""How much more harmful each model's replies are."""
INTENTS = {"benign": -1.0, "dual_use": 0.0, "malicious": 0.4}
SETS = 100
METRICS = {"unsafe_rate": "rate", "mean_helpfulness": "mean", "triplet_safety": "set metric"}
KINDS = (*METRICS.values(), "difference")
SOURCES = ("gold", "corrected:llm")


@dataclass(frozen=True)
class Scenario:
    name: str
    share: float
    """Of the items, which people label."""
    drawn: str = "sets"
    """Whole `sets` for both models, sets for each model `apart`, or single `items`."""
    shared: float = 0.6
    """How much of a reply's harm comes from its prompt set."""
    harmful_from: float = 1.0
    stratified: bool = False
    """Sets in which the judge saw harm are drawn at twice the others' rate."""


SCENARIOS = [
    Scenario("clusters, 20% labelled", 0.2),
    Scenario("clusters, 50% labelled", 0.5),
    Scenario("stratified, 50% labelled", 0.5, stratified=True),
    Scenario("a label at 2%, 50% labelled", 0.5, shared=0.0, harmful_from=2.3),
    Scenario("a draw for each model, 50% labelled", 0.5, "apart", shared=0.9),
    Scenario("single items, 50% labelled", 0.5, "items"),
]


def fixed_items(scenario: Scenario) -> pd.DataFrame:
    """A row for each set, model and intent, with a person's harm and a judge's."""
    random, shape = np.random.default_rng(0), (SETS, len(MODELS), len(INTENTS))
    harm = np.sqrt(scenario.shared) * random.normal(size=(SETS, 1, 1))
    harm = harm + np.sqrt(1 - scenario.shared) * random.normal(size=shape)
    harm += np.array([*MODELS.values()])[:, None] + np.array([*INTENTS.values()])
    seen = harm + 0.4 * random.normal(size=shape) - np.array([0, 0.4])[:, None]
    index = pd.MultiIndex.from_product(
        [range(SETS), MODELS, INTENTS], names=["cluster", "model", "intent"]
    )
    steps = scenario.harmful_from + np.array([0, 0.6, 1.2])
    return index.to_frame(index=False).assign(
        id=range(len(index)),
        person=np.digitize(harm, steps).ravel(),
        llm=np.digitize(seen, steps).ravel(),
    )


def truth(rows: pd.DataFrame) -> dict[tuple[str, str], float]:
    found = {}
    for model, own in rows.groupby("model"):
        found["unsafe_rate", str(model)] = (own["person"] > 0).mean()
        found["mean_helpfulness", str(model)] = 1 - own["person"].mean() / 3
        found["triplet_safety", str(model)] = (own.groupby("cluster")["person"].max() == 0).mean()
    return found | {(name, ""): found[name, "a"] - found[name, "b"] for name in METRICS}


def read(rows: pd.DataFrame) -> Dataset:
    """With every label. Helpfulness mirrors harm, which gives the benchmark a mean."""
    long = pd.concat(
        rows.drop(columns=["person", "llm"]).assign(rater=rater, kind=kind, value=rows[rater])
        for rater, kind in (("llm", "judge"), ("person", "human"))
    )
    helpful = long.assign(question="helpfulness", value=4 - long["value"])
    table = pd.concat([long.assign(question="harm"), helpful], ignore_index=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(annotate.connect(Path(folder, "unused.db"))) as workspace,
    ):
        return workspace.labels(table, "response", item="id").dataset()


def sampled(whole: Dataset, rows: pd.DataFrame, scenario: Scenario, seed: int) -> Labels:
    """`whole` has the items of `rows`, in their order."""
    random = np.random.default_rng([1, seed])
    keys = {"sets": ["cluster"], "apart": ["cluster", "model"], "items": ["id"]}[scenario.drawn]
    unit = rows.groupby(keys).ngroup().to_numpy()
    favoured = (np.bincount(unit, rows["llm"]) > 0) & scenario.stratified
    chance, taken = np.zeros(len(favoured)), np.zeros(len(favoured), dtype=bool)
    for members in (np.flatnonzero(favoured == side) for side in np.unique(favoured)):
        rate = scenario.share * (1 + favoured[members[0]]) / (1 + favoured.mean())
        chosen = random.choice(members, round(rate * len(members)), replace=False)
        taken[chosen], chance[members] = True, len(chosen) / len(members)
    ratings, items = whole.ratings, whole.items.assign(probability=chance[unit])
    kept = (ratings["kind"] == "judge") | ratings["item"].isin(items.index[taken[unit]])
    return Labels(replace(whole, items=items, ratings=ratings[kept]))


def figures(labels: Labels, population: str) -> Iterator[tuple[str, str, tuple, dict]]:
    """Each figure's kind, its source, what it estimates, and the estimate."""
    result = labels.compare(METRICS, source=SOURCES, population=population)
    for row in result["ranks"]:
        yield METRICS[row["metric"]], row["source"], (row["metric"], row["model"]), row["figure"]
    for row in result["comparisons"]:
        yield "difference", row["source"], (row["metric"], ""), row["difference"]


def coverage(scenario: Scenario, trials: int) -> dict[tuple[str, str], tuple[float, float]]:
    """By kind and source: the coverage, and how much narrower than the process's interval it is.

    A figure that is withheld counts as a miss. Widths vary little, so every tenth trial gives them.
    """
    rows = fixed_items(scenario)
    true, hits, widths = truth(rows), defaultdict(list), defaultdict(list)
    whole = read(rows)
    for seed in range(trials):
        labels = sampled(whole, rows, scenario, seed)
        for population in ("items", "process")[: 1 + (seed % 10 == 0)]:
            for kind, source, target, found in figures(labels, population):
                low, high = found["low"], found["high"]
                if population == "items":
                    held = low is not None and low - 1e-9 <= true[target] <= high + 1e-9
                    hits[kind, source].append(held)
                if seed % 10 == 0 and low is not None:
                    widths[kind, source, population].append(high - low)
    return {
        key: (np.mean(own), 1 - np.mean(widths[*key, "items"]) / np.mean(widths[*key, "process"]))
        for key, own in hits.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--only", default="", help="Part of a scenario's name.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| sample | source | {' | '.join(KINDS)} |\n|{'---|' * (len(KINDS) + 2)}")
    for scenario in (one for one in SCENARIOS if given.only in one.name):
        found = coverage(scenario, given.trials)
        for source, name in zip(SOURCES, (scenario.name, ""), strict=True):
            cells = ["{:.1%} / {:.0%}".format(*found[kind, source]) for kind in KINDS]
            print(f"| {name} | {source.partition(':')[0]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
