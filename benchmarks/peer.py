"""The same job on this product and on Potato, in one run.

    python -m benchmarks.peer [--potato VENV]

10,000 responses, three questions, three annotators, two labels an item and one judge. Labelling is
timed here with 100,000 items in the study, and on Potato with 10,000. It takes some minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.progress import study_progress
from benchmarks import job, potato_peer
from benchmarks.databases import percentile_ms
from benchmarks.large_study import HERE, compile_sources
from benchmarks.stopwatch import ITEMS, new_page, seconds, time_page, time_submits
from tests.browser.card import Card
from tests.browser.harness import Server, launch
from tests.browser.pages import Pages

JOB_ITEMS = 10_000
LARGE_STUDY = 100_000
ROUND_TRIPS_MS = (0, 80)
SETTLE_SECONDS = 8
"""Either server may finish starting before anything but its start is timed."""
CARD = {"text": ".annotate-card .text", "keys": ("1", "1", "0", "Enter")}

Timings = dict[str, float]
"""Milliseconds, by what was timed."""


def annotate(*arguments: object) -> None:
    command = [sys.executable, "-m", "annotate", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def open_card(link: str, page: Page) -> None:
    page.goto(link)
    Card(page).start()


def submit_rows(laps: list[float], round_trip_ms: int) -> Timings:
    network = f", {round_trip_ms} ms round trip" if round_trip_ms else ""
    return {f"Submit to next item{network}, p{p}": percentile_ms(laps, p) for p in (50, 95)}


def time_ours(browser: Browser, folder: Path) -> Timings:
    timings: Timings = {}
    with closing(Database(folder / "large.db")) as db:
        items = job.write_items(folder / "large.jsonl", LARGE_STUDY)
        annotate("import", items, "--study", "job", "--db", db.location)
        study = open_study(db, COMMAND_LINE, "job")
        with Server(db, stderr=subprocess.DEVNULL) as server:
            time.sleep(SETTLE_SECONDS)
            for delay in ROUND_TRIPS_MS:
                enter = partial(open_card, server.link(study, f"rater-{delay}"))
                laps = time_submits(new_page(browser), enter, round_trip_ms=delay, **CARD)
                timings |= submit_rows(laps, delay)
        # Each tab was closed at once after its last answer, which may still be in its outbox.
        assert study_progress(study).labels >= (ITEMS - 1) * len(ROUND_TRIPS_MS)

    with closing(Database(folder / "job.db")) as db:
        into = ("--study", "job", "--db", db.location)
        annotate("import", job.write_items(folder / "items.jsonl", JOB_ITEMS), *into)
        annotate("import", job.write_ratings(folder / "ratings.csv", JOB_ITEMS), *into)
        page, started = new_page(browser), time.perf_counter()
        with Server(db, stderr=subprocess.DEVNULL) as server:
            page.goto(server.owner_link)
            Pages(page).on("Studies")
            timings["Start to first page"] = 1000 * (time.perf_counter() - started)
            time.sleep(SETTLE_SECONDS)
            timings["Agreement page, 20,000 annotations"] = 1000 * time_page(page, "Agreement")
        page.context.close()
        command = partial(annotate, "agreement", "job", "--json", "--db", db.location)
        timings["Agreement as JSON (ours: a whole command)"] = 1000 * seconds(command)
    timings["--help"] = 1000 * min(seconds(partial(annotate, "--help")) for _ in range(5))
    return timings


def time_potato(browser: Browser, folder: Path, program: Path) -> Timings:
    timings: Timings = {}
    project = potato_peer.write_project(folder / "unlabelled", JOB_ITEMS, labelled=False)
    page, started = new_page(browser), time.perf_counter()
    with potato_peer.running(program, project) as url:
        page.goto(url)
        timings["Start to first page"] = 1000 * (time.perf_counter() - started)
        page.context.close()
        time.sleep(SETTLE_SECONDS)
        for delay in ROUND_TRIPS_MS:
            enter = partial(potato_peer.sign_in, url=url, name=f"rater-{delay}")
            keys = {"text": potato_peer.TEXT, "keys": potato_peer.KEYS}
            laps = time_submits(new_page(browser), enter, round_trip_ms=delay, **keys)
            timings |= submit_rows(laps, delay)

    project = potato_peer.write_project(folder / "labelled", JOB_ITEMS, labelled=True)
    with potato_peer.running(program, project) as url:
        time.sleep(SETTLE_SECONDS)
        ask = partial(potato_peer.agreement, url)
        timings["Agreement page, 20,000 annotations"] = 1000 * seconds(partial(ask, as_page=True))
        started = time.perf_counter()
        report = ask(as_page=False).json()
        timings["Agreement as JSON (ours: a whole command)"] = 1000 * (
            time.perf_counter() - started
        )
        assert report["n_overlap_items"] == JOB_ITEMS, "Potato did not load the labels"
    show_help = partial(subprocess.run, [program, "--help"], capture_output=True, check=True)
    timings["--help"] = 1000 * min(seconds(show_help) for _ in range(5))
    return timings


def main() -> None:
    compile_sources(HERE)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--potato", type=Path, help="A venv to keep Potato in between runs.")
    venv = parser.parse_args().potato
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, browser = Path(scratch), launch(playwright)
        program = potato_peer.install((venv or folder / "venv").resolve())
        ours, theirs = time_ours(browser, folder), time_potato(browser, folder, program)
    print(f"{'milliseconds':48}{'ours':>9}{'Potato ' + potato_peer.VERSION:>15}{'ratio':>8}")
    for row, value in ours.items():
        print(f"{row:48}{value:>9,.0f}{theirs[row]:>15,.0f}{theirs[row] / value:>7.1f}x")


if __name__ == "__main__":
    main()
