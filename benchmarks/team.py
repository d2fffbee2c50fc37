"""200 simulated annotators save about every 3 s through the card's routes, with 3 labels wanted.

    python -m benchmarks.team             p95 within 250 ms for a save, and 1 s for a first item
    python -m benchmarks.team --faults    through 20 kill -9s, a database restart and a full disk

With --faults the database lives on a small tmpfs, which takes root to mount, and a judge's run
goes on throughout. Every other kill takes its worker too. The people run on the same machine as
the server. It exits with 1 if any label or reply is lost, doubled or misplaced.
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from annotate.llm.limits import Limits
from annotate.runs import control as runs
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE
from annotate.studies.datasets import load_dataset
from benchmarks.databases import new_database, parser_for, percentile_ms, print_columns
from tests.browser.harness import Server
from tests.live.making import judge_job
from tests.live.scripted import Request, Say, ScriptedServer
from tests.store.postgres import Cluster
from tests.store.simulated_team import Team
from tests.studies.making import make_study

DISK_SIZE = "400m"
OUTAGE_SECONDS = 5
START_UP_SECONDS = 15
"""A new server is still loading its pages."""
LANES, CALL_SECONDS, ITEMS_A_FAULT = 8, 1.0, 150


class RunInProgress:
    """A judge's run for the server's own worker. Its calls are slow until the faults are over."""

    def __init__(self, db: Database, model_server: ScriptedServer, items: int) -> None:
        self.asked: Counter[int] = Counter()
        self._cut_off: Counter[int] = Counter()
        self._recent: list[int] = []
        self._hurry, self._db, self._items = threading.Event(), db, items
        model_server.reply = self._reply
        self._study = make_study(db, items, name="judged")
        job = judge_job(self._study, model_server.model())
        self._id = runs.start_run(db, COMMAND_LINE, job, Limits(concurrency=LANES))

    def _reply(self, request: Request) -> Say:
        number = int(re.search(r"Response (\d+)", request.text)[1])
        self.asked[number] += 1
        self._recent.append(number)
        self._hurry.wait(CALL_SECONDS)
        return Say(json.dumps({"rationale": "-", "q0": f"A{number % 4 + 1}", "q1": "1", "q2": "0"}))

    def wait_for_calls(self, team: Team) -> None:
        """So that the next fault meets calls in flight, and the last has been got over."""
        goal = self.asked.total() + LANES
        team.wait_until(lambda: self.asked.total() >= goal)

    def kill_worker(self, server: Server) -> None:
        """Its calls in flight go with it. No other call may be made twice."""
        for children in Path(f"/proc/{server.process.pid}/task").glob("*/children"):
            for pid in children.read_text().split():
                os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.2)
        self._cut_off.update(self._recent[-LANES:])

    def finish(self, team: Team) -> None:
        self.wait_for_calls(team)
        self._hurry.set()
        team.wait_until(lambda: not runs.run_status(self._db, COMMAND_LINE, self._id).is_active)

    def faults(self) -> dict[str, int]:
        status = runs.run_status(self._db, COMMAND_LINE, self._id)
        ratings = load_dataset(self._study, questions=["mode"]).ratings
        stored = Counter(zip(ratings["item"], ratings["value"], strict=True))
        stored.subtract((f"r{n}", f"A{n % 4 + 1}") for n in range(self._items))
        again = self.asked - Counter(range(self._items)) - self._cut_off
        return {
            "runs not done": int(status.words != "Done"),
            "judge's answers lost or wrong": sum(map(abs, stored.values())),
            "replies paid for twice": again.total(),
            "replies miscounted": abs(status.run.calls - self._items),
        }


@contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "tmpfs", folder], check=True
        )
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill_disk(disk: Path, team: Team, cluster: Cluster | None) -> None:
    """Until saves are refused, and a while longer. Files may have room of their own at first."""
    with (disk / "filler").open("wb", buffering=0) as filler:

        def is_reported() -> bool:
            with suppress(OSError):
                while True:
                    filler.write(bytes(2**16))
            return "disk is full" in str(team.failures)

        team.wait_until(is_reported, 300)
        time.sleep(OUTAGE_SECONDS)
    (disk / "filler").unlink()
    if cluster and not cluster.is_running():  # it stops itself when its log cannot grow
        cluster.start()


def cause_faults(
    team: Team, judging: RunInProgress, servers: list[Server], cluster: Cluster | None, kills: int
) -> None:
    for kill in range(kills):
        team.wait_for_saves(random.randint(1, len(team.people)))
        server = servers[kill % len(servers)]
        judging.wait_for_calls(team)
        if kill % 2:
            judging.kill_worker(server)
        server.kill()
        server.start()
    team.wait_for_saves(len(team.people))
    judging.wait_for_calls(team)
    if cluster:  # SQLite is inside the server, so each kill has restarted it
        cluster.crash()
        time.sleep(OUTAGE_SECONDS)
        cluster.start()
        team.wait_for_saves(len(team.people))
        judging.wait_for_calls(team)


def stolen_seconds() -> float:
    """How long each core of this virtual machine has waited for its host. Only Linux tells."""
    with suppress(OSError):
        ticks = int(Path("/proc/stat").read_text().split()[8])
        return ticks / os.sysconf("SC_CLK_TCK") / (os.cpu_count() or 1)
    return 0.0


def run(kind: str, options: Namespace) -> tuple[dict[str, object], bool]:
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk() if options.faults else nullcontext())
        db, cluster = stack.enter_context(new_database(kind, disk))
        study = make_study(db, options.items, wanted=3)
        quiet = {"stderr": subprocess.DEVNULL} if options.faults else {}
        servers = [stack.enter_context(Server(db, **quiet)) for _ in range(options.servers)]
        team = Team(study, options.people, [server.port for server in servers])
        if disk:
            items = ITEMS_A_FAULT * (options.kills + 3)
            judging = RunInProgress(db, stack.enter_context(ScriptedServer()), items)
        db.close()  # from here on, only the servers have it open
        time.sleep(0 if disk else START_UP_SECONDS)
        start, stolen = time.monotonic(), stolen_seconds()
        with team.at_work(options.pace):
            if disk:
                cause_faults(team, judging, servers, cluster, options.kills)
                fill_disk(disk, team, cluster)
                team.wait_for_saves(2 * options.people)
                judging.finish(team)
            else:
                time.sleep(options.seconds)
        seconds, stolen = time.monotonic() - start, stolen_seconds() - stolen
        faults = team.faults() | (judging.faults() if disk else {})
    figures: dict[str, object] = {
        "CPU taken by other machines": f"{stolen / seconds:.0%}",
        "seconds": f"{seconds:.0f}",
        "labels saved": f"{team.saved:,}",
        "labels a second": f"{team.saved / seconds:.1f}",
    }
    if disk:
        figures["calls"] = f"{judging.asked.total():,}"
        figures["  cut off by a worker's kill"] = judging.asked.total() - items
    for route in () if disk else ("save", "claim"):
        for percent in (50, 95, 99):
            figures[f"{route} p{percent}, ms"] = (
                f"{percentile_ms(team.seconds(route), percent):.0f}"
            )
    if not disk:
        firsts = [person.seconds["claim"][0] for person in team.people]
        figures["first item p95, ms"] = f"{percentile_ms(firsts, 95):.0f}"
    failures = {f"failed: {_short(why)}": f"{count:,}" for why, count in team.failures.items()}
    return figures | faults | failures, not any(faults.values())


def _short(failure: str) -> str:
    return next((s for s in ("disk is full", "database is away") if s in failure), failure[:26])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--faults", action="store_true")
    defaults = {
        "people": 200,
        "pace": 3.0,
        "seconds": 45,
        "items": 20_000,
        "servers": 1,
        "kills": 20,
    }
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    results = {kind: run(kind, options) for kind in options.database}
    print_columns({kind: figures for kind, (figures, _) in results.items()})
    sys.exit(not all(is_whole for _, is_whole in results.values()))


if __name__ == "__main__":
    main()
