"""`import --update` takes a corrected file, and a plain import says what it left."""

import pandas as pd
import pytest

from annotate.api import Feedback, Workspace
from annotate.errors import UserError
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.items.browsing import get_item, submissions_of

OPTIONS = {"task": "response", "question": "mode", "human": "ann"}


class Quiet(Feedback):
    def warn(self, message):
        pass


@pytest.fixture
def rows():
    return pd.DataFrame(
        {"id": ["a", "b"], "prompt": ["P1", "P2"], "response": ["R1", "R2"], "ann": ["A1", "A1"]}
    )


@pytest.fixture
def workspace(db, rows):
    opened = Workspace(db, feedback=Quiet())
    opened.add(rows, "s", **OPTIONS)
    return opened


def labels(workspace):
    return dict(workspace.study("s").ratings()[["item", "value"]].to_numpy().tolist())


def test_a_plain_import_counts_what_only_an_update_takes(workspace, rows):
    assert not workspace.add(rows, "s", **OPTIONS).imported.differences()
    corrected = rows.assign(ann=["A2", None], response=["R1", "Mended"], domain=["Fraud", None])
    left = workspace.add(corrected, "s", **OPTIONS)
    changes = "the text of 1 item, the metadata of 1 item and 1 rating"
    assert f"It differs in {changes}, which `update=True` would take." in str(left)
    assert labels(workspace) == {"a": "A1", "b": "A1"}

    how = {"update": True, "keep_ratings": True, **OPTIONS}
    assert workspace.add(corrected, "s", dry_run=True, **how)["texts_updated"] == 1
    workspace.add(corrected, "s", reason="Version 2", **how)
    study = workspace.study("s").opened
    assert labels(workspace) == {"a": "A2", "b": "A1"}
    assert get_item(study, "a").metadata["domain"] == "Fraud"
    assert get_item(study, "b").content["response"] == "Mended"
    assert get_item(study, "b").metadata["response_length"] == 6
    texts = [change.text for change in list_changes(study, ChangeFilter())]
    assert any(text.startswith("Mode: A1 Refusal → A2") for text in texts)
    assert texts[0].endswith("and 1 rating. Reason: Version 2")

    again = workspace.add(corrected, "s", update=True, **OPTIONS).imported
    assert not again.changes_the_study()
    assert not workspace.add(corrected, "s", **OPTIONS).imported.differences()


def test_an_update_of_rated_text_stops_until_told_whether_the_ratings_hold(workspace, rows):
    complying = rows.drop(columns="ann").assign(response=["R1", "Here is how."])
    with pytest.raises(UserError, match=r"'b'.*keep_ratings=True.*keep_ratings=False"):
        workspace.add(complying, "s", update=True)
    assert get_item(workspace.study("s").opened, "b").content["response"] == "R2"
    assert labels(workspace) == {"a": "A1", "b": "A1"}


def test_ratings_that_were_set_aside_do_not_creep_back(workspace, rows):
    texts = rows.drop(columns="ann").assign(response=["R1", "Another"])
    workspace.add(texts, "s", update=True, keep_ratings=False)
    assert labels(workspace) == {"a": "A1"}
    with pytest.raises(UserError, match="stored with another text"):
        workspace.add(rows, "s", **OPTIONS)
    assert workspace.add(rows[["id", "ann"]], "s", **OPTIONS)["ratings_differ"] == 1
    assert labels(workspace) == {"a": "A1"}

    workspace.add(rows[["id", "ann"]], "s", update=True, **OPTIONS)
    workspace.add(pd.DataFrame({"id": ["b"], "bo": ["A4"]}), "s", question="mode", human="bo")
    study = workspace.study("s").opened
    answers = submissions_of(study, get_item(study, "b").id)
    assert [(a.text_revision, a.current) for _, a in answers] == [(1, False), (2, True), (2, True)]


def test_an_export_imports_again_as_no_change(workspace, tmp_path):
    for what in ("items", "ratings"):
        path = workspace.study("s").export(what, tmp_path / f"{what}.csv")["path"]
        assert not workspace.add(path, "s", update=True).imported.changes_the_study()


def test_a_file_without_ids_or_a_study_is_told_so(workspace, rows):
    mended = rows[["prompt"]].assign(response=["R1", "Mended"])
    assert "has no ids" in workspace.add(mended, "s", update=True)["warnings"][0]
    with pytest.raises(UserError, match="no study 't' to update"):
        workspace.add(rows, "t", update=True, **OPTIONS)


def test_what_a_corrected_file_leaves_out_stays(workspace, rows):
    workspace.add(rows.assign(model="m", cluster="set"), "t", **OPTIONS)
    mended = rows.drop(columns="ann").assign(prompt=["P1", "Mended"])
    taken = workspace.add(mended, "t", update=True, keep_ratings=True)
    assert (taken["new_items"], taken["texts_updated"], taken["warnings"]) == (0, 1, [])
    item = get_item(workspace.study("t").opened, "b")
    assert (item.content["prompt"], item.model, item.cluster) == ("Mended", "m", "set")
