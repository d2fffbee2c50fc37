"""The process that makes model calls. It imports DBOS and LiteLLM only once there is a run."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

from dotenv import dotenv_values
from pydantic import ValidationError
from sqlalchemy import delete
from sqlmodel import col, select

from annotate.errors import StorageError
from annotate.llm.litellm_setup import own_this_process
from annotate.runs import ledger, presence
from annotate.runs.execution import Execution
from annotate.store import Database
from annotate.store.tables.runs import Run, Worker

if TYPE_CHECKING:
    from annotate.runs.durable import LaneQueue

POLL_SECONDS = 0.25
RESCUE_SECONDS = 2
DRAIN_SECONDS = 5
_OTHER_VERSION = "A worker cannot read this run. Install the same version on every machine."

log = logging.getLogger(__name__)


class WorkerLoop:
    """Queues the lanes of new runs, and sees that none is left with a worker that died."""

    def __init__(self, db: Database, queue: str = "") -> None:
        """It serves one queue, or all of them."""
        self._db = db
        self._row = Worker(
            id=secrets.token_hex(8), host=socket.gethostname(), pid=os.getpid(), queue=queue
        )
        self.stopping = threading.Event()
        self._executions: dict[str, Execution] = {}
        self._lock = threading.Lock()
        self._checked_at: dict[str, float] = {}
        self._inherited = set(os.environ)

    def serve(self) -> None:
        """Until `stopping` is set. The calls in flight then get a few seconds to land."""
        self._beat()
        threading.Thread(target=self._keep_beating, daemon=True).start()
        while not self.stopping.is_set():
            try:
                self._tend()
            except StorageError as error:
                log.warning("%s", error)
                self.stopping.wait(RESCUE_SECONDS)
            self.stopping.wait(POLL_SECONDS)
        self._drain()

    @cached_property
    def _lanes(self) -> "LaneQueue":
        from annotate.runs.durable import LaneQueue

        return LaneQueue(self._db, self._row, self._drive)

    def _tend(self) -> None:
        runs = [run for run in self._active_runs() if presence.serves(self._row, run.queue)]
        for run in runs:
            if run.attempt not in self._checked_at:
                self._load_keys()
                self._lanes.offer(run)
                self._checked_at[run.attempt] = 0
            if time.monotonic() - self._checked_at[run.attempt] > RESCUE_SECONDS:
                self._check(run)
                self._checked_at[run.attempt] = time.monotonic()
            if execution := self._executions.get(run.attempt):
                execution.deliver_if_due()
        ended = self._checked_at.keys() - {run.attempt for run in runs}
        for attempt in ended:
            execution = self._executions.get(attempt)
            if execution is None or not execution.is_busy:
                del self._checked_at[attempt]
                self._executions.pop(attempt, None)
                self._lanes.tidy(lambda: {run.queue for run in self._active_runs()})

    def _load_keys(self) -> None:
        """Before each run, so that a key put right in .env needs no restart."""
        for name, value in dotenv_values(".env").items():
            if value is not None and name not in self._inherited:
                os.environ[name] = value

    def _check(self, run: Run) -> None:
        if execution := self._executions.get(run.attempt):
            serving = sum(presence.serves(worker, run.queue) for worker in self._workers())
            execution.workers = max(1, serving)
        if not self._lanes.rescue(run, lambda: {w.id for w in (self._row, *self._workers())}):
            # Its lanes ended and it did not: the database was away, or was restored.
            with self._db.write() as session:
                fresh = session.get_one(Run, run.id, with_for_update=True)
                if fresh.attempt == run.attempt and fresh.state in ledger.ACTIVE:
                    ledger.renew(session, fresh)

    def _drive(self, attempt: str, lane: int) -> bool:
        with self._lock:
            if attempt not in self._executions:
                run = next((run for run in self._active_runs() if run.attempt == attempt), None)
                if run is None:
                    return False
                try:
                    self._executions[attempt] = Execution(self._db, run)
                except (KeyError, ValidationError):
                    with self._db.write() as session:
                        ledger.end(session, run.id, attempt, "failed", _OTHER_VERSION)
                    return False
            execution = self._executions[attempt]
        goes_on = self.stopping.is_set() or execution.drive(lane)
        if goes_on and self.stopping.is_set():
            # Left unfinished, the lane is rescued by another worker once this one has gone.
            threading.Event().wait()
        return goes_on

    def _active_runs(self) -> list[Run]:
        with self._db.read() as session:
            return list(session.exec(select(Run).where(col(Run.state).in_(ledger.ACTIVE))))

    def _workers(self) -> list[Worker]:
        with self._db.read() as session:
            return presence.live_workers(session)

    def _keep_beating(self) -> None:
        while not self.stopping.wait(presence.HEARTBEAT_SECONDS):
            try:
                self._beat()
            except StorageError as error:
                log.warning("%s", error)

    def _beat(self) -> None:
        self._row.seen_at = time.time()
        long_gone = col(Worker.seen_at) < time.time() - 24 * 3600
        with self._db.write() as session:
            session.exec(delete(Worker).where(long_gone))
            session.merge(self._row)

    def _drain(self) -> None:
        with self._lock:
            executions = list(self._executions.values())
        for execution in executions:
            execution.close()
        deadline = time.monotonic() + DRAIN_SECONDS
        while any(execution.is_busy for execution in executions) and time.monotonic() < deadline:
            time.sleep(0.05)
        with self._db.write() as session:
            session.exec(delete(Worker).filter_by(id=self._row.id))


def serve_until_stopped(db: Database, queue: str = "") -> NoReturn:
    """Be this process's whole work. Given a `queue`, it is a child: see `process.child_worker`."""
    own_this_process()
    foreman = WorkerLoop(db, queue)
    # A thread in a transaction should not wait long for its turn: labels wait on its lock.
    sys.setswitchinterval(0.0005)
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: foreman.stopping.set())

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        foreman.stopping.set()

    if queue:
        threading.Thread(target=stop_with_parent, daemon=True).start()
    code = 0
    try:
        foreman.serve()
    except Exception as error:
        log.error("The worker stopped: %s", error, exc_info=not isinstance(error, StorageError))
        code = 1
    # A plain exit would wait for every thread that is still in a call.
    os._exit(code)
