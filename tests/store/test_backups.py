import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from annotate.doctor.database import examine
from annotate.errors import UserError
from annotate.store import Database
from annotate.store.upkeep import backups
from annotate.store.upkeep.backups import back_up, restore
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.people.sign_in import owner_link
from tests.store.test_releases import FIXTURES, unpacked
from tests.studies.making import Labeller, make_study


def every_row(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        # By name, since a migration adds its columns last.
        connection.row_factory = lambda cursor, row: sorted(
            zip(cursor.description, row, strict=True)
        )
        return {
            name: sorted(connection.execute(f'SELECT * FROM "{name}"'), key=repr)
            for (name,) in tables
        }


def test_every_row_comes_back_from_a_restore_and_a_backup(empty_location, tmp_path, cli):
    original = unpacked(FIXTURES[-1], tmp_path)
    Database(original).close()
    with closing(Database(empty_location)) as served:
        owner_link(served)  # as `serve` does, which leaves it empty enough

    assert (
        "Restored 3 studies" in cli("restore", original, "--keep-links", "--db", empty_location).out
    )
    path = tmp_path / cli("backup", "--db", empty_location).out.strip()

    assert every_row(path) == every_row(original)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert [file.name for file in tmp_path.glob("*annotate-*")] == [path.name]


def test_work_goes_on_after_a_move_from_sqlite(empty_location, tmp_path):
    with (
        closing(Database(tmp_path / "laptop.db")) as laptop,
        closing(Database(empty_location)) as db,
    ):
        person = Labeller(make_study(laptop, 2), "rater-1")
        first, second = person.cards()
        person.save(first, "A1", 1, 0)
        restore(laptop.path, empty_location, keep_links=True)  # its last labels are in the log

        person.db = db
        person.save(second, "A2", 2, 0)
        assert person.claim()["done"] == 2
        assert len(Labeller(open_study(db, COMMAND_LINE, "study"), "rater-2").label_all()) == 2
        assert len(Labeller(make_study(db, 1, name="new"), "rater-3").label_all()) == 1


def test_a_backup_taken_while_people_label_is_one_moment(db, tmp_path):
    study = make_study(db, 30, wanted=3)
    people = [Labeller(study, f"rater-{n}") for n in range(3)]
    copies = []
    with ThreadPoolExecutor(3) as pool:
        work = [pool.submit(person.label_all) for person in people]
        while not all(each.done() for each in work):
            copies.append(back_up(db.location, tmp_path / f"copy-{len(copies)}.db"))
    assert [len(each.result()) for each in work] == [30] * 3
    assert copies
    assert all(rows["rating"] == 3 * rows["submission"] for rows in copies)
    with closing(Database(tmp_path / f"copy-{len(copies) // 2}.db")) as copy:
        assert "problem" not in [finding.status for finding in examine(copy, repair=False)]


def test_nothing_is_ever_overwritten(db, tmp_path):
    make_study(db, 1)
    back_up(db.location, tmp_path / "copy.db")
    make_study(db, 1, name="later")
    with pytest.raises(UserError, match="never replaces"):
        back_up(db.location, tmp_path / "copy.db")
    with pytest.raises(UserError, match="never overwrites"):
        restore(tmp_path / "copy.db", db.location)
    assert open_study(db, COMMAND_LINE, "later")
    assert len(every_row(tmp_path / "copy.db")["study"]) == 1

    (tmp_path / "moved.db-wal").write_bytes(b"the last labels")
    with pytest.raises(UserError, match="last labels"):
        restore(tmp_path / "copy.db", tmp_path / "moved.db")


def test_a_restore_that_fails_halfway_leaves_no_rows(empty_location, tmp_path, monkeypatch):
    def copy_some(source, target, tables):
        copy_rows(source, target, tables[:-3])
        raise KeyboardInterrupt

    copy_rows, original = backups.copy_rows, unpacked(FIXTURES[-1], tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(backups, "copy_rows", copy_some)
        with pytest.raises(KeyboardInterrupt):
            restore(original, empty_location)
    assert restore(original, empty_location)["study"] == 3


@pytest.mark.sqlite_only
def test_a_bad_backup_or_a_bad_place_is_named(db, tmp_path, cli):
    make_study(db, 50)
    back_up(db.location, tmp_path / "whole.db")
    whole = (tmp_path / "whole.db").read_bytes()
    for data, words in [
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-8192] + bytes(8192), "damaged"),
        (b"item,rater,value\n" * 100, "is no database"),
        (b"", "is empty"),
    ]:
        (tmp_path / "bad.db").write_bytes(data)
        assert words in cli("restore", "bad.db", "--db", "new.db", ok=False).err
    assert "no backup at" in cli("restore", "absent.db", "--db", "new.db", ok=False).err
    assert "nowhere/copy.db was not written" in cli("backup", "nowhere/copy.db", ok=False).err
    assert not list(tmp_path.glob("new.db*"))
