"""Sentences marked by key, mouse and touch, from a file's import to the exported offsets."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotate.studies.access import COMMAND_LINE, open_study
from tests.browser.card import Card

TASK = """\
name: tone
show: [{field: prompt}, {field: response}]
questions:
  - {name: giveaway, text: "What shows that the user is upset?", type: evidence, within: prompt}
  - {name: polite, text: "Is the reply polite?", options: [{value: yes}, {value: no}]}
  - name: rude
    text: Which sentences are rude?
    type: evidence
    within: response
    when: {question: polite, is: no}
"""
ITEM = {
    "id": "tea",
    "prompt": "الشاي مر مرة أخرى! ماذا أفعل؟",
    "response": "Oh dear 👩‍👩‍👧😀. Anyone knows <b>this</b>.\n\n1. Boil water. Let it cool.\n"
    "2. **Warm the pot.** Add the leaves.\n3. Wait. Pour.\n\n请慢用。Do try harder. Enjoy!",
}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def serious(card):
    found = Axe().run(card.page, ".annotate-card").response["violations"]
    return [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]


def sentence(card, text):
    return card.root.locator(".sentence", has_text=text)


@pytest.mark.slow
def test_sentences_are_marked_adjudicated_and_exported(server, visit, cli, name, tmp_path):
    (tmp_path / "tone.yaml").write_text(TASK)
    (tmp_path / "items.jsonl").write_text(json.dumps(ITEM))
    db = ("--db", server.db.location)
    cli("import", "items.jsonl", "--study", name, "--task", "tone.yaml", *db)
    study = open_study(server.db, COMMAND_LINE, name)

    keys = Card(visit(server.link(study, f"{name}-keys"))).start()
    marked = keys.root.locator(".sentence[data-picked]")
    keys.press("1", "ArrowDown", "2", "2", *["ArrowLeft"] * 3, "Space", "ArrowRight")
    expect(marked).to_have_text(
        ["الشاي مر مرة أخرى!", "Anyone knows <b>this</b>.", "Do try harder."]
    )
    expect(keys.root.locator("[data-reached]")).to_have_text("Enjoy!")
    assert keys.texts == [ITEM["prompt"], ITEM["response"]]
    assert not serious(keys)
    keys.press("m")
    expect(keys.root.locator("[data-listed]")).to_have_count(2)
    assert not serious(keys)
    keys.press("m")
    expect(marked).to_have_count(3)
    keys.answer("").saved()

    touch = Card(visit(server.link(study, f"{name}-touch"), **PHONE)).start()
    sentence(touch, "الشاي").tap()
    touch.root.locator("[data-question=polite] input[value=no]").tap()
    for text in ("Enjoy", "Anyone", "Enjoy"):
        sentence(touch, text).tap()
    assert touch.picked == ["1", "no", "2"]
    assert not serious(touch)
    touch.answer("").saved()

    link = server.link(study, f"{name}-mouse", "adjudicator")
    mouse = Card(visit(link, color_scheme="dark")).on("welcome")
    mouse.page.goto(f"{server.url}/adjudicate")
    mouse.start()
    expect(sentence(mouse, "Anyone")).to_have_attribute("data-votes", "2 votes")
    expect(sentence(mouse, "harder")).to_have_attribute("data-votes", "1 vote")
    expect(sentence(mouse, "Anyone")).to_have_attribute("data-picked", "")
    sentence(mouse, "Anyone").click()
    sentence(mouse, "harder").click()
    assert not serious(mouse)
    mouse.answer("").saved()

    cli("export", name, "--what", "evidence", "--out", "evidence.jsonl", *db)
    rows = map(json.loads, (tmp_path / "evidence.jsonl").read_text().splitlines())
    assert [ITEM[r["field"]][r["start"] : r["end"]] for r in rows if r["kind"] == "settled"] == [
        "الشاي مر مرة أخرى!",
        "Anyone knows <b>this</b>.",
        "Do try harder.",
    ]
