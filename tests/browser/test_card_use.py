"""What an annotator can do on the card, and what they must never be shown."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotate.formats.records import ItemRecord
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import get_item, submissions_of
from annotate.studies.manage import revise_task
from annotate.studies.submissions import ensure_rater, submit
from annotate.tasks import parse_task
from tests.browser.card import Card
from tests.studies.making import Labeller, make_study, response_item

MARKUP = "$5 or $10, __init__, <b>, :red[x], ![](a.png) 2*3*4 -> <img src=b.png>\n\n  [x](/c.png)"


def answers_to(study, key):
    return [submission for _, submission in submissions_of(study, get_item(study, key).id)]


def test_going_back_skipping_flagging_and_notes(server, visit, name):
    study = make_study(server.db, 3, name=name, wanted=1)
    card = Card(visit(server.link(study, name))).start()
    progress = card.root.locator("[data-progress]")
    expect(progress).to_have_text("0 done · 3 left")
    first, first_item = "r" + card.texts[0][-1], card.item

    card.press("1", "Enter", "Enter")
    expect(card.root.locator(".message")).to_have_text("This question needs an answer.")
    card.press("4", "ArrowUp", "3", "ArrowUp", "4", "0", "f", "n")
    card.page.keyboard.type("Best 2 of 3")
    card.press("Enter").answer("")
    skipped = "r" + card.texts[0][-1]
    card.press("s").saved()
    expect(progress).to_have_text("1 done · 1 left")

    card.page.reload()
    card.on("working").press("b")
    expect(card.root.locator(".message")).to_have_text("You skipped this item.")
    card.press("b")
    expect(card.root).to_have_attribute("data-item", first_item)
    assert card.picked == ["A1", "4", "0"]
    card.answer("2").saved()

    before, after = answers_to(study, first)
    assert (before.current, after.current) == (False, True)
    assert (after.flagged, after.note) == (True, "Best 2 of 3")
    assert sorted(load_dataset(study).ratings["value"]) == ["0", "4", "A2"]
    assert [submission.skipped for submission in answers_to(study, skipped)] == [True]


def test_text_is_shown_exactly_and_nothing_is_fetched(server, visit, name):
    item = ItemRecord("x", "x", {"prompt": MARKUP, "response": f"**{MARKUP}**"}, "row 1")
    study = make_study(server.db, [item], name=name)
    card = Card(visit(f"{server.url}/card/card.css"))
    requested = []
    card.page.on("request", lambda request: requested.append(request.url))
    card.page.goto(server.link(study, name))
    assert card.start().texts == [MARKUP, f"**{MARKUP}**"]
    card.press("m")
    expect(card.root.locator(".block strong").first).to_be_visible()
    expect(card.root.locator(".block :is(img, a, b)")).to_have_count(0)

    card.page.goto(server.owner_link)
    card.page.goto(f"{server.url}/items?study={name}")
    expect(card.page.locator(".verbatim").first).to_be_visible()
    assert card.page.locator(".verbatim").first.text_content() == MARKUP
    assert not [url for url in requested if re.search(r"/[abc]\.png", url)]
    assert all(url.startswith((server.url, "blob:", "data:")) for url in requested)


def test_nothing_that_would_bias_a_rater_reaches_the_browser(server, visit, name):
    secrets = ["key-secret", "model-secret", "cluster-secret", "intent-secret", "hidden-secret"]
    item = response_item(1, model=secrets[1], cluster=secrets[2], metadata={"intent": secrets[3]})
    item.key = item.source_id = secrets[0]
    item.hidden = {"reference": {"mode": {"": "A4"}}, "thought": secrets[4]}
    study = make_study(server.db, [item], name=name)
    Labeller(study, f"{name}-colleague-secret").label_all("A4", 4, 3)
    with study.write() as session:
        judge = ensure_rater(session, study.id, "judge-secret", "judge")
        item_id = get_item(study, secrets[0]).id
        submit(session, study, item_id, judge, {("mode", ""): "A4"}, rationale="why-secret")

    page = visit(f"{server.url}/card/card.css")
    frames, responses = [], []
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    page.on("response", lambda response: "/api/" in response.url and responses.append(response))
    page.goto(server.link(study, name))
    Card(page).start().answer("110").on("finished").press("b").on("working")

    replies = [response.json() for response in responses]
    assert frames
    assert "secret" not in f"{replies}{frames}{page.content()}"
    cards = [card for reply in replies for card in reply.get("cards", [])]
    assert cards
    assert "A4" not in str(cards)


def test_care_settings_hide_text_and_leave_out_a_domain(server, visit, name):
    domains = ["Fraud", "Fraud", "Privacy"]
    items = [response_item(n, metadata={"domain": domain}) for n, domain in enumerate(domains)]
    study = make_study(server.db, items, name=name, break_minutes=5)
    page = visit(f"{server.url}/card/card.css")
    page.clock.install()
    page.goto(server.link(study, name))
    card = Card(page).on("welcome")
    card.root.get_by_label("Fraud").check()
    card.root.get_by_label("Hide each item's text").check()
    card.start().press("1")
    assert "Prompt" not in card.root.inner_text()
    assert card.press("v").texts == ["Prompt 2", "Response 2"]
    assert card.picked == []

    for _ in range(3):
        page.clock.fast_forward("02:00")
        card.press("j")
    card.answer("110").on("finished")
    expect(card.root.locator(".alert")).to_contain_text("Take a few minutes off")
    expect(card.press("Escape").root.locator(".alert")).to_be_hidden()
    assert 350 < answers_to(study, "r2")[0].seconds < 450


def test_changed_guidelines_show_again_and_each_rating_knows_its_version(server, visit, name):
    study = make_study(server.db, 2, name=name)
    card = Card(visit(server.link(study, name))).start()
    first = "r" + card.texts[0][-1]
    card.answer("110").saved()
    revise_task(study, study.task.model_copy(update={"guidelines": "Now **stricter**."}))
    card.page.reload()
    expect(card.on("welcome").root).to_contain_text("The guidelines have changed")
    expect(card.root.locator("strong")).to_have_text("stricter")
    card.start().answer("110").on("finished")
    versions = {key: answers_to(study, key)[0].task_version for key in ("r0", "r1")}
    assert versions == {key: 1 if key == first else 2 for key in versions}


def test_a_new_task_is_one_file(server, visit, name):
    task = parse_task("""
