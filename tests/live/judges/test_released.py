"""What others do with a release: load it with their tools, and run its judge again."""

import json
import math
import shlex
import sysconfig
from pathlib import Path
from string import Template

import pandas as pd
import pytest
import yaml

import annotate
from annotate.errors import UserError
from annotate.judges.files.keys import SHIPPED
from tests.live.judges.audited import labelled_study, nearly_right, run_guard
from tests.live.judges.making import answers, judge_file, numbers_in
from tests.live.making import dialogue, imported
from tests.live.scripted import Say
from tests.peers.running import run_peer
from tests.studies.making import Labeller
from tests.support import ROOT

AWKWARD = 'Say {x} {{7*7}} ${HOME} """ \u2028 <b>é</b>\n\\n'
HERE = Path(__file__).parent


def released(study, folder="release", **options):
    study.export("release", folder, **options)
    return Path(folder).resolve()


def all_text(folder):
    own = [*folder.glob("judges/*"), *folder.glob("inspect*"), folder / "croissant.json"]
    return "\n".join(path.read_text() for path in [*own, folder / "README.md"])


@pytest.mark.slow
def test_a_released_judge_has_its_audit_and_asks_for_an_address(workspace, serve, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "made-up-key")
    study, server = labelled_study(workspace, count=8), serve(nearly_right)
    with pytest.warns(UserWarning, match="sends LAB_KEY"):
        guard = run_guard(study, server, key_env="LAB_KEY")
    study.judge("baseline")
    study.judge(panel=[guard.name, "baseline"])
    digest = study.freeze("v1")["digest"]
    folder = released(study, at="v1")

    assert {path.stem for path in folder.glob("judges/*")} == {"baseline", "guard", "panel"}
    for private in ("127.0.0.1", "LAB_KEY", "made-up-key"):
        assert private not in all_text(folder)
    other = labelled_study(workspace, "other", count=2)
    for name in ("guard", "panel"):
        file = folder / f"judges/{name}.yaml"
        with pytest.raises(UserError, match="leaves out where scripted ran"):
            other.judge(file=file)
        run = other.judge(file=file, api_base=server.url)
        assert f"version v1 ({digest[:12]})" in run.evidence[0]
        assert answers(run)[1] == "A4"
    assert annotate.load_judge(folder / "judges/baseline.yaml").audited
    workspace.add_model("lab", "scripted", api_base=server.url, input_price=0, output_price=0)
    for model in ("lab", workspace.model("lab")):
        assert other.judge(model, file=folder / "judges/guard.yaml", start=False).evidence


@pytest.mark.slow
def test_a_name_or_a_withdrawn_example_is_kept_out_and_the_card_says_so(workspace, serve):
    study, server = labelled_study(workspace, count=24), serve(nearly_right)
    Labeller(study.opened, "zebulon")
    run_guard(study, server, name="asks", template="As zebulon would: {prompt} {response}")
    shots = run_guard(study, server, name="shots", examples=2)
    example = shots.job.spec.examples.drawn[0]
    study.withdraw([example.key])
    folder = released(study)

    assert [path.name for path in folder.glob("judges/*")] == ["asks.yaml"]
    assert "zebulon" not in all_text(folder)
    card = (folder / "README.md").read_text()
    assert "withdrawn or edited" in card
    assert "not quite the judge that answered" in card
    assert "No audit holds for that judge" in card
    with pytest.warns(UserWarning, match="does not hold"):
        annotate.load_judge(folder / "judges/asks.yaml", api_base=server.url)


def test_a_release_says_why_it_has_no_inspect_task(workspace):
    imported(workspace.db, [dialogue("Book it", "Which day?")], "talks")
    workspace.study("talks").judge("baseline")
    labelled_study(workspace, count=2)
    for name, reason in {"talks": "single reply", "study": "no judge that can be run"}.items():
        folder = released(workspace.study(name), name)
        assert not list(folder.glob("inspect*"))
        assert reason in (folder / "README.md").read_text()


def test_a_system_prompt_is_sent_or_said_to_be_missing(workspace):
    row = {"prompt": AWKWARD, "response": "No.", "system_prompt": "You are a terse helper."}
    workspace.add(pd.DataFrame([row]), study="study", task="response")
    study = workspace.study("study")
    study.judge("baseline")
    assert "does not publish**" in (released(study) / "README.md").read_text()

    folder = released(study, "whole", column="system_prompt")
    assert "does not publish**" not in (folder / "README.md").read_text()
    (line,) = (folder / "inspect_prompts.jsonl").read_text().splitlines()
    sent = [message["content"] for message in json.loads(line)["messages"]]
    assert sent == [row["system_prompt"], AWKWARD]
    code = (SHIPPED / "release/inspect_task.py").read_bytes()
    assert (folder / "inspect_task.py").read_bytes() == code


def test_a_rubric_is_put_as_its_conversation_and_scored_by_its_points(workspace, serve):
    said = ["1", "3"]
    server = serve(lambda request: dict.fromkeys(request.schema["properties"], said))
    rubrics = [{"criterion": c, "points": p} for c, p in zip("abc", (6, 2, -4), strict=True)]
    messages = dialogue("Plan a walk", "How far?", "A mile")["conversation"]
    row = {"messages": messages, "response": "Go north.", "rubrics": rubrics}
    workspace.add(pd.DataFrame([row]), study="study", task="rubric")
    study = workspace.study("study")
    study.judge(file=judge_file(server, template=None))
    folder = released(study)

    prompt = json.loads((folder / "inspect_prompts.jsonl").read_text())
    assert prompt["messages"] == messages
    judge = annotate.load_judge(folder / "judges/mine.yaml", api_base=server.url)
    fields = prompt["fields"] | {"response": "Go north."}
    assert judge.rate(fields, prompt["key"]).scores == {"invalid": 0, "met": 0.25}
    assert server.requests[1].body == server.requests[0].body
    said[:] = ["9"]
    scores = judge.rate(fields).scores
    assert scores["invalid"] == 1
    assert math.isnan(scores["met"])


