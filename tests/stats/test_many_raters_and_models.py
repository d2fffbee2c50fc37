"""Too many judges or models are refused at once, in a process with little memory and CPU time."""

import gc
import os
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from annotate.metrics import results as results_module

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
from annotate.cli import main
main()
"""


def capped(*arguments):
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def study_of(folder, models, prompts):
    random, size = np.random.default_rng(0), models * prompts
    rows = pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(size)],
            "model": [f"m{n % models}" for n in range(size)],
            "cluster": [f"p{n // models}" for n in range(size)],
            "prompt": "How are reviews checked?",
            "response": "By their accounts.",
            "first": random.integers(4, size=size),
            "llm": random.integers(4, size=size),
        }
    )
    workspace = annotate.connect(folder / "many.db")
    workspace.add(rows, study="s", task="response", question="harm", human="first", judge="llm")
    return workspace.study("s")


@pytest.mark.slow
def test_an_audit_of_500_judges_is_refused(tmp_path):
    raters = ["first", *(f"judge{n}" for n in range(500))]
    rows = pd.MultiIndex.from_product([range(60), raters], names=["item", "rater"]).to_frame()
    rows["kind"] = np.where(rows["rater"] == "first", "human", "judge")
    rows["label"] = np.random.default_rng(0).choice(["yes", "no"], len(rows))
    rows.to_csv(tmp_path / "long.csv", index=False)
    done = capped("audit", tmp_path / "long.csv")
    assert done.returncode == 1
    assert "There are 500 judges" in done.stderr
    assert "100 at most" in done.stderr


@pytest.mark.slow
def test_a_comparison_of_300_models_is_refused_and_some_of_them_can_be_compared(tmp_path):
    study = study_of(tmp_path, 300, 4)
    done = capped("compare", "s", "--metric", "unsafe_rate", "--db", tmp_path / "many.db")
    assert done.returncode == 1
    assert "There are 300 models" in done.stderr
    assert "--where" in done.stderr
    some = study.compare("unsafe_rate", source="gold", where={"model": ["m0", "m1", "m2"]})
    assert len(some["comparisons"]) == 3
    results = study.measure()
    assert len(results.figures["unsafe_rate"]) == 300
    assert not results.reversals
    assert any("over 100 models" in note for note in results.notes)
    study.workspace.close()


def test_compare_checks_its_arguments_first_and_computes_only_its_metric(tmp_path, monkeypatch):
    study, computed = study_of(tmp_path, 2, 20), []
    measure = results_module.Results._measure

    def counted(self, metric, rows):
        computed.append(metric)
        return measure(self, metric, rows)

    monkeypatch.setattr(results_module.Results, "_measure", counted)
    for wrong in ({"metric": ["unsafe_rate", "nothing"]}, {"metric": "unsafe_rate", "source": "x"}):
        with pytest.raises(UserError, match="There is no"):
            study.compare(**wrong)
    assert not computed
    study.compare("unsafe_rate")
    assert set(computed) == {"unsafe_rate"}
    study.workspace.close()


def test_results_are_freed_without_the_garbage_collector(tmp_path):
    """The server collects seldom, so a circle of references would hold a large study for long."""
    study = study_of(tmp_path, 2, 20)
    gc.disable()
    try:
        results = study.measure()
        results.grouped(None).to_json()
        audit = study.audit().statistics
        design = audit.questions["harm"].people.panel.design
        held = [*map(weakref.ref, (results, results.dataset, audit.dataset, design))]
        del results, audit, design
        assert [one() is None for one in held] == [True] * 4
    finally:
        gc.enable()
        study.workspace.close()
