"""How long annotators wait while a researcher changes a study of 100,000 items, 90% labelled.

    python -m benchmarks.long_changes

Twenty simulated people label that study and twenty another, each about once a second. Each change
is made by a process of its own, and every save and claim that overlaps it is counted. The target
for the p95 is 3 s in the changed study and 1 s in the other. It exits with 1 if any label is lost.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

import annotate
from annotate.api.workspace import Workspace
from benchmarks import job
from benchmarks.databases import new_database, parser_for, percentile_ms
from benchmarks.team import START_UP_SECONDS
from tests.browser.harness import Server
from tests.store.simulated_team import Team
from tests.studies.making import Labeller, make_study

PEOPLE, PACE, REST_SECONDS = 20, 1.0, 4
LARGE = "large"

CHANGES: dict[str, Callable[[Workspace, Path], object]] = {
    "Change `wanted`": lambda w, _: w.study(LARGE).configure(wanted=4),
    "Erase a person": lambda w, _: w.study(LARGE).erase("leaver"),
    "Withdraw an item": lambda w, _: w.study(LARGE).withdraw("r0"),
    "Exclude an annotator": lambda w, _: w.study(LARGE).set_excluded(job.ANNOTATORS[0]),
    "Freeze a version": lambda w, _: w.study(LARGE).freeze("submitted"),
    "Import a judge's ratings": lambda w, f: w.add(f / "judge.csv", LARGE),
    "Draw a sample": lambda w, _: w.study(LARGE).sample(500),
    "Import a new study, with labels": lambda w, f: w.add(f / "labelled.csv", "new"),
    "Import as many items again": lambda w, f: w.add(f / "more.jsonl", LARGE),
}


def write_files(folder: Path, count: int) -> None:
    items = pd.DataFrame(job.responses(count))
    items["prompt"] = "Prompt " + items["id"].str[1:]  # The simulated people read the id there.
    items.to_json(folder / "items.jsonl", orient="records", lines=True)
    later = "Prompt " + (items.index + count).astype(str)
    more = items.assign(prompt=later, id="r" + later.str.removeprefix("Prompt "))
    more.to_json(folder / "more.jsonl", orient="records", lines=True)
    ratings = pd.read_csv(job.write_ratings(folder / "ratings.csv", count), dtype=str)
    ratings[ratings["kind"] == "judge"].assign(rater="new-judge").to_csv(
        folder / "judge.csv", index=False
    )
    left_to_draw = ratings["item"].isin(items["id"][::10]) & (ratings["kind"] != "judge")
    ratings[~left_to_draw].to_csv(folder / "ratings.csv", index=False)
    modes = ratings[ratings["question"] == "mode"].merge(items, left_on="item", right_on="id")
    modes.drop(columns="id").to_csv(folder / "labelled.csv", index=False)


def set_up(location: str, folder: Path) -> None:
    with annotate.connect(location) as workspace:
        workspace.add(folder / "items.jsonl", LARGE, wanted=3)
        workspace.add(folder / "ratings.csv", LARGE)


def make_change(name: str, location: str, folder: Path) -> tuple[float, float]:
    """When it began and ended, leaving out the start of Python."""
    warnings.simplefilter("ignore")
    with annotate.connect(location) as workspace:
        workspace.study(LARGE)
        start = time.monotonic()
        CHANGES[name](workspace, folder)
        return start, time.monotonic()


def waits(team: Team, start: float, end: float) -> str:
    spans = (span for person in team.people for span in person.spans)
    seconds = [left - sent for sent, left in spans if sent < end and left > start]
    if len(seconds) < 2:
        return f"{'too few':>14}"
    return f"{percentile_ms(seconds, 95) / 1000:7.2f}{max(seconds):7.2f}"


def run(kind: str, folder: Path, options: Namespace) -> bool:
    with ExitStack() as stack:
        db, _ = stack.enter_context(new_database(kind))
        spawn = multiprocessing.get_context("spawn")
        researcher = stack.enter_context(ProcessPoolExecutor(1, spawn, max_tasks_per_child=1))
        researcher.submit(set_up, db.location, folder).result()
        large = annotate.connect(db.location).study(LARGE).opened
        leaver = Labeller(large, "leaver")
        leaver.save(leaver.cards()[0], "A1", 1, 0)
        port = stack.enter_context(Server(db)).port
        teams = [Team(study, PEOPLE, [port]) for study in (large, make_study(db, 20_000, wanted=3))]
        time.sleep(START_UP_SECONDS)
        print(f"{kind:34}{'seconds':>8}{'its study':>14}{'another':>14}")
        print(f"{'':42}" + f"{'p95':>7}{'most':>7}" * 2)
        with teams[0].at_work(PACE), teams[1].at_work(PACE):
            for name in CHANGES:
                if any(word in name.lower() for word in options.only):
                    start, end = researcher.submit(make_change, name, db.location, folder).result()
                    time.sleep(REST_SECONDS)
                    figures = "".join(waits(team, start, end) for team in teams)
                    print(f"{name:34}{end - start:8.1f}{figures}", flush=True)
        # A change of `wanted` lets more people have an item than the study began with.
        faults = [n for t in teams for what, n in t.faults().items() if "too often" not in what]
        failed = sum(team.failures.total() for team in teams)
    print(f"Failed requests: {failed}. Lost, doubled or miscounted: {sum(faults)}.\n")
    return not any(faults)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", default=[""], help="Words of the changes to make.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), options.items)
        whole = [run(kind, Path(folder), options) for kind in options.database]
    sys.exit(not all(whole))


if __name__ == "__main__":
    main()
