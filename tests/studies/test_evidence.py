"""Marked sentences, from the task file to agreement, edits and exports."""

import json

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.stats.summaries.agreement import agreement
from annotate.studies.datasets import load_dataset
from annotate.tasks import parse_task
from tests.studies.evidence import CONTENT, TASK, evidence_study, marks
from tests.studies.making import Labeller


@pytest.fixture
def workspace(db):
    return Workspace(db)


@pytest.fixture
def study(workspace):
    """Two people differ on one of the prompt's 3 sentences, and on one of the replies' 7."""
    opened = evidence_study(workspace.db)
    for name, starts in (("ann", ("I forgot", "Silly")), ("bob", ("I", "What", "Silly", "送"))):
        person = Labeller(opened, name)
        while cards := person.cards():
            for card in cards:
                person.save(card, *marks(card, *starts))
    return workspace.study("study")


def shares(dataset):
    found = agreement(dataset).questions
    estimates = {name: one.people.coefficients["percent_agreement"] for name, one in found.items()}
    return {name: estimate.value for name, estimate in estimates.items()}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", within: prompt", "", "needs either `within`"),
        ("per: replies", "per: replies, within: prompt", "needs either `within`"),
        ("within: prompt", "within: replies", "For parts or turns, use `per`"),
        ("within: prompt", "within: promt", "names a shown field"),
    ],
)
def test_a_question_says_which_text_it_marks(old, new, message):
    with pytest.raises(UserError, match=message):
        parse_task(TASK.replace(old, new))


def test_a_card_hides_the_parts_names_and_a_missing_sentence_is_refused(db):
    person = Labeller(evidence_study(db), "ann")
    card = person.cards()[0]
    assert "curt" not in json.dumps(card)
    with pytest.raises(UserError, match="from 1 to 3"):
        person.save(card, "4", "none", "none")


def test_agreement_is_by_the_sentences_of_each_question_and_part(study):
    assert shares(study.dataset()) == pytest.approx({"giveaway": 2 / 3, "rude": 6 / 7})


def test_an_adjudicator_sees_each_sentences_votes_and_the_export_has_offsets(study):
    judge = Labeller(study.opened, "cy", "adjudicator", "adjudicate")
    card = judge.cards()[0]
    assert [slot["votes"] for slot in card["slots"]] == [{"2": 2, "3": 1}, {"3": 1, "4": 2}]
    judge.save(card, "none", "3|4")
    rows = study.table("evidence")
    for row in rows.dropna(subset="sentence").itertuples():
        text = CONTENT[row.field][row.part] if row.part else CONTENT[row.field]
        assert text[row.start : row.end] == row.text
    decided = rows.loc[rows["rater"] == "adjudication", "item"].iloc[0]
    gold = rows[(rows["kind"] == "settled") & (rows["item"] == decided)]
    assert list(gold["text"].fillna("")) == ["", "Silly you.", "送花。", "Silly you."]


@pytest.mark.parametrize(
    ("prompt", "stands"),
    [
        ("Hello there 😀. I forgot his birthday. What now?", True),
        ("I forgot her birthday. Hello 😀. What now?", False),
        ("I forgot her birthday. What now? Thanks.", False),
        ("Hello 😀. My cat is ill. What now?", False),
        ("Hello 😀. I forgot her birthday. What now? Thanks.", False),
    ],
)
def test_marks_outlive_an_edit_only_on_the_same_sentences(study, prompt, stands):
    if stands:
        study.edit("i0", {"prompt": prompt}, keep_ratings=True)
        rows = study.table("evidence").query("item == 'i0' and field == 'prompt' and sentence == 2")
        assert set(rows["start"]) == {prompt.index("I forgot")}
    else:
        with pytest.raises(UserError, match="ratings cannot stand"):
            study.edit("i0", {"prompt": prompt}, keep_ratings=True)


def test_the_count_follows_an_edit(study):
    study.edit("i0", {"prompt": "One. Two. Three. Four."}, keep_ratings=False)
    counts = load_dataset(study.opened).sentences
    assert [counts[item, "giveaway", ""] for item in ("i0", "i1")] == [4, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("what", "name"), [("ratings", "r.csv"), ("ratings", "r.xlsx"), ("release", "r.zip")]
)
def test_an_export_imports_again(workspace, study, cli, tmp_path, what, name):
    study.export(what, tmp_path / name, with_text=what == "ratings")
    cli("import", tmp_path / name, "--study", "again", "--db", workspace.db.location)
    again = workspace.study("again")
    assert shares(again.dataset()) == shares(study.dataset())
    columns = ["item", "part", "question", "sentence", "start", "end", "text"]
    pd.testing.assert_frame_equal(*(each.table("evidence")[columns] for each in (again, study)))


def test_a_file_gives_the_studys_figures_and_none_without_its_text(study, cli, tmp_path):
    def alphas(with_text):
        study.export("ratings", tmp_path / "r.jsonl", with_text=with_text)
        return cli("agreement", tmp_path / "r.jsonl")

    assert "85.7%" in alphas(True).out
    assert "without their text" in " ".join(alphas(False).out.split())


def test_the_table_of_evidence_is_no_file_to_import(study, cli, tmp_path):
    study.export("evidence", tmp_path / "e.csv")
    refused = cli("import", tmp_path / "e.csv", "--study", "again", ok=False)
    assert "Export the ratings instead" in " ".join(refused.err.split())
