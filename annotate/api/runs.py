"""Runs of model calls: their estimate, starting, waiting, cancelling and resuming."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar, Unpack

import pandas as pd
from pydantic import ValidationError

from annotate.api.parts import AnyStudy, Subject, WorkspacePart
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.errors import StorageError, UserError
from annotate.llm.limits import LimitOptions, Limits, dollars
from annotate.llm.replies import FAILURES
from annotate.options import Option, check_options, command, option, picked
from annotate.runs.control import (
    CostEstimate,
    Status,
    allowed_units,
    cancel_run,
    estimate,
    failures,
    has_unfinished,
    latest_runs,
    limits_of,
    list_runs,
    may_resume,
    other_stopped_run,
    outcomes,
    resume_run,
    run_status,
    start_run,
    unfinished_run,
)
from annotate.runs.job import Job, Unit
from annotate.runs.kinds import load_job
from annotate.runs.presence import PAGES_QUEUE
from annotate.runs.process import own_worker
from annotate.runs.worker import serve_until_stopped
from annotate.wording import counted

__all__ = [
    "CostEstimate",
    "Job",
    "LimitOptions",
    "Run",
    "RunPages",
    "Runs",
    "StartOptions",
    "Status",
    "WorkerProcess",
    "check_limit",
    "launch",
    "limits_from",
]

RunT = TypeVar("RunT", bound="Run")
REFRESH_SECONDS = 0.2
FIRST_REFRESH_SECONDS = 0.02
_INTERNAL = {"person_id", "parameters", "fingerprint", "listed", "queue", "attempt", "finisher"}
_INTERNAL |= {"arrivals", "lanes"}
_OF_FAILURE = ["key", "cause", "message", "raw"]


class StartOptions(LimitOptions, total=False):
    """A run's limits, and how it starts."""

    dry_run: Annotated[bool, Option("Print the estimate, and call nothing.")]
    wait: bool
    """False leaves the run to the app's workers, and returns at once."""
    start: bool
    """False only prepares the run. `Run.go` starts it."""


