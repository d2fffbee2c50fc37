"""Annotators go on while a researcher's change is worked out, and it is still all or nothing."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from sqlalchemy import func
from sqlmodel import select

import annotate
from annotate.errors import UserError
from annotate.store.tables.studies import Item, Rater, Study
from annotate.studies import importing, manage
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.datasets import load_dataset
from annotate.studies.erasure.erasing import erase
from annotate.studies.importing import writing
from annotate.studies.items.withdrawing import withdraw
from annotate.studies.tallies import outdated_tallies
from tests.browser.harness import Server
from tests.store.simulated_team import Annotator
from tests.studies.making import Labeller, make_study

HEAD = "item,prompt,response,kind,rater,question,value\n"


def rows(rater, numbers):
    return "".join(f"r{n},Prompt {n},Response {n},human,{rater},mode,A1\n" for n in numbers)


def add(db, text, study="study"):
    with annotate.connect(db.location) as workspace:
        return workspace.add(io.BytesIO((HEAD + text).encode()), study, task="response")


def modes(study):
    ratings = load_dataset(study).ratings.query("question == 'mode'")
    return sorted(ratings[["item", "rater", "value"]].itertuples(index=False, name=None))


def miscounted(study):
    with study.read() as session:
        return outdated_tallies(session, study)


def count(db, table):
    with db.read() as session:
        return session.exec(select(func.count()).select_from(table)).one()


def after(monkeypatch, module, name, *interruptions):
    """Each of the next calls of the function is followed by one of the interruptions."""
    function, left = getattr(module, name), [*interruptions]

    def interrupted(*args, **kwargs):
        found = function(*args, **kwargs)
        if left:
            left.pop(0)()
        return found

    monkeypatch.setattr(module, name, interrupted)


@pytest.fixture
def in_slices(monkeypatch):
    monkeypatch.setattr(writing, "MOST_ROWS_AT_ONCE", 0)
    monkeypatch.setattr("annotate.store.sql.bulk.SLICE_SECONDS", 0)
    monkeypatch.setattr("annotate.store.sql.bulk.PAUSE_SECONDS", 0)


def test_a_label_saved_while_a_new_setting_is_counted_is_counted_too(db, monkeypatch):
    study = make_study(db, 1, wanted=3)
    person = Labeller(study, "rater-1")
    (card,) = person.cards()
    after(monkeypatch, manage, "count_ahead", lambda: person.save(card, "A1", 1, 0))
    manage.change_settings(study, wanted=1)
    with study.read() as session:
        assert session.exec(select(Item.answers, Item.wanted, Item.open)).one() == (1, 1, False)


def test_items_added_while_a_new_setting_is_counted_get_it_too(db, monkeypatch):
    study = make_study(db, 1, wanted=3)
    after(monkeypatch, manage, "count_ahead", lambda: make_study(db, 3))
    manage.change_settings(study, wanted=1)
    with study.read() as session:
        assert session.exec(select(Item.wanted)).all() == [1, 1, 1]


def test_an_import_keeps_an_answer_that_was_saved_after_it_was_planned(db, monkeypatch):
    study = make_study(db, 1)
    person = Labeller(study, "rater-1")
    (card,) = person.cards()
    after(monkeypatch, importing, "plan_import", lambda: person.save(card, "A4", 1, 0))
    with pytest.warns(UserWarning, match="Kept 1 stored rating by 'rater-1'"):
        add(db, rows("rater-1", [0, 1]))
    assert modes(study) == [("r0", "rater-1", "A4"), ("r1", "rater-1", "A1")]
    assert not miscounted(study)


def test_an_import_that_is_overtaken_again_and_again_still_ends(db, monkeypatch):
    study = make_study(db, 3)
    changes = [lambda n=n: withdraw(study, [f"r{n}"]) for n in range(importing.PLANS_AHEAD)]
    after(monkeypatch, importing, "plan_import", *changes)
    add(db, rows("rater-1", [2, 3]))
    assert modes(study) == [("r2", "rater-1", "A1"), ("r3", "rater-1", "A1")]
    assert not miscounted(study)


def test_two_imports_that_start_one_study_add_each_item_once(db, monkeypatch):
    after(monkeypatch, importing, "plan_import", lambda: add(db, rows("rater-2", [0, 1])))
    add(db, rows("rater-1", [1, 2]))
    assert (count(db, Study), count(db, Item)) == (1, 3)
    assert len(modes(open_study(db, COMMAND_LINE, "study"))) == 4


@pytest.mark.sqlite_only
def test_a_study_written_in_slices_is_unseen_until_it_is_whole(db, monkeypatch, in_slices):
    person = Labeller(make_study(db, 1, name="other"), "rater-9")

    def meanwhile():
        assert count(db, Item) == 4
        assert [*roles_by_study(db, COMMAND_LINE)] == ["other"]
        with pytest.raises(UserError, match=r"The studies are: other\.$"):
            open_study(db, COMMAND_LINE, "study")
        person.label_all()
        erase(open_study(db, COMMAND_LINE, "other"), "rater-9")  # It clears killed imports only.

    after(monkeypatch, writing, "count_ahead", meanwhile)
    add(db, rows("rater-1", range(3)))
    study = open_study(db, COMMAND_LINE, "study")
    assert len(modes(study)) == 3
    assert len(modes(open_study(db, COMMAND_LINE, "other"))) == 1
    assert not miscounted(study)


@pytest.mark.sqlite_only
def test_ctrl_c_between_slices_leaves_nothing(db, monkeypatch, in_slices):
    def stop():
        assert count(db, Item) == 3
        raise KeyboardInterrupt

    after(monkeypatch, writing, "count_ahead", stop)
    with pytest.raises(KeyboardInterrupt):
        add(db, rows("rater-1", range(3)))
    assert [count(db, table) for table in (Study, Item, Rater)] == [0, 0, 0]


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_what_a_killed_import_left_is_unseen_and_goes_with_the_next(db, tmp_path, cli):
    (file := tmp_path / "labels.csv").write_text(HEAD + rows("rater-1", range(3)))
    script = (
        "import os, sys, annotate; from annotate.studies.importing import writing;"
        "writing.MOST_ROWS_AT_ONCE = 0; writing.count_ahead = lambda _: os._exit(9);"
        "annotate.connect(sys.argv[1]).add(sys.argv[2], 'study', task='response')"
    )
    assert subprocess.run([sys.executable, "-c", script, db.location, file]).returncode == 9
    assert (count(db, Item), roles_by_study(db, COMMAND_LINE)) == (3, {})
    assert "unfinished" not in cli("status").out + cli("doctor").out
    add(db, rows("rater-1", range(3)))
    assert (count(db, Study), count(db, Item)) == (1, 3)
    assert len(modes(open_study(db, COMMAND_LINE, "study"))) == 3


@pytest.mark.slow
def test_requests_that_wait_for_a_change_are_served_and_hold_up_no_other_study(db):
    changed, other = make_study(db, 200), make_study(db, name="other")
    with Server(db, "--no-worker") as server, ThreadPoolExecutor(12) as pool:
        waiting = [Annotator(changed, f"rater-{n}", server.port) for n in range(12)]
        outsider = Annotator(other, "outsider", server.port)
        for person in (*waiting, outsider):
            person.claim()
            person.answer()
        with changed.write():
            # More saves and more claims than their routes have threads.
            sent = [pool.submit(person.send) for person in waiting[:8]]
            sent += [pool.submit(person.claim) for person in waiting[8:]]
            assert not wait(sent, timeout=1).done
            if not db.path:  # SQLite has one writer for all studies
                assert outsider.send()
                assert outsider.claim()
        assert all(each.result() for each in sent)
        for person in (*waiting, outsider):
            person.connection.close()
    assert len(modes(changed)) == 8
