"""The benchmarks' commands print JSON when asked, and ignore no option."""

import json

import pytest

from tests.api.in_process import run_in_this_process
from tests.live.making import QUERY, dialogue, imported
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import ScriptedServer

PROMPTS = ("--benign", "One?", "--dual-use", "Two?", "--malicious", "Three?")


@pytest.fixture
def model(monkeypatch):
    run_in_this_process(monkeypatch)
    with ScriptedServer() as server:
        server.options = ("--model", "m", "--api-base", server.url)
        yield server


@pytest.fixture
def printed(db, cli):
    imported(db, [QUERY | {"checklist": None}], "queries")
    imported(db, [dialogue("Bass?")], "talks")
    return lambda *words: json.loads(cli(*words, "--json").out)


def test_generate_and_respond(printed, model):
    model.reply = Script("tickets")
    grid = ("--domain", "Fares", "--task-type", "explanation")
    made = printed("generate", "new", *model.options, "--checker", "m", *grid)
    assert (made["state"], bool(made["yield"])) == ("done", True)
    assert printed("respond", "new", *model.options, "--dry-run")["estimate"]["units"] > 0


def test_playground(printed, model):
    sent = printed("playground", *model.options, *PROMPTS)
    assert [reply["prompt"] for reply in sent["replies"]] == ["One?", "Two?", "Three?"]


def test_converse(printed, model):
    planned = printed("converse", "talks", *model.options, "--next-move", "--dry-run")
    assert (planned["id"], planned["estimate"]["units"]) == (None, 1)


def test_checklists(printed, model, cli, tmp_path):
    assert printed("checklists", "queries", *model.options)["succeeded"] == 1
    assert printed("checklists", "queries")["queries"][0]["checklist"] == ["Scripted text."]
    (tmp_path / "edited.yaml").write_text(
        cli("checklists", "queries").out.replace("Scripted", "My")
    )
    assert printed("checklists", "queries", "--load", "edited.yaml") == {"changed": 1}


def test_chat(printed, model):
    opened = printed("chat", "talks", *model.options, "--each", 2)
    assert (opened["open"], opened["each"], opened["turns"]) == (True, 2, 6)
    assert printed("chat", "talks", "--close")["open"] is False


@pytest.mark.parametrize(
    "words",
    [
        ("chat", "talks", "--each", 2),
        ("chat", "talks", "--close", "--from", "queries"),
        ("checklists", "queries", "--temperature", 0),
        ("checklists", "queries", "--load", "edited.yaml", "--max-cost", 1),
    ],
)
def test_an_option_that_would_change_nothing_is_refused(printed, cli, words):
    assert f"{words[-2]} does not apply" in cli(*words, ok=False).err