class Run(Subject):
    """A job of model calls, before, while and after it runs.

    Printing it gives its estimate or its outcome. Its `id` is None until it has been started.
    """

    def __init__(
        self,
        workspace: WorkspacePart,
        job: Job | None,
        limits: Limits | None = None,
        id: int | None = None,
    ) -> None:
        self.workspace, self.limits, self.id = workspace, limits, id
        self._job, self._outcome = job, ""

    @cached_property
    def job(self) -> Job:
        """What the run does, with all of its settings."""
        return self._job or load_job(self.status.run.kind, self.status.run.parameters)

    @cached_property
    def units(self) -> list[Unit]:
        """The units of work, such as items, that were left to do when the run was planned."""
        return allowed_units(self.workspace.db, self.job, self._plan)

    @cached_property
    def _plan(self) -> list[Unit]:
        return self.job.plan(self.workspace.db, self.workspace.actor)

    @cached_property
    def estimate(self) -> CostEstimate:
        """The calls, tokens and cost that starting it is expected to take."""
        return estimate(self.workspace.db, self.workspace.actor, self.job, self._plan, self.limits)

    @property
    def resumes(self) -> bool:
        """Whether starting it would go on with an unfinished run of the same job."""
        return has_unfinished(self.workspace.db, self.job)

    @property
    def status(self) -> Status:
        """Its current state, progress and spend, read afresh each time."""
        return run_status(self.workspace.db, self.workspace.actor, self._started())

    @property
    def succeeded(self) -> int | None:
        """The number of units that ended well, or None if no model was called."""
        return None if self.id is None else self.status.run.succeeded

    @property
    def failed(self) -> int | None:
        """The number of units that failed, or None if no model was called."""
        return None if self.id is None else self.status.run.failed

    @property
    def study(self) -> AnyStudy:
        """The study that it judges, or that it made."""
        return self.workspace._study(self.job.study)

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        """Start the run, or resume an unfinished run of the same job.

        If nothing is left to do, it calls nothing and says so.

        Args:
            dry_run: Work out the estimate, and call nothing.
            wait: False leaves the run to the app's workers, and returns at once.

        Example:
            >>> run = study.judge("lab", limit=5, start=False)
            >>> run.go(dry_run=True).estimate.units
            5
        """
        feedback, job = self.workspace.feedback, self.job
        feedback.warn_of(getattr(job, "warnings", ()))
        for stale in ("_plan", "units", "estimate"):
            vars(self).pop(stale, None)
        if dry_run:
            self._outcome = str(self.estimate)
            return self
        if job.listed and self.resumes:
            feedback.tell(
                "Resuming an unfinished run. The replies that it stored are not asked for again."
            )
            if self.units and (job.rehearses or self.estimate.pause_at):
                feedback.tell(str(self.estimate))
        elif self.units:
            feedback.tell(str(self.estimate))
        else:
            self._outcome = f"{job.nothing_left()} {self.estimate.left_out}".strip()
            return self
        if any(model.is_local for model in job.models()):
            feedback.tell(
                "A local model is downloaded on its first use, and loaded before its first call."
            )
        db, actor = self.workspace.db, self.workspace.actor
        self.id = start_run(
            db,
            actor,
            job,
            self.limits,
            queue=_queue(wait),
            units=self.units,
            expected=self.estimate,
        )
        return self.wait() if wait else self

    def wait(self) -> Self:
        """Wait until the run ends, making its calls in a worker process.

        Ctrl-C cancels the run, and keeps what it has done.

        Raises:
            UserError: It stopped before it was done.
        """
        interrupted = self.status.is_active and not serve(self)
        row = self.status.run
        if row.state != "done":
            message = printable(row.message) + (f"\n{self._how_to_resume()}" * row.listed)
            feedback = self.workspace.feedback
            raise feedback.interruption(message) if interrupted else UserError(message)
        return self

    def cancel(self) -> Self:
        """Stop the run. What it has done is kept, and it can be resumed."""
        cancel_run(self.workspace.db, self.workspace.actor, self._started())
        return self

    def resume(
        self, *, wait: bool = True, limits: Limits | None = None, **changes: Unpack[LimitOptions]
    ) -> Self:
        """Go on with a run that was stopped or killed.

        Args:
            wait: False leaves the run to the app's workers, and returns at once.
            limits: Limits that replace all of the run's own.
            **changes: The limits to change. It keeps any that is not given.
        """
        check_options(changes, LimitOptions)
        self.limits = limits_from(changes, limits or limits_of(self.status.run))
        db, actor = self.workspace.db, self.workspace.actor
        resume_run(db, actor, self._started(), self.limits, queue=_queue(wait))
        return self.wait() if wait else self

    def show(self) -> Summary:
        """Describe the run's state, and why each of its failures failed.

        Returns:
            What `annotate runs show --json` prints. Its `to_frame()` has the failures.
        """
        status = self.status
        row = status.run
        failed = failures(self.workspace.db, self.workspace.actor, row.id, limit=row.failed)
        rows = [{name: getattr(failure, name) for name in _OF_FAILURE} for failure in failed]
        lines = [
            _line(status),
            row.message,
            *(f"  {f.key}: {f.cause}: {f.message}" for f in failed),
        ]
        text = "\n".join(map(printable, filter(None, lines)))
        return Summary(_as_json(status) | {"failures": rows}, text, rows, _OF_FAILURE)

    def summary(self) -> Summary:
        """Return its outcome as a command's `--json` prints it.

        Returns:
            What `show` returns, or before a start `id` None, a `message` and the `estimate`.
        """
        if self.id is not None:
            return self.show()
        estimate = asdict(self.estimate) if "estimate" in vars(self) else None
        return Summary({"id": None, "message": str(self), "estimate": estimate}, str(self))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each unit that has ended, with its `result` or its failure's `cause`."""
        db, actor, names = self.workspace.db, self.workspace.actor, [*_OF_FAILURE, "result"]
        ended = [] if self.id is None else outcomes(db, actor, self.id)
        return pd.DataFrame([[getattr(one, n) for n in names] for one in ended], columns=names)

    @property
    def line(self) -> str:
        """One line on its state, as in the list of runs."""
        return _line(self.status)

    def __repr__(self) -> str:
        if self.id is None:
            return self._outcome or f"{self.job.title()}: not started."
        status = self.status
        return printable(status.run.message) if status.run.state == "done" else _line(status)

    def _started(self) -> int:
        if self.id is None:
            raise UserError(f"This run was not started. {self._outcome}".strip())
        return self.id

    def _how_to_resume(self) -> str:
        resume = command(f"runs resume {self.id}", f"workspace.run({self.id}).resume()")
        row = self.status.run
        kept = f"What it has made so far is in {row.study}. " if row.arrivals else ""
        return f"{kept}Run it again, or {resume}, to go on from here."


