import json

import pytest

from annotate.doctor import installation
from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from tests.live.scripted import Fail, ScriptedServer, obey
from tests.store.test_migrations import sql
from tests.studies.making import Labeller, make_study


def problems(cli, *options, ok=False):
    checks = json.loads(cli("doctor", "--json", *options, ok=ok).out)["checks"]
    return " ".join(check["text"] for check in checks if check["status"] == "problem")


def test_a_new_installation_is_well_and_stays_without_a_database(cli, tmp_path):
    assert "There is none at" in cli("doctor").out
    assert not list(tmp_path.iterdir())


def test_a_wrong_count_is_found_and_repaired(db, cli):
    Labeller(make_study(db, 2), "rater-1").label_all()
    assert not problems(cli, ok=True)
    sql(db.location, "UPDATE item SET answers = 2, open = false WHERE key = 'r0'")
    assert "off: 1" in problems(cli)
    cli("doctor", "--repair")
    assert sql(db.location, "SELECT DISTINCT answers, open FROM item") == [(1, True)]


def test_a_lost_column_is_found(db, cli):
    sql(db.location, "ALTER TABLE submission DROP COLUMN note")
    assert "`submission` lacks note" in problems(cli)


@pytest.mark.sqlite_only
def test_orphans_and_a_damaged_file_are_found(db, cli):
    Labeller(make_study(db, 2), "rater-1").label_all()
    db.close()
    sql(db.location, "DELETE FROM item")
    assert "`item` that is gone" in problems(cli)
    whole = db.path.read_bytes()
    db.path.write_bytes(whole[:-8192] + bytes(8192))
    assert "damaged" in problems(cli)


def test_an_old_package_and_a_missing_file_are_named(cli, monkeypatch, tmp_path):
    real = installation.metadata.version
    versions = {"litellm": "1.82.7"}
    monkeypatch.setattr(installation.metadata, "version", lambda n: versions.get(n) or real(n))
    monkeypatch.setitem(installation.SHIPPED, "the demo data", (tmp_path, "*.json"))
    found = problems(cli)
    assert "1.82.7 is installed" in found
    assert "Missing: the demo data" in found


@pytest.mark.sqlite_only
@pytest.mark.slow
def test_each_saved_model_is_called_unless_told_not_to(db, cli):
    def reply(request):
        return obey(request) if request.body["model"] == "good" else Fail(401)

    with ScriptedServer(reply) as server:
        for name in ("good", "locked"):
            save_model(db, COMMAND_LINE, name, server.model(name))
        assert not problems(cli, "--no-calls", ok=True)
        assert not server.requests
        said = cli("doctor", ok=False).out
    assert "ok      Models: good works" in said
    assert "problem Models: locked" in said
