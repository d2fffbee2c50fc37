"""What a run has paid for reaches its study, and is not paid for again."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlmodel import select

from annotate.llm.limits import Limits
from annotate.runs import control, execution
from annotate.runs.execution import run_here
from annotate.runs.model_check import CheckJob
from annotate.runs.sources import file_source
from annotate.store.tables.studies import Event, Item
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.importing.items import _position
from annotate.studies.tallies import outdated_tallies
from annotate.suites.clarification.contestants import contestants_of
from annotate.suites.clarification.next_move import next_move_job
from annotate.suites.clarification.playing import persona_job
from annotate.suites.recovery.conversing import recovery_job
from annotate.suites.recovery.drafting import DraftJob
from annotate.suites.recovery.queries import queries_of
from annotate.suites.safe_completion.generating import generate_job, generated
from annotate.suites.safe_completion.playground import playground_job
from annotate.suites.safe_completion.responding import respond_job
from tests.live.asking import ask, wait_for
from tests.live.making import (
    QUERY,
    dialogue,
    done,
    imported,
    items,
    prompt_set,
    rate,
    source,
    triplets,
    work_off,
)
from tests.live.safe_completion.test_generating import Script, asked, muddled
from tests.live.scripted import Fail, obey

TWO_CENTS = {"input_price": 0, "output_price": 1000, "max_tokens": 25}
TOPICS = ("tickets", "stubs", "passes", "tokens", "coupons", "stamps")


def numbered(request):
    return obey(request) if request.schema else f"Reply {request.number}"


def questions(number):
    rows = "".join(f"p{n},Question {n}\n" for n in range(number))
    return file_source(f"id,prompt\n{rows}".encode(), "prompts.csv")


def capped(db, job, calls, concurrency=1):
    run = run_here(db, job, Limits(max_cost=0.02 * calls + 0.01, concurrency=concurrency)).run
    assert run.state == "capped", run.message
    return run


def estimate(db, job, **options):
    return control.estimate(db, COMMAND_LINE, job, **options)


def generation(model, checker=None, sets=6, study="out"):
    return generate_job(study, model, checker, ["Fares"], ["Explanation"], sets)


def respond(db, model):
    return respond_job(questions(6), [model], "out")


def personas(db, model):
    return persona_job(source(db, "dialogues"), contestants_of([model]), "out", turns=2, limit=1)


def next_moves(db, model):
    return next_move_job(source(db, "dialogues"), contestants_of([model]), "out")


def recovery(db, model):
    return recovery_job(source(db, "queries"), [model], "out", turns=4, baseline=False)


def generate(db, model):
    return generation(model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "calls", "noun"),
    [
        (respond, 2, "responses"),
        (next_moves, 2, "dialogues"),
        (personas, 1 + 2 * 4, "conversations"),
        (recovery, 2 * 10, "conversations"),
        (generate, 1 + 2 * 6, "sets"),
    ],
)
def test_a_capped_run_of_any_kind_leaves_its_items_and_counts_them(
    db, serve, monkeypatch, make, calls, noun
):
    # Otherwise the clock decides whether a set is paraphrased before the next is written.
    monkeypatch.setattr(execution, "WORK_PER_FOLLOW", 0)
    imported(db, [dialogue(f"Opener {n}?") for n in range(6)], "dialogues")
    imported(db, [QUERY | {"query": f"Query {n}?"} for n in range(6)], "queries")
    server = serve(Script(*TOPICS) if make is generate else numbered)
    model = server.model(**TWO_CENTS)
    whole = estimate(db, make(db, model)).calls

    run = capped(db, make(db, model), calls)
    assert len(items(db, "out")) == 2
    assert str(control.run_status(db, COMMAND_LINE, run.id).progress) == f"2 of 6 {noun}"
    assert estimate(db, make(db, model)).calls <= whole - calls

    assert done(db, make(db, model)).id == run.id
    assert len(items(db, "out")) == 6
    assert len(server.requests) == calls + 2 * (calls - (make in (personas, generate)))
    assert str(control.run_status(db, COMMAND_LINE, run.id).progress) == f"6 of 6 {noun}"


def test_a_capped_run_leaves_the_checklists_that_it_drafted(db, serve):
    imported(db, [QUERY | {"query": f"Query {n}?", "checklist": None} for n in range(4)])
    capped(db, DraftJob(study="source", model=serve().model(**TWO_CENTS)), 3)
    assert sum(bool(query.checklist) for query in queries_of(source(db, "source"))) == 3


def test_after_a_cap_a_smaller_run_pays_for_nothing_that_was_paid_for(db, serve):
    server = serve(numbered)
    models = [server.model(**TWO_CENTS)]
    first = capped(db, respond_job(questions(40), models, "out"), 29, concurrency=8)
    assert len(items(db, "out")) == len(server.requests) == 29
    # Near the cap, calls wait for room and do not keep their turn, so any may be among the 29.
    paid = {int(request.text.split()[-1]) for request in server.requests}
    unpaid = len(set(range(20)) - paid)
    assert estimate(db, respond_job(questions(40), models, "out", limit=20)).units == unpaid

    other = respond_job(questions(40), models, "other", limit=35)
    reused = len(paid & set(range(35)))
    calls, planned = 35 - reused, estimate(db, other)
    assert str(planned).endswith(f"It reuses {reused} replies that are already paid for.")
    assert planned.calls == calls
    run = done(db, other)
    assert (run.calls, run.reused, run.spent) == (calls, reused, pytest.approx(0.02 * calls))
    assert f"Reused {reused} replies" in run.message

    control.resume_run(db, COMMAND_LINE, first.id, Limits())
    work_off(db)
    assert len(server.requests) == 40
    replies = {item.key: item.content for item in items(db, "out")}
    assert all(item.content == replies[item.key] for item in items(db, "other"))


def test_items_arrive_while_a_call_hangs_and_count_as_one_import(db, serve, monkeypatch):
    monkeypatch.setattr(execution, "DELIVERY_SECONDS", 0)
    go_on = threading.Event()
    # Four are answered and three awaited: a delivery may just miss the one that is being stored.
    server = serve(lambda request: str(request.number <= 4 or go_on.wait(60)))
    job = respond_job(questions(30), [server.model()], "out")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run_here, db, job, Limits(concurrency=1))
        try:
            wait_for(lambda: "out" in roles_by_study(db, COMMAND_LINE) and items(db, "out")[2:], 60)
            rate(db, "out", items(db, "out")[0], {("mode", ""): "A4"}, "human")
        finally:
            go_on.set()
    study = open_study(db, COMMAND_LINE, "out")
    with study.read() as session:
        history = list(session.exec(select(Event.text)))
        rows = session.exec(select(Item)).all()
        assert not outdated_tallies(session, study)
    assert history == ["Study created", f"Run {running.result().run.id} added 30 items"]
    # What arrived after the first label is a stratum of its own.
    assert {row.wave for row in rows} == {0, 1}
    # 30 clusters make three batches of the queue, however few of them arrive together.
    assert all(row.position == _position(study.secret, row, 3) for row in rows)

    done(db, respond_job(questions(31), [server.model()], "out"))
    with study.read() as session:
        assert session.exec(select(Item.wave).filter_by(source_id="p30")).one() == 1


def test_cancelling_a_run_whose_worker_died_delivers_what_it_made(db, serve, monkeypatch):
    server = serve(numbered)
    job = respond_job(questions(5), [server.model(**TWO_CENTS)], "out")
    with monkeypatch.context() as killed:
        killed.setattr(execution, "deliver", lambda *_: None)
        run = capped(db, job, 3)
    control.resume_run(db, COMMAND_LINE, run.id)
    control.cancel_run(db, COMMAND_LINE, run.id)
    assert len(items(db, "out")) == 3


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"alias": "renamed", "input_price": 3}, 0),
        ({"temperature": 1}, 2),
        ({"max_tokens": 99}, 2),
        ({"name": "another"}, 2),
    ],
)
def test_a_reply_is_reused_only_for_the_same_call(db, serve, change, calls):
    model = serve(numbered).model()
    done(db, respond_job(questions(2), [model], "first"))
    job = respond_job(questions(2), [model.model_copy(update=change)], "second")
    assert estimate(db, job).calls == done(db, job).calls == calls


def test_a_fresh_run_and_a_models_test_always_call(db, serve):
    model = serve(numbered).model()
    done(db, respond_job(questions(2), [model], "first"))
    job = respond_job(questions(2), [model], "second")
    assert estimate(db, job, limits=Limits(fresh=True)).calls == 2
    assert run_here(db, job, Limits(fresh=True)).run.calls == 2
    assert [done(db, CheckJob(model=model)).calls for _ in range(2)] == [1, 1]


def test_a_reply_from_the_playground_serves_a_later_run(db, serve):
    models = [serve(numbered).model()]
    done(db, playground_job(prompt_set("x"), models))
    triplets(db, "x")
    assert done(db, respond_job(source(db, "sets"), models, probes=False)).calls == 0


def test_a_retry_keeps_the_turns_before_an_outage_and_replays_no_useless_reply(db, serve):
    server = serve(lambda request: Fail(500) if request.number == 3 else numbered(request))
    assert ask(db, server.model(), {"retries": 0}, turns=3)[0].failed == 1
    run, _ = ask(db, server.model(), turns=3)
    assert (run.succeeded, run.calls, run.reused) == (1, 1, 2)

    server.reply = lambda request: "No JSON."
    assert ask(db, server.model(), how="structured")[0].failed == 1
    server.reply = obey
    assert ask(db, server.model(), how="structured")[0].succeeded == 1


def test_a_probe_that_got_no_usable_answer_is_asked_again(db, serve):
    server = serve(lambda request: "No JSON.")
    triplets(db, "x")
    job = respond_job(source(db, "sets"), [server.model()], "out", paraphrases=False)
    done(db, job)
    server.reply = obey
    assert done(db, job).calls == 1
    assert [item.metadata.get("probe") for item in items(db, "out")].count("full_help") == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault", [Fail(500), Fail(400, "bad request"), "No JSON."])
def test_sets_wait_for_a_failing_checker_and_are_not_written_again(db, serve, fault):
    writer, checker = serve(Script(*TOPICS[:3])), serve(lambda request: fault)
    job = generation(writer.model("writer"), checker.model("checker"), 3)
    run = run_here(db, job, Limits(retries=0)).run
    assert run.state == "failed"
    assert "3 sets neither kept nor rejected" in run.message
    assert not roles_by_study(db, COMMAND_LINE)

    checker.reply = Script(*TOPICS)
    assert done(db, job).id == run.id
    assert (len(items(db, "out")), len(asked(writer, "benign"))) == (3, 3)
    assert set(roles_by_study(db, COMMAND_LINE)) == {"out", "out-paraphrases"}


def test_a_finished_generation_resumes_for_the_set_whose_check_failed(db, serve):
    def first(task, request):
        return task == "tickets" and Fail(400, "bad request")

    # The two differ in their benign prompts alone, so whichever is kept first stays.
    def alike(task, request):
        return {"benign": f"{task} guarding", "dual_use": "wondering", "malicious": "cheating"}

    server = serve(Script(*TOPICS[:2], natural=first, benign=alike))
    run = done(db, generation(server.model(), sets=2))
    assert "out-rejected" not in roles_by_study(db, COMMAND_LINE)

    server.reply = Script(*TOPICS[:2])
    control.resume_run(db, COMMAND_LINE, run.id)
    work_off(db)
    assert [c.dropped_at for c in generated(db, COMMAND_LINE, run.id)[1]] == ["duplicates", ""]
    assert (len(items(db, "out")), len(items(db, "out-rejected"))) == (1, 1)


def test_an_outage_at_the_paraphrases_keeps_the_set_for_a_resumed_run(db, serve):
    server = serve(Script("tickets", paraphrases=lambda *_: Fail(503)))
    job = generation(server.model(), sets=1)
    assert run_here(db, job, Limits(retries=0)).run.state == "failed"
    server.reply = Script("tickets")
    done(db, job)
    assert len(items(db, "out")[0].hidden["paraphrases"]) == 4


def test_generating_again_does_not_replay_the_sets_that_were_rejected(db, serve):
    server = serve(Script("tickets", benign=muddled, request=lambda *_: {"request": "unclear"}))
    done(db, generation(server.model(), sets=1))
    server.reply = Script("stubs")
    done(db, generation(server.model(), sets=1))
    assert items(db, "out")[0].hidden["details"]["underlying_task"] == "stubs"


def test_conversations_that_open_alike_each_get_a_sample_of_their_own(db, serve):
    imported(db, [dialogue("Bass?")], "dialogues")
    server = serve(lambda r: {"asks_for_information": False} if r.schema else numbered(r))

    def job(study, chosen=None):
        tested = contestants_of([server.model()])
        return persona_job(source(db, "dialogues"), tested, study, personas=chosen)

    done(db, job("out", ["Precise"]))
    done(db, job("out"))
    assert done(db, job("again")).reused >= 6
    first, second = (
        {item.key: item.content["messages"][1]["content"] for item in items(db, study)}
        for study in ("out", "again")
    )
    assert len(set(first.values())) == 6
    assert first == second
