"""Do a run's work in lanes: as many as its concurrency, each taking one unit after another.

A lane holds at most one unit, so a slow call delays no other, and after a crash the lane knows
which unit to take up again.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from sqlmodel import Session, select

from annotate.errors import StorageError, UserError
from annotate.llm.client import ModelRequest
from annotate.llm.limits import Gate, Limits, dollars
from annotate.llm.replies import SERVER_CAUSES, Reply, RunStopped, UnitFailed
from annotate.runs import ledger
from annotate.runs.control import Status, projected_cost, run_status, start_run
from annotate.runs.delivery import deliver, starter
from annotate.runs.job import Job, Outcome
from annotate.runs.kinds import load_job
from annotate.runs.reuse import WatchedCalls, call_digest, find_paid, mark_unusable
from annotate.runs.served import served_note
from annotate.runs.withdrawals import Withdrawals
from annotate.store import Database
from annotate.store.tables.runs import Run
from annotate.studies.access import COMMAND_LINE, Actor
from annotate.wording import counted

STANDING_SECONDS = 0.5
STREAM_SECONDS = 0.1
DELIVERY_SECONDS = 2
MOST_FAILURES_IN_A_ROW = 20
WORK_PER_FOLLOW = 4
"""Following reads every unit, so it rests this many times as long as it took."""

log = logging.getLogger(__name__)


class Execution:
    """One process's part in one attempt at a run."""

    def __init__(self, db: Database, run: Run) -> None:
        self._db, self.run = db, run
        self._job = load_job(run.kind, run.parameters)
        self._withdrawals = Withdrawals(db, self._job, run.source)
        limits = Limits.model_validate(run.limits)
        self.lanes = count_lanes(run)
        self.workers = 1
        """How many workers serve this run. Lanes above this one's fair share are handed over."""
        self._here: set[int] = set()
        self._gate = Gate(limits, self._spent, lambda: max(1, len(self._here)) / self.lanes)
        self._standing = ledger.RunState("running", run.attempt, run.spent)
        self._read_at = 0.0
        self._failures_in_a_row = 0
        self._lock = threading.Lock()
        self._closing = False
        self._reuses = self._job.reuses_replies and not limits.fresh
        self._delivering, self._following = threading.Lock(), threading.Lock()
        self._deliver_at: float | None = 0.0  # An earlier attempt may have left some.
        self._follow_at = 0.0

    def drive(self, lane: int) -> bool:
        """Work until nothing is left. True if the lane should go on in another worker."""
        self._here.add(lane)
        try:
            unit = self._advance(lane)
            while unit is not None:
                outcome = self._work(unit)
                if self._hands_over(lane):
                    self._advance(lane, (unit, outcome), take_next=False)
                    return True
                if self._job.follows:
                    self._advance(lane, (unit, outcome), take_next=False)
                    self._follow()
                    unit = self._advance(lane)
                else:
                    unit = self._advance(lane, (unit, outcome))
            self._conclude(lane)
        except RunStopped as stop:
            if not str(stop):
                return self._closing
            self._end(stop.state, str(stop) + (self._outlook() if stop.state == "paused" else ""))
        except StorageError:
            raise
        except UserError as error:
            self._end("failed", str(error))
        except Exception as error:
            log.exception("Run %s failed", self.run.id)
            self._end("failed", f"An unexpected error stopped the run: {error!r}")
        finally:
            try:
                if self._closing or not self._is_current():
                    self._deliver_if_possible()
            finally:
                self._here.discard(lane)
        return False

    def deliver_if_due(self) -> None:
        """Called often from outside the lanes, which may all be waiting for a reply."""
        is_due = self._deliver_at is not None and self._deliver_at <= time.monotonic()
        if is_due and not self._delivering.locked() and (fault := self._deliver_if_possible()):
            self._end("failed", fault)

    def close(self) -> None:
        """Start no further call in this process."""
        self._closing = True

    @property
    def is_busy(self) -> bool:
        return bool(self._here)

    def _advance(
        self,
        lane: int,
        ended: tuple[ledger.ClaimedUnit, Outcome] | None = None,
        take_next: bool = True,
    ) -> ledger.ClaimedUnit | None:
        """Record one unit and claim the next, in one transaction."""
        with self._db.write() as session:
            standing = ledger.count(session, self.run.id)
            if ended and ledger.store_outcome(session, self.run.id, ended[0].id, ended[1]):
                self._job.save(self._db, session, ended[1])
                self._deliver_at = self._deliver_at or time.monotonic() + DELIVERY_SECONDS
                if ended[1].result is None:
                    self._stop_if_hopeless(session, ended[1])
                    standing = ledger.read_standing(session, self.run.id)
            is_current = standing.attempt == self.run.attempt and standing.state in ledger.ACTIVE
            if not is_current:
                self._note(standing)
            if not (take_next and is_current):
                return None
            if standing.state == "queued":
                session.get_one(Run, self.run.id).state = "running"
            unit = ledger.claim(session, self.run.id, lane, resuming=ended is None)
            return unit and replace(unit, payload=self._job.load(session, unit.payload))

    def _stop_if_hopeless(self, session: Session, failure: Outcome) -> None:
        counts = select(Run.succeeded, Run.failed).where(Run.id == self.run.id)
        if reason := self._job.reason_to_stop(*session.exec(counts).one(), failure):
            ledger.end(session, self.run.id, self.run.attempt, "failed", reason)

    def _outlook(self) -> str:
        with self._db.read() as session:
            whole = projected_cost(session, session.get_one(Run, self.run.id))
        return (
            f" At this rate the whole run will cost about {dollars(whole)}. Resuming it takes "
            "that as its estimate."
        )

    def _work(self, unit: ledger.ClaimedUnit) -> Outcome:
        if self._withdrawals.bars(unit.payload):
            return Outcome(unit.key, unit.payload, {})

        def send(key: str, request: ModelRequest) -> Reply:
            digest = call_digest(key, request)
            if self._reuses and (reply := self._reused(unit, key, digest)):
                return reply

            def keep(reply: Reply, is_used: bool) -> None:
                with self._db.write() as session:
                    self._note(ledger.charge(session, self.run.id, reply))
                    if is_used:
                        ledger.store_reply(session, unit.id, key, reply, digest)

            return self._watched(lambda: self._gate.call(request, keep))

        payload, calls = unit.payload, WatchedCalls(send, unit.stored, self._listener(unit.id))
        try:
            result = self._job.work(calls, payload)
        except UnitFailed as failure:
            calls.blame(failure)
            details = (failure.cause, str(failure), failure.raw, failure.salvaged)
            return Outcome(unit.key, payload, None, *details)
        except (RunStopped, UserError):
            raise
        except Exception as error:
            log.exception("Run %s failed on %s", self.run.id, unit.key)
            return Outcome(unit.key, payload, None, "error", repr(error))
        finally:
            if calls.unusable:
                with self._db.write() as session:
                    mark_unusable(session, unit.id, calls.unusable)
        return Outcome(unit.key, payload, result)

    def _reused(self, unit: ledger.ClaimedUnit, key: str, digest: str) -> Reply | None:
        wanted = (self._job, self.run.id, unit.key, digest)
        with self._db.read() as session:
            if find_paid(session, *wanted) is None:
                return None
        with self._db.write() as session:
            ledger.count(session, self.run.id)
            # Again under the run's lock, since another unit may have taken it.
            if paid := find_paid(session, *wanted):
                ledger.count(session, self.run.id, reused=1)
                ledger.store_reply(session, unit.id, key, paid.reply, digest, paid.origin)
            return paid.reply if paid else None

    def _follow(self) -> None:
        if time.monotonic() < self._follow_at or not self._following.acquire(blocking=False):
            return
        try:
            started = time.thread_time()
            with self._db.read() as session:
                outcomes = ledger.read_outcomes(session, self.run.id)
                unended = ledger.read_unended(session, self.run.id)
            if units := self._job.follow(outcomes, unended):
                with self._db.write() as session:
                    run = session.get_one(Run, self.run.id, with_for_update=True)
                    # Otherwise another worker has added some, which these did not allow for.
                    if run.total == len(outcomes) + len(unended) and run.finisher is None:
                        ledger.add_units(session, run, units, "next")
            self._follow_at = time.monotonic() + WORK_PER_FOLLOW * (time.thread_time() - started)
        finally:
            self._following.release()

    def _deliver(self) -> None:
        with self._delivering:
            self._deliver_at = None
            deliver(self._db, self._job, self.run.id)

    def _deliver_if_possible(self) -> str:
        """Why not, if not. The outcomes are stored either way, for a resumed run."""
        try:
            self._deliver()
        except StorageError:
            self._deliver_at = 0.0
            raise
        except UserError as error:
            return str(error)
        except Exception as error:
            log.exception("Run %s could not store its results", self.run.id)
            return f"An unexpected error stopped the run: {error!r}"
        return ""

    def _watched(self, call: Callable[[], Reply]) -> Reply:
        """One bad item fails alone, but a server that fails them all stops the run."""
        try:
            reply = call()
        except UnitFailed as failure:
            self._failures_in_a_row += failure.cause in SERVER_CAUSES
            if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                raise RunStopped(
                    f"{MOST_FAILURES_IN_A_ROW} calls in a row failed. Check the model's server "
                    f"and the run's limits, and resume. The last error: {failure}"
                ) from None
            raise
        self._failures_in_a_row = 0
        return reply

    def _listener(self, unit_id: int) -> Callable[[str], None]:
        written_at = 0.0

        def on_text(text: str) -> None:
            nonlocal written_at
            if text and time.monotonic() - written_at >= STREAM_SECONDS:
                self._spent()
                with self._db.write() as session:
                    ledger.set_unit(session, unit_id, streamed=text)
                written_at = time.monotonic()

        return on_text

    def _hands_over(self, lane: int) -> bool:
        with self._lock:
            leaves = self._closing or len(self._here) > math.ceil(self.lanes / self.workers)
            if leaves and not self._closing:
                self._here.discard(lane)
            return leaves

    def _conclude(self, lane: int) -> None:
        """The first lane to find every unit ended starts the next stage, or finishes the run."""
        with self._db.write() as session:
            run = session.get_one(Run, self.run.id, with_for_update=True)
            is_current = run.attempt == self.run.attempt and run.state in ledger.ACTIVE
            is_complete = run.succeeded + run.failed == run.total
            if not (is_current and is_complete and run.finisher in (None, lane)):
                return
            run.finisher = lane
        with self._db.read() as session:
            outcomes, actor = ledger.read_outcomes(session, run.id), starter(session, run)
        if units := self._job.more(outcomes):
            with self._db.write() as session:
                run = session.get_one(Run, run.id, with_for_update=True)
                if ledger.add_units(session, run, units):
                    if run.state in ledger.ACTIVE:
                        ledger.renew(session, run)
                    return
        self._deliver()
        if self._job.delivers:
            self._job.deliver(self._db, actor, run.id, [])
        summary = self._job.finish(self._db, actor, outcomes)
        if skipped := sum(outcome.result == {} for outcome in outcomes):
            summary += f" Left out {skipped:,} whose text was withdrawn after the run was planned."
        if run.reused:
            summary += f" Reused {counted(run.reused, 'reply', 'replies')}, paid for earlier."
        if self._job.delivers:
            with self._db.read() as session:
                summary += served_note(session, run)
        self._end("done", summary)

    def _spent(self) -> float:
        """What the run has cost so far. Raises RunStopped once this attempt is over."""
        if time.monotonic() - self._read_at > STANDING_SECONDS:
            with self._db.read() as session:
                self._note(ledger.read_standing(session, self.run.id))
        if self._closing or not self._is_current():
            raise RunStopped
        return self._standing.spent

    def _note(self, standing: ledger.RunState) -> None:
        with self._lock:
            self._read_at = time.monotonic()
            # A slow read must not undo a later one.
            if self._is_current() and standing.spent >= self._standing.spent:
                self._standing = standing

    def _is_current(self) -> bool:
        return self._standing.attempt == self.run.attempt and self._standing.state in ledger.ACTIVE

    def _end(self, state: str, message: str) -> None:
        self._deliver_if_possible()  # First, so that whoever waits for the end finds the items.
        with self._db.write() as session:
            ledger.end(session, self.run.id, self.run.attempt, state, message)
            self._note(ledger.read_standing(session, self.run.id))


def count_lanes(run: Run) -> int:
    return max(1, min(Limits.model_validate(run.limits).concurrency, run.total))


def run_here(
    db: Database, job: Job, limits: Limits | None = None, actor: Actor = COMMAND_LINE
) -> Status:
    """Run a job to its end in this process, with no queue: for scripts and notebooks."""
    run_id = start_run(db, actor, job, limits, queue="none")
    while (status := run_status(db, actor, run_id)).is_active:
        with db.read() as session:
            execution = Execution(db, session.get_one(Run, run_id))
        with ThreadPoolExecutor(execution.lanes) as lanes:
            try:
                driven = [lanes.submit(execution.drive, lane) for lane in range(execution.lanes)]
                while wait(driven, STANDING_SECONDS).not_done:
                    execution.deliver_if_due()
                for lane in driven:
                    lane.result()
            finally:
                execution.close()
    return status
