"""What the Import page asks and shows before it writes."""

import json

from annotate.studies.access import open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import get_item, submissions_of
from annotate.studies.people.members import invite
from annotate.studies.people.sign_in import actor_for, owner_link, redeem
from tests.formats.reading import jsonl, values
from tests.formats.test_nested_files import promptfoo
from tests.studies.making import Labeller, make_study
from tests.web.test_import_and_export import labelled, upload


def into(page, study, name, text):
    upload(page, name, text.encode())
    return labelled(page.selectbox, "Add to").set_value(study.name).run()


def imports(page):
    return [button.label for button in page.button if button.label.startswith("Import")]


def test_a_new_rater_is_asked_about_and_the_change_in_gold_is_shown(db, open_page):
    study = make_study(db)
    Labeller(study, "annotator-a").label_all("A2", 3, 1)
    text = "item,rater,question,value\nr0,scores,harm,0\nr1,scores,harm,1\n"
    page = into(open_page("import_file"), study, "scores.csv", text)
    assert imports(page) == []
    labelled(page.selectbox, "scores").set_value("human").run()
    assert "1 label no longer settled" in page.warning[0].value
    labelled(page.selectbox, "scores").set_value("judge").run()
    assert not page.warning
    labelled(page.button, "Import 2 ratings").click().run()
    assert values(load_dataset(study), "item", "rater", "kind")["r0", "scores", "judge"] == "0"


def test_a_judges_scores_off_the_scale_are_asked_about_before_they_are_refused(db, open_page):
    text = "item,rater,question,value\nr0,scores,harm,0.25\n"
    page = into(open_page("import_file"), make_study(db), "scores.csv", text)
    labelled(page.selectbox, "scores").set_value("judge").run()
    assert imports(page) == ["Import 1 rating"]


def test_one_judges_columns_and_its_reasons_stay_together(db, open_page):
    study = make_study(db)
    text = f"id,gpt4_mode,gpt4_harm,notes\nr0,A1,0,{'Since. ' * 40}\n"
    page = into(open_page("import_file"), study, "scores.csv", text)
    labelled(page.selectbox, "Reasons of gpt4").set_value("notes").run()
    labelled(page.button, "Import 2 ratings and 1 reason").click().run()
    ((rater, submission),) = submissions_of(study, get_item(study, "r0").id)
    assert (rater.name, submission.rationale) == ("gpt4", "Since. " * 40)


def test_ticked_columns_of_a_built_in_task_are_one_judge(open_page):
    text = b"prompt,response,gpt4_mode,gpt4_helpfulness,gpt4_harm\np,r,A1,2,0\n"
    page = upload(open_page("import_file"), "new.csv", text)
    labelled(page.checkbox, "as labels").check().run()
    raters = page.dataframe[1].value
    assert (set(raters["Rater"]), len(set(raters["Question"]))) == ({"gpt4"}, 3)


def test_a_refusal_stands_above_the_controls_that_mend_it(open_page):
    text = jsonl({"id": 1, "rater_1": [3, 14]}, {"id": 2, "rater_1": [2]})
    page = upload(open_page("import_file"), "lists.jsonl", text.encode())
    labelled(page.selectbox, "A list in a cell is").set_value(None).run()
    order = [element.type for element in page.main]
    assert order.index("error") < order.index("selectbox")
    assert "One rater" in page.error[0].value
    labelled(page.selectbox, "A list in a cell is").set_value("sets").run()
    assert imports(page) == ["Import 2 items and 2 ratings"]


def test_nested_records_and_paths_are_offered(open_page):
    page = upload(open_page("import_file"), "results.json", promptfoo().encode())
    labelled(page.selectbox, "Where the records are").set_value("results.results").run()
    labelled(page.selectbox, "Prompt").set_value("prompt.raw").run()
    labelled(page.selectbox, "Response").set_value("response.output").run()
    assert imports(page) == ["Import 2 items"]


def test_known_texts_can_be_joined(db, open_page):
    study = make_study(db)
    row = get_item(study, "r0").content | {"id": "other", "annotator_mode": "A1"}
    page = into(open_page("import_file"), study, "x.json", json.dumps([row]))
    labelled(page.checkbox, "as labels").check().run()
    assert "Join items by their text" in page.warning[0].value
    labelled(page.checkbox, "Join items").check().run()
    assert imports(page) == ["Import 1 rating"]


def test_a_column_of_workers_is_not_guessed_to_be_labels(open_page):
    text = b"worker_id,first,second\nw1,safe,unsafe\nw2,safe,unsafe\n"
    page = upload(open_page("import_file"), "survey.csv", text)
    assert labelled(page.radio, "Labels").value == "A row for each rater"
    assert imports(page) == ["Import 2 items and 4 ratings"]


def test_someone_who_may_not_start_a_study_is_offered_only_their_own(db, open_page):
    study = make_study(db)
    owner = open_study(db, actor_for(db, redeem(db, owner_link(db))[0]), study.name)
    first = actor_for(db, redeem(db, invite(owner, "first", "researcher"))[0])
    link = invite(open_study(db, first, study.name), "second", "researcher")
    page = open_page("import_file", token=redeem(db, link)[0])
    upload(page, "more.csv", b"prompt,response\np,r\n")
    assert labelled(page.selectbox, "Add to").options == [study.name]
