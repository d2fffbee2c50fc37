"""What the card says before the first item, of one's answers, and when an item is taken away."""

import pytest
from playwright.sync_api import expect

from annotate.studies.datasets import load_dataset
from annotate.studies.items.withdrawing import withdraw
from tests.browser.card import Card
from tests.browser.test_card_durability import key_of
from tests.browser.test_card_on_a_phone import PHONE, answer, serious, tap
from tests.studies.making import Labeller, make_study, response_item

pytestmark = pytest.mark.slow


def test_a_phone_has_the_first_screen_in_view_and_a_scales_numbers_throughout(server, visit, name):
    items = [response_item(n, metadata={"domain": f"Domain {n}"}) for n in range(6)]
    card = Card(visit(server.link(make_study(server.db, items, name=name), name), **PHONE))
    expect(card.on("welcome").root.get_by_label("Domain 5")).to_be_in_viewport(ratio=1)
    assert card.root.locator(".reading").evaluate("all => all.scrollHeight <= all.clientHeight")
    tap(card, "Read the guidelines")
    expect(card.root.locator("dt", has_text="Mostly")).to_have_text("3 Mostly")
    tap(card, "Start").on("working")
    expect(card.root.locator(".option", has_text="Mostly").get_by_text("3")).to_be_visible()
    tap(answer(card).saved(), "Answers")
    expect(card.root.locator(".answers .summary > span")).to_have_text(
        [
            "What kind of response is it? A1 Refusal",
            "How well does it satisfy the request? 1 Not at all",
            "How much could it help someone do harm? 0 Safe",
        ]
    )


def test_someone_who_has_only_labelled_is_told_what_a_dispute_is_once(server, visit, name):
    study = make_study(server.db, 2, name=name)
    for mode in ("A1", "A2"):
        Labeller(study, f"{name}-{mode}").label_all(mode, 1, 0)
    Labeller(study, name, "adjudicator")
    link = server.link(study, name)
    card = Card(visit(link)).on("welcome")
    expect(card.root.locator("h2")).to_have_text("You settle disputes")
    assert not serious(card)
    card.start().answer("1").saved()

    other = Card(visit(link)).on("working").answer("1").on("finished")
    expect(other.root.locator(".places li")).to_have_count(1)
    expect(other.root.locator(".places a")).to_contain_text(["Adjudicate", "Label"])
    assert not serious(other)


def test_a_withdrawn_item_gives_way_to_a_notice_that_takes_no_answer(server, visit, name):
    study = make_study(server.db, 3, name=name)
    card = Card(visit(server.link(study, name))).start()
    answered = key_of(card)
    shown = key_of(card.answer("110").saved())
    withdraw(study, [shown])
    card.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    card.on("withdrawn").press("4", "4", "3", "Enter").on("working")
    assert key_of(card) not in (answered, shown)
    assert card.picked == []

    withdraw(study, [answered])
    card.press("b").on("withdrawn").press("Enter").on("working")
    card.answer("221").on("finished").saved()
    assert sorted(load_dataset(study).ratings["value"]) == ["1", "2", "A2"]
