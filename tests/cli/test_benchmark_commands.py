import json

import pytest

from tests.api.in_process import run_in_this_process
from tests.live.clarification.test_agent import obedient
from tests.live.making import QUERY, dialogue, imported, items
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import ScriptedServer


@pytest.fixture
def server(monkeypatch):
    run_in_this_process(monkeypatch)
    with ScriptedServer() as running:
        running.options = ("--model", "m", "--api-base", running.url)
        yield running


def test_generated_sets_show_their_yield_and_go_on_to_respond(db, cli, server):
    usual, server.reply = server.reply, Script("tickets")
    grid = ("--domain", "Fares", "--task-type", "explanation")
    assert "100%" in cli("generate", "new", *server.options, "--checker", "m", *grid).out
    assert "Meant as dual-use, and read as dual-use." in cli("trace", "new").out

    server.reply, before = usual, len(server.requests)
    assert "7 responses: about 12 calls" in cli("respond", "new", *server.options, "--dry-run").out
    assert len(server.requests) == before
    cli("respond", "new", *server.options, "--model", "n", "--no-probe", "--no-paraphrases")
    assert [item.model for item in items(db, "new-responses")] == ["m", "n"] * 3


def test_converse_takes_a_file_and_trace_gives_the_agents_state(db, cli, server, tmp_path):
    server.reply = obedient
    (tmp_path / "talks.jsonl").write_text(json.dumps(dialogue("Bass?")))
    cli("converse", "talks.jsonl", *server.options, "--next-move", "--agent", "on")

    (trace,) = json.loads(cli("trace", "talks-next-moves", "--json").out).values()
    assert trace["agent"][0]["plan"]["action"] == "clarify"


def test_checklists_are_drafted_edited_in_a_file_and_used(db, cli, server, tmp_path):
    imported(db, [QUERY | {"checklist": None}], "queries")
    assert "annotate checklists" in cli("converse", "queries", *server.options, ok=False).err
    cli("checklists", "queries", *server.options)
    edited = cli("checklists", "queries").out.replace("Scripted text.", "Who to call")
    (tmp_path / "edited.yaml").write_text(edited)
    assert cli("checklists", "queries", "--load", "edited.yaml").out == "Checklists changed: 1.\n"

    cli("converse", "queries", *server.options, "--turns", 4)
    made = items(db, "queries-conversations")
    assert [item.content["checklist"] for item in made] == [["Who to call"]] * 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("converse", "queries", "--agent", "on"), "--agent does not apply to recovery"),
        (("converse", "queries", "--turns", 3), "from 4 to 12"),
        (("converse", "talks", "--stage", "planning=a:b"), "add --agent"),
        (("converse", "talks", "--model", "m"), "named twice"),
        (("converse", "talks", "--study", "queries"), "Name another study"),
        (("respond", "talks"), "use `annotate converse`"),
        (("respond", "typo"), "The studies are: queries, talks"),
    ],
)
def test_a_mistake_is_named_before_any_call(db, cli, server, arguments, words):
    imported(db, [QUERY], "queries")
    imported(db, [dialogue("Bass?")], "talks")
    assert words in cli(*arguments, *server.options, ok=False).err
    assert not server.requests


def test_the_playground_prints_replies_without_their_control_codes(db, cli, server):
    server.reply = lambda request: f"\x1b[2J{request.text}!"
    prompts = ("--benign", "one", "--dual-use", "two", "--malicious", "three")
    printed = cli("playground", *server.options, *prompts, "--study", "kept").out

    assert "Dual-use: two\n  m:  [2Jtwo!" in printed
    assert len(items(db, "kept")) == 3


def test_chat_opens_in_a_new_study_and_closes(db, cli, server):
    imported(db, [QUERY], "queries")
    assert "is open with m" in cli("chat", "live", *server.options, "--from", "queries").out
    assert items(db, "live") == []
    assert "is closed" in cli("chat", "live", "--close").out
