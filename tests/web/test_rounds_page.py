import pytest

import annotate
from annotate.studies.people.members import invite
from annotate.tasks import builtin_names
from tests.studies.making import Labeller, make_study
from tests.web.test_import_and_export import labelled, upload
from tests.web.test_team_pages import Tab


@pytest.mark.parametrize("task", builtin_names())
def test_the_form_draws_every_built_in_task_unchanged(db, open_page, task):
    make_study(db, 0, task=task)
    page = Tab(open_page, "rounds").page
    assert not page.error
    assert any("the task is the same" in text.value for text in page.markdown)


@pytest.mark.slow
def test_an_added_option_a_mistake_and_the_links_of_a_new_round(db, open_page):
    study = make_study(db, 4)
    invite(Labeller(study, "lead", "researcher").study, "guest")
    tab = Tab(open_page, "rounds").click("Add an option")
    assert "option 5" in tab.page.info[0].value
    tab.fill("text_input", "Label 5", "Off topic").run()
    tab.fill("radio", "Items", "disputed").run()
    assert "no disputed items" in tab.page.error[0].value
    tab.fill("radio", "Items", "fresh").run().fill("number_input", "At most", 3).run()
    tab.fill("text_input", "The new study", "second").run().click("Start the round")

    second = annotate.Workspace(db).study("second")
    assert second.opened.task.by_name["mode"].values[-1] == "off_topic"
    assert second.status()["items"] == 3
    assert [link.name for link in tab.page.session_state[f"unsent-{second.opened.id}"]] == ["guest"]


def test_a_new_study_gets_a_task_that_is_written_on_the_import_page(db, open_page):
    page = upload(open_page("import_file"), "tone.csv", b"prompt,response\nHello,Go away\n")
    labelled(page.selectbox, "Task").set_value("Write a task").run()
    assert "fill in its wording" in page.info[0].value
    labelled(page.text_input, "Question").set_value("Is it polite?").run()
    labelled(page.button, "Import 1 item").click().run()
    task = annotate.Workspace(db).study("tone").opened.task
    assert task.by_name["is_it_polite"].values == ("yes", "no")
