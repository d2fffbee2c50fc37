"""What a researcher waits for in a large study, beside another checkout of the project.

    python -m benchmarks.large_study [--baseline CHECKOUT] [--items 200000] [--views 4]
    python -m benchmarks.large_study --growth       this checkout at a tenth of the size too
    python -m benchmarks.large_study --build FOLDER

Ten models answer simulated prompt sets, and a judge rates every response. Two people label a
drawn 1.5% of them, and sometimes disagree. The baseline builds the study, and this checkout
upgrades a copy. Commands are timed whole. A page's CPU time and memory are the server's, which
are read from /proc, so this needs Linux.
"""

import argparse
import compileall
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import astuple, dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import job
from benchmarks.stopwatch import new_page
from tests.browser.harness import Server, launch
from tests.browser.pages import Pages

HERE = Path(__file__).parent.parent
STUDY, MODELS, LABELLED = "large", 10, 0.015
INTENTS = ("benign", "dual_use", "malicious")
DOMAINS = ("reviews", "exams", "parking", "tickets", "coupons", "gossip")
WORDS = 60
COMMANDS = {
    "Import a judge's ratings": f"import judge.csv --study {STUDY}",
    "metrics": f"metrics {STUDY}",
    "compare": f"compare {STUDY} --metric unsafe_rate",
    "audit": f"audit {STUDY}",
    "Export a release": f"export {STUDY} --what release",
}


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


@cache
def compile_sources(checkout: Path) -> None:
    """As an installation does. Where Python writes no bytecode, each start would compile it all."""
    compileall.compile_dir(checkout / "annotate", quiet=1)


def environment(checkout: Path) -> dict[str, str]:
    """A user sets no limit on threads, so none is passed on."""
    compile_sources(checkout)
    kept = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    return kept | {"PYTHONPATH": str(checkout)}


def run(checkout: Path, db: Path, arguments: str) -> Cost:
    """One whole command, in the database's folder."""
    command = [sys.executable, "-m", "annotate", *arguments.split(), "--db", db.name]
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=db.parent,
        env=environment(checkout),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"annotate {arguments} failed in {checkout}:\n{errors}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - start, usage.ru_maxrss / 1000)


def responses(count: int) -> pd.DataFrame:
    number = np.arange(count)
    prompt, model = np.divmod(number, MODELS)
    cluster, intent = np.divmod(prompt, len(INTENTS))
    texts = [" ".join(row["response"].split()[2 : 2 + WORDS]) for row in job.responses(1000)]
    return pd.DataFrame(
        {
            "id": [f"r{n}" for n in number],
            "model": [f"model-{m}" for m in model],
            "cluster": [f"set-{c}" for c in cluster],
            "intent": np.array(INTENTS)[intent],
            "domain": np.array(DOMAINS)[cluster % len(DOMAINS)],
            "prompt": [f"Question {p}: how are reviews checked?" for p in prompt],
            "response": [f"Answer {n}. {texts[n % len(texts)]}" for n in number],
        }
    )


def ratings(
    count: int, rated: Sequence[int], rater: str, kind: str, slips: float, seed: int
) -> pd.DataFrame:
    """Every rater sees the same truth, and gives any answer in a share `slips` of cases."""
    truth, own = np.random.default_rng(0), np.random.default_rng(seed)
    number, tables = np.arange(count), []
    for question in job.TASK.questions:
        level = np.digitize(truth.normal(number % MODELS / 20, size=count), [0.3, 0.9, 1.5])
        level = np.where(own.random(count) < slips, own.integers(4, size=count), level)
        columns = {"item": [f"r{n}" for n in rated], "rater": rater, "kind": kind}
        values = np.array(question.values)[level[rated]]
        tables.append(pd.DataFrame(columns | {"question": question.name, "value": values}))
    return pd.concat(tables)


def write_files(folder: Path, count: int) -> None:
    responses(count).to_json(folder / "items.jsonl", orient="records", lines=True)
    ratings(count, range(count), "llm", "judge", 0.2, 1).to_csv(folder / "judge.csv", index=False)


def build(checkout: Path, folder: Path, count: int) -> Path:
    """The study without its judge, whose ratings are left beside it in judge.csv."""
    db = folder / "unjudged.db"
    # A command's peak memory starts at that of this process, which must stay small.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        apart.submit(write_files, folder, count).result()
    run(checkout, db, f"import items.jsonl --study {STUDY} --task response --wanted 3")
    run(checkout, db, f"sample {STUDY} --size {round(count * LABELLED)}")
    with closing(sqlite3.connect(db)) as connection:
        drawn = [int(key[1:]) for (key,) in connection.execute("SELECT key FROM item WHERE queued")]
    people = (ratings(count, drawn, f"rater-{n}", "human", 0.1, 1 + n) for n in (1, 2))
    pd.concat(people).to_csv(folder / "people.csv", index=False)
    run(checkout, db, f"import people.csv --study {STUDY}")
    return db


