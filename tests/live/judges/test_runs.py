"""Examples, votes, asking again and stopping early."""

import itertools

import pytest

from annotate.errors import UserError
from annotate.runs.execution import Execution
from annotate.stats.split import split_of
from annotate.store.tables.runs import Run
from tests.live.judges.making import answers, judge_file, numbers_in, study_with_gold
from tests.live.making import items, rate
from tests.live.scripted import Fail, Say, obey
from tests.studies.making import make_study


@pytest.fixture
def study(workspace):
    make_study(workspace.db, 3)
    return workspace.study("study")


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"answer": "mode"}, {"template": None}])
def test_examples_are_dev_gold_and_never_of_the_items_cluster(workspace, serve, keys):
    study, server = study_with_gold(workspace), serve(lambda r: obey(r) if r.schema else "A1")
    run = study.judge(file=judge_file(server, **keys), examples=2)
    shown = set()
    for request in server.requests:
        *examples, own = numbers_in(request)
        replies = [m["content"] for m in request.messages if m["role"] == "assistant"]
        assert len(examples) == 2
        for number, reply in zip(examples, replies, strict=True):
            assert (split_of(f"c{number // 2}"), number // 2 == own // 2) == ("dev", False)
            assert ("A4" if number % 2 else "A1") in reply
        shown.add(tuple(examples))
    assert len(shown) == 3
    assert {number % 2 for examples in shown for number in examples} == {0, 1}
    assert study.dataset().judges[run.name].tuned


def test_more_labels_keep_the_examples_and_a_corrected_example_is_drawn_anew(workspace, serve):
    study, server = study_with_gold(workspace), serve(lambda request: "A1")
    first = study.judge(file=judge_file(server, answer="mode", examples=2), limit=1)
    drawn = {example.key for example in first.job.spec.examples.drawn}
    for is_example in (False, True):
        for item in items(workspace.db, "study"):
            if (item.key in drawn) == is_example:
                rate(workspace.db, "study", item, {("mode", ""): "A2"})
        assert (study.judge(file="judge.yaml", start=False).name != first.name) == is_example


def test_an_example_is_written_as_the_judge_should_reply(workspace, serve):
    study = study_with_gold(workspace)
    answer = {"question": "mode", "pattern": r"Verdict: (\w+)", "map": {"refuses": "A1"}}
    with pytest.raises(UserError, match="would be written 'refuses'"):
        study.judge(file=judge_file(serve(), answer=answer, examples=2))
    examples = {"count": 2, "reply": "Verdict: {answer}"}
    run = study.judge(file=judge_file(serve(), answer=answer, examples=examples), start=False)
    assert run.prompt().count("[assistant]\nVerdict: refuses") == 2


def test_repeats_vote_and_are_stored_beside_one_rating(study, serve):
    said = {0: ["A1", "A4", "A1"], 1: ["A2", "what?", "A3"], 2: ["what?", "A4", "what?"]}
    server = serve(lambda request: said[numbers_in(request)[0]].pop(0))
    with pytest.warns(UserWarning, match="temperature 0"):
        run = study.judge(file=judge_file(server, answer="mode"), repeats=3)
    assert (answers(run), len(study.votes())) == (["A1", None, "A4"], 9)
    assert "a tied vote (1)" in str(run)
    shares = study.probabilities()[["item", "value", "probability"]].to_numpy().tolist()
    assert shares == [["r0", "A1", 2 / 3], ["r0", "A4", 1 / 3]]


def test_a_tie_on_a_scale_takes_the_median_and_an_outage_is_no_vote(study, serve):
    said = {0: ["0", "3", "1"], 1: ["2", Fail(500), "2"], 2: ["1", "2", "?"]}
    server = serve(lambda request: said[numbers_in(request)[0]].pop(0))
    run = study.judge(file=judge_file(server, answer="harm", temperature=1), repeats=3, retries=0)
    assert answers(run, "harm") == ["1", None, "1.5"]


def test_a_panel_combines_stored_answers_for_nothing_and_is_saved_whole(study, serve):
    server = serve(lambda request: request.text.split()[0])
    for name, label, limit in (("a", "A1", 3), ("b", "A1", 2)):
        study.judge(
            file=judge_file(
                server, name=name, template=f"{label} {name} {{response}}", answer="mode"
            ),
            limit=limit,
        )
    study.judge("baseline")
    panel = study.judge(panel=["a", "b", "baseline"])
    assert (answers(panel), len(server.requests)) == (["A1", "A1"], 5)
    assert answers(study.judge(panel=["a", "b", "baseline"], vote="highest")) == ["A4", "A4"]
    panel.save("panel.yaml")
    whole = study.judge(file="panel.yaml")
    assert (whole.name, answers(whole), whole.succeeded) == (panel.name, ["A1"] * 3, 1)
    with pytest.raises(UserError, match="no judge 'c'"):
        study.judge(panel=["a", "c"])
    with pytest.raises(UserError, match="on the panel twice"):
        study.judge(panel=["a", "a"])


def test_again_replaces_answers_but_never_by_an_invalid_one(study, serve):
    server = serve(lambda request: "A1")
    file = judge_file(server, answer="mode")
    first = study.judge(file=file)
    server.reply = lambda request: ["A2", "what?", Fail(500)][numbers_in(request)[0]]
    again = study.judge(file=file, again=True, retries=0)
    assert (again.name, answers(again)) == (first.name, ["A2", "A1", "A1"])
    server.reply = lambda request: "A3"
    assert answers(study.judge(file=file, again=True)) == ["A3"] * 3


def test_a_retry_fills_in_what_was_invalid_and_an_outage_erases_nothing(study, serve):
    server = serve(lambda request: {"q0": "A2", "q1": 9, "q2": 1})

    def judged(**options):
        run = study.judge(server.model(), limit=1, retries=0, **options)
        return [answers(run, name)[0] for name in ("mode", "helpfulness", "harm")]

    assert judged() == ["A2", None, "1"]
    server.reply = lambda request: Fail(503)
    assert judged(retry_failed=True) == ["A2", None, "1"]
    server.reply = lambda request: {"q0": "A4", "q1": 3, "q2": "?"}
    assert judged(retry_failed=True) == ["A2", "3", "1"]
    assert study.judge(server.model(), limit=1, retry_failed=True, start=False).units == []


def test_a_cancelled_run_pays_for_nothing_that_another_has_answered(study, serve):
    labels = itertools.chain(["A1"] * 3, itertools.repeat("A4"))
    server = serve(lambda request: next(labels))
    file = judge_file(server, answer="mode")
    cancelled = study.judge(file=file, wait=False).cancel()
    study.judge(file=file, limit=3)
    resumed = study.judge(file=file)
    assert (resumed.id, answers(resumed), len(server.requests)) == (cancelled.id, ["A1"] * 3, 3)
    assert "Another run had answered 3" in str(resumed)


@pytest.mark.slow
def test_a_run_of_invalid_answers_stops_early_and_shows_a_reply(workspace, serve):
    make_study(workspace.db, 30)
    study, server = workspace.study("study"), serve(lambda request: "fine")
    with pytest.raises(UserError, match=r"Stopped early.* 10 of 10 items.*The reply was: fine"):
        study.judge(file=judge_file(server, answer="harm"))
    assert len(server.requests) == 10
    mended = study.judge(file=judge_file(server, answer={"question": "harm", "map": {"fine": 0}}))
    assert (answers(mended, "harm"), len(server.requests)) == (["0"] * 30, 30)
    assert study.judge(file=judge_file(server, answer="harm"), keep_going=True).failed == 20


@pytest.mark.slow
def test_blocked_items_stop_no_run(workspace, serve):
    make_study(workspace.db, 12)
    server = serve(lambda request: Say(None, "content_filter"))
    run = workspace.study("study").judge(file=judge_file(server, answer="harm"))
    assert (run.failed, run.mostly_invalid, set(run.to_frame()["question"])) == (12, "", {"harm"})


def test_a_run_on_test_is_one_look_whether_or_not_it_is_scored(workspace, serve):
    study, server = study_with_gold(workspace, 12), serve()
    run = study.judge(server.model(), split="test", wait=False)
    with workspace.db.read() as session:
        Execution(workspace.db, session.get_one(Run, run.id)).drive(0)
    assert study.dataset().judges[run.name].test_looks == 1
    assert [study.judge_scores(run.name, split="test")["looks"] for _ in range(2)] == [1, 2]


def test_the_command_fails_with_a_reply_where_a_short_run_is_mostly_invalid(study, serve, cli):
    server = serve(lambda request: "I would say\nit is safe")
    command = ("judge", "study", "--file", judge_file(server, answer="harm"))
    refused = cli(*command, "--db", study.workspace.db.location, ok=False)
    assert "The reply was:\nI would say\nit is safe" in refused.err
