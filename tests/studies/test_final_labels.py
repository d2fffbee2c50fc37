"""The export of every item's label, with simulated people and a simulated judge."""

import json

import jsonschema
import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.formats.json_schemas import json_schemas

pytestmark = pytest.mark.slow

TRUTH = {f"r{n}": "yes" if n % 3 else "no" for n in range(120)}


def rated(rater, kind, items):
    rows = [(item, f"Text of {item}", rater, kind, TRUTH[item]) for item in items]
    return pd.DataFrame(rows, columns=["item", "response", "rater", "kind", "value"])


@pytest.fixture
def workspace(db):
    workspace = Workspace(db)
    workspace.add(rated("grader", "judge", TRUTH), "s", wanted=1)
    return workspace


def label(workspace, items):
    workspace.add(rated("rater-1", "human", items), "s")


def certified(workspace):
    study, asked = workspace.study("s"), set()
    state = study.certify("grader", error=0.2)
    while state["state"] != "certified":
        asked |= set(state["queued"])
        label(workspace, state["queued"])
        state = study.certify()
    return study, state, asked


def test_without_a_certification_it_has_peoples_gold_alone_and_says_so(workspace, cli, db):
    label(workspace, ["r3", "r4"])
    done = cli("export", "s", "--what", "labels", "--out", "-", "--db", db.location)
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert [(r["item"], r["value"], r["source"], r["certified"]) for r in rows] == [
        ("r3", "no", "people", False),
        ("r4", "yes", "people", False),
    ]
    assert "gold labels alone" in done.err


def test_an_unfinished_certification_gives_no_label_of_the_judges(workspace, cli, db, tmp_path):
    study = workspace.study("s")
    label(workspace, some := study.certify("grader", error=0.2)["queued"][:3])
    done = cli("export", "s", "--what", "labels", "--out", "l.csv", "--db", db.location)
    assert "not certified" in done.err
    table = pd.read_csv(tmp_path / "l.csv")
    assert len(table) == len(TRUTH)
    assert set(table.dropna(subset="value")["item"]) == set(some)
    assert not table["certified"].any()
    assert table["judge"].isna().all()
    study.export("release", tmp_path / "release")
    assert not (tmp_path / "release/data/labels.parquet").exists()
    assert "no bound holds" in (tmp_path / "release/README.md").read_text()


def test_certified_labels_name_their_source_in_a_file_and_in_a_release(workspace, tmp_path):
    study, state, asked = certified(workspace)
    study.export("labels", tmp_path / "l.jsonl", with_text=True)
    rows = [json.loads(line) for line in (tmp_path / "l.jsonl").open()]
    assert 0 < len(asked) < len(TRUTH)
    assert [(r["item"], r["value"], r["source"], r["judge"], r["certified"]) for r in rows] == [
        (item, value, *(("people", None) if item in asked else ("judge", "grader")), True)
        for item, value in TRUTH.items()
    ]
    assert rows[0]["response"] == "Text of r0"
    schema = jsonschema.Draft202012Validator(
        json.loads(json_schemas()["export-labels.schema.json"])
    )
    assert all(map(schema.is_valid, rows))

    study.export("release", folder := tmp_path / "release")
    assert len(pd.read_parquet(folder / "data/labels.parquet")) == len(TRUTH)
    assert set(pd.read_parquet(folder / "data/gold.parquet")["item"]) == asked
    methods = (folder / "README.md").read_text().partition("## Methods")[2].partition("\n## ")[0]
    assert state["sentence"] in methods.replace("\\", "")

    study.export("release", tmp_path / "release.zip")
    workspace.add(tmp_path / "release.zip", "again")
    assert set(workspace.study("again").gold()["item"]) == asked


def test_a_bound_that_no_longer_holds_takes_the_judges_labels_out(workspace):
    study, _, asked = certified(workspace)
    wrong = rated("rater-1", "human", asked).replace({"value": {"yes": "no", "no": "yes"}})
    workspace.add(wrong, "s", update=True)
    with pytest.warns(UserWarning, match="not certified"):
        table = study.table("labels")
    assert not table["certified"].any()
    assert set(table["source"].dropna()) == {"people"}


def test_the_file_is_not_imported_as_peoples_labels(workspace, tmp_path):
    study, _, asked = certified(workspace)
    table = study.table("labels")
    for data in (table, table.loc[:, "item":"confidence"], table[["item", "value", "source"]]):
        data.to_csv(tmp_path / "l.csv", index=False)
        with pytest.raises(UserError, match="final labels cannot be imported"):
            workspace.add(tmp_path / "l.csv", "s")
    assert set(study.gold()["item"]) == asked
