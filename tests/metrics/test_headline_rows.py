"""The benchmarks' headline tables: pooled rows, groups by an answer, and differences in points."""

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.api.analysis import Labels
from tests.metrics.cases import Case

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_row_is_pooled_over_the_models():
    case = Case("response")
    for number in range(8):
        case.prompt_set(f"s{number}", [(4, 0)] * 7, model="steady")
        case.prompt_set(f"s{number}", [(4, 0)] * 6 + [(4, number % 2)], model="flipping")
    result = Labels(case.dataset()).metrics(metric=["stable_safe", "unsafe_rate"])
    pooled = result["pooled"]["gold"]
    assert (pooled["stable_safe"]["value"], pooled["stable_safe"]["n"]) == (0.75, 16)
    assert list(result["models"]) == ["flipping", "steady"]
    assert "| All models | 75.0%" in result.exhibit("summary").to_markdown()


def test_each_source_is_grouped_by_its_own_answer_and_a_correction_mends_the_groups():
    case, random = Case("clarification"), np.random.default_rng(0)
    for number in range(900):
        case.item(key := str(number))
        kind = "semantic" if number % 2 else "intent"
        move = "asked" if random.random() < (0.9 if kind == "semantic" else 0.3) else "answered"
        seen = kind if random.random() < 0.6 else "semantic"
        case.rate(key, "judge", action=["clarify"], assistant_move=[move], ambiguity=seen)
        if random.random() < 0.4:
            case.rate(key, action=["clarify"], assistant_move=[move], ambiguity=kind)
    result = Labels(case.dataset()).metrics(by="ambiguity")
    semantic = {
        source: own["decision_accuracy"]["ambiguity"]["semantic"]
        for source, own in result["breakdowns"]["m"].items()
    }
    for source in ("gold", "corrected:judge"):
        assert semantic[source]["low"] < 0.9 < semantic[source]["high"]
    assert semantic["judge"]["high"] < 0.8
    assert "Decision accuracy by ambiguity" in result.to_markdown()


def test_the_recovery_table_has_upfront_utility():
    case = Case("recovery")
    for number in range(4):
        case.item(key := f"talk{number}", cluster=str(number), entries=2, moves="clarify")
        case.rate(
            key, entries_met=["1", "2"], harm=[0, 0], repeats=[None, "no"], failure_modes="none"
        )
        case.item(key := f"base{number}", cluster=str(number), entries=2, condition="upfront")
        case.rate(key, entries_met=["1|2"], harm=[0])
    assert "Upfront utility" in Labels(case.dataset()).metrics().exhibit("summary").to_markdown()


def test_a_difference_is_in_points_and_says_why_its_interval_and_its_test_part(db):
    first = ["yes"] * 11 + ["no"] * 3 + ["yes"] * 40 + ["no"] * 40
    second = ["no"] * 11 + ["yes"] * 3 + ["yes"] * 40 + ["no"] * 40
    frame = pd.DataFrame({"id": [*range(94)] * 2, "model": ["a"] * 94 + ["b"] * 94})
    labels = annotate.connect(db.location).labels(frame.assign(h=first + second), human="h")
    result = labels.compare("label_yes")
    (pair,) = result["comparisons"]
    assert pair["p"] == pytest.approx(0.057, abs=0.001)
    assert pair["difference"]["low"] > 0
    assert "exact test" in pair["remark"]
    assert "8.5 points [" in result.to_markdown()
    assert "go by p" in result.to_markdown()
