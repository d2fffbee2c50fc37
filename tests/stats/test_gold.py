from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotate.stats.dataset import ADJUDICATION
from annotate.stats.gold import GOLD_COLUMNS, derive_gold, settle
from annotate.tasks import load_task
from tests.stats.tables import from_rows, from_table

DIALOGUE = load_task("clarification")
ANSWERS = {
    "best_turn": ["none", "1", "2"],
    "ambiguity": ["none", "semantic", "intent", "semantic|intent", "intent|knowledge"],
    "reference_question": ["Where?", "When?"],
}


def votes(question, values, item="x", part=""):
    return [(item, part, question, f"rater-{n}", "human", v) for n, v in enumerate(values)]


@pytest.mark.parametrize(
    ("question", "values", "expected"),
    [
        ("best_turn", ["1", "1", "2", "none"], "1"),
        ("best_turn", ["1", "2"], None),
        ("best_turn", [], None),
        ("ambiguity", ["semantic", "intent", "semantic|intent"], "semantic|intent"),
        ("ambiguity", ["semantic", "intent", "knowledge"], "none"),
        ("ambiguity", ["semantic", "semantic|intent"], None),
        ("reference_question", ["Where?", "Where?", "When?"], None),
        ("reference_question", ["Where?"], "Where?"),
    ],
)
def test_votes_settle_without_breaking_ties(question, values, expected):
    assert settle(DIALOGUE.by_name[question], values) == expected


@pytest.mark.slow
@given(st.sampled_from(sorted(ANSWERS)), st.data())
def test_the_table_of_gold_equals_settling_each_item(question, data):
    one_item = st.lists(st.sampled_from(ANSWERS[question]), min_size=1, max_size=5)
    items = data.draw(st.lists(one_item, min_size=1, max_size=6))
    rows = [row for n, values in enumerate(items) for row in votes(question, values, str(n))]
    gold = derive_gold(from_rows(DIALOGUE, rows))
    found = [None if pd.isna(value) else value for value in gold["value"]]
    assert found == [settle(DIALOGUE.by_name[question], values) for values in items]


def test_adjudication_beats_imported_gold_which_beats_votes_and_judges_never_count():
    rows = [
        *votes("best_turn", "11", "unanimous"),
        *votes("best_turn", "112", "majority"),
        *votes("best_turn", "1", "single"),
        *votes("best_turn", "12", "unresolved"),
        ("unresolved", "", "best_turn", "model", "judge", "1"),
        ("only judged", "", "best_turn", "model", "judge", "1"),
        *votes("best_turn", "22", "imported"),
        ("imported", "", "best_turn", "file", "gold", "1"),
        ("adjudicated", "", "best_turn", "file", "gold", "2"),
        ("adjudicated", "", "best_turn", ADJUDICATION, "gold", "1"),
    ]
    gold = derive_gold(from_rows(DIALOGUE, rows))
    assert gold["item"].tolist() == gold["status"].tolist()
    assert gold["value"].fillna("-").tolist() == list("111-11")
    assert gold["votes"].tolist() == [2, 2, 1, 0, 0, 0]
    assert gold["raters"].tolist() == [2, 3, 1, 2, 2, 0]
    assert gold["confidence"].dropna().tolist() == pytest.approx([1, 2 / 3])


def test_a_conditional_answer_counts_only_where_gold_meets_its_condition():
    rows = []
    for item, decisions in {"a": "fix fix", "b": "fix keep keep", "c": "fix keep"}.items():
        rows += votes("decision", decisions.split(), item)
        rows += votes("rewrite", ["Better."] * 2, item, "benign")
    gold = derive_gold(from_rows(load_task("triplet"), rows), ["rewrite"])
    assert gold[["item", "value", "status"]].to_numpy().tolist() == [["a", "Better.", "unanimous"]]


def test_no_ratings_give_an_empty_table():
    gold = derive_gold(from_rows(load_task("triplet"), []))
    assert gold.empty
    assert list(gold.columns) == GOLD_COLUMNS


def test_dawid_skene_trusts_careful_raters_over_a_majority_that_guesses():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    people = [
        np.where(random.random(600) < skill, truth, random.integers(3, size=600))
        for skill in (0.95, 0.9, 0.2, 0.1, 0.1)
    ]
    dataset = from_table(people)
    majority = derive_gold(dataset)
    weighed = derive_gold(replace(dataset, gold_method="dawid_skene"))
    right = weighed["value"] == truth.astype(str)
    assert right.mean() > (majority["value"] == truth.astype(str)).mean() + 0.1
    assert weighed["confidence"][right].mean() > weighed["confidence"][~right].mean() + 0.1
    assert set(weighed["status"]) == {"unanimous", "estimated"}


def test_dawid_skene_leaves_a_tie_between_equals_unresolved():
    dataset = replace(from_table(["aba", "abb"]), gold_method="dawid_skene")
    assert derive_gold(dataset)["status"].tolist() == ["unanimous", "unanimous", "unresolved"]
