import pytest
from playwright.sync_api import expect

from annotate.studies.crowds.links import crowd_url
from annotate.studies.crowds.payment import payment_rows
from annotate.studies.datasets import load_dataset
from tests.browser.card import Card
from tests.studies.crowding import crowd_link, set_aside
from tests.studies.making import make_study


@pytest.mark.slow
def test_a_crowd_worker_goes_from_the_link_to_the_completion_code(server, visit, name):
    study = make_study(server.db, 6, name=name)
    set_aside(study, training=["r0"], qualification=["r1"])
    link = crowd_url(server.url, crowd_link(study, items_each=2))
    for placeholder, value in {"PROLIFIC_PID": name, "STUDY_ID": "s1", "SESSION_ID": "x1"}.items():
        link = link.replace(f"{{{{%{placeholder}%}}}}", value)

    page = visit(link, viewport={"width": 390, "height": 700})
    page.get_by_role("button", name="Start").click()
    card = Card(page).on("consent")
    expect(card.root).to_contain_text("Do you agree?")
    card.press("y").start("training").press("4", "4", "3", "Enter")
    expect(card.root.get_by_text("It refuses.")).to_be_in_viewport()
    card.press("Enter").on("qualification").answer("110")
    card.on("working").answer("220").saved()

    expect(visit(link).locator("main")).to_contain_text("in another browser")
    page.goto(link)
    card.on("working").answer("221").on("finished")
    expect(card.root.locator("[data-code]")).to_have_text("DONE1")
    expect(card.root.locator('a[href$="/submissions/complete?cc=DONE1"]')).to_be_visible()

    ratings = load_dataset(study).ratings
    assert sorted(ratings["value"]) == ["0", "1", "2", "2", "A2", "A2"]
    (row,) = payment_rows(study)
    shown = ("Participant id", "Platform session", "Status", "Items", "Practice")
    assert [row[heading] for heading in shown] == [name, "x1", "Finished", 2, 2]
