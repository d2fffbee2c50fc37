"""What the migrations work out from a study's history."""

from runpy import run_path

import pandas as pd
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

import annotate
from annotate.store.schema import MIGRATIONS
from annotate.studies.quality import practice
from tests.stats import test_fair_audit as fair
from tests.store.test_migrations import sql
from tests.studies.crowding import set_aside
from tests.studies.making import Labeller, make_study


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_waves_and_practice_items_are_found_again_from_the_history(db):
    workspace = annotate.connect(db.location)

    def items(prefix, **labels):
        ids = [f"{prefix}{number}" for number in range(3)]
        return pd.DataFrame({"id": ids, "prompt": ids, "response": "text", **labels})

    options = {"study": "s", "task": "response", "item": "id", "question": "harm"}
    workspace.add(items("pilot", h=0), human="h", **options)
    study = workspace.study("s")
    study.add_practice("training", file=items("training", harm=1))
    for prefix in ("main", "more"):
        workspace.add(items(prefix), **options)
    study.add_practice("check", "pilot1")
    query = "SELECT key, wave FROM item WHERE purpose != 'training' ORDER BY id"
    aside = "SELECT key FROM item WHERE set_aside_at IS NOT NULL"
    recorded = sql(db.location, query)
    assert [wave for _, wave in recorded] == [0] * 3 + [1] * 6

    migration = run_path(str(MIGRATIONS / "versions" / "0002_record_waves_and_practice.py"))
    with (
        db.write() as session,
        Operations.context(MigrationContext.configure(session.connection())),
    ):
        for column in ("wave", "set_aside_at"):
            session.connection().exec_driver_sql(f"ALTER TABLE item DROP COLUMN {column}")
        migration["upgrade"]()
    assert sql(db.location, query) == recorded
    assert sql(db.location, aside) == [("pilot1",)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_origins_and_second_looks_are_found_again_from_the_history(db):
    workspace, frame = annotate.connect(db.location), fair.labelled(260, people="abz")
    frame.loc[200:, ["a", "b", "z"]] = ""
    study = fair.add(workspace, frame, human=list("abz"), judge="llm")
    wrong = fair.errors_in(frame[:200])
    for number, action in enumerate(fair.ACTIONS):
        action(study, wrong[4 * number : 4 * number + 4])
    study.set_excluded("z")
    study.set_gold("r200", {"mode": "A1"})
    person = Labeller(study.opened, "simulated-annotator")
    study.assign(["r201", "r202"], to=person.name)
    study.unassign("r202")
    person.save(person.cards()[0], "A1", 1, 0)

    def record():
        origins = sql(db.location, "SELECT key, origin FROM item ORDER BY id")
        return origins, fair.audited(study), study.dataset().hindsight.teams

    before = record()
    assert [origin for _, origin in before[0][199:203]] == ["imported", "gold", "assigned", ""]
    assert before[1]["after_review"]["changed"] == 4 * 7 + 1
    migrate_again(db)
    assert record() == before


def test_practice_answers_that_an_earlier_release_counted_are_taken_out(db, monkeypatch):
    monkeypatch.setattr(practice, "_retire_answers", lambda *_: None)
    opened = make_study(db, 2)
    set_aside(opened, qualification=["r0"])
    failing = Labeller(opened, "simulated-annotator")
    failing.save(failing.cards()[0], "A4", 4, 3)
    study = annotate.connect(db.location).study(opened.name)
    study.end_practice("r0")
    assert len(study.ratings()) == 3
    migrate_again(db)
    assert study.ratings().empty


def migrate_again(db):
    migration = run_path(str(MIGRATIONS / "versions" / "0010_record_origins_and_second_looks.py"))
    with (
        db.write() as session,
        Operations.context(MigrationContext.configure(session.connection())),
    ):
        session.connection().exec_driver_sql("DROP TABLE second_look")
        for column in ("origin", "origin_at"):
            session.connection().exec_driver_sql(f"ALTER TABLE item DROP COLUMN {column}")
        migration["upgrade"]()
