import pandas as pd
import pytest
from playwright.sync_api import expect

from annotate.formats import Batch
from annotate.studies.access import COMMAND_LINE
from annotate.studies.importing import import_batch
from annotate.tasks import load_task
from tests.browser.pages import settled
from tests.studies.making import response_item

pytestmark = pytest.mark.slow


def test_a_click_on_a_cell_opens_its_items_and_the_report_downloads(server, visit, name):
    said = {"rater-1": "114444", "rater-2": "114414", "llm": "114144"}
    rows = [
        (f"r{n}", "", "mode", rater, "judge" if rater == "llm" else "human", f"A{mode}", None, "")
        for rater, modes in said.items()
        for n, mode in enumerate(modes)
    ]
    batch = Batch("test", load_task("response"), [response_item(n) for n in range(6)])
    batch.ratings = pd.DataFrame(rows, columns=batch.ratings.columns)
    import_batch(server.db, COMMAND_LINE, name, batch)
    page = visit(server.owner_link)

    def click(tab, cell):
        settled(page.get_by_role("tab", name=tab)).click()
        settled(page.locator(f'.mark-rect path[aria-label*="{cell}"]').first).click(
            position={"x": 4, "y": 4}
        )

    page.goto(f"{server.url}/agreement?study={name}")
    click("Annotators", "rater-1 and rater-2")
    expect(page.get_by_text("Response 4", exact=True)).to_be_visible()

    settled(page.get_by_role("link", name="Audit the judges")).click()
    expect(page.get_by_text("llm: not enough data to tell")).to_be_visible()
    click("Labels", "Gold: A4 Direct answer. Judge: A1 Refusal")
    expect(page.get_by_text("Response 3", exact=True)).to_be_visible()

    settled(page.get_by_role("button", name="Download").first).click()
    with page.expect_download(timeout=90_000) as download:
        settled(page.get_by_role("button", name="Report with plots")).click()
    assert "Confusion matrix of llm" in download.value.path().read_text()

    settled(page.get_by_role("combobox", name="One table or figure")).click()
    page.get_by_role("option", name="Mode: Judges against gold").click()
    expect(page.get_by_text("--only mode-judges-against-gold")).to_be_visible()
    with page.expect_download() as download:
        settled(page.get_by_role("button", name="CSV", exact=True)).click()
    assert download.value.path().read_text(encoding="utf-8").count("\nllm,") == 1
