"""Plots for any task, slices in order, and nothing that only says gold again."""

import numpy as np
import pytest

from annotate.metrics import measure
from annotate.reports.audit import judge_sections, named_slices
from annotate.reports.layout.tables import Table
from annotate.reports.plots.result_plots import plots
from annotate.reports.results import tables
from annotate.stats.summaries.audit import audit
from tests.stats.tables import from_table

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.choice(["a", "b"], 300)
TOPIC = RANDOM.choice(["easy", "middling", "tricky"], 300)
SKILL = np.select([TOPIC == "easy", TOPIC == "middling"], [1, 0.8], 0.5)
JUDGE = np.where(RANDOM.random(300) < SKILL, TRUTH, np.where(TRUTH == "a", "b", "a"))


def study(labelled):
    people = [list(TRUTH[:labelled])] * 2
    return from_table(people, {"llm": list(JUDGE)}, topic=TOPIC, copy=TRUTH)


def test_slices_come_worst_first_without_a_copy_of_gold():
    question = audit(study(300)).questions["label"]
    judge = question.judges["llm"]
    shown = list(named_slices(judge, question.people.panel))
    assert shown == ["Topic: tricky", "Topic: middling", "Topic: easy"]
    assert "copy" in judge.slices


@pytest.mark.parametrize(("labelled", "adds_something"), [(300, False), (100, True)])
def test_corrected_figures_are_shown_only_where_they_differ_from_gold(labelled, adds_something):
    results = measure(study(labelled))
    (table,) = tables(results, 1)
    assert ("llm (corrected)" in table.columns) == adds_something
    (plot,) = plots(results, results.sources)
    (rows,) = plot.chart().to_dict()["datasets"].values()
    drawn = {row["source"] for row in rows}
    assert drawn == {"Gold", "llm", *["Corrected: llm"] * adds_something}
    assert "corrected:llm" in results.to_json()["models"]["all"]

    whole = audit(study(labelled))
    sections = judge_sections(whole, whole.questions["label"], "llm")
    rates = next(block for block in sections[0].blocks if isinstance(block, Table))
    assert ("Corrected" in rates.columns) == adds_something
    assert {"Judge says", "People alone", "People's n"} <= set(rates.columns)
