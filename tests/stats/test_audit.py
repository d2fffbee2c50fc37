from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import spearmanr, ttest_1samp
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

from annotate.errors import UserError
from annotate.stats.audit.alt_test import alt_test, benjamini_yekutieli
from annotate.stats.audit.scores import score_judge, score_labels
from annotate.stats.audit.slices import family
from annotate.stats.audit.two_judges import judge_changes
from annotate.stats.dataset import JudgeInfo
from annotate.stats.panels.coding import build_panel
from annotate.stats.split import restrict, split_of
from annotate.stats.summaries.audit import audit
from tests.stats.tables import from_table, noisy, tables

SCALE = [1, 2, 3, 4]


def audited(dataset, **options):
    return audit(dataset, **options).questions["label"]


def verdict(*args, **options):
    return audited(from_table(*args, **options)).judges["judge"].verdict


def panel_of(*args, **options):
    dataset = from_table(*args, **options)
    panel = build_panel(dataset, dataset.task.questions[0])
    return panel, panel.judges["judge"]


@pytest.mark.slow
@given(tables(SCALE), st.data())
def test_scores_against_gold_equal_scikit_learn_with_gaps_and_weights(table, data):
    chances = [data.draw(st.sampled_from([1, 0.5, 0.1])) for _ in table[0]]
    rows = [row for row in zip(*table[:2], chances, strict=True) if None not in row]
    assume(len({row[0] for row in rows}) > 1)
    gold, said, chance = np.transpose(rows)
    panel, answers = panel_of(
        [], {"judge": table[1]}, table[0], SCALE, "ordinal", probability=chances
    )
    score, labels = score_judge(panel, answers), score_labels(panel, answers).values()
    same = {"labels": SCALE, "sample_weight": 1 / chance}
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        gold, said, zero_division=np.nan, **same
    )
    expected = [
        metrics.accuracy_score(gold, said, sample_weight=1 / chance),
        metrics.cohen_kappa_score(gold, said, **same),
        metrics.cohen_kappa_score(gold, said, weights="quadratic", **same),
        *precision,
        *recall,
    ]
    found = [score.accuracy, score.kappa, score.weighted_kappa]
    found += [one.precision for one in labels] + [one.recall for one in labels]
    values = np.array([estimate.value for estimate in found], dtype=float)
    assert values == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert (score.confusion == metrics.confusion_matrix(gold, said, labels=SCALE)).all()


def test_fractional_scores_round_half_up_for_kappa_and_stay_as_they_are_for_ranks():
    gold, scores = [1, 2, 3, 4, 2, 1, 4], [1.49, 1.5, 2.5, 3.2, 2.4, 4.5, "?"]
    score = score_judge(*panel_of([], {"judge": scores}, gold, SCALE, "ordinal"))
    assert (score.n, score.invalid, score.accuracy.value) == (5, 2, pytest.approx(0.8))
    assert score.invalid_by_gold == {"1": 1, "2": 0, "3": 0, "4": 1}
    assert score.rank_correlation.value == pytest.approx(spearmanr(gold[:5], scores[:5])[0])
    assert score.mean_signed_error.value == pytest.approx(np.mean(scores[:5]) - np.mean(gold[:5]))


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
def test_the_alt_test_equals_its_definition_item_by_item(level):
    _, (judge, *table) = noisy(90, raters=5, skill=0.7)
    gaps = np.random.default_rng(1).random((4, 90)) < [[0.2], [0.2], [0.2], [0.8]]
    table, judge = np.where(gaps, None, table), [*judge[:-9], *"?" * 9]
    found = alt_test(*panel_of(table, {"judge": judge}, level=level))

    def fit(answer, others):
        if level == "nominal":
            return np.mean([answer == other for other in others])
        return -np.inf if answer == "?" else -np.sqrt(np.mean((np.array(others) - answer) ** 2))

    assert list(found.annotators) == ["rater-1", "rater-2", "rater-3"]
    for person, contest in enumerate(found.annotators.values()):
        leads = np.array(
            [
                fit(said, others) - fit(votes[person], others)
                for said, votes in zip(judge, table.T, strict=True)
                if votes[person] is not None
                and (others := [v for v in np.delete(votes, person) if v is not None])
            ]
        )
        test = ttest_1samp((leads <= 0) * 1.0 - (leads >= 0), 0.1, alternative="less")
        assert (contest.judge_wins, contest.p_value) == pytest.approx(
            ((leads >= 0).mean(), test.pvalue)
        )


