import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from annotate.formats.records import ItemRecord
from annotate.studies.pseudonyms import pseudonyms
from tests.studies.making import Labeller, make_study

NAMES = ["annotator-north", "annotator-south"]


@pytest.fixture
def study(db):
    rows = [
        {"id": n, "prompt": f"P{n}", "response": f"R{n}", NAMES[0]: "A1", NAMES[1]: f"A{n % 2 + 1}"}
        for n in range(6)
    ]
    workspace = annotate.Workspace(db)
    workspace.add(pd.DataFrame(rows), study="study", human=NAMES)
    return workspace.study("study")


def release(study, **options):
    study.export("release", file := io.BytesIO(), format="zip", **options)
    with zipfile.ZipFile(file) as archive:
        ratings = pd.read_parquet(io.BytesIO(archive.read("data/ratings.parquet")))
        return set(ratings["rater"]), archive.read("README.md").decode()


def test_a_release_names_no_imported_annotator_unless_asked(study):
    raters, card = release(study)
    assert raters == {"imported-1", "imported-2"}
    assert "annotator-" not in card
    assert "Pseudonyms stand for the names of 2 annotators" in card
    assert release(study, real_names=True)[0] == set(NAMES)


def test_imported_annotators_have_pseudonyms_in_every_export(study, cli, db):
    command = ("export", "study", "--what", "ratings", "--out", "-", "--db", db.location)
    assert NAMES[0] not in cli(*command).out
    assert cli(*command).out == cli(*command, "--pseudonyms").out
    assert NAMES[0] in cli(*command, "--real-names").out


def test_a_name_in_other_text_gives_way_to_the_pseudonym(study):
    study.configure(provenance="Labelled by Annotator North, an annotator, in a week.")
    assert "Labelled by imported-1, an annotator, in a week." in release(study)[1]


def test_a_name_that_is_a_word_of_the_items_spoils_no_answer(db):
    content = {"messages": [{"role": "user", "content": "Will it rain?"}]}
    record = ItemRecord("d", "d", content, "row", metadata={"kind": "will", "by": "张伟"})
    opened = make_study(db, [record], "clarification")
    Labeller(opened, "张伟")
    Labeller(opened, "Will Power").label_all("clarify", "1", "intent", "Will you ask 张伟先生?")
    Labeller(opened, "Rain").label_all("clarify", "1", "intent", "Rain where?")
    study = annotate.Workspace(db).study("study")
    assert {"Will you ask person-1先生?", "Rain where?"} <= set(study.ratings()["value"])
    assert study.items().loc[0, "metadata"] == {"kind": "will", "by": "person-1"}
    with pytest.warns(UserWarning, match="keep 'Rain'"):
        study.export("ratings", io.BytesIO())


@pytest.fixture
def with_columns(db):
    row = {"prompt": "P", "response": "R", "domain": "tea", "label": "A1", "topic": "leaves"}
    row |= {"checked by": "A colleague", "letter": "Dear all. " * 30}
    annotate.Workspace(db).add(pd.DataFrame([row]), study="study", human="label")
    return annotate.Workspace(db).study("study")


def published(study, **options):
    study.export("release", file := io.BytesIO(), format="zip", **options)
    with zipfile.ZipFile(file) as archive:
        tables = [name for name in archive.namelist() if name.endswith(".parquet")]
        text = "".join(pd.read_parquet(io.BytesIO(archive.read(n))).to_json() for n in tables)
    return {word for word in ("tea", "leaves", "colleague", "Dear all") if word in text}


def test_a_release_lists_its_columns_and_has_no_other_unless_it_is_asked_for(with_columns, capsys):
    listed = with_columns.export("release", dry_run=True).text
    assert "publishes prompt, response, source_id, model, cluster, domain," in listed
    assert "leaves out checked_by, letter, topic; add any with `column=`" in listed
    assert published(with_columns) == published(with_columns, real_names=True) == {"tea"}
    assert listed in capsys.readouterr().err
    assert published(with_columns, column=["topic", "letter"]) == {"tea", "leaves", "Dear all"}
    with pytest.raises(UserError, match=r"no column 'topics'\. Choose from: 'checked_by'"):
        published(with_columns, column="topics")


def test_the_export_page_has_a_box_for_each_other_column(with_columns, open_page):
    page = open_page("export", "study").run()
    page.radio[0].set_value("release").run()
    assert [(box.label[:9], box.value) for box in page.checkbox[1:]] == [
        ("**checked", False),
        ("**letter*", False),
        ("**topic**", False),
    ]


def test_a_pseudonym_stays_with_its_person_and_imports_as_them(study):
    exported = study.ratings()
    Labeller(study.opened, "newcomer")
    assert pseudonyms(study.opened)[NAMES[1]] == "imported-2"
    with pytest.warns(UserWarning, match="taken to be the person"):
        study.workspace.add(exported, study="study")
    assert study.ratings(real_names=True)["rater"].value_counts().to_dict() == dict.fromkeys(
        NAMES, 6
    )


def test_the_export_page_shows_and_offers_pseudonyms(study, open_page):
    page = open_page("export", "study").run()
    page.radio[0].set_value("ratings").run()
    assert set(page.dataframe[0].value["rater"]) == {"imported-1", "imported-2"}


def test_tied_votes_give_the_same_figures_under_any_names(db):
    random, intents = np.random.default_rng(0), ("benign", "dual_use", "malicious")
    workspace = annotate.Workspace(db)
    prompts = {f"prompt_{intent}": [f"{intent} {n}" for n in range(30)] for intent in intents}
    workspace.add(pd.DataFrame(prompts), study="sets")
    study = workspace.study("sets")
    rows = [
        (key, part, "intent", rater, "human", part if random.random() < 0.6 else "benign")
        for key in study.items()["item"]
        for part in intents
        for rater in random.permutation([*"dbca"])[:2]
    ]
    columns = ["item", "part", "question", "rater", "kind", "value"]
    workspace.add(pd.DataFrame(rows, columns=columns), study="sets")
    metrics, agreement = study.metrics(), study.agreement()
    assert metrics.for_saving()["models"] == metrics["models"]
    named, saved = (each["questions"]["intent"] for each in (agreement, agreement.for_saving()))
    assert saved["intended"] == named["intended"]
