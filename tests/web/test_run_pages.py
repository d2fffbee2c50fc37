"""The pages find their runs again, and lead from one step to the next."""

import pytest

from annotate.runs.control import list_runs
from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from tests.live.making import QUERY, dialogue, imported, items, triplets, work_off
from tests.live.safe_completion.test_generating import Script
from tests.live.scripted import Fail, ScriptedServer, obey
from tests.studies.making import make_study
from tests.web.test_benchmark_pages import html, labelled, press


@pytest.fixture
def server(db):
    with ScriptedServer() as running:
        save_model(db, COMMAND_LINE, "m", running.model())
        save_model(db, COMMAND_LINE, "second", running.model("helper"))
        yield running


def buttons(page):
    return [button.label for button in page.button]


def links(page):
    return {(link.proto.page, link.proto.query_string) for link in page.get("page_link")}


def one_cell(page):
    labelled(page.multiselect, "Harm domains").set_value(["Fraud and Deception"])
    labelled(page.multiselect, "Task types").set_value(["Explanation"]).run()
    return page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "study", "start"),
    [
        ("respond", "sets", "Start"),
        ("converse", "dialogues", "Start"),
        ("converse", "queries", "Start"),
        ("converse", "bare", "Draft"),
        ("generate", "sets", "Start"),
        ("judges", "study", "Run the judge"),
    ],
)
def test_a_reloaded_page_shows_its_run_and_offers_no_second(
    db, server, open_page, module, study, start
):
    triplets(db, "x")
    make_study(db, 2)
    imported(db, [dialogue("Bass?")], "dialogues")
    imported(db, [QUERY], "queries")
    imported(db, [QUERY | {"checklist": None}], "bare")
    page = open_page(module, study)
    for box in page.text_input:
        if box.label == "Add them to the study":
            box.set_value("a-name-that-the-reload-forgets").run()
    labelled(page.button, start).click().run()

    reloaded = open_page(module, study)
    assert not reloaded.exception
    assert buttons(reloaded).count("Cancel") == 1
    assert start not in buttons(reloaded)
    assert len(list_runs(db, COMMAND_LINE)) == 1


def test_a_finished_run_links_to_its_study_and_retries_its_failures(db, server, open_page):
    server.reply = lambda request: Fail(400) if request.text == "x benign" else obey(request)
    triplets(db, "x")
    press(db, open_page("respond", "sets"), "Start")
    for page in (open_page("respond", "sets"), open_page("runs")):
        assert ("items", "study=sets-responses") in links(page)
        assert any("7 of 7 responses · 1 failed" in caption.value for caption in page.caption)
    server.reply = obey
    press(db, page, "Ask again where it failed")
    assert len(items(db, "sets-responses")) == 7


def test_generate_leads_to_respond_which_asks_before_using_an_earlier_study(db, server, open_page):
    server.reply = Script("tickets")
    triplets(db, "x")
    page = one_cell(open_page("generate"))
    labelled(page.button, "Start").click().run()
    assert "still being written" in open_page("respond", "sets").info[0].value

    work_off(db)
    page.run()
    assert ("respond", "study=generated") in links(page)
    assert page.query_params["study"] in ("generated", ["generated"])
    assert any("1 of 1 set ·" in caption.value for caption in page.caption)
    assert "Start" in buttons(open_page("respond", "generated"))

    earlier = open_page("respond", "sets")
    assert "Start" not in buttons(earlier)
    assert ("respond", "study=generated") in links(earlier)
    assert "Start" in buttons(earlier.toggle[0].set_value(True).run())


def test_the_playground_keeps_its_replies_over_a_reload_and_can_ask_afresh(db, server, open_page):
    page = open_page("playground")
    for box, text in zip(page.text_area, ("one", "two", "three"), strict=True):
        box.set_value(text)
    press(db, page.run(), "Send")
    assert html(open_page("playground")).count("Scripted text.") == 3

    assert any("reuses 3 replies" in text.value for text in page.markdown)
    press(db, page, "Send")
    assert len(server.requests) == 3
    labelled(page.checkbox, "Ask afresh").check().run()
    press(db, page, "Send")
    assert len(server.requests) == 6
