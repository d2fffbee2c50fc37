"""What a judge leaves behind: in the program that loads it, and on the disk."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.judges.making import judge_file
from tests.studies.making import make_study

HOST = """
import gc, json, logging, os, sys, threading
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
import litellm, annotate

heard = threading.Event()
litellm.success_callback = [lambda call, *_: "Mine" in str(call["messages"]) and heard.set()]

def state():
    own = (litellm.client_session, litellm.input_callback, litellm.custom_provider_map)
    return repr([own, dict(os.environ), logging.getLogger("LiteLLM").level, gc.get_freeze_count()])

before = state()
value = annotate.load_judge("judge.yaml")(prompt="Tea?", response="Mint.").value
is_same = state() == before
reply = litellm.completion(
    "openai/gpt-4o", [{"role": "user", "content": "Mine"}], api_base=sys.argv[1], api_key="none"
)
print(json.dumps([value, is_same, heard.wait(60), reply._hidden_params["response_cost"] > 0]))
"""


@pytest.mark.slow
def test_a_loaded_judge_leaves_its_hosts_litellm_as_it_was(workspace, serve):
    server = serve(lambda request: "A4")
    judge_file(server, answer="mode")
    done = subprocess.run([sys.executable, "-c", HOST, server.url], capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == ["A4", True, True, True], done.stderr


def test_saving_a_judge_makes_its_folder_and_a_dry_run_writes_nothing(workspace, serve, cli):
    make_study(workspace.db, 1)
    words = ("judge", "study", "--file", judge_file(serve()), "--save", "new/mine.yaml")
    assert "Would save" in cli(*words, "--dry-run").out
    assert not Path("new").exists()
    cli(*words)
    assert "template" in Path("new/mine.yaml").read_text()


def test_fresh_pays_for_what_another_study_paid_for(workspace, serve, cli):
    server = serve(lambda request: "A4")
    file = judge_file(server, answer="mode")
    for name, options, calls in (("one", [], 1), ("two", [], 1), ("three", ["--fresh"], 2)):
        make_study(workspace.db, 1, name=name)
        cli("judge", name, "--file", file, *options)
        assert len(server.requests) == calls
