"""The speed of agreement, the audit and alpha's interval.

    python -m benchmarks.agreement_speed [--items N]

Wall time is for a quiet machine. CPU time is steadier on a busy one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd

from annotate.formats import read_frame
from annotate.reports.agreement import agreement_report
from annotate.stats.agreement.alpha import alpha
from annotate.stats.core.resampling import RESAMPLES
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import build_panel
from annotate.stats.summaries.agreement import agreement
from annotate.stats.summaries.audit import audit
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, OpenStudy, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.importing import import_batch
from annotate.tasks import load_task

TASK = load_task("response")
PACKAGE_CALLS = 20
"""The package is timed on this many resamples, and scaled up."""


def simulated(items: int, per_item: int, judges: int, questions: int) -> pd.DataFrame:
    """A long table from three annotators, with five models answering each prompt."""
    random, item = np.random.default_rng(0), np.arange(items)
    frames = []
    for question in TASK.questions[:questions]:
        truth = random.choice(4, items, p=[0.5, 0.3, 0.15, 0.05])
        raters = [("human", (item + n) % 3) for n in range(per_item)]
        for kind, number in [*raters, *(("judge", n) for n in range(judges))]:
            label = np.where(random.random(items) < 0.8, truth, random.integers(4, size=items))
            columns = {
                "item": np.char.add("item-", item.astype(str)),
                "cluster": item // 5,
                "model": np.char.add("model-", (item % 5).astype(str)),
                "question": question.name,
                "rater": np.char.add(f"{kind}-", np.broadcast_to(number, items).astype(str)),
                "kind": kind,
                "value": np.array(question.values)[label],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def stored(folder: Path, name: str, frame: pd.DataFrame) -> OpenStudy:
    db = Database(folder / f"{name}.db")
    import_batch(db, COMMAND_LINE, name, read_frame(frame, TASK))
    return open_study(db, COMMAND_LINE, name)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def row(job: str, times: tuple[float, float], against: str) -> None:
    print(f"{job:<66} {times[0]:7.2f} {times[1]:7.2f}  {against}", flush=True)


def whole_command(folder: Path, frame: pd.DataFrame) -> tuple[tuple[float, float], float]:
    """Wall and CPU time, and peak memory in MB."""
    frame.to_csv(folder / "labels.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "annotate",
        "audit",
        "labels.csv",
        "--level",
        "ordinal",
        "--json",
    ]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The audit failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return (time.perf_counter() - start, usage.ru_utime + usage.ru_stime), megabytes


def alpha_against_the_package(dataset: Dataset) -> None:
    panel = build_panel(dataset, TASK.questions[0])
    counts, random = panel.counts, np.random.default_rng(0)

    def by_package() -> None:
        for _ in range(PACKAGE_CALLS):
            resample = counts[random.integers(len(counts), size=len(counts))]
            krippendorff.alpha(value_counts=resample, level_of_measurement="nominal")

    wall, cpu = (seconds * RESAMPLES / PACKAGE_CALLS for seconds in timed(by_package))
    ours = timed(lambda: alpha(panel))
    row(f"the package for each of {RESAMPLES:,} resamples (scaled up)", (wall, cpu), "baseline")
    row("alpha with its interval", ours, f"{wall / ours[0]:,.0f} times faster; target 100")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    items = parser.parse_args().items
    print(f"{'':<66} {'wall s':>7} {'CPU s':>7}")
    with tempfile.TemporaryDirectory() as name:
        folder, frame = Path(name), simulated(items, per_item=3, judges=2, questions=1)
        # First, since a child's peak memory starts from its parent's.
        times, megabytes = whole_command(folder, frame)
        job = f"annotate audit FILE, {items:,} items x 3 raters x 2 judges"
        row(job, times, f"{megabytes:,.0f} MB; target 10 s and 1 GB")

        small = stored(folder, "small", simulated(10_000, per_item=2, judges=1, questions=3))
        times = timed(lambda: agreement_report(agreement(load_dataset(small))))
        job = "agreement on 20,000 annotations of 3 questions, from the database"
        row(job, times, "Potato, without intervals: 11.7 s")

        large, loaded = stored(folder, "large", frame), []
        times = timed(lambda: loaded.append(load_dataset(large)))
        row(f"load a study of {items:,} items", times, "once for each change; all pages share it")
        row(
            "  then the Agreement page's figures", timed(lambda: agreement(loaded[0], ["mode"])), ""
        )
        row("  then the Audit page's figures", timed(lambda: audit(loaded[0], ["mode"])), "")
        alpha_against_the_package(loaded[0])


if __name__ == "__main__":
    main()
