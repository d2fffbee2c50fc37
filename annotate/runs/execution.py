"""Do a run's work in lanes: as many as its concurrency, each taking one unit after another.

A lane holds at most one unit, so a slow call delays no other, and after a crash the lane knows
which unit to take up again. It makes no call while it holds a reply that is not on disk. If the
database fails, it keeps that reply and tries until the database is back.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlmodel import Session

from annotate.errors import StorageError, UserError
from annotate.llm.client import ModelRequest
from annotate.llm.limits import Gate, Limits, dollars
from annotate.llm.replies import SERVER_CAUSES, Reply, RunStopped, UnitFailed
from annotate.runs import ledger
from annotate.runs.commits import SharedCommits
from annotate.runs.control import Status, projected_cost, run_status, start_run
from annotate.runs.delivery import deliver, starter
from annotate.runs.job import Job, Outcome
from annotate.runs.kinds import load_job
from annotate.runs.reuse import WatchedCalls, call_digest, find_paid, mark_unusable, was_made
from annotate.runs.served import served_note
from annotate.runs.withdrawals import Withdrawals
from annotate.store import Database
from annotate.store.faults import DamagedError
from annotate.store.tables.runs import Run
from annotate.studies.access import COMMAND_LINE, Actor
from annotate.wording import counted

STANDING_SECONDS = 0.5
STREAM_SECONDS = 0.1
DELIVERY_SECONDS = 2
RETRY_SECONDS = 0.5
PATIENCE_SECONDS = 60
"""After this long, a database that refuses a lane's work is asked to record that as the end."""
DRAIN_SECONDS = 5
"""How long a process that is stopping waits for its calls to land and be stored."""
MOST_FAILURES_IN_A_ROW = 20
WORK_PER_FOLLOW = 4
"""Following reads every unit, so it rests this many times as long as it took."""

log = logging.getLogger(__name__)


@dataclass
class _Lane:
    number: int
    receipts: list[ledger.Receipt] = field(default_factory=list)
    """Paid for, and not yet on disk."""
    failing_since: float | None = None


@dataclass(frozen=True)
class _Turn:
    """What a lane wants of one transaction, besides storing its receipts."""

    lane: _Lane
    ended: tuple[ledger.ClaimedUnit, Outcome] | None = None
    takes_next: bool = False


