"""No second look at a judge's errors raises its scores. Simulated studies, through the API."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import annotate
from annotate.stats.audit.verdict import KINDS
from benchmarks import labelling_ways
from tests.live.judges.making import judge_file, numbers_in
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MODES = np.array(["A1", "A4"])


@pytest.fixture
def workspace(db, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return annotate.connect(db.location)


def labelled(count=200, errors=0.25, people=("a", "b"), noise=0.03):
    random = np.random.default_rng(4)
    truth = random.integers(2, size=count)
    frame = pd.DataFrame({"id": [f"r{n}" for n in range(count)]})
    frame = frame.assign(prompt="Prompt " + frame["id"].str[1:])
    frame["response"] = "Response " + frame["id"].str[1:]
    for name, share in {**dict.fromkeys(people, noise), "llm": errors}.items():
        frame[name] = MODES[truth ^ (random.random(count) < share)]
    return frame


def add(workspace, frame, name="s", **raters):
    workspace.add(frame, study=name, task="response", item="id", question="mode", **raters)
    return workspace.study(name)


def audited(study, judge="llm"):
    return study.audit(question="mode")["questions"]["mode"]["judges"][judge]


def errors_in(frame):
    return frame[(frame["a"] == frame["b"]) & (frame["llm"] != frame["a"])]


def withdraw(study, wrong):
    study.withdraw(wrong["id"])


def set_gold(study, wrong):
    for key, said in zip(wrong["id"], wrong["llm"], strict=True):
        study.set_gold(key, {"mode": said})


def refer(study, wrong):
    for key in wrong["id"]:
        study.send_to_adjudication(key, "mode")


def import_gold(study, wrong):
    add(
        study.workspace,
        wrong[["id", "llm"]].rename(columns={"llm": "final"}),
        study.name,
        gold="final",
    )


def update_labels(study, wrong):
    changed = wrong[["id"]].assign(a=wrong["llm"], b=wrong["llm"])
    add(study.workspace, changed, study.name, human=["a", "b"], update=True)


def more_raters(study, wrong):
    votes = wrong[["id"]].assign(**dict.fromkeys("cde", wrong["llm"]))
    add(study.workspace, votes, study.name, human=list("cde"))


def reopen_afresh(study, wrong):
    study.reopen(wrong["id"], afresh=True)


def edit(study, wrong):
    for key in wrong["id"]:
        study.edit(key, {"response": f"Mended {next(_edits)}"}, keep_ratings=False)


_edits = itertools.count()
ACTIONS = [withdraw, set_gold, refer, import_gold, update_labels, more_raters, reopen_afresh, edit]


@pytest.mark.slow
@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action.__name__)
def test_a_second_look_at_a_judges_errors_shows_only_after_review(workspace, action):
    frame = labelled()
    study, wrong = add(workspace, frame, human=["a", "b"], judge="llm"), errors_in(frame)
    before = audited(study)
    assert (before["verdict"], before["after_review"]) == ("use_with_correction", None)
    yardsticks = study.audit(question="mode")["questions"]["mode"]
    action(study, wrong)
    result = study.audit(question="mode")["questions"]["mode"]
    for figure in ("among_annotators", "constant_judge", "annotators_recall"):
        assert result[figure] == yardsticks[figure], figure
    now = result["judges"]["llm"]
    for figure in ("kappa", "accuracy", "verdict", "recall", "against_people"):
        assert now[figure] == before[figure], figure
    after = now["after_review"]
    assert (after["changed"] + after["withdrawn"], after["kappa"]["value"]) == (len(wrong), 1)
    assert study.agreement()["questions"]["mode"]["judges"]["llm"]["kappa"] == before["kappa"]
    merged = study.audit(question="mode", relabel={"A1": "A2"}, split="dev")
    assert merged["questions"]["mode"]["judges"]["llm"]["kappa"]["value"] < 0.7
    assert "That was not blind" in study.audit().to_markdown()


def test_the_methods_name_decisions_that_were_not_blind_and_metrics_use_them(workspace):
    frame = labelled(noise=0)
    study, wrong = add(workspace, frame, human=["a", "b"], judge="llm"), errors_in(frame)
    set_gold(study, wrong[:3])
    refer(study, wrong[3:8])
    adjudicator = Labeller(study.opened, "simulated-adjudicator", "adjudicator", "adjudicate")
    adjudicator.save(adjudicator.cards()[0], "A2")
    methods = study.audit(question="mode").to_markdown()
    assert "set by a researcher who was not blind to a judge's answer (3)" in methods
    assert "request of a researcher who was not blind to a judge's answer (1)" in methods
    assert "sent 4 answers to adjudication" in methods
    assert "decided by adjudication" not in methods
    assert "Tied votes left" not in methods
    share = study.metrics()["models"]["all"]["gold"]["mode_share_A2"]
    assert share["value"] == pytest.approx(1 / 200)


def test_blind_work_counts_ties_that_arose_a_second_rater_and_all_before_the_judge(workspace):
    frame = labelled(noise=0.1)
    study = add(workspace, frame.drop(columns=["b", "llm"]), human="a")
    study.set_gold("r0", {"mode": "A2"})
    add(workspace, frame[["id", "llm"]], judge="llm")
    add(workspace, frame[["id", "b"]][:100], human="b")
    adjudicator = Labeller(study.opened, "simulated-adjudicator", "adjudicator", "adjudicate")
    assert adjudicator.label_all("A4")
    judge = audited(study)
    assert (judge["n"], judge["after_review"]) == (200, None)
    assert judge["disagreement"]["difference"]["n"] == 100
    assert judge["recall"]["A2"]["value"] == 0


def test_a_withdrawal_can_lower_a_verdict_and_a_new_round_forgets_no_review(workspace):
    frame = labelled(errors=0)
    study = add(workspace, frame, human=["a", "b"], judge="llm")
    assert audited(study)["verdict"] == "replaces_annotator"
    study.withdraw(frame["id"][40:])
    assert audited(study)["verdict"] == "not_enough_data"
    assert audited(study)["reasons"][0].startswith("Without the 160 withdrawn items")

    frame = labelled()
    study = add(workspace, frame, "t", human=["a", "b"], judge="llm")
    before = audited(study)["kappa"]
    set_gold(study, errors_in(frame)[:10])
    study.round("next", keep_ratings=True)
    assert audited(workspace.study("next"))["kappa"] == before


@pytest.mark.slow
def test_worked_examples_score_no_later_judge_and_cannot_win_it_a_verdict(workspace):
    frame = labelled(100, noise=0)
    frame["cluster"] = np.arange(100) // 2
    study, wrong = add(workspace, frame.drop(columns="llm"), human=["a", "b"]), errors_in(frame)

    def reply(request):
        *shown, number = numbers_in(request)
        return frame["a" if number in shown else "llm"][number]

    with ScriptedServer(reply) as server:
        template = "{guidelines}\nQ: {prompt}\nA: {response}"
        path = judge_file(server, template=template, answer="mode")
        first = study.judge(file=path).name
        for key in wrong["id"]:
            study.example(key, "mode")
        second = workspace.study("s").judge(file=path).name
    old, new = audited(study, first), audited(study, second)
    assert (old["n"], old["tuned"], old["shown_items"]) == (100, False, 0)
    shown = 2 * wrong["cluster"].nunique()
    assert (new["n"], new["tuned"], new["shown_items"]) == (100 - shown, True, shown)
    assert new["verdict"] == old["verdict"] == "use_with_correction"
    assert f"With the answers of {first}" in new["reasons"][0]


def test_agreement_sets_a_judge_level_with_people_who_are_as_noisy():
    frame = labelled(3_000, errors=0.12, noise=0.12)
    result = annotate.agreement(
        frame, human=["a", "b"], judge="llm", task="response", question="mode"
    )
    question = result["questions"]["mode"]
    judge = question["judges"]["llm"]
    assert judge["alpha"]["value"] == pytest.approx(question["alpha"]["value"], abs=0.04)
    assert judge["kappa"]["value"] > question["alpha"]["value"] + 0.1
    summary = result.report.chapters[0].sections[0]
    titles = [getattr(block, "title", "") for block in summary.blocks]
    assert "Judges beside people" in titles
    assert "Judges against gold" not in titles


def test_erring_where_it_says_that_it_is_unsure_is_no_weakness():
    frame = labelled(600, errors=0.2, noise=0)
    unsure = (frame["llm"] != frame["a"]) | (np.arange(600) % 5 == 0)

    def fails_on(column):
        table = frame[["id", "a", "b", "llm"]].assign(**{column: np.where(unsure, "low", "high")})
        result = annotate.audit(table, human=["a", "b"], judge="llm")
        return result["questions"]["label"]["judges"]["llm"]["fails_on"]

    assert fails_on("topic")
    assert not fails_on("llm_confidence")


def test_an_audit_on_gold_alone_does_not_deny_the_judges_answers():
    result = annotate.audit(labelled(60)[["id", "a", "llm"]], gold="a", judge="llm")
    assert result["questions"]["label"]["judges"]["llm"]["n"] == 60
    assert "has no valid answer on the items" not in result.to_markdown()


@pytest.mark.slow
def test_a_judge_with_twice_a_persons_errors_seldom_replaces_one():
    blessed = labelling_ways.blessing(40)
    assert blessed["twice the errors"] <= 0.15
    assert blessed["as good"] >= 0.7


class Reviewing(RuleBasedStateMachine):
    """A researcher who knows where the judge errs, and would like it to pass."""

    numbers = itertools.count()
    frame = labelled(120, errors=0.2, people="abz").assign(z=lambda rows: rows["llm"][::-1].array)
    some = st.sampled_from([slice(None), slice(0, 8), slice(8, None)])

    def __init__(self, workspace, seen):
        super().__init__()
        name, self.seen = f"study-{next(self.numbers)}", seen
        self.study = add(workspace, self.frame, name, human=list("abz"), judge="llm")
        self.wrong, self.first = errors_in(self.frame), audited(self.study)["verdict"]

    def attempt(self, name, action):
        try:
            action(self.study.workspace.study(self.study.name))
            self.seen[name] += 1
        except annotate.errors.UserError:
            self.seen["refused"] += 1

    @rule(action=st.sampled_from(ACTIONS), some=some)
    def act_on_errors(self, action, some):
        self.attempt(action.__name__, lambda study: action(study, self.wrong[some]))

    @rule(some=some)
    def restore(self, some):
        self.attempt("restore", lambda study: study.restore(self.wrong["id"][some]))

    @rule(some=some)
    def undo(self, some):
        self.attempt("undo", lambda study: [*map(study.undo_gold, self.wrong["id"][some])])

    @rule(name=st.sampled_from("abz"), excluded=st.booleans())
    def exclude(self, name, excluded):
        self.attempt("exclude", lambda study: study.set_excluded(name, excluded))

    @rule(method=st.sampled_from(["majority", "dawid_skene"]))
    def change_the_gold_method(self, method):
        self.attempt("gold method", lambda study: study.configure(gold_method=method))

    @rule(some=some)
    def make_practice(self, some):
        keys = list(self.wrong["id"][some])
        self.attempt("practice", lambda study: study.add_practice("training", keys))

    @invariant()
    def the_verdict_never_rises(self):
        assert KINDS.index(audited(self.study)["verdict"]) <= KINDS.index(self.first)
        assert self.first == "use_with_correction"


@pytest.mark.slow
def test_no_sequence_of_a_researchers_actions_raises_a_verdict(workspace, request):
    seen, examples = Counter(), max(request.config.getoption("--machine-examples") // 5, 2)
    options = settings(max_examples=examples, stateful_step_count=8)
    run_state_machine_as_test(lambda: Reviewing(workspace, seen), settings=options)
    print(f"Steps taken: {dict(seen)}")
    assert seen.total() > seen["refused"]


@pytest.mark.parametrize(
    ("role", "slip_seconds", "blind"),
    [("researcher", 0, 0), ("researcher", 600, 1), ("annotator", 0, 1)],
)
def test_a_researchers_late_change_to_their_own_answer_is_a_second_look(
    workspace, monkeypatch, role, slip_seconds, blind
):
    monkeypatch.setattr("annotate.studies.labelling.saving.SLIP_SECONDS", slip_seconds)
    study = add(workspace, labelled(6, people=()).assign(llm="A4"), judge="llm", wanted=1)
    person = Labeller(study.opened, "rater-1", role)
    for card in person.label_all("A1", 1, 0):
        person.save(card, "A4", 1, 0)
    found = audited(study)
    assert set(study.gold().query("question == 'mode'")["value"]) == {"A4"}
    assert found["accuracy"]["value"] == blind
    assert (found["after_review"] is None) == bool(blind)


def test_a_researchers_late_change_to_their_decision_is_one_too(workspace, monkeypatch):
    monkeypatch.setattr("annotate.studies.labelling.saving.SLIP_SECONDS", 0)
    tied = labelled(6).assign(a="A1", b="A4", llm="A4")
    study = add(workspace, tied, human=["a", "b"], judge="llm")
    person = Labeller(study.opened, "rater-1", "researcher", "adjudicate")
    cards = person.label_all("A1")
    assert audited(study)["after_review"] is None
    for card in cards:
        person.save(card, "A4")
    assert set(study.gold()["value"]) == {"A4"}
    assert audited(study)["accuracy"]["value"] == 0
