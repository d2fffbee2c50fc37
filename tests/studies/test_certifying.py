"""`certify`, against simulated truths, and through what happens to a study meanwhile."""

import json

import numpy as np
import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.api.certifying import CertifyPage, advance_waiting
from annotate.errors import UserError
from benchmarks.certifying import JUDGES, TASK, finish, label, simulated, study_of, true_error
from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer, fill
from tests.studies.making import Labeller

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.slow]
SURE = {"judge": "llm", "field": {"confidence.llm": "sure"}}


def good(items=400, seed=0):
    """A judge that errs only on the tenth of the items of which it is least sure."""
    frame = simulated("calibrated", seed, items)
    is_wrong = (frame["sure"].rank() <= items // 10) & (frame.index % 2 == 0)
    return frame.assign(llm=np.where((frame["truth"] == "yes") ^ is_wrong, "yes", "no"))


def until(stage, study, frame, **options):
    while (state := study.certify("llm", **options))["stage"] != stage:
        label(study, frame, state["queued"])
    return state


def standing(study):
    return CertifyPage(study.context).standing()


def says_yes(request):
    return json.dumps(fill(request.schema)).replace('"no"', '"yes"')


def add(study, frame, **options):
    study.workspace.add(frame, study="s", item="id", **options)


@pytest.mark.parametrize("kind", JUDGES)
def test_every_item_gets_a_label_and_few_are_wrong(kind):
    frame = simulated(kind, 0, 400)
    with study_of(frame) as study:
        state = finish(study, frame, error=0.1)
        labels = state.to_frame("labels")
    assert true_error(state, frame) <= state["error_bound"] <= 0.1
    assert labels["source"].value_counts().to_dict() == {
        "people": state["by_people"],
        "judge": 400 - state["by_people"],
    }
    assert "With 95% confidence, at most 10%" in state["sentence"]
    assert sum(row["by_judge"] for row in state["labels"].values()) == state["by_judge"]
    assert ("saves next to nothing" in " ".join(state["notes"])) == (kind == "useless")


def test_it_goes_on_by_itself_from_the_card_and_then_stops_the_queue(db, tmp_path):
    frame, task = good(120), tmp_path / "task.yaml"
    task.write_text(TASK % [{"value": "yes"}, {"value": "no"}])
    rows = frame.assign(response=frame["truth"]).drop(columns="truth")
    Workspace(db).add(rows, study="s", task=task, item="id", **SURE)
    study = Workspace(db).study("s")
    study.configure(wanted=1)
    person = Labeller(study.opened, "simulated-annotator")
    study.certify("llm", error=0.1)
    while cards := person.cards():
        for card in cards:
            assert "llm" not in json.dumps(card).replace(card["token"], "")
            person.save(card, "yes" if '"yes"' in json.dumps(card["blocks"]) else "no")
        advance_waiting(Workspace(db).context)
    state = standing(study)
    assert (state["state"], state["queued"]) == ("certified", [])
    assert state["by_judge"] > 30
    assert true_error(state, frame) <= 0.1


def test_the_price_is_near_what_it_then_takes_and_a_dry_run_changes_nothing():
    frame = simulated("calibrated", 1, 1_000)
    with study_of(frame) as study:
        before = study.items()
        prices = study.certify("llm", dry_run=True)["prices"]
        assert standing(study) is None
        assert study.items().equals(before)
        costs = [price["labels"] for price in prices]
        assert costs == sorted(costs, reverse=True)
        assert finish(study, frame, error=0.1)["by_people"] == pytest.approx(costs[3], rel=0.3)


@pytest.mark.parametrize("what", ["withdrawn", "skipped", "tied", "corrected"])
def test_an_audited_item_without_a_blind_label_is_no_agreement(what):
    """Each error of the audit is made to vanish, which must not leave the judge more items."""
    frame = simulated("useless", 0, 400)
    with study_of(frame) as study:
        drawn = frame[frame["id"].isin(until("audit", study, frame, error=0.2)["queued"])]
        wrong = drawn[drawn["truth"] != drawn["llm"]]
        assert len(wrong) > 5
        label(
            study,
            frame,
            drawn["id"] if what in ("tied", "corrected") else drawn["id"].drop(wrong.index),
        )
        if what == "withdrawn":
            study.withdraw([*wrong["id"]])
        elif what == "skipped":
            person = Labeller(study.opened, "simulated-annotator")
            while cards := person.cards():
                for card in cards:
                    person.save(card, skipped=True)
        elif what == "tied":
            add(study, wrong[["id"]].assign(other=wrong["llm"]), human="other")
        else:
            for key, answer in zip(wrong["id"], wrong["llm"], strict=True):
                study.set_gold(key, {"label": answer})
        state = finish(study, frame, error=0.2)
    kept = (
        state.to_frame("labels")
        .query("source == 'judge'")
        .merge(frame, left_on="item", right_on="id")
    )
    assert state["by_judge"] < 200
    assert (kept["value"] != kept["truth"]).sum() <= 80
    assert ("without a label" in state["sentence"]) == (what in ("skipped", "tied"))


def test_later_changes_go_to_people_or_void_the_bound_until_a_new_audit():
    whole = good(700)
    frame = whole[:400]
    with study_of(frame) as study:
        kept = finish(study, frame, error=0.1).to_frame("labels").query("source == 'judge'")["item"]
        study.withdraw(kept.iloc[0])
        assert standing(study)["state"] == "certified"

        add(study, whole[400:403].drop(columns="truth"), **SURE)
        assert standing(study)["state"] == "needs_labels"
        assert study.certify()["queued"] == [*whole["id"][400:403]]
        finish(study, whole)

        add(study, whole[403:].drop(columns="truth"), **SURE)
        void = standing(study)
        assert (void["void"], void["error_bound"]) == ("297 items came after the audit.", None)
        assert "judge" not in set(void.to_frame("labels")["source"])
        assert finish(study, whole)["by_judge"] > 400

        flipped = whole[["id"]].assign(llm=np.where(whole["llm"] == "yes", "no", "yes"))
        add(study, flipped, judge="llm", update=True)
        assert "answer has changed" in standing(study)["void"]
        add(study, whole[["id", "llm"]], judge="llm", update=True)
        assert standing(study)["state"] == "certified"

        study.configure(wanted=2)
        assert "number of labels" in standing(study)["void"]
        study.configure(wanted=1)
        study.withdraw([*kept.iloc[1:100]])
        assert "withdrawn" in standing(study)["void"]


def test_a_blank_goes_to_people_and_a_judge_needs_no_confidence():
    frame = simulated("calibrated", 0, 400).drop(columns="sure")
    frame["llm"] = np.where(frame.index % 7 == 0, "yes", frame["truth"])
    frame.loc[:9, "llm"] = None
    frame.loc[10:14, "llm"] = "cannot say"
    with study_of(frame) as study:
        state = finish(study, frame)
    assert set(state.to_frame("labels")["source"][:15]) == {"people"}
    assert state["labels"]["no"]["by_judge"] > 100
    assert true_error(state, frame) <= 0.05


def test_a_rare_label_is_lost_within_the_error_unless_it_is_bounded_too():
    frame = simulated("calibrated", 0, 1_000)
    frame["truth"] = np.where(frame.index % 25 == 0, "yes", "no")
    frame["llm"] = np.where(frame.index % 50 == 0, "yes", "no")
    lost = {}
    for within in (None, "yes"):
        with study_of(frame) as study:
            lost[within] = true_error(finish(study, frame, error=0.1, within=within), frame) * 1_000
    assert lost["yes"] <= 4 < lost[None]


def test_the_chosen_items_bias_no_rate():
    """The judge is unsure of most that are "yes", so people get those."""
    frame = simulated("calibrated", 2, 2_000)
    frame["truth"] = np.where(frame["sure"].rank() <= 500, "yes", "no")
    frame["llm"] = np.where((frame["truth"] == "yes") & (frame.index % 3 == 0), "yes", "no")
    with study_of(frame) as study:
        state = finish(study, frame, error=0.02)
        rates = study.audit()["questions"]["label"]["judges"]["llm"]["rates"]["yes"]
    assert state["labels"]["yes"]["by_people"] / state["by_people"] > 0.5
    for source in ("people", "corrected"):
        assert rates[source]["low"] < 0.25 < rates[source]["high"] < 0.36


def test_the_learned_judge_is_refitted_and_then_audited_afresh():
    frame = simulated("calibrated", 0, 500).drop(columns=["llm", "sure"])
    words = np.where(frame["truth"] == "yes", "certainly agreed", "sadly declined")
    frame["response"] = [f"Reply {n} was {word}." for n, word in enumerate(words)]
    with study_of(frame) as study:
        state = finish(study, frame, "learned")
    assert state["by_judge"] > 250
    assert true_error(state, frame) == 0


def test_a_costly_judge_is_asked_only_about_what_the_cheap_one_leaves(monkeypatch):
    run_in_this_process(monkeypatch)
    frame = simulated("calibrated", 0, 200)
    is_hard = frame["sure"].rank() <= 60
    frame["truth"] = "yes"
    frame.loc[~is_hard & (frame.index % 2 == 0), "truth"] = "no"
    frame["llm"] = frame["truth"].where(~is_hard, "no")
    frame["response"] = frame["id"]
    with (
        study_of(frame) as study,
        ScriptedServer(says_yes) as server,
    ):
        study.workspace.add_model("lab", api_base=server.url)
        costly = study.judge("lab", limit=1).name
        state = finish(study, frame, ["llm", costly], error=0.1)
        assert 50 <= len(server.requests) <= 150
    assert {"llm", costly} <= set(state.to_frame("labels")["judge"])
    assert true_error(state, frame) <= 0.1


def test_stopping_empties_the_queue_of_chosen_items_and_keeps_the_labels(cli):
    frame = simulated("calibrated", 0, 300)
    with study_of(frame) as study:
        state = until("rest", study, frame)
        where = ("certify", "s", "--db", study.workspace.db.location)
        assert json.loads(cli(*where, "--json").out)["queued"] == state["queued"]
        assert "cannot keep" in cli(*where).out
        cli(*where, "--stop")
        assert standing(study) is None
        assert not Labeller(study.opened, "simulated-annotator").cards()
        assert len(study.gold()) == state["by_people"]


def test_bad_input_is_named_and_changes_nothing():
    frame = simulated("calibrated", 0, 200)
    with study_of(frame) as study:
        add(study, pd.DataFrame({"id": frame["id"][:100], "half": "yes"}), judge="half")
        before = study.items()
        for judge, options, message in (
            (None, {}, "Say which judge"),
            ("llm", {"error": 0}, "above 0"),
            ("llm", {"error": 5}, "0.05 for 5%"),
            ("llm", {"error": float("nan")}, "above 0"),
            ("llm", {"within": "maybe"}, "no label 'maybe'"),
            ("llm", {"question": "tone"}, "no question 'tone'"),
            ("other", {}, "No judge called 'other'"),
            ("half", {}, "half has no answer on 100 items"),
        ):
            with pytest.raises(UserError, match=message):
                study.certify(judge, **options)
        assert standing(study) is None
        assert study.items().equals(before)


def test_an_item_waits_for_all_the_labels_that_the_study_wants():
    frame = simulated("calibrated", 0, 60)
    with study_of(frame) as study:
        study.configure(wanted=2)
        label(study, frame, frame["id"])
        state = study.certify("llm")
        assert (len(state["queued"]), state["expected_labels"] > 0) == (60, True)
        assert "fewer than the 2 labels" in state["notes"][0]
        add(study, frame[["id"]].assign(second=frame["truth"]), human="second")
        state = study.certify()
    assert (state["state"], state["by_people"], state["error_bound"]) == ("certified", 60, 0)