class Execution:
    """One process's part in one attempt at a run."""

    def __init__(self, db: Database, run: Run, worker: str = "") -> None:
        """Given a `worker`, a lane claims units only while `Run.lanes` says that it is theirs."""
        self._db, self.run, self._worker = db, run, worker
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
        self._lock, self._reading = threading.RLock(), threading.Lock()
        self._driven: dict[int, _Lane] = {}
        self._commits = SharedCommits(self._write, lambda: len(self._driven))
        self._is_waiting = False
        self._closing = False
        self._has_budget = limits.max_cost is not None or limits.pause_at is not None
        self._reuses = self._job.reuses_replies and not limits.fresh
        self._delivering, self._following = threading.Lock(), threading.Lock()
        self._deliver_at: float | None = 0.0  # An earlier attempt may have left some.
        self._follow_at = 0.0

    def drive(self, number: int) -> bool:
        """Work until nothing is left. True if the lane should go on in another worker."""
        lane = _Lane(number)
        with self._lock:
            self._here.add(number)
            self._driven[number] = lane
        try:
            while True:
                try:
                    return self._drive(lane)
                except StorageError as fault:
                    if not self._outlasts(lane, fault):
                        return self._closing
        finally:
            with self._lock:
                self._here.discard(number)
                del self._driven[number]
            self._commits.recount()

    def _drive(self, lane: _Lane) -> bool:
        try:
            try:
                if self._take_units(lane):
                    return True
            finally:
                self._store_receipts(lane)
            self._conclude(lane.number)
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
            if self._closing or not self._is_current():
                self._deliver_if_possible()
        return False

    def _take_units(self, lane: _Lane) -> bool:
        """True if it stopped in order to hand the lane over."""
        commit = self._commits.commit
        unit = commit(_Turn(lane, takes_next=True))
        while unit is not None:
            ended = (unit, self._work(lane, unit))
            leaves = self._hands_over(lane.number)
            unit = commit(_Turn(lane, ended, takes_next=not (leaves or self._job.follows)))
            lane.failing_since, self._is_waiting = None, False
            if leaves:
                return True
            if self._job.follows:
                self._follow()
                unit = commit(_Turn(lane, takes_next=True))
        return False

    def _outlasts(self, lane: _Lane, fault: StorageError) -> bool:
        """Wait a moment for a database that has failed. False if the lane gives up."""
        with self._lock:
            if not self._is_waiting:
                log.warning("Run %s is waiting, and will go on by itself. %s", self.run.id, fault)
            self._is_waiting = True
            self._here.add(lane.number)
        lane.failing_since = lane.failing_since or time.monotonic()
        waited = time.monotonic() - lane.failing_since
        if waited > PATIENCE_SECONDS or isinstance(fault, DamagedError):
            # It may take this small write. If it does not, nobody could resume the run either.
            with suppress(StorageError):
                self._record_end("failed", str(fault))
                return bool(lane.receipts) and waited < 2 * PATIENCE_SECONDS and self._pause(waited)
        return self._pause(waited)

    def _pause(self, waited: float) -> bool:
        time.sleep(RETRY_SECONDS)
        return not (self._closing and waited > DRAIN_SECONDS)

    def stop_if_stalled(self) -> None:
        """Called often from outside the lanes. A reply that comes after all is still stored."""
        if reason := self._gate.overdue():
            self._end("failed", reason)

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

    def _write(self, turns: list[_Turn]) -> list[ledger.ClaimedUnit | None]:
        """Store replies, record the units that ended and claim the next, in one transaction."""
        with self._reading:
            with self._db.write() as session:
                standing = self._record(session, turns)
                units = self._claim(session, standing, turns)
            # At one stroke, so that no reply's cost is counted twice or not at all.
            with self._lock:
                self._note(standing)
                for turn in turns:
                    turn.lane.receipts.clear()
        if any(turn.ended for turn in turns):
            self._deliver_at = self._deliver_at or time.monotonic() + DELIVERY_SECONDS
        return [units.get(turn.lane.number) for turn in turns]

    def _record(self, session: Session, turns: list[_Turn]) -> ledger.RunState:
        before = ledger.count(session, self.run.id)
        if not before.attempt:
            return before
        costs = ledger.store_replies(session, [r for turn in turns for r in turn.lane.receipts])
        succeeded = failed = 0
        for unit, outcome in (turn.ended for turn in turns if turn.ended):
            if not ledger.store_outcome(session, unit.id, outcome):
                continue
            self._job.save(self._db, session, outcome)
            if outcome.result is not None:
                succeeded += 1
                continue
            failed += 1
            so_far = (before.succeeded + succeeded, before.failed + failed)
            if reason := self._job.reason_to_stop(*so_far, outcome):
                ledger.end(session, self.run.id, self.run.attempt, "failed", reason)
        return ledger.count(session, self.run.id, succeeded=succeeded, failed=failed, **costs)

    def _claim(
        self, session: Session, standing: ledger.RunState, turns: list[_Turn]
    ) -> dict[int, ledger.ClaimedUnit]:
        if standing.attempt != self.run.attempt or standing.state not in ledger.ACTIVE:
            return {}
        if standing.state == "queued":
            session.get_one(Run, self.run.id).state = "running"
        lanes = {
            turn.lane.number: turn.ended is None
            for turn in turns
            if turn.takes_next and self._worker in ("", standing.lanes.get(str(turn.lane.number)))
        }
        return {
            lane: replace(unit, payload=self._job.load(session, unit.payload))
            for lane, unit in ledger.claim(session, self.run.id, lanes).items()
        }

    def _store_receipts(self, lane: _Lane) -> None:
        if lane.receipts:
            self._commits.commit(_Turn(lane))

    def _outlook(self) -> str:
        # The reply whose cost paused the run may be another lane's, and on its way to the disk.
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._unstored() and time.monotonic() < deadline:
            time.sleep(0.01)
        with self._db.read() as session:
            whole = projected_cost(session, session.get_one(Run, self.run.id))
        return (
            f" At this rate the whole run will cost about {dollars(whole)}. Resuming it takes "
            "that as its estimate."
        )

    def _work(self, lane: _Lane, unit: ledger.ClaimedUnit) -> Outcome:
        if self._withdrawals.bars(unit.payload):
            return Outcome(unit.key, unit.payload, {})

        def send(key: str, request: ModelRequest) -> Reply:
            self._store_receipts(lane)
            digest = call_digest(key, request)
            if self._reuses and (reply := self._reused(unit, key, digest)):
                return reply

            def keep(reply: Reply, is_used: bool) -> None:
                with self._lock:
                    lane.receipts.append(ledger.Receipt(unit.id, key, reply, digest, is_used))
                if not is_used:  # Another call follows at once.
                    self._store_receipts(lane)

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
                self._store_receipts(lane)
                with self._db.write() as session:
                    mark_unusable(session, unit.id, calls.unusable)
        return Outcome(unit.key, payload, result)

    def _reused(self, unit: ledger.ClaimedUnit, key: str, digest: str) -> Reply | None:
        wanted = (self._job, self.run.id, unit.key, digest)
        if not was_made(self._db, digest):
            return None
        with self._db.write() as session:
            ledger.count(session, self.run.id)
            # Again under the run's lock, since another unit may have taken it.
            if paid := find_paid(session, *wanted):
                ledger.count(session, self.run.id, reused=1)
                taken = ledger.Receipt(unit.id, key, paid.reply, digest, origin=paid.origin)
                ledger.store_replies(session, [taken])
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
                # Only a preview: its failure must not break off a reply that is being paid for.
                with suppress(StorageError), self._db.write() as session:
                    ledger.store_streamed(session, unit_id, text)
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
        if run.failed and not run.succeeded and run.listed:
            summary = f"Every {self._job.noun} failed. {summary}"
        self._end("done", summary)

    def _spent(self) -> float:
        """What the run has cost so far. Raises RunStopped once this attempt is over."""
        is_stale = time.monotonic() - self._read_at > STANDING_SECONDS
        if is_stale and self._reading.acquire(blocking=False):  # Else a write is about to tell.
            try:
                with suppress(StorageError), self._db.read() as session:
                    self._note(ledger.read_standing(session, self.run.id))
            finally:
                self._reading.release()
        if self._closing or not self._is_current():
            raise RunStopped
        if not self._has_budget:
            return self._standing.spent
        with self._lock:
            return self._standing.spent + sum(one.reply.cost or 0 for one in self._unstored())

    def _unstored(self) -> list[ledger.Receipt]:
        with self._lock:
            return [one for lane in self._driven.values() for one in lane.receipts]

    def _note(self, standing: ledger.RunState) -> None:
        with self._lock:
            self._read_at = time.monotonic()
            # A slow read must not undo a later one.
            is_later = standing.spent >= self._standing.spent or not standing.attempt
            if self._is_current() and is_later:
                self._standing = standing

    def _is_current(self) -> bool:
        return self._standing.attempt == self.run.attempt and self._standing.state in ledger.ACTIVE

    def _end(self, state: str, message: str) -> None:
        self._deliver_if_possible()  # First, so that whoever waits for the end finds the items.
        self._record_end(state, message)

    def _record_end(self, state: str, message: str) -> None:
        with self._db.write() as session:
            ledger.end(session, self.run.id, self.run.attempt, state, message)
            standing = ledger.read_standing(session, self.run.id)
        self._note(standing)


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
                    with suppress(StorageError):  # The lanes wait for the database, and say so.
                        execution.deliver_if_due()
                        execution.stop_if_stalled()
                for lane in driven:
                    lane.result()
            finally:
                execution.close()
    return status
