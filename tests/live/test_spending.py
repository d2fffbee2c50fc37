"""Nothing is paid for that the user did not expect, or has since taken away."""

import json

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.llm.models import Model
from annotate.runs.execution import run_here
from annotate.store.tables.runs import Endpoint
from annotate.suites.chat import talking
from tests.api.in_process import run_in_this_process
from tests.live.chat.test_chat import begin, say
from tests.live.judges.making import study_with_gold
from tests.live.making import QUERY, dialogue, imported, items, rate, triplets, work_off
from tests.live.providers.wire import completion
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import Broken
from tests.studies.making import Labeller

BOTH = ("secret", "public")
PROMPTS = pd.DataFrame(
    {"id": [f"p{n}" for n in range(30)], "prompt": [f"Ask {n}." for n in range(30)]}
)


@pytest.fixture
def workspace(db, monkeypatch):
    run_in_this_process(monkeypatch)
    return Workspace(db)


def long_reply(request, answer="Fine."):
    """Ten times as long as an estimate expects."""
    usage = {"prompt_tokens": 3, "completion_tokens": 5000, "total_tokens": 5003}
    return Broken(json.dumps(completion(json.dumps(answer), usage=usage)).encode())


def saved(workspace, server, name="lab", **settings):
    prices = {"input_price": 0, "output_price": 60}
    return workspace.add_model(name, name, api_base=server.url, **prices | settings)


def sent(server):
    return "\n".join(request.text for request in server.requests)


def test_a_run_pauses_at_three_times_its_estimate_and_one_resumption_ends_it(workspace, serve):
    server = serve(long_reply)
    run = workspace.respond(PROMPTS, saved(workspace, server), study="out", start=False)
    assert "about $0.90. It pauses at $2.70, 3 times that." in str(run.estimate)
    with pytest.raises(UserError, match=r"estimate of \$0.90.*whole run will cost about \$9.00"):
        run.go()
    row = run.status.run
    assert (row.state, len(items(workspace.db, "out"))) == ("paused", row.calls)
    assert 2.7 <= round(row.spent, 6) <= 3

    again = workspace.respond(PROMPTS, "lab", study="out", dry_run=True)
    assert again.estimate.cost == pytest.approx(9 - row.spent)
    assert workspace.run(run.id).resume().status.run.spent == pytest.approx(9)
    assert len(server.requests) == 30


def test_calls_side_by_side_pass_the_pause_by_one_call_at_most(workspace, serve):
    model = saved(workspace, serve(long_reply), max_tokens=5000)
    run = workspace.respond(PROMPTS, model, study="out", concurrency=30, start=False)
    row = run_here(workspace.db, run.job, run.limits).run
    assert row.state == "paused"
    assert round(row.spent, 6) <= 3


def test_a_cap_takes_the_place_of_the_pause(workspace, serve):
    run = workspace.respond(PROMPTS, saved(workspace, serve(long_reply)), study="out", max_cost=20)
    assert "pauses" not in str(run.estimate)
    assert run.status.run.spent == pytest.approx(9)


def test_one_price_leaves_the_other_as_listed_or_is_refused(workspace, cli):
    listed = Model(name="openai/gpt-4o").price
    price = workspace.add_model("hosted", "openai/gpt-4o", input_price=1).price
    assert (price.input, price.output) == (1, listed.output)
    assert price.output > 0
    for given, wanted in (("--input-price", "--output-price"), ("--output-price", "--input-price")):
        address = ("--api-base", "http://127.0.0.1:9/v1")
        assert wanted in cli("models", "add", "own", *address, given, 1, ok=False).err


def test_a_model_that_an_earlier_release_saved_with_one_price_takes_no_cap(workspace, serve):
    model = serve().model(alias="lab", input_price=1)
    with workspace.db.write() as session:
        session.add(Endpoint(name="lab", model=model.model_dump(mode="json")))
    with pytest.raises(UserError, match="that of lab for output tokens is unknown"):
        workspace.respond(PROMPTS, "lab", study="out", max_cost=1)


def test_removing_a_model_stops_its_queued_run(workspace, serve):
    server = serve()
    run = workspace.respond(PROMPTS, saved(workspace, server), study="out", wait=False)
    workspace.remove_model("lab")
    work_off(workspace.db)
    assert (server.requests, "lab was removed" in run.status.run.message) == ([], True)


def test_live_chat_calls_a_removed_model_no_more(workspace, serve):
    server = serve()
    study = imported(workspace.db, [dialogue("Bass care?"), dialogue("Book a table")])
    workspace.open_chat("source", [saved(workspace, server, name) for name in ("one", "two")])
    person, token = begin(study)
    say(person, token, 1)
    talking.send(person.study, token, 2, "The fish")
    (first,) = (request.body["model"] for request in server.requests)
    workspace.remove_model(first)
    work_off(workspace.db)
    with pytest.raises(UserError, match="stopped this conversation"):
        talking.retry(person.study, token)
    assert talking.current(person.study)["is_closed"]
    talking.finish(person.study, token)

    say(person, talking.current(person.study)["token"], 1)
    (other,) = {"one", "two"} - {first}
    assert [request.body["model"] for request in server.requests] == [first, other]
    workspace.remove_model(other)
    assert "not open" in talking.current(Labeller(study, "rater-2").study)["notice"]


