"""From the last key to the frame that shows a long log's next step, beside a next item.

python -m benchmarks.card_steps
"""

from functools import partial

from playwright.sync_api import Page, sync_playwright

from benchmarks.databases import new_database, percentile_ms, print_columns
from benchmarks.stopwatch import ITEMS, new_page, time_submits
from tests.browser.card import Card
from tests.browser.harness import Server, launch
from tests.browser.test_card_threads import long_log, study_of
from tests.studies.making import make_study

CALLS = 200
NEXT_ITEM = ".annotate-card .text", ("1", "1", "0", "Enter")
NEXT_STEP = ".annotate-card .block[data-current]", ("1", "1")


def enter(link: str, steps: int, page: Page) -> None:
    page.goto(link)
    Card(page).start().page.keyboard.type("11" * steps)
    page.evaluate("new Promise((drawn) => requestAnimationFrame(drawn))")
    page.evaluate("sessionStorage.clear()")


def main() -> None:
    with new_database("sqlite") as (db, _), sync_playwright() as playwright:
        cases = {
            "next item": (make_study(db, 2 * ITEMS), 0, NEXT_ITEM),
            "early steps": (study_of(db, "early", long_log(CALLS)), 0, NEXT_STEP),
            "last steps": (study_of(db, "late", long_log(CALLS)), CALLS - ITEMS - 1, NEXT_STEP),
        }
        figures = {}
        with Server(db, "--no-worker") as server, launch(playwright) as browser:
            for case, (study, passed, (text, keys)) in cases.items():
                start = partial(enter, server.link(study, "annotator"), passed)
                laps = time_submits(new_page(browser), start, text=text, keys=keys)
                figures[case] = {f"p{p}, ms": f"{percentile_ms(laps, p):.0f}" for p in (50, 95)}
    print_columns(figures)


if __name__ == "__main__":
    main()
