"""Estimate, start, watch, cancel and resume runs. Pages use this: it only writes rows."""

import hashlib
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pydantic import ValidationError
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from annotate.errors import ForbiddenError, UserError
from annotate.llm.limits import PAUSE_MULTIPLE, Limits, dollars
from annotate.llm.models import FREE, estimate_tokens
from annotate.options import option
from annotate.runs import ledger
from annotate.runs.delivery import deliver
from annotate.runs.job import Job, Outcome, Progress, Unit
from annotate.runs.kinds import kind_of, load_job
from annotate.runs.presence import OWN_QUEUE_PREFIX, PAGES_QUEUE, live_workers, serves
from annotate.runs.rehearsal import Rehearsal, index_released_replies
from annotate.runs.saved_models import check_allowed, stored_models
from annotate.runs.withdrawals import Withdrawals
from annotate.store import Database
from annotate.store.tables.runs import Run, RunUnit
from annotate.store.tables.studies import Study
from annotate.studies.access import Actor, check_sign_in, require, roles_by_study
from annotate.studies.manage import may_create
from annotate.wording import counted, in_words

REASONING_TOKENS = 1000
"""A guess at what a reasoning model thinks before it answers."""
MOST_STOPPED = 3
"""How many of its stopped runs a page shows. The Runs page has them all."""


@dataclass(frozen=True)
class CostEstimate:
    units: int
    noun: str
    calls: int
    tokens: int
    cost: float
    unpriced: tuple[str, ...]
    """The models that `cost` leaves out, because their price is unknown."""
    reused: int = 0
    """Replies that are stored already. `calls`, `tokens` and `cost` leave them out."""
    retirements: tuple[str, ...] = ()
    """A warning for each of its models that is retired, or soon will be."""
    withdrawn: int = 0
    """Units that are left out, since their text is withdrawn."""
    spent: float = 0.0
    """By the unfinished run that this one goes on with."""
    pause_at: float | None = None
    """The spend at which the run pauses. None where it is free, or has a cap."""

    def __str__(self) -> str:
        replies = counted(self.reused, "reply that is", "replies that are")
        reuse = [f"It reuses {replies} already paid for."] if self.reused else []
        said = [self._to_pay(), self._pause(), *reuse, self.left_out, *self.retirements]
        return " ".join(filter(None, said))

    @property
    def left_out(self) -> str:
        if not self.withdrawn:
            return ""
        return f"It leaves out {counted(self.withdrawn, self.noun)} whose text is withdrawn."

    def _pause(self) -> str:
        if self.pause_at is None:
            return ""
        so_far = f" and the {dollars(self.spent)} spent so far" if self.spent else ""
        multiple = f", {PAUSE_MULTIPLE} times that{so_far}"
        is_multiple = self.pause_at == PAUSE_MULTIPLE * (self.spent + self.cost)
        return f"It pauses at {dollars(self.pause_at)}{multiple * is_multiple}."

    def _to_pay(self) -> str:
        calls = counted(self.calls, "call")
        size = f"{counted(self.units, self.noun)}: about {calls} and {self.tokens:,} tokens"
        if not self.unpriced:
            return f"{size}, costing about {dollars(self.cost)}." if self.cost else f"{size}, free."
        known = f" The rest costs about {dollars(self.cost)}." if self.cost else ""
        return f"{size}. The price of {in_words(self.unpriced)} is unknown.{known}"


@dataclass(frozen=True)
class Status:
    run: Run
    is_attended: bool
    """A worker that would take it is alive."""
    counted: Progress | None = None

    @property
    def is_active(self) -> bool:
        return self.run.state in ledger.ACTIVE

    @property
    def has_own_queue(self) -> bool:
        """Whether a command or a script started it, with a worker of its own."""
        return self.run.queue != PAGES_QUEUE

    @property
    def ended(self) -> int:
        return self.run.succeeded + self.run.failed

    @property
    def progress(self) -> Progress:
        return self.counted or Progress(self.ended, self.run.total, "item")

    @property
    def all_failed(self) -> bool:
        """It has come to its end, and not one of its units succeeded."""
        return self.run.state == "done" and bool(self.run.failed) and not self.run.succeeded

    @property
    def words(self) -> str:
        if self.all_failed:
            return "Failed"
        if self.is_active and not self.is_attended:
            return "Waiting for a worker"
        renamed = {"queued": "Starting", "capped": "At its cap", "failed": "Stopped"}
        return renamed.get(self.run.state, self.run.state.capitalize())

    @property
    def main_models(self) -> list[str]:
        """The saved names of its models, leaving out helpers that check or play the user."""
        names = ("spec", "tested", "contestants", "writer", "model")
        own = stored_models([self.run.parameters.get(name) for name in names])
        return list(dict.fromkeys(model.get("alias", "") for model in own))

    @property
    def spend(self) -> str:
        run = self.run
        if run.unpriced_calls and not run.spent:
            return f"{run.tokens:,} tokens"
        return f"{'over ' if run.unpriced_calls else ''}{dollars(run.spent)}"


