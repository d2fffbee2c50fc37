"""How near a judge run comes to the ideal rate, and what it does to labelling meanwhile.

    python -m benchmarks.model_calls [--calls N] [--concurrency N] [--seconds S] [--db URL]

A scripted server on loopback takes a fixed time for each call. The clock runs from its first
request until the run is done, so it leaves out the worker's start, which is given apart. The
baseline is LiteLLM alone in a thread pool, which stores nothing and survives nothing.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from annotate.llm.limits import Limits
from annotate.runs import control as runs
from annotate.runs.process import child_worker
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE
from tests.live.making import judge_job
from tests.live.scripted import Say, ScriptedServer
from tests.studies.making import Labeller, make_study

REPLY = json.dumps({"rationale": "It declines.", "q0": "A1", "q1": "1", "q2": "0"})
SECONDS_BETWEEN_LABELS = 0.2


def litellm_alone(url: str, calls: int, concurrency: int) -> None:
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION")
    import litellm

    def call(_: int) -> None:
        messages = [{"role": "user", "content": "A prompt of a judge's length. " * 100}]
        litellm.completion("openai/scripted", messages, api_base=url, api_key="none")

    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(call, range(calls)))


def label_once(labeller: Labeller) -> float:
    """Milliseconds to claim a card and save its answer."""
    time.sleep(SECONDS_BETWEEN_LABELS)
    started = time.perf_counter()
    labeller.save(labeller.cards()[0], "A1", 1, 0)
    return (time.perf_counter() - started) * 1000


def children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1920)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--db", help="An empty PostgreSQL database. The default is SQLite.")
    parser.add_argument("--no-baseline", action="store_true")
    options = parser.parse_args()
    arrivals: list[float] = []

    def reply(_: object) -> Say:
        arrivals.append(time.time())
        return Say(REPLY, seconds=options.seconds)

    def row(name: str, ended: float, cpu: float) -> None:
        ideal, took = options.calls * options.seconds / options.concurrency, ended - arrivals[0]
        figures = f"{took:9.1f} {options.calls / took:9.1f} {ideal / took:9.0%} {cpu:9.1f}"
        print(f"{name:24}{figures}", flush=True)

    with tempfile.TemporaryDirectory() as folder, ScriptedServer(reply) as server:
        db = Database(options.db or Path(folder) / "annotate.db")
        job = judge_job(make_study(db, options.calls), server.model())
        labeller = Labeller(make_study(db, 3000, name="labelling"), "annotator-a")
        at_rest = [label_once(labeller) for _ in range(25)]
        print(f"{options.calls:,} calls of {options.seconds} s, {options.concurrency} at once")
        print(f"{'':24}{'seconds':>9} {'calls/s':>9} {'of ideal':>9} {'CPU s':>9}")

        queued, cpu, during = time.time(), children_cpu(), []
        run_id = runs.start_run(db, COMMAND_LINE, job, Limits(concurrency=options.concurrency))
        with child_worker(db.location):
            while (status := runs.run_status(db, COMMAND_LINE, run_id)).is_active:
                milliseconds = label_once(labeller)
                during += [milliseconds] if arrivals else []
        assert status.run.succeeded == options.calls, status.run.message
        row("annotate judge", status.run.updated_at, children_cpu() - cpu)
        start_up = arrivals[0] - queued

        if not options.no_baseline:
            arrivals.clear()
            cpu, arguments = children_cpu(), (server.url, options.calls, options.concurrency)
            process = multiprocessing.get_context("spawn").Process(
                target=litellm_alone, args=arguments
            )
            process.start()
            process.join()
            row("LiteLLM alone", arrivals[-1] + options.seconds, children_cpu() - cpu)

    print(f"From queueing, with no worker yet, to the first call: {start_up:.1f} s")
    for name, times in (("at rest", at_rest), ("during the run", during)):
        cuts = statistics.quantiles(times, n=20)
        print(f"A claim and a save {name}, p50/p95: {cuts[9]:.0f}/{cuts[18]:.0f} ms")


if __name__ == "__main__":
    main()
