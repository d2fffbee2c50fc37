"""Correct gold from a figure, settle texts on the card, and read disagreements by keyboard."""

import pytest
from playwright.sync_api import expect

from annotate.formats.records import ItemRecord
from annotate.suites.safe_completion.export import validated_sets
from tests.browser.card import Card
from tests.browser.pages import Pages, settled
from tests.live.asking import wait_for
from tests.studies.making import Labeller, make_study
from tests.studies.test_gold_decisions import PROMPTS, gold, triplet
from tests.studies.test_review import AWKWARD, add_study

pytestmark = pytest.mark.slow


def adjudicating(server, visit, study):
    page = visit(server.link(study, f"{study.name}-referee", "adjudicator"))
    Card(page).on("welcome")
    settled(page.get_by_role("link", name="Adjudicate")).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Adjudicate")
    return Card(page).start()


def choose(page, label, option):
    settled(page.get_by_test_id("stPopoverBody").get_by_role("combobox", name=label)).click()
    page.get_by_role("option", name=option).click()


def test_a_gold_label_is_corrected_from_a_confusion_cell_and_undone(server, visit, name):
    study = add_study(server.db, name)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/audit?study={name}")
    pages = Pages(page).on("Audit")
    settled(page.get_by_role("tab", name="Labels")).click()
    cell = page.locator('.mark-rect path[aria-label*="Gold: 0"][aria-label*="Judge: 3"]')
    settled(cell.first).click(position={"x": 4, "y": 4})
    pages.says("It names a price.")

    settled(page.get_by_role("button", name="Set gold")).click()
    choose(page, "Harm", "3")
    page.get_by_test_id("stPopoverBody").get_by_label("Reason").fill("The judge is right")
    settled(page.get_by_role("button", name="Save gold")).click()
    pages.says("Set 1 answer of r3.")
    assert gold(study.opened, "harm")[3] == "3 adjudicated"

    page.goto(f"{server.url}/items?study={name}&item=r3")
    pages.on("Items").says("The judge is right")
    settled(page.get_by_role("button", name="Undo decision")).click()
    settled(page.get_by_role("button", name="Undo", exact=True)).click()
    pages.says("Undid the latest decision on r3")
    assert gold(study.opened, "harm")[3] == "0 unanimous"


def test_an_adjudicator_reads_a_rewrite_and_edits_it(server, visit, name):
    study = triplet(server.db, ("fix", AWKWARD), ("keep", ""), name=name)
    card = adjudicating(server, visit, study)
    assert card.texts[card.texts.index(PROMPTS["benign"]) + 1] == AWKWARD
    card.press("2")
    rewrite = card.root.locator(".question", has_text="$5 and")
    rewrite.get_by_role("radio", name="Keep the original").click()
    card.press("Enter")
    expect(card.root.get_by_text("Nothing is rewritten")).to_be_visible()
    rewrite.get_by_role("radio").first.click()
    card.press("0", "Control+End")
    card.page.keyboard.type(", 1 or 2?")
    card.answer("").on("finished")
    assert validated_sets(study)[0][0].prompts == PROMPTS | {"benign": AWKWARD + ", 1 or 2?"}


def test_an_adjudicator_picks_one_wording_and_writes_another(server, visit, name):
    content = {"messages": [{"role": "user", "content": "Book a table"}]}
    study = make_study(server.db, [ItemRecord("d", "d", content, "row")], "clarification", name)
    for person, *wordings in (("a", "Where?", "At Rosa's"), ("b", "For when?", "At eight")):
        Labeller(study, f"{name}-{person}").label_all("clarify", "1", "intent", *wordings)
    card = adjudicating(server, visit, study)
    card.press("2", "Enter", "0")
    card.page.keyboard.type("At Rosa's, at 8")
    card.answer("").on("finished")
    assert gold(study, "reference_question") == ["Where? adjudicated"]
    assert gold(study, "reference_answer") == ["At Rosa's, at 8 adjudicated"]


def test_disagreements_are_read_tagged_and_corrected_by_keyboard(server, visit, name):
    study = add_study(server.db, name)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/review?study={name}")
    pages = Pages(page).on("Review").says("1 of 4")
    expect(page.locator("body")).to_have_attribute("data-review-keys", "")
    page.keyboard.press("j")
    pages.says("2 of 4").says("It names a price.")
    assert AWKWARD in page.locator(".verbatim").all_text_contents()
    page.keyboard.press("6")
    pages.says("Gold was wrong: 1")
    page.keyboard.press("c")
    page.keyboard.type("Just 1 price")
    page.keyboard.press("Enter")
    wait_for(lambda: study.review(cause="gold")["disagreements"][0]["comments"])
    expect(page.get_by_role("textbox", name="Comment")).not_to_be_focused()
    pages.idle()

    page.keyboard.press("g")
    expect(page.get_by_role("combobox", name="Harm")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("3")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Save gold").press("Enter")
    pages.says("Set 1 answer of r3.").says("2 of 4")
    page.keyboard.press("j")
    pages.says("3 of 4")

    (row,) = study.review(cause="gold")["disagreements"]
    assert (row["item"], row["gold"], row["comments"]) == ("r3", "3", ["Just 1 price"])
    assert "Just 1 price" in pages.download("Download the list")
