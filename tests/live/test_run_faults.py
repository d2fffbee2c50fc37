"""A run that cannot get on either goes on by itself, or stops and says why."""

import json
import re
import resource
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from annotate.api import Workspace
from annotate.errors import StorageError, UserError
from annotate.llm import limits
from annotate.llm.limits import Limits
from annotate.runs import control as runs
from annotate.runs import execution
from annotate.runs.execution import run_here
from annotate.runs.presence import live_workers
from annotate.runs.worker import WorkerLoop
from annotate.store.tables.runs import Run
from annotate.studies.access import COMMAND_LINE
from tests.live.asking import AskJob, ask, wait_for
from tests.live.making import judge_job
from tests.live.scripted import Fail, obey
from tests.studies.making import make_study


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(execution, "RETRY_SECONDS", 0.001)


@contextmanager
def worker_thread(db):
    loop = WorkerLoop(db)
    thread = threading.Thread(target=loop.serve)
    thread.start()
    try:
        yield
    finally:
        loop.stop()
        thread.join()


@pytest.mark.parametrize("takes_effect", [False, True])
@pytest.mark.parametrize("how", ["text", "stream"])
def test_whichever_write_fails_each_reply_is_paid_for_once(
    db, serve, monkeypatch, how, takes_effect
):
    """With `takes_effect`, the connection breaks just after the commit."""
    write, left = db.write, [0]

    @contextmanager
    def failing():
        left[0] -= threading.current_thread() is not threading.main_thread()
        fails = left[0] == 0 and threading.current_thread() is not threading.main_thread()
        with write() as session:
            yield session
            if fails and not takes_effect:
                raise StorageError(db.name, "database or disk is full")
        if fails:
            raise StorageError(db.name, "the connection is lost")

    monkeypatch.setattr(db, "write", failing)
    server, nth = serve(), 0
    model = server.model(input_price=0, output_price=1)
    while left[0] <= 0:  # Until a run has fewer writes than that.
        left[0] = nth = nth + 1
        run, ended = ask(db, model, {"concurrency": 1, "fresh": True}, units=2, turns=2, how=how)
        assert (run.state, run.succeeded, run.calls, len(ended)) == ("done", 2, 4, 2), nth
        assert len(server.requests) == 4 * nth
    assert nth > 6


def test_a_fault_that_lasts_stops_the_run_with_its_reason(db, serve, monkeypatch):
    def too_large(*_):
        raise StorageError(db.name, "database or disk is full")

    server = serve()
    monkeypatch.setattr(execution, "PATIENCE_SECONDS", 0.05)
    with monkeypatch.context() as full:
        full.setattr(AskJob, "save", too_large)
        run, _ = ask(db, server.model(), {"concurrency": 1}, units=3)
    assert (run.state, "Free some disk space" in run.message, run.calls) == ("failed", True, 1)
    assert (ask(db, server.model(), units=3)[0].succeeded, len(server.requests)) == (3, 3)


def test_an_outcome_that_cannot_be_saved_costs_no_reply(db, serve, monkeypatch):
    def refuse(job, db, session, outcome):
        if outcome.key == "u1":
            raise UserError("No room for it.")

    together = threading.Barrier(3, timeout=60)
    server = serve(lambda _: str(together.wait()))
    monkeypatch.setattr(AskJob, "save", refuse)
    run, _ = ask(db, server.model(), units=3)
    assert (run.state, run.message, run.succeeded, run.calls) == ("failed", "No room for it.", 2, 3)


def test_a_call_that_never_ends_stops_the_run_and_is_kept_if_it_does(db, serve, monkeypatch):
    monkeypatch.setattr(limits, "OVERDUE_TIMEOUTS", 0)
    monkeypatch.setattr(limits, "LOADING_SECONDS", 0)

    def reply(_):
        wait_for(lambda: not runs.list_runs(db, COMMAND_LINE)[0].is_active)
        return "At last"

    run, (outcome,) = ask(db, serve(reply).model())
    assert (run.state, "has not ended after" in run.message) == ("failed", True)
    assert outcome.result == {"said": "At last"}


@pytest.mark.parametrize("lanes", [{}, {"0": "gone", "1": "gone"}, {"0": "", "1": ""}])
def test_a_running_run_that_nobody_has_is_taken_up(db, serve, lanes):
    """As an earlier release, a dead worker and a restored backup leave one."""
    server = serve()
    run_id = runs.start_run(db, COMMAND_LINE, AskJob(model=server.model(), units=2))
    with db.write() as session:
        run = session.get_one(Run, run_id)
        run.state, run.lanes = "running", lanes
        execution.ledger.claim(session, run_id, {1: True})
    with worker_thread(db):
        wait_for(lambda: not runs.run_status(db, COMMAND_LINE, run_id).is_active)
    assert (runs.run_status(db, COMMAND_LINE, run_id).words, len(server.requests)) == ("Done", 2)


@contextmanager
def judging(db, server):
    command = [sys.executable, "-m", "annotate", "judge", "study", "--model", "m"]
    command += ["--api-base", server.url, "--db", db.location]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as own:
        try:
            yield own
        finally:
            own.kill()


def held_server(serve):
    released = threading.Event()
    return serve(lambda request: released.wait(120) and obey(request)), released


def workers(db):
    with db.read() as session:
        return live_workers(session)


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_a_command_outlasts_a_full_disk(db, serve):
    """The worker may write no byte, by a limit on its files' size."""
    make_study(db, 20)
    server, released = held_server(serve)
    with judging(db, server) as command:
        wait_for(lambda: server.in_flight == 8)
        pid, usual = workers(db)[0].pid, resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        released.set()
        said = next(line for line in command.stderr if "go on by itself" in line)
        assert ("Free some disk space" in said, len(server.requests)) == (True, 8)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        assert "judged 20 items" in command.communicate(timeout=120)[0]
    assert len(server.requests) == 20


@pytest.mark.slow
def test_a_killed_commands_calls_in_flight_are_still_stored(db, serve):
    make_study(db, 8)
    server, released = held_server(serve)
    with judging(db, server) as command:
        wait_for(lambda: server.in_flight == 8)
        command.send_signal(signal.SIGKILL)
        released.set()
        wait_for(lambda: not workers(db))
    assert runs.list_runs(db, COMMAND_LINE)[0].run.calls == 8


def test_a_run_in_which_every_call_failed_does_not_read_done(db, serve, cli):
    job = judge_job(make_study(db, 3), serve(lambda _: Fail(500)).model())
    run = Workspace(db).run(run_here(db, job, Limits(retries=0)).run.id)
    assert str(run).startswith("Every item failed.")
    assert (run.status.words, run.show()["state"]) == ("Failed", "failed")
    assert re.search(r"Failed: 3 of 3, 3 failed", cli("runs", "--db", db.location).out)
    (listed,) = json.loads(cli("runs", "--json", "--db", db.location).out)["runs"]
    assert listed["state"] == "failed"
    assert "--retry-failed" in cli("runs", "resume", run.id, "--db", db.location, ok=False).err
