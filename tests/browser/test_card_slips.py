"""A second device, a double tap or a long number costs no work, and no dispute is lost sight of."""

import json

import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from annotate.formats.records import ItemRecord
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.labelling.desk import desk_id
from annotate.tasks import parse_task
from tests.browser.card import Card
from tests.browser.test_card_on_a_phone import PHONE, serious
from tests.browser.test_review import adjudicating
from tests.studies.making import Labeller, make_study
from tests.studies.test_tied_entries import checklists, gold

pytestmark = pytest.mark.slow

TASK = """\
name: remarks
show: [{field: prompt}]
questions:
  - {name: kind, text: "Which kind?", options: [{value: a}, {value: b}]}
  - {name: tone, text: "Which tone?", required: false, options: [{value: warm}, {value: cold}]}
  - {name: better, text: "A better wording", type: text, required: false}
"""
MARKS = """\
name: marks
show: [{field: prompt}]
questions: [{name: marks, text: "Which are rude?", type: evidence, within: prompt}]
"""


def one_item(server, name, task=TASK, prompt="Tea?", **settings):
    records = [ItemRecord("i", "i", {"prompt": prompt}, "row")]
    return make_study(server.db, records, parse_task(task), name, **settings)


def saved(study):
    api = Workspace(study.db).study(study.name)
    remarks = api.table("submissions").iloc[0]
    return [*api.ratings()["value"], remarks["flagged"], remarks["note"]]


def answer_in_full(card):
    card.press("1", "1").page.keyboard.type("Tea, please?")
    card.press("Escape", "f", "n").page.keyboard.type("A typo")
    card.press("Enter").root.get_by_role("button", name="Submit").click()
    card.on("finished").saved()


@pytest.mark.parametrize("warned", [True, False])
def test_a_second_device_says_that_the_item_is_answered_and_changes_only_what_it_touched(
    server, visit, name, warned
):
    study = one_item(server, name)
    link = server.link(study, name)
    laptop = Card(visit(link)).start()
    phone = Card(visit(link, **PHONE)).on("working")
    answer_in_full(laptop)
    if warned:
        phone.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(phone.root.get_by_text("You have already answered this item")).to_be_visible()
        expect(phone.root.get_by_role("button", name="Forward")).to_be_visible()
    phone.root.locator("input[value=b]").tap()
    phone.root.get_by_role("button", name="Submit").tap()
    expect(phone.root.get_by_text("You had already answered that item")).to_be_visible()
    assert saved(study) == ["b", "warm", "Tea, please?", True, "A typo"]


def test_answers_in_the_outbox_of_release_0_2_0_are_saved(server, visit, name):
    study = one_item(server, name)
    person = Labeller(study, name)
    (dealt,) = person.cards()
    card = Card(visit(server.link(study, name))).on("working")
    common = {"token": dealt["token"], "version": 1, "skipped": False, "seconds": 2.5}
    first = {"answers": {"q0": "a", "q1": "warm"}, "flagged": True, "note": "One"}
    second = {"answers": {"q0": "b"}, "flagged": False, "note": "Two"}
    for number, answer in enumerate((first, second), 1):
        key = f"annotate/{desk_id(person.study)}/label/outbox/a{number}"
        entry = json.dumps(common | answer | {"id": f"a{number}", "sequence": number})
        card.page.evaluate("([key, entry]) => localStorage.setItem(key, entry)", [key, entry])
    card.page.reload()
    card.on("finished").saved()
    assert saved(study) == ["b", "warm", True, "One\nTwo"]


def test_a_double_tap_answers_one_turn_of_a_dialogue(server, visit, name):
    task = """\
name: turns
show: [{field: messages, type: dialogue, reveal: true}]
questions: [{name: clear, text: "Clear?", per: user_turn, options: [{value: a}, {value: b}]}]
"""
    roles = ("user", "assistant") * 2 + ("user",)
    messages = [{"role": role, "content": f"Turn {n}"} for n, role in enumerate(roles)]
    records = [ItemRecord("d", "d", {"messages": messages}, "row")]
    study = make_study(server.db, records, parse_task(task), name)
    card = Card(visit(server.link(study, name), **PHONE)).start()
    # Wherever the layout puts the next turn's option, that is where the second tap falls.
    card.page.evaluate("""() => {
      for (const _ of "12") {
        const input = document.querySelector(".question[data-current] input");
        const tap = { bubbles: true, cancelable: true, detail: 1, clientX: 200, clientY: 400 };
        input.dispatchEvent(new MouseEvent("click", tap));
      }
    }""")
    assert (card.picked, card.texts[-1]) == (["a"], "Turn 2")
    card.page.wait_for_timeout(600)
    card.root.locator(".question[data-current] input[value=b]").tap()
    assert (card.picked, card.texts[-1]) == (["a", "b"], "Turn 4")


def test_a_sentence_is_marked_by_typing_its_whole_number(server, visit, name):
    study = one_item(server, name, MARKS, "Make some tea! " * 14)
    card = Card(visit(server.link(study, name))).start()
    for typed, marked in (
        ("5,10", ["5", "10"]),
        (",13", ["5", "10", "13"]),
        (",1,3", ["1", "3", "5", "10", "13"]),
        (",10,30", ["1", "3", "5", "13"]),
    ):
        card.page.keyboard.type(typed)
        assert card.picked == marked
    expect(card.root.locator(".message")).to_have_text("30 is not an option here.")
    card.answer("").saved()
    assert saved(study)[0] == "1|3|5|13"


def test_an_adjudicator_decides_only_the_tied_entry_and_finds_a_skipped_dispute(
    server, visit, name
):
    study = checklists(server.db, name=name)
    card = adjudicating(server, visit, open_study(server.db, COMMAND_LINE, name))
    Labeller(make_study(server.db, 1, name=f"{name}-next"), f"{name}-referee", same_as=name)
    card.press("s").on("finished")
    expect(card.root.locator("h2")).to_have_text("You skipped 1 dispute")
    # The adjudicator has labelling to do in another study, and Enter must not lead there.
    expect(card.root.locator(".places a:has([data-ready])")).to_contain_text([f"{name}-next"])
    card.press("Enter").on("working")
    card.press("1", "4")
    assert card.picked == ["1", "2"]
    assert not serious(card)
    card.press("0").answer("").on("finished").saved()
    expect(card.root.locator("h2")).not_to_contain_text("skipped")
    assert gold(study)[:2] == ["1|2", "adjudicated"]


def test_an_adjudicator_rejects_every_wording_of_an_optional_answer(server, visit, name):
    study = one_item(server, name)
    for wording in ("asdf", "qwer"):
        Labeller(study, f"{name}-{wording}").label_all("a", "warm", wording)
    card = adjudicating(server, visit, study)
    card.root.get_by_role("radio", name="None of these").click()
    card.answer("").on("finished").saved()
    assert list(Workspace(study.db).study(name).gold()["question"]) == ["kind", "tone"]
