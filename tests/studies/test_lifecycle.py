"""Renaming, archiving and deleting a study."""

from contextlib import closing

import pytest
from sqlalchemy import func, select
from sqlmodel import SQLModel

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.runs.control import cancel_run, resume_run, start_run
from annotate.store import Database
from annotate.store.upkeep import deleting
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.labelling.desk import desk_id, study_of_desk
from annotate.studies.labelling.stages import accept
from tests.live.making import done, judge_job, work_off
from tests.live.scripted import ScriptedServer, obey
from tests.store.make_release_fixture import fill, ratings_of
from tests.studies.crowding import Participant, crowd_link
from tests.studies.making import Labeller, make_study


def rows(db):
    with db.read() as session:
        return {
            name: session.connection().scalar(select(func.count()).select_from(table))
            for name, table in SQLModel.metadata.tables.items()
        }


def test_open_tabs_and_stopped_runs_follow_a_new_name(db):
    study = make_study(db, 2, name="old")
    tab = Labeller(study, "rater").study
    api = Workspace(db).study("old")
    with ScriptedServer(obey) as server:
        job = judge_job(study, server.model())
        run = start_run(db, COMMAND_LINE, job)
        with pytest.raises(UserError, match=f"while run {run} works on it"):
            api.rename("new")
        cancel_run(db, COMMAND_LINE, run)
        api.rename("new", reason="Clearer")
        make_study(db, 1, name="old")
        assert done(db, job).id != run
        resume_run(db, COMMAND_LINE, run)
        work_off(db)
    assert api.ratings()["item"].nunique() == 2
    assert Workspace(db).study("old").ratings()["item"].nunique() == 1
    assert study_of_desk(db, tab.actor, "old", desk_id(tab), "label").name == "new"
    with pytest.raises(ForbiddenError):
        study_of_desk(db, tab.actor, "old", desk_id(tab), "adjudicate")
    with pytest.raises(UserError, match="already a study called 'old'"):
        api.rename("old")
    texts = [change.text for change in list_changes(api.opened, ChangeFilter())]
    assert "Renamed from old to new. Reason: Clearer" in texts


def test_an_archived_study_hands_out_nothing_and_loses_nothing(db):
    study = make_study(db, 2, wanted=1)
    person, link, api = Labeller(study, "rater"), crowd_link(study), Workspace(db).study("study")
    accept(person.study, consent=True)
    card = person.cards()[0]
    api.archive()
    person.save(card, "A1", 1, 0)
    assert (person.claim()["stage"], api.gold()["item"].nunique()) == ("paused", 1)
    with pytest.raises(ForbiddenError, match="closed to new participants"):
        Participant(study, link, "newcomer")
    api.unarchive()
    assert len(person.cards()) == 1


def test_deleting_needs_the_name_and_a_backup(db, tmp_path):
    study = make_study(db)
    api = Workspace(db).study("study")
    with pytest.raises(UserError, match="type its name"):
        api.delete("Study")
    with pytest.raises(UserError, match="was not written"):
        api.delete("study", backup=tmp_path / "absent" / "copy.db")
    theirs = Workspace(db, Labeller(study, "lead", "researcher").study.actor).study("study")
    with pytest.raises(ForbiddenError, match="Only the owner"):
        theirs.delete("study", backup=tmp_path)
    assert len(api.items()) == 3


@pytest.mark.slow
def test_deleting_empties_every_table_of_the_study_and_of_no_other(db, tmp_path, monkeypatch):
    monkeypatch.setattr(deleting, "FEW_ROWS", 2)
    stored, workspace = fill(db)["ratings"], Workspace(db)
    workspace.study("responses").set_gold("r0", {"mode": "A3"})  # after a judge has answered it
    judged = workspace.study("responses").ratings().query("kind == 'judge'")["rater"]
    workspace.study("responses").certify(judged.mode()[0])
    workspace.study("responses").freeze("submitted")
    stored["responses"] = ratings_of(workspace.study("responses").opened)
    assert {name for name, count in rows(db).items() if not count} <= {"safety_copy", "erasure"}
    backup = workspace.study("responses").delete("responses", backup=tmp_path)["backup"]
    assert ratings_of(open_study(db, COMMAND_LINE, "chats")) == stored["chats"]
    assert rows(db)["chat"] == 1
    with closing(Database(backup)) as copy:
        assert ratings_of(open_study(copy, COMMAND_LINE, "responses")) == stored["responses"]
    for name in workspace.studies():
        workspace.study(name).delete(name, backup=tmp_path)
    # What is left is the installation's: the owner, their link, a model and a worker.
    left = {name: count for name, count in rows(db).items() if count}
    assert left == {"person": 1, "credential": 1, "endpoint": 1, "worker": 1, "safety_copy": 3}


def test_a_judge_saves_into_the_study_that_now_has_the_name(db, tmp_path):
    with ScriptedServer(obey) as server:
        for other in ("first", "second"):
            make_study(db, 1, name=other)
            done(db, judge_job(make_study(db, 2), server.model()))
            api = Workspace(db).study("study")
            assert api.ratings()["item"].nunique() == 2
            api.delete("study", backup=tmp_path / f"{other}.db")
