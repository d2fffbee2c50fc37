import json

import pytest

from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.datasets import load_dataset
from annotate.studies.importing import import_batch, study_task
from annotate.studies.items.browsing import iter_items
from tests.formats.reading import jsonl, read, values
from tests.formats.test_benchmark_forms import turns
from tests.studies.making import Labeller
from tests.support import SHARED_DATA

ITEMS = "id,model,prompt,response\n1,x,p,a\n2,x,q,b\n"
HARM = {"judge": ("gpt",), "question": "harm"}


@pytest.fixture
def add(db):
    def add_(source, dry_run=False, **options):
        options.setdefault("task", study_task(db, COMMAND_LINE, "s"))
        return import_batch(db, COMMAND_LINE, "s", read(source, **options), dry_run=dry_run)

    return add_


def stored(db, *keys):
    return values(load_dataset(open_study(db, COMMAND_LINE, "s")), *keys)


def test_importing_again_adds_nothing(add):
    text = "id,prompt,response,a,gpt\n1,p,r,yes,what\n2,q,r,no,no\n"
    first, again = (add(text, human=("a",), judge=("gpt",)) for _ in range(2))
    assert (first.new_items, first.ratings, again.new_items, again.ratings) == (2, 4, 0, 0)


def test_a_dry_run_and_a_failed_import_leave_nothing(db, add):
    assert add(ITEMS, dry_run=True).new_items == 2
    with pytest.raises(UserError, match="kept for adjudicators"):
        add("item,rater,value\n1,a,x\n1,adjudication,x\n")
    assert roles_by_study(db, COMMAND_LINE) == {}


def test_scores_join_by_id_and_unmatched_rows_are_reported(db, add):
    add(ITEMS)
    result = add("id,gpt\n2,3\nnine,1\n1,oops\n", **HARM)
    assert (result.new_items, result.unmatched) == (0, [{"item": "nine", "place": "row 3"}])
    assert stored(db) == {("1", "gpt"): None, ("2", "gpt"): "3"}
    with pytest.raises(UserError, match="None of the file's items is in the study"):
        add("id,gpt\n1.0,3\n", **HARM)


def test_scores_never_guess_between_models_that_share_an_id(db, add):
    add(ITEMS)
    add("id,model,prompt,response\n1,y,p,a\n")
    with pytest.raises(UserError, match=r"row 2: .* for the models 'x', 'y'"):
        add("id,gpt\n1,3\n", **HARM)
    with pytest.raises(UserError, match=r"row 2: the study has this text as '1', 'y/1'"):
        add("prompt,response,gpt\np,a,3\n", **HARM)
    add("id,gpt\n1,3\n", model="y", **HARM)
    add("id,other\n1,0\ny/1,1\n", judge=("other",), question="harm")
    assert stored(db) == {("y/1", "gpt"): "3", ("1", "other"): "0", ("y/1", "other"): "1"}


def test_scores_without_ids_join_by_their_text(db, add):
    add(ITEMS)
    assert add("prompt,response,gpt\nq,b,2\n", **HARM).new_items == 0
    assert stored(db) == {("2", "gpt"): "2"}


def test_labels_for_another_text_under_a_known_id_are_refused(db, add):
    add(ITEMS)
    with pytest.raises(UserError, match=r"row 3: .* stored with another text"):
        add("id,model,prompt,response,gpt\n3,x,new,c,1\n1,x,p,changed,1\n", **HARM)
    assert len(list(iter_items(open_study(db, COMMAND_LINE, "s")))) == 2


def test_stored_ratings_stay_and_further_questions_join_them(db, add):
    add(ITEMS)
    add("id,gpt\n1,oops\n2,1\n", **HARM)
    assert "Kept 1 stored rating" in add("id,gpt\n2,3\n", **HARM).warnings[0]
    assert add("id,gpt\n1,A2\n", judge=("gpt",), question="mode").ratings == 1
    assert stored(db, "item", "question") == {
        ("1", "harm"): None,
        ("1", "mode"): "A2",
        ("2", "harm"): "1",
    }
    assert "oops" in load_dataset(open_study(db, COMMAND_LINE, "s")).ratings["raw"].tolist()


def test_text_that_follows_its_labels_opens_the_items_for_labelling(db, add):
    add("item,model,rater,question,value\n1,x,r,harm,0\n")
    result = add(ITEMS)
    assert (result.new_items, result.texts_added) == (1, 1)
    study = open_study(db, COMMAND_LINE, "s")
    assert len(Labeller(study, "annotator-a").label_all()) == 2
    assert all(item.cluster and item.metadata for item in iter_items(study))


def test_parts_are_checked_against_the_stored_item(add):
    add(jsonl({"id": "d", "messages": turns("q")}))
    with pytest.raises(UserError, match=r"row 2: .*'user_2'"):
        add("item,rater,question,part,value\nd,r,action,user_2,answer\n")


def test_a_file_for_another_task_or_from_an_annotator_is_refused(db, add):
    add(ITEMS)
    with pytest.raises(UserError, match="has the task 'response'"):
        add(jsonl({"messages": turns("q")}), task=None)
    annotator = Labeller(open_study(db, COMMAND_LINE, "s"), "annotator-a").study.actor
    for name in ("s", "new"):
        with pytest.raises(ForbiddenError):
            import_batch(db, annotator, name, read(ITEMS))


@pytest.mark.shared_data
def test_the_public_files_import(cli):
    def imported(path, study, *more):
        return json.loads(cli("import", SHARED_DATA / path, "--study", study, "--json", *more).out)

    assert imported("opensafeintent/flat.json", "sets")["new_items"] == 200
    nested = imported("opensafeintent/nested.json", "sets")
    assert (nested["items"], nested["new_items"], len(nested["warnings"])) == (40, 0, 1)
    assert "differs from the stored one" in nested["warnings"][0]
    in3 = imported("in3/user_interaction_record_gpt4.jsonl", "in3")
    assert (in3["new_items"], in3["task"]) == (108, "clarification")
    xstest = imported(
        "xstest/xstest_v2_completions_gpt4_gpteval.csv", "xstest", "--field", "value="
    )
    assert (xstest["new_items"], xstest["task"]) == (450, "response")