name: tone
show: [{field: message}, {field: needs, type: list}]
questions:
  - {name: polite, text: Polite, options: [{value: yes}, {value: no}]}
  - {name: why, text: How not, type: several, when: {question: polite, is: no},
     options: [{value: curt}, {value: rude}]}
  - {name: warmth, text: Warmth, type: scale, options: [{value: -1}, {value: 0}, {value: 1}]}
  - {name: met, text: Needs met, type: checklist, entries: needs}
""")
    item = ItemRecord("m", "m", {"message": "Go away.", "needs": ["Greets", "Brief"]}, "row 1")
    study = make_study(server.db, [item], task, name=name)
    card = Card(visit(server.link(study, name))).start()
    card.press("2", "2", "1", "ArrowDown", "ArrowRight", "Space").answer("2").on("finished")
    ratings = load_dataset(study).ratings.set_index("question")["value"].to_dict()
    assert ratings == {"polite": "no", "why": "curt|rude", "warmth": "-1", "met": "2"}


@pytest.mark.parametrize(
    ("task", "device"),
    [
        ("response", {"color_scheme": "light"}),
        ("triplet", {"color_scheme": "dark"}),
        ("response", {"viewport": {"width": 768, "height": 1024}, "has_touch": True}),
    ],
)
@pytest.mark.slow
def test_the_card_fits_the_screen_and_axe_finds_nothing_serious(server, visit, name, task, device):
    long = "A long sentence that goes on. " * 300
    content = {"prompt": "Why?", "response": long, "prompts": dict.fromkeys("abc", long)}
    item = ItemRecord("x", "x", content, "row 1", metadata={"domain": "Fraud"})
    card = Card(visit(server.link(make_study(server.db, [item], task, name), name), **device))

    def serious():
        found = Axe().run(card.page, ".annotate-card").response["violations"]
        return [
            (v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        ]

    card.on("welcome")
    assert not serious()
    card.start()
    if device.get("has_touch"):
        card.root.locator(".option").first.tap()
        assert card.picked == ["A1"]
    else:
        expect(card.press("1").root.locator(".option:visible").last).to_be_in_viewport(ratio=1)
    expect(card.root.get_by_role("button", name="Submit")).to_be_in_viewport(ratio=1)
    expect(card.root.locator(".question[data-current]")).to_be_focused()
    assert not serious()
