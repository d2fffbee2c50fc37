"""Recovering one study, restoring a whole database, and the files that both leave."""

import json
import os
import re
import stat
from contextlib import closing

import pandas as pd
import pytest
from sqlalchemy import select
from sqlmodel import SQLModel

from annotate.api import Workspace
from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.runs.control import resume_run, start_run
from annotate.store import Database
from annotate.store.upkeep import recovering
from annotate.store.upkeep.backups import upgraded_copy
from annotate.store.upkeep.deleting import rows_of_study
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.people.sign_in import actor_for, link_for_address, redeem
from annotate.studies.series import all_rounds
from tests.live.making import judge_job, work_off
from tests.live.scripted import ScriptedServer, obey
from tests.store.make_release_fixture import fill, ratings_of
from tests.store.test_migrations import labelled, next_release, sql  # noqa: F401
from tests.store.test_releases import FIXTURES, unpacked
from tests.studies.crowding import RIGHT, Participant, crowd_link
from tests.studies.making import Labeller, make_study

OF_THE_INSTALLATION = {"person", "endpoint", "worker", "safety_copy", "erasure"}
FIRST_ID = 7_654_000
IDS_WITHOUT_A_KEY = {"chat.run_id", "chat.brief_id", "item.source_id"}
"""Recovery renumbers the first itself, and the others are text."""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_in(db, name):
    study = open_study(db, COMMAND_LINE, name)
    with db.read() as session:
        return {
            table.name: session.connection().execute(select(table).where(condition)).all()
            for table, condition in rows_of_study(study.id, name).items()
        }


def history(study):
    changes = list_changes(study, ChangeFilter())
    return [(change.by, re.sub(r"^Run \d+", "A run", change.text)) for change in changes]


def test_every_table_is_a_studys_or_is_known_not_to_be():
    tables = SQLModel.metadata.tables
    assert {table.name for table in rows_of_study(1, "")} == tables.keys() - OF_THE_INSTALLATION
    columns = [column for table in tables.values() for column in table.columns]
    bare = {str(c) for c in columns if c.name.endswith("_id") and not c.foreign_keys}
    assert bare == IDS_WITHOUT_A_KEY


@pytest.fixture
def full(tmp_path, monkeypatch):
    """A database with rows of every kind, whose ids look like no other number."""
    with monkeypatch.context() as patch:
        keyed = [t for t in SQLModel.metadata.sorted_tables if t.autoincrement_column is not None]
        for table in keyed:
            patch.setitem(table.dialect_options["sqlite"], "autoincrement", True)
        source = Database(tmp_path / "full.db")
    with closing(source):
        starts = ", ".join(f"('{table.name}', {FIRST_ID})" for table in keyed)
        sql(source.location, f"INSERT INTO sqlite_sequence VALUES {starts}")
        fill(source)
        study = Workspace(source).study("responses")
        with ScriptedServer(obey) as server:
            prompts = pd.DataFrame({"prompt": ["How do I store bleach?"]})
            made = Workspace(source).respond(prompts, server.model(), study="replies").study
            made.stress(judge := made.judge(server.model()).name)
            made.certify(judge)
        study.set_gold("r0", {"mode": "A3"})
        study.freeze("submitted")
        yield source


@pytest.mark.slow
def test_every_row_comes_back_and_no_old_id_is_left_anywhere(full, db):
    Labeller(make_study(db, name="here"), "rater-1").label_all()
    here, filled = rows_in(db, "here"), set()
    for name in Workspace(full).studies():
        Workspace(db).recover(full.location, name, keep_links=True)
        before, after = rows_in(full, name), rows_in(db, name)
        counts = {table: len(rows) + (table == "event") for table, rows in before.items()}
        assert {table: len(rows) for table, rows in after.items()} == counts
        old_id = rf"(?<![\w.]){str(FIRST_ID)[:4]}\d{{3}}(?![\w.])"
        assert [table for table, rows in after.items() if re.search(old_id, str(rows))] == []
        old, new = (open_study(each, COMMAND_LINE, name) for each in (full, db))
        assert ratings_of(new) == ratings_of(old)
        assert history(new)[1:] == history(old)
        filled |= {table for table, rows in after.items() if rows}
    assert filled == SQLModel.metadata.tables.keys() - OF_THE_INSTALLATION
    assert rows_in(db, "here") == here
    assert "problem" not in Workspace(db).doctor(calls=False).text


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_study_comes_back_from_each_releases_backup(fixture, db, tmp_path, cli):
    record, backup = (
        json.loads(fixture.with_suffix(".json").read_text()),
        unpacked(fixture, tmp_path),
    )
    before = backup.read_bytes()
    make_study(db, name="responses")
    assert "--as NEW" in cli("study", "recover", backup, "responses", ok=False).err
    assert "It holds 'responses'" in cli("study", "recover", backup, "absent", ok=False).err
    with upgraded_copy(backup) as whole:
        stored = {n: ratings_of(open_study(whole, COMMAND_LINE, n)) for n in record["ratings"]}
    assert stored["responses"]
    for name, ratings in stored.items():
        said = cli("study", "recover", backup, name, "--as", f"old-{name}")
        assert "Upgrading" not in said.err
        assert ratings_of(open_study(db, COMMAND_LINE, f"old-{name}")) == ratings
    assert backup.read_bytes() == before
    assert {run["study"] for run in Workspace(db).runs()["runs"]} == {"old-responses"}
    with pytest.raises(SignedOutError):
        redeem(db, record["held"]["link"])


