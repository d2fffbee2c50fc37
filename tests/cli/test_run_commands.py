"""The commands that call models print JSON, and ignore no option."""

import json

import pytest

import annotate
from annotate.errors import UserError
from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller, make_study


@pytest.fixture
def printed(cli, db):
    Labeller(make_study(db, 8, wanted=1), "annotator-a").label_all("A1", 1, 0)
    return lambda *words: json.loads(cli(*words, "--json").out)


@pytest.mark.slow
def test_models_judges_and_runs_print_json(printed, db, monkeypatch, tmp_path):
    run_in_this_process(monkeypatch)
    judge = ("judge", "study", "--model", "lab")
    with ScriptedServer(lambda _: {"q0": "A1", "q1": 1, "q2": 0, "answer": 5}) as server:
        assert printed("models", "add", "lab", "--api-base", server.url)["api_base"] == server.url
        assert printed(*judge, "--dry-run")["estimate"]["units"] == 8
        assert "# Guidelines" in printed(*judge, "--show-prompt")["prompt"]
        assert printed(*judge, "--save", "new/judge.yaml", "--dry-run")["file"]
        assert not (tmp_path / "new").exists()
        saved = printed(*judge, "--save", "new/judge.yaml")["file"]
        assert saved == (tmp_path / "new" / "judge.yaml").read_text()
        assert not server.requests

        assert printed("models", "test", "lab")["state"] == "done"
        trial = printed(*judge, "--try", "--timeout", 7)["trial"]
        assert (trial["succeeded"], trial["limits"]["timeout"]) == (1, 7)
        on_dev = printed(*judge, "--split", "dev", "--fresh")
        assert on_dev["limits"]["fresh"]
        assert list(on_dev["scores"]["judges"]) == [on_dev["judge"]]
        stress = printed("stress", "study", "--judge", "lab", "--limit", 2, "--dry-run")
        assert stress["estimate"]["calls"] > 2

        waiting = annotate.Workspace(db).study("study").judge("lab", wait=False).id
        assert printed("runs", "cancel", waiting)["state"] == "cancelled"
        resumed = printed("runs", "resume", waiting, "--per-minute", 6000)
        assert (resumed["state"], resumed["limits"]["per_minute"]) == ("done", 6000)
    assert printed("models", "remove", "lab") == {"removed": "lab"}


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("models --db other.db add lab", "Put --db after `add`"),
        ("runs --json show 1", "Put --json after `show`"),
        ("stress study --judge lab --dry-run --html out.html", "no report to write"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, command, remedy):
    assert remedy in cli(*command.split(), ok=False).err


def test_python_applies_or_refuses_each_model_option(db):
    workspace = annotate.Workspace(db)
    model = workspace.add_model("lab", api_base="http://127.0.0.1:9/v1")
    assert workspace.model(model, temperature=0.5) == model.model_copy(update={"temperature": 0.5})
    with pytest.raises(UserError, match="no option 'heat'"):
        workspace.model(model, heat=1)
    with pytest.raises(UserError, match="its number"):
        workspace.run("latest")
