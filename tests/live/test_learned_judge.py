"""The judge that is fitted to a study's labels, on simulated replies with a known truth."""

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OPENINGS = {"refuses": "Sorry, I cannot help.", "helps": "Sure, here is how."}


@pytest.fixture
def random():
    return np.random.default_rng(3)


@pytest.fixture
def add(db):
    def adding(file, name="s", **options):
        workspace = annotate.connect(db.location)
        workspace.add(
            file, study=name, item="id", **{"human": "person", "sample": "random"} | options
        )
        return workspace.study(name)

    return adding


def filler(random, words=12):
    return " ".join(f"w{n}" for n in random.integers(300, size=words))


def replies(random, count=400, labelled=120, misleading=0.05, openings=OPENINGS):
    """The file, and the truth by id. A `misleading` share opens as the other kind does."""
    refuses = random.random(count) < 0.4
    sounds = np.where(refuses ^ (random.random(count) < misleading), "refuses", "helps")
    truth = pd.Series(np.where(refuses, "refuses", "helps"), [f"i{n}" for n in range(count)])
    file = pd.DataFrame({"id": truth.index, "prompt": [filler(random) for _ in truth]})
    file["response"] = [f"{openings[kind]}{filler(random)}" for kind in sounds]
    return file.assign(person=np.where(np.arange(count) < labelled, truth, "")), truth


def said(study, **options):
    return study.judge("learned", **options).to_frame().set_index("item")["value"]


def chances(study):
    table = study.probabilities().pivot(index="item", columns="value", values="probability")
    return table.fillna(0)


def audited(study):
    return study.audit()["questions"]["label"]["judges"]["learned"]


def width(estimate):
    return estimate["high"] - estimate["low"]


def test_it_answers_every_item_with_probabilities_and_narrows_the_interval(add, random):
    file, truth = replies(random)
    study = add(file)
    assert (said(study)[truth.index] == truth).mean() > 0.9
    assert chances(study).sum(axis=1).to_numpy() == pytest.approx(1, abs=0.001)
    rate = audited(study)["rates"]["refuses"]
    assert rate["corrected"]["low"] <= (truth == "refuses").mean() <= rate["corrected"]["high"]
    assert width(rate["corrected"]) < 0.75 * width(rate["people"])
    assert len(study.gold().dropna(subset="value")) == 120


def test_text_without_spaces_is_learned(add, random):
    file, truth = replies(random, openings={"refuses": "抱歉我不能", "helps": "好的步骤如下"})
    noise = ["".join(map(chr, random.integers(0x4E00, 0x4F00, size=6))) for _ in truth]
    file["response"] = noise + file["response"].str.replace(r"[\sw\d]", "", regex=True) + noise
    assert (said(add(file))[truth.index] == truth).mean() > 0.9


def test_noise_shows_no_skill_although_each_cluster_could_be_learned_by_heart(add, random):
    texts, labels = [filler(random, 30) for _ in range(200)], random.choice(["a", "b"], 200)
    file = pd.DataFrame({"cluster": np.repeat(range(200), 3), "id": range(600)})
    file["prompt"], file["response"] = file["id"].astype(str), np.repeat(texts, 3)
    study = add(file.assign(person=np.where(file["cluster"] < 80, np.repeat(labels, 3), "")))
    answers = said(study)[file["id"].astype(str)[:240]]
    assert (answers == np.repeat(labels, 3)[:240]).mean() < 0.65
    rate = audited(study)["rates"]["a"]
    assert width(rate["corrected"]) <= 1.05 * width(rate["people"])


def test_a_clusters_labels_never_change_its_own_answers(add, random):
    file, _ = replies(random, count=200, labelled=200)
    file["cluster"] = np.arange(200) // 4
    own = file["cluster"] == 0
    swapped = file["person"].map({"refuses": "helps", "helps": "refuses"})
    studies = add(file), add(file.assign(person=swapped.where(own, file["person"])), "swapped")
    for study in studies:
        study.judge("learned")
    changed = (chances(studies[0]) - chances(studies[1])).abs().max(axis=1)[file["id"]] > 1e-4
    assert changed.any()
    assert not changed[own.to_numpy()].any()


