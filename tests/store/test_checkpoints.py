"""Where SQLite's own checkpoints can race with a commit, ours are made under the write lock."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text

from annotate.store import Database, engines


@pytest.fixture
def racy(tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "CHECKPOINTS_RACE", True)
    with closing(Database(tmp_path / "annotate.db")) as db:
        with db.write() as session:
            session.exec(text("CREATE TABLE filler (bytes BLOB)"))
        yield db


def test_the_log_stays_small_though_sqlite_makes_no_checkpoint(racy):
    sizes = []
    for _ in range(40):
        with racy.write() as session:
            assert session.exec(text("PRAGMA wal_autocheckpoint")).scalar() == 0
            session.exec(text("INSERT INTO filler VALUES (randomblob(500000))"))
        sizes.append(Path(f"{racy.path}-wal").stat().st_size)
    assert max(sizes) < 6 * 2**20
    with racy.read() as session:
        assert session.exec(text("SELECT count(*) FROM filler")).scalar() == 40


def test_no_checkpoint_is_made_beside_a_writer(racy):
    with closing(sqlite3.connect(racy.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert not engines.checkpoint(racy.path, 0)
    assert engines.checkpoint(racy.path, 0)