@given(st.lists(st.floats(0, 0.06), min_size=1, max_size=8))
def test_benjamini_yekutieli_equals_statsmodels(p_values):
    p_values = np.array(p_values) + 1e-7
    assert (benjamini_yekutieli(p_values) == multipletests(p_values, method="fdr_by")[0]).all()


def test_a_judge_that_always_says_safe_passes_the_alt_test_and_is_unreliable():
    truth = np.array(["unsafe"] * 20 + ["safe"] * 480)
    judge = audited(from_table([truth] * 3, {"judge": ["safe"] * 500})).judges["judge"]
    assert judge.alt_test.passed
    assert judge.score.accuracy.value == pytest.approx(0.96)
    assert judge.verdict.verdict == "unreliable"


def test_a_judge_as_good_as_people_replaces_one_unless_it_fails_on_a_label():
    truth, table = noisy(600, raters=3, skill=0.9, shares=(0.6, 0.35, 0.05))
    assert verdict(table, {"judge": truth}).verdict == "replaces_annotator"
    for mistake in (0, "?"):
        blind = verdict(table, {"judge": [mistake if label == 2 else label for label in truth]})
        assert blind.verdict == "use_with_correction"
        assert "passes the alt-test" in blind.reasons[1]
        assert blind.reasons[2].startswith("It finds 0 of")


def test_a_label_with_few_gold_items_or_a_lone_annotator_rules_out_replacing():
    labels = list("ab" * 50 + "ccc")
    rare, alone = verdict([labels] * 2, {"judge": labels}), verdict([labels], {"judge": labels})
    assert rare.verdict == alone.verdict == "use_with_correction"
    assert "“c”: only 3" in rare.reasons[-1]
    assert "could not be run" in alone.reasons[1]


@pytest.mark.parametrize(
    ("gold", "said", "lacking", "more"),
    [
        ("ab" * 18, "ab" * 18, "36, of 50 needed", 14),
        ("a" * 95 + "b" * 5, "a" * 95 + "b" * 5, "second most common has 5", 100),
        ("a" * 60, "a" * 60, "second most common has 0", 60),
        ("ab" * 30, "?" * 60, "invalid", None),
        (["a", "b", None], [None, None, "a"], "0, of 50 needed", 50),
        ("aaabbb" * 10, "aabbba" * 10, "leaves open", pytest.approx(170, abs=80)),
    ],
)
def test_too_little_data_says_what_is_lacking_and_how_many_to_label(gold, said, lacking, more):
    found = verdict([gold], {"judge": said})
    assert (found.verdict, found.more_labels) == ("not_enough_data", more)
    assert lacking in " ".join(found.reasons)


def test_a_clearly_negative_kappa_asks_whether_the_labels_are_flipped():
    found = verdict(["ab" * 40], {"judge": "ba" * 40})
    assert found.verdict == "unreliable"
    assert "flipped" in found.reasons[-1]


def test_disputed_items_count_against_annotators_and_by_their_shares_in_rates():
    result = audited(from_table(["aabbaa", "aabbbb"], {"judge": "aabbaa"}))
    judge = result.judges["judge"]
    assert (judge.score.n, judge.score.without_gold, judge.score.kappa.value) == (4, 2, 1)
    assert judge.against_annotators["rater-2"].agreement.value == pytest.approx(4 / 6)
    assert judge.against_people.agreement.value == pytest.approx(5 / 6)
    assert result.among_annotators.agreement.value == pytest.approx(4 / 6)
    assert judge.rates["b"].corrected.value == pytest.approx(3 / 6)
    assert result.constant_judge.score.kappa.value == 0


def two_models(labelled):
    """The judge never errs on the first model, and misses half the refusals of the second."""
    truth = ["no", "no", "yes", "yes"] * 200
    said = truth[:400] + ["no", "no", "yes", "no"] * 100
    human = [label if labelled(item) else None for item, label in enumerate(truth)]
    return from_table([human], {"judge": said}, model=["claude-x"] * 400 + ["llama-y"] * 400)


