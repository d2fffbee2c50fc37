import krippendorff
import numpy as np
import pytest

from annotate.stats.summaries.agreement import agreement
from annotate.stats.summaries.headline import headlines
from tests.stats.tables import from_table


def simulated(items, skills, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(4, size=items)
    return [
        np.where(random.random(items) < skill, truth, random.integers(4, size=items)).tolist()
        for skill in skills
    ]


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_a_judge_like_an_annotator_stands_level_with_people(level):
    *people, alike, guessing = simulated(2000, [0.8, 0.8, 0.8, 0.8, 0])
    dataset = from_table(people, {"alike": alike, "guessing": guessing}, level=level)
    found = headlines(dataset)["label"]
    assert found.people == agreement(dataset).questions["label"].people.alpha
    for estimate, truth in ((found.judges["alike"], 0.8**2), (found.judges["guessing"], 0)):
        assert estimate.value == pytest.approx(truth, abs=0.04)
        assert 0.02 < estimate.width < 0.1
        assert estimate.n == 2000


def test_gold_stands_in_for_missing_votes_and_failed_answers_are_left_out():
    gold, judge = simulated(60, [1, 0.7])
    found = headlines(from_table([], {"llm": ["?", None, *judge[2:]]}, gold))["label"]
    expected = krippendorff.alpha([gold[2:], judge[2:]], level_of_measurement="nominal")
    assert found.against_gold
    assert found.people.value is None
    assert (found.judges["llm"].value, found.judges["llm"].n) == (pytest.approx(expected), 58)


def test_a_judge_that_shares_no_item_with_people_says_so():
    found = headlines(from_table([["a", "b", None]] * 2, {"llm": [None, None, "a"]}))["label"]
    assert "no valid answer" in found.judges["llm"].reason
