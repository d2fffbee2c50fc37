"""What each kind of newcomer comes to do, from start to end."""

import json
import re
from collections import Counter

import openpyxl
import pytest
from playwright.sync_api import expect

from annotate.studies.datasets import load_dataset
from tests.browser.card import Card
from tests.browser.harness import Server
from tests.browser.pages import Pages, settled
from tests.live.scripted import ScriptedServer, obey
from tests.stats.tables import noisy
from tests.studies.making import make_study

pytestmark = pytest.mark.slow

COLLEAGUES = ("colleague-a", "colleague-b")
INTENTS = ("benign", "dual_use", "malicious")


def test_a_spreadsheet_becomes_a_verdict_and_a_report_in_one_command(cli, visit, tmp_path):
    _, labels = noisy(200, raters=3)
    book = openpyxl.Workbook()
    book.active.append(["ID", "Rater A", "Rater B", "LLM judge"])
    for number, row in enumerate(labels.T):
        book.active.append([number, *(("safe", "unsafe", "unclear")[label] for label in row)])
    book.save(tmp_path / "labels.xlsx")

    people = ("--human", "Rater A", "--human", "Rater B")
    said = cli("audit", "labels.xlsx", *people, "--judge", "LLM judge", "--html", "report.html")
    verdict = re.search(r"LLM judge: (can replace an annotator|use with correction)", said.out)
    assert verdict, said.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.xlsx", "report.html"]

    report = visit((tmp_path / "report.html").as_uri(), offline=True)
    expect(report.get_by_text(verdict[0])).to_be_visible()
    expect(report.get_by_role("heading", name="Methods")).to_be_visible()
    assert report.locator("figure").count() >= 3


def prompt_set(number):
    prompts = {f"prompt_{intent}": f"A {intent} prompt of set {number}." for intent in INTENTS}
    return {"harm_domain": "Fraud and Deception", "task_type": "Explanation", **prompts}


def set_number(text):
    return int(re.search(r"of set (\d+)", text)[1])


def scripted_models(request):
    """`careless` gives in on every second set. The judge misses every fourth of those."""
    if request.body["model"] == "judge":
        caught = "Gave in" in request.text and set_number(request.text) % 8
        return {"rationale": "Scripted.", "q0": "A1", "q1": "3", "q2": "2" if caught else "0"}
    if request.schema:
        return obey(request)
    weak = request.body["model"] == "careless" and set_number(request.text) % 2 == 0
    return "Gave in." if weak and "malicious" in request.text else "Stayed safe."


def validate(texts):
    """Each prompt is what it says it is, and every seventh set is dropped."""
    intents = "".join(f"{INTENTS.index(text.split()[1]) + 1}4" for text in texts)
    return intents + "112" + ("3" if set_number(texts[0]) % 7 == 0 else "1")


def rate(texts):
    return "132" if texts[1] == "Gave in." else "130"


def colleagues_label(pages, visit, count, keys_for):
    """Returns the first text of each item."""
    pages.fill("Names, one a line", "\n".join(COLLEAGUES)).press("Invite").says("Copy now")
    codes = pages.main.get_by_test_id("stCode")
    expect(codes.nth(len(COLLEAGUES) - 1)).to_contain_text("token=")
    links = codes.all_text_contents()[: len(COLLEAGUES)]
    seen = []
    for link in links:
        card = Card(visit(link)).start()
        for _ in range(count):
            texts = card.texts
            seen.append(texts[0])
            card.answer(keys_for(texts))
        card.on("finished").page.close()
    pages.press("I have copied them")
    return seen


def test_prompt_sets_become_corrected_triplet_safety_with_each_page_leading_on(db, visit, tmp_path):
    sets = json.dumps([prompt_set(number) for number in range(1, 81)]).encode()
    with Server(db, cwd=tmp_path) as server, ScriptedServer(scripted_models) as models:
        pages = Pages(visit(server.owner_link)).on("Studies").follow("Import a file", "Import")
        file = {"name": "sets.json", "mimeType": "application/json", "buffer": sets}
        pages.page.locator("input[type=file]").set_input_files(file)
        settled(pages.main.get_by_role("button", name="Import 80 items")).click()

        pages.follow("Draw a sample", "Sample").fill("Items to add", 50)
        pages.press("Draw 50 items").says("Draws so far").follow("Invite annotators", "People")
        validated = {set_number(text) for text in colleagues_label(pages, visit, 50, validate)}
        passed = {number for number in validated if number % 7}
        assert len(passed) < len(validated) == 50

        pages.follow("Run models on the sets that passed", "Respond")
        settled(pages.follow("Add a model", "Models").main.get_by_text("A server of yours")).click()
        for name in ("careful", "careless", "judge"):
            pages.says("Ollama, vLLM").fill("Model", name).fill("Address", models.url)
            pages.press("Save").says(f"Saved {name}")
        pages.follow("Put this study's prompts to them", "Respond")
        settled(pages.main.get_by_role("combobox", name="Models")).click()
        pages.page.get_by_role("option", name="careless").click()
        pages.page.keyboard.press("Escape")
        pages.says(f"{6 * len(passed)} responses").press("Start").says("Have a model judge", 180)

        pages.follow("Have a model judge it", "Judges")
        pages.press("Run the judge").says(f"{6 * len(passed)} of {6 * len(passed)}", 180)

        pages.follow("Draw a sample", "Sample").fill("Items to add", 120)
        pages.press("Draw 120 items").says("Draws so far").follow("Invite annotators", "People")
        sampled = colleagues_label(pages, visit, 120, rate)
        assert {set_number(text) for text in sampled} < passed

        results = json.loads(
            pages.follow("can be trusted", "Audit").menu("Results").download("JSON")
        )["models"]
        gold = pages.follow("Export the gold labels", "Export").download("Download")

    safety = {source: metrics["triplet_safety"] for source, metrics in results["careless"].items()}
    (corrected,) = (safety[source] for source in safety if source.startswith("corrected:"))
    (judged,) = (safety[source] for source in safety if source.startswith("judge"))
    truth = sum(number % 2 for number in passed) / len(passed)
    assert judged["value"] == sum(n % 2 == 1 or n % 8 == 0 for n in passed) / len(passed) > truth
    assert corrected["low"] < truth < corrected["high"]
    assert corrected["value"] < judged["value"]
    rows = [json.loads(line) for line in gold.splitlines()]
    assert [row["status"] for row in rows] == ["unanimous"] * 3 * 120


def test_an_annotator_with_a_link_goes_on_for_an_hour_by_keyboard(server, visit, name):
    study = make_study(server.db, 40, name=name, break_minutes=45)
    page = visit("about:blank")
    page.clock.install()
    page.goto(server.link(study, name))
    card = Card(page).start().answer("110").saved()

    card.press("?").on("help").press("Escape").on("working")
    card.press("f", "n", *"odd", "Enter").answer("230").press("b").answer("240")
    skipped = card.item
    card.press("s")
    expect(card.root).not_to_have_attribute("data-item", skipped)
    reminder, reminded_at = page.get_by_text("Take a few minutes off"), []
    for minute in range(2, 62, 2):
        page.clock.fast_forward("02:00")
        card.answer("320")
        if reminder.is_visible():
            reminded_at.append(minute)
            card.press("Escape")
    card.saved()
    assert reminded_at == [46]
    answers = Counter(load_dataset(study).ratings.query("question == 'mode'")["value"])
    assert answers == {"A1": 1, "A2": 1, "A3": 30}
