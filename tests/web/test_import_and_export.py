import re

from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import iter_items
from tests.formats.reading import values
from tests.formats.test_messy_files import ITEMS, RATINGS, workbook
from tests.studies.making import Labeller, make_study

TASK = b"name: own\nshow: [{field: body}]\nquestions: [{name: why, text: Why, type: text}]"


def upload(page, name, data, position=0):
    return page.file_uploader[position].set_value((name, data, "application/octet-stream")).run()


def labelled(widgets, label):
    return next(widget for widget in widgets if label in widget.label)


def test_a_wide_file_is_guessed_previewed_and_only_then_written(db, open_page):
    page = upload(
        open_page("import_file"), "pilot.csv", b"id,rater_1,gpt4,final\n1,a,b,a\n2,b,b,b\n"
    )
    assert [labelled(page.multiselect, name).value for name in ("People", "Judges", "Gold")] == [
        ["rater_1"],
        ["gpt4"],
        ["final"],
    ]
    assert roles_by_study(db, COMMAND_LINE) == {}
    labelled(page.button, "Import 2 items and 6 ratings").click().run()
    assert values(load_dataset(open_study(db, COMMAND_LINE, "pilot")))["1", "gpt4"] == "b"
    assert "Imported 2 items" in page.success[0].value


def test_labels_off_the_scale_are_remapped_and_unmatched_rows_shown(db, open_page):
    study = make_study(db)
    page = upload(open_page("import_file"), "x.csv", b"id,annotator_mode\nr0,full\nr9,A1\n")
    labelled(page.selectbox, "Add to").set_value(study.name).run()
    assert "row 2" in page.error[0].value
    assert "relabel" not in page.error[0].value
    labelled(page.selectbox, "full").set_value("A4").run()
    assert "r9" in page.warning[0].value
    labelled(page.button, "Import 1 rating").click().run()
    assert values(load_dataset(study)) == {("r0", "annotator_mode"): "A4"}


def test_a_sheet_a_task_file_and_a_column_can_be_chosen(db, open_page):
    page = upload(open_page("import_file"), "book.xlsx", workbook(RATINGS, ITEMS))
    labelled(page.selectbox, "Task").set_value("My own task file").run()
    upload(page, "own.yaml", TASK, 1)
    labelled(page.selectbox, "Sheet").set_value("Round 2").run()
    labelled(page.selectbox, "Body").set_value("response").run()
    labelled(page.button, "Import 3 items").click().run()
    items = iter_items(open_study(db, COMMAND_LINE, "book"))
    assert [item.content for item in items] == [{"body": row[3]} for row in ITEMS[1:]]


def test_the_export_page_previews_each_export_or_says_that_it_is_empty(db, open_page):
    study = make_study(db)
    assert "nothing to export" in open_page("export", study.name).info[0].value
    Labeller(study, "annotator-a").label_all("A2", 3, 1)
    page = open_page("export", study.name)
    assert page.dataframe[0].value["value"].tolist()[:3] == ["A2", "3", "1"]
    for what in ("gold-wide", "ratings", "items", "submissions", "task", "release"):
        assert len(page.radio[0].set_value(what).run().get("download_button")) == 1


def test_a_message_names_controls_that_the_page_has(open_page):
    page = upload(open_page("import_file"), "odd.csv", b"foo,bar\nsome text,other text\n")
    labelled(page.selectbox, "Task").set_value("Recognise it from the file").run()
    named = [name for name in re.findall("“(.+?)”", page.info[0].value) if name != "Write a task"]
    assert named == ["Task", "Prompt", "Response", "People", "Judges"]
    assert set(named) <= {widget.label for widget in (*page.selectbox, *page.multiselect)}
