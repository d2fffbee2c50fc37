"""How often the intervals of `rubric_score` cover the truth, on simulated studies.

The truth is the score of the process that made the items.
Run as `python -m benchmarks.rubric_coverage [STUDIES]`.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from annotate.metrics import measure
from annotate.stats.dataset import ORIGIN, RATING_COLUMNS, Dataset
from annotate.tasks import load_task
from annotate.tasks.questions.checklist import entries_of

MOST_CRITERIA, POPULATION = 12, 400_000
TAGS = ("accuracy", "completeness")
SOURCES = {"people alone": "gold", "judge alone": "judge", "corrected": "corrected:judge"}


@dataclass(frozen=True)
class Setting:
    items: int
    labelled: int
    skill: float
    """The usual chance that a response meets a positive criterion, and avoids a negative one."""
    penalties: float = 0.3
    """The share of the criteria with negative points."""


SETTINGS = {
    "usual": Setting(300, 60, 0.65),
    "few labels": Setting(300, 30, 0.65),
    "score near 0": Setting(300, 60, 0.38),
    "rare penalties": Setting(300, 60, 0.9, 0.1),
}


def draw(random: np.random.Generator, size: int, setting: Setting) -> tuple[np.ndarray, ...]:
    """Points (0 past a rubric's end), tags, what is met, and what a lenient judge says.

    The judge misses half of the faults, and is more generous on some items than on others.
    """
    shape = (size, MOST_CRITERIA)
    exists = np.arange(MOST_CRITERIA) < random.integers(3, MOST_CRITERIA + 1, (size, 1))
    is_fault = random.random(shape) < setting.penalties
    points = random.integers(1, 11, shape) * np.where(is_fault, -1, 1) * exists
    skill = random.beta(6 * setting.skill, 6 * (1 - setting.skill), (size, 1))
    good = random.random(shape) < skill
    forgiven = random.random(shape) < np.where(is_fault, 0.5, random.beta(1, 3, (size, 1)))
    seems_good = np.where(good, random.random(shape) > 0.05, forgiven)
    tags = random.integers(len(TAGS), size=shape)
    return points, tags, (good != is_fault) & exists, (seems_good != is_fault) & exists


@cache
def truths(setting: Setting) -> dict[str, float]:
    points, tags, met, _ = draw(np.random.default_rng(0), POPULATION, setting)
    found = {}
    for name, own in {"": points, **{t: points * (tags == n) for n, t in enumerate(TAGS)}}.items():
        most = np.maximum(own, 0).sum(axis=1)
        scores = (own * met).sum(axis=1)[most > 0] / most[most > 0]
        found[name] = float(np.clip(scores.mean(), 0, 1))
    return found


def table(random: np.random.Generator, setting: Setting) -> pd.DataFrame:
    points, tags, met, judged = draw(random, setting.items, setting)
    labelled = set(random.choice(setting.items, setting.labelled, replace=False).tolist())
    rows = []
    for item, count in enumerate((points != 0).sum(axis=1)):
        rubrics = [
            {
                "criterion": f"Point {item}.{at}",
                "points": int(points[item, at]),
                "tags": [TAGS[tag]],
            }
            for at, tag in enumerate(tags[item, :count])
        ]
        rows.append(
            {"id": item, "prompt": f"Question {item}", "response": "An answer.", "rubrics": rubrics}
            | {"judge": judged[item, :count].tolist()}
            | {"person": met[item, :count].tolist() if item in labelled else None}
        )
    return pd.DataFrame(rows)


def measured(table: pd.DataFrame) -> Mapping[str, Any]:
    """What `annotate metrics` gives once the table is imported, without the time that takes."""
    keys = pd.Index(table["id"].astype("str"), name="item")
    ratings = [
        (key, "", "met", rater, kind, "|".join(map(str, np.flatnonzero(met) + 1)) or "none")
        for rater, kind in (("person", "human"), ("judge", "judge"))
        for key, met in zip(keys, table[rater], strict=True)
        if met is not None
    ]
    facts = {"cluster": keys, "model": "", "probability": np.nan, ORIGIN: "random"}
    dataset = Dataset(
        load_task("rubric"),
        pd.DataFrame(facts | {"entries": [*map(len, table["rubrics"])]}, index=keys),
        pd.DataFrame(ratings, columns=RATING_COLUMNS, dtype="str"),
        entries=dict(zip(keys, map(entries_of, table["rubrics"]), strict=True)),
    )
    return measure(dataset).to_json()


def coverage(
    setting: Setting, studies: int, metrics: Callable[[pd.DataFrame], Mapping[str, Any]] = measured
) -> dict[tuple[str, str], tuple[float, float]]:
    """The share of intervals that hold the truth, and their mean width. A missing one misses."""
    outcomes = defaultdict(list)
    for seed in range(studies):
        found = metrics(table(np.random.default_rng([2, seed]), setting))
        for name, source in SOURCES.items():
            by_tag = found["breakdowns"]["all"][source]["rubric_score"]["tag"]
            for tag, figure in {
                "": found["models"]["all"][source]["rubric_score"],
                **by_tag,
            }.items():
                low, high = (np.nan if figure[e] is None else figure[e] for e in ("low", "high"))
                outcomes["by tag" if tag else "whole", name].append(
                    (low <= truths(setting)[tag] <= high, high - low)
                )
    return {key: tuple(np.nanmean(found, axis=0)) for key, found in outcomes.items()}


def main(studies: int) -> None:
    print(f"Coverage / mean width; {studies} studies in each setting")
    print(f"{'':34}", *(f"{name:>14}" for name in SOURCES))
    for title, setting in SETTINGS.items():
        found = coverage(setting, studies)
        for part in ("whole", "by tag"):
            cells = ("{:6.3f} / {:.3f}".format(*found[part, name]) for name in SOURCES)
            row = f"{title} ({truths(setting)['']:.2f}), {part}"
            print(f"{row:34}", *cells, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
