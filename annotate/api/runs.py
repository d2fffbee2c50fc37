"""Runs of model calls: their estimate, starting, waiting, cancelling and resuming."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, Unpack

from annotate.api.parts import AnyStudy, Subject, WorkspacePart
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.errors import UserError
from annotate.llm.limits import LimitOptions, Limits
from annotate.options import Option, check_options, command, option, picked

if TYPE_CHECKING:
    import pandas as pd

    from annotate.runs.control import CostEstimate, Status
    from annotate.runs.job import Job, Unit

__all__ = ["LimitOptions", "Run", "Runs", "StartOptions", "check_limit", "launch", "limits_from"]

RunT = TypeVar("RunT", bound="Run")
REFRESH_SECONDS = 0.2
_INTERNAL = {"person_id", "parameters", "fingerprint", "listed", "queue", "attempt", "finisher"}
_INTERNAL |= {"arrivals"}
_OF_FAILURE = ["key", "cause", "message", "raw"]


class StartOptions(LimitOptions, total=False):
    """A run's limits, and how it starts."""

    dry_run: Annotated[bool, Option("Print the estimate, and call nothing.")]
    wait: bool
    """False leaves the run to the app's workers, and returns at once."""
    start: bool
    """False only prepares the run. `Run.go` starts it."""


class Run(Subject):
    """A job of model calls, before, while and after it runs. It reads as its outcome."""

    def __init__(
        self,
        workspace: WorkspacePart,
        job: Job | None,
        limits: Limits | None = None,
        id: int | None = None,
    ) -> None:
        """It has an `id` once it has been started."""
        self.workspace, self.limits, self.id = workspace, limits, id
        self._job, self._outcome = job, ""

    @cached_property
    def job(self) -> Job:
        from annotate.runs.kinds import load_job

        return self._job or load_job(self.status.run.kind, self.status.run.parameters)

    @cached_property
    def units(self) -> list[Unit]:
        """What was left to do when it was first asked."""
        from annotate.runs.control import allowed_units

        return allowed_units(self.workspace.db, self.job, self._plan)

    @cached_property
    def _plan(self) -> list[Unit]:
        return self.job.plan(self.workspace.db, self.workspace.actor)

    @cached_property
    def estimate(self) -> CostEstimate:
        from annotate.runs.control import estimate

        return estimate(self.workspace.db, self.workspace.actor, self.job, self._plan, self.limits)

    @property
    def resumes(self) -> bool:
        """Whether starting it would go on with an unfinished run of the same job."""
        from annotate.runs.control import has_unfinished

        return has_unfinished(self.workspace.db, self.job)

    @property
    def status(self) -> Status:
        """As it is now."""
        from annotate.runs.control import run_status

        return run_status(self.workspace.db, self.workspace.actor, self._started())

    @property
    def succeeded(self) -> int | None:
        """Units that ended well. Like `failed`, it is None where no model was called."""
        return None if self.id is None else self.status.run.succeeded

    @property
    def failed(self) -> int | None:
        return None if self.id is None else self.status.run.failed

    @property
    def study(self) -> AnyStudy:
        """The study that it judges, or that it made."""
        return self.workspace._study(self.job.study)

    def go(self, *, dry_run: bool = False, wait: bool = True) -> Self:
        """Start it, or resume an unfinished run of the same job. With nothing left, do nothing."""
        from annotate.runs.control import start_run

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
        """See it through, with a worker of its own. Raises UserError unless it gets done.

        Ctrl-C cancels it, and what was done is kept.
        """
        interrupted = self.status.is_active and not serve(self)
        row = self.status.run
        if row.state != "done":
            message = printable(row.message) + (f"\n{self._how_to_resume()}" * row.listed)
            feedback = self.workspace.feedback
            raise feedback.interruption(message) if interrupted else UserError(message)
        return self

    def cancel(self) -> Self:
        """Stop it. What it has done is kept, and it can be resumed."""
        from annotate.runs.control import cancel_run

        cancel_run(self.workspace.db, self.workspace.actor, self._started())
        return self

    def resume(
        self, *, wait: bool = True, limits: Limits | None = None, **changes: Unpack[LimitOptions]
    ) -> Self:
        """Go on after it was stopped or killed. It keeps any limit that is not given."""
        from annotate.runs.control import limits_of, resume_run

        check_options(changes, LimitOptions)
        self.limits = limits_from(changes, limits or limits_of(self.status.run))
        db, actor = self.workspace.db, self.workspace.actor
        resume_run(db, actor, self._started(), self.limits, queue=_queue(wait))
        return self.wait() if wait else self

    def show(self) -> Summary:
        """Its state, and why each of its failures failed. The table is of the failures."""
        from annotate.runs.control import failures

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
        """A row for each unit that has ended, with its `result` or the `cause` of its failure."""
        import pandas as pd

        from annotate.runs.control import outcomes

        db, actor, names = self.workspace.db, self.workspace.actor, [*_OF_FAILURE, "result"]
        ended = [] if self.id is None else outcomes(db, actor, self.id)
        return pd.DataFrame([[getattr(one, n) for n in names] for one in ended], columns=names)

    @property
    def line(self) -> str:
        """As the list of runs has it."""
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
    def runs(self, study: str | None = None, *, kind: str | None = None) -> Summary:
        """The latest runs, newest first."""
        from annotate.runs.control import list_runs

        statuses = list_runs(self.db, self.actor, study, kind)
        rows = [_as_json(status) for status in statuses]
        none = f"No runs yet. Start one with {command('judge', 'study.judge(model)')}."
        return Summary({"runs": rows}, "\n".join(map(_line, statuses)) or none, rows)

    def run(self, id: int) -> Run:
        """The run with this number, to `show`, `cancel`, `resume` or `wait` for."""
        from annotate.runs.control import run_status

        return Run(self, None, id=run_status(self.db, self.actor, int(id)).run.id)