def estimate(
    db: Database,
    actor: Actor,
    job: Job,
    units: list[Unit] | None = None,
    limits: Limits | None = None,
) -> CostEstimate:
    """Estimate what starting the job would cost now. `units` is its plan, if already made."""
    limits, planned = limits or Limits(), job.plan(db, actor) if units is None else units
    units = allowed_units(db, job, planned)
    index_released_replies(db, kind_of(job))
    with db.read() as session:
        resumed = session.exec(_unfinished(session, job)).first()
        rehearsal = Rehearsal(session, job, resumed, fresh=limits.fresh)
        unpaid = list(rehearsal.unpaid(units))
    calls, tokens, cost, unpriced = 0, 0, 0.0, set()
    for expected in unpaid:
        model, read = expected.model, estimate_tokens(expected.characters)
        written = min(expected.reply_tokens + REASONING_TOKENS * model.reasons, model.token_limit)
        calls, tokens = calls + 1, tokens + read + written
        if price := model.price:
            cost += price.cost(read, written)
        else:
            unpriced.add(model.label)
    spent = resumed.spent if resumed else 0.0
    if resumed and resumed.calls:
        # Its own calls say more about the length of replies than a guess does.
        cost = max(cost, calls * spent / resumed.calls)
    pause_at = limits.model_copy(update={"estimate": spent + cost}).pause_at
    retired = tuple(dict.fromkeys(m.retirement for m in job.models() if m.retirement))
    return CostEstimate(
        len(units),
        job.noun,
        calls,
        tokens,
        cost,
        tuple(sorted(unpriced)),
        rehearsal.reused,
        retired,
        withdrawn=len(planned) - len(units),
        spent=spent,
        pause_at=pause_at if cost and job.listed else None,
    )


def allowed_units(db: Database, job: Job, units: list[Unit]) -> list[Unit]:
    """Those of a job's plan that would send no withdrawn text."""
    return Withdrawals(db, job, getattr(job, "source", "")).allowed(units)


def projected_cost(session: Session, run: Run) -> float:
    """Project the whole run's cost, if the rest costs as much a unit as it has so far."""
    progress = _progress(session, run)
    share = max(1, progress.done) / max(1, progress.total) if progress else 1
    return run.spent / min(1, share)


def start_run(
    db: Database,
    actor: Actor,
    job: Job,
    limits: Limits | None = None,
    *,
    queue: str | None = PAGES_QUEUE,
    units: list[Unit] | None = None,
    expected: CostEstimate | None = None,
) -> int:
    """Queue a job, and return its run's id. An equal job's unfinished run is resumed instead.

    `queue=None` gives the run a queue of its own. `units` and `expected` are the job's plan and
    its estimate, if already made.
    """
    limits = limits or Limits()
    _check_priced(job, limits)
    units = allowed_units(db, job, job.plan(db, actor) if units is None else units)
    # An unlisted run is a few calls that someone is waiting for, and cannot be resumed.
    if job.listed and any(model.price not in (None, FREE) for model in job.models()):
        expected = expected or estimate(db, actor, job, units, limits)
        limits = limits.model_copy(update={"estimate": expected.spent + expected.cost})
    if job.reuses_replies:
        index_released_replies(db, kind_of(job))
    with db.write() as session:
        _check_researcher(session, actor, job.study)
        check_allowed(session, actor, job.models())
        run = session.exec(_unfinished(session, job).with_for_update()).first()
        if run is None or not _may_see(session, actor, run):
            if not units:
                raise UserError(job.nothing_left())
            run = Run(
                kind=kind_of(job),
                title=job.title(),
                study=job.study,
                source=getattr(job, "source", ""),
                person_id=actor.person_id,
                parameters=job.model_dump(mode="json"),
                fingerprint=_fingerprint(job),
                listed=job.listed,
            )
            session.add(run)
            session.flush()
        _requeue(session, run, job, limits, queue, ledger.add_units(session, run, units))
        return run.id


def has_unfinished(db: Database, job: Job) -> bool:
    with db.read() as session:
        return session.exec(_unfinished(session, job)).first() is not None


def unfinished_run(db: Database, actor: Actor, job: Job) -> Status | None:
    """The run that starting this job would go on with."""
    with db.read() as session:
        run = session.exec(_unfinished(session, job)).first()
        return _statuses(session, [run])[0] if run and _may_see(session, actor, run) else None


