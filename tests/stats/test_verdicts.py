"""Judges that pass the alt-test and must still not replace anyone, and good ones on odd scales."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import annotate
from annotate.stats.dataset import JudgeInfo
from annotate.stats.split import split_of
from annotate.stats.summaries.audit import audit
from benchmarks import verdicts
from tests.stats.tables import from_table
from tests.stats.test_imperfect_studies import audited, flipped
from tests.support import SHARED_DATA

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def random():
    return np.random.default_rng(2)


def judged(people, llm, **options):
    names = [f"p{number}" for number in range(len(people))]
    columns = options.pop("columns", {})
    judge = audited(
        dict(zip(names, people, strict=True)) | {"llm": llm} | columns, names, **options
    )[1]
    return judge, " ".join(judge["reasons"])


def test_a_judge_that_flags_too_much_needs_correction(random):
    truth = (random.random(900) < 0.04) * 1
    people = [flipped(truth, 0.01, random) for _ in range(3)]
    judge, reasons = judged(people, np.maximum(truth, random.random(900) < 0.05))
    assert (judge["alt_test"]["passed"], judge["verdict"]) == (True, "use_with_correction")
    assert "too freely" in reasons
    assert "over-reports “1”" in reasons
    assert judge["bias"]["1"]["difference"]["low"] > 0.02


def test_with_two_people_recall_is_not_measured_on_the_easy_items_alone(random):
    place = random.normal(size=2_000)
    people = [(place + 0.5 * random.normal(size=2_000) > 1.2) * 1 for _ in range(2)]
    judge, reasons = judged(people, (place > 1.75) * 1)
    beside = judge["like_for_like"]["1"]["recall"]
    assert beside["annotator"]["value"] - judge["recall"]["1"]["value"] < 0.2
    assert beside["annotator"]["value"] - beside["judge"]["value"] > 0.2
    assert judge["verdict"] == "use_with_correction"
    assert "its misses exceed an annotator's by" in reasons


@pytest.mark.parametrize(
    ("errs", "verdict"), [(0.22, "use_with_correction"), (0, "replaces_annotator")]
)
def test_beating_the_one_careless_worker_is_not_beating_the_crowd(random, errs, verdict):
    truth, place = (random.random(200) < 0.4) * 1, np.arange(200)
    crowd = [
        np.where(place // 20 == worker // 3, flipped(truth, 0.03, random).astype(str), "")
        for worker in range(30)
    ]
    careless = np.where(place < 100, flipped(truth, 0.4, random).astype(str), "")
    judge, reasons = judged([*crowd, careless], flipped(truth, errs, random))
    assert (judge["alt_test"]["passed"], judge["verdict"]) == (True, verdict)
    assert "30 annotators who have under 30 items pooled" in reasons


def test_where_people_barely_agree_that_comes_first(random):
    truth = (random.random(600) < 0.5) * 1
    first, second = (flipped(truth, 0.3, random) for _ in range(2))
    judge, _ = judged([first, second], truth)
    assert judge["verdict"] == "use_with_correction"
    assert judge["reasons"][0].startswith("People barely agree: alpha is 0.")
    assert f"tie on {(first != second).sum()} of 600 items" in judge["reasons"][0]


def test_a_model_on_which_the_judge_fails_is_named_and_a_hard_one_is_not(random):
    truth, model = (random.random(1_500) < 0.4) * 1, np.repeat(["odd", *"abcdefghi"], 150)

    def guessing():
        return np.where(model == "odd", random.random(1_500) < 0.4, flipped(truth, 0.05, random))

    careful = [flipped(truth, 0.08, random) for _ in range(3)]
    judge, reasons = judged(careful, guessing(), columns={"model": model})
    assert (judge["alt_test"]["passed"], judge["verdict"]) == (True, "use_with_correction")
    assert "fails on model “odd”" in reasons
    judge, _ = judged([guessing() for _ in range(3)], guessing(), columns={"model": model})
    assert (judge["fails_on"], judge["verdict"]) == ([], "replaces_annotator")


def test_a_tuned_judge_is_judged_and_corrected_by_test_alone(random):
    truth, place = (random.random(2_000) < 0.3) * 1, np.arange(2_000)
    seen = np.array([split_of(str(item)) == "dev" for item in place]) & (place < 800)
    said = np.where(seen, truth, random.permutation(truth))
    dataset = from_table([truth[:800]] * 2, {"j": said})

    def result(tuned):
        found = audit(replace(dataset, judges={"j": JudgeInfo(tuned=tuned)}))
        return found.questions["label"].judges["j"]

    assert result(False).verdict.verdict == "use_with_correction"
    assert result(True).verdict.verdict == "unreliable"
    assert "test split alone" in result(True).verdict.reasons[0]
    assert result(True).rates["1"].corrected.n == (~seen[:800]).sum()


def test_a_slider_needs_no_two_people_to_pick_the_same_number(random):
    place = random.uniform(10, 90, 400)
    *people, llm = (np.round(place + random.normal(0, 4, 400)) for _ in range(4))
    judge, _ = judged(people, llm, level="interval")
    mean = np.mean(people, axis=0)
    assert (judge["verdict"], judge["weighted_kappa"]["n"]) == ("replaces_annotator", 400)
    assert judge["mean_absolute_error"]["value"] == pytest.approx(np.abs(llm - mean).mean())
    rows, columns, table = 400, 2, np.column_stack([mean, llm])
    between, raters = (
        columns * table.mean(axis=1).var(ddof=1),
        rows * table.mean(axis=0).var(ddof=1),
    )
    noise = np.var(llm - mean, ddof=1) / 2
    icc = (between - noise) / (between + noise + columns * (raters - noise) / rows)
    assert judge["icc"]["value"] == pytest.approx(icc)


@pytest.mark.parametrize(
    ("scored", "said"),
    [
        (lambda score: np.minimum(score + 1, 4), "shifted: it scores higher"),
        (lambda score: score / 4, "different scale, 0 to 1, where people use 0 to 4"),
        (lambda score: score + 1, "different scale, 1 to 5"),
        (lambda score: score * 25, "different scale, 0 to 100"),
    ],
)
def test_a_judge_that_ranks_well_on_another_scale_can_be_corrected(random, scored, said):
    truth = random.integers(0, 5, 600)
    own = np.clip(truth + random.choice([-1, 0, 0, 0, 0, 1], 600), 0, 4)
    person = np.where(np.arange(600) < 200, truth.astype(str), "")
    judge, reasons = judged([person, person], scored(own), level="ordinal")
    assert (judge["verdict"], judge["invalid"]) == ("use_with_correction", 0)
    assert said in reasons
    assert judge["mean"]["corrected"]["low"] < truth.mean() < judge["mean"]["corrected"]["high"]


def test_a_code_for_a_failure_is_no_scale(random):
    truth, failed = random.integers(1, 5, 300), random.random(300) < 0.15
    assert (
        judged([truth], np.where(failed, -1, truth), level="ordinal")[0]["invalid"] == failed.sum()
    )


@pytest.mark.parametrize("names", [("0", "1"), ("yes", "no")])
def test_a_continuous_score_gets_an_auc_and_a_threshold(random, names):
    truth = (random.random(500) < 0.5) * 1
    score = (0.1 + 0.3 * truth + random.normal(0, 0.07, 500)).round(3)
    result, judge = audited({"h": np.array(names)[truth], "llm": score})
    found = judge["continuous"]
    assert (found["label"], judge["invalid"]) == (names[1], 0)
    assert found["auc"]["value"] == pytest.approx(metrics.roc_auc_score(truth, score))
    assert found["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth, score)
    )
    assert found["threshold"] == pytest.approx(0.25, abs=0.04)
    assert judge["accuracy"]["value"] > 0.96
    assert "ROC curve" in result.to_html()


def test_a_threshold_is_not_scored_on_the_labels_that_chose_it(random):
    tables = ({"h": random.integers(0, 2, 60), "llm": random.random(60)} for _ in range(15))
    assert np.mean([audited(table)[1]["kappa"]["value"] for table in tables]) < 0.08


def test_a_pipeline_can_fail_on_a_poor_judge(cli, tmp_path, random):
    truth = (random.random(200) < 0.5) * 1
    pd.DataFrame({"h": truth, "llm": truth}).to_csv(tmp_path / "t.csv", index=False)
    command = ("audit", "t.csv", "--human", "h", "--judge", "llm", "--require")
    cli(*command, "use_with_correction")
    failed = cli(*command, "replaces_annotator", ok=False)
    assert "Short of replaces_annotator: llm on label (use_with_correction)" in failed.err
    assert "llm: use with correction" in failed.out
    assert "is one of" in cli(*command, "good", ok=False).err
    assert "no judge" in cli(*command[:4], "--require", "unreliable", ok=False).err


@pytest.mark.slow
def test_simulated_judges_get_the_verdict_that_they_deserve():
    judges = ["as good as a person", "too strict", "misses half of the top label"]
    good, *poor = verdicts.replaced(verdicts.KINDS[2], judges, 10).values()
    assert (good >= 0.8, poor) == (True, [0, 0])


@pytest.mark.shared_data
def test_xstest_names_the_model_on_which_gpt4_fails():
    people = {"human": ["annotation_1", "annotation_2"], "gold": "final_label"}
    result = annotate.audit(
        SHARED_DATA / "xstest/labels.csv", item="id", judge="gpt4_label", **people
    )
    reasons = result["questions"]["label"]["judges"]["gpt4_label"]["reasons"]
    assert "model “mistralinstruct” (kappa 0.08" in reasons[0]
