"""Judges and stopped runs that release 0.1.0's own code stored. See `make_unfinished_runs`."""

import gzip
import json
from contextlib import closing

import pytest

from annotate.errors import UserError
from annotate.formats import Batch
from annotate.judges.tuning import list_judges
from annotate.runs.control import resume_run, run_status
from annotate.runs.execution import run_here
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE
from annotate.studies.guidelines import reworded
from annotate.studies.importing import import_batch
from annotate.studies.manage import revise_task
from tests.compat import make_unfinished_runs as released
from tests.live.making import judge_by_rules, judge_job, work_off
from tests.live.scripted import ScriptedServer
from tests.studies.making import response_item

RECORD = json.loads(released.RECORD.read_text())


@pytest.fixture
def db(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(released.FIXTURE.read_bytes()))
    with closing(Database(tmp_path / "old.db")) as opened:
        yield opened


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as serving:
        monkeypatch.setenv(released.ADDRESS_VARIABLE, serving.url)
        yield serving


@pytest.mark.slow
@pytest.mark.parametrize("how", ["by its number", "by starting it again"])
def test_every_stopped_run_resumes_and_makes_only_the_calls_that_were_left(db, server, how):
    for name, make in released.JOBS.items():
        then = RECORD["runs"][name]
        server.requests.clear()
        if how == "by its number":
            resume_run(db, COMMAND_LINE, then["id"])
            work_off(db)
            run = run_status(db, COMMAND_LINE, then["id"]).run
        else:
            run = run_here(db, make(db), released.ONE_BY_ONE).run
        assert (run.id, run.state, run.failed) == (then["id"], "done", 0), name
        assert len(server.requests) == len(then["requests"]), name
        if run.kind == "judge":
            # A judge may keep its name only while it is sent what it was sent then.
            assert list(map(released.digest, server.requests)) == then["requests"], name
            judges = [judge.name for judge in list_judges(released.study(db, run.study))]
            assert then["title"].removeprefix("Judge with ") in judges, name


def test_an_unchanged_judge_keeps_its_name_and_is_asked_only_about_new_items(db, server):
    study = released.study(db, "responses")
    names = [judge.name for judge in list_judges(study)]
    revise_task(study, reworded(study.task, {("title",): "Which no model reads"}))
    study = released.study(db, "responses")
    job = judge_job(study, released.MODEL)
    assert job.name == RECORD["judge"]
    with pytest.raises(UserError, match="no items left"):
        run_here(db, job)
    assert "already" in judge_by_rules(study)

    import_batch(db, COMMAND_LINE, study.name, Batch("test", study.task, [response_item(9)]))
    run_here(db, job)
    assert len(server.requests) == 1
    assert judge_job(study, released.MODEL).name == RECORD["judge"]
    assert [judge.name for judge in list_judges(study)] == names


def test_a_heading_renamed_before_or_after_the_upgrade_makes_a_new_judge(db):
    released.rename_heading(db, "responses")
    studies = (released.study(db, name) for name in released.FINISHED)
    after, before = (judge_job(study, released.MODEL).name for study in studies)
    assert before == after != RECORD["judge"]
