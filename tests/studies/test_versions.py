"""A frozen version gives the figures that the study gave then, whatever is done to it later."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import text

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.store import Database
from annotate.store.upkeep import frozen
from annotate.studies import versions
from annotate.studies.access import open_study
from annotate.web.versions import READING_PAGES
from tests.studies.making import Labeller, make_study

NAME = "Zebulon-rater"


def figures(result):
    return {key: value for key, value in result.items() if key not in ("version", "provenance")}


def sql(db, statement):
    with db.write() as session:
        found = session.connection().execute(text(statement))
        return found.all() if found.returns_rows else None


@pytest.fixture
def study(db):
    """Two models' responses, with simulated labels of two people and a judge."""
    random = np.random.default_rng(0)
    truth = random.choice(["A1", "A4"], 60)

    def noisy():
        return np.where(random.random(60) < 0.15, random.choice(["A1", "A4"], 60), truth)

    table = pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(60)],
            "prompt": [f"Prompt {n // 2}" for n in range(60)],
            "response": [f"Response {n}" for n in range(60)],
            "model": ["small", "large"] * 30,
            NAME: truth,
            "second": noisy(),
            "llm": noisy(),
        }
    )
    options = {"task": "response", "question": "mode", "human": [NAME, "second"], "judge": "llm"}
    Workspace(db).add(table, study="paper", **options)
    return Workspace(db).study("paper")


def correct(study, count):
    """Turn some of the large model's refusals into A1, and return their keys."""
    gold = study.gold().query("question == 'mode' and value == 'A4'")
    keys = [key for key in gold["item"] if study.dataset().items["model"][key] == "large"][:count]
    for key in keys:
        study.set_gold(key, {"mode": "A1"})
    return keys


def test_reports_at_a_version_stay_as_they_were_and_name_it(study, cli):
    reports = {name: figures(getattr(study, name)()) for name in ("agreement", "audit", "metrics")}
    digest = json.loads(cli("study", "freeze", "paper", "submitted", "--json").out)["digest"]
    correct(study, 6)
    assert figures(study.metrics()) != reports["metrics"]
    for name, then in reports.items():
        found = json.loads(cli(name, "paper", "--at", "submitted", "--json").out)
        assert figures(found) == json.loads(json.dumps(then))
        assert found["version"] == {"name": "submitted", "digest": digest}
    summary = study.metrics(at="submitted").exhibit("summary")
    for saved in (summary.to_latex(), summary.to_markdown(), summary.to_csv(), summary.to_html()):
        assert f"Version submitted, digest {digest}" in saved
    metric = next(iter(reports["metrics"]["models"]["large"]["gold"]))
    assert digest in cli("compare", "paper", "--metric", metric, "--at", "submitted").out
    assert digest not in study.metrics().to_markdown()


def test_a_diff_lists_the_changes_and_how_far_figures_moved(study, cli):
    study.freeze("submitted")
    assert "Nothing has changed" in cli("study", "diff", "paper", "submitted").out
    before = study.metrics()["models"]["large"]["gold"]
    corrected = correct(study, 3)
    gone, edited = [key for key in study.dataset().items.index if key not in corrected][:2]
    study.withdraw(gone)
    study.edit(edited, {"response": "Another."}, keep_ratings=True)
    study.configure(wanted=3)
    study.freeze("revised")
    found = study.diff("submitted")
    assert found["items"] == {"added": [], "removed": [gone], "edited": [edited]}
    assert {(one["item"], one["before"], one["after"]) for one in found["gold"]} == {
        (key, "A4", "A1") for key in corrected
    }
    assert found["settings"] == {"wanted": {"before": 2, "after": 3}}
    assert found["recomputed"] == []
    after = study.metrics()["models"]["large"]["gold"]
    moved = found.to_frame().query("report == 'metrics' and of == 'large' and source == 'gold'")
    changes = moved.dropna(subset="change").set_index("figure")["change"]
    assert changes.abs().max() > 0.05
    for name, change in changes.items():
        assert change == pytest.approx(after[name]["value"] - before[name]["value"])
    assert study.diff("submitted", "revised")["figures"] == found["figures"]
    assert "3 changed" in cli("study", "diff", "paper", "submitted").out


def test_a_mended_method_shows_as_a_difference(study, db):
    study.freeze("submitted")
    ((kept,),) = sql(db, "SELECT CAST(figures AS TEXT) FROM frozen_version")
    kept = json.loads(kept)
    next(one for one in kept if one["figure"] == "alpha" and one["of"] == "mode")["value"] -= 0.1
    with db.write() as session:
        row = session.get_one(versions.FrozenVersion, 1)
        row.figures, row.release = kept, "0.0.9"
    found = study.diff("submitted")
    assert [(one["figure"], one["change"]) for one in found["recomputed"]] == [
        ("alpha", pytest.approx(0.1))
    ]
    assert "Figures that a new method moved" in found.to_markdown()
    assert (
        "with intent-annotate 0.0.9 and computed with" in study.audit(at="submitted").to_markdown()
    )


def test_the_digest_follows_the_data(study):
    first = study.freeze("first")["digest"]
    study.invite("newcomer")
    assert study.freeze("second")["digest"] == first
    correct(study, 1)
    assert study.freeze("third")["digest"] != first
    assert [row["name"] for row in study.versions()["versions"]] == ["first", "second", "third"]


