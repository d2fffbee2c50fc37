"""An erasure reaches others' words, the safety copies and a recovery, and outlasts a kill."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from annotate import connect
from annotate.api import Workspace
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.quality.inbox import list_messages
from tests.store.test_migrations import sql
from tests.store.test_releases import FIXTURES, unpacked
from tests.studies.crowding import RIGHT
from tests.studies.making import Labeller, make_study, response_item
from tests.studies.test_erasure import ADDRESS, NAME, NOTE, all_rows, files_holding

KILLED_AFTER_THE_COMMIT = """
import os, signal, sys
from annotate import connect
from annotate.studies.erasure import erasing
erasing.clear_unfinished = lambda db: os.kill(os.getpid(), signal.SIGKILL)
connect(sys.argv[1]).study("study").erase(sys.argv[2], notes=True)
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noted(db, study="study", **invitation):
    person = Labeller(make_study(db, name=study), NAME, **invitation)
    person.save(person.cards()[0], *RIGHT, note=NOTE)
    return Workspace(db).study(study)


def in_file(path, *words):
    data = Path(path).read_bytes()
    return [word for word in words if word.encode() in data]


def test_the_name_leaves_reasons_other_peoples_notes_and_a_files_columns(db):
    name, other = "Zqa Zqb", "Zqa Zqb II"
    about = {"checked by": name, f"note of {name}": "Fine", "topic": "Cooking"}
    study = make_study(db, [response_item(0, metadata=about), response_item(1)])
    api, colleague = Workspace(db).study("study"), Labeller(study, "rater-2")
    api.invite(name, email=ADDRESS)
    colleague.save(colleague.cards()[0], *RIGHT, note=f"As {name} told me")
    api.set_paused(name, reason=f"Zqb is away, says {ADDRESS}")
    api.withdraw(["r1"], reason=f"{name.upper()} found it cut off")
    api.set_gold("r0", {"mode": "A2"}, reason=f"{name.lower()}'s reading")
    api.remark("r0", "mode", comment=f"Ask {name}.")
    assert api.erase(name, notes=True)["mentions"] == []
    assert "zq" not in all_rows(db).lower()
    texts = "\n".join(change.text for change in list_changes(study, ChangeFilter()))
    assert "Paused. Reason: person-2 is away, says person-2" in texts
    assert [message.note for message in list_messages(study)] == ["As person-2 told me"]
    assert "Cooking" in all_rows(db)

    for each in (name, other, "Will"):
        api.invite(each)
    api.set_paused(other, reason=f"{other} will ask {name} and Will")
    api.erase(name)
    api.erase("Will")
    (paused,) = [
        c.text for c in list_changes(study, ChangeFilter(rater=other)) if "Paused" in c.text
    ]
    assert paused == f"Paused. Reason: {other} will ask person-3 and person-5"


def test_an_imported_rater_is_erased_from_the_rounds_and_twins_that_copied_them(db):
    row = {
        "id": "r0",
        "prompt": "P",
        "response": "R",
        "rater": NAME,
        "question": "mode",
        "value": "A1",
    }
    workspace = Workspace(db)
    workspace.add(pd.DataFrame([row]), "study", task="response")
    workspace.study("study").round("next", keep_ratings=True)
    workspace.recover(workspace.backup()["path"], "study", name="twin")
    assert workspace.study("next").erase(NAME)["studies"] == 3
    assert NAME not in all_rows(db)


def test_the_safety_copies_lose_the_person_and_keep_their_namesake(db, tmp_path):
    study, gone = noted(db), noted(db, "gone", same_as="study")
    study.set_paused(NAME, reason=f"{NAME} is away")
    (tmp_path / "elsewhere").mkdir()
    own = Workspace(db).backup()["path"]
    first = gone.delete("gone", backup=tmp_path / "elsewhere" / "named.db")["backup"]
    namesake = Labeller(make_study(db, name="theirs"), NAME)
    namesake.save(namesake.cards()[0], *RIGHT, note="The namesake's")
    second = Workspace(db).study("theirs").delete("theirs")["backup"]

    erased = study.erase(NAME, notes=True)
    assert (sorted(erased["copies"]), erased["scrubbed"]) == (sorted([first, second]), True)
    assert in_file(first, NAME, NOTE) == []
    assert in_file(second, NAME, NOTE, "The namesake's") == [NAME, "The namesake's"]
    assert in_file(own, NAME, NOTE) == [NAME, NOTE]
    assert "erased after the backup was made" in Workspace(db).recover(own, "gone").text
    assert [word for word in (NAME, NOTE) if word in all_rows(db)] == []
    Workspace(db).recover(second, "theirs")
    assert Workspace(db).study("theirs").people()["people"][0]["name"] == NAME


@pytest.mark.sqlite_only
@pytest.mark.parametrize("fixture", FIXTURES[:-1], ids=lambda path: path.stem)
def test_an_earlier_releases_copies_are_reached_and_stay_that_releases(fixture, tmp_path):
    path, words = unpacked(fixture, tmp_path), ("rater-1", "first reading")
    shutil.copy(path, tmp_path / "before-deleting-old-20260101-000000.db")
    version = sql(path, "SELECT * FROM annotate_version")
    with connect(path) as workspace:
        workspace.study("chats").delete("chats")
        erased = workspace.study("responses").erase("rater-1", notes=True)
    assert len(erased["copies"]) == 3
    assert [in_file(file, *words) for file in tmp_path.iterdir()] == [[]] * 4
    (copy,) = tmp_path.glob("*.version-*")
    assert sql(copy, "SELECT * FROM annotate_version") == version
    assert sql(copy, "SELECT count(*) FROM rating") > [(0,)]


def test_a_copy_that_cannot_be_rewritten_is_named(db, tmp_path, cli):
    noted(db)
    backup = Workspace(db).study(make_study(db, name="gone").name).delete("gone")["backup"]
    Path(backup).write_text("Not a database any more. " * 50)
    said = cli("erase", NAME, "--study", "study", "--yes", ok=False).out
    assert f"could not be rewritten: {backup}" in said
    assert NAME not in all_rows(db)


@pytest.mark.slow
@pytest.mark.parametrize("then", ["status", "erase"])
def test_a_killed_erasure_is_finished_at_the_next_start(db, cli, then):
    noted(db)
    backup = Workspace(db).study(make_study(db, name="gone").name).delete("gone")["backup"]
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THE_COMMIT, db.location, NAME])
    assert killed.returncode == -signal.SIGKILL
    assert in_file(backup, NAME, NOTE) == [NAME, NOTE]
    assert not db.path or files_holding(db, NAME, NOTE) == [NAME, NOTE]

    again = ("erase", NAME, "--study", "study", "--notes", "--yes")
    assert "Finished the interrupted erasure" in cli(*(again if then == "erase" else [then])).err
    assert in_file(backup, NAME, NOTE) == []
    assert not db.path or files_holding(db, NAME, NOTE) == []
    said = cli(*again, ok=False).err
    assert "that is complete" in said
    assert "Finished" not in said