def latest_runs(
    db: Database, actor: Actor, kinds: Collection[str], source: str | None = None
) -> list[Status]:
    """List the active runs or else the newest, then those that wait to be resumed.

    They are the runs of the study `source`, or without one the actor's own.
    """
    query = select(Run).where(col(Run.kind).in_(kinds)).order_by(col(Run.id).desc())
    if source is None:
        query = query.where(col(Run.person_id) == actor.person_id)
    else:
        query = query.where((col(Run.source) == source) | (col(Run.study) == source))
    later = aliased(Run)
    redone = select(later.id).where(
        later.study == Run.study, later.title == Run.title, later.state == "done"
    )
    stopped = query.where(
        col(Run.listed),
        col(Run.state).not_in((*ledger.ACTIVE, "done")),
        col(Run.calls) + Run.succeeded > 0,
        ~redone.where(later.updated_at > Run.updated_at).exists(),
    )
    with db.read() as session:
        check_sign_in(session, actor)

        def seen(some: SelectOfScalar[Run]) -> list[Run]:
            return [run for run in session.exec(some).all() if _may_see(session, actor, run)]

        newest = query.order_by(None).order_by(col(Run.updated_at).desc()).limit(1)
        runs = seen(query.where(col(Run.state).in_(ledger.ACTIVE))) or seen(newest)
        runs += seen(stopped.limit(MOST_STOPPED))
        return _statuses(session, list({run.id: run for run in runs}.values()))


def other_stopped_run(db: Database, actor: Actor, job: Job) -> Run | None:
    """Find a stopped run of the job's kind and study that starting the job would not resume."""
    if not job.listed or has_unfinished(db, job):
        return None
    latest = latest_runs(db, actor, [kind_of(job)], job.study)
    return next((s.run for s in latest if not s.is_active and s.run.state != "done"), None)


def may_resume(run: Run) -> bool:
    """Whether it is unfinished, or is done but can retry failures that made no item."""
    if run.state != "done":
        return True
    job = _job_of(run) if run.failed and run.listed else None
    return job is not None and job.delivers


def resume_run(
    db: Database,
    actor: Actor,
    run_id: int,
    limits: Limits | None = None,
    *,
    queue: str | None = PAGES_QUEUE,
) -> None:
    with _locked(db, actor, run_id) as (session, run):
        if not may_resume(run):
            ended = "is done" if run.succeeded else "has ended"
            retry = f" To ask again where it failed, start it with {option('retry_failed')}."
            retry *= bool(run.failed) and run.kind == "judge"
            raise UserError(f"Run {run_id} {ended}, so there is nothing to resume.{retry}")
        job, limits = load_job(run.kind, run.parameters), limits or limits_of(run)
        check_allowed(session, actor, job.models())
        _check_priced(job, limits)
        expected = limits_of(run).estimate
        if run.spent and run.spent >= PAUSE_MULTIPLE * (expected or 0):
            expected = projected_cost(session, run)
        _requeue(session, run, job, limits.model_copy(update={"estimate": expected}), queue, 0)


def cancel_run(db: Database, actor: Actor, run_id: int) -> None:
    """Stop a run. Calls in flight are still stored, and the run can be resumed."""
    with _locked(db, actor, run_id) as (session, run):
        ledger.end(session, run_id, run.attempt, "cancelled", "Cancelled. What was done is kept.")
        job = _job_of(run) if run.state != "done" else None
    if job:
        deliver(db, job, run_id)  # Its worker may be gone.


def run_status(db: Database, actor: Actor, run_id: int) -> Status:
    with db.read() as session:
        return _statuses(session, [_open(session, actor, run_id)])[0]


def list_runs(
    db: Database, actor: Actor, study: str | None = None, kind: str | None = None, limit: int = 50
) -> list[Status]:
    """List the runs that the actor may see, newest first."""
    query = select(Run).filter_by(listed=True).order_by(col(Run.id).desc()).limit(limit)
    if not actor.owner:
        own = [name for name, role in roles_by_study(db, actor).items() if role == "researcher"]
        mine = col(Run.person_id) == actor.person_id
        unborn = mine & col(Run.study).not_in(select(Study.name))
        query = query.where(col(Run.study).in_(own) | unborn)
    chosen = {name: value for name, value in (("study", study), ("kind", kind)) if value}
    with db.read() as session:
        check_sign_in(session, actor)
        return _statuses(session, list(session.exec(query.filter_by(**chosen))))


def outcomes(db: Database, actor: Actor, run_id: int) -> list[Outcome]:
    """Return the outcomes of the units that have ended so far."""
    with db.read() as session:
        return ledger.read_outcomes(session, _open(session, actor, run_id).id)


def failures(db: Database, actor: Actor, run_id: int, limit: int = 200) -> list[Outcome]:
    with db.read() as session:
        return ledger.read_outcomes(session, _open(session, actor, run_id).id, ("failed",), limit)


