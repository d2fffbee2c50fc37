"""Review's keys act on the disagreement that showed, however slow the server is."""

import signal

import pytest
from playwright.sync_api import expect

from tests.browser.pages import Pages
from tests.browser.slow_line import SlowLine
from tests.studies.test_review import add_study

pytestmark = pytest.mark.slow


def test_a_tag_and_a_quick_j_tag_the_one_that_showed(server, visit, name):
    study = add_study(server.db, name)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/review?study={name}")
    pages = Pages(page).on("Review").says("1 of 4")
    expect(page.locator("body")).to_have_attribute("data-review-keys", "")

    def arrived(number):
        """Each move came with one tag. The page's mark is drawn a moment after its count."""
        done = str(2 * (number - 1))
        expect(page.locator("[data-review-place]")).to_have_attribute("data-done", done)
        pages.says(f"{number} of 4")

    for number, key in enumerate("12", 2):
        page.keyboard.type(f"{key}j")
        arrived(number)

    server.process.send_signal(signal.SIGSTOP)
    try:
        page.get_by_role("button", name="Gold was wrong").click()
        page.keyboard.type("j3")
        expect(page.locator("body")).to_have_attribute("data-too-soon", "")
    finally:
        server.process.send_signal(signal.SIGCONT)
    arrived(4)
    page.keyboard.type("11")
    page.get_by_role("button", name="Previous").click()
    pages.says("3 of 4")
    causes = [row["cause"] for row in study.review()["disagreements"]]
    assert causes == ["slip", "guidelines", "gold", ""]


def test_a_move_that_was_sent_before_the_tag_showed_leaves_the_tag(server, visit, name):
    study = add_study(server.db, name)
    page = visit(server.owner_link)
    line = SlowLine(page)
    page.goto(f"{server.url}/review?study={name}")
    pages = Pages(page).on("Review").says("1 of 4")
    expect(page.locator("body")).to_have_attribute("data-review-keys", "")
    expect(page.locator("[data-review-place]")).to_be_attached()
    expect(page.get_by_role("textbox", name="Another cause")).to_be_visible()
    with line.holding():
        page.keyboard.press("1")
        line.wait_for_runs(1)
        page.keyboard.press("j")
    pages.says("2 of 4")
    assert study.review()["disagreements"][0]["cause"] == "slip"
