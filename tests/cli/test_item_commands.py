"""The commands about items, practice and review print JSON, and use or refuse every option."""

import json
from pathlib import Path

import pandas as pd
import pytest

import annotate
from annotate.api.items import ACTIONS
from annotate.errors import UserError


@pytest.fixture
def study(db, cli):
    frame = pd.DataFrame({"id": f"r{n}", "prompt": f"Ask {n}", "response": "No."} for n in range(6))
    frame["first"] = ["A1", "A2", "A3"] * 2
    frame["second"] = ["A2", "A2", "A3", "A1", "A2", "A3"]
    Path("checks.csv").write_text("id,prompt,response,mode\nc1,Why?,No.,A1\n")
    with annotate.connect(db.location) as workspace:
        workspace.add(frame, study="s", task="response", question="mode", human=["first", "second"])
        yield workspace.study("s")


@pytest.fixture
def printed(cli, study):
    return lambda *words: json.loads(cli(*words, "--json").out)


def test_every_action_is_a_command_with_its_methods_options(cli, printed, study):
    study.invite("third")
    assert printed("items", "assign", "s", "r0", "r1", "--to", "third")["items"] == ["r0", "r1"]
    assert printed("items", "unassign", "s", "r0", "r2")["unchanged"] == {"not assigned": ["r2"]}
    assert "for 2 more labels" in cli("items", "reopen", "s", "r3", "--more", 2).out
    assert printed("items", "reopen", "s", "r4", "--afresh")["items"] == ["r4"]
    assert "r4" not in set(study.ratings()["item"])
    for action in ACTIONS:
        assert "Why, for the history." in cli("items", action.name, "--help").out


def test_practice_review_and_rounds_print_json(printed):
    added = printed("practice", "s", "r1", "--as", "training", "--explanation", "So.")
    assert added["changed"] == ["r1"]
    assert [(one["item"], one["explanation"]) for one in added["items"]] == [("r1", "So.")]
    assert printed("practice", "s") == added | {"changed": []}
    assert printed("practice", "s", "r1", "--as", "study") == {"items": [], "changed": ["r1"]}
    assert printed("remark", "s", "r0", "mode", "--cause", "slip")["cause"] == "slip"
    assert printed("example", "s", "r2", "mode") == {"version": 2}
    tried = printed("round", "s", "t", "--relabel", "A2=A1", "--dry-run")["merges"]
    assert [(one["split_before"], one["split"]) for one in tried] == [(1, 0)]
    assert printed("rounds", "s", "--relabel", "A2=A1", "--question", "mode")["merges"] == tried


def test_an_option_that_would_do_nothing_is_refused(cli, study):
    study.add_practice("check", "r1")
    before = study.practice()
    for words, named in {
        "practice s --only mode": "--only",
        "practice s --sheet one": "--sheet",
        "practice s --explanation So.": "--explanation",
        "practice s r1 --as study --only mode": "--only",
        "practice s r1 --as study --gold truth": "--gold",
        "practice s --as study --draw 0": "--draw",
        "practice s --as check --draw 1 --model m": "--model",
        "practice s r2 --as check --only mode --expect harm=0": "--only",
        "practice s r2 --as check --expect mode=A1 --expect mode=A2": "twice",
        "practice s --as check --file checks.csv --by prompt": "--by",
        "practice s --as check --file checks.csv --level ordinal": "--level",
        "practice s --as check --file checks.csv --values x,y": "--values",
        "practice s --as check --file checks.csv --kind judge": "--kind",
        "items edit s r2 response=a response=b": "twice",
        "rounds s --question mode": "--question",
    }.items():
        assert named in cli(*words.split(), ok=False).err, words
    assert study.practice() == before
    with pytest.raises(UserError, match="format="):
        study.review(format="csv")
    with pytest.raises(UserError, match="seen="):
        study.edit("r2", revision=1, seen=1)


def test_a_practice_file_keeps_its_raters_name(cli, study):
    cli("practice", "s", "--as", "check", "--file", "checks.csv", "--rater", "key")
    study.end_practice("c1")
    assert study.ratings(real_names=True).query("item == 'c1'")["rater"].tolist() == ["key"]


def test_a_practice_file_is_warned_of_as_an_import_is(cli, study):
    adding = ("practice", "s", "--as", "check", "--file", "checks.csv")
    assert "Warning" not in cli(*adding).err
    assert "Warning: Kept 1 stored rating" in cli(*adding, "--relabel", "A1=A2").err
