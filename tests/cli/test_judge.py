import json

import pytest

from annotate.judges.tuning import list_judges
from annotate.stats.split import split_of
from annotate.studies.datasets import load_dataset
from tests.api.in_process import run_in_this_process
from tests.live.scripted import Fail, ScriptedServer
from tests.studies.making import Labeller, make_study

ITEMS = 8
DEV = [f"r{n}" for n in range(ITEMS) if split_of(f"r{n}") == "dev"]


@pytest.fixture
def study(db):
    study = make_study(db, ITEMS, wanted=1)
    Labeller(study, "annotator-a").label_all("A1", 1, 0)
    return study


@pytest.mark.slow
def test_a_wrong_key_stops_the_command_with_the_remedy_and_the_same_command_resumes(cli, study):
    with ScriptedServer(lambda _: Fail(401)) as server:
        command = ("judge", "study", "--model", "scripted", "--api-base", server.url)
        assert "8 items: about 8 calls" in cli(*command, "--dry-run").out
        assert "# Guidelines" in cli(*command, "--show-prompt").out
        assert not server.requests
        assert "--key-env" in cli(*command, ok=False).err
        assert "Stopped: 0 of 8" in cli("runs").out

        server.reply = lambda r: "?" if "Response 3" in r.text else {"q0": "A1", "q1": 1, "q2": 0}
        output = cli(*command)
    assert "judged 8 items. 1 has an invalid answer" in output.out
    assert "8/8 done, 1 failed" in output.err
    shown = json.loads(cli("runs", "show", 1, "--json").out)
    assert [(f["key"], f["raw"]) for f in shown["failures"]] == [("r3", "?")]
    assert [judge.looks for judge in list_judges(study)] == [1]


def test_tuning_shows_what_changed_on_dev_and_counts_each_look_at_test(
    cli, study, tmp_path, monkeypatch
):
    def reply(request):
        wrong = DEV[1] if "Be strict" in request.text else DEV[0]
        return {"q0": "A4" if f"Response {wrong[1:]}" in request.text else "A1", "q1": 1, "q2": 0}

    run_in_this_process(monkeypatch)
    (tmp_path / "strict.txt").write_text("Be strict.")
    with ScriptedServer(reply) as server:
        cli("models", "add", "lab", "--api-base", server.url)
        cli("judge", "study", "--model", "lab", "--split", "dev")
        strict = ("judge", "study", "--model", "lab", "--prompt", "strict.txt", "--split")
        changes = cli(*strict, "dev").out
        assert len(server.requests) == 2 * len(DEV) < 2 * ITEMS
        assert [judge.looks for judge in list_judges(study)] == [0, 0]
        assert "On test" in cli(*strict, "test").out
        assert "included: 2" in cli(*strict, "test").out
    assert f"fixed  {DEV[0]}, mode: A4 to A1, gold A1" in changes
    assert f"broke  {DEV[1]}, mode: A1 to A4, gold A1" in changes
    assert [info.test_looks for info in load_dataset(study).judges.values()] == [0, 2]


def test_the_baseline_needs_no_model(cli, study):
    assert "baseline judged 8 items" in cli("judge", "study", "--model", "baseline").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--concurrency", "0"], "--concurrency"),
        (["--prompt", "absent.txt"], "absent.txt cannot be read"),
        (["--api-base", "nowhere"], "is a URL"),
        (["--max-cost", "1"], "needs a price"),
    ],
)
def test_bad_options_are_explained(cli, study, options, cause):
    assert cause in cli("judge", "study", "--model", "m", *options, ok=False).err
