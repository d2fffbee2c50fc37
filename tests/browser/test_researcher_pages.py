"""Finding one's way, keeping what was typed, and clicking twice."""

import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.sampling import past_draws
from tests.browser.harness import SCREEN
from tests.browser.pages import Pages, settled
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.slow


@pytest.fixture
def open_at(server, visit, name):
    def open_(address, title, **options):
        page = visit(server.owner_link, **options)
        page.goto(f"{server.url}/{address}?study={name}")
        return Pages(page).on(title)

    return open_


def test_a_study_opens_on_its_plot_and_the_menu_fits(server, open_at, name):
    study = make_study(server.db, name=name)
    for rater, mode in (("rater-1", "A1"), ("rater-2", "A4")):
        Labeller(study, rater).label_all(mode, 1, 0)
    pages = open_at("", "Studies").follow(name, "Overview")
    expect(pages.main.locator('[aria-label^="Mode, Among people: -0.67"]')).to_be_visible()

    box = pages.menu("Runs").page.get_by_role("button", name="Sign out").bounding_box()
    assert box["y"] + box["height"] < SCREEN["height"]
    pages.page.goto(f"{server.url}/converse?study={name}")
    pages.on("Converse").says("This study has no dialogues")


def test_typed_text_outlasts_another_tab_and_another_page(server, open_at, name):
    make_study(server.db, name=name)
    pages = open_at("settings", "Settings")
    boxes = {
        "Settings": "Licence",
        "Consent": "Consent page, in Markdown",
        "Guidelines": "Content warning",
    }

    def box(tab):
        entry = "People" if tab == "Consent" else "Settings"
        settled(pages.entry(entry)).click()
        pages.on(entry)
        if tab != entry:
            pages.follow(tab, tab)
        return pages.main.get_by_role("textbox", name=boxes[tab])

    for tab in boxes:
        box(tab).fill(f"Typed in {tab}")
    pages.page.get_by_test_id("stSidebar").get_by_role("link", name="Items").click()
    pages.on("Items").menu("Settings")
    for tab in boxes:
        expect(box(tab)).to_have_value(f"Typed in {tab}")
    pages.press("Publish as a new version").says("Version 2 is published")
    assert open_study(server.db, COMMAND_LINE, name).task.warning == "Typed in Guidelines"
    expect(box("Consent")).to_have_value("Typed in Consent")
    pages.press("Drop the changes")
    expect(pages.main.get_by_role("textbox", name=boxes["Consent"])).to_have_value("")
    expect(box("Consent")).to_have_value("")


def test_gold_that_a_colleague_set_meanwhile_is_kept_and_the_page_says_so(server, open_at, name):
    make_study(server.db, 1, name=name)
    pages = open_at("items", "Items")
    settled(pages.main.get_by_role("button", name="Set gold")).click()
    save = pages.idle().page.get_by_role("button", name="Save gold")
    expect(save).to_be_visible()
    Workspace(server.db).study(name).set_gold("r0", {"mode": "A3"})
    save.click()
    pages.says("That was not carried out")
    expect(pages.main.get_by_role("button", name="Undo decision")).to_be_visible()


def test_a_double_click_does_a_thing_once_and_says_so(server, open_at, name):
    study = make_study(server.db, 30, name=name)
    pages = open_at("sample", "Sample").fill("Items to add", 10)
    settled(pages.main.get_by_role("button", name="Draw 10 items")).dblclick(delay=60)
    pages.says("Drew 10 items")
    assert [draw.added for draw in past_draws(study)] == [10]

    pages.fill("Items to add", 5).main.get_by_role("button", name="Draw 5 items").focus()
    pages.page.keyboard.press("Enter")
    pages.page.keyboard.press("Enter")
    expect(pages.main.get_by_role("cell", name="At random")).to_have_count(2)
    pages.menu("Rename, archive or delete")
    settled(pages.main.get_by_role("button", name="Archive", exact=True)).dblclick(delay=250)
    pages.says("This study is archived")
    assert open_study(server.db, COMMAND_LINE, name).archived
    assert len(past_draws(study)) == 2
