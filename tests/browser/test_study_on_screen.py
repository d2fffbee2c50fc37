"""A tab keeps to its study through a colleague's changes, and people see what they agree to."""

from playwright.sync_api import expect

from annotate.api import Workspace
from annotate.studies.access import roles_by_study
from annotate.studies.crowds.links import crowd_url
from tests.browser.card import Card
from tests.browser.pages import Pages, settled
from tests.browser.slow_line import SlowLine
from tests.studies.crowding import crowd_link
from tests.studies.making import Labeller, make_study


def members(study):
    return [row["name"] for row in study.people()["people"]]


def on_people(server, visit, study):
    pages = Pages(visit(server.owner_link)).on("Studies")
    pages.page.goto(f"{server.url}/people?study={study}")
    return pages.on("People")


def test_a_click_follows_a_rename_and_never_reaches_a_study_that_took_the_name(server, visit, name):
    workspace = Workspace(server.db)
    first, shown = (workspace.study(make_study(server.db, name=name + n).name) for n in "ab")
    pages = Pages(visit(server.owner_link)).on("Studies")
    line = SlowLine(pages.page)
    pages.page.goto(f"{server.url}/people?study={shown.name}")
    pages.on("People")
    shown.rename(f"{name}c")
    namesake = workspace.study(make_study(server.db, name=f"{name}b").name)
    with line.holding():
        pages.fill("Names, one a line", "rater-1")
        line.wait_for_runs(1)
        pages.press("Invite")
    pages.says("Copy now")
    assert [members(each) for each in (first, shown, namesake)] == [[], ["rater-1"], []]
    assert pages.page.url.endswith(f"study={name}c")
    pages.menu("Studies").follow(f"{name}b", "Overview")
    expect(pages.page.get_by_role("combobox", name="Study")).to_have_value(f"{name}b")


def test_a_deleted_studys_tab_does_nothing_to_the_next_and_keeps_no_link(server, visit, name):
    workspace = Workspace(server.db)
    make_study(server.db, name=name)
    pages = on_people(server, visit, name).fill("Names, one a line", "rater-1")
    pages.press("Invite").says("Copy now")
    settled(pages.main.get_by_text("Invite people")).click()
    pages.fill("Names, one a line", "rater-2")
    workspace.study(name).delete(name)
    make_study(server.db, name=name)
    pages.press("Invite").on("Choose a study").says("has been renamed or deleted")
    assert members(workspace.study(name)) == []
    pages.press(name).on("People")
    expect(pages.main.get_by_label("Names, one a line", exact=True)).to_have_value("")
    expect(pages.main.get_by_text("Copy now")).to_have_count(0)


def test_a_study_is_deleted_and_recovered_on_the_pages(server, visit, name):
    person = Labeller(make_study(server.db, name=name), "rater-1")
    person.label_all()
    pages = on_people(server, visit, name).menu("Rename, archive or delete")
    pages.fill("Type the study's name to confirm", name).press("Delete the study")
    pages.on("Studies").says("It can be recovered")
    settled(pages.main.get_by_text("Recover a deleted study")).click()
    settled(pages.main.get_by_text("Let its links and sign-ins work again")).click()
    pages.press("Recover").says(f"Recovered '{name}': 3 items, 1 person")
    assert person.claim()["done"] == 3


def test_the_owner_joins_two_namesakes_and_parts_them(server, visit, name):
    person, _ = (Labeller(make_study(server.db, name=name + n), name) for n in "ab")
    pages = on_people(server, visit, f"{name}b")
    settled(pages.main.get_by_role("combobox", name="Change someone")).click()
    pages.page.get_by_role("option", name=name).click()
    for button, said, studies in (
        (f"Same person as in {name}a", "is one person in both", 2),
        ("That is someone else", "a person of their own", 1),
    ):
        if not pages.idle().page.get_by_role("button", name=button).first.is_visible():
            settled(pages.main.get_by_role("button", name="Other studies")).click()
        settled(pages.page.get_by_role("button", name=button).first).click()
        pages.says(said)
        assert len(roles_by_study(server.db, person.study.actor)) == studies


def test_a_participant_agrees_to_the_text_as_it_is_and_gets_a_code_on_archiving(
    server, visit, name
):
    link = crowd_link(make_study(server.db, name=name))
    study = Workspace(server.db).study(name)
    page = visit(f"{crowd_url(server.url, link, prolific=False)}&PROLIFIC_PID={name}")
    page.get_by_role("button", name="Start").click()
    card = Card(page).on("consent")
    study.configure(consent="Your answers will be published.")
    card.root.get_by_role("button", name="I agree").click()
    expect(card.root.get_by_text("Your answers will be published.")).to_be_visible()
    card.root.get_by_role("button", name="I agree").click()
    card.start()
    study.archive()
    page.reload()
    expect(card.on("finished").root.locator("[data-code]")).to_have_text("DONE1")
    pages = on_people(server, visit, name)
    pages.menu("Crowd")
    pages.says("Closed, since the study is archived")
