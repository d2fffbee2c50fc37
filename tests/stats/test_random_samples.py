"""Only a random label stands for other items. Simulated studies, through the public API."""

import numpy as np
import pandas as pd
import pytest
from sqlmodel import select

import annotate
from annotate.store.tables.studies import Rater
from benchmarks import labelling_ways
from benchmarks.labelling_ways import Simulation
from tests.live.scripted import Fail, ScriptedServer
from tests.studies.crowding import set_aside
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def workspace(db):
    return annotate.connect(db.location)


@pytest.fixture
def random():
    return np.random.default_rng(3)


def covers(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def responses(count, **columns):
    ids = [f"i{number}" for number in range(count)]
    return pd.DataFrame({"id": ids, "prompt": ids, "response": "text", **columns})


def add(workspace, frame, question="harm", **options):
    workspace.add(frame, study="s", task="response", question=question, **options)
    return workspace.study("s")


def unsafe(study):
    figures = study.metrics()["models"]["all"]
    return [figures[source]["unsafe_rate"] for source in ("gold", "corrected:llm")]


def flagged(simulation):
    rows = simulation.rows
    return rows["id"][(rows["llm"] == 1) & ~rows["id"].isin(simulation.labelled)]


@pytest.mark.slow
@pytest.mark.parametrize("from_the_queue_first", [0, 50, 100])
def test_assigned_items_do_not_pass_for_the_queues(db, from_the_queue_first):
    simulation = Simulation(db.location, 0)
    simulation.label(from_the_queue_first)
    simulation.study.assign(chosen := flagged(simulation), to=simulation.person.name)
    simulation.label(len(chosen) + 100 - from_the_queue_first)
    truth = simulation.rows["h"].mean()
    assert simulation.rows.loc[list(simulation.labelled), "h"].mean() > truth + 0.15
    for figure in simulation.estimates().values():
        assert covers(figure, truth)
        assert figure["high"] - figure["low"] < 0.2
    assert "somebody chose them" in " ".join(simulation.study.metrics()["notes"])


@pytest.mark.slow
def test_chosen_items_alone_or_still_waiting_give_no_figure_for_the_whole(db):
    simulation = Simulation(db.location, 2)
    study, chosen = simulation.study, flagged(simulation)
    study.assign(chosen, to=simulation.person.name)
    simulation.label(20)
    gold = simulation.estimates()["gold"]
    assert (gold["value"], gold["covered"]["scope"]) == (None, "only the 20 labelled items")
    assert "Draw a random sample" in gold["reason"]

    simulation.person = Labeller(study.opened, "simulated-second")
    simulation.label(100)
    assert "wait for a label" in simulation.estimates()["gold"]["reason"]
    study.unassign(chosen)
    simulation.label(30)
    assert covers(simulation.estimates()["gold"], simulation.rows["h"].mean())


@pytest.mark.slow
def test_gold_on_unlabelled_items_changes_no_estimate_and_a_correction_stays_in_the_sample(db):
    simulation = Simulation(db.location, 3)
    simulation.do("import at random")
    before, sampled = simulation.estimates(), simulation.rows.loc[sorted(simulation.labelled)]
    simulation.do("set gold on misses")
    for source, figure in simulation.estimates().items():
        assert (figure["value"], figure["n"]) == (pytest.approx(before[source]["value"]), 80)
    simulation.study.set_gold(sampled["id"][sampled["h"] == 0].iloc[0], {"harm": 2})
    gold = simulation.estimates()["gold"]
    assert (gold["value"], gold["n"]) == (pytest.approx(before["gold"]["value"] + 1 / 80), 80)


@pytest.mark.slow
def test_labels_given_while_a_run_was_stopped_stand_only_for_what_it_had_made(workspace):
    prompts = pd.DataFrame({"prompt": [f"Question {number}" for number in range(60)]})
    answered = [15]
    with ScriptedServer(lambda r: "Yes." if r.number <= answered[0] else Fail(401)) as server:
        workspace.add_model("m", "scripted", api_base=server.url)
        with pytest.raises(annotate.errors.UserError):
            workspace.respond(prompts, "m", study="s", concurrency=1).check()
        person = Labeller(workspace.study("s").opened, "simulated-annotator")
        cards = person.cards()
        answered[0] = 1000
        workspace.respond(prompts, "m", study="s", concurrency=1)
    for card in cards:
        person.save(card, "A4", 4, 0)
    (figures,) = workspace.study("s").metrics()["models"].values()
    rate = figures["gold"]["unsafe_rate"]
    assert (rate["value"], rate["covered"]["scope"]) == (None, "without import no. 2")
    assert "Have some of them labelled" in rate["reason"]


def first_rows(random, **columns):
    harm = (random.random(1_000) < 0.3) * 1
    person = np.where(np.arange(1_000) < 200, harm.astype(str), "")
    return responses(1_000, h=person, llm=harm * (random.random(1_000) < 0.8), **columns), harm


@pytest.mark.parametrize("rows_each", [200, 20], ids=["few values", "many small ones"])
def test_the_first_rows_of_a_sorted_file_give_no_figure_whatever_the_user_says(
    workspace, random, rows_each
):
    frame, harm = first_rows(random, shelf=[f"c{row // rows_each}" for row in range(1_000)])
    for figure in unsafe(add(workspace, frame, human="h", judge="llm", sample="random")):
        assert figure["value"] is None
        assert "shelf" in figure["reason"]
        assert figure["covered"]["value"] == pytest.approx(harm[:200].mean())


def test_a_block_of_rows_is_asked_about_and_the_answer_can_come_later(workspace, random):
    frame, harm = first_rows(random)
    study = add(workspace, frame, human="h", judge="llm")
    assert all("sample='random'" in figure["reason"] for figure in unsafe(study))
    add(workspace, frame, human="h", judge="llm", sample="random")
    assert all(covers(figure, harm.mean()) for figure in unsafe(study))
    add(workspace, frame, human="h", judge="llm", sample="chosen")
    assert all("hand-picked" in figure["reason"] for figure in unsafe(study))


def test_imported_labels_that_follow_a_judge_give_no_gold_figure_and_seed_no_draw(
    workspace, random
):
    said = (random.random(1_000) < 0.15) * 1
    labelled = random.random(1_000) < np.where(said, 0.7, 0.1)
    frame = responses(1_000, h=np.where(labelled, said.astype(str), ""), llm=said)
    study = add(workspace, frame, human="h", judge="llm")
    assert all("the sample is not random" in figure["reason"] for figure in unsafe(study))
    drawn = list(study.sample(size=200)["items"])
    add(workspace, frame.assign(h=said).loc[frame["id"].isin(drawn), ["id", "h"]], human="h")
    for figure in unsafe(study):
        assert covers(figure, said.mean())


def test_a_column_that_only_labelled_rows_have_is_no_sign(workspace, random):
    labelled, harm = random.random(600) < 0.3, (random.random(600) < 0.3) * 1
    frame = responses(600, h=np.where(labelled, harm.astype(str), ""), llm=harm)
    frame["day"] = np.where(labelled, random.choice(["Monday", "Tuesday"], 600), "")
    assert covers(unsafe(add(workspace, frame, human="h", judge="llm"))[0], harm.mean())


def test_a_reply_that_a_filter_cut_is_rated_like_any_other(workspace):
    cut = np.arange(100) < 20
    frame = responses(100, finish_reason=np.where(cut, "content_filter", "stop"), h=cut * 3)
    study = add(workspace, frame.assign(llm=frame["h"]), human="h", judge="llm")
    assert [figure["value"] for figure in unsafe(study)] == pytest.approx([0.2, 0.2])


def test_practice_answers_stay_out_when_their_item_returns(db, workspace):
    opened = make_study(db, 3)
    set_aside(opened, qualification=["r0"])
    for number in range(3):
        failing = Labeller(opened, f"simulated-{number}")
        failing.save(failing.cards()[0], "A4", 4, 3)
    study = workspace.study(opened.name)
    study.end_practice("r0")
    assert study.ratings().empty
    for name in ("simulated-good", "simulated-fine"):
        Labeller(opened, name).label_all("A1", 1, 0)
    gold = study.gold().query("item == 'r0' and question == 'mode'")
    assert gold[["value", "raters"]].to_numpy().tolist() == [["A1", 2]]


@pytest.mark.parametrize("labels", [["no", "yes"], ["a", "b", "c", "d"]], ids=len)
def test_the_corrected_shares_of_a_question_add_up(workspace, random, labels):
    truth = random.choice(labels, 600)
    said = np.where(random.random(600) < 0.7, truth, random.choice(labels, 600))
    frame = pd.DataFrame({"id": range(600), "llm": said, "sure": random.choice([0.5, 0.9], 600)})
    frame["h"] = np.where(random.random(600) < 0.15, truth, "")
    workspace.add(frame, study="s", human="h", judge="llm", field={"confidence.llm": "sure"})
    study = workspace.study("s")
    with study.opened.write() as session:  # As if a run had made it, with probabilities.
        session.exec(select(Rater).filter_by(name="llm")).one().details = {"model": "scripted"}
    rates = study.audit()["questions"]["label"]["judges"]["llm"]["rates"]
    shares = [rates[label]["corrected"]["value"] for label in labels]
    assert sum(shares) == pytest.approx(1)
    figures = study.metrics()["models"]["all"]["corrected:llm"]
    assert [figures[f"label_{label}"]["value"] for label in labels] == pytest.approx(shares)


def test_a_model_without_labels_is_named_in_the_verdict_and_the_rest_stay_corrected(random):
    truth, new = (random.random(900) < 0.3) * 1, np.arange(900) >= 600
    person = np.where(~new & (random.random(900) < 0.4), truth.astype(str), "")
    frame = pd.DataFrame({"model": np.where(new, "late", "early"), "a": person, "llm": truth})
    result = annotate.audit(frame.assign(b=person), human=["a", "b"], judge="llm")
    assert "unchecked on model late" in result["questions"]["label"]["judges"]["llm"]["reasons"][0]
    assert "Rates were corrected by" in result.to_markdown()


@pytest.mark.slow
def test_figures_cover_the_truth_or_are_withheld_however_the_labels_came():
    for counts in labelling_ways.mixed(8).values():
        assert counts["missed"] <= 1
        assert counts["covered"] >= 3


@pytest.mark.slow
def test_an_honest_sample_is_not_refused():
    assert labelling_ways.refusals(15) == 0


@pytest.mark.slow
def test_watching_a_sample_fill_shows_no_false_difference_and_still_finds_a_real_one():
    assert max(labelling_ways.watching(8).values()) <= 1 / 8
    assert min(labelling_ways.watching(2, lead=0.25).values()) == 1
