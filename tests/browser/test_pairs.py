"""A study of pairs, from the file to the export."""

import csv
import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from tests.browser.card import Card
from tests.browser.pages import Pages, settled
from tests.studies.pairs import better_of, pair_item, pair_study


def serious(page, within):
    found = Axe().run(page, within).response["violations"]
    return [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]


def replies(card):
    """Each one's text and box, in the order of the page."""
    blocks = card.root.locator(".block[data-role]").all()
    return [(block.locator(".body").inner_text(), block.bounding_box()) for block in blocks]


@pytest.mark.slow
def test_the_key_is_the_side_and_the_export_names_the_reply(server, visit, name, cli, tmp_path):
    at, count = ("--db", server.db.location), 14
    rows = [{"id": i.key, **i.content, **i.metadata} for i in map(pair_item, range(count))]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("import", "pairs.jsonl", "--study", name, "--wanted", 1, *at)
    study = open_study(server.db, COMMAND_LINE, name)
    card, good_on_the_left = Card(visit(server.link(study, name))).start(), {}
    for seen in range(count):
        expect(card.root.locator(".block h2")).to_have_text(["Prompt", "Reply 1", "Reply 2"])
        (text, left), (_, right) = replies(card)
        assert left["y"] == right["y"]
        assert left["x"] + left["width"] <= right["x"]
        is_left = good_on_the_left[text.split()[-1]] = text.startswith("Good")
        card.press("1" if is_left else "2")
        expect(card.root.locator("[data-preferred]")).to_contain_text("Good")
        if not seen:
            assert not serious(card.page, ".annotate-card")
            assert "heron" not in card.page.content()
        card.answer("")
    card.saved().on("finished").press("b")
    expect(card.root.locator("[data-preferred]")).to_contain_text("Good")

    exported = {}
    for what in ("gold", "sides"):
        cli("export", name, "--what", what, "--out", f"{what}.csv", *at)
        lines = (tmp_path / f"{what}.csv").read_text(encoding="utf-8-sig").splitlines()
        exported[what] = list(csv.DictReader(lines))
    assert [row["value"] for row in exported["gold"]] == [better_of(n) for n in range(count)]
    assert {r["item"]: r["first"] == r["value"] for r in exported["sides"]} == good_on_the_left
    assert name not in {row["rater"] for row in exported["sides"]}

    pages = Pages(visit(server.owner_link))
    pages.page.get_by_test_id("stSidebar").wait_for()
    pages.page.goto(f"{server.url}/results?study={name}")
    pages.on("Results").says("Bradley-Terry strength")
    settled(pages.main.get_by_role("tab", name="Bias")).click()
    pages.says("Prefers the first")
    assert not serious(pages.page, ".result-table")


@pytest.mark.slow
def test_on_a_phone_the_replies_are_stacked_and_a_tap_answers(server, visit, name):
    study = pair_study(server.db, 1, name=name)
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    card = Card(visit(server.link(study, name), **phone)).start()
    expect(card.root.locator(".option")).to_have_count(3)
    (text, upper), (_, lower) = replies(card)
    assert upper["y"] + upper["height"] <= lower["y"]
    assert upper["width"] == lower["width"] > 300
    card.root.locator(".option").nth(0 if text.startswith("Good") else 1).tap()
    assert not serious(card.page, ".annotate-card")
    card.answer("").saved()
    assert load_dataset(study).ratings["value"].tolist() == [better_of(0)]
