"""Putting items and studies right from the pages."""

from annotate.api import Workspace
from annotate.studies.items.browsing import get_item
from tests.studies.making import Labeller, make_study
from tests.web.test_import_and_export import labelled, upload


def test_a_corrected_file_is_offered_as_an_update(db, open_page):
    study = make_study(db, 1)
    Labeller(study, "rater").label_all()

    def offer():
        page = upload(open_page("import_file"), "x.csv", b"id,prompt,response\nr0,Prompt 0,New\n")
        return labelled(page.selectbox, "Add to").set_value(study.name).run()

    page = offer()
    said = " ".join(info.value for info in page.info)
    assert "differs from the study in the text of 1 item" in said
    assert "already has everything" not in said
    labelled(page.checkbox, "Take the file").check().run()
    assert not [button for button in page.button if "Import" in button.label]
    labelled(page.radio, "Earlier ratings of 1 changed text").set_value(False).run()
    labelled(page.button, "Import 2 corrections").click().run()
    assert get_item(study, "r0").content["response"] == "New"
    assert Workspace(db).study(study.name).ratings().empty
    assert "already has everything" in offer().info[0].value


def test_an_item_is_assigned_and_reopened_from_its_view(db, open_page):
    study = make_study(db, 1, wanted=1)
    first, second = Labeller(study, "first"), Labeller(study, "second")
    first.label_all()
    page = open_page("items", study.name)
    labelled(page.selectbox, "To").set_value("second")
    labelled(page.button, "Assign 1 item").click().run()
    assert len(second.cards()) == 1
    assert "Assigned to second" in [info.value for info in page.info]
    labelled(page.radio, "How").set_value("Ask everyone afresh")
    labelled(page.button, "Apply to 1 item").click().run()
    assert Workspace(db).study(study.name).gold().empty
    labelled(page.button, "Bring back").click().run()
    assert len(Workspace(db).study(study.name).gold()) == 3


def test_an_archived_study_is_listed_apart(db, open_page):
    make_study(db, name="pilot")
    Workspace(db).study("pilot").archive()
    page = open_page("home")
    assert "1 archived study" in [expander.label for expander in page.expander]
    assert not page.get("progress")