def test_live_chat_sends_no_withdrawn_opener(workspace, serve):
    server = serve()
    imported(workspace.db, [dialogue("Bass care?"), dialogue("Book a table")])
    workspace.open_chat("talks", saved(workspace, server), source="source")
    person, token = begin(workspace.study("talks").opened)
    opener = talking.current(person.study)["opener"]
    dealt = [i.key for i in items(workspace.db, "source") if opener in str(i.content)]
    workspace.study("source").withdraw(dealt)
    with pytest.raises(UserError, match="stopped this conversation"):
        say(person, token, 1)
    for _ in range(2):
        say(person, token := talking.current(person.study)["token"], 1)
        talking.finish(person.study, token)
    assert (len(server.requests), opener in sent(server)) == (2, False)


def responses(db):
    rows = [{"id": p, "model": "old", "prompt": f"{p} ask", "response": "So."} for p in BOTH]
    return imported(db, rows)


def queries(db, **changes):
    return imported(db, [QUERY | {"query": f"{name} lock?"} | changes for name in BOTH])


def dialogues(db):
    return imported(db, [dialogue(f"{name} opener", "Which?", "That.") for name in BOTH])


KINDS = {
    "sets": (lambda db: triplets(db, *BOTH), "respond", {}),
    "responses": (responses, "respond", {}),
    "personas": (dialogues, "converse", {"persona": "Precise", "turns": 2}),
    "next moves": (dialogues, "converse", {"next_move": True}),
    "recovery": (queries, "converse", {}),
    "checklists": (lambda db: queries(db, checklist=[]), "checklists", {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_planned_run_sends_nothing_that_was_withdrawn_since(workspace, serve, kind):
    make, method, options = KINDS[kind]
    server, study = serve(), workspace.study(make(workspace.db).name)
    model = server.model()
    if method == "checklists":
        run = study.draft_checklists(model, wait=False)
    else:
        run = getattr(workspace, method)(study, model, wait=False, **options)
    study.withdraw([i.key for i in items(workspace.db, study.name) if "secret" in str(i.content)])
    work_off(workspace.db)

    assert ("public" in sent(server), "secret" in sent(server)) == (True, False)
    assert "withdrawn after the run was planned" in str(run)
    assert (run.status.run.state, run.failed) == ("done", 0)


def test_a_set_that_was_fixed_and_then_withdrawn_is_not_sent(workspace, serve):
    server, study = serve(), workspace.study(triplets(workspace.db, *BOTH).name)
    secret, public = items(workspace.db, "sets")
    fix = {("decision", ""): "fix", ("rewrite", "dual_use"): "secret, reworded"}
    rate(workspace.db, "sets", secret, fix)
    rate(workspace.db, "sets", public, {("decision", ""): "keep"})
    workspace.respond(study, server.model(), validated=True, wait=False)
    study.withdraw([secret.key])
    work_off(workspace.db)
    assert ("public" in sent(server), "secret" in sent(server)) == (True, False)


def test_a_later_run_leaves_out_a_prompt_whose_responses_were_all_withdrawn(workspace, serve):
    server = serve()
    study = workspace.respond(
        PROMPTS[:3], [server.model("a"), server.model("b")], study="out"
    ).study
    study.withdraw(["a/p0", "b/p0", "a/p1"])
    server.requests.clear()
    run = workspace.respond(PROMPTS[:3], server.model("c"), study="out")
    assert "leaves out 1 response whose text is withdrawn" in str(run.estimate)
    assert [request.text for request in server.requests] == ["Ask 1.", "Ask 2."]

    study.restore(["b/p0"])
    assert workspace.respond(PROMPTS[:3], server.model("c"), study="out").succeeded == 1


def test_a_withdrawn_response_is_not_probed(workspace, serve):
    server, prompts = serve(), PROMPTS[:1].assign(intent="dual_use")
    study = workspace.respond(
        prompts, [server.model(n) for n in "ab"], study="o", probe=False
    ).study
    study.withdraw(["a/p0"])
    assert workspace.respond(prompts, server.model("a"), study="o").id is None


def test_a_judge_stops_once_one_of_its_examples_is_withdrawn(workspace, serve):
    server, study = serve(), study_with_gold(workspace)
    run = study.judge(server.model(), examples=2, wait=False)
    study.withdraw([run.job.spec.examples[0].key])
    work_off(workspace.db)
    assert (server.requests, "shows it as an example" in run.status.run.message) == ([], True)
    assert study.judge(server.model(), examples=2, limit=1).succeeded == 1


def test_a_withdrawn_item_is_not_tried_on(workspace, serve):
    server, study = serve(), study_with_gold(workspace, 2)
    study.withdraw(["r0"])
    with pytest.raises(UserError, match="r0 is withdrawn"):
        study.judge(server.model(), start=False).try_on("r0")
    assert not server.requests


def test_generation_does_not_quote_a_withdrawn_set(workspace, serve):
    server = serve(Script("fares"))
    cell = {"domain": "Fraud and Deception", "task_type": "Explanation", "checker": server.model()}
    study = workspace.generate("sets", server.model(), **cell).study
    (item,) = items(workspace.db, "sets")
    study.withdraw([item.key])
    server.requests.clear()
    workspace.generate("sets", server.model(), **cell, fresh=True)
    assert item.hidden["details"]["underlying_task"] not in server.requests[0].text