def serve(run: Run) -> bool:
    """Until the run ends, or False after Ctrl-C. Only the child process imports LiteLLM."""
    from annotate.runs.process import child_worker

    workspace, status = run.workspace, run.status
    with (
        child_worker(workspace.db.location, status.run.queue) as worker,
        workspace.feedback.progress() as show,
    ):
        try:
            while status.is_active:
                has_died = worker.poll() is not None
                time.sleep(REFRESH_SECONDS)
                status = run.status
                failed = f"{status.run.failed:,} failed, " if status.run.failed else ""
                show(status.progress.done, status.progress.total, f"{failed}{status.spend}")
                if has_died and status.is_active:
                    raise UserError(f"The worker stopped unexpectedly. {run._how_to_resume()}")
        except KeyboardInterrupt:
            run.cancel()
            return False
    return True


def launch(run: RunT, options: Mapping[str, Any]) -> RunT:
    """Do with a new run what its `StartOptions` say."""
    run.limits = limits_from(options)
    if not options.get("start", True):
        return run
    return run.go(dry_run=options.get("dry_run", False), wait=options.get("wait", True))


def limits_from(options: Mapping[str, Any], base: Limits | None = None) -> Limits:
    from pydantic import ValidationError

    given = dict(picked(options, LimitOptions))
    try:
        return Limits.model_validate((base or Limits()).model_dump() | given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(f"{option(str(error['loc'][0]))}: {error['msg']}.") from None


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise UserError(f"{option('limit')} is 1 or more, not {limit}.")


def _queue(wait: bool) -> str | None:
    from annotate.runs.presence import PAGES_QUEUE

    return None if wait else PAGES_QUEUE


def _line(status: Status) -> str:
    row = status.run
    title = f"{row.study}: {row.title}" if row.study else row.title
    done, total = status.progress.done, status.progress.total
    return printable(
        f"{row.id}  {title}. {status.words}: {done:,} of {total:,}, "
        f"{row.failed:,} failed, {status.spend}"
    )


def _as_json(status: Status) -> dict[str, Any]:
    facts = {"has_worker": status.is_attended, "progress": asdict(status.progress)}
    return status.run.model_dump(exclude=_INTERNAL) | facts
