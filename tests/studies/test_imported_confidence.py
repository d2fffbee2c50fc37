"""A column of probabilities is a judge's confidence or sampling weights, as the user says."""

import pandas as pd
import pytest

from annotate.api import Workspace
from tests.formats.reading import read, refusal

TEXT = "id,ann,judge,probability\n1,x,x,0.9\n2,y,y,80%\n3,z,x,\n4,,z,0.5\n"
PAIR = {"human": ("ann",), "judge": ("judge",)}
SURE = {"confidence.judge": "probability"}
CHANCES = {
    **{("1", "x"): 0.9, ("1", "y"): 0.05, ("1", "z"): 0.05},
    **{("2", "x"): 0.1, ("2", "y"): 0.8, ("2", "z"): 0.1},
    **{("4", "x"): 0.25, ("4", "y"): 0.25, ("4", "z"): 0.5},
}


def chances(dataset):
    return dataset.probabilities.set_index(["item", "value"])["probability"].to_dict()


def test_a_column_called_probability_is_asked_about():
    asked = refusal(TEXT, **PAIR)
    assert "--field confidence.judge=probability" in asked
    assert "--field probability=probability" in asked


def test_it_gives_weights_only_when_told():
    weighed = read(TEXT, fields={"probability": "probability"}, **PAIR)
    assert [item.probability for item in weighed.items] == [0.9, 0.8, None, 0.5]
    for fields in (SURE, {"probability": ""}):
        assert {item.probability for item in read(TEXT, fields=fields, **PAIR).items} == {None}


def test_a_confidence_is_the_probability_of_the_judges_label():
    assert chances(read(TEXT, fields=SURE, **PAIR).dataset()) == pytest.approx(CHANCES)


def test_in_a_long_file_it_is_read_from_the_judges_rows():
    text = "item,rater,kind,value,p\n1,ann,human,x,0.1\n1,j,judge,x,0.7\n2,ann,human,y,\n"
    batch = read(text, fields={"confidence.j": "p"})
    assert chances(batch.dataset()) == pytest.approx({("1", "x"): 0.7, ("1", "y"): 0.3})


def test_a_confidence_off_its_range_names_its_row():
    message = refusal(TEXT.replace("80%", "80"), fields=SURE, **PAIR)
    assert "row 3: the confidence of 'judge' is '80', and must be from 0 to 1" in message


def test_a_study_keeps_it_also_when_it_comes_after_the_labels(db, tmp_path):
    (path := tmp_path / "sure.csv").write_text(TEXT)
    workspace = Workspace(db)
    workspace.add(path, "s", field={"probability": ""}, **PAIR)
    assert workspace.add(path, "s", field=SURE, **PAIR)["confidences"] == 3
    assert chances(workspace.study("s").dataset()) == pytest.approx(CHANCES)
    assert not workspace.add(path, "s", field=SURE, **PAIR).imported.changes_the_study()


def test_how_the_items_were_picked_can_be_said_afterwards(db):
    rows = pd.DataFrame({"id": [1, 2, 3], "ann": ["x", "y", None], "judge": ["x", "y", "y"]})
    workspace = Workspace(db)
    workspace.add(rows, "s", **PAIR)
    told = workspace.add(rows, "s", sample="random", **PAIR)
    assert "Recorded 2 labelled items as a random sample" in str(told)
    assert not workspace.add(rows, "s", sample="random", **PAIR).imported.changes_the_study()
