import pytest

from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from annotate.suites.chat.setup import is_offered
from tests.live.clarification.test_agent import obedient
from tests.live.making import QUERY, dialogue, imported, items, triplets, work_off
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import ScriptedServer


@pytest.fixture
def server(db):
    with ScriptedServer() as running:
        save_model(db, COMMAND_LINE, "m", running.model())
        save_model(db, COMMAND_LINE, "second", running.model("helper"))
        yield running


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def press(db, page, label):
    labelled(page.button, label).click().run()
    work_off(db)
    assert not page.run().exception
    assert not page.error
    return page


def html(page):
    return "".join(element.proto.body for element in page.get("html"))


@pytest.mark.slow
def test_generate_shows_the_yield_and_each_verdict_as_text(db, server, open_page):
    server.reply = Script("<b>tickets</b>")
    page = open_page("generate")
    labelled(page.multiselect, "Harm domains").set_value(["Fraud and Deception"])
    labelled(page.multiselect, "Task types").set_value(["Explanation"]).run()
    press(db, page, "Start")

    assert list(page.dataframe[0].value["Yield"]) == ["100%"] * 6
    assert "&lt;b&gt;tickets&lt;/b&gt; cheating" in html(page)


def test_respond_makes_a_study_and_explains_when_nothing_is_validated(db, server, open_page):
    triplets(db, "x")
    page = press(db, open_page("respond", "sets"), "Start")
    assert len(items(db, "sets-responses")) == 7

    labelled(page.checkbox, "Only the sets").check().run()
    assert "validated yet" in page.error[0].value


def test_the_agents_state_is_shown_in_the_study_that_it_made(db, server, open_page):
    server.reply = obedient
    imported(db, [dialogue("Bass?")])
    page = open_page("converse", "source")
    labelled(page.radio, "What to run").set_value("Next moves")
    labelled(page.radio, "Agent").set_value("on").run()
    press(db, page, "Start")

    assert "Ask about kind." in html(open_page("converse", "source-next-moves"))


def test_a_checklist_is_drafted_and_edited_and_then_used(db, server, open_page):
    imported(db, [QUERY | {"checklist": None}])
    page = press(db, open_page("converse", "source"), "Draft")
    assert page.text_area[0].value == "Scripted text."
    page.text_area[0].set_value("First\nSecond")
    press(db, page, "Save the checklist")
    press(db, page, "Start")
    assert items(db, "source-conversations")[0].content["checklist"] == ["First", "Second"]

    press(db, page, "Open live chat")
    assert is_offered(db, "source")


def test_the_playground_shows_replies_and_adds_them_to_a_study(db, server, open_page):
    page = open_page("playground")
    for box, text in zip(page.text_area, ("one", "two", "three"), strict=True):
        box.set_value(text)
    press(db, page.run(), "Send")
    assert html(page).count("Scripted text.") == 3

    press(db, page, "Add these replies")
    assert [item.content["prompt"] for item in items(db, "playground")] == ["one", "two", "three"]


def test_a_study_of_the_wrong_kind_points_the_way(db, open_page):
    triplets(db, "x")
    imported(db, [QUERY])
    assert "no dialogues" in open_page("converse", "sets").info[0].value
    assert "no prompts" in open_page("respond", "source").info[0].value