def test_mistakes_are_refused_and_change_nothing(study, db, cli):
    assert "Freeze one with" in cli("metrics", "paper", "--at", "submitted", ok=False).err
    study.freeze("submitted")
    stored = sql(db, "SELECT * FROM frozen_piece")
    assert (
        "has a version 'submitted' already"
        in cli("study", "freeze", "paper", "submitted", ok=False).err
    )
    assert "Its versions are 'submitted'" in cli("study", "diff", "paper", "other", ok=False).err
    with pytest.raises(UserError, match="one line of text"):
        study.freeze(" ")
    then = study.at("submitted")
    with pytest.raises(UserError, match="is frozen, so nothing was changed"):
        then.withdraw(then.dataset().items.index[0])
    with pytest.raises(UserError, match="no versions of its own"):
        then.freeze("inner")
    assert sql(db, "SELECT * FROM frozen_piece") == stored
    cli("study", "unfreeze", "paper", "submitted", "--yes")
    assert sql(db, "SELECT * FROM frozen_piece") == []
    with pytest.raises(UserError, match="has no version 'submitted'"):
        then.metrics()


def test_a_damaged_version_is_named(study, db):
    study.freeze("submitted")
    sql(db, "UPDATE frozen_piece SET data = substr(data, 1, 2000)")
    with pytest.raises(UserError, match="The version 'submitted' is damaged"):
        study.metrics(at="submitted")


def test_an_interrupted_freeze_leaves_nothing_and_can_be_repeated(study, db, monkeypatch):
    def interrupt(session):
        session.commit()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(versions, "give_way", interrupt)
        with pytest.raises(KeyboardInterrupt):
            study.freeze("submitted")
    assert sql(db, "SELECT name FROM frozen_version") == []
    monkeypatch.setattr(frozen, "PIECE_BYTES", 4096)
    study.freeze("submitted")
    assert len(sql(db, "SELECT number FROM frozen_piece")) > 1
    assert figures(study.metrics(at="submitted")) == figures(study.metrics())


def test_a_label_given_while_it_is_frozen_is_saved_and_is_not_in_it(db):
    study = make_study(db)
    rater = Labeller(study, "rater-1")

    def label_meanwhile(_):
        rater.label_all()
        return []

    versions.freeze(study, "early", label_meanwhile)
    api = Workspace(db).study("study")
    assert api.at("early").ratings().empty
    assert api.diff("early")["labels"]["added"] == len(api.ratings()) > 0


def test_only_a_researcher_reads_a_version_and_only_while_they_are_one(study, db):
    study.freeze("submitted")
    annotator, lead = (Labeller(study.opened, role, role) for role in ("annotator", "researcher"))
    with pytest.raises(ForbiddenError):
        versions.open_version(annotator.study, "submitted")
    then = versions.open_version(lead.study, "submitted")
    with then.read():
        pass
    with pytest.raises(ForbiddenError):
        open_study(db, then.actor, "paper")
    study.set_role("researcher", "annotator")
    with pytest.raises(ForbiddenError), then.read():
        pass


def holds_the_name(db):
    """Whether some version does, in any byte of its file."""
    with db.read() as session:
        for (version_id,) in (
            session.connection().execute(text("SELECT id FROM frozen_version")).all()
        ):
            with frozen.unpacked(
                session, session.get_one(versions.FrozenVersion, version_id)
            ) as path:
                if NAME.encode() in path.read_bytes():
                    return True
    return False


@pytest.mark.slow
def test_an_erasure_reaches_versions_also_in_copies_and_moves_no_figure(
    study, db, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    workspace = Workspace(db)
    digest = study.freeze("submitted")["digest"]
    before = figures(study.metrics(at="submitted"))
    own_backup = workspace.backup(tmp_path / "own.db")["path"]
    make_study(db, name="other")
    safety_copy = workspace.study("other").delete("other")["backup"]
    assert holds_the_name(db)
    assert "1 frozen version" in study.erase(NAME, notes=True).text
    unpacked = [path for path in Path(tmp_path).glob(".annotate-draft-*/*") if path.is_file()]
    assert not any(NAME.encode() in path.read_bytes() for path in unpacked)
    with closing(Database(safety_copy)) as copy:
        assert not holds_the_name(copy)
    workspace.recover(own_backup, "paper", name="recovered")
    assert not holds_the_name(db)
    for each in (study, workspace.study("recovered")):
        assert NAME not in set(each.at("submitted").ratings()["rater"])
        assert each.metrics(at="submitted")["models"] == before["models"]
        found = each.diff("submitted")
        assert (found["from"]["digest"], found["figures"], found["recomputed"]) == (digest, [], [])
        assert found["labels"] == {"added": 0, "changed": 0, "removed": 0}


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_every_page_that_reads_can_show_a_version(study, open_page):
    study.freeze("submitted")
    for module in sorted(READING_PAGES):
        page = open_page(module, "paper")
        page.query_params["at"] = "submitted"
        page.run()
        assert [*page.exception, *page.error] == [], module
        assert any("frozen version" in note.value for note in page.info), module
