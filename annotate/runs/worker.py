"""The process that makes model calls. It takes its share of each run's lanes, a thread for each.

`Run.lanes` says who has which, so a dead worker's lanes pass to the living.
"""

import logging
import math
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

from dotenv import dotenv_values
from pydantic import ValidationError
from sqlalchemy import delete
from sqlmodel import Session, col, select

from annotate.errors import StorageError, UserError
from annotate.llm.litellm_setup import own_this_process
from annotate.runs import ledger, presence
from annotate.runs.execution import DRAIN_SECONDS, Execution
from annotate.store import Database
from annotate.store.tables.runs import Run, Worker

POLL_SECONDS = 0.25
SHARE_SECONDS = 1
_ENDED = ""
_OTHER_VERSION = "A worker cannot read this run. Install the same version on every machine."

log = logging.getLogger(__name__)


@dataclass
class _Part:
    """What this worker has of one attempt."""

    execution: Execution
    threads: dict[str, threading.Thread] = field(default_factory=dict)
    left: dict[str, bool] = field(default_factory=dict)
    """The lanes that have returned, and whether each is to go on elsewhere."""
    shared_at: float = -math.inf


class WorkerLoop:
    """Takes the lanes of new runs, and sees that none is left with a worker that died."""

    def __init__(self, db: Database, queue: str = "") -> None:
        """It serves one queue, or all of them."""
        self._db = db
        self._row = Worker(
            id=secrets.token_hex(8), host=socket.gethostname(), pid=os.getpid(), queue=queue
        )
        self.stopping = threading.Event()
        self._wake = threading.Event()
        self._parts: dict[str, _Part] = {}
        self._inherited = set(os.environ)
        self._beat_at = time.monotonic()
        self._trusts_silence_at = 0.0
        self._fault = ""

    def serve(self) -> None:
        """Until `stopping` is set. The calls in flight then get a few seconds to land."""
        while not (self._despite_faults(self._beat) or self.stopping.wait(SHARE_SECONDS)):
            pass
        threading.Thread(target=self._keep_beating, daemon=True).start()
        while not self.stopping.is_set():
            self._wake.clear()
            self._despite_faults(self._tend)
            self._wake.wait(POLL_SECONDS)
        self._drain()

    def stop(self) -> None:
        self.stopping.set()
        self._wake.set()

    def _despite_faults(self, action: Callable[[], None]) -> bool:
        """False if the database failed, which is logged once however long it lasts."""
        try:
            action()
        except StorageError as error:
            if str(error) != self._fault:
                log.warning("%s", error)
            self._fault = str(error)
            return False
        return True

    def _tend(self) -> None:
        runs = [run for run in self._active_runs() if presence.serves(self._row, run.queue)]
        for run in runs:
            self._despite_faults(partial(self._tend_run, run))
        for attempt in self._parts.keys() - {run.attempt for run in runs}:
            if not any(thread.is_alive() for thread in self._parts[attempt].threads.values()):
                del self._parts[attempt]

    def _tend_run(self, run: Run) -> None:
        if run.attempt not in self._parts:
            self._load_keys()
            try:
                self._parts[run.attempt] = _Part(Execution(self._db, run, self._row.id))
            except (KeyError, ValidationError, ImportError, UserError):
                with self._db.write() as session:
                    ledger.end(session, run.id, run.attempt, "failed", _OTHER_VERSION)
                return
        part = self._parts[run.attempt]
        if part.left or time.monotonic() - part.shared_at > SHARE_SECONDS:
            self._share_out(run, part)
            part.shared_at = time.monotonic()
        part.execution.stop_if_stalled()
        part.execution.deliver_if_due()

    def _share_out(self, run: Run, part: _Part) -> None:
        """Give up the lanes that have returned, and take those that nobody has."""
        left = dict(part.left)
        with self._db.read() as session:
            lanes = self._fair_lanes(session, run, part, left)
        if lanes != run.lanes or set(lanes.values()) == {_ENDED}:
            with self._db.write() as session:
                run = session.get(Run, run.id, with_for_update=True) or run
                if run.attempt != part.execution.run.attempt or run.state not in ledger.ACTIVE:
                    return
                run.lanes = lanes = self._fair_lanes(session, run, part, left)
                if list(lanes.values()) == [_ENDED] * part.execution.lanes:
                    # Its lanes have ended and it has not, as after a restore.
                    ledger.renew(session, run)
        for lane in left:
            del part.left[lane], part.threads[lane]
        for lane, holder in lanes.items():
            if holder == self._row.id and lane not in part.threads:
                thread = threading.Thread(target=self._drive, args=(part, lane), daemon=True)
                part.threads[lane] = thread
                thread.start()

    def _fair_lanes(
        self, session: Session, run: Run, part: _Part, left: dict[str, bool]
    ) -> dict[str, str]:
        own, lanes = self._row.id, dict(run.lanes)
        workers = presence.live_workers(session)
        alive = {own} | {worker.id for worker in workers if presence.serves(worker, run.queue)}
        part.execution.workers = len(alive)
        for lane, goes_on in left.items():
            if lanes.get(lane) == own and goes_on:
                del lanes[lane]
            elif lanes.get(lane) == own:
                lanes[lane] = _ENDED
        if self._trusts_silence():
            lanes = {lane: holder for lane, holder in lanes.items() if holder in {*alive, _ENDED}}
        every = map(str, range(part.execution.lanes))
        free = [lane for lane in every if lane not in lanes and lane not in part.threads]
        room = math.ceil(part.execution.lanes / len(alive)) - list(lanes.values()).count(own)
        return lanes | dict.fromkeys(free[: max(0, room)], own)

    def _trusts_silence(self) -> bool:
        """Not just after the database kept this worker's own heartbeat out, as it did theirs."""
        now = time.monotonic()
        return self._trusts_silence_at <= now < self._beat_at + 2 * presence.HEARTBEAT_SECONDS

    def _drive(self, part: _Part, lane: str) -> None:
        goes_on = False
        try:
            goes_on = part.execution.drive(int(lane))
        finally:
            part.left[lane] = goes_on
            self._wake.set()

    def _load_keys(self) -> None:
        """Before each run, so that a key put right in .env needs no restart."""
        for name, value in dotenv_values(".env").items():
            if value is not None and name not in self._inherited:
                os.environ[name] = value

    def _active_runs(self) -> list[Run]:
        with self._db.read() as session:
            return list(session.exec(select(Run).where(col(Run.state).in_(ledger.ACTIVE))))

    def _keep_beating(self) -> None:
        while not self.stopping.wait(presence.HEARTBEAT_SECONDS):
            if self._despite_faults(self._beat):
                self._fault = ""

    def _beat(self) -> None:
        self._row.seen_at = time.time()
        long_gone = col(Worker.seen_at) < time.time() - 24 * 3600
        with self._db.write() as session:
            session.exec(delete(Worker).where(long_gone))
            session.merge(self._row)
        if time.monotonic() > self._beat_at + 2 * presence.HEARTBEAT_SECONDS:
            self._trusts_silence_at = time.monotonic() + 2 * presence.HEARTBEAT_SECONDS
        self._beat_at = time.monotonic()

    def _drain(self) -> None:
        executions = [part.execution for part in self._parts.values()]
        for execution in executions:
            execution.close()
        deadline = time.monotonic() + DRAIN_SECONDS
        while any(execution.is_busy for execution in executions) and time.monotonic() < deadline:
            time.sleep(0.01)
        with self._db.write() as session:
            session.exec(delete(Worker).filter_by(id=self._row.id))


def serve_until_stopped(db: Database, queue: str = "", parent: int = 0) -> NoReturn:
    """Be this process's whole work. Given a `queue` it is a child, and stops once the file
    descriptor `parent` is closed: see `process`."""
    own_this_process()
    foreman = WorkerLoop(db, queue)
    # A thread in a transaction should not wait long for its turn: labels wait on its lock.
    sys.setswitchinterval(0.0005)
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: foreman.stopping.set())

    def stop_with_parent() -> None:
        os.read(parent, 1)
        foreman.stop()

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
