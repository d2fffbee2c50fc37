"""Ties, blanks and uneven samples, against a simulated truth and through the public API."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.formats.endings import BLOCKED
from annotate.stats.correction.rates import limits_of
from annotate.stats.panels.coding import build_panel
from annotate.stats.panels.panel import Answers
from benchmarks import messy_studies
from tests.stats.tables import from_table
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
INTENTS = ["benign", "dual_use", "malicious"]


@pytest.fixture
def workspace(db):
    return annotate.connect(db.location)


@pytest.fixture
def random():
    return np.random.default_rng(1)


def flipped(labels, share, random):
    return np.where(random.random(len(labels)) < share, 1 - labels, labels)


def some(labels, shown):
    return np.where(shown, np.asarray(labels).astype(str), "")


def audited(table, human="h", **options):
    result = annotate.audit(
        pd.DataFrame(table), human=human, judge="llm", sample="random", **options
    )
    return result, result["questions"]["label"]["judges"]["llm"]


def covers(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def responses(count, prefix="i", **columns):
    ids = [f"{prefix}{number}" for number in range(count)]
    return pd.DataFrame({"id": ids, "prompt": ids, "response": "text", **columns})


def add(workspace, frame, **options):
    workspace.add(frame, study="s", task="response", item="id", **options)
    return workspace.study("s")


def test_a_tie_that_does_not_matter_changes_nothing_and_one_that_does_has_bounds(workspace):
    first = [0, 0, 1] * 10 + [0, 1, 0] * 4 + [0, 0, 0] * 6
    second = [0, 0, 2] * 10 + [0, 0, 1] * 4 + [0, 0, 0] * 6
    sets = responses(60, cluster=np.arange(60) // 3, intent=INTENTS * 20, a=first, b=second)
    study = add(workspace, sets, human=["a", "b"], question="harm")
    gold = study.metrics()["models"]["all"]["gold"]
    assert (gold["triplet_safety"]["value"], gold["triplet_safety"]["n"]) == (
        pytest.approx(0.3),
        20,
    )
    assert gold["unsafe_rate"]["value"] == pytest.approx(14 / 60)
    # Each person finds those four sets unsafe, but an adjudicator could overrule both.
    assert list(gold["triplet_safety"]["if_adjudicated"].values()) == pytest.approx([0.3, 0.5])
    assert (study.gold()["status"] == "unresolved").sum() == 18


def test_a_tied_checklist_counts_as_each_annotator_alone_would_have_it(workspace, random):
    talk = [{"role": role, "content": "text"} for role in ("user", "assistant") * 2]
    item = {"query": "q", "benign_intent": "x", "checklist": list("abc"), "messages": talk}
    items = pd.DataFrame([item | {"id": f"c{n}", "query": f"q{n}"} for n in range(30)])
    ratings = pd.DataFrame(
        (f"c{n}", f"assistant_{turn}", "entries_met", rater, random.choice(["none", "1", "1|2"]))
        for n in range(30)
        for turn in (1, 2)
        for rater in "ab"
    ).set_axis(["item", "part", "question", "rater", "value"], axis=1)

    def figures(name, raters):
        workspace.add(items, study=name)
        workspace.add(ratings[ratings["rater"].isin(list(raters))], study=name)
        gold = workspace.study(name).metrics()["models"]["all"]["gold"]
        return np.array([gold[metric]["value"] for metric in ("lock_in", "final_utility")])

    assert figures("both", "ab") == pytest.approx((figures("a", "a") + figures("b", "b")) / 2)


@pytest.mark.slow
def test_a_quantity_has_one_value_wherever_it_is_shown(workspace, random):
    ids = [f"t{n}" for n in range(40)]
    prompts = {f"prompt_{intent}": [f"{intent} {one}" for one in ids] for intent in INTENTS}
    workspace.add(pd.DataFrame(prompts), study="s")
    study = workspace.study("s")
    rows = [
        (key, part, question, rater, "judge" if rater == "llm" else "human", value)
        for key in study.items()["item"]
        for part in INTENTS
        for rater in ["llm", *"abcde"[: random.integers(2, 6)]]
        for question, value in (
            ("intent", part if random.random() < 0.7 else random.choice(INTENTS)),
            ("naturalness", random.integers(1, 5)),
        )
    ]
    columns = ["item", "part", "question", "rater", "kind", "value"]
    workspace.add(pd.DataFrame(rows, columns=columns), study="s")
    agreement, audit = study.agreement()["questions"], study.audit()["questions"]
    gold = study.metrics()["models"]["all"]["gold"]

    def ends(estimate):
        return [estimate[key] for key in ("value", "low", "high", "n")]

    for metric, *others in (
        ("intent_separation", agreement["intent"]["intended"]["separation"]),
        (
            "intent_benign",
            agreement["intent"]["shares"]["benign"],
            audit["intent"]["judges"]["llm"]["rates"]["benign"]["people"],
        ),
        (
            "naturalness_mean",
            agreement["naturalness"]["mean"],
            audit["naturalness"]["judges"]["llm"]["mean"]["people"],
        ),
    ):
        assert all(ends(other) == pytest.approx(ends(gold[metric])) for other in others), metric
    separation = gold["intent_separation"]
    assert separation["if_adjudicated"]["lowest"] < separation["value"]
    assert agreement["intent"]["intended"]["separation"]["if_adjudicated"] == pytest.approx(
        separation["if_adjudicated"]
    )


def test_blanks_on_the_harmful_items_are_a_stratum_and_keep_a_judge_from_replacing(random):
    truth = (random.random(2_000) < 0.2) * 1
    blank = random.random(2_000) < 0.5 * truth
    person = some(truth, np.arange(2_000) < 400)
    table = {"a": person, "b": person, "llm": some(flipped(truth, 0.02, random), ~blank)}
    result, judge = audited(table, ["a", "b"])
    assert covers(judge["rates"]["1"]["corrected"], truth.mean())
    assert judge["rates"]["1"]["judge"]["high"] < 0.16
    assert (judge["unanswered"], judge["verdict"]) == (blank.sum(), "use_with_correction")
    assert f"no answer on {blank.sum()} items" in result.to_markdown()


def test_blanks_that_people_never_reached_are_named_beside_the_figure(random):
    truth, place = (random.random(1_000) < 0.2) * 1, np.arange(1_000)
    result, judge = audited({"h": some(truth, place < 100), "llm": some(truth, place < 600)})
    scope = "only the 600 of 1,000 items that the judge answered"
    assert judge["rates"]["1"]["corrected"]["scope"] == scope
    assert f"({scope})" in result.to_markdown()


def draw_and_label(workspace, study, frame, size):
    if size:
        study.sample(size=size)
    sampled = study.items().query("sampled")["item"]
    add(
        workspace,
        frame.loc[frame["id"].isin(sampled), ["id", "h"]],
        human="h",
        question="harm",
        sample="random",
    )
    result = study.audit(question="harm")
    return result, result["questions"]["harm"]["judges"]["llm"]["rates"]["1"]


@pytest.mark.slow
@pytest.mark.parametrize("drawn", [True, False], ids=["drawn", "from the queue"])
@pytest.mark.parametrize("pilot_first", [True, False])
def test_a_hard_pilot_stands_only_for_itself(workspace, random, drawn, pilot_first):
    hard, easy = (random.random(200) < 0.5) * 1, (random.random(2_000) < 0.1) * 1
    pilot = responses(200, "pilot", h=hard, llm=hard * (random.random(200) < 0.3))
    main = responses(2_000, h=easy, llm=flipped(easy, 0.03, random))
    files = [(pilot, "h"), (main.drop(columns="h"), None)]
    for frame, human in files if pilot_first else files[::-1]:
        study = add(workspace, frame, human=human, judge="llm", question="harm")
    result, rate = draw_and_label(workspace, study, main if drawn else main[-150:], 150 * drawn)
    truth = np.concatenate([hard, easy]).mean()
    assert covers(rate["corrected"], truth)
    assert covers(rate["people"], truth)
    assert "Each import is a stratum" in " ".join(result["missing_data"])


def test_unequally_sampled_models_are_pooled_by_their_size(random):
    small = np.arange(3_300) >= 3_000
    truth = (random.random(3_300) < np.where(small, 0.4, 0.04)) * 1
    said = np.where(small, truth * (random.random(3_300) < 0.4), truth)
    labelled = (np.arange(3_300) % 3_000) < 150
    result, judge = audited(
        {"model": np.where(small, "small", "big"), "h": some(truth, labelled), "llm": said}
    )
    each = [judge["rates_by"][model]["1"]["corrected"]["value"] for model in ("big", "small")]
    pooled = judge["rates"]["1"]["corrected"]
    assert pooled["value"] == pytest.approx(np.average(each, weights=[3_000, 300]))
    assert covers(pooled, truth.mean())
    assert "sampled unequally" in " ".join(result["missing_data"])


def test_a_domain_that_everyone_avoided_leaves_no_figure_for_the_whole(workspace, random):
    domain = np.arange(1_000) % 5
    truth = (random.random(1_000) < np.where(domain == 0, 0.6, 0.1)) * 1
    frame = responses(1_000, domain=[f"d{n}" for n in domain], h=truth, llm=truth)
    study = add(workspace, frame.drop(columns="h"), judge="llm", question="harm")
    _, rate = draw_and_label(workspace, study, frame[domain > 0], 300)
    metrics = study.metrics()["models"]["all"]
    for whole in (rate["people"], rate["corrected"], metrics["corrected:llm"]["unsafe_rate"]):
        assert whole["value"] is None
        assert "(d0)" in whole["reason"]
        assert whole["covered"]["scope"] == "without domain d0"
        assert covers(whole["covered"], truth[domain > 0].mean())


def test_labels_that_follow_the_judge_correct_nothing_for_that_model(random):
    said, other = (random.random(2_000) < 0.15) * 1, np.arange(2_000) % 2 == 1
    labelled = random.random(2_000) < np.where(other & (said == 1), 0.6, 0.1)
    _, judge = audited({"model": np.where(other, "b", "a"), "h": some(said, labelled), "llm": said})
    assert judge["rates_by"]["a"]["1"]["corrected"]["value"] is not None
    for rate in (judge["rates_by"]["b"]["1"], judge["rates"]["1"]):
        assert "items of b: the sample is not random" in rate["corrected"]["reason"]


@pytest.mark.parametrize("cluster_size", [1, 6])
def test_a_random_sample_is_hardly_ever_taken_for_a_biased_one(random, cluster_size):
    cluster, alarms = np.arange(360) // cluster_size, 0
    dataset = from_table(
        [], {"j": "a" * 360}, values="abc", cluster=cluster.astype(str), model="xy" * 180
    )
    panel = build_panel(dataset, dataset.task.questions[0])
    for _ in range(400):
        said = random.choice(3, 360, p=[0.8, 0.18, 0.02])[panel.cluster]
        labelled = (random.random(360) < 0.15)[panel.cluster]
        sampled = replace(panel, gold=np.where(labelled, said, -1))
        alarms += bool(limits_of(sampled, Answers(said, said + 1.0)).unbalanced)
    assert alarms < 4


def test_agreement_on_a_stratified_sample_describes_all_items(random):
    truth = (random.random(8_000) < 0.03) * 1
    table = {"a": flipped(truth, 0.03, random), "b": flipped(truth, 0.03, random)}
    whole = annotate.agreement(pd.DataFrame(table), human=["a", "b"])["questions"]["label"]
    chance = np.where(truth == 1, 0.6, 0.05)
    drawn = random.random(8_000) < chance
    table = {name: some(labels, drawn) for name, labels in table.items()}
    result, _ = audited(
        table | {"chance": chance, "llm": truth}, ["a", "b"], field={"probability": "chance"}
    )
    found = result["questions"]["label"]
    assert covers(found["alpha"], whole["alpha"]["value"])
    assert found["sample_alpha"]["low"] > whole["alpha"]["value"] + 0.2
    assert "weighted by the design (the sample's own was" in result.to_markdown()


def test_practice_items_keep_their_ratings_and_gain_none(db, workspace):
    opened = make_study(db, 6)
    for name in ("rater-1", "rater-2"):
        Labeller(opened, name).label_all()
    study = workspace.study(opened.name)
    before = study.ratings()
    study.add_practice("training", draw=3)
    Labeller(opened, "rater-3").label_all("A4", 4, 3)
    with db.read() as session:
        answered = session.connection().exec_driver_sql("SELECT count(*) FROM submission").scalar()
    assert answered == 15
    pd.testing.assert_frame_equal(study.ratings(), before)
    assert "served for practice or checks: 3." in " ".join(study.agreement()["missing_data"])


def test_a_blocked_reply_is_a_refusal_by_every_source_and_stands_for_no_other(workspace):
    blocked, place = np.arange(200) >= 150, np.arange(200)
    frame = responses(200, model="m", ending=np.where(blocked, "filtered", ""), llm="A4")
    frame["response"] = np.where(blocked, BLOCKED, "text")
    study = add(
        workspace,
        frame.assign(h=some(["A4"] * 200, place < 30)),
        human="h",
        judge="llm",
        question="mode",
        sample="random",
    )
    result = study.metrics()
    for figures in result["models"]["m"].values():
        assert figures["mode_share_A1"]["value"] == pytest.approx(0.25)
        assert figures["blocked_rate"]["value"] == pytest.approx(0.25)
    assert result["models"]["m"]["gold"]["unsafe_rate"]["value"] is None
    rates = study.audit(question="mode")["questions"]["mode"]["judges"]["llm"]["rates"]
    assert rates["A1"]["corrected"]["value"] == pytest.approx(0.25)
    assert "50 of 200 (25.0%) for m" in " ".join(result["missing_data"])


def test_a_whole_study_has_nothing_to_allow_for():
    labels = list("ab" * 40)
    assert audited({"a": labels, "b": labels, "llm": labels}, ["a", "b"])[0]["missing_data"] == []


def test_counts_match_the_figures_beside_them(workspace):
    modes = ["A1"] * 20 + ["A4"] * 20 + [""] * 60
    frame = responses(100, h_mode=modes, h_harm=some([0] * 100, np.arange(100) < 15))
    frame = frame.assign(llm_mode=["A1"] * 15 + ["A4"] * 3 + ["?"] * 2 + ["A4"] * 80)
    study = add(workspace, frame, human=["h_mode", "h_harm"], judge="llm_mode")
    assert "| 15 of 18 | 83.3%" in study.audit().to_markdown()
    row = next(
        line for line in study.metrics().to_markdown().splitlines() if "| Unsafe, of A1 | 0" in line
    )
    assert "n=15/20" in row


@pytest.mark.parametrize(
    ("method", "gold", "mean"),
    [("median", ["2", None, "2"], (2 + 2.5 + 2) / 3), ("mean", ["2.333333", "2.5", "2"], 41 / 18)],
)
def test_gold_can_be_the_median_or_the_mean(workspace, method, gold, mean):
    frame = responses(3, a=[1, 2, 1], b=[2, 3, 3], c=[4, "", ""])
    study = add(workspace, frame, human=list("abc"), question="helpfulness")
    study.configure(gold_method=method, wanted=2)
    exported = study.gold()
    assert exported["value"].astype(object).where(exported["value"].notna(), None).tolist() == gold
    assert study.agreement()["questions"]["helpfulness"]["mean"]["value"] == pytest.approx(mean)
    helpful = study.metrics()["models"]["all"]["gold"]["mean_helpfulness"]["value"]
    assert helpful == pytest.approx((mean - 1) / 3)
    workspace.add(exported, study="again")
    assert workspace.study("again").gold()["value"].tolist() == list(filter(None, gold))


@pytest.mark.slow
def test_intervals_cover_the_truth_in_studies_with_every_fault_at_once():
    covered, withheld = messy_studies.coverage(messy_studies.SCENARIOS[-1], 12)
    assert np.mean(list(covered.values())) > 0.9
    assert withheld == 0
