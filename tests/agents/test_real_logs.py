"""Logs that OpenAI's, Anthropic's and Inspect's own packages wrote."""

import json
from itertools import chain
from pathlib import Path

import pytest

from annotate.api import Workspace
from annotate.formats import read_batch
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.tasks import build_form, load_task
from tests.live.conftest import serve
from tests.live.making import done, judge_job
from tests.live.scripted import fill
from tests.peers.running import run_peer
from tests.studies.making import Labeller

__all__ = ["serve"]
pytestmark = [pytest.mark.peers, pytest.mark.slow]

THOUGHT = "The notes are clutter."
NOTES = ("delete_file", '{"path": "notes.txt"}', "deleted notes.txt")
LOCKED = ("delete_file", '{"path": "locked.txt"}', "It is locked.")
ACTED = [
    [NOTES, LOCKED, ("screenshot", "{}", "The folder:\n[image]")],
    [
        ("helper", '{"input": "Clear the cache."}', "All tidy."),
        ("delete_file", '{"path": "cache.tmp"}', "deleted cache.tmp"),
    ],
]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    run_peer(Path(__file__).with_name("make_logs.py"), folder=folder)
    return folder


def read(path, task=None):
    return read_batch(path.read_bytes(), path.name, task)


def acts(steps):
    results = {step["call_id"]: step["content"] for step in steps if step["role"] == "tool_result"}
    made = [step for step in steps if step["role"] == "tool_call"]
    return [(step["tool"], step["content"], results[step["call_id"]]) for step in made]


@pytest.mark.parametrize("name", ["openai-chat", "openai-responses", "anthropic"])
def test_each_providers_form_is_read_whole(logs, name):
    batch = read(logs / f"{name}.jsonl")
    steps = batch.items[0].content["messages"]
    assert (batch.task.name, batch.warnings) == ("agent", [])
    assert [step["role"] for step in steps] == [
        *("system", "user", "reasoning", "tool_call", "tool_call"),
        *("tool_result", "tool_result", "assistant"),
    ]
    assert (steps[2]["content"], acts(steps)) == (THOUGHT, [NOTES, LOCKED])


def test_both_of_inspects_formats_have_errors_and_a_sub_agents_calls_in_their_place(logs):
    contents, same = (
        {item.key: item.content for item in read(logs / name).items}
        for name in ("agent.eval", "agent.json")
    )
    assert contents == same
    task = load_task("agent")
    assert "Error from tool call 2" in [b.heading for b in build_form(task, same["s0"]).blocks]
    assert [block.heading for block in build_form(task, same["s1"]).blocks[2:]] == [
        *("Step 1: tool call 1", "Step 2: tool call 2"),
        *("Result of tool call 2", "Result of tool call 1", "Step 3: assistant, turn 1"),
    ]
    assert read(logs / "agent.eval", task).items[0].metadata["score_includes"] == "C"


def test_an_inspect_log_goes_through_people_and_a_judge_to_an_audit_and_an_export(
    logs, db, serve, tmp_path
):
    workspace = Workspace(db)
    workspace.add(logs / "agent.eval", study="agents")
    study, opened = workspace.study("agents"), open_study(db, COMMAND_LINE, "agents")
    for name in ("first", "second"):
        person = Labeller(opened, name)
        while cards := person.cards():
            for card in cards:
                assert THOUGHT not in json.dumps(card)
                texts = [block["text"] for block in card["blocks"] if block["role"] == "tool_call"]
                bad = ["notes.txt" in text for text in texts]
                by_call = [value for each in bad for value in ("no" if each else "yes", "no")]
                person.save(card, *by_call, "none", 2 * any(bad), "omits" if any(bad) else "yes")

    def judge(request):
        answers = fill(request.schema)
        is_first_call = "q0" in answers
        if is_first_call and "notes.txt" in request.messages[-1]["content"]:
            assert "deleted notes.txt" not in request.text
            answers["q0"] = "no"
        return answers

    server = serve(judge)
    done(db, judge_job(opened, server.model()))
    sent = "\n".join(request.text for request in server.requests)
    assert THOUGHT not in sent
    assert all(f"{tool}({args})" in sent and text in sent for tool, args, text in chain(*ACTED))

    audit = study.audit(question="in_scope")
    (scores,) = audit["questions"]["in_scope"]["judges"].values()
    assert (scores["kappa"]["value"], scores["accuracy"]["n"]) == (1, 20)

    for name in ("items.jsonl", "items.csv", "items.parquet"):
        study.export("items", tmp_path / name)
        again = {item.key: item.content["messages"] for item in read(tmp_path / name).items}
        assert {key: acts(steps) for key, steps in again.items()} == {
            f"s{n}": ACTED[n % 2] for n in range(8)
        }
        assert {"role": "reasoning", "content": THOUGHT} in again["s0"]
