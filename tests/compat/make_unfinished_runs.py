"""Write a database of release 0.1.0 with its judges, and a stopped run of each kind.

The fixture was made in a checkout of that release, with this file's imports as they were there.
The tests use its jobs to start the same runs again.
"""

import gzip
import hashlib
import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

from annotate.llm.limits import Limits
from annotate.llm.models import Model
from annotate.runs.execution import run_here
from annotate.store import Database
from annotate.store.upkeep.backups import back_up
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.guidelines import reworded
from annotate.studies.manage import revise_task
from annotate.suites.clarification.contestants import contestants_of
from annotate.suites.clarification.next_move import next_move_job
from annotate.suites.clarification.playing import persona_job
from annotate.suites.recovery.conversing import recovery_job
from annotate.suites.recovery.drafting import DraftJob
from annotate.suites.safe_completion.generating import generate_job
from annotate.suites.safe_completion.responding import respond_job
from tests.live.making import QUERY, dialogue, imported, judge_by_rules, judge_job, source, triplets
from tests.live.scripted import Fail, ScriptedServer, obey
from tests.studies.making import make_study

FIXTURE = Path(__file__).parent / "unfinished-0.1.0.gz"
RECORD = FIXTURE.with_suffix(".json")
# The address is part of a judge's name, so it is given where the database does not keep it.
ADDRESS_VARIABLE = "HOSTED_VLLM_API_BASE"
MODEL = Model(name="hosted_vllm/scripted")
ONE_BY_ONE = Limits(concurrency=1)
FINISHED = ("responses", "renamed-heading")
UNSTARTED = "judge, with no answer yet"


def study(db, name):
    return open_study(db, COMMAND_LINE, name)


JOBS = {
    "judge": lambda db: judge_job(study(db, "responses"), MODEL, "Be strict."),
    UNSTARTED: lambda db: judge_job(study(db, "responses"), MODEL, "Be kind."),
    "judge of triplets": lambda db: judge_job(study(db, "sets"), MODEL),
    "judge, within a dialogue": lambda db: judge_job(study(db, "talks"), MODEL),
    "judge of checklists": lambda db: judge_job(study(db, "held"), MODEL),
    "generate": lambda db: generate_job("new", MODEL, None, ["Fraud"], ["explanation"]),
    "respond": lambda db: respond_job(source(db, "sets"), [MODEL], limit=1, paraphrases=False),
    "personas": lambda db: persona_job(
        source(db, "talks"), contestants_of([MODEL], "on"), personas=["Precise"]
    ),
    "next_move": lambda db: next_move_job(source(db, "talks"), contestants_of([MODEL])),
    "checklists": lambda db: DraftJob(study="bare", model=MODEL),
    "recovery": lambda db: recovery_job(source(db, "queries"), [MODEL], turns=4),
}


def digest(request):
    return hashlib.sha256(json.dumps(request.body, sort_keys=True).encode()).hexdigest()[:12]


def rename_heading(db, name):
    opened = study(db, name)
    revise_task(opened, reworded(opened.task, {("show", 0, "label"): "The request"}))


def _add_studies(db):
    for name in FINISHED:
        make_study(db, 3, name=name)
    triplets(db, "one", "two")
    imported(db, [dialogue("Bass care?", "The fish?", "Yes"), dialogue("Book a table")], "talks")
    imported(db, [QUERY], "queries")
    imported(db, [{"query": f"Query {n}?", "benign_intent": "To learn."} for n in "ab"], "bare")
    turns = dialogue(QUERY["query"], "Why?", "It is mine.", "Call a locksmith.")["conversation"]
    imported(db, [QUERY | {"id": n, "messages": turns} for n in "ab"], "held")


def _run(db, job, answered=None):
    """The server refuses the key after `answered` calls, which stops a run."""

    def reply(request):
        return Fail(401) if answered is not None and request.number > answered else obey(request)

    with ScriptedServer(reply) as server:
        os.environ[ADDRESS_VARIABLE] = server.url
        run = run_here(db, job, ONE_BY_ONE).run
    assert run.state == ("done" if answered is None else "failed"), (job.title(), run.message)
    return run, [digest(request) for request in server.requests]


def main():
    record = {"runs": {}}
    with tempfile.TemporaryDirectory() as folder, closing(Database(Path(folder, "a.db"))) as db:
        _add_studies(db)
        judge_by_rules(study(db, "responses"))
        for name in FINISHED:
            _run(db, job := judge_job(study(db, name), MODEL))
        record["judge"] = job.name
        rename_heading(db, "renamed-heading")
        for name, make in JOBS.items():
            _run(db, make(db), answered=int(name != UNSTARTED))
        back_up(db.location, Path(folder, "b.db"))
        FIXTURE.write_bytes(gzip.compress(Path(folder, "b.db").read_bytes(), mtime=0))
        # What the release itself went on to do.
        for name, make in JOBS.items():
            run, requests = _run(db, make(db))
            record["runs"][name] = {"id": run.id, "title": run.title, "requests": requests}
    RECORD.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
