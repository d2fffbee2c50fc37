import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlmodel import SQLModel

from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.studies.datasets import load_dataset
from annotate.studies.erasure.erasing import erase
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.people import members as people
from annotate.studies.quality.inbox import list_messages
from annotate.studies.review.remarks import add_remark, list_remarks
from annotate.studies.submissions import ensure_rater
from tests.studies.crowding import RIGHT, Participant, crowd_link
from tests.studies.making import Labeller, make_study

NAME, ADDRESS, PARTICIPANT, NOTE = "rater-zq7", "zq8@example.org", "5f3azq9", "I live at zq0"


def all_rows(db):
    with db.read() as session:
        tables = SQLModel.metadata.sorted_tables
        return str([session.connection().execute(table.select()).all() for table in tables])


def files_holding(db, *words):
    """Read by another process: closing the file in this one would drop SQLite's locks."""
    script = (
        "import glob, sys; data = b''.join(open(p, 'rb').read() for p in glob.glob(sys.argv[1]));"
        "print('\\n'.join(w for w in sys.argv[2:] if w.encode() in data))"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", script, f"{db.path}*", *words], text=True
    )
    return found.strip().splitlines()


def two_people(db):
    study = make_study(db)
    invited = Labeller(study, NAME)
    people.invite(study, NAME, email=ADDRESS)
    people.invite(make_study(db, name="other"), NAME, email=ADDRESS)
    invited.save(invited.cards()[0], *RIGHT, note=NOTE * 1000)
    participant = Participant(study, crowd_link(study), PARTICIPANT)
    participant.label_all()
    return study, invited, participant


def test_erasure_leaves_the_labels_under_the_pseudonym_and_nothing_else(db):
    study, invited, participant = two_people(db)
    before = load_dataset(study, pseudonyms=True).ratings
    first, second = erase(study, NAME, notes=True), erase(study, PARTICIPANT)
    assert (first.pseudonym, first.studies, first.notes, first.mentions) == ("person-1", 2, 1, [])
    assert first.scrubbed
    assert second.scrubbed
    assert load_dataset(study).ratings.equals(before)
    left = all_rows(db)
    assert [w for w in (NAME, ADDRESS, PARTICIPANT, NOTE, "platform-study") if w in left] == []
    assert list_changes(study, ChangeFilter(rater="person-1"))[0].text == "Identity erased"
    for worker in (invited, participant):
        with pytest.raises(SignedOutError):
            worker.claim()


@pytest.mark.sqlite_only
def test_nothing_is_left_in_the_file_its_free_pages_or_its_log(db):
    study, *_ = two_people(db)
    words = [NAME, ADDRESS, PARTICIPANT, NOTE]
    assert files_holding(db, *words) == words
    erase(study, PARTICIPANT)
    erase(study, NAME, notes=True)
    assert files_holding(db, *words) == []


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_no_stray_copy_is_left_among_the_rows_of_a_crowd(db):
    study = make_study(db)
    names = [f"rater-{random.randbytes(random.randint(4, 40)).hex()}" for _ in range(150)]
    for name in names:
        people.invite(study, name, email=f"{name}@example.org")
    for name in names[::5]:
        assert erase(study, name).scrubbed
    assert files_holding(db, *names) == [name for name in names if name not in names[::5]]


@pytest.mark.sqlite_only
def test_free_pages_that_an_older_release_left_are_cleared_too(db):
    study, *_ = two_people(db)
    with closing(sqlite3.connect(db.path, isolation_level=None)) as older:
        older.executescript(
            f"PRAGMA user_version=0; PRAGMA secure_delete=OFF; CREATE TABLE gone (name);"
            f"INSERT INTO gone VALUES ('{PARTICIPANT * 5000}'); DROP TABLE gone"
        )
    erase(study, PARTICIPANT)
    assert files_holding(db, PARTICIPANT) == []


@pytest.mark.sqlite_only
def test_a_busy_database_is_reported_and_erasing_again_finishes(db, monkeypatch):
    monkeypatch.setattr("annotate.store.upkeep.scrub.WAIT_SECONDS", 0.05)
    study, *_ = two_people(db)
    with study.read() as session:
        people.find_rater(session, study, NAME)
        assert "Erase person-1 again" in erase(study, NAME).report()[-1]
    assert files_holding(db, NAME) == [NAME]
    assert erase(study, "person-1").scrubbed
    assert files_holding(db, NAME) == []


def test_notes_stay_unless_asked_and_a_name_in_one_is_reported(db):
    study = make_study(db)
    worker = Labeller(study, NAME)
    worker.save(worker.cards()[0], *RIGHT, note=f"Signed, {NAME.upper()}")
    assert erase(study, NAME).mentions == ["notes"]
    assert [message.author for message in list_messages(study)] == ["person-1"]
    assert erase(study, "person-1", notes=True).notes == 1


def test_a_researchers_comments_in_review_go_with_their_notes(db):
    study, place = make_study(db), ("r0", "mode", "")
    add_remark(Labeller(study, NAME, "researcher").study, place, comment=f"Signed, {NAME}")
    add_remark(study, place, comment="Another's")
    assert erase(study, NAME).mentions == ["comments in Review", "the history"]
    assert erase(study, "person-1", notes=True).notes == 1
    assert [*list_remarks(study)[place].comments.values()] == ["Another's"]
    assert NAME not in all_rows(db)


def test_an_imported_rater_can_be_erased_but_not_a_judge(db):
    study = make_study(db)
    with study.write() as session:
        for name, kind in ((ADDRESS, "human"), ("person-1", "human"), ("j", "judge")):
            ensure_rater(session, study.id, name, kind)
    assert erase(study, ADDRESS).pseudonym == "person-2"
    assert ADDRESS not in all_rows(db)
    with pytest.raises(UserError, match="not a person"):
        erase(study, "j")


def test_a_researcher_erases_nobody_from_a_study_that_they_do_not_run(db):
    study, *_ = two_people(db)
    own = Labeller(study, "lead", "researcher").study
    with pytest.raises(ForbiddenError, match="Ask the installation's owner"):
        erase(own, NAME)
    with pytest.raises(UserError, match="yourself"):
        erase(own, "lead")
    assert erase(own, PARTICIPANT).studies == 1
    assert ADDRESS in all_rows(db)
