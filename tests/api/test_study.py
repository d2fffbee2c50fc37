import json
from pathlib import Path

import pandas as pd
import pytest

from annotate.api import Labels, Study, Workspace
from annotate.api.context import StudyContext
from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import Actor


@pytest.mark.parametrize("analysis", ["agreement", "audit", "metrics"])
def test_a_result_is_the_commands_json(study, cli, analysis):
    assert getattr(study, analysis)() == json.loads(cli(analysis, "pilot", "--json").out)


@pytest.mark.parametrize("what", ["items", "ratings", "gold"])
def test_a_table_is_the_commands_export(study, cli, what):
    exported = cli("export", "pilot", "--what", what, "--out", "-").out.splitlines()
    frame = getattr(study, what)()
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    assert rows == [json.loads(line) for line in exported] != []


def test_a_frame_has_a_row_for_each_estimate(study):
    audit = study.audit()
    frame = audit.to_frame().set_index(["question", "judge", "statistic", "of"])
    assert frame.index.is_unique
    question = audit["questions"]["label"]
    for place, estimate in {
        ("", "alpha", ""): question["alpha"],
        ("llm", "kappa", ""): question["judges"]["llm"]["kappa"],
        ("llm", "rates.corrected", "1"): question["judges"]["llm"]["rates"]["1"]["corrected"],
    }.items():
        given = {name: value for name, value in estimate.items() if value is not None}
        assert frame.loc[("label", *place), list(given)].to_dict() == given
    assert audit.to_frame("verdicts")["verdict"].item() == question["judges"]["llm"]["verdict"]
    metrics = study.metrics()
    row = metrics.to_frame().iloc[0]
    assert row["value"] == metrics["models"][row["model"]][row["source"]][row["metric"]]["value"]
    assert "group" in metrics.to_frame("breakdowns")


def test_exported_ratings_go_back_in_as_a_frame(workspace, study):
    workspace.add(study.ratings(), study="copy")
    pd.testing.assert_frame_equal(workspace.study("copy").gold(), study.gold())


def test_a_dry_run_leaves_no_database(tmp_path, labels):
    added = Workspace(tmp_path / "new.db").add(labels, "pilot", human="first", dry_run=True)
    assert str(added).startswith("Would add 60 items and 40 ratings")
    assert not list(tmp_path.iterdir())


def test_someone_outside_the_study_is_refused(workspace, study):
    with pytest.raises(ForbiddenError):
        Study(StudyContext(Workspace(workspace.db, Actor("stranger")).context, "pilot")).ratings()


def test_a_name_is_a_study_or_a_file_by_one_rule(workspace, study, labels):
    workspace.add(study.ratings(), study="round/2.csv")
    assert workspace.labels("round/2.csv").name == "round/2.csv"
    study.ratings().to_csv("ratings", index=False)
    assert isinstance(workspace.labels("ratings"), Labels)
    Path("ratings").rename("pilot")
    with pytest.warns(UserWarning, match=r"For the file, write \./pilot"):
        assert workspace.labels("pilot").name == "pilot"
    assert isinstance(workspace.labels("./pilot"), Labels)
    with pytest.raises(UserError, match="no such file"):
        workspace.labels("missing.csv")
    with pytest.raises(UserError, match="no study 'missing'"):
        workspace.labels("missing")