class Runs(WorkspacePart):
    """Find runs of model calls."""

    def runs(self, study: str | None = None, *, kind: str | None = None) -> Summary:
        """List the latest 50 runs, newest first.

        Args:
            study: Only this study's runs.
            kind: Only runs of this kind, such as "judge".

        Example:
            >>> workspace.runs("pilot")["runs"]
            []
        """
        statuses = list_runs(self.db, self.actor, study, kind)
        rows = [_as_json(status) for status in statuses]
        none = f"No runs yet. Start one with {command('judge', 'study.judge(model)')}."
        return Summary({"runs": rows}, "\n".join(map(_line, statuses)) or none, rows)

    def run(self, id: int) -> Run:
        """Find a run, to `show`, `cancel`, `resume` or `wait` for it.

        Args:
            id: The run's number, as `runs` lists it.
        """
        if not str(id).isdecimal():
            raise UserError(f"A run is known by its number, not by {id!r}.")
        return Run(self, None, id=run_status(self.db, self.actor, int(id)).run.id)


class WorkerProcess(WorkspacePart):
    """This process as a worker. It takes over LiteLLM and the signals, so only a command is one."""

    def work(self, child_for: str = "") -> None:
        """Make the calls of every run until stopped, or as a child only those of one queue."""
        if not child_for:
            self.feedback.tell(
                f"Taking runs from {self.db.name}. Ctrl-C stops this worker; its runs stay queued."
            )
        serve_until_stopped(self.db, child_for)


@dataclass(frozen=True)
class RunHistory:
    """What the Runs page lists."""

    active: list[int]
    ended: pd.DataFrame
    caption: str


@dataclass(frozen=True)
class RunEnd:
    """What a page shows of a run that has ended, beside its message."""

    limits: dict[str, Any] | None
    """Its limits, or None where it cannot be resumed."""
    failures: pd.DataFrame
    """The first of them."""


class RunPages(WorkspacePart):
    """What only the pages need of runs."""

    def latest(self, kinds: Collection[str], source: str | None = None) -> list[Status]:
        """List the active runs or else the newest, and then those that wait to be resumed."""
        return latest_runs(self.db, self.actor, kinds, source)

    def under_way(self, job: Job) -> int | None:
        """Find an active run of this job, started before a reload or by someone else."""
        equal = unfinished_run(self.db, self.actor, job)
        return equal.run.id if equal and equal.is_active else None

    def new_run_note(self, job: Job) -> str:
        """Say so if starting this job would not resume the study's stopped run of its kind."""
        if stopped := other_stopped_run(self.db, self.actor, job):
            return f"This is a new run. The one that stopped, “{stopped.title}”, has Resume."
        return ""

    def end_of(self, status: Status) -> RunEnd:
        """Describe how a run ended."""
        run = status.run
        rows = [
            (f.key, FAILURES.get(f.cause, f.cause).capitalize(), f.message, f.raw[:2000])
            for f in (failures(self.db, self.actor, run.id) if run.failed else ())
        ]
        table = pd.DataFrame(rows, columns=["Item", "Cause", "Detail", "What the model wrote"])
        return RunEnd(limits_of(run).model_dump() if may_resume(run) else None, table)

    def history(self) -> RunHistory:
        """List the latest 200 runs."""
        statuses = list_runs(self.db, self.actor, limit=200)
        ended = [status for status in statuses if not status.is_active]
        spent = sum(status.run.spent for status in ended)
        cost = f", which cost {dollars(spent)} where prices are known" if spent else ""
        return RunHistory(
            [status.run.id for status in statuses if status.is_active],
            pd.DataFrame(map(_history_row, ended)),
            f"{counted(len(ended), 'ended run')}{cost}.",
        )