def streamed_text(db: Database, actor: Actor, run_id: int) -> dict[str, str]:
    """Each unit's streamed reply so far, by key. The whole of it is in the unit's result."""
    with db.read() as session:
        run = _open(session, actor, run_id)
        texts = select(RunUnit.key, RunUnit.streamed).where(RunUnit.run_id == run.id)
        return dict(session.exec(texts).all())


def limits_of(run: Run) -> Limits:
    return Limits.model_validate(run.limits)


def _fingerprint(job: Job) -> str:
    return hashlib.sha256(f"{kind_of(job)}{job.model_dump_json()}".encode()).hexdigest()


def _unfinished(session: Session, job: Job) -> SelectOfScalar[Run]:
    """Select the unfinished runs of an equal job, in any release's stored shape."""
    own, kind = _fingerprint(job), kind_of(job)
    unfinished = (Run.study == job.study, Run.kind == kind, Run.state != "done")
    equal = [own]
    # An unlisted run, such as one turn of a chat, is cheap to repeat and has many neighbours.
    if job.listed:
        others = select(Run.fingerprint, Run.parameters).where(*unfinished, Run.fingerprint != own)
        for stored, parameters in session.exec(others):
            with suppress(KeyError, ValidationError, UserError):  # A later release wrote it.
                if _fingerprint(load_job(kind, dict(parameters))) == own:
                    equal.append(stored)
    return select(Run).where(col(Run.fingerprint).in_(equal), Run.state != "done")


def _job_of(run: Run) -> Job | None:
    """Load a run's job. None if a later release wrote it, or its kind is not installed."""
    try:
        return load_job(run.kind, dict(run.parameters))
    except (KeyError, ValidationError, UserError):
        return None


def _requeue(
    session: Session, run: Run, job: Job, limits: Limits, queue: str | None, added: int
) -> None:
    if queue is None:
        has_own = run.queue.startswith(OWN_QUEUE_PREFIX)
        queue = run.queue if has_own else OWN_QUEUE_PREFIX + secrets.token_hex(8)
    if run.state in ("failed", "done"):
        # Whatever stopped the run likely caused them.
        ledger.reopen_failures(session, run, job.reopened_causes)
    # A second start of a run that is under way has a later estimate, which is no change.
    is_same = limits_of(run).model_copy(update={"estimate": limits.estimate}) == limits
    if (
        added
        or run.state not in ledger.ACTIVE
        or not (run.limits and is_same)
        or run.queue != queue
    ):
        run.queue, run.limits = queue, limits.model_dump()
        ledger.renew(session, run)


def _statuses(session: Session, runs: list[Run]) -> list[Status]:
    workers = live_workers(session)
    return [
        Status(run, any(serves(worker, run.queue) for worker in workers), _progress(session, run))
        for run in runs
    ]


def _progress(session: Session, run: Run) -> Progress | None:
    job = _job_of(run)
    if job is None:
        return None
    return job.progress(session, run.id) or Progress(
        run.succeeded + run.failed, run.total, job.noun
    )


@contextmanager
def _locked(db: Database, actor: Actor, run_id: int) -> Iterator[tuple[Session, Run]]:
    # Checked in a read, since in a write the check locks the study, and workers lock the run first.
    with db.read() as session:
        _open(session, actor, run_id)
    with db.write() as session:
        yield session, session.get_one(Run, run_id, with_for_update=True)


def _open(session: Session, actor: Actor, run_id: int) -> Run:
    check_sign_in(session, actor)
    run = session.get(Run, run_id) if 0 < run_id < 2**31 else None
    if run is None or not _may_see(session, actor, run):
        raise UserError(f"There is no run {run_id}. `annotate runs` lists them.")
    return run


def _may_see(session: Session, actor: Actor, run: Run) -> bool:
    try:
        exists = _check_researcher(session, actor, run.study)
    except ForbiddenError:
        return False
    return exists or actor.owner or run.person_id == actor.person_id


def _check_researcher(session: Session, actor: Actor, study: str) -> bool:
    """Require a researcher, and return whether the study exists."""
    study_id = session.exec(select(Study.id).where(Study.name == study)).first()
    if study_id is not None:
        require(session, actor, study_id, "researcher")
    elif not may_create(session, actor):
        raise ForbiddenError("Only a researcher starts a run.")
    return study_id is not None


def _check_priced(job: Job, limits: Limits) -> None:
    unpriced = next((model for model in job.models() if model.price is None), None)
    if limits.max_cost is not None and unpriced:
        side = f" for {unpriced.missing_price} tokens" if unpriced.missing_price else ""
        raise UserError(
            f"A spending cap needs a price, and that of {unpriced.label}{side} is unknown. Save "
            "the model with both prices (`annotate models add`, or the Models page), or leave the "
            "cap out."
        )
