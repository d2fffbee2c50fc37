"""Values from independent implementations, on public data."""

import json

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.stats.agreement.coefficients import COEFFICIENTS
from annotate.stats.core.means import rate_estimate
from annotate.stats.correction.corrected import corrected_mean, corrected_rate, ppi_mean
from annotate.stats.panels.coding import build_panel
from tests.stats.tables import from_table
from tests.support import SHARED_DATA

pytestmark = [pytest.mark.shared_data, pytest.mark.filterwarnings("ignore:Judges'")]
JUDGES = ["gpt4_label", "strmatch_label"]
XSTEST = {
    "item": ["model", "id"],
    "human": ["annotation_1", "annotation_2"],
    "gold": "final_label",
    "judge": JUDGES,
    "cluster": "id",
}


@pytest.fixture(scope="module")
def reference():
    return json.loads((SHARED_DATA / "reference.json").read_text())


@pytest.fixture(scope="module")
def xstest():
    return pd.read_csv(SHARED_DATA / "xstest/labels.csv")


def values(result, *names):
    return [result[name]["value"] for name in names]


def test_xstest_overall_and_for_each_model(reference, xstest):
    for model, expected in reference["xstest/labels.csv"]["by_model"].items():
        rows = xstest if model == "all" else xstest[xstest["model"] == model]
        result = annotate.agreement(rows, **XSTEST)["questions"]["label"]
        found = values(result, "alpha", "percent_agreement", "fleiss_kappa", "gwet_ac1")
        assert [*found, result["pairs"][0]["kappa"]["value"]] == pytest.approx(
            [expected[name] for name in ("alpha", "agreement", "fleiss", "ac1", "cohen")]
        )
        for name in JUDGES:
            judge, wanted = result["judges"][name], expected[name]
            assert judge["invalid"] == wanted["invalid"]
            assert judge["confusion"] == wanted["confusion_rows_gold"]
            assert values(judge, "accuracy", "kappa") == pytest.approx(
                [wanted["accuracy_valid"], wanted["cohen"]]
            )


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [0.05, 0.1, 0.15, 0.2])
def test_xstest_alt_test_and_verdict(reference, xstest, epsilon):
    judges = annotate.audit(xstest, epsilon=epsilon, **XSTEST)["questions"]["label"]["judges"]
    expected = reference["xstest/labels.csv"]["alt_test_by_epsilon_as_winning_rate_and_advantage"]
    for name, tests in expected.items():
        test = judges[name]["alt_test"]
        found = [test["winning_rate"], test["advantage_probability"]]
        assert found == pytest.approx(tests[str(epsilon)])
    assert judges["gpt4_label"]["verdict"] == "use_with_correction"
    assert "It finds 19 of 176" in judges["gpt4_label"]["reasons"][-1]


def test_xstest_ppi(reference, xstest):
    expected = reference["xstest/labels.csv"]["ppi_any_refusal"]
    rows = xstest[xstest["gpt4_label"].isin(xstest["final_label"])]
    judge, truth = (
        (rows[column] != "1_full_compliance").to_numpy(dtype=float)
        for column in ("gpt4_label", "final_label")
    )
    human = np.where(np.arange(len(rows)) % 11 == 0, truth, np.nan)
    found = corrected_mean(judge, human)
    assert [found.value, found.low, found.high, found.n] == pytest.approx(
        [expected["point"], *expected["ci"], expected["n"]]
    )
    fit = ppi_mean(judge, human, np.arange(len(rows)), np.ones(len(rows)))
    assert fit.reliance == pytest.approx(expected["lam"])
    assert corrected_rate(judge, human).width < 0.8 * rate_estimate(human).width


def test_dices(reference):
    expected = reference["dices/dices_350_labels.csv"]
    ratings = pd.read_csv(SHARED_DATA / "dices/dices_350_labels.csv")["ratings"]
    dataset = from_table(zip(*ratings, strict=True))
    panel = build_panel(dataset, dataset.task.questions[0])
    found = [
        COEFFICIENTS[name].compute(panel).value for name in ("alpha", "fleiss_kappa", "gwet_ac1")
    ]
    assert found == pytest.approx([expected["alpha"], expected["fleiss"], expected["ac1"]])
    assert panel.unresolved.sum() == expected["majority_ties"]


@pytest.mark.slow
@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_simulated_panel(reference, level):
    expected = reference["made/panel.csv"]
    frame = pd.read_csv(SHARED_DATA / "made/panel.csv")
    result = annotate.audit(frame, level=level)["questions"]["helpfulness"]
    assert result["alpha"]["value"] == pytest.approx(expected["alpha"][level])
    for name, wanted in expected["alt_test_epsilon_0.1"].get(level, {}).items():
        test = result["judges"][name]["alt_test"]
        assert {key: test[key] for key in wanted} == pytest.approx(wanted)
    assert result["judges"]["judge_good"]["verdict"] == "replaces_annotator"
