"""Finding one's work, and doing it, by touch on a small screen."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotate.formats.records import ItemRecord
from tests.browser.card import Card
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
LONG = {"prompt": "Why is the sky blue?", "response": "A long sentence that goes on. " * 150}
KEYS = re.compile(r"\b(Enter|Esc|Tab|Space|[Dd]igits?|Press)\b|↓")


def serious(card):
    found = Axe().run(card.page, ".annotate-card").response["violations"]
    return [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]


def tap(card, *names):
    for name in names:
        card.root.get_by_role("button", name=name, exact=True).tap()
    return card


def answer(card):
    for question in card.root.locator(".question").all():
        question.locator(".option").first.tap()
    return tap(card, "Submit")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_person_in_three_studies_is_led_through_them(server, visit, name, scheme):
    done, small, large = (
        make_study(server.db, count, name=f"{name}-{count}") for count in (2, 1, 34)
    )
    Labeller(done, name).label_all()
    for study in (small, large):
        Labeller(study, name, same_as=done.name)
    card = Card(visit(server.link(done, name), color_scheme=scheme, **PHONE)).on("working")
    shown = card.root.locator(".study")
    expect(shown).to_have_text(small.name)
    counts = tap(card, "Studies").root.locator(".places .count")
    expect(counts).to_have_text(["1 left", "34 left", "Nothing left"])
    assert not serious(card)

    answer(tap(card, "Close")).on("finished")
    expect(counts).to_have_text(["34 left", "Nothing left", "Nothing left"])
    expect(card.root.locator("h2")).to_have_text("Done here")
    assert not serious(card)
    expect(tap(card, "Review your answers").root.locator(".answers button")).to_have_count(1)
    assert not serious(card)
    card.root.locator(".answers button").tap()
    expect(card.root.locator(".context")).to_contain_text("Your answer 1 of 1")
    assert not serious(card)
    tap(card, "Return to work", "Continue")
    expect(shown).to_have_text(large.name)
    assert card.page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_adjudicator_opens_on_the_disputes(server, visit, name):
    study = make_study(server.db, 2, name=name)
    for mode in ("A1", "A2"):
        Labeller(study, f"{name}-{mode}").label_all(mode, 1, 0)
    card = Card(visit(server.link(study, name, "adjudicator"))).start()
    expect(card.root.locator(".votes")).to_have_count(2)
    card.page.goto(f"{server.url}/?study={name}")
    expect(card.on("finished").root.get_by_role("link", name="2 disputes")).to_be_visible()
    card.page.goto(server.url)
    expect(card.on("working").root.locator(".votes")).to_have_count(2)


def test_the_card_has_the_whole_screen_and_names_no_key(server, visit, name):
    study = make_study(server.db, [ItemRecord("x", "x", LONG, "row")], name=name)
    turns = {"messages": [{"role": "user", "content": "Book a table"}]}
    other = make_study(server.db, [ItemRecord("d", "d", turns, "row")], "clarification", f"{name}2")
    link = server.link(study, name)
    Labeller(other, name, same_as=study.name)
    card = Card(visit(link, **PHONE)).on("welcome")
    page, panes = card.page, card.root.locator(".panes")
    assert not re.search(r"\b(Enter|Esc)\b", card.root.inner_text())
    tap(card, "Start").on("working")
    assert panes.bounding_box()["height"] > 650
    assert card.root.locator(".text").evaluate("text => text.scrollHeight <= text.clientHeight")

    opener = page.get_by_test_id("stExpandSidebarButton")
    box = opener.bounding_box()
    assert box["x"] + box["width"] <= card.root.locator(".study").bounding_box()["x"]
    option = card.root.locator(".option").first
    option.scroll_into_view_if_needed()
    box = option.bounding_box()
    opener.tap()
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).to_have_attribute("data-collapsed", "false")
    page.touchscreen.tap(box["x"] + box["width"] - 10, box["y"] + box["height"] / 2)
    expect(sidebar).to_have_attribute("data-collapsed", "true")
    assert card.picked == []

    page.set_viewport_size({"width": 844, "height": 390})
    assert panes.bounding_box()["height"] > 250
    answer(card).on("finished")
    tap(card, "Continue").on("working")
    card.root.locator(".option").first.tap()
    for question in card.root.locator(".question:visible").all()[1:]:
        question.locator(".option, textarea").first.tap()
        assert not KEYS.search(card.root.inner_text())


def test_formatted_arabic_runs_right_to_left(server, visit, name):
    content = {"prompt": "Eggs?", "response": "**اسلق** البيضة.\n\n- ست دقائق\n\nThen peel it."}
    study = make_study(server.db, [ItemRecord("x", "x", content, "row")], name=name)
    card = Card(visit(server.link(study, name))).start().press("m")
    parts = card.root.locator(".prose :is(p, li)")
    expect(parts).to_have_count(4)
    directions = parts.evaluate_all("all => all.map(part => getComputedStyle(part).direction)")
    assert directions == ["ltr", "rtl", "rtl", "ltr"]
