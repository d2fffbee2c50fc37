"""Win rates, strengths and biases recover a simulated truth."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from annotate.metrics import GOLD, Source, measure
from annotate.reports.results import results_report
from annotate.stats.dataset import ORIGIN, RATING_COLUMNS, SIDE_COLUMNS, Dataset, PairFacts
from annotate.tasks import load_task

TRUTH = {"heron": 0.8, "magpie": 0.2, "otter": -0.3, "wren": -0.7}
JUDGE, CORRECTED = Source("judge", "judge"), Source("corrected", "judge")


def dataset_of(pairs, ratings, **columns):
    """`pairs` has each item's cluster and models, and `ratings` its number, rater and value."""
    items = pd.DataFrame(pairs, columns=["cluster", "model_a", "model_b"], dtype="str")
    items.index = items.index.astype("str")
    rows = [
        (str(item), "", "better", rater, "judge" if rater == "judge" else "human", value)
        for item, rater, value in ratings
    ]
    items = items.assign(model="", probability=np.nan, **{ORIGIN: "random"}, **columns)
    return Dataset(
        load_task("pairwise"), items, pd.DataFrame(rows, columns=RATING_COLUMNS, dtype="str")
    )


def simulated(seed, prompts, labelled):
    """A fifth of the pairs tie, and the judge often gives the win to the weakest model."""
    random, pairs, ratings = np.random.default_rng(seed), [], []
    for prompt in range(prompts):
        # One draw for each model makes the pairs of a prompt depend on each other.
        merit = {model: strength + random.gumbel() for model, strength in TRUTH.items()}
        for first, second in combinations(TRUTH, 2):
            chance = expit(TRUTH[first] - TRUTH[second])
            value = "a" if merit[first] > merit[second] else "b"
            # Ties take as much from either side, so the mean score stays `chance`.
            value = (
                "tie" if random.random() < 0.1 / (chance if value == "a" else 1 - chance) else value
            )
            judged = "b" if second == "wren" and random.random() < 0.35 else value
            ratings.append((len(pairs), "judge", judged))
            ratings += [(len(pairs), "ann", value)] * (prompt < labelled)
            pairs.append((prompt, first, second))
    return dataset_of(pairs, ratings)


def covers(estimate, value):
    return estimate.low <= value <= estimate.high


def test_correction_recovers_the_strengths_that_a_judge_distorts():
    results = measure(simulated(0, 1500, 400))
    for model, strength in TRUTH.items():
        wins = np.mean([expit(strength - TRUTH[other]) for other in TRUTH if other != model])
        for source in (GOLD, CORRECTED):
            found = {name: own[model][source].estimate for name, own in results.figures.items()}
            assert found["strength"].value == pytest.approx(strength, abs=0.13)
            assert found["win_rate"].value == pytest.approx(wins, abs=0.04)
            assert found["tie_rate"].value == pytest.approx(0.2, abs=0.04)
        by_source = results.figures["strength"][model]
        assert by_source[CORRECTED].estimate.width < by_source[GOLD].estimate.width
    assert not covers(results.figures["strength"]["wren"][JUDGE].estimate, TRUTH["wren"])
    pairs, standings = results.compare("strength", [CORRECTED])
    assert all(pair.clear for pair in pairs)
    assert [one.ranks for one in standings] == [(1, 1), (2, 2), (3, 3), (4, 4)]


@pytest.mark.slow
def test_the_intervals_of_strengths_cover_the_truth():
    hits = {GOLD: [], CORRECTED: []}
    for seed in range(60):
        figures = measure(simulated(seed, 120, 25)).figures["strength"]
        for source, own in hits.items():
            own += [covers(figures[m][source].estimate, value) for m, value in TRUTH.items()]
    assert all(0.92 <= np.mean(own) < 0.995 for own in hits.values())


def played(*matches):
    """Each match is two models, and the answers of as many pairs, as a letter each."""
    games = [(one, other, letter) for one, other, letters in matches for letter in letters]
    pairs = [(number, one, other) for number, (one, other, _) in enumerate(games)]
    values = [(n, "ann", "tie" if game[2] == "t" else game[2]) for n, game in enumerate(games)]
    return dataset_of(pairs, values)


def by_gold(results, metric):
    return {model: own[GOLD].estimate for model, own in results.figures[metric].items()}


def test_a_strength_allows_for_opponents_whichever_side_they_are_on():
    results = measure(played(("x", "y", "aaab"), ("z", "y", "bbtt"), ("x", "x", "aa")))
    assert [e.value for e in by_gold(results, "win_rate").values()] == [0.75, 0.5, 0.25]
    found = [e.value for e in by_gold(results, "strength").values()]
    assert found == pytest.approx([np.log(3), 0, -np.log(3)])
    assert results.breakdown("win_rate", "opponent")["y"]["z"][GOLD].estimate.value == 0.75
    assert "2 pairs with one model on both sides" in " ".join(results.notes)


@pytest.mark.parametrize(
    ("matches", "reason"),
    [
        ([("x", "y", "aaa"), ("y", "z", "aab")], "won or lost every pair"),
        ([("w", "x", "aab"), ("y", "z", "aab")], "never compared"),
    ],
)
def test_strengths_that_do_not_exist_say_why(matches, reason):
    found = by_gold(measure(played(*matches)), "strength").values()
    assert all(one.value is None and reason in one.reason for one in found)


def test_strengths_are_fitted_within_each_group():
    dataset = played(("x", "y", "aaab"), ("x", "y", "abbb"), ("x", "z", "ab"))
    dataset = replace(dataset, items=dataset.items.assign(domain=[*"ppppqqqqqq"]))
    table = measure(dataset).breakdown("strength", "domain")
    assert table["x"]["p"][GOLD].estimate.value == pytest.approx(np.log(3) / 2)
    assert table["y"]["q"][GOLD].estimate.value == pytest.approx(np.log(3) * 2 / 3)
    assert list(table["z"]) == ["q"]


def test_biases_of_known_size_are_measured_and_only_those_are_called_clear():
    random, size, ratings, sides = np.random.default_rng(1), 3000, [], []
    a_longer_by = pd.Series(random.choice([-40, 40], size), map(str, range(size)))
    for item, lead in a_longer_by.items():
        right, first = random.choice(["a", "b"], 2)
        view = ("a" if lead > 0 else "b") if random.random() < 0.4 else right
        swayed = random.random() < 0.3
        ratings += [(item, "ann", right), (item, "judge", "tie" if swayed else view)]
        sides.append((item, "better", "ann", "", first, right))
        sides += [(item, "better", "judge", "", one, one if swayed else view) for one in "ab"]
    facts = PairFacts(pd.DataFrame(sides, columns=SIDE_COLUMNS, dtype="str"), a_longer_by)
    dataset = replace(dataset_of([(n, "x", "y") for n in range(size)], ratings), pairs=facts)
    results = measure(dataset)
    bias = results.to_json()["bias"]["better"]
    judge = {name: one["value"] for name, one in bias["judges"]["judge"].items()}
    expected = {"first": 0.65, "consistent": 0.7, "longer": 0.7, "longer_than_people": 0.14}
    assert judge == pytest.approx(expected, abs=0.03)
    assert [one["value"] for one in bias["people"].values()] == pytest.approx([0.5, 0.5], abs=0.03)
    text = results_report(results, plotted=False).markdown()
    assert "judge: a leaning to the text shown first" in text
    assert "judge: the longer text wins more often" in text
    assert "People: a leaning" not in text
