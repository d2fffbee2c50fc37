"""200 people arrive within 3 s: the p95 of the wait for a first item, beside another checkout.

    python -m benchmarks.joining --baseline FOLDER

Each checkout runs its own `benchmarks.team` for as long as the rush lasts, and they take turns.
Other options, such as --people, are passed on to it.
"""

import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchmarks.databases import parser_for, print_columns

RUSH_SECONDS = 8
FIGURES = ("first item p95, ms", "save p95, ms", "claim p50, ms")


def rush(checkout: Path, database: str, sizes: Sequence[str]) -> dict[str, float]:
    options = ["--database", database, "--seconds", str(RUSH_SECONDS), *sizes]
    printed = subprocess.run(
        [sys.executable, "-m", "benchmarks.team", *options],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    rows = dict(re.findall(r"^(\S.*?) {2,}(\S+)$", printed, re.MULTILINE))
    return {name: float(rows[name]) for name in FIGURES}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--baseline", type=Path, help="A checkout of this or an earlier release.")
    parser.add_argument("--runs", type=int, default=3)
    options, sizes = parser.parse_known_args()
    checkouts = {"this": Path(__file__).parents[1]}
    if options.baseline:
        checkouts["baseline"] = options.baseline.resolve()
    for database in options.database:
        runs = defaultdict(list)
        for _ in range(options.runs):
            for name, checkout in checkouts.items():
                runs[name].append(rush(checkout, database, sizes))
        print(f"\n{database}, the median of {options.runs}")
        print_columns(
            {
                name: {f: f"{statistics.median(run[f] for run in each):.0f}" for f in FIGURES}
                for name, each in runs.items()
            }
        )


if __name__ == "__main__":
    main()
