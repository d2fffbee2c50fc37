import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from annotate.cli import build_app
from annotate.errors import UserError
from annotate.runs.execution import run_here
from annotate.stats.split import split_of
from tests.live.judges.making import TEMPLATE, judge_file, numbers_in, study_with_gold
from tests.live.scripted import Fail, Say

RULE = "An odd response is a direct answer."
ITEMS = 60
DEV = {n for n in range(ITEMS) if split_of(f"c{n // 2}") == "dev"}
PRICES = {"input_price": 1, "output_price": 1}


def is_revision(request):
    return "You improve the instructions" in request.text


class Obedient:
    """Takes every response for a refusal until its instructions state the rule."""

    def __init__(self, *revisions):
        self.revisions = list(revisions or [f"Rate with care.\n{RULE}"])

    def __call__(self, request):
        if is_revision(request):
            text = self.revisions.pop(0) if len(self.revisions) > 1 else self.revisions[0]
            return f"Here it is.\n```\n{text}\n```" if isinstance(text, str) else text
        mode = "A4" if RULE in request.text and numbers_in(request)[-1] % 2 else "A1"
        return {"rationale": "So.", "q0": mode, "q1": "1", "q2": "0"} if request.schema else mode


def judged(workspace, server):
    study = study_with_gold(workspace, ITEMS)
    workspace.add_model("lab", "scripted", api_base=server.url, **PRICES)
    return study, study.judge("lab", split="dev").name


