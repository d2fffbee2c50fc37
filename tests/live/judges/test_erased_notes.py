"""A tuning run neither sends nor keeps a note that was erased after it was planned."""

import pytest
from sqlmodel import select

from annotate.api import Workspace
from annotate.runs.execution import Execution
from annotate.store.tables.runs import Run
from annotate.studies.review.remarks import add_remark
from tests.live.judges.test_improve import ITEMS, Obedient, judged
from tests.live.making import work_off
from tests.studies.making import Labeller


@pytest.mark.slow
@pytest.mark.parametrize("state", ["queued", "stopped", "under way"])
def test_an_erased_note_reaches_no_model_and_stays_in_no_run(workspace, serve, state):
    server, db = serve(Obedient()), workspace.db
    study, first = judged(workspace, server)
    leaver = Workspace(db, Labeller(study.opened, "leaver", "researcher").study.actor)
    for number in range(1, ITEMS, 2):
        author, word = (leaver, "PRIVATE") if number % 4 == 1 else (workspace, "Standing")
        place = (f"r{number}", "mode", "")
        add_remark(author.study("study").opened, place, comment=f"{word} reason.")
    run = study.improve(first, wait=False)
    assert "PRIVATE" in str(run.status.run.parameters)
    worker = Execution(db, run.status.run)
    if state == "stopped":
        run.cancel()

    study.erase("leaver", notes=True)
    if state == "stopped":
        run.resume(wait=False)
    if state == "under way":
        # It holds the job as it was before the erasure, through every stage.
        job = worker._job
        while (row := run.status.run).state != "done":
            worker = Execution(db, row)
            worker._job = job
            worker.drive(0)
    work_off(db)

    sent = "\n".join(request.text for request in server.requests)
    assert ("Standing reason." in sent, "PRIVATE" in sent, bool(run.name)) == (True, False, True)
    with db.read() as session:
        assert "PRIVATE" not in str(session.exec(select(Run.parameters)).all())
