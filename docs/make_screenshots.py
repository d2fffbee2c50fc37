"""Take the manual's screenshots from the demo: `python -m docs.make_screenshots`."""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from tests.browser.card import Card
from tests.browser.harness import SCREEN, Server, launch
from tests.browser.pages import Pages

IMAGES = Path(__file__).with_name("images")
STUDY = "demo-responses"
PLOT_MILLISECONDS = 1500


def take(browser: Browser, server: Server) -> None:
    page = browser.new_page(viewport=SCREEN)
    page.goto(server.owner_link)
    pages = Pages(page).on("Studies")
    page.screenshot(path=IMAGES / "studies.png")
    page.set_viewport_size({**SCREEN, "height": 975})
    for title in ("Audit", "Results"):
        pages.menu(title)
        page.wait_for_timeout(PLOT_MILLISECONDS)
        page.screenshot(path=IMAGES / f"{title.lower()}.png")

    # Last, since an invitation changes the study's next step.
    page = browser.new_page(viewport={**SCREEN, "height": 650})
    page.goto(server.link(open_study(server.db, COMMAND_LINE, STUDY), "you"))
    Card(page).start().saved().press("2")
    page.screenshot(path=IMAGES / "card.png")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(Path(folder, "demo.db"))) as db,
        Server(db, command="demo", cwd=folder, stderr=subprocess.DEVNULL) as server,
        sync_playwright() as playwright,
    ):
        take(launch(playwright), server)