def serve(run: Run) -> bool:
    """Work on a run in a child process, so that this one never imports LiteLLM.

    Returns False if Ctrl-C cancelled the run.
    """
    workspace, status = run.workspace, run.status
    pause = FIRST_REFRESH_SECONDS
    with (
        own_worker(workspace.db, status.run.queue) as is_alive,
        workspace.feedback.progress() as show,
    ):
        try:
            while status.is_active:
                has_died = not is_alive()
                time.sleep(pause)
                pause = min(1.2 * pause, REFRESH_SECONDS)
                try:
                    status = run.status
                except StorageError:
                    if has_died:
                        raise
                    continue  # The worker says so, and holds its replies until it can store them.
                failed = f"{status.run.failed:,} failed, " if status.run.failed else ""
                show(status.progress.done, status.progress.total, f"{failed}{status.spend}")
                if has_died and status.is_active:
                    raise UserError(f"The worker stopped unexpectedly. {run._how_to_resume()}")
        except KeyboardInterrupt:
            run.cancel()
            return False
    return True


def launch(run: RunT, options: Mapping[str, Any]) -> RunT:
    """Give a new run its limits, and estimate or start it as its `StartOptions` say."""
    run.limits = limits_from(options)
    if not options.get("start", True):
        return run
    return run.go(dry_run=options.get("dry_run", False), wait=options.get("wait", True))


def limits_from(options: Mapping[str, Any], base: Limits | None = None) -> Limits:
    """Check the limits among `options`. The rest come from `base`, or are the defaults."""
    given = dict(picked(options, LimitOptions))
    try:
        return Limits.model_validate((base or Limits()).model_dump() | given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(f"{option(str(error['loc'][0]))}: {error['msg']}.") from None


def check_limit(limit: int | None) -> None:
    """Refuse a number of items that is below 1."""
    if limit is not None and limit < 1:
        raise UserError(f"{option('limit')} is 1 or more, not {limit}.")


def _queue(wait: bool) -> str | None:
    return None if wait else PAGES_QUEUE


def _line(status: Status) -> str:
    row = status.run
    title = f"{row.study}: {row.title}" if row.study else row.title
    done, total = status.progress.done, status.progress.total
    return printable(
        f"{row.id}  {title}. {status.words}: {done:,} of {total:,}, "
        f"{row.failed:,} failed, {status.spend}"
    )


def _history_row(status: Status) -> dict[str, object]:
    run = status.run
    return {
        "Run": run.id,
        "Study": run.study,
        "What": run.title,
        "State": status.words,
        "Done": str(status.progress),
        "Failed": run.failed,
        "Spend": status.spend,
        "Started (UTC)": f"{datetime.fromtimestamp(run.created_at, UTC):%Y-%m-%d %H:%M}",
    }


def _as_json(status: Status) -> dict[str, Any]:
    facts = {"has_worker": status.is_attended, "progress": asdict(status.progress)}
    state = "failed" if status.all_failed else status.run.state
    return status.run.model_dump(exclude=_INTERNAL) | facts | {"state": state}
