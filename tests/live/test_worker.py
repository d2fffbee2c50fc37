"""Real worker processes."""

import os
import random
import re
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

from annotate.llm.limits import Limits
from annotate.runs import control as runs
from annotate.runs.presence import live_workers
from annotate.runs.process import child_worker
from annotate.studies.access import COMMAND_LINE
from annotate.studies.datasets import load_dataset
from tests.live.asking import wait_for
from tests.live.making import judge_job
from tests.live.scripted import Broken, Fail, Say
from tests.studies.making import make_study

pytestmark = pytest.mark.slow


def number_of(request):
    return int(re.search(r"Response (\d+)", request.text)[1])


def verdict(number):
    return {"rationale": f"About {number}.", "q0": f"A{number % 4 + 1}", "q1": "1", "q2": "0"}


def workers(db):
    with db.read() as session:
        return live_workers(session)


class Unreliable:
    """One first try in seven meets a passing fault, and a few items never get a usable reply."""

    def __init__(self):
        self.tries, self.answered = Counter(), Counter()

    def __call__(self, request):
        number = number_of(request)
        self.tries[number] += 1
        if number % 200 == 7:
            return Fail(500)
        if self.tries[number] == 1 and random.Random(number).random() < 1 / 7:
            limited = Fail(429, headers={"Retry-After": "0"})
            late, cut = Say("{}", seconds=60), Say("{}", cut=True)
            return late if number % 25 == 0 else [limited, Fail(500), cut, Broken()][number % 4]
        self.answered[number] += 1
        return '{"q0": "A1", ' if number % 50 == 3 else verdict(number)


def test_a_faulty_run_that_is_killed_midway_ends_with_one_outcome_for_each_item(db, serve):
    study, script, concurrency = make_study(db, 1000), Unreliable(), 16
    server = serve(script)
    limits = Limits(concurrency=concurrency, retries=2, timeout=5)
    run_id = runs.start_run(db, COMMAND_LINE, judge_job(study, server.model()), limits)

    def status():
        return runs.run_status(db, COMMAND_LINE, run_id)

    with child_worker(db.location) as first:
        wait_for(lambda: status().ended >= 400, seconds=300)
        first.kill()
    assert status().ended < 1000
    assert status().words == "Waiting for a worker"
    with child_worker(db.location):
        wait_for(lambda: not status().is_active, seconds=300)

    hopeless = dict.fromkeys(range(7, 1000, 200), "server_error")
    hopeless |= dict.fromkeys(range(3, 1000, 50), "unparsable")
    ended = runs.outcomes(db, COMMAND_LINE, run_id)
    assert (status().run.state, len(ended)) == ("done", 1000)
    assert {int(o.key[1:]): o.cause for o in ended if o.result is None} == hopeless
    modes = load_dataset(study, questions=["mode"]).ratings.fillna("invalid")
    assert sorted(zip(modes["item"], modes["value"], strict=True)) == sorted(
        (f"r{n}", "invalid" if n in hopeless else verdict(n)["q0"]) for n in range(1000)
    )
    assert script.answered.total() - len(script.answered) <= concurrency, "only calls in flight"


def test_two_workers_share_a_run_and_one_finishes_it_when_the_other_stops(db, serve, tmp_path):
    """Each reads a key of its own from .env, by which the server tells them apart."""
    seen, shared = Counter(), threading.Event()

    def reply(request):
        seen[request.headers["authorization"]] += 1
        if len(seen) == 2:
            shared.set()
        shared.wait(3)  # So that the items last until the second worker has taken a lane.
        return verdict(number_of(request))

    server, study = serve(reply), make_study(db, 60)
    started = []
    try:
        for name in ("a", "b"):
            (tmp_path / name).mkdir()
            (tmp_path / name / ".env").write_text(f"LAB_KEY=key-{name}")
            command = [sys.executable, "-m", "annotate", "worker", "--db", db.location]
            started.append(subprocess.Popen(command, cwd=tmp_path / name))
        wait_for(lambda: len(workers(db)) == 2)
        job = judge_job(study, server.model(key_env="LAB_KEY"))
        run_id = runs.start_run(db, COMMAND_LINE, job, Limits(concurrency=2), queue=None)
        wait_for(shared.is_set)
        started[0].send_signal(signal.SIGTERM)
        assert started[0].wait(60) == 0
        wait_for(lambda: not runs.run_status(db, COMMAND_LINE, run_id).is_active)
    finally:
        for process in started:
            process.kill()
            process.wait()
    assert runs.run_status(db, COMMAND_LINE, run_id).run.succeeded == 60
    assert (len(server.requests), server.most_in_flight <= 2) == (60, True)


def test_an_idle_worker_imports_no_model_library_and_dies_with_its_parent(db, tmp_path):
    parent = (
        "import sys, time; from annotate.runs.process import child_worker\n"
        "with child_worker(sys.argv[1]): time.sleep(300)"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", parent, db.location],
        env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"},
        stderr=(tmp_path / "imports").open("w"),
    )
    try:
        wait_for(lambda: workers(db))
    finally:
        process.kill()
        process.wait()
    wait_for(lambda: not workers(db))
    imported = set(re.findall(r"\| +([\w.]+)$", (tmp_path / "imports").read_text(), re.M))
    assert "annotate.runs.worker" in imported
    assert not imported & {"litellm", "torch", "streamlit"}
