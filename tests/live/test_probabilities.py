"""A judge's probabilities are stored beside its rating, and follow it through every view."""

from typing import Literal

import pytest

from annotate.judges.protocol import JudgeAnswer
from annotate.judges.run import job_for
from annotate.judges.spec import JudgeSpec
from annotate.stats.split import restrict
from annotate.stats.views import view
from annotate.studies.datasets import load_dataset
from tests.studies.making import make_study


class Unsure(JudgeSpec):
    kind: Literal["unsure"] = "unsure"

    def identity(self):
        return None

    def judge(self, study=None):
        return self

    def answer(self, item, calls):
        chances = {"q0": {"A1": 0.2, "A2": 0.3, "A4": 0.5}, "q2": {"0": 1.0}}
        return JudgeAnswer({"q0": "A4", "q2": "0"}, probabilities=chances)


def test_probabilities_are_filtered_and_merged_with_the_ratings(db):
    study = make_study(db, 6)
    before = load_dataset(study)
    assert view(before, relabel={"A2": "A1"}, split="dev").probabilities.empty
    job_for(study, Unsure(task=study.task)).run_without_calls(study)
    dataset = load_dataset(study)
    assert dataset.probabilities.dtypes.equals(before.probabilities.dtypes)
    first = [dataset.items.index[0], "", "mode", "unsure", "A1", 0.2]
    assert (len(dataset.probabilities), dataset.probabilities.iloc[0].tolist()) == (24, first)
    assert set(load_dataset(study, questions=["harm"]).probabilities["question"]) == {"harm"}
    dev = restrict(dataset, "dev")
    assert set(dev.probabilities["item"]) == set(dev.items.index) != set(dataset.items.index)
    merged = view(dataset, relabel={"A2": "A1"}).probabilities
    assert merged["value"].tolist() == ["A1", "A4", "0"] * 6
    assert merged["probability"].tolist() == pytest.approx([0.5, 0.5, 1] * 6)
