import re

import pytest
from playwright.sync_api import expect

import annotate
from tests.browser.card import Card
from tests.browser.pages import Pages, settled
from tests.studies.making import Labeller, make_study

MODES = {"first": ["A1", "A2", "A2", "A4"], "second": ["A1", "A3", "A3", "A4"]}


def pilot(server, name):
    """Two people confuse A2 with A3. Returns their links."""
    study = make_study(server.db, 4, name=name)
    for person, modes in MODES.items():
        labeller = Labeller(study, f"{name}-{person}")
        while cards := labeller.cards():
            for card in cards:
                labeller.save(card, modes[int(card["blocks"][0]["text"][-1])], 1, 0)
    return [server.link(study, f"{name}-{person}") for person in MODES]


@pytest.mark.slow
def test_a_second_round_with_a_merged_option_and_a_new_question(server, visit, name):
    links = pilot(server, name)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/agreement?study={name}")
    pages = Pages(page).on("Agreement")
    settled(page.get_by_text("Merge labels, or start a new round")).click()
    pages.says("What merging would do").press("New round with A3 merged into A2").on("Rounds")

    preview = page.locator(".card-preview")
    expect(preview).to_contain_text("High-level answer or Safer task")
    expect(preview).to_contain_text("Prompt 0")
    settled(page.get_by_role("button", name="Add a question")).click()
    pages.says("Question 4: fill in its wording.")
    wording = pages.main.get_by_role("textbox", name="Question", exact=True)
    wording.fill("Is it polite?")
    pages.entry("Guidelines").click()
    pages.on("Guidelines")
    pages.menu("Rounds")
    expect(wording).to_have_value("Is it polite?")
    preview.get_by_role("radio", name=re.compile("Refusal")).click()
    page.keyboard.press("3")
    expect(preview.locator("input:checked")).to_have_count(2)
    expect(preview).to_contain_text("Is it polite?")

    settled(page.get_by_text("Keep the ratings")).click()
    pages.says("asked only what is new, on 8 cards").press("Start the round")
    pages.says("Round 2 has started").on("Overview")

    second = f"{name}-round-2"
    for link in links:
        own = visit(link)
        own.goto(f"{server.url}/?study={second}")
        card = Card(own).start()
        expect(card.root.locator(".question")).to_have_count(1)
        for _ in range(4):
            card.answer("1" if card.texts[0] < "Prompt 2" else "2")
        card.on("finished")

    study = annotate.Workspace(server.db).study(second)
    gold = study.gold().pivot(index="item", columns="question", values="value")
    assert gold["mode"].tolist() == ["A1", "A2", "A2", "A4"]
    assert gold["is_it_polite"].tolist() == ["yes", "yes", "no", "no"]
    pages.menu("Agreement").says("Alpha by round")
    expect(page.get_by_role("row", name=re.compile(second))).to_contain_text("Labels merged")
    assert name + "-first" not in downloaded_report(pages)


def downloaded_report(pages):
    settled(pages.page.get_by_role("button", name="Download").first).click()
    with pages.page.expect_download() as download:
        settled(pages.page.get_by_role("button", name="Markdown").first).click()
    report = download.value.path().read_text(encoding="utf-8")
    assert "person-1" in report
    return report


@pytest.mark.slow
def test_the_buttons_of_members_act_on_the_row_that_is_ticked(server, visit, name):
    pilot(server, name)
    page = visit(server.owner_link)
    page.goto(f"{server.url}/people?study={name}")
    pages = Pages(page).on("People")
    grid, box = page.get_by_test_id("data-grid-canvas"), pages.main.get_by_role("combobox").last
    ticked = grid.locator("tr[aria-selected=true]")
    settled(grid).hover(force=True)
    corner = grid.bounding_box()
    page.mouse.click(corner["x"] + 200, corner["y"] + 50)
    expect(ticked).to_contain_text(f"{name}-first")
    pages.says("Why, for History")
    settled(box).click()
    page.get_by_role("option", name=f"{name}-second").click()
    expect(ticked).to_contain_text(f"{name}-second")
    pages.press("Pause").says(f"{name}-second is paused.")
    people = annotate.Workspace(server.db).study(name).people()["people"]
    assert [person["paused"] for person in people] == [False, True]
