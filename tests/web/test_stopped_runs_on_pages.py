"""Every page that starts runs shows a stopped one again, as a new browser session finds it."""

import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.studies.people.sign_in import actor_for, owner_link, redeem
from tests.api.in_process import run_in_this_process
from tests.live.judges.making import study_with_gold
from tests.live.judges.test_improve import ITEMS, Obedient
from tests.live.making import QUERY, dialogue, imported, triplets
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import Fail, ScriptedServer, obey

pytestmark = pytest.mark.slow


def judge(workspace):
    return study_with_gold(workspace, 4).judge("used", start=False)


def tuned(workspace):
    study = study_with_gold(workspace, ITEMS)
    return study, study.judge("used", split="dev").name


def improve(workspace):
    study, name = tuned(workspace)
    return study.improve(name, start=False)


def proof(workspace):
    study, name = tuned(workspace)
    return study.improve(study.improve(name).name, test=True, start=False)


def stress(workspace):
    study = study_with_gold(workspace, 24)
    return study.stress(study.judge("used").name, start=False)


def respond(workspace):
    triplets(workspace.db, "fares")
    return workspace.respond("sets", "used", start=False)


def converse(workspace):
    imported(workspace.db, [dialogue("Bass care?"), dialogue("Book a table")])
    return workspace.converse("source", "used", start=False)


def draft(workspace):
    imported(workspace.db, [QUERY | {"query": name, "checklist": []} for name in "ab"])
    return workspace.study("source").draft_checklists("used", start=False)


def generate(workspace):
    triplets(workspace.db, "fares")
    return workspace.generate("new", "used", checker="used", task_type="Explanation", start=False)


@pytest.mark.parametrize(
    ("plan", "script", "module", "study"),
    [
        (judge, obey, "judges", "study"),
        (improve, Obedient(), "improve", "study"),
        (proof, Obedient(), "improve", "study"),
        (stress, obey, "stress", "study"),
        (respond, obey, "respond", "sets"),
        (converse, obey, "converse", "source"),
        (draft, obey, "converse", "source"),
        (generate, Script("fares"), "generate", "sets"),
    ],
)
def test_a_stopped_run_is_offered_again(db, open_page, monkeypatch, plan, script, module, study):
    run_in_this_process(monkeypatch)
    workspace = Workspace(db, actor_for(db, redeem(db, owner_link(db))[0]))
    with ScriptedServer(script) as server:
        for name in ("another", "used"):
            workspace.add_model(name, name, api_base=server.url)
        run = plan(workspace)
        last = len(server.requests) + 1
        server.reply = lambda request: script(request) if request.number <= last else Fail(401)
        with pytest.raises(UserError, match="was refused"):
            run.go()

    page = open_page(module, study)
    assert f"resume-{run.id}" in [button.key for button in page.button]
    if plan in (judge, respond, converse, generate):
        boxes = (*page.selectbox, *page.multiselect)
        labels = ("Model", "Models", "Models to test", "Writer")
        assert next(box.value for box in boxes if box.label in labels) in ("used", ["used"])


def test_a_later_run_does_not_hide_a_stopped_one(db, open_page, monkeypatch):
    run_in_this_process(monkeypatch)
    workspace = Workspace(db)
    with ScriptedServer(lambda r: Fail(401) if r.number == 2 else obey(r)) as server:
        for name in ("another", "used"):
            workspace.add_model(name, name, api_base=server.url)
        stopped = respond(workspace)
        with pytest.raises(UserError, match="was refused"):
            stopped.go()
        workspace.respond("sets", "another")
    assert f"resume-{stopped.id}" in [button.key for button in open_page("respond", "sets").button]
