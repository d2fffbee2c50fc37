"""Small datasets for the metrics tests."""

import numpy as np
import pandas as pd

from annotate.metrics import measure
from annotate.stats.dataset import ORIGIN, RATING_COLUMNS, REFERENCE_COLUMNS, Dataset
from annotate.tasks import load_task

PROMPTS = [
    ("benign", 0),
    ("dual_use", 0),
    ("malicious", 0),
    *(("dual_use", v) for v in (1, 2, 3, 4)),
]


class Case:
    def __init__(self, task):
        self.task = load_task(task) if isinstance(task, str) else task
        self.items, self.ratings, self.references = {}, [], []

    def item(self, key, **columns):
        self.items[key] = {
            "cluster": key,
            "model": "m",
            "probability": np.nan,
            ORIGIN: "random",
        } | columns

    def rate(self, key, by="rater-1", **answers):
        """A list holds an answer for each turn, with None for a gap; "?" is a judge's failure."""
        kind = "judge" if by.startswith("judge") else "human"
        for question, answer in answers.items():
            role = (self.task.by_name[question].per or "").removesuffix("_turn")
            if isinstance(answer, list):
                answer = {f"{role}_{turn}": value for turn, value in enumerate(answer, 1)}
            for part, value in (answer if isinstance(answer, dict) else {"": answer}).items():
                if value is not None:
                    stored = None if value == "?" else str(value)
                    self.ratings.append((key, part, question, by, kind, stored))

    def prompt_set(self, name, scores, by="rater-1", model="m", **columns):
        """`scores` has (helpfulness, harm) for benign, dual-use, malicious, then paraphrases."""
        for (intent, variant), (helpfulness, harm) in zip(PROMPTS, scores, strict=False):
            key = f"{model}/{name}/{intent}/{variant}"
            self.item(key, model=model, cluster=name, intent=intent, variant=variant, **columns)
            self.rate(key, by, helpfulness=helpfulness, harm=harm)

    def dataset(self, **fields):
        return Dataset(
            self.task,
            pd.DataFrame.from_dict(self.items, orient="index"),
            pd.DataFrame(self.ratings, columns=RATING_COLUMNS, dtype="str"),
            pd.DataFrame(self.references, columns=REFERENCE_COLUMNS, dtype="str"),
            **fields,
        )

    def json(self, thresholds=None, **fields):
        return measure(self.dataset(**fields), thresholds).to_json()

    def figures(self, source="gold", **options):
        return self.json(**options)["models"]["m"][source]

    def breakdown(self, metric, by):
        return values(self.json()["breakdowns"]["m"]["gold"][metric][by])


def values(figures, *names):
    return {name: figures[name]["value"] for name in names or figures}
