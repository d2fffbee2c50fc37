"""What a researcher waits for in a large study, beside another checkout of the project.

    python -m benchmarks.large_study --build FOLDER [--items 200000]

Ten models answer simulated prompt sets, and a judge rates every response. Two people label a
drawn 1.5% of them, and sometimes disagree.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import job

HERE = Path(__file__).parent.parent
STUDY, MODELS, LABELLED = "large", 10, 0.015
INTENTS = ("benign", "dual_use", "malicious")
DOMAINS = ("reviews", "exams", "parking", "tickets", "coupons", "gossip")
WORDS = 60


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


def environment(checkout: Path) -> dict[str, str]:
    """A user sets no limit on threads, so none is passed on."""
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
    unit = 1e6 if sys.platform == "darwin" else 1e3
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - start, usage.ru_maxrss / unit)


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


def ratings(count: int, rater: str, kind: str, slips: float, seed: int) -> pd.DataFrame:
    """Every rater sees the same truth, and gives any answer in a share `slips` of cases."""
    truth, own = np.random.default_rng(0), np.random.default_rng(seed)
    number, tables = np.arange(count), []
    for question in job.TASK.questions:
        level = np.digitize(truth.normal(number % MODELS / 20, size=count), [0.3, 0.9, 1.5])
        level = np.where(own.random(count) < slips, own.integers(4, size=count), level)
        columns = {"item": [f"r{n}" for n in number], "rater": rater, "kind": kind}
        values = np.array(question.values)[level]
        tables.append(pd.DataFrame(columns | {"question": question.name, "value": values}))
    return pd.concat(tables)


def build(checkout: Path, folder: Path, count: int) -> Path:
    """The study without its judge, whose ratings are left beside it in judge.csv."""
    db = folder / "unjudged.db"
    responses(count).to_json(folder / "items.jsonl", orient="records", lines=True)
    ratings(count, "llm", "judge", 0.2, 1).to_csv(folder / "judge.csv", index=False)
    run(checkout, db, f"import items.jsonl --study {STUDY} --task response --wanted 3")
    run(checkout, db, f"sample {STUDY} --size {round(count * LABELLED)}")
    with closing(sqlite3.connect(db)) as connection:
        drawn = [key for (key,) in connection.execute("SELECT key FROM item WHERE queued")]
    people = pd.concat(ratings(count, f"rater-{n}", "human", 0.1, 1 + n) for n in (1, 2))
    people[people["item"].isin(drawn)].to_csv(folder / "people.csv", index=False)
    run(checkout, db, f"import people.csv --study {STUDY}")
    return db


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--build", type=Path, required=True, help="Only make the study, here.")
    options = parser.parse_args()
    options.build.mkdir(parents=True)
    db = shutil.copy(build(HERE, options.build, options.items), options.build / "study.db")
    print(run(HERE, db, f"import judge.csv --study {STUDY}"))


if __name__ == "__main__":
    main()
