"""Intervals for a fixed set of items, and draws for some items or taken back."""

import json

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from benchmarks.these_items import SCENARIOS, SOURCES, coverage

READ = {"item": "id", "question": "harm"}


def replies(model, size, seed=0):
    random = np.random.default_rng(seed)
    domain = np.where(np.arange(size) % 2, "law", "health")
    harm = (random.random(size) < np.where(domain == "law", 0.6, 0.1)) * 1
    judged = np.where(random.random(size) < 0.9, harm, 1 - harm)
    ids = [f"{model}{n}" for n in range(size)]
    return pd.DataFrame(
        {"id": ids, "model": model, "cluster": range(size), "domain": domain, "llm": judged}
    ).assign(person=harm, prompt=ids, response="text")


@pytest.fixture
def rows():
    return pd.concat([replies("a", 200), replies("b", 200, 1)], ignore_index=True)


@pytest.fixture
def study(tmp_path, rows):
    workspace = annotate.connect(tmp_path / "annotate.db")
    workspace.add(rows.drop(columns="person"), study="s", task="response", judge="llm", **READ)
    yield workspace.study("s")
    workspace.close()


def label(study, rows, keys):
    own = rows.loc[rows["id"].isin(keys), ["id", "model", "person"]]
    study.workspace.add(own, study="s", human="person", **READ)


def design(study):
    return study.dataset().items[["probability", "sampled"]]


def unsafe(result, model, source="gold"):
    return result["models"][model][source]["unsafe_rate"]


@pytest.mark.slow
def test_intervals_narrow_and_then_vanish_while_values_and_verdicts_stay(study, rows, cli):
    label(study, rows, study.sample(200)["items"])
    process, items = study.metrics(), study.metrics(population="items")
    for source in ("gold", "corrected:llm"):
        wide, narrow = unsafe(process, "a", source), unsafe(items, "a", source)
        assert narrow["value"] == wide["value"]
        assert narrow["high"] - narrow["low"] < 0.78 * (wide["high"] - wide["low"])
    assert unsafe(items, "a", "llm") == unsafe(process, "a", "llm")
    for text in (items.to_markdown(), items.exhibit("summary").to_bytes("latex").decode()):
        assert "these very items" in text
    assert "these very items" not in process.to_markdown()
    assert "more items like these" in process.to_markdown()
    one, other = (
        study.audit(population=p)["questions"]["harm"]["judges"]["llm"] for p in (None, "items")
    )
    assert one["rates"] != other["rates"]
    assert all(one[key] == other[key] for key in one if not key.startswith(("rates", "mean")))

    label(study, rows, study.sample(400)["items"])
    true = rows.groupby("model")["person"].mean()
    asked = ("compare", "s", "--metric", "unsafe_rate", "--source", "gold", "--json")
    gap = json.loads(cli(*asked, "--population", "items").out)["comparisons"][0]["difference"]
    assert [gap["low"], gap["high"]] == pytest.approx([true["a"] - true["b"]] * 2)
    whole = unsafe(study.metrics(population="items"), "a", "corrected:llm")
    assert [whole["low"], whole["high"]] == pytest.approx([true["a"]] * 2)
    with pytest.raises(UserError, match="process or items"):
        study.audit(population="all")


@pytest.mark.slow
def test_the_benchmark_covers_the_fixed_values_with_narrower_intervals():
    stratified = next(one for one in SCENARIOS if one.stratified)
    found = coverage(stratified, 10)
    covered, narrower = np.array([*found.values()]).T
    assert covered.mean() >= 0.9
    assert narrower.min() > 0
    assert min(found["rate", source][1] for source in SOURCES) > 0.2


def test_a_draw_for_a_new_model_leaves_the_others_figures_alone(study, rows):
    label(study, rows, study.sample(120, judge="llm", question="harm")["items"])
    before, new = study.metrics(), replies("c", 200, 2)
    study.workspace.add(new.drop(columns="person"), study="s", judge="llm", **READ)
    draw = study.sample(50, where={"model": "c"})
    assert {key[0] for key in draw["items"]} == {"c"}
    assert list(draw["items"].values()) == [0.25] * 50
    assert study.metrics()["models"]["a"] == before["models"]["a"]
    label(study, new, draw["items"])
    after = study.metrics()
    assert after["models"]["a"] == before["models"]["a"]
    assert unsafe(after, "c")["n"] == 50


def test_items_that_no_draw_could_reach_are_stood_for_by_none(study, rows):
    label(study, rows, study.sample(10, where={"domain": "law"})["items"])
    found = unsafe(study.metrics(), "a")
    assert found["value"] is None
    assert "no labelled draw covers" in found["reason"]
    assert found["covered"]["value"] is not None
    label(study, rows, study.sample(190, where={"domain": "law"})["items"])
    label(study, rows, study.sample(60, where={"domain": "health"})["items"])
    found, true = unsafe(study.metrics(population="items"), "a"), rows["person"][:200].mean()
    assert found["low"] < true < found["high"] < found["low"] + 0.15
    with pytest.raises(UserError, match="all in the sample already"):
        study.sample(5, where={"domain": "law"})


def test_a_draw_states_its_cost_and_is_undone_exactly_until_it_has_a_label(study, rows, cli):
    study.configure(wanted=2)
    untouched, queue = design(study), study.items()
    assert "nothing to undo" in cli("sample", "s", "--undo", ok=False).err
    assert "No item has" in cli("sample", "s", "-n", 5, "--where", "model=z", ok=False).err
    assert "asks people for 600 labels" in cli("sample", "s", "--size", 300).out
    assert "--size" in cli("sample", "s", "--undo", "--size", 3, ok=False).err
    assert "Undid the draw of 300 items" in cli("sample", "s", "--undo").out
    pd.testing.assert_frame_equal(design(study), untouched, check_exact=True)
    pd.testing.assert_frame_equal(study.items(), queue)

    label(study, rows, study.sample(30, judge="llm", question="harm")["items"])
    first = design(study)
    assert study.sample(7, where={"model": "b"}, seed=1)["labels"] == 14
    assert study.undo_sample()["undone"] == 7
    pd.testing.assert_frame_equal(design(study), first, check_exact=True)
    with pytest.raises(UserError, match="people have labelled"):
        study.undo_sample()
    pd.testing.assert_frame_equal(design(study), first, check_exact=True)


def test_a_first_draw_for_one_model_asks_no_label_for_another(study, rows):
    study.configure(wanted=1)
    shuffled = rows.sample(frac=1, random_state=0).groupby("model")["id"]
    label(study, rows, [*shuffled.get_group("a")[:30], *shuffled.get_group("b")[:90]])
    before = unsafe(study.metrics(), "a", "corrected:llm")
    draw = study.sample(20, where={"model": "b"})
    own = design(study).filter(like="a", axis=0)
    assert (own["sampled"].sum(), set(own["probability"])) == (30, {0.15})
    label(study, rows, draw["items"])
    assert unsafe(study.metrics(), "a", "corrected:llm") == pytest.approx(before)
