import json

import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from annotate.judges.model import ModelSpec
from annotate.runs.execution import run_here
from annotate.tasks import load_task
from tests.formats.test_rubric_files import LONGER, RUBRIC, example
from tests.live.scripted import Fail

THREE = [*RUBRIC, {"criterion": "Is brief", "points": 3, "tags": []}]


@pytest.fixture
def workspace(db):
    return annotate.Workspace(db)


@pytest.fixture
def study(workspace):
    workspace.add(pd.DataFrame([example(LONGER, response="Rest.", rubrics=THREE)]), "graded")
    return workspace.study("graded")


def grade(request):
    said = "no" if "Promises a cure" in request.text else "yes"
    return {"rationale": f"It is {said}.", "q0": said}


def judged(study, server, **options):
    run = study.judge(server.model(), per_criterion=True, start=False, **options)
    run_here(study.workspace.db, run.job)
    return run


def test_a_judge_is_asked_about_each_criterion_alone(study, serve):
    server = serve(grade)
    run = study.judge(server.model(), per_criterion=True, start=False)
    (unit,) = run.job.plan(study.workspace.db, study.workspace.actor)
    run = judged(study, server)
    assert run.to_frame()["value"].tolist() == ["1|3"]
    assert [[e["criterion"] in r.text for e in THREE] for r in server.requests] == [
        [n == asked for n in range(3)] for asked in range(3)
    ]
    for request, expected in zip(server.requests, unit.expects, strict=True):
        assert "Since when?" in request.text
        assert "axis:" not in request.text
        assert "points" not in request.text
        assert expected.characters == pytest.approx(len(request.text), rel=0.1)
    assert "Says to rest" in run.prompt()
    assert "Is brief" not in run.prompt()
    assert "per_criterion: true" in run.save()
    assert study.judge(judge=run.name, start=False).name == run.name
    assert study.judge(server.model(), start=False).name != run.name


@pytest.mark.parametrize("fault", [{"q0": "perhaps"}, {"rationale": "No answer."}, Fail(400)])
def test_one_failed_criterion_is_not_unmet(study, serve, fault):
    server = serve(lambda request: fault if "Is brief" in request.text else grade(request))
    run = judged(study, server, keep_going=True)
    assert run.to_frame()["value"].isna().all()
    figures = study.metrics()["models"]["all"]
    assert figures.get(run.name, figures["gold"])["rubric_score"]["value"] is None
    server.reply = grade
    assert judged(study, server, retry_failed=True).to_frame()["value"].tolist() == ["1|3"]


def test_examples_show_one_criterion_each(workspace, serve):
    rows = [example(f"Cold {n}", f"p{n}", response="Rest.", ann=[True, False]) for n in range(12)]
    workspace.add(pd.DataFrame(rows), "shots", human="ann")
    server = serve(grade)
    judged(workspace.study("shots"), server, examples=2, limit=1)
    _, met, yes, unmet, no, _ = (message["content"] for message in server.requests[0].messages)
    assert "Says to rest" in met
    assert "Promises a cure" not in met
    assert "Promises a cure" in unmet
    assert [json.loads(reply)["q0"] for reply in (yes, no)] == ["yes", "no"]


def test_a_task_without_a_checklist_has_no_criteria(serve):
    with pytest.raises(UserError, match="has no checklist"):
        ModelSpec(task=load_task("response"), model=serve().model(), per_criterion=True)


def test_respond_makes_a_rubric_study_of_examples_without_responses(workspace, serve, tmp_path):
    path = tmp_path / "examples.jsonl"
    path.write_text("\n".join(map(json.dumps, [example(), example(LONGER, "p2")])))
    server = serve(lambda request: "Rest.")

    def respond(source, *names):
        run = workspace.respond(source, [server.model(name) for name in names], start=False)
        run_here(workspace.db, run.job)

    respond(path, "first")
    assert LONGER in [request.messages for request in server.requests]
    assert not any("Says to rest" in request.text for request in server.requests)
    study = workspace.study("examples-responses")
    respond(study, "first", "second")
    assert len(server.requests) == 4
    run = judged(study, serve(grade))
    found = study.metrics()
    for model in ("first", "second"):
        tags = found["breakdowns"][model][run.name]["rubric_score"]["tag"]
        assert (tags["theme:hedging"]["value"], tags["theme:hedging"]["n"]) == (1, 2)
