"""Small whole commands, beside the time that Python takes only to load their libraries.

    python -m benchmarks.start_up

The target is 1 s. The commands take turns, so that other work on the machine slows all alike.
"""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import job
from benchmarks.large_study import HERE, compile_sources
from benchmarks.stopwatch import seconds

ROUNDS, ITEMS = 9, 100
COMMANDS = {
    "annotate status": ["-m", "annotate", "status"],
    "annotate agreement ratings.csv": ["-m", "annotate", "agreement", "ratings.csv"],
    "annotate agreement small": ["-m", "annotate", "agreement", "small"],
    "Baseline: import pandas, sqlmodel, typer": ["-c", "import pandas, sqlmodel, typer"],
}


def main() -> None:
    compile_sources(HERE)
    with tempfile.TemporaryDirectory() as folder:

        def python(*words: object) -> None:
            command = [sys.executable, *map(str, words)]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        items = job.write_items(Path(folder, "items.jsonl"), ITEMS)
        for file in (items, job.write_ratings(Path(folder, "ratings.csv"), ITEMS)):
            python("-m", "annotate", "import", file, "--study", "small")
        laps = [[seconds(partial(python, *c)) for c in COMMANDS.values()] for _ in range(ROUNDS)]
    for name, times in zip(COMMANDS, zip(*laps, strict=True), strict=True):
        print(f"{name:44}{statistics.median(times):6.2f} s")


if __name__ == "__main__":
    main()
