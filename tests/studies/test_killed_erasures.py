"""Wherever an erasure is killed, the next start leaves nothing of the person in any file."""

import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

from annotate import connect
from annotate.store import Database
from annotate.store.upkeep.frozen import zstd
from tests.studies.test_erasure import NAME, NOTE
from tests.studies.test_erasure_reach import noted

KILLED = """
import os, signal, sys
from pkgutil import resolve_name
from annotate import connect
module, name = sys.argv[3].split(":")
setattr(resolve_name(module), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
connect(sys.argv[1]).study("study").erase(sys.argv[2], notes=True)
"""
COPIES, ERASING = (f"annotate.studies.erasure.{name}" for name in ("copies", "erasing"))


def holding_them(folder, path):
    """The files, and the database's packed versions, that have the name or the note."""
    found = {str(each): each.read_bytes() for each in folder.rglob("*") if each.is_file()}
    with closing(sqlite3.connect(path)) as connection:
        for version, piece in connection.execute("SELECT version_id, data FROM frozen_piece"):
            found[f"version {version}"] = zstd.decompress(piece)
    return [name for name, data in found.items() if NAME.encode() in data or NOTE.encode() in data]


@pytest.mark.slow
@pytest.mark.parametrize(
    "at", [f"{COPIES}:forget", f"{COPIES}:remove_unpacked", f"{ERASING}:scrub"]
)
def test_a_killed_erasure_of_a_study_with_a_version(tmp_path, monkeypatch, at):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(tmp_path)
    # It stays open with its version unpacked, as in a server, so nothing else empties the log.
    with closing(Database(path := tmp_path / "study.db")) as db:
        study = noted(db)
        study.freeze("submitted")
        version = study.at("submitted")
        assert len(version.ratings())
        assert any("scratch" in name for name in holding_them(tmp_path, path))
        killed = subprocess.run([sys.executable, "-c", KILLED, path, NAME, at])
        assert killed.returncode == -signal.SIGKILL
        assert holding_them(tmp_path, path)
        workspace = connect(path)
        assert holding_them(tmp_path, path) == []
        assert len(workspace.study("study").at("submitted").ratings()) == len(study.ratings())
        workspace.close()
