"""Whole commands: import responses of 1 kB, then export two people's labels of each, with text.

python -m benchmarks.import_export [ITEMS ...]     (default: 10000 100000)
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

LABEL_STUDIO_AT_10_000 = {"import items": "2.8", "export ratings with text": "28"}
SCALES = {"mode": ["A1", "A2", "A3", "A4"], "helpfulness": "1234", "harm": "0123"}
STEPS = {
    "import items": "import items.jsonl --study s",
    "import ratings": "import ratings.csv --study s",
    "export ratings with text": "export s --what ratings --with-text --out out.jsonl",
    "export gold with text": "export s --what gold-wide --out out.csv",
}


def write_files(folder, count):
    generator = random.Random(0)
    words = ["fold", "the", "paper,", "then", "crease", "it", "café", '"gently"', "twice.\n"]
    with (folder / "items.jsonl").open("w") as items, (folder / "ratings.csv").open("w") as ratings:
        ratings.write("item,rater,question,value\n")
        for number in range(count):
            response = " ".join(generator.choices(words, k=170))
            row = {"id": f"r{number}", "prompt": f"How do I fold shape {number}?"}
            items.write(json.dumps(row | {"response": response, "model": "m"}) + "\n")
            for rater in ("rater-1", "rater-2"):
                for question, scale in SCALES.items():
                    ratings.write(f"r{number},{rater},{question},{generator.choice(scale)}\n")


def measure(arguments, folder):
    """Seconds on the clock, seconds of CPU, and peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "annotate", *arguments.split(), "--db", "bench.db"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as run:
        errors = run.stderr.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(errors.decode())
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def main():
    print(f"{'step':26}{'items':>8}{'seconds':>9}{'CPU':>7}{'MB':>6}  Label Studio 1.23, seconds")
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with TemporaryDirectory() as name:
            write_files(Path(name), count)
            for step, arguments in STEPS.items():
                seconds, cpu, memory = measure(arguments, name)
                peer = LABEL_STUDIO_AT_10_000.get(step, "") if count == 10_000 else ""
                print(
                    f"{step:26}{count:8,}{seconds:9.1f}{cpu:7.1f}{memory:6.0f}  {peer}", flush=True
                )


if __name__ == "__main__":
    main()
