"""Is one model better than another? Paired differences, adjusted p-values and ranges of ranks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from annotate.metrics.estimates import MetricFigure
from annotate.metrics.model import Metric
from annotate.metrics.sources import Source
from annotate.stats.correction.estimators import Measured
from annotate.stats.differences import (
    SIGNIFICANT,
    ByCluster,
    holm,
    paired_difference,
    while_unfinished,
)
from annotate.stats.estimate import Estimate, Ints

ALL = ""
"""The group of all items."""
MAX_MODELS, MAX_PAIRS = 100, 20_000
"""Every two models are tested, in each group."""


@dataclass(frozen=True)
class ModelPair:
    """The difference is the first model's figure minus the second's."""

    metric: Metric
    source: Source
    group: str
    first: str
    second: str
    difference: Estimate
    p: float | None
    p_adjusted: float | None
    """Holm's, over all the pairs of this metric and source."""
    shared: int
    """Prompts or clusters that both figures rest on."""

    @property
    def leader(self) -> str | None:
        """The better model, or the higher where neither way is better. None if they are level."""
        gap = self.difference.value
        if gap is None or abs(gap) < 1e-9:
            return None
        return self.first if (gap > 0) != (self.metric.better == "lower") else self.second

    @property
    def clear(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < SIGNIFICANT

    @property
    def remark(self) -> str:
        """Why the interval and the test seem to differ, where they do."""
        low, high = self.difference.low, self.difference.high
        if low is None or high is None or self.p is None or (low > 0 or high < 0) == self.clear:
            return ""
        if self.clear or self.p >= SIGNIFICANT:
            return "Its interval is approximate, and its p is from an exact test: go by p."
        return "Its interval is for this pair alone, and its adjusted p allows for all the pairs."

    def to_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric.name,
            "source": self.source.name,
            **({"group": self.group} if self.group else {}),
            "first": self.first,
            "second": self.second,
            "difference": self.difference.to_json(),
            "p": self.p,
            "p_adjusted": self.p_adjusted,
            "shared": self.shared,
            **({"remark": self.remark} if self.remark else {}),
        }


@dataclass(frozen=True)
class Standing:
    metric: Metric
    source: Source
    group: str
    model: str
    figure: MetricFigure
    ranks: tuple[int, int] | None
    """The best and the worst rank that the clear differences leave open. None without a figure."""

    def to_json(self) -> dict[str, Any]:
        best, worst = self.ranks or (None, None)
        return {
            "metric": self.metric.name,
            "source": self.source.name,
            **({"group": self.group} if self.group else {}),
            "model": self.model,
            "figure": self.figure.to_json(),
            "best_rank": best,
            "worst_rank": worst,
        }


def prompt_codes(items: pd.DataFrame) -> Ints:
    """What pairs one model's item with another's: its cluster, or else the id that they share."""
    names = items["cluster"].reset_index(drop=True)
    alone = np.flatnonzero(names.array == items.index.array)
    if len(alone):
        own = zip(names.iloc[alone].tolist(), items["model"].iloc[alone].tolist(), strict=True)
        names = names.astype(object)
        names.iloc[alone] = [str(key).removeprefix(f"{model}/") for key, model in own]
    return pd.factorize(names, use_na_sentinel=False)[0]


def compare_models(
    metric: Metric,
    source: Source,
    figures: Mapping[str, Mapping[str, MetricFigure]],
    prompt: Ints,
    labelled: float = 1,
) -> tuple[list[ModelPair], list[Standing]]:
    """`figures` is by group, then model. `labelled` is the share of the sample that is done."""
    watching = 1 if source.kind == "judge" else labelled, metric.bounds[1] - metric.bounds[0]
    tested = [
        (group, *test)
        for group, by_model in figures.items()
        for test in _tests(by_model, prompt, watching)
    ]
    adjusted = holm([p for *_, p, _ in tested])
    pairs = [
        ModelPair(metric, source, group, first, second, difference, p, holms, shared)
        for (group, first, second, difference, p, shared), holms in zip(
            tested, adjusted, strict=True
        )
    ]
    clear = [pair for pair in pairs if pair.clear]
    met = Counter((pair.group, model) for pair in clear for model in (pair.first, pair.second))
    won = Counter((pair.group, pair.leader) for pair in clear)
    standings = []
    for group, by_model in figures.items():
        ranked = sum(figure.estimate.value is not None for figure in by_model.values())
        for model, figure in by_model.items():
            ranks = 1 + met[group, model] - won[group, model], ranked - won[group, model]
            known = figure.estimate.value is not None
            standings.append(
                Standing(metric, source, group, model, figure, ranks if known else None)
            )
    return pairs, standings


def _tests(
    figures: Mapping[str, MetricFigure], prompt: Ints, watching: tuple[float, float]
) -> Iterator[tuple[str, str, Estimate, float | None, int]]:
    sides = {
        model: ByCluster(figure.measured or Measured(figure.estimate), prompt)
        for model, figure in figures.items()
    }
    for first, second in combinations(sides, 2):
        difference, p, shared = paired_difference(sides[first], sides[second])
        yield first, second, *while_unfinished(difference, p, *watching), shared


@dataclass(frozen=True)
class Reversal:
    metric: Metric
    ahead: dict[str, list[Source]]
    """For each of two models, the sources by which it is the better one, or the higher."""
    clear: bool
    """By some source each of them leads beyond chance, in a paired test with Holm's adjustment."""
    tests: Sequence[ModelPair] = ()


def reversed_pairs(pairs: Sequence[ModelPair]) -> list[Reversal]:
    """`pairs` are of one metric, by every source."""
    by_models: dict[tuple[str, str], list[ModelPair]] = {}
    for pair in pairs:
        by_models.setdefault((pair.first, pair.second), []).append(pair)
    found = []
    for models, tests in by_models.items():
        ahead = {model: [t.source for t in tests if t.leader == model] for model in models}
        if all(ahead.values()):
            clear = {test.leader for test in tests if test.clear} == set(models)
            found.append(Reversal(tests[0].metric, ahead, clear, tests))
    return found


def reversals(metric: Metric, figures: Mapping[str, Mapping[Source, Estimate]]) -> list[Reversal]:
    """From bare estimates, by model and then source, which can only be tested as independent."""
    if metric.better is None:
        return []
    pairs = []
    for source in next(iter(figures.values()), ()):
        by_model = {model: MetricFigure(found[source], "") for model, found in figures.items()}
        pairs += compare_models(metric, source, {ALL: by_model}, np.zeros(1, dtype=np.intp))[0]
    return reversed_pairs(pairs)
