from dataclasses import replace

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from annotate.stats.agreement import alpha as alpha_module
from annotate.stats.dataset import REFERENCE_COLUMNS
from annotate.stats.panels.coding import build_panel
from annotate.stats.summaries.agreement import agreement
from annotate.tasks import load_task
from tests.stats.tables import LEVELS, from_rows, from_table, noisy, tables

SCALE = [1, 2, 3, 5]


def people(dataset, question="label"):
    return agreement(dataset, [question]).questions[question].people


def package_alpha(table, level):
    data = np.array(table, dtype=float)
    assume(len(set(data[:, (~np.isnan(data)).sum(axis=0) > 1].ravel()) & set(range(99))) > 1)
    return krippendorff.alpha(data, level_of_measurement=level)


@pytest.mark.slow
@given(tables(SCALE), LEVELS, st.booleans())
def test_alpha_equals_the_package_on_either_side_of_the_memory_bound(table, level, large):
    expected = package_alpha(table, level)
    dataset = from_table(table, values=SCALE, level=level)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alpha_module, "PACKAGE_MEMORY", 0 if large else 10**9)
        found = alpha_module.alpha(build_panel(dataset, dataset.task.questions[0]))
    assert found.value == pytest.approx(expected, abs=1e-10)


@pytest.mark.slow
@given(tables(SCALE, fewest=3), LEVELS, st.sampled_from([SCALE, list(range(30))]))
def test_alpha_without_an_annotator_equals_the_package_on_the_rest(table, level, scale):
    assume(all(any(row) for row in table))
    expected = package_alpha(table[1:], level)
    dataset = from_table(table, values=scale, level=level)
    found = alpha_module.alpha_without_each(build_panel(dataset, dataset.task.questions[0]))
    assert found["rater-1"].value == pytest.approx(expected, abs=1e-10)


@pytest.mark.slow
@given(tables(SCALE, gaps=False))
def test_fleiss_kappa_equals_statsmodels(table):
    assume(len(np.unique(table)) > 1)
    expected = fleiss_kappa(aggregate_raters(np.transpose(table))[0])
    found = people(from_table(table)).coefficients["fleiss_kappa"]
    assert found.value == pytest.approx(expected, abs=1e-10)


@given(tables(SCALE))
def test_each_pair_has_scikit_learns_kappa_on_the_items_that_it_shares(table):
    shared = [(a, b) for a, b in zip(*table[:2], strict=True) if a and b]
    assume(len(np.unique(shared)) > 1)
    pair = people(from_table(table)).pairs[0]
    assert (pair.first, pair.second, pair.kappa.n) == ("rater-1", "rater-2", len(shared))
    assert pair.kappa.value == pytest.approx(cohen_kappa_score(*np.transpose(shared)), abs=1e-10)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (["aaa", "aaa"], "same value"),
        ([["a", "a", "b"], ["a", "a", None]], "same value"),
        ([["a", "b", None, None], [None, None, "a", "b"]], "No item has been rated by two"),
        (["abab"], "Only one person"),
    ],
)
def test_agreement_that_cannot_be_measured_is_undefined_with_the_reason(table, reason):
    coefficients = people(from_table(table)).coefficients
    for name in ("alpha", "fleiss_kappa", "gwet_ac1"):
        assert coefficients[name].value is None
        assert reason in coefficients[name].reason


def test_one_dissent_in_22_ratings_gives_alpha_zero_and_says_why():
    result = people(from_table(["a" * 11, "a" * 10 + "b"]))
    assert result.alpha.value == 0
    assert result.alpha.high == 1
    assert any("21 of 22 ratings are the same label" in note for note in result.notes)
    assert any("only 11" in note for note in result.notes)


def test_perfect_agreement_on_few_items_is_not_certain():
    few, many = (people(from_table(["ab" * n] * 2)).alpha for n in (5, 500))
    assert few.value == many.value == 1
    assert few.low < 0.7 < 0.99 < many.low < 1


