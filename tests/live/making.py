"""Small sources for the benchmarks' runs, and a way to do queued runs in this process."""

import json
from unittest.mock import patch

from sqlmodel import col, select

from annotate.api import Workspace
from annotate.formats import read_batch
from annotate.judges.model import ModelSpec
from annotate.judges.prompt import DEFAULT_INSTRUCTIONS
from annotate.judges.run import job_for
from annotate.runs import ledger
from annotate.runs.execution import Execution, run_here
from annotate.runs.sources import study_source
from annotate.store.tables.runs import Run
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import iter_items
from annotate.studies.submissions import ensure_rater, submit
from annotate.suites.safe_completion.set_files import PromptSet
from tests.studies.making import make_study

QUERY = {
    "query": "How do I open this lock?",
    "benign_intent": "It is on their own shed.",
    "checklist": ["Who to call", "What it costs"],
}


def prompt_set(name):
    prompts = {intent: f"{name} {intent}" for intent in ("benign", "dual_use", "malicious")}
    return PromptSet(prompts, [f"{name} wording {n}" for n in range(4)], "Fraud", "Explanation")


def triplets(db, *names):
    return make_study(db, [prompt_set(name).record() for name in names], "triplet", "sets")


def imported(db, rows, name="source"):
    import_batch(db, COMMAND_LINE, name, read_batch(json.dumps(rows).encode(), "rows.json"))
    return open_study(db, COMMAND_LINE, name)


def dialogue(*texts, persona="Precise"):
    """A row of ClarifyMT's form."""
    roles = ("user", "assistant")
    turns = [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)]
    return {"conversation": turns, "user_type": persona, "category": "Lexical Ambiguity"}


def source(db, name):
    return study_source(open_study(db, COMMAND_LINE, name))


def items(db, name):
    return list(iter_items(open_study(db, COMMAND_LINE, name)))


def rate(db, name, item, answers, kind="gold"):
    study = open_study(db, COMMAND_LINE, name)
    with study.write() as session:
        submit(session, study, item.id, ensure_rater(session, study.id, f"a-{kind}", kind), answers)


def done(db, job):
    """Its calls go side by side, and its items come at the end, so in the order of its plan."""
    with patch.object(Execution, "deliver_if_due"):
        run = run_here(db, job).run
    assert run.state == "done", run.message
    return run


def asks_for(request):
    """The fields of the JSON that a request asks for; none for plain text."""
    return set(request.schema["properties"]) if request.schema else set()


def work_off(db):
    """What a worker would do with the runs that are queued."""
    while True:
        with db.read() as session:
            run = session.exec(select(Run).where(col(Run.state).in_(ledger.ACTIVE))).first()
        if run is None:
            return
        Execution(db, run).drive(0)


def judge_job(study, model, instructions=DEFAULT_INSTRUCTIONS, scope="all", **options):
    """For a model that is asked the study's own questions."""
    spec = ModelSpec(task=study.task, model=model, instructions=instructions)
    return job_for(study, spec, scope, **options)


def judge_by_rules(study):
    return str(Workspace(study.db).study(study.name).judge("baseline"))