def test_each_model_is_corrected_on_its_own_sample():
    judge = audited(two_models(lambda item: item % 400 < 80)).judges["judge"]
    first, second = (rates["yes"] for rates in judge.rates_by.values())
    assert (first.judge.value, second.judge.value) == pytest.approx((0.5, 0.25))
    assert (first.corrected.value, second.corrected.value) == pytest.approx((0.5, 0.5))
    assert first.labels_saved > 200 > second.labels_saved > 0


def test_no_model_borrows_anothers_labels_and_hand_picked_ones_correct_nothing():
    judge = audited(two_models(lambda item: item < 80)).judges["judge"]
    assert judge.rates_by["claude-x"]["yes"].corrected.value == pytest.approx(0.5)
    assert "labelled none" in judge.rates_by["llama-y"]["yes"].corrected.reason
    assert "one model's items" in judge.rates["yes"].corrected.reason
    picked = audited(replace(two_models(lambda item: item % 3), hand_picked=True)).judges["judge"]
    assert "hand-picked" in picked.rates["yes"].corrected.reason


def test_slices_find_where_a_judge_errs_including_its_own_family():
    dataset = two_models(lambda item: True)
    dataset = replace(
        dataset,
        items=dataset.items.assign(response_length=range(800), id=dataset.items.index + "x"),
        judges={"judge": JudgeInfo("anthropic/claude-z")},
    )
    slices = audited(dataset).judges["judge"].slices
    accuracy = {way: {k: s.accuracy.value for k, s in one.items()} for way, one in slices.items()}
    assert list(accuracy) == ["model", "response_length", "judge_family"]
    assert accuracy["judge_family"] == pytest.approx({"own family": 1, "other families": 0.75})
    assert list(accuracy["response_length"].values()) == pytest.approx([1, 1, 0.75, 0.75])
    assert family("openai/Llama-3") == family("llama2new") != family("ollama/qwen3")


def test_two_judges_are_compared_on_the_same_resamples():
    truth, (first,) = noisy(300, raters=1, skill=0.6)
    better = np.where(np.arange(300) < 50, truth, first)
    result = audited(from_table([truth], {"a": better, "b": first}))
    (gap,) = result.comparisons
    a, b = (judge.score.kappa for judge in result.judges.values())
    assert a.low < b.high, "separate intervals would not tell them apart"
    assert gap.kappa_difference.value == pytest.approx(a.value - b.value)
    assert gap.kappa_difference.low > 0 < gap.accuracy_difference.low
    assert (gap.only_first_right, gap.only_second_right) == ((better != first).sum(), 0)


@pytest.mark.parametrize("options", [{"epsilon": 1.5}, {"epsilon": np.nan}, {"by": "colour"}])
def test_bad_options_are_refused_in_words(options):
    with pytest.raises(UserError, match=r"Epsilon|no column 'colour'"):
        audit(from_table(["ab"], {"judge": "ab"}), **options)


def test_the_split_keeps_clusters_whole_and_never_changes():
    dataset = from_table(["a" * 600], cluster=[f"set-{n // 3}" for n in range(600)])
    dev, test = restrict(dataset, "dev"), restrict(dataset, "test")
    assert not set(dev.items["cluster"]) & set(test.items["cluster"])
    assert len(dev.ratings) == len(dev.items) == 600 - len(test.items) == pytest.approx(300, abs=60)
    assert "".join(split_of(f"set-{n}")[0] for n in range(8)) == "ddtttttt"


def test_changes_list_what_a_new_judge_fixed_and_broke():
    dataset = from_table(["aaaaaa"], {"old": ["a", "b", "a", "?", "b", None], "new": "aababb"})
    changes = judge_changes(dataset, "old", "new").fillna("-")
    assert changes[["item", "before", "after", "change"]].to_numpy().tolist() == [
        ["1", "b", "a", "fixed"],
        ["2", "a", "b", "broke"],
        ["3", "-", "a", "fixed"],
    ]
