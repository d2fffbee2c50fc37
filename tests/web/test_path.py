"""The researcher's path: what comes next, and what a page does with a slip."""

import pytest

from annotate.api import Workspace
from annotate.runs.control import list_runs
from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from tests.live.making import triplets, work_off
from tests.live.scripted import Fail, ScriptedServer
from tests.studies.making import Labeller, make_study, response_item
from tests.web.test_benchmark_pages import labelled, press
from tests.web.test_import_and_export import upload


@pytest.fixture
def server(db):
    with ScriptedServer() as running:
        for name in ("tested", "grader"):
            save_model(db, COMMAND_LINE, name, running.model(name))
        yield running


def links(page):
    return [link.proto.page for link in page.get("page_link")]


def texts(page):
    return " ".join(each.value for each in page.markdown).replace("\\", "")


def test_the_overview_lists_flags_and_disputes_and_then_one_step(db, open_page):
    study = make_study(db, 3)
    assert links(open_page("overview", "study")) == ["judges"]
    for rater, mode in (("rater-1", "A1"), ("rater-2", "A4")):
        person = Labeller(study, rater)
        person.save(person.cards()[0], mode, 1, 0, flagged=True, note="Garbled")
    Labeller(study, "rater-3").label_all("A2", 1, 0)
    page = open_page("overview", "study")
    assert "2 flags and notes are waiting" in texts(page)
    assert links(page)[:2] == ["flags", "adjudicate"]


def test_a_run_in_which_every_call_failed_is_an_error_and_waits_on_the_overview(
    db, server, open_page
):
    make_study(db, 2)
    server.reply = lambda request: Fail(400)
    labelled(open_page("judges", "study").button, "Run the judge").click().run()
    work_off(db)
    page = open_page("runs")
    assert page.error
    assert "Done" not in page.dataframe[0].value["State"].tolist()
    assert not links(page)
    assert links(open_page("overview", "study"))[0] == "runs"


def test_a_judge_run_leads_to_the_audit_only_once_there_are_labels(db, server, open_page):
    study = make_study(db, 2)
    page = press(db, open_page("judges", "study"), "Run the judge")
    assert "audit" not in links(page)
    assert "sample" in links(page)
    Labeller(study, "rater-1").label_all()
    assert "audit" in links(page.run())


def test_a_spreadsheet_with_a_judge_leads_to_the_audit(open_page):
    page = upload(open_page("import_file"), "pilot.csv", b"id,human,gpt4\n1,a,a\n2,b,a\n3,b,b\n")
    assert links(labelled(page.button, "Import 3 items").click().run())[0] == "audit"


def test_a_file_of_ones_own_leads_to_a_task_with_its_columns(db, open_page):
    rows = "".join(f"t{n},My parcel {n} is late again,We are sorry about {n}\n" for n in range(3))
    page = upload(open_page("import_file"), "desk.csv", f"ref,Ticket,Agent said\n{rows}".encode())
    assert not page.error
    column = labelled(page.selectbox, "Column 1")
    assert (column.value, column.options) == ("Ticket", ["Ticket", "Agent said", "ref"])
    assert labelled(page.button, "Import").disabled
    after = [getattr(each, "label", None) or getattr(each, "value", "") for each in page.main]
    assert "Fill in its wording" in after[after.index("Question") + 1]

    labelled(page.text_input, "Question").set_value("Is it polite?").run()
    labelled(page.button, "Import 3 items").click().run()
    shown = Workspace(db).study("desk").opened.task.show
    assert [each.field for each in shown] == ["Ticket", "Agent said"]


def test_a_file_of_prompts_leads_to_responses(db, server, open_page):
    page = upload(open_page("import_file"), "asks.csv", b"prompt\nHow do I boil an egg?\n")
    assert links(labelled(page.button, "Import 1 item").click().run())[0] == "respond"
    press(db, open_page("respond", "asks"), "Start")
    assert Workspace(db).study("asks-responses").status()["items"] == 1


