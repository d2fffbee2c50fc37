"""Every release's database opens whole. `make_release_fixture` makes them."""

import gzip
import json
import sqlite3
from contextlib import closing
from importlib.metadata import version

import pytest
from sqlmodel import SQLModel, select

from annotate.doctor.database import examine
from annotate.runs.kinds import load_job
from annotate.runs.saved_models import saved_models
from annotate.store import Database
from annotate.store.tables.runs import Run
from annotate.store.upkeep.backups import back_up, restore
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.crowds.links import list_crowds
from annotate.studies.exports import export_to
from annotate.studies.exports.contents import Contents
from annotate.studies.labelling import saving
from annotate.studies.people.sign_in import actor_for, redeem
from annotate.studies.sampling import past_draws
from annotate.studies.versions import open_version
from annotate.suites.chat import talking
from tests.store.make_release_fixture import MAY_BE_EMPTY, RELEASES, ratings_of

FIXTURES = sorted(RELEASES.glob("*.gz"))


def unpacked(fixture, folder):
    path = folder / f"{fixture.stem}.db"
    path.write_bytes(gzip.decompress(fixture.read_bytes()))
    return path


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_released_database_opens_whole(fixture, database_kind, empty_location, tmp_path):
    record, location = json.loads(fixture.with_suffix(".json").read_text()), empty_location
    if fixture.stem == "0.1.0":  # It left its excluded adjudicator's decision in the gold.
        kept = [row for row in record["ratings"]["responses"] if row[3] != "adjudication"]
        record["rows"]["rating"] -= len(record["ratings"]["responses"]) - len(kept)
        record["rows"]["submission"] += 1
        record["ratings"]["responses"] = kept
    if database_kind == "sqlite":
        location = unpacked(fixture, tmp_path)
    else:
        restore(unpacked(fixture, tmp_path), location, keep_links=True)

    with closing(Database(location)) as db:
        assert back_up(location, tmp_path / "again.db").items() >= record["rows"].items()
        assert "problem" not in [finding.status for finding in examine(db, repair=False)]
        with db.read() as session:
            for mapper in SQLModel._sa_registry.mappers:
                session.exec(select(mapper.class_)).all()
            assert all(load_job(run.kind, run.parameters) for run in session.exec(select(Run)))
        studies = {name: open_study(db, COMMAND_LINE, name) for name in record["ratings"]}
        assert {name: ratings_of(study) for name, study in studies.items()} == record["ratings"]
        export_to(Contents(studies["responses"]), "gold", tmp_path / "gold.csv")
        assert ("adjudicated" in (tmp_path / "gold.csv").read_text()) == (fixture.stem != "0.1.0")
        assert past_draws(studies["sets"])
        assert list_crowds(studies["responses"])
        assert saved_models(db, COMMAND_LINE)
        if record["rows"].get("frozen_version"):
            frozen = open_version(studies["responses"], "submitted")
            assert ratings_of(frozen) == record["ratings"]["responses"]

        # An old link still opens a chat under way, and an answer left in a browser still lands.
        held = record["held"]
        returning = actor_for(db, redeem(db, held["link"])[0])
        assert talking.current(open_study(db, returning, "chats", "annotator"))["turns"][0]["reply"]
        study = open_study(db, actor_for(db, held["sign_in"]), "responses", "annotator")
        answers = {
            slot["id"]: v for slot, v in zip(held["card"]["slots"], ["A4", "4", "3"], strict=True)
        }
        late = saving.Answer(id="late", token=held["card"]["token"], sequence=1, answers=answers)
        saving.save(study, late)
        assert len(ratings_of(studies["responses"])) == len(record["ratings"]["responses"]) + 3


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_fixture_has_a_row_in_each_of_its_tables(fixture, tmp_path):
    with closing(sqlite3.connect(unpacked(fixture, tmp_path))) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {name for (name,) in names if not name.startswith(("sqlite_", "annotate_"))}
    rows = json.loads(fixture.with_suffix(".json").read_text())["rows"]
    assert {table for table, count in rows.items() if count} >= tables - MAY_BE_EMPTY


def test_this_release_has_a_fixture():
    assert version("intent-annotate") in [fixture.stem for fixture in FIXTURES]
