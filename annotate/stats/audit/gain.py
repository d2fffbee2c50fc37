"""How much more often one judge is right than another, on the same gold answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotate.stats.audit.stress import label_for, sign_test
from annotate.stats.core.means import cluster_codes, mean_estimate, rate_estimate
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate
from annotate.stats.gold import derive_gold, partly_of
from annotate.tasks import Question

_PLACE = ["item", "part", "question"]
_NONE = "No gold item was put to both judges."


@dataclass(frozen=True)
class Gain:
    before: Estimate
    after: Estimate
    difference: Estimate
    fixed: int
    broke: int
    p: float | None
    """Of a sign test over clusters. None where too few answers changed."""


def gain(dataset: Dataset, before: str, after: str) -> Gain:
    """Over all questions, on the items that both were given. An invalid answer is wrong."""
    judged = dataset.ratings[dataset.ratings["kind"] == "judge"]
    sides = [judged[judged["rater"] == name] for name in (before, after)]
    asked = set(pd.concat(sides)["question"])
    questions = {q.name: q for q in dataset.task.questions if q.comparable and q.name in asked}
    gold = derive_gold(dataset, list(questions)).dropna(subset=["value", "tied"], how="all")
    gold = gold[gold["item"].isin(set(sides[0]["item"]) & set(sides[1]["item"]))]

    def is_right(side: pd.DataFrame) -> np.ndarray:
        both = gold.merge(side[[*_PLACE, "value"]], "left", _PLACE)
        rows = both[["question", "value_x", "value_y", "agreed", "tied"]].to_numpy()
        return np.array([_matches(questions[name], *rest) for name, *rest in rows], dtype=float)

    was, now = map(is_right, sides)
    cluster = cluster_codes(dataset.items["cluster"][gold["item"]], len(gold))
    return Gain(
        rate_estimate(was, cluster, empty=_NONE),
        rate_estimate(now, cluster, empty=_NONE),
        mean_estimate(now - was, cluster, bounds=(-1, 1), empty=_NONE),
        int((now > was).sum()),
        int((now < was).sum()),
        sign_test(now - was, cluster) if len(gold) else None,
    )


def _matches(question: Question, gold: str, said: str, agreed: str, tied: str) -> bool:
    """A set is right where all its settled entries are."""
    if pd.notna(tied):
        return pd.notna(said) and said == partly_of(question, agreed, tied).read_as(question, said)
    return label_for(question, gold) == label_for(question, said)