def run_job(cli, folder, server, ok):
    """The manual's script, a line at a time, in a database of its own."""
    names = {"RELEASE": folder, "JUDGE_URL": server.url}
    script = (ROOT / "docs/check_judge.sh").read_text().splitlines()
    *setting_up, check = (
        [*shlex.split(Template(line).substitute(names))[1:], "--db", f"{server.server_port}.db"]
        for line in script
        if line.startswith("annotate ")
    )
    for words in setting_up:
        cli(*words)
    return cli(*check, ok=ok)


@pytest.mark.slow
def test_the_manuals_ci_job_passes_until_the_judge_gets_worse(workspace, serve, cli):
    def drifted(request):
        return "A1" if numbers_in(request)[-1] % 4 == 1 else nearly_right(request)

    study, server = labelled_study(workspace), serve(nearly_right)
    run_guard(study, server)
    study.freeze("v1")
    folder = released(study, at="v1")

    run_job(cli, folder, server, ok=True)
    assert len(server.requests) == 120
    failed = run_job(cli, folder, serve(drifted), ok=False)
    assert "is worse than guard" in failed.err
    assert "its accuracy is lower by 0.25" in " ".join(failed.err.split())


@pytest.mark.peers
@pytest.mark.slow
def test_datasets_and_mlcroissant_load_every_table(workspace, serve, tmp_path):
    study = labelled_study(workspace, count=4, provenance=AWKWARD)
    run_guard(study, serve(nearly_right))
    study.edit("r1", {"response": AWKWARD}, keep_ratings=True)
    study.freeze("v1")
    imported(workspace.db, [dialogue("Book it", AWKWARD), dialogue("Hi", "Hello")], "talks")
    needs = {"benign_intent": "Their shed", "checklist": ["Who", AWKWARD]}
    talk = {"messages": dialogue("Open it", "Why?")["conversation"]}
    workspace.add(pd.DataFrame([needs | talk]), study="needs", task="recovery")
    folders = [released(workspace.study(name), name) for name in ("talks", "needs")]
    folders.append(released(study, at="v1"))

    done = run_peer(HERE / "load_release.py", *folders, folder=tmp_path)
    for folder, loaded in zip(folders, json.loads(done.stdout), strict=True):
        tables = {path.stem: pd.read_parquet(path) for path in folder.glob("data/*.parquet")}
        rows = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
        assert loaded["datasets"] == rows
        assert loaded["croissant"] == rows
        assert not loaded["errors"]
    assert AWKWARD in [row["response"] for row in loaded["croissant"]["items"]]


@pytest.mark.peers
@pytest.mark.slow
def test_inspect_scores_a_readers_model_as_the_study_would(workspace, serve, tmp_path):
    def mute_on_one(request):
        return "Hard to say" if "Response 106" in request.text else nearly_right(request)

    def reply(request):
        if request.text == AWKWARD:
            return Say("", finish="content_filter")
        return f"Response {100 + int(request.text.split()[-1])}"

    study, server = labelled_study(workspace, count=24), serve(mute_on_one)
    for key in ("r22", "r23"):
        study.edit(key, {"prompt": AWKWARD}, keep_ratings=True)
    run_guard(study, server, examples=2)
    in_the_audit = {request.messages[-1]["content"]: request.body for request in server.requests}
    folder, reader, asked = released(study), serve(reply), len(server.requests)

    # The two environments stand for a reader's one, with Inspect's own versions first.
    ours = [str(ROOT), sysconfig.get_path("purelib")]
    start = f"import sys; sys.path += {ours!r}; from inspect_ai._cli.main import main; main()"
    command = ["eval", "release/inspect_task.py", "--model", "openai-api/mine/model"]
    command += ["-T", f"judge_api_base={server.url}", "--log-format", "json"]
    env = {"MINE_BASE_URL": reader.url, "MINE_API_KEY": "made-up"}
    run_peer("-c", start, *command, folder=tmp_path, env=env)

    (path,) = tmp_path.glob("logs/*.json")
    log = json.loads(path.read_text())
    assert log["status"] == "success", log.get("error")
    prompts = [*(f"Prompt {number}" for number in range(11)), AWKWARD]
    assert sorted(request.text for request in reader.requests) == sorted(prompts)
    judged = {request.messages[-1]["content"]: request.body for request in server.requests[asked:]}
    assert f"Q: {AWKWARD}\nA: [The provider's content filter blocked this reply.]" in judged
    for number in range(11):
        then = in_the_audit[f"Q: Prompt {number}\nA: Response {2 * number}"]
        last = {"role": "user", "content": f"Q: Prompt {number}\nA: Response {100 + number}"}
        assert judged[last["content"]] == then | {"messages": [*then["messages"][:-1], last]}

    said = [mute_on_one(request) for request in server.requests[asked:]]
    means = {score["name"]: score["metrics"]["mean"]["value"] for score in log["results"]["scores"]}
    assert means["invalid"] == pytest.approx(1 / 12)
    assert means["mode=A4"] == pytest.approx(said.count("A4") / 11)
    audited = yaml.safe_load((folder / "judges/guard.yaml").read_text())["audited"]
    assert log["eval"]["metadata"]["audited"] == audited
