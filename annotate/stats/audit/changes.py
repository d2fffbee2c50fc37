"""Which gold items one judge gets right and another gets wrong."""

import numpy as np
import pandas as pd

from annotate.stats.core.coding import build_panel, measurable
from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold

KEY = ["item", "part", "question"]
CHANGE_COLUMNS = [*KEY, "gold", "before", "after", "change"]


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