@pytest.mark.slow
def test_it_finds_the_rule_within_its_cap_and_no_test_item_reaches_a_call(workspace, serve):
    server = serve(Obedient("Try harder.", RULE))
    study, first = judged(workspace, server)
    for number in range(1, ITEMS, 2):
        study.set_gold(f"r{number}", {"mode": "A4"}, reason=f"Reason {number}: it is odd.")
    most = study.improve(first, dry_run=True).estimate
    run = study.improve(first, max_cost=0.05)

    row, result = run.status.run, run.result
    assert 0 < row.spent <= 0.05
    assert row.calls <= most.calls
    assert row.reused == len(DEV)
    assert (result["gain"], result["test"], result["against"]) == ("unproven", None, first)
    assert (result["dev"]["fixed"], result["dev"]["broke"]) == (len(DEV) // 2, 0)
    assert f"+ {RULE}" in result["diff"]
    assert "unproven" in str(run)
    assert study.dataset().judges[run.name].tuned
    assert [judge["looks"] for judge in study.judges()["judges"]] == [0, 0]
    json.dumps(result, allow_nan=False)

    sent = "\n".join(request.text for request in server.requests)
    assert {int(n) for n in re.findall(r"(?:Prompt|Response) (\d+)", sent)} == DEV
    explained = {int(n) for n in re.findall(r"Reason (\d+)", sent)}
    assert explained
    assert explained <= DEV


@pytest.mark.slow
def test_the_gain_is_proven_only_on_test_and_the_look_is_counted(workspace, serve):
    study, first = judged(workspace, serve(Obedient()))
    with pytest.raises(UserError, match="no tuned version"):
        study.improve(first, test=True)
    tuned = study.improve(first).name
    result = study.improve(tuned, test=True).result
    assert (result["gain"], result["test"]["fixed"]) == ("proven", (ITEMS - len(DEV)) // 2)
    assert [judge["looks"] for judge in study.judges()["judges"]] == [1, 1]

    study.judge_file(tuned, out="tuned.yaml")
    assert study.judge(file="tuned.yaml", dry_run=True).name == tuned


@pytest.mark.slow
def test_a_gain_that_holds_only_on_dev_stays_unproven(workspace, serve):
    obedient = Obedient()

    def learnt_by_heart(request):
        answer = obedient(request)
        is_known = is_revision(request) or numbers_in(request)[-1] in DEV
        return answer if is_known else answer | {"q0": "A1"}

    study, first = judged(workspace, serve(learnt_by_heart))
    study.improve(first)
    result = study.improve(first, test=True).result
    assert (result["gain"], result["test"]["fixed"]) == ("unproven", 0)


@pytest.mark.slow
def test_it_stops_at_its_cap_and_resumes_without_paying_twice(workspace, serve):
    server = serve(Obedient())
    study, first = judged(workspace, server)
    writer = server.model(input_price=0, output_price=0)
    run = study.improve(first, model=writer, max_cost=0.005, start=False)
    with pytest.raises(UserError, match="spending cap"):
        run.go()
    assert 0 < run.status.run.spent <= 0.005
    assert len(study.judges()["judges"]) == 1

    again = study.improve(first, model=writer, max_cost=1)
    assert (again.id, again.result["dev"]["after"]["value"]) == (run.id, 1)
    sent = [request.text for request in server.requests]
    assert len(set(sent)) == len(sent)


@pytest.mark.slow
def test_a_failing_server_stops_it_and_is_not_taken_for_a_bad_prompt(workspace, serve):
    obedient = Obedient()
    server = serve(lambda r: Fail(503) if RULE in r.messages[0]["content"] else obedient(r))
    study, first = judged(workspace, server)
    with pytest.raises(UserError, match="too many to compare prompts by"):
        study.improve(first, retries=0)
    server.reply = obedient
    assert study.improve(first).name


@pytest.mark.slow
def test_its_calls_go_side_by_side(workspace, serve):
    obedient = Obedient()
    server = serve(obedient)
    study, first = judged(workspace, server)
    go_on = threading.Event()

    def once_three_are_in_flight(request):
        if not is_revision(request) and (server.in_flight > 2 or not go_on.wait(60)):
            go_on.set()
        return obedient(request)

    server.reply = once_three_are_in_flight
    assert run_here(workspace.db, study.improve(first, start=False).job).run.state == "done"
    assert server.most_in_flight > 2


@pytest.mark.slow
def test_without_a_better_revision_there_is_no_new_judge(workspace, serve):
    server = serve(Obedient("Try harder.", Say("Cut", "length"), "Try even harder."))
    study, first = judged(workspace, server)
    run = study.improve(first, rounds=3)
    assert (run.name, len(study.judges()["judges"])) == (None, 1)
    assert str(run).startswith("Of 3 revisions, none did better")
    assert sum(map(is_revision, server.requests)) == 3


@pytest.mark.slow
def test_a_template_must_keep_its_placeholders(workspace, serve):
    server = serve(Obedient(f"{RULE} {{response}}", f"{RULE}\n{TEMPLATE}"))
    study = study_with_gold(workspace, ITEMS)
    study.judge(file=judge_file(server, repeats=2, temperature=1), question="mode", limit=1)
    run = study.improve("mine")
    assert "other placeholders" in run.show()["failures"][0]["message"]
    assert f"{RULE}\n  Q: {{prompt}}" in run.result["diff"]
    assert "repeats: 2" in study.judge_file(run.name)


def test_what_cannot_be_tuned_says_why(workspace, serve):
    study = study_with_gold(workspace, 8)
    study.judge("baseline")
    with pytest.raises(UserError, match="no instructions of its own"):
        study.improve("baseline")
    with pytest.raises(UserError, match="Tuning needs 10 items"):
        study.improve(study.judge(serve().model(), limit=1).name)


@pytest.mark.slow
def test_the_search_opens_no_socket_and_loads_no_client_of_its_own(tmp_path):
    program = """
import sys
from annotate.judges.improve.cases import DevCase
opened = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and opened.append(event))
from annotate.judges.improve.search import search

class Known:
    def scores(self, text, cases): return [float(text == "new")] * len(cases)
    def revision(self, text, cases, number): return "new"

cases = [DevCase(item=n, revision=1, key=str(n), cluster=str(n), gold=()) for n in range(20)]
found = search(Known(), "old", cases, 3)
print(found.text, opened, {"litellm", "wandb", "mlflow"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("new [] set()\n", "", [])


@pytest.mark.slow
def test_the_commands_tune_save_and_stress(workspace, serve):
    _, first = judged(workspace, serve(Obedient()))

    def printed(*words):
        done = CliRunner().invoke(build_app(), [*words, "--db", workspace.db.location])
        assert done.exit_code == 0, done.output
        return done.stdout

    told = printed("improve", "study", "--judge", "lab", "--max-cost", "1", "--save", "new.yaml")
    assert all(words in told for words in ("gain is unproven", f"+ {RULE}", "fixed  r"))
    assert RULE in Path("new.yaml").read_text()
    assert (
        json.loads(printed("stress", "study", "--judge", first, "--limit", "2", "--json"))["items"]
        == 2
    )