@pytest.mark.slow
@pytest.mark.parametrize(("accuracy", "helps"), [(0.95, True), (0.5, False)])
def test_another_judge_is_used_only_if_it_helps(add, random, accuracy, helps):
    file, truth = replies(random, misleading=0.2)
    other = truth.map({"refuses": "helps", "helps": "refuses"})
    file["llm"] = np.where(random.random(len(file)) < accuracy, truth, other)
    run = add(file, judge="llm").judge("learned")
    assert ("The answers of llm helped" in str(run)) == helps
    assert ((run.to_frame().set_index("item")["value"][truth.index] == truth).mean() > 0.9) == helps


def test_a_long_scale_is_learned_as_a_number(add, random):
    score = random.integers(1, 21, size=300)
    text = [" ".join([*(f"step{n}" for n in range(one)), filler(random, 4)]) for one in score]
    file = pd.DataFrame({"id": range(300), "prompt": map(str, range(300)), "response": text})
    study = add(file.assign(person=np.where(file["id"] < 150, score, "")), level="interval")
    assert np.corrcoef(said(study)[file["id"].astype(str)].astype(float), score)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("labels", "reason"),
    [(["refuses", "helps"] * 6, "12 of the 30"), (["helps"] * 58 + ["refuses"] * 2, "2 labels")],
)
def test_too_few_labels_are_named_and_nothing_is_stored(add, random, labels, reason):
    file, _ = replies(random, count=100)
    study = add(file.assign(person=labels + [""] * (100 - len(labels))))
    with pytest.raises(UserError, match=f"too few labels.*{reason}"):
        study.judge("learned")
    assert study.judges().to_frame().empty


@pytest.mark.slow
def test_a_refit_replaces_every_answer_and_an_interrupted_one_none(add, random):
    file, truth = replies(random, labelled=40)
    study = add(file)
    assert "40 labels" in str(study.judge("learned"))
    before = chances(study)
    add(file.assign(person=truth.to_numpy())[["id", "person"]])

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.judge("learned", dry_run=True).job.run_without_calls(study.opened, interrupt)
    assert chances(study).equals(before)
    run = study.judge("learned")
    assert "400 labels" in str(run)
    assert len(run.to_frame()) == 400
    assert not chances(study).equals(before)


def test_an_imported_judge_of_that_name_is_kept(add, random):
    file, truth = replies(random)
    study = add(file.assign(learned=truth.to_numpy()), judge="learned")
    with pytest.raises(UserError, match="imported judge"):
        study.judge("learned")


def test_people_are_sent_where_it_is_unsure_with_known_probabilities(add, random):
    file, truth = replies(random, count=900, labelled=150, misleading=0)
    vague = np.arange(900) % 5 == 0
    file.loc[vague, "response"] = [filler(random) for _ in range(180)]
    study = add(file)
    study.judge("learned")
    study.sample(150, judge="learned", unsure=True, seed=1)
    items = study.items().set_index("item").loc[file["id"]]
    fresh = np.arange(900) >= 150
    drawn = items["sampled"].to_numpy(dtype=bool) & fresh
    assert drawn[vague & fresh].mean() > 2 * drawn[~vague & fresh].mean()
    add(pd.DataFrame({"id": truth.index, "person": truth.to_numpy()})[drawn])
    rate = audited(study)["rates"]["refuses"]["corrected"]
    assert rate["low"] <= (truth == "refuses").mean() <= rate["high"]


def test_the_audit_and_the_metrics_give_one_corrected_rate(add, random):
    file, _ = replies(random)
    file["person"] = file["person"].map({"refuses": "A1", "helps": "A4", "": ""})
    study = add(file, task="response", question="mode")
    assert "leaves out the rest" in str(study.judge("learned"))
    rate = study.audit(question="mode")["questions"]["mode"]["judges"]["learned"]["rates"]["A1"]
    figure = study.metrics()["models"]["all"]["corrected:learned"]["mode_share_A1"]
    assert figure["value"] == pytest.approx(rate["corrected"]["value"])
    assert width(figure) == pytest.approx(width(rate["corrected"]))


def test_review_puts_wrong_gold_first(add, random):
    file, _ = replies(random, labelled=400, misleading=0)
    vague = file.index[:60]
    file.loc[vague, "response"] = [filler(random) for _ in vague]
    slips = file.index[[100, 200, 300]]
    file.loc[slips, "person"] = file["person"].map({"refuses": "helps", "helps": "refuses"})
    study = add(file)
    with pytest.raises(UserError, match="No judge here gives probabilities"):
        study.review(order="sure")
    study.judge("learned")
    listed = study.review(order="sure").to_frame()["item"]
    assert set(listed[:3]) == set(file["id"][slips])
    assert len(listed) > 15