def test_a_deleted_study_comes_back_and_the_work_since_stays(db):
    study, workspace = make_study(db, wanted=1), Workspace(db)
    person, link = Labeller(study, "rater-1"), crowd_link(study)
    elsewhere = Labeller(make_study(db, name="other"), "rater-1", same_as="study")
    Participant(study, link, "p1").label_all()
    backup = workspace.study("study").delete("study")["backup"]
    elsewhere.label_all()
    assert [row["study"] for row in workspace.deleted_studies()["studies"]] == ["study"]

    assert "links and sign-ins have ended" in workspace.recover(backup, "study").text
    assert workspace.deleted_studies()["studies"] == []
    back = open_study(db, COMMAND_LINE, "study")
    assert (len(ratings_of(back)), elsewhere.claim()["done"]) == (6, 3)
    with pytest.raises(ForbiddenError):
        person.claim()
    with pytest.raises(ForbiddenError, match="withdrawn"):
        Participant(back, link, "p2")
    again = Labeller(back, "rater-1")
    assert list(roles_by_study(db, again.study.actor)) == ["other", "study"]


def test_links_come_back_on_request_and_a_twin_takes_none_of_the_originals(db):
    study, workspace = make_study(db), Workspace(db)
    link = crowd_link(study)
    participant, person = Participant(study, link, "p1"), Labeller(study, "rater-1", "researcher")
    participant.save(participant.cards()[0], *RIGHT)
    workspace.recover(workspace.study("study").delete("study")["backup"], "study", keep_links=True)
    assert person.study.role == "researcher"
    workspace.recover(workspace.backup()["path"], "study", name="twin", keep_links=True)
    assert len(participant.label_all()) == 1
    assert Participant(study, link, "p2").study.name == "study"
    assert [len(workspace.study(name).ratings()) for name in ("study", "twin")] == [6, 3]


def test_a_run_that_was_under_way_is_stopped_and_resumes_in_the_recovered_study(db):
    study, workspace = make_study(db, 2), Workspace(db)
    with ScriptedServer(obey) as server:
        run = start_run(db, COMMAND_LINE, judge_job(study, server.model()))
        backup = workspace.backup()["path"]
        workspace.run(run).cancel()
        workspace.recover(backup, "study", name="twin")
        (copy,) = workspace.runs(study="twin")["runs"]
        assert copy["state"] == "cancelled"
        resume_run(db, COMMAND_LINE, copy["id"])
        work_off(db)
    assert [len(workspace.study(name).ratings()) for name in ("study", "twin")] == [0, 6]


@pytest.mark.parametrize("lost", ["study", "next"])
def test_a_recovered_round_finds_the_others(db, lost):
    workspace = Workspace(make_study(db).db)
    workspace.study("study").round("next")
    workspace.recover(workspace.study(lost).delete(lost)["backup"], lost)
    assert [each.study.name for each in all_rounds(workspace.study(lost).opened)] == [
        "study",
        "next",
    ]