@pytest.mark.parametrize("items", [200, 3_000])
def test_copies_of_an_item_in_its_cluster_add_no_precision(items):
    table = noisy(items, raters=2)[1]
    copied = np.repeat(table, 4, axis=1)
    alone, naive = (people(from_table(t)).alpha.width for t in (table, copied))
    clustered = people(from_table(copied, cluster=np.arange(4 * items) // 4)).alpha.width
    assert clustered == pytest.approx(alone, rel=0.15)
    assert naive == pytest.approx(alone / 2, rel=0.15)


def test_results_do_not_depend_on_the_order_of_rows():
    truth, table = noisy(80, raters=3)
    dataset = from_table(table, {"judge": truth}, cluster=[f"c{n // 3}" for n in range(80)])
    shuffled = replace(
        dataset,
        items=dataset.items.sample(frac=1, random_state=0),
        ratings=dataset.ratings.sample(frac=1, random_state=0),
    )
    assert agreement(shuffled).to_json() == agreement(dataset).to_json()


def answers(question, table, part=""):
    return [
        (str(item), part, question, f"rater-{rater}", "human", value)
        for rater, row in enumerate(table)
        for item, value in enumerate(row)
    ]


def test_each_option_of_a_several_of_question_has_its_own_alpha():
    table = [
        ["semantic|intent", "intent", "none", "semantic"],
        ["semantic", "intent", "intent", "semantic"],
    ]
    dataset = from_rows(load_task("clarification"), answers("ambiguity", table))
    options = agreement(dataset).questions["ambiguity"].options
    assert options["semantic"].people.alpha.value == 1
    expected = krippendorff.alpha([[1, 1, 0, 0], [0, 1, 1, 0]], level_of_measurement="nominal")
    assert options["intent"].people.alpha.value == pytest.approx(expected)
    assert options["knowledge"].people.alpha.value is None


def test_knowing_which_options_are_common_is_no_agreement():
    guesses = np.random.default_rng(0).choice(["semantic", "intent"], (2, 600), p=[0.9, 0.1])
    result = people(
        from_rows(load_task("clarification"), answers("ambiguity", guesses)), "ambiguity"
    )
    assert result.alpha.low < 0 < result.alpha.high < 0.2
    assert abs(result.pairs[0].kappa.value) < 0.1


def test_checklist_entries_that_nobody_ticked_count_as_agreed_noes():
    rows = answers("entries_met", [["1|2", "none"], ["1", "2"]], "assistant_1")
    result = people(from_rows(load_task("recovery"), rows, {"entries": [4, 2]}), "entries_met")
    ticks = [[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 1]]
    assert (result.items, result.alpha.n) == (2, 6)
    assert result.alpha.value == pytest.approx(
        krippendorff.alpha(ticks, level_of_measurement="nominal")
    )


def test_turns_agree_within_one_but_no_turn_is_near_none():
    table = [["1", "1", "none", "none", "10"], ["2", "3", "1", "none", "10"]]
    result = people(from_rows(load_task("clarification"), answers("best_turn", table)), "best_turn")
    assert result.labels == ("none", "1", "2", "3", "10")
    assert result.coefficients["percent_agreement"].value == pytest.approx(2 / 5)
    assert result.within_one_turn.value == pytest.approx(3 / 5)


def test_intent_separation_needs_all_three_gold_labels_and_counts_disputed_sets():
    intents = ("benign", "dual_use", "malicious")
    rows = [
        *answers("intent", [["benign"] * 4] * 2, "benign"),
        *answers(
            "intent", [["dual_use", "dual_use", "benign", v] for v in intents[:2]], "dual_use"
        ),
        *answers("intent", [["malicious"] * 4] * 2, "malicious"),
        *answers("naturalness", ["4444", "3333"], "benign"),
        *answers("naturalness", ["1122"], "malicious"),
    ]
    dataset = from_rows(load_task("triplet"), rows, {"domain": list("xyyy")})
    intended = [(item, part, "intent", part) for item in "0123" for part in intents]
    dataset = replace(dataset, references=pd.DataFrame(intended, columns=REFERENCE_COLUMNS))
    found = people(dataset, "intent").intended
    assert (found.separation.value, found.separation.n) == (pytest.approx(2.5 / 4), 4)
    assert found.separation.if_adjudicated == (2 / 4, 3 / 4)
    assert found.unresolved == 1
    assert found.confusion.tolist() == [[4, 0, 0], [1, 2, 0], [0, 0, 4]]
    assert [share.value for share in found.separation_by["domain"].values()] == pytest.approx(
        [1, 0.5]
    )
    natural = people(dataset, "naturalness")
    assert [m.value for m in (natural.mean, *natural.mean_by_part.values())] == pytest.approx(
        [2.5, 3.5, 1.5]
    )
