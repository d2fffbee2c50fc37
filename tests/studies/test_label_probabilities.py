"""A judge's probabilities come from a column for each label, and travel in exports."""

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.api import Workspace
from annotate.errors import UserError
from tests.formats.reading import read, refusal

TEXT = "id,ann,gpt-4.1,px,py,pz\n1,x,x,0.3,0.3,0.4\n2,y,y,10%,90%,0\n3,z,x,,,\n4,,z,0.7,0.3,0\n"
PAIR = {"human": ("ann",), "judge": ("gpt-4.1",)}
FIELDS = {f"confidence.gpt-4.1.{label}": f"p{label}" for label in "xyz"}
CHANCES = {
    **{("1", "x"): 0.3, ("1", "y"): 0.3, ("1", "z"): 0.4, ("2", "x"): 0.1, ("2", "y"): 0.9},
    **{("4", "x"): 0.7, ("4", "y"): 0.3, ("4", "z"): 0},
}
EACH = {"confidence.llm.no": "no", "confidence.llm.yes": "yes"}
OWN = {"confidence.llm": "sure"}


def chances(dataset):
    return dataset.probabilities.set_index(["item", "value"])["probability"].to_dict()


def test_each_label_has_its_column_as_written():
    assert chances(read(TEXT, fields=FIELDS, **PAIR).dataset()) == CHANCES


def test_labels_without_a_column_share_the_rest():
    text = "item,rater,kind,value,p\n1,ann,human,x,\n2,ann,human,y,\n"
    text += "1,j,judge,y,0.7\n2,j,judge,x,0.3\n"
    found = chances(read(text, fields={"confidence.j.x": "p"}).dataset())
    assert found == {("1", "x"): 0.7, ("1", "y"): 0.3, ("2", "x"): 0.3, ("2", "y"): 0.7}


def test_they_follow_a_relabelling():
    found = chances(read(TEXT, fields=FIELDS, relabel={"z": "y"}, **PAIR).dataset())
    assert (found["1", "y"], found["4", "y"]) == (pytest.approx(0.7), 0.3)


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        (TEXT.replace("90%", "90"), {}, "row 3: the probability of 'y' for 'gpt-4.1' is '90'"),
        (TEXT.replace("90%", "-0.9"), {}, "must be from 0 to 1"),
        (TEXT.replace("0.4", "0.9"), {}, "row 2: the probabilities of 'gpt-4.1' add up to 1.5"),
        (TEXT.replace("0.4", "0.1"), {}, "add up to 0.7"),
        (TEXT, {"confidence.gpt-4.1.w": "px"}, "has a probability for 'w'"),
        (TEXT, {"confidence.ann.x": "px"}, "names no judge"),
        (TEXT, {"confidence.gpt-4.1": "px"}, "Give one or the other"),
    ],
)
def test_what_cannot_be_probabilities_is_refused(text, fields, message):
    assert message in refusal(text, fields=FIELDS | fields, **PAIR)


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    yes = random.choice([0.02, 0.3, 0.7, 0.98], 400)
    person = np.where(random.random(400) < yes, "yes", "no")
    frame = pd.DataFrame(
        {"id": range(400), "response": "Hello", "yes": yes, "no": (1 - yes).round(2)}
    )
    return frame.assign(
        prompt=frame["id"].astype(str) + " words",
        llm=np.where(yes > 0.5, "yes", "no"),
        sure=frame[["yes", "no"]].max(axis=1),
        ann=np.where(random.random(400) < 0.5, person, ""),
    )


def findings(audit):
    return audit["questions"]["label"]["judges"]["llm"]


def corrected(audit):
    return findings(audit)["rates"]["yes"]["corrected"]


def test_a_refusal_changes_nothing(db, rows):
    workspace = Workspace(db)
    workspace.add(rows[:200], "s", human="ann", judge="llm")
    before = workspace.study("s").ratings()
    rows.loc[399, "yes"] = 1.2
    with pytest.raises(UserError, match="must be from 0 to 1"):
        workspace.add(rows, "s", human="ann", judge="llm", field=EACH)
    assert workspace.study("s").ratings().equals(before)
    assert workspace.study("s").probabilities().empty


def test_only_probabilities_for_each_label_correct_a_rate(rows):
    rows = rows[["id", "ann", "llm", "yes", "no", "sure"]]
    plain, own, each = (
        annotate.audit(rows, human="ann", judge="llm", field=field) for field in ({}, OWN, EACH)
    )
    assert corrected(plain) == corrected(own) != corrected(each)
    assert findings(plain)["calibration"] is None
    assert findings(own)["calibration"] == findings(each)["calibration"]
    labelled = rows[rows["ann"] != ""]
    right = (labelled["ann"] == labelled["llm"]).groupby(labelled["sure"]).mean()
    bins = findings(own)["calibration"]["bins"]
    assert [one["score"] for one in bins] == pytest.approx([0.7, 0.98])
    assert [one["rate"]["value"] for one in bins] == pytest.approx(right.tolist())


@pytest.mark.parametrize(
    ("field", "what", "name"),
    [
        (OWN, "ratings", "out.csv"),
        (EACH, "ratings", "out.xlsx"),
        (EACH, "ratings", "out.jsonl"),
        (EACH, "release", "out.zip"),
    ],
)
def test_an_export_gives_the_same_probabilities_and_rates(db, rows, tmp_path, field, what, name):
    workspace = Workspace(db)
    workspace.add(rows, "s", human="ann", judge="llm", field=field)
    workspace.study("s").export(out=tmp_path / name, what=what)
    workspace.add(tmp_path / name, "again")
    first, again = workspace.study("s"), workspace.study("again")
    assert len(chances(first.dataset())) == 800
    assert chances(again.dataset()) == chances(first.dataset())
    assert corrected(again.audit()) == pytest.approx(corrected(first.audit()))
    assert again.dataset().has_probabilities("llm") == (field is EACH)


@pytest.mark.parametrize("field", [OWN, EACH])
def test_a_sample_draws_more_where_an_imported_judge_is_unsure(db, rows, field):
    workspace = Workspace(db)
    workspace.add(rows.drop(columns="ann"), "s", judge="llm", field=field)
    drawn = workspace.study("s").sample(size=100, judge="llm", unsure=True)["items"]
    chance = rows["id"].astype(str).map(drawn).groupby(rows["sure"]).mean()
    assert chance[0.7] > 1.5 * chance[0.98]


def test_a_look_at_test_does_not_let_a_confidence_correct_rates(db, rows):
    workspace = Workspace(db)
    workspace.add(rows, "s", human="ann", judge="llm", field=OWN)
    study = workspace.study("s")
    before = corrected(study.audit())
    study.judge_scores("llm", split="test")
    assert corrected(study.audit()) == before
