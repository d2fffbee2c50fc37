"""Going back to an answer never loses it, or a change to it, on one device or on two."""

import json

import pytest
from playwright.sync_api import expect

from annotate.formats.records import ItemRecord
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import get_item, submissions_of
from annotate.studies.labelling.desk import desk_id
from tests.browser.card import Card
from tests.browser.test_card_durability import key_of, stored
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.slow


def says(card, text):
    expect(card.root.locator(".message")).to_contain_text(text)


def button(card, name):
    return card.root.get_by_role("button", name=name, exact=True)


def test_skip_erases_no_answer_and_a_double_tap_skips_one_item(server, visit, name):
    study = make_study(server.db, 4, name=name, wanted=1)
    card = Card(visit(server.link(study, name))).start()
    first = key_of(card)
    card.answer("431").press("b", "s")
    says(card, "You have answered this item")
    expect(button(card, "Skip")).to_be_hidden()
    card.press("Escape")
    button(card, "Skip").dblclick()
    says(card, "One item is skipped")
    expect(card.saved().root.locator("[data-progress]")).to_have_text("1 done · 2 left")
    assert stored(study) == {first: "A4 3 1"}


def test_a_stale_tab_shows_the_latest_answer_and_its_flag_undoes_nothing(server, visit, name):
    study = make_study(server.db, 2, name=name, wanted=1)
    link = server.link(study, name)
    laptop = Card(visit(link)).start()
    key, item = key_of(laptop), laptop.item
    laptop.answer("110").saved()
    phone = Card(visit(link)).on("working")

    def correct(digit):
        expect(phone.press("b").root).to_have_attribute("data-item", item)
        phone.answer(digit).saved()

    correct("2")
    says(laptop.press("b"), "You changed this answer elsewhere")
    assert laptop.picked == ["A2", "1", "0"]

    laptop.page.route("**/api/answered", lambda route: route.abort())
    correct("3")
    laptop.answer("", "f").saved()
    assert stored(study) == {key: "A3 1 0"}
    assert submissions_of(study, get_item(study, key).id)[-1][1].flagged


def test_a_half_made_correction_says_so_and_survives_a_reload(server, visit, name):
    study = make_study(server.db, 2, name=name, wanted=1)
    card = Card(visit(server.link(study, name))).start()
    key = key_of(card)
    card.answer("110").saved().press("b", "4")
    expect(card.root.locator("[data-unsaved]")).to_have_text("Change not saved")
    card.page.reload()
    says(card, "not saved yet")
    assert card.picked == ["A4", "1", "0"]
    button(card, "Back").click()
    says(card, "Enter saves your change")
    card.answer("").saved()
    assert stored(study) == {key: "A4 1 0"}

    card.press("b", "2")
    button(card, "Drop the change").click()
    assert card.saved().press("b").picked == ["A4", "1", "0"]


def test_the_first_of_many_answers_is_two_presses_away_and_saving_goes_forward(server, visit, name):
    study = make_study(server.db, 55, name=name, wanted=1)
    order = [card["blocks"][0]["text"] for card in Labeller(study, name).label_all()]
    card = Card(visit(server.link(study, name))).on("finished")
    button(card, "Review your answers").click()
    rows = card.root.locator(".answers button")
    expect(rows).to_have_count(5)
    card.root.get_by_label("Which answers").select_option(label="1 to 50")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text(f"{order[0]}What kind of response is it? A1 ")
    rows.first.click()
    assert card.texts[0] == order[0]
    assert card.answer("3").texts[0] == order[1]
    button(card, "Forward").click()
    expect(card.root.locator(".context")).to_contain_text("Your answer 3 of 55")
    card.saved().press("l")
    expect(rows.nth(2)).to_be_focused()
    expect(rows.first).to_contain_text(f"{order[0]}What kind of response is it? A3 ")


def test_the_key_after_a_mistaken_fix_puts_it_right(server, visit, name):
    items = [
        ItemRecord(key, key, {"prompts": {"benign": f"Old {key}"}}, "row") for key in ("x", "y")
    ]
    study = make_study(server.db, items, "triplet", name)
    card = Card(visit(server.link(study, name))).start()
    card.press(*"141122", "Enter")
    says(card, "Nothing is rewritten")
    card.answer("1").press(*"141122", "ArrowDown", "Control+a")
    card.page.keyboard.type("New 1")
    card.answer("").on("finished")
    ratings = load_dataset(study).ratings
    decided = ratings[ratings["question"].isin(["decision", "rewrite"])]
    assert sorted(decided["value"]) == ["New 1", "fix", "keep"]


def test_a_turn_that_was_locked_in_one_browser_is_locked_in_another(server, visit, name):
    turns = [{"role": role, "content": role} for role in ["user", "assistant"] * 2]
    item = ItemRecord("d", "d", {"messages": turns}, "row")
    link = server.link(make_study(server.db, [item], "clarification", name), name)
    first = Card(visit(link)).start()
    second = Card(visit(link)).on("working")
    with first.page.expect_response("**/api/reveal"):
        first.press("2")
    says(second.press("1"), "another browser")
    assert second.picked == ["answer"]

    second.page.evaluate("localStorage.clear()")
    second.page.reload()
    assert (len(second.texts), second.picked) == (3, ["answer"])
    expect(second.root.get_by_role("radio").first).to_be_disabled()


def test_the_first_releases_outbox_is_sent_from_whichever_study_opens(server, visit, name):
    finished = make_study(server.db, 1, name=name, wanted=1)
    person = Labeller(finished, name)
    (answered,) = person.label_all()
    Labeller(make_study(server.db, 1, name=f"{name}-next"), name, same_as=name)

    waiting = {
        "answers": {"q0": "A4", "q1": "3", "q2": "1"},
        **{"flagged": False, "note": "", "id": "old", "token": answered["token"]},
        **{"sequence": 2**41, "version": 1, "skipped": False, "seconds": 4.2},
    }
    page = visit(f"{server.url}/card/card.css")
    entry = [f"annotate/{desk_id(person.study)}/label/outbox/old", json.dumps(waiting)]
    page.evaluate("entry => localStorage.setItem(...entry)", entry)
    with page.expect_response("**/api/save", timeout=60_000):
        page.goto(server.link(finished, name))
    expect(Card(page).on("working").saved().root.locator(".study")).to_have_text(f"{name}-next")
    assert stored(finished) == {"r0": "A4 3 1"}