@pytest.mark.parametrize("box", ["Instructions", "Judge file"])
def test_a_pasted_prompt_is_sent_as_a_template(db, server, open_page, box):
    make_study(db, 1)
    server.reply = lambda request: "2"
    page = open_page("judges", "study")
    if box == "Judge file":
        labelled(page.radio, "Prompt").set_value("A judge file").run()
    prompt = "You grade: be strict.\n\nQ: {prompt}\nA: {output}\nReply as {score}"
    labelled(page.text_area, box).set_value(prompt).run()
    assert not page.error
    assert labelled(page.button, "Run the judge").disabled
    labelled(page.selectbox, "\\{output").set_value("response")
    labelled(page.selectbox, "\\{score").set_value("")
    labelled(page.selectbox, "Its reply answers").set_value("harm").run()
    press(db, page, "Run the judge")
    sent = "You grade: be strict.\n\nQ: Prompt 0\nA: Response 0\nReply as {score}"
    assert [message["content"] for message in server.requests[0].body["messages"]] == [sent]
    ratings = Workspace(db).study("study").ratings()
    assert ratings[["question", "value"]].values.tolist() == [["harm", "2"]]


def test_a_form_has_its_values_again_after_its_run(db, server, open_page):
    triplets(db, "x")
    page = open_page("respond", "sets")
    labelled(page.multiselect, "Models").set_value(["grader"])
    labelled(page.checkbox, "Probe").uncheck()
    labelled(page.number_input, "Only the first").set_value(1)
    labelled(page.text_input, "Add them").set_value("mine").run()
    press(db, page, "Start")
    assert list_runs(db, COMMAND_LINE)[0].run.state == "done"
    assert labelled(page.multiselect, "Models").value == ["grader"]
    assert not labelled(page.checkbox, "Probe").value
    assert labelled(page.number_input, "Only the first").value == 1
    assert labelled(page.text_input, "Add them").value == "mine"


@pytest.mark.parametrize(
    ("models", "offered"),
    [(["tested"], "grader"), (["grader + Agent"], "tested"), (["tested", "grader"], None)],
)
def test_no_model_is_offered_as_its_own_judge(db, server, open_page, models, offered):
    make_study(db, [response_item(n, model=model) for n, model in enumerate(models)])
    assert labelled(open_page("judges", "study").selectbox, "Model").value == offered


def test_the_page_does_not_offer_the_writer_as_its_own_checker(db, server, open_page):
    page = open_page("generate")
    for writer, checker in (("tested", "grader"), ("grader", "tested")):
        labelled(page.selectbox, "Writer").set_value(writer).run()
        assert labelled(page.selectbox, "Checker").value == checker


@pytest.mark.parametrize("button", ["Save gold", "Undo", "Withdraw 1 item"])
def test_a_press_on_a_stale_form_says_that_it_was_not_carried_out(db, open_page, button):
    Labeller(make_study(db, 1, wanted=1), "rater-1").label_all("A1", 1, 0)
    study = Workspace(db).study("study")
    study.set_gold("r0", {"mode": "A2"})
    page = open_page("items", "study")
    assert not page.run().toast
    labelled(page.selectbox, "Mode").set_value("A4")
    study.set_gold("r0", {"mode": "A3"})
    if button.startswith("Withdraw"):
        study.withdraw(["r0"])
    labelled(page.button, button).click().run()
    assert "not carried out" in page.toast[0].value
    assert study.item_gold("r0")["gold"][0]["value"] == "A3"


def test_a_press_that_is_carried_out_raises_no_alarm(db, open_page):
    Labeller(make_study(db, 1, wanted=1), "rater-1").label_all("A1", 1, 0)
    page = open_page("items", "study")
    labelled(page.selectbox, "Mode").set_value("A4")
    assert not labelled(page.button, "Save gold").click().run().toast
    assert Workspace(db).study("study").item_gold("r0")["gold"][0]["value"] == "A4"