def test_a_researcher_recovers_only_what_they_deleted(db):
    lead = Labeller(make_study(db, name="kept"), "lead", "researcher").study.actor
    Labeller(make_study(db, name="own"), "lead", "researcher", same_as="kept")
    Labeller(make_study(db, name="secret"), "rater-1")
    theirs = Workspace(db, lead)
    backup = theirs.study("own").delete("own")["backup"]
    Workspace(db).study("secret").delete("secret")
    assert [row["study"] for row in theirs.deleted_studies()["studies"]] == ["own"]
    with pytest.raises(ForbiddenError, match="Only the owner"):
        theirs.recover(backup, "secret")
    theirs.recover(backup, "own")
    assert theirs.studies() == ["kept", "own"]


def test_a_recovery_that_fails_halfway_leaves_no_row(db, monkeypatch):
    workspace = Workspace(db)
    Labeller(make_study(db), "rater-1").label_all()
    backup, write = workspace.study("study").delete("study")["backup"], recovering.write_rows

    def stop(connection, table, *rest):
        if table == "submission":
            raise KeyboardInterrupt
        write(connection, table, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(recovering, "write_rows", stop)
        with pytest.raises(KeyboardInterrupt):
            workspace.recover(backup, "study")
    assert sql(db.location, "SELECT id FROM study UNION SELECT id FROM person") == []
    assert workspace.recover(backup, "study")["items"] == 3


def test_a_restore_ends_every_way_in_and_says_what_to_do(db, empty_location, cli):
    study, workspace = make_study(db), Workspace(db)
    person, crowd = Labeller(study, "rater-1"), crowd_link(study)
    link = workspace.study("study").invite("rater-1", email="a@example.org").partition("=")[2]
    with ScriptedServer(obey) as server:
        start_run(db, COMMAND_LINE, judge_job(study, server.model()))
    owner = workspace.owner_link().partition("=")[2]
    said = cli("restore", workspace.backup()["path"], "--db", empty_location).out
    assert all(words in said for words in ("annotate owner", "annotate invite", "erase them again"))
    with closing(Database(empty_location)) as new:
        for way_in, token in ((redeem, link), (redeem, owner), (actor_for, person.token)):
            with pytest.raises(SignedOutError):
                way_in(new, token)
        assert [run["state"] for run in Workspace(new).runs()["runs"]] == ["cancelled"]
        by_address = actor_for(new, redeem(new, link_for_address(new, "a@example.org"))[0])
        assert roles_by_study(new, by_address) == {}
        restored = open_study(new, COMMAND_LINE, "study")
        with pytest.raises(ForbiddenError, match="withdrawn"):
            Participant(restored, crowd, "p1")
        assert Labeller(restored, "rater-1").claim()["stage"] == "consent"


def test_either_database_is_backed_up_before_it_is_migrated(labelled, next_release, tmp_path):  # noqa: F811
    version, ratings = (sql(labelled, f"SELECT * FROM {t}") for t in ("annotate_version", "rating"))
    next_release()
    Database(labelled).close()
    (backup,) = tmp_path.glob("*.version-*")
    assert sql(backup, "SELECT * FROM annotate_version") == version
    assert sorted(sql(backup, "SELECT * FROM rating")) == sorted(ratings)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_nothing_is_migrated_without_its_backup(labelled, next_release, monkeypatch):  # noqa: F811
    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    version = sql(labelled, "SELECT * FROM annotate_version")
    next_release()
    monkeypatch.setattr("annotate.store.snapshots._sync", disk_is_full)
    with pytest.raises(UserError, match=r"was not upgraded.*No space left"):
        Database(labelled)
    assert sql(labelled, "SELECT * FROM annotate_version") == version


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_a_new_database_and_all_beside_it_are_private(tmp_path, cli):
    def open_to_others():
        return [file.name for file in tmp_path.iterdir() if file.stat().st_mode & 0o077]

    usual = os.umask(0o022)
    try:
        with closing(Database("annotate.db")) as db, ScriptedServer(obey) as server:
            workspace = Workspace(make_study(db, 1).db)
            workspace.study("study").judge(server.model())
            cli("restore", workspace.study("study").delete("study")["backup"], "--db", "new.db")
            assert {"annotate.db-wal", "annotate.db-shm"} <= {f.name for f in tmp_path.iterdir()}
            assert open_to_others() == []
    finally:
        os.umask(usual)
    (tmp_path / "new.db").chmod(0o604)
    assert "Everyone on this machine can read it" in cli("doctor", "--db", "new.db").out
    cli("doctor", "--repair", "--db", "new.db")
    unpacked(FIXTURES[0].with_name("0.2.0.gz"), tmp_path).chmod(0o604)
    cli("status", "--db", "0.2.0.db")
    assert open_to_others() == []
