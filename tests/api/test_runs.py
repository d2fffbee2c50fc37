import subprocess
import sys

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.studies.people.sign_in import actor_for, redeem
from tests.api.in_process import run_in_this_process
from tests.live.making import QUERY, dialogue, work_off
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import Fail, ScriptedServer

PROMPTS = pd.DataFrame({"prompt": ["One?", "Two?"]})


@pytest.fixture
def server(workspace, monkeypatch):
    run_in_this_process(monkeypatch)
    with ScriptedServer() as running:
        workspace.add_model("lab", api_base=running.url)
        yield running


def test_a_frames_prompts_are_estimated_answered_and_not_asked_twice(workspace, server):
    planned = workspace.respond(PROMPTS, "lab", study="replies", dry_run=True)
    assert (planned.estimate.calls, server.requests, workspace.studies()) == (2, [], [])
    assert str(planned).startswith("2 responses: about 2 calls")

    run = planned.go()
    assert run.study.items()["prompt"].sort_values().tolist() == ["One?", "Two?"]
    assert (run.succeeded, len(run.to_frame())) == (2, 2)
    again = workspace.respond(PROMPTS, "lab", study="replies")
    assert (again.id, str(again), len(server.requests)) == (None, again.job.nothing_left(), 2)


def test_a_run_that_is_not_waited_for_can_be_cancelled_and_resumed(workspace, server):
    started = workspace.respond(PROMPTS, "lab", study="replies", wait=False, retries=1)
    run = workspace.run(started.id).cancel()
    assert workspace.runs().to_frame()["state"].tolist() == ["cancelled"]
    server.reply = lambda request: Fail(400) if "Two?" in request.text else "Fine."

    shown = run.resume(concurrency=2).show()
    assert (shown["state"], shown["limits"]["retries"]) == ("done", 1)
    assert shown.to_frame()["cause"].tolist() == ["rejected"]
    assert len(run.study.items()) == 1


def test_a_stopped_run_says_how_python_resumes_it(workspace, server):
    server.reply = lambda request: Fail(401)
    with pytest.raises(UserError, match=r"(?s)`key_env=`.*`workspace\.run\(1\)\.resume\(\)`"):
        workspace.respond(PROMPTS, "lab", study="replies")


def test_generation_and_the_playground_give_tables(workspace, server):
    sent = workspace.playground("lab", benign="A?", dual_use="B?", malicious="C?", study="kept")
    assert sent.to_frame()["prompt"].tolist() == ["A?", "B?", "C?"]
    assert len(workspace.study("kept").items()) == 3
    server.reply = Script("tickets")
    made = workspace.generate("sets", "lab", checker="lab", domain="Fares", task_type="explanation")
    assert made.to_frame()[["domain", "dropped_at"]].to_numpy().tolist() == [["Fares", ""]]
    assert set(made.study.trace().to_frame()["item"]) == set(made.study.items()["item"])


def test_checklists_are_edited_as_a_table_and_used(workspace, server):
    workspace.add(pd.DataFrame([QUERY | {"checklist": None}]), study="queries")
    queries = workspace.study("queries")
    queries.draft_checklists("lab")
    table = queries.checklists().to_frame().assign(checklist=[["Who to call"]])
    assert queries.set_checklists(table) == 1
    made = workspace.converse(queries, "lab", turns=4).study
    assert made.items()["checklist"].tolist() == [["Who to call"]] * 2


def test_tuning_compares_versions_on_dev_and_counts_looks_at_test(study, server):
    first = study.judge("lab", split="dev")
    second = study.judge("lab", instructions="Be strict.", split="dev")
    assert second.scores["against"] == first.name != second.name
    assert second.scores.to_frame("changes").empty
    assert set(second.to_frame()["rater"]) == {second.name}
    assert "Be strict." in second.prompt()
    assert study.judges().to_frame()["looks"].sum() == 0
    assert study.judge("lab", split="test").scores["looks"] == 1


def test_replies_that_cannot_be_kept_are_still_returned(workspace, server, monkeypatch):
    def full(*_):
        raise UserError("The disk is full.")

    monkeypatch.setattr("annotate.suites.safe_completion.methods.keep", full)
    with pytest.warns(UserWarning, match="not added to 'kept'. The disk is full"):
        sent = workspace.playground("lab", benign="A?", dual_use="B?", malicious="C?", study="kept")
    assert len(sent.to_frame()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": 0}, "`concurrency=`: Input should be greater"),
        ({"maxcost": 1}, "no option 'maxcost'"),
        ({"limit": 0}, "`limit=` is 1 or more"),
        ({"agent": True}, "`agent=` is 'off', 'on' or 'both'"),
        ({"baseline": False}, "`baseline=False` does not apply to clarification"),
        ({"stage": {"planning": "a:b"}}, "add `agent='on'`"),
        ({"next_move": True, "turns": 3}, "`turns=` does not apply to `next_move=`"),
    ],
)
def test_a_mistake_is_named_by_its_keyword_before_any_call(workspace, server, options, message):
    with pytest.raises(UserError, match=message):
        workspace.converse(pd.DataFrame([dialogue("Bass?")]), "lab", **options)
    assert not server.requests


def test_a_signed_in_researcher_is_held_to_their_role(workspace, study, server, tmp_path):
    token = study.invite("second-researcher", role="researcher").rpartition("=")[2]
    theirs = Workspace(workspace.db, actor_for(workspace.db, redeem(workspace.db, token)[0]))
    for owners in (
        theirs.owner_link,
        theirs.add_demo,
        theirs.doctor,
        theirs.serve,
        theirs.worker,
        lambda: theirs.backup(tmp_path / "copy.db"),
        lambda: theirs.restore(tmp_path / "copy.db"),
        lambda: theirs.add_model("own", api_base=server.url),
        lambda: theirs.study("pilot").judge("unsaved", api_base=server.url),
        lambda: theirs.converse(pd.DataFrame([dialogue("Bass?")]), "lab", stage={"a": "b:c"}),
    ):
        with pytest.raises(ForbiddenError):
            owners()
    run = theirs.study("pilot").judge("lab", limit=1, wait=False)
    work_off(workspace.db)
    assert run.succeeded == 1

    study.revoke("second-researcher")
    with pytest.raises(ForbiddenError):
        run.show()


@pytest.mark.slow
def test_ctrl_c_keeps_what_was_done_and_the_caller_never_imports_litellm(tmp_path):
    script = """
import signal, sys, annotate, pandas
from contextlib import contextmanager
from annotate.api import Feedback

class Impatient(Feedback):
    @contextmanager
    def progress(self):
        yield lambda done, total, note: done and signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
prompts = pandas.DataFrame({"prompt": [f"{n}?" for n in range(4)]})
workspace = annotate.connect("annotate.db")
workspace.add_model("lab", api_base=sys.argv[1])
try:
    annotate.Workspace(workspace.db, feedback=Impatient()).respond(prompts, "lab", per_minute=20)
except KeyboardInterrupt as stop:
    print(stop)
print(workspace.respond(prompts, "lab").succeeded, "litellm" in sys.modules)
"""
    with ScriptedServer() as server:
        command = [sys.executable, "-c", script, server.url]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "What was done is kept" in ran.stdout, ran.stderr
    assert ran.stdout.endswith("4 False\n")
    assert "Resuming" in ran.stderr
    assert "4/4" in ran.stderr
    assert len(server.requests) == 4
