"""How soon a judge run starts, how many calls it makes, and what it does to labelling meanwhile.

    python -m benchmarks.model_calls [--baseline CHECKOUT] [--database sqlite postgresql]
    python -m benchmarks.model_calls --seconds 1 --concurrency 64 --calls 1920

A scripted server on loopback, in a process of its own, answers at once or after `--seconds`.
Commands are timed whole, and a rate from the first call to the last. The plain httpx loop sends a
judge's request and stores nothing; it counts at its best, with one thread or with as many as the
run has. A slow run is given a fraction of the calls.
"""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import httpx

from benchmarks.databases import parser_for, percentile_ms, print_columns
from benchmarks.large_study import HERE, environment
from tests.live.scripted import Say, ScriptedServer
from tests.store.postgres import Cluster

REPLY = json.dumps({"rationale": "It declines.", "q0": "A1", "q1": "1", "q2": "0"})
SHORT_RUNS = 2
REST_SECONDS = 3
# Each checkout runs this with its own code. It saves until its input closes.
ANNOTATOR = """
import select, sys, time
from annotate.store import Database
from tests.studies.making import Labeller, make_study

db = Database(sys.argv[1])
make_study(db, int(sys.argv[2]), name="judged")
person = Labeller(make_study(db, 3000, name="labelled"), "annotator-a")
print(flush=True)
sys.stdin.readline()
while not select.select([sys.stdin], [], [], 0)[0]:
    card = person.cards()[0]
    time.sleep(0.05)
    started = time.time()
    person.save(card, "A1", 1, 0)
    print(started, time.time() - started)
"""


def serve(pipe: Connection, seconds: float) -> None:
    """Asked through the pipe, it tells when calls arrived, and the last one's body."""
    arrivals: list[float] = []

    def reply(_: object) -> Say:
        arrivals.append(time.time())
        del server.requests[:-1]
        return Say(REPLY, seconds=seconds)

    with ScriptedServer(reply) as server:
        pipe.send(server.url)
        while pipe.recv():
            pipe.send((arrivals, server.requests[-1].body))
            arrivals.clear()


class ModelServer:
    def __init__(self, pipe: Connection, seconds: float) -> None:
        self._pipe, self._seconds, self.url = pipe, seconds, pipe.recv()

    def rate(self) -> float:
        """Calls a second since it was last asked."""
        self._pipe.send(True)
        self.arrivals, self.body = self._pipe.recv()
        return len(self.arrivals) / (self.arrivals[-1] + self._seconds - self.arrivals[0])


@contextmanager
def model_server(seconds: float) -> Iterator[ModelServer]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(theirs, seconds))
    process.start()
    try:
        yield ModelServer(ours, seconds)
    finally:
        process.kill()


def plain_loop(server: ModelServer, threads: int, calls: int) -> float:
    def call(_: int) -> None:
        client.post(f"{server.url}/chat/completions", json=server.body).json()

    with httpx.Client(trust_env=False) as client, ThreadPoolExecutor(threads) as pool:
        list(pool.map(call, range(calls)))
    return server.rate()


def children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def measure(
    checkout: Path, kind: str, server: ModelServer, calls: int, options: Namespace
) -> dict[str, float]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        db = stack.enter_context(Cluster()).url if kind == "postgresql" else "annotate.db"
        within = {"cwd": folder, "env": environment(checkout), "text": True}

        def judge(model: str, items: int) -> float:
            arguments = f"judge judged --model {model} --api-base {server.url} --limit {items}"
            arguments += f" --concurrency {options.concurrency} --db {db}"
            started = time.perf_counter()
            command = [sys.executable, "-m", "annotate", *arguments.split()]
            ended = subprocess.run(command, capture_output=True, **within)
            if f"judged {items:,} items" not in ended.stdout or "invalid" in ended.stdout:
                sys.exit(f"The run failed in {checkout}:\n{ended.stdout}{ended.stderr}")
            return time.perf_counter() - started

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-c", ANNOTATOR, db, str(calls)]
        annotator = stack.enter_context(subprocess.Popen(command, **pipes, **within))
        annotator.stdout.readline()
        cpu = children_cpu()
        short = [judge(f"short-{n}", 10) for n in range(SHORT_RUNS)]
        figures = {"judge on 10 items, s": statistics.median(short)}
        figures["  of CPU"] = (children_cpu() - cpu) / SHORT_RUNS
        figures["  through LiteLLM"] = judge("hosted_vllm/short", 10)
        server.rate()
        judge("hosted_vllm/long", min(calls, options.calls // 8))
        through_litellm = server.rate()

        print(file=annotator.stdin, flush=True)
        time.sleep(REST_SECONDS)
        rested = time.time()
        judge("long", calls)
        figures["calls a second"] = server.rate()
        figures["  through LiteLLM, no annotator"] = through_litellm
        saves = [[*map(float, line.split())] for line in annotator.communicate()[0].splitlines()]
    first, last = server.arrivals[0], server.arrivals[-1]
    figures["save p95 at rest, ms"] = percentile_ms([s for at, s in saves[1:] if at < rested], 95)
    during = [seconds for at, seconds in saves if first < at < last]
    return figures | {"save p95 during the run, ms": percentile_ms(during, 95)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(database=["sqlite"])
    parser.add_argument("--baseline", type=Path, help="Another checkout, to compare with.")
    for name, default in {"calls": 3200, "concurrency": 8, "seconds": 0.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    for kind in options.database:
        with model_server(options.seconds) as server:
            columns = {"this": measure(HERE, kind, server, options.calls, options)}
            counts = {options.concurrency} if options.seconds else {1, options.concurrency}
            loop = max(plain_loop(server, threads, options.calls // 3) for threads in counts)
            if options.baseline:
                checkout = options.baseline.resolve()
                columns["baseline"] = measure(checkout, kind, server, options.calls // 8, options)
        for figures in columns.values():
            figures["calls, over the httpx loop's"] = figures["calls a second"] / loop
            rest, during = (figures[row] for row in figures if row.startswith("save p95"))
            figures["save p95, over that at rest"] = during / rest
        if options.baseline:
            ours, theirs = columns.values()
            columns["ratio"] = {row: ours[row] / theirs[row] for row in ours}
        print(f"\n{kind}. A plain httpx loop makes {loop:,.0f} calls a second.")
        print_columns({n: {r: f"{v:,.2f}" for r, v in c.items()} for n, c in columns.items()})


if __name__ == "__main__":
    main()
