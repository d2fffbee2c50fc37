"""CPU seconds that a page takes, in the server and the browser, with an item at the limits.

    python -m benchmarks.largest_items [--baseline CHECKOUT] [--kind turns prose] [--page items]

The items are those of tests/largest.py, each with simulated answers of two people and a judge.
A cell has the server's seconds, the browser's, and the page's elements. It needs Linux's /proc.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import Browser, Error, sync_playwright

from benchmarks.stopwatch import new_page
from tests.browser.harness import Server, launch
from tests.browser.pages import Pages
from tests.largest import LARGEST, write_files

HERE = Path(__file__).parent.parent
PAGES = ("items", "review", "label", "adjudicate", "agreement", "audit", "results", "export")
PATIENCE_SECONDS = 60
_IMPORT = """
import sys, annotate
from annotate.errors import UserError
workspace = annotate.connect(sys.argv[1])
for kind, task, items, ratings in zip(*[iter(sys.argv[2:])] * 4):
    try:
        workspace.add(items, kind, task=task)
        workspace.add(ratings, kind)
        workspace.study(kind).configure(wanted=2)
        workspace.add(items, f"{kind}-new", task=task)
    except UserError as error:
        print(f"{kind}: {error}", file=sys.stderr)
    else:
        print(kind)
"""
_CARD = ".annotate-card .panes"
_DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def visit(browser: Browser, server: Server, kind: str, address: str) -> str:
    """From the study's Overview, so that starting the app is not counted."""
    page = new_page(browser)
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.context.add_cookies(server.cookies)
    page.goto(f"{server.url}/overview?study={kind}{'-new' * (address == 'label')}")
    link = page.get_by_test_id("stSidebar").locator(f'a[href*="{address}"]').first
    Pages(page).on("Overview")
    if not link.count():  # Release 0.2.0 lists Review only under Agreement.
        Pages(page).menu("Agreement")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = cpu_seconds(server.process.pid)
    try:
        link.dispatch_event("click")
        is_card = address in ("label", "adjudicate")
        if is_card:
            page.wait_for_selector(f"{_CARD}, [data-screen=welcome]")
            if not page.locator(_CARD).count():
                page.keyboard.press("Enter")
        page.wait_for_selector(_CARD if is_card else f"h1[id$={address}]")
        Pages(page).idle()
        page.evaluate(_DRAWN)
        spent = cpu_seconds(server.process.pid) - before
        used = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        elements = page.evaluate("document.querySelectorAll('*').length")
        return f"{spent:.1f} + {used['TaskDuration']:.1f} s, {elements:,}"
    except Error:
        return f"not drawn in {PATIENCE_SECONDS} s"
    finally:
        page.context.close()


def measure(
    browser: Browser, checkout: Path, kinds: list[str], pages: list[str]
) -> Iterator[tuple[str, str, str]]:
    there = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)}}
    with tempfile.TemporaryDirectory() as scratch:
        db = SimpleNamespace(location=f"{scratch}/largest.db")
        files = [str(each) for kind in kinds for each in (kind, *write_files(Path(scratch), kind))]
        command = [sys.executable, "-W", "ignore", "-c", _IMPORT, db.location, *files]
        imported = subprocess.check_output(command, text=True, **there).split()
        with Server(db, stderr=subprocess.DEVNULL, **there) as server:
            first = new_page(browser)
            first.goto(server.owner_link)
            first.get_by_role("heading", level=1).wait_for()
            server.cookies = first.context.cookies()
            first.context.close()
            for kind in imported:
                for address in pages:
                    yield kind, address, visit(browser, server, kind, address)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--baseline", type=Path, help="A checkout of this or an earlier release.")
    parser.add_argument("--kind", choices=LARGEST, nargs="+", default=[*LARGEST])
    parser.add_argument("--page", choices=PAGES, nargs="+", default=[*PAGES])
    options = parser.parse_args()
    checkouts = {"now": HERE} | ({"baseline": options.baseline} if options.baseline else {})
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for name, checkout in checkouts.items():
            for kind, address, cell in measure(browser, checkout, options.kind, options.page):
                print(f"{name:10}{kind:19}{address:12}{cell}", flush=True)


if __name__ == "__main__":
    main()
