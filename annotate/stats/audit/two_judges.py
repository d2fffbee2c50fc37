"""Two judges on the same gold: their gaps in accuracy and kappa, and what one fixed or broke."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotate.stats.agreement.kappa import kappa_from
from annotate.stats.audit.scores import against_gold
from annotate.stats.audit.stress import label_for, sign_test
from annotate.stats.core.means import cluster_codes, mean_estimate, rate_estimate
from annotate.stats.core.resampling import bootstrap
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate, Floats
from annotate.stats.gold import derive_gold, partly_of
from annotate.stats.panels.coding import build_panel, measurable
from annotate.stats.panels.panel import Answers, Panel
from annotate.tasks import Question

NOTHING_SHARED = "No gold item has a valid answer from both judges."
_PLACE = ["item", "part", "question"]
_NONE = "No gold item was put to both judges."
KEY = ["item", "part", "question"]
CHANGE_COLUMNS = [*KEY, "gold", "before", "after", "change"]


@dataclass(frozen=True)
class Comparison:
    """Differences are the first judge's score minus the second's."""

    first: str
    second: str
    accuracy_difference: Estimate
    kappa_difference: Estimate
    only_first_right: int
    only_second_right: int


def compare_judges(panel: Panel, two: Mapping[str, Answers]) -> Comparison:
    first, second = two
    shared = np.flatnonzero(two[first].valid & two[second].valid)
    one, other = (against_gold(panel, answers, shared) for answers in two.values())
    lead = (one.first == one.second) * 1.0 - (other.first == other.second)
    kappa = Estimate.undefined(NOTHING_SHARED)
    if one.n:
        totals = np.stack([one.totals, other.totals], axis=1)
        kappa = bootstrap(totals, _difference, one.n, "One judge's kappa is undefined.", limit=2)
    cluster = panel.cluster[one.units]
    accuracy = mean_estimate(lead, cluster, one.weight, (-1, 1), empty=NOTHING_SHARED)
    return Comparison(first, second, accuracy, kappa, int((lead > 0).sum()), int((lead < 0).sum()))


def _difference(totals: Floats) -> Floats:
    return kappa_from(totals[:, 0]) - kappa_from(totals[:, 1])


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


def judge_changes(dataset: Dataset, before: str, after: str) -> pd.DataFrame:
    """A row for each answer that `after` fixed or broke, among those that both judges gave.

    An invalid answer is wrong, and its value is missing. A fractional score is right if it rounds
    to gold, and a set of options if all of it is.
    """
    found = []
    for question in measurable(dataset):
        panel = build_panel(dataset, question)
        if before not in panel.judges or after not in panel.judges:
            continue
        old, new = panel.judges[before], panel.judges[after]
        units = np.flatnonzero(old.given & new.given & (panel.gold >= 0))
        right = pd.DataFrame(
            {
                "item": panel.items.index[panel.item[units]],
                "part": pd.Index(panel.parts)[panel.part[units]],
                "question": question.name,
                "was": (old.label == panel.gold)[units],
                "now": (new.label == panel.gold)[units],
            }
        )
        right = right.groupby(KEY, as_index=False).all()
        found.append(right[right["was"] != right["now"]])
    if not any(len(rows) for rows in found):
        return pd.DataFrame(columns=CHANGE_COLUMNS)
    changes = pd.concat(found)
    judged = dataset.ratings[dataset.ratings["kind"] == "judge"]
    sources = {
        "gold": (gold := derive_gold(dataset)).assign(value=gold["value"].fillna(gold["agreed"])),
        "before": judged[judged["rater"] == before],
        "after": judged[judged["rater"] == after],
    }
    for name, rows in sources.items():
        changes = changes.merge(rows[[*KEY, "value"]].rename(columns={"value": name}), on=KEY)
    return changes.assign(change=np.where(changes["now"], "fixed", "broke"))[CHANGE_COLUMNS]
