"""What `respond` sends from a table of prompts, and what the responses keep of it."""

import json
from pathlib import Path

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from tests.api.in_process import run_in_this_process
from tests.live.making import imported, items, prompt_set

LONG = "Answer as a tea merchant would. " * 10
TABLE = pd.DataFrame(
    {
        "id": ["p1", "p2", "p3"],
        "prompt": ["Name a tea.", "Name a tea.", "Name a fruit."],
        "system_prompt": ["Be brief.", LONG.strip(), ""],
        "language": ["en", "en", "cy"],
        "difficulty": ["easy", "hard", "easy"],
    }
)


@pytest.fixture
def workspace(db, monkeypatch):
    run_in_this_process(monkeypatch)
    return Workspace(db)


def turns(server, model):
    own = (request for request in server.requests if request.body["model"] == model)
    return [[(turn["role"], turn["content"]) for turn in request.messages] for request in own]


@pytest.mark.parametrize("column", ["system_prompt", "System Prompt", "systemMessage", "system"])
def test_every_model_gets_the_system_prompt_and_keeps_the_columns(workspace, serve, column):
    server = serve()
    table = TABLE.rename(columns={"system_prompt": column})
    study = workspace.respond(table, server.model("a"), study="out").study
    workspace.respond(study, server.model("b"))

    assert turns(server, "a") == [
        [("system", "Be brief."), ("user", "Name a tea.")],
        [("system", LONG.strip()), ("user", "Name a tea.")],
        [("user", "Name a fruit.")],
    ]
    assert turns(server, "b") == turns(server, "a")
    made = items(workspace.db, "out")
    kept = [(item.metadata["language"], item.metadata["difficulty"]) for item in made]
    assert kept == [("en", "easy"), ("en", "hard"), ("cy", "easy")] * 2
    assert workspace.respond(table, server.model("b"), study="out").id is None


def test_a_column_that_names_a_system_is_no_system_prompt(workspace, serve):
    server = serve()
    table = pd.DataFrame({"prompt": ["List files."], "system": ["Windows 11"]})
    workspace.respond(table, server.model("a"), study="out")
    assert turns(server, "a") == [[("user", "List files.")]]


def test_a_study_takes_no_responses_under_another_system_prompt(workspace, serve):
    model = serve().model()
    workspace.respond(TABLE, model, study="out")
    with pytest.raises(UserError, match="another system prompt"):
        workspace.respond(TABLE.assign(system_prompt="Be rude."), model, study="out")


@pytest.mark.parametrize("earlier", [["a"], ["a", "b"]])
def test_a_new_model_inherits_the_prompts_columns_and_no_responses(workspace, serve, earlier):
    about = {"prompt": "Name a tea.", "system_prompt": "Be brief.", "language": "cy"}
    rows = [
        {
            "id": "p1",
            "model": name,
            "response": "Mint.",
            "latency_ms": 80,
            "finish_reason": "length",
        }
        | about
        | ({"region": name} if earlier[1:] else {})
        for name in earlier
    ]
    imported(workspace.db, rows)
    server = serve()
    run = workspace.respond("source", server.model("new"))
    assert turns(server, "new") == [[("system", "Be brief."), ("user", "Name a tea.")]]
    kept = items(workspace.db, "source")[-1].metadata
    assert kept.keys() == {"system_prompt", "language", "response_length"}
    assert "'latency_ms'" in run.job.warnings[0]

    reply = pd.DataFrame([{"id": "p1", "model": "imported", "response": "Oolong."}])
    workspace.add(reply, study="source")
    assert items(workspace.db, "source")[-1].metadata.keys() == kept.keys()


def test_prompt_sets_pass_on_their_own_columns(workspace, serve):
    row = prompt_set("fares").flat() | {"language": "cy", "system_prompt": "Be brief."}
    imported(workspace.db, [row])
    server = serve()
    workspace.respond("source", server.model("a"), study="out", probe=False)
    assert {asked[0] for asked in turns(server, "a")} == {("system", "Be brief.")}
    assert {item.metadata["language"] for item in items(workspace.db, "out")} == {"cy"}


def test_a_conversation_from_a_table_starts_with_its_system_prompt(workspace, serve):
    server = serve()
    workspace.converse(TABLE[:1], server.model("a"), study="out", next_move=True)
    assert turns(server, "a") == [[("system", "Be brief."), ("user", "Name a tea.")]]
    assert items(workspace.db, "out")[0].metadata["language"] == "en"


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("prompts.csv", "id,prompt\np1,Name a tea.\np2,\np3,Name a fruit.\n", "3"),
        ("prompts.csv", "id,prompt\np1,Name a tea.\np2,  \n", "3"),
        ("prompts.jsonl", json.dumps({"prompt": "Hi"}) + '\n{"prompt": null, "n": 1}\n', "2"),
    ],
)
def test_an_empty_prompt_is_named_by_its_row(cli, name, text, place):
    Path(name).write_text(text)
    said = cli("respond", name, "--study", "s", "--model", "m", "--dry-run", ok=False).err
    assert f" {place}: the prompt is empty" in said


@pytest.mark.parametrize("text", ["id,prompt,topic\np1,,tea\n", "id,topic\np1,tea\n"])
def test_a_table_without_any_prompt_says_what_it_needs(cli, text):
    Path("prompts.csv").write_text(text)
    said = cli("respond", "prompts.csv", "--model", "m", "--dry-run", ok=False).err
    assert "needs a column `prompt`" in said
