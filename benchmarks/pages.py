"""How long each researcher's page takes to open, and what an audit costs an annotator meanwhile.

    python -m benchmarks.pages [--items N]
    python -m benchmarks.pages --crowd      Agreement on 123 people x 350 items, and on 3 people

Each item has two people's answers and a judge's, to three questions. The baseline is the same page
on a study of 100 items. Pages are opened in the menu's order, so the first one that needs the
ratings also loads them for the rest.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from annotate.llm.models import Model
from annotate.runs.saved_models import save_model
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.manage import change_settings
from annotate.web.navigation import PAGES
from benchmarks import crowds, job
from benchmarks.databases import percentile_ms, print_columns
from benchmarks.peer import CARD, SETTLE_SECONDS, annotate, open_card
from benchmarks.stopwatch import new_page, time_page, time_submits
from tests.browser.harness import Server, launch
from tests.browser.pages import Pages

# Studies comes last, since it is where the app opens.
TITLES = [
    page.title
    for page in (*PAGES[1:], PAGES[0])
    if page.role == "researcher" and page.module != "converse" and not page.is_group
]


def keep_auditing(researcher: Page) -> None:
    """Each new label outdates the audit, so opening the page again computes all of it again."""
    if researcher.locator("[data-test-script-state=notRunning]").count():
        menu = researcher.get_by_test_id("stSidebar")
        menu.get_by_role("link", name="Audit").dispatch_event("click")


def time_annotator(browser: Browser, link: str, researcher: Page | None) -> dict[str, str]:
    page, saves = new_page(browser), []
    page.on(
        "requestfinished",
        lambda request: (
            "/api/save" in request.url and saves.append(request.timing["responseEnd"] / 1000)
        ),
    )
    between = partial(keep_auditing, researcher) if researcher else lambda: None
    laps = time_submits(page, partial(open_card, link), between=between, **CARD)
    when = "during audits" if researcher else "alone"
    return {
        f"Next item p95, {when}": f"{percentile_ms(laps, 95):,.0f} ms",
        f"Save p95, {when}": f"{percentile_ms(saves, 95):,.0f} ms",
    }


def measure(browser: Browser, items: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch, closing(Database(f"{scratch}/job.db")) as db:
        into = ("--study", "job", "--db", db.location)
        annotate("import", job.write_items(Path(scratch, "items.jsonl"), items), *into)
        annotate("import", job.write_ratings(Path(scratch, "ratings.csv"), items), *into)
        study = open_study(db, COMMAND_LINE, "job")
        change_settings(study, wanted=3)
        # Never called: with a model set up, the pages that run models show in full.
        save_model(db, COMMAND_LINE, "unused", Model(name="unused", api_base="http://127.0.0.1/v1"))
        with Server(db, stderr=subprocess.DEVNULL) as server:
            page = new_page(browser)
            page.goto(server.owner_link)
            Pages(page).on("Studies")
            time.sleep(SETTLE_SECONDS)
            rows = {title: f"{time_page(page, title):.1f} s" for title in TITLES}
            rows |= time_annotator(browser, server.link(study, "rater-1"), None)
            rows["Audit, after a new label"] = f"{time_page(page, 'Audit'):.1f} s"
            rows |= time_annotator(browser, server.link(study, "rater-2"), page)
            page.context.close()
    return rows


def time_agreement(browser: Browser, items: int, people: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch, closing(Database(f"{scratch}/job.db")) as db:
        crowds.ratings(items, people, people, 0).to_csv(f"{scratch}/crowd.csv", index=False)
        annotate("import", f"{scratch}/crowd.csv", "--study", "job", "--db", db.location)
        with Server(db, stderr=subprocess.DEVNULL) as server:
            page = new_page(browser)
            page.goto(server.owner_link)
            Pages(page).on("Studies")
            time.sleep(SETTLE_SECONDS)
            return {"Agreement": f"{time_page(page, 'Agreement'):.1f} s"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--items", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--crowd", action="store_true")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = launch(playwright)
        if options.crowd:
            columns = {f"{n} people": time_agreement(browser, 123 * 350 // n, n) for n in (123, 3)}
        else:
            columns = {f"{items:,} items": measure(browser, items) for items in options.items}
        print_columns(columns)


if __name__ == "__main__":
    main()