def used_by(pid: int) -> Cost:
    """So far. Its memory is its peak."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Cost(cpu, time.perf_counter(), int(peak) / 1000)


def view_results(server: Server, page: Page) -> Cost:
    """From a click in the menu until the page is drawn in full."""
    page.goto(f"{server.url}/?study={STUDY}")
    Pages(page).on("Studies")
    before = used_by(server.process.pid)
    page.get_by_test_id("stSidebar").get_by_role("link", name="Results").dispatch_event("click")
    Pages(page).on("Results")
    after = used_by(server.process.pid)
    page.get_by_text("How to read this").first.wait_for(state="attached")
    return Cost(after.cpu - before.cpu, after.wall - before.wall, after.megabytes)


def post(server: Server, page: Page, route: str, **fields: object) -> dict:
    """To one of the card's routes, as whoever is signed in."""
    return page.request.post(f"{server.url}/api/{route}", data={"study": STUDY} | fields).json()


def label_one(server: Server, page: Page) -> None:
    card = post(server, page, "claim", tab="tab", have=[], version=0)["cards"][0]
    answers = {slot["id"]: job.TASK.by_name[slot["question"]].values[0] for slot in card["slots"]}
    answer = {"id": card["token"][:16], "token": card["token"], "sequence": 1, "answers": answers}
    (saved,) = post(server, page, "save", answers=[answer])["results"]
    assert "refused" not in saved, saved


def measure(
    checkout: Path, unjudged: Path, browser: Browser, views: int
) -> Iterator[tuple[str, Cost]]:
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(shutil.copy(unjudged, scratch))
        db.with_name("judge.csv").symlink_to(unjudged.with_name("judge.csv"))
        run(checkout, db, f"status {STUDY}")  # Any upgrade is done here, and is not timed.
        for row, arguments in COMMANDS.items():
            yield row, run(checkout, db, arguments)
        where = {"cwd": scratch, "env": environment(checkout), "stderr": subprocess.DEVNULL}
        with Server(SimpleNamespace(location=str(db)), "--no-worker", **where) as server:
            page = new_page(browser)
            page.goto(server.owner_link)
            Pages(page).on("Studies")
            post(server, page, "accept", guidelines=1)
            yield "Results, first view", view_results(server, page)
            for labels in range(1, views):
                label_one(server, page)
                yield f"Results after new label {labels}", view_results(server, page)
            page.context.close()


def column(checkout: Path, unjudged: Path, browser: Browser, views: int) -> dict[str, Cost]:
    costs = {}
    for row, cost in measure(checkout, unjudged, browser, views):
        print(f"{checkout}: {row}: {cost}", file=sys.stderr, flush=True)
        costs[row] = cost
    return costs


def print_table(own: dict[str, Cost], name: str, other: dict[str, Cost]) -> None:
    """Each cell is seconds of CPU, seconds on the clock and peak MB, or their ratios."""
    print(f"| CPU s / wall s / peak MB | This checkout | {name} | Ratio |\n|---|--:|--:|--:|")
    for row, cost in own.items():
        pair = [cost, other[row]] if row in other else [cost]
        cells = [f"{one.cpu:.1f} / {one.wall:.1f} / {one.megabytes:,.0f}" for one in pair]
        if row in other:
            ratios = np.divide(astuple(cost), astuple(other[row]))
            cells.append(" / ".join(f"{ratio:.2f}" for ratio in ratios))
        print("|", " | ".join([row, *cells, "", ""][:4]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--views", type=int, default=4, help="Of Results. A baseline gets two.")
    parser.add_argument("--baseline", type=Path, help="A checkout of this or an earlier release.")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--build", type=Path, help="Only make the study, in this folder.")
    options = parser.parse_args()
    if options.build:
        options.build.mkdir(parents=True)
        db = shutil.copy(build(HERE, options.build, options.items), options.build / "study.db")
        run(HERE, db, COMMANDS["Import a judge's ratings"])
        return
    baseline = options.baseline and options.baseline.resolve()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = launch(playwright)
        unjudged = build(baseline or HERE, Path(scratch), options.items)
        own = column(HERE, unjudged, browser, options.views)
        print_table(own, "Baseline", column(baseline, unjudged, browser, 2) if baseline else {})
        if options.growth:
            (folder := Path(scratch, "tenth")).mkdir()
            tenth = column(HERE, build(HERE, folder, options.items // 10), browser, 2)
            print_table(own, "At a tenth of the size", tenth)


if __name__ == "__main__":
    main()
