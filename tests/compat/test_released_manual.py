"""What the manual of release 0.2.0 shows still works: its commands, and its extensions."""

import os
import subprocess
import sys

import pytest
from typer.main import get_command

from annotate.cli import build_app
from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from annotate.suites.demo.studies import load_demo
from docs import make_commands
from tests.live.making import items
from tests.live.scripted import ScriptedServer, obey
from tests.support import ROOT

# Word for word from docs/benchmarks.md at that release.
MY_STAGES = """\
# my_stages.py
from annotate.suites.clarification.agent_state import Plan


def ask_once(ask, messages, state):
    unsettled = [detail.name for detail in state.details if detail.status != "filled"]
    if unsettled and not state.asked_about:
        return Plan(action="clarify", focus=unsettled[0])
    return Plan(action="answer")
"""
CONVERSE = """converse demo-clarification --model model-a --next-move --limit 3
  --agent on --stage planning=my_stages:ask_once"""

MY_JOB = """\
from annotate.runs.job import Expected, Job, Unit
from annotate.runs.kinds import KINDS
from annotate.llm.models import Model


class Greet(Job):
    model: Model

    def title(self):
        return "Greet"

    def plan(self, db, actor):
        return [Unit(name, {"name": name}, [Expected(self.model, 20)]) for name in ("a", "b")]

    def work(self, calls, payload):
        asked = [{"role": "user", "content": payload["name"]}]
        return {"said": calls.text("greeting", self.model, asked)}

    def save(self, db, session, outcome):
        print("saved", outcome.key)

    def more(self, outcomes):
        return [Unit("c", {"name": "c"})]

    def finish(self, db, actor, outcomes):
        return " ".join(outcome.result["said"] for outcome in outcomes)


KINDS["greet"] = "my_job:Greet"
"""
MY_SCRIPT = """\
import sys

from annotate import connect
from annotate.api.runs import Run
from annotate.llm.limits import Limits
from annotate.llm.models import Model
from annotate.runs.execution import run_here
from my_job import Greet

workspace = connect("annotate.db")
job = Greet(study="new", model=Model(name="m", api_base=sys.argv[1]))
print(Run(workspace, job).estimate)
print(run_here(workspace.db, job, Limits(concurrency=1)).run.message)
"""

pytestmark = pytest.mark.slow


def python(folder, *arguments):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([".", str(ROOT)])}
    ran = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_manuals_stage_of_clarify_agent_plans_each_turn(db, tmp_path):
    def reply(request):
        if "details" in (request.schema or {}).get("properties", {}):
            return {"details": [{"name": "the day", "status": "missing", "value": ""}]}
        return obey(request)

    (tmp_path / "my_stages.py").write_text(MY_STAGES)
    load_demo(db)
    with ScriptedServer(reply) as server:
        save_model(db, COMMAND_LINE, "model-a", server.model())
        python(tmp_path, "-m", "annotate", *CONVERSE.split())
    made = items(db, "demo-clarification-next-moves")
    assert all("my_stages:ask_once" in item.model for item in made)
    plans = {tuple(step["plan"]["action"] for step in item.hidden["agent"]) for item in made}
    # The agent's own planning would ask about the missing detail a second time.
    assert plans == {("clarify",), ("clarify", "answer"), ("clarify", "answer", "answer")}


def test_a_job_added_as_the_manual_says_is_estimated_and_run(tmp_path):
    (tmp_path / "my_job.py").write_text(MY_JOB)
    with ScriptedServer(lambda request: request.text.upper()) as server:
        printed = python(tmp_path, "-c", MY_SCRIPT, server.url).splitlines()
    assert "2 items: about 2 calls" in printed[0]
    assert printed[-4:] == ["saved a", "saved b", "saved c", "A B C"]


def test_every_command_and_option_of_the_released_manual_is_still_there():
    commands = dict(make_commands.commands(get_command(build_app())))
    for line in (ROOT / "tests/compat/commands-0.2.0.txt").read_text().splitlines():
        name, _, flags = line.partition(":")
        known = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(flags.split()) <= known, name
