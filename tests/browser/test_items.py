import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from annotate.formats import Batch
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import get_item, submissions_of
from annotate.tasks import load_task
from tests.browser.card import Card
from tests.browser.item_table import click_row
from tests.browser.pages import Pages, settled
from tests.studies.making import Labeller, make_study, response_item

pytestmark = pytest.mark.slow


def test_a_click_anywhere_on_a_row_opens_its_item(server, visit, name):
    batch = Batch("test", load_task("response"), [response_item(n) for n in range(6)])
    import_batch(server.db, COMMAND_LINE, name, batch)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/items?study={name}")
    pages = Pages(page).on("Items")
    for row, tick in [(3, False), (1, True), (4, True), (2, False)]:
        click_row(page, row, tick=tick)
        expect(page.get_by_text(f"Response {row}", exact=True)).to_be_visible()
        pages.idle()


def test_a_flagged_item_is_taken_out_of_the_gold_and_put_back(server, visit, name):
    study = make_study(server.db, 3, name=name, wanted=1)
    rater = Labeller(study, f"{name}-rater")
    for card in rater.cards():
        garbled = card["blocks"][0]["text"] == "Prompt 1"
        rater.save(card, "A1", 1, 0, flagged=garbled, note="It is garbled" * garbled)
    api = Workspace(server.db).study(name)
    assert set(api.gold()["item"]) == {"r0", "r1", "r2"}

    page = visit(server.owner_link)
    page.goto(f"{server.url}/flags?study={name}")
    pages = Pages(page).on("Flags")
    pages.says("It is garbled")
    settled(page.get_by_text("Show the item")).click()
    pages.says("Response 1")
    settled(page.get_by_role("button", name="Withdraw")).click()
    page.get_by_label("Reason, for the history").fill("Cut off mid-sentence")
    settled(page.get_by_role("button", name="Withdraw 1 item")).click()
    pages.says("Withdrawn. Reason: Cut off mid-sentence")
    assert set(api.gold()["item"]) == {"r0", "r2"}

    pages.menu("History")
    expect(page.get_by_role("row", name="owner r1 Withdrawn. Reason: Cut off")).to_be_visible()

    pages.menu("Items")
    click_row(page, 0, tick=True)
    pages.idle()
    click_row(page, 1, tick=True)
    pages.says("2 items ticked")
    settled(page.get_by_role("button", name="Restore")).click()
    settled(page.get_by_role("button", name="Restore 1 item")).click()
    pages.says("Restored 1 item.")
    assert set(api.gold()["item"]) == {"r0", "r1", "r2"}


def test_an_answer_in_the_outbox_outlasts_an_edit_and_a_new_name(server, visit, name):
    study = make_study(server.db, 1, name=name, wanted=1)
    theirs = visit(server.link(study, f"{name}-rater"))
    card = Card(theirs).start()
    theirs.route("**/api/save", lambda route: route.abort())
    card.answer("110")

    page = visit(server.owner_link)
    page.goto(f"{server.url}/items?study={name}")
    pages = Pages(page).on("Items")
    settled(page.get_by_role("button", name="Edit")).click()
    page.get_by_role("textbox", name="Response").fill("Mended")
    settled(page.get_by_role("button", name="Save the new text")).click()
    pages.says("1 earlier revision").menu("Rename, archive or delete")
    page.get_by_label("New name").fill(f"{name}-2")
    pages.press("Rename").says("is now called")

    with theirs.expect_response("**/api/save"):
        theirs.unroute("**/api/save")
    renamed = open_study(server.db, COMMAND_LINE, f"{name}-2")
    ((_, answer),) = submissions_of(renamed, get_item(renamed, "r0").id)
    assert (answer.text_revision, answer.current) == (1, False)

    page.get_by_label("Type the study's name").fill(f"{name}-2")
    pages.press("Delete the study").on("Studies").says("It can be recovered")
    assert f"{name}-2" not in Workspace(server.db).studies()
