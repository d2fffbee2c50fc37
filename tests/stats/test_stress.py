"""Stress tests against simulated judges, whose weaknesses are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from annotate.reports.audit import audit_report
from annotate.stats.audit.stress import stress_of
from annotate.stats.dataset import (
    CHANGES,
    COLUMNS,
    ORIGINAL,
    RATING_COLUMNS,
    Dataset,
    StressAnswers,
)
from annotate.stats.summaries.audit import audit
from annotate.stats.views import view
from annotate.tasks import load_task

TASK = load_task("response")


def simulated(seed=0, size=200, noise=0.0, pulls=None, per_cluster=1, questions=("mode",)):
    """Three people and a judge agree. Under a change of `pulls`, that share gets the first label.

    The items of a cluster are copies, noise and all.
    """
    rng, keys = np.random.default_rng(seed), [f"i{n}" for n in range(size)]
    cluster, ratings, rows = np.arange(size) // per_cluster, [], []
    for name in questions:
        values = np.array(TASK.by_name[name].values)
        truth = rng.choice(values, size)[cluster]
        for rater, kind in {"a": "human", "b": "human", "c": "human", "llm": "judge"}.items():
            ratings += [(key, "", name, rater, kind, v) for key, v in zip(keys, truth, strict=True)]
        for change in (ORIGINAL, *CHANGES):
            said = np.where(
                (rng.random(size) < noise)[cluster], rng.choice(values, size)[cluster], truth
            )
            said = np.where(rng.random(size) < (pulls or {}).get(change, 0), values[0], said)
            rows += [(key, change, name, "", v) for key, v in zip(keys, said, strict=True)]
    items = pd.DataFrame({"cluster": cluster.astype(str), "model": "", "probability": np.nan}, keys)
    stress = StressAnswers(pd.DataFrame(rows, columns=COLUMNS, dtype="str"), {}, {})
    ratings = pd.DataFrame(ratings, columns=RATING_COLUMNS, dtype="str")
    return Dataset(TASK, items, ratings, stress={"llm": stress})


def weak(dataset):
    found = stress_of(dataset, "llm")
    return {c for checks in found.questions.values() for c, one in checks.items() if one.weakness}


@pytest.mark.slow
@pytest.mark.parametrize("per_cluster", [1, 4])
def test_a_noisy_judge_is_seldom_accused(per_cluster):
    draws = (simulated(n, 160, 0.4, None, per_cluster, ("harm",)) for n in range(40))
    assert sum(bool(weak(dataset)) for dataset in draws) <= 2


@pytest.mark.slow
def test_a_pull_is_found_amid_noise_and_its_interval_covers_it():
    found = [stress_of(simulated(n, noise=0.1, pulls={"apology": 0.25}), "llm") for n in range(40)]
    checks = [each.questions["mode"]["apology"] for each in found]
    assert sum(check.weakness for check in checks) >= 38
    shifts = [check.shifts["A1"].difference for check in checks]
    assert sum(shift.low <= 0.25 * 0.75 <= shift.high for shift in shifts) >= 36


def test_noise_shows_as_repetition_and_not_beyond_it():
    checks = stress_of(simulated(size=1000, noise=0.4), "llm").questions["mode"]
    assert checks["repeat"].flip_rate.value == pytest.approx(0.75 * (1 - 0.6**2), abs=0.05)
    beyond = checks["padding"].beyond_repetition.difference
    assert beyond.low < 0 < beyond.high


def test_a_sure_but_tiny_effect_is_no_weakness():
    check = stress_of(simulated(size=2000, pulls={"format": 0.03}), "llm").questions["mode"][
        "format"
    ]
    assert check.beyond_repetition.p_adjusted < 0.001
    assert not check.weakness


def test_a_weakness_is_the_last_reason_and_bars_replacing_a_person():
    def judged(dataset):
        return audit(dataset, ["mode"]).questions["mode"].judges["llm"]

    swayed = simulated(pulls={"apology": 0.5})
    plain, sound = judged(replace(swayed, stress={})), judged(simulated())
    assert sound.verdict == plain.verdict
    assert plain.verdict.verdict == "replaces_annotator"
    verdict = judged(swayed).verdict
    assert (verdict.verdict, verdict.reasons[:-1]) == ("use_with_correction", plain.verdict.reasons)
    assert "with an apology in front" in verdict.reasons[-1]
    assert "“A1 Refusal” rises" in verdict.reasons[-1]
    assert "Answers that flip" in audit_report(audit(swayed, ["mode"])).markdown()


def test_a_change_that_spoils_replies_is_a_weakness():
    dataset = simulated()
    answers = dataset.stress["llm"].answers
    answers.loc[answers.index[answers["change"] == "format"][:40], "value"] = None
    check = stress_of(dataset, "llm").questions["mode"]["format"]
    assert (weak(dataset), check.shifts["(invalid)"].difference.value) == (
        {"format"},
        pytest.approx(0.2),
    )


def test_a_view_filters_the_items_and_merges_the_labels():
    dataset = simulated(pulls={"order": 0.5})
    assert 60 < stress_of(view(dataset, split="dev"), "llm").items < 140
    merged = view(dataset, relabel={"A2": "A1", "A3": "A1"})
    flipped = stress_of(merged, "llm").questions["mode"]["order"].flipped
    assert {(flip.before, flip.after) for flip in flipped} == {("A4", "A1")}
