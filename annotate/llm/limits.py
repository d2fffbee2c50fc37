"""What a run may use, and the gate that holds its calls to that."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Annotated, Any, TypedDict

from pydantic import BaseModel, ConfigDict, Field

from annotate.llm.client import Client, ModelRequest
from annotate.llm.models import REASONING_MAX_TOKENS, Model
from annotate.llm.provider_errors import Transient
from annotate.llm.replies import Reply, RunStopped, UnitFailed
from annotate.options import Option, declared

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 600
MOST_CONCURRENCY = 256
PAUSE_MULTIPLE = 3
"""A run without a cap pauses once it has cost this many times its estimate."""
LEAST_PAUSE = 0.01
OVERDUE_TIMEOUTS = 5
"""The timeout is for silence, which a server that sends a byte now and then never reaches."""
LOADING_SECONDS = 60
"""A process's first call also loads LiteLLM."""
_local_turn = threading.Lock()


class LimitOptions(TypedDict, total=False):
    """The limits that a user may set on a run."""

    max_cost: Annotated[
        float | None,
        Option(
            f"A spending cap. Without one, a run pauses at {PAUSE_MULTIPLE} times its estimate.",
            "Spending cap, in US dollars",
            least=0,
            step=1,
            placeholder="None",
            metavar="USD",
        ),
    ]
    concurrency: Annotated[
        int | None,
        Option("Calls at once.", "Calls at once", default=8, least=1, most=MOST_CONCURRENCY),
    ]
    per_minute: Annotated[
        float | None,
        Option(
            "The most calls to start in a minute.",
            "Calls a minute, at most",
            least=0,
            step=10,
            placeholder="No limit",
        ),
    ]
    retries: Annotated[
        int | None, Option("Further tries of a call that fails.", default=5, least=0, most=20)
    ]
    timeout: Annotated[
        float | None,
        Option("Seconds to wait for a call.", "Timeout, in seconds", default=180, least=0, step=30),
    ]
    fresh: Annotated[
        bool | None,
        Option("Make every call, even one that an earlier run paid for.", "Ask afresh", False),
    ]


def _as_declared(name: str, **stricter: Any) -> Any:
    spec = declared(LimitOptions)[name]
    return Field(default=spec.default, **(stricter or {"ge": spec.least, "le": spec.most}))


class Limits(BaseModel):
    """A run's `LimitOptions`, checked and with their defaults, as the run stores them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    concurrency: int = _as_declared("concurrency")
    """Counted over all workers."""
    per_minute: float | None = _as_declared("per_minute", gt=0)
    max_cost: float | None = _as_declared("max_cost")
    """A call starts only if its most expensive possible reply would fit."""
    retries: int = _as_declared("retries")
    timeout: float = _as_declared("timeout", gt=0)
    fresh: bool = _as_declared("fresh")
    estimate: float | None = Field(default=None, ge=0)
    """What the whole run should cost. Starting or resuming a run sets it."""

    @property
    def pause_at(self) -> float | None:
        """A cap of the user's own takes the place of the pause."""
        if self.estimate is None or self.max_cost is not None:
            return None
        return max(PAUSE_MULTIPLE * self.estimate, LEAST_PAUSE)


class Gate:
    """Every call that one process makes for one run passes through here."""

    def __init__(
        self, limits: Limits, spent: Callable[[], float], share: Callable[[], float]
    ) -> None:
        """`spent` raises RunStopped once the run is over. `share` is this process's part of it."""
        self._limits, self._spent, self._share = limits, spent, share
        self._client = Client(limits.timeout)
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._paused_until: dict[Model, float] = {}
        self._reserved: list[float] = []
        self._reached: set[Model] = set()
        self._in_flight: dict[int, tuple[Model, float]] = {}

    def overdue(self) -> str:
        """Why the run should stop, if one of its calls looks as though it will never end."""
        longest = OVERDUE_TIMEOUTS * self._limits.timeout + LOADING_SECONDS
        for model, started in self._in_flight.copy().values():
            if time.monotonic() - started > longest and not model.is_local:
                return (
                    f"A call to {model.label} has not ended after {longest:,.0f} seconds, though "
                    "its server keeps it open. Check the server, or raise the timeout, and resume."
                )
        return ""

    def call(self, request: ModelRequest, keep: Callable[[Reply, bool], None]) -> Reply:
        """A reply, after retries. `keep` stores it, or only its cost where it is discarded."""
        model = request.model
        reply = self._retried(request, keep)
        if not _needs_room(model, reply):
            return reply
        roomier = model.with_defaults(max_tokens=REASONING_MAX_TOKENS)
        try:
            return self.call(replace(request, model=roomier), keep)
        except UnitFailed:
            return reply  # The server allows no more room.

    def _retried(self, request: ModelRequest, keep: Callable[[Reply, bool], None]) -> Reply:
        model, failures = request.model, 0
        while True:
            try:
                with self._budget(request):
                    reply = self._sent(request, keep)
            except Transient as fault:
                failures += 1
                wrong_address = isinstance(fault.final, RunStopped) and model not in self._reached
                if failures > (1 if wrong_address else self._limits.retries):
                    raise fault.final from None
                self._back_off(model, failures, fault.retry_after)
            else:
                self._reached.add(model)
                return reply

    def _sent(self, request: ModelRequest, keep: Callable[[Reply, bool], None]) -> Reply:
        try:
            with _local_turn if request.model.is_local else nullcontext():
                self._wait_for_turn(request.model)
                self._in_flight[threading.get_ident()] = (request.model, time.monotonic())
                reply = self._client.send(request)
        except Transient as fault:
            if fault.billed:
                keep(fault.billed, False)
            raise
        finally:
            self._in_flight.pop(threading.get_ident(), None)
        keep(reply, not _needs_room(request.model, reply))
        return reply

    def _back_off(self, model: Model, failures: int, retry_after: float | None) -> None:
        if retry_after is None:
            longest = min(FIRST_BACKOFF_SECONDS * 2 ** (failures - 1), LONGEST_BACKOFF_SECONDS)
            self._sleep_until(time.monotonic() + longest * random.uniform(0.5, 1))
        elif retry_after > LONGEST_RETRY_AFTER_SECONDS:
            raise RunStopped(
                f"The provider of {model.label} asks for a pause of {retry_after / 60:,.0f} "
                "minutes. Resume the run after that."
            )
        else:
            # The server speaks to all of our calls, not only to the one that it refused.
            with self._lock:
                until = max(self._paused_until.get(model, 0), time.monotonic() + retry_after)
                self._paused_until[model] = until

    def _wait_for_turn(self, model: Model) -> None:
        rate = self._limits.per_minute
        while True:
            self._spent()
            with self._lock:
                now = time.monotonic()
                start = max(self._next_start, self._paused_until.get(model, 0))
                if start <= now:
                    self._next_start = now + 60 / (rate * self._share()) if rate else 0
                    return
            self._sleep_until(start)

    def _sleep_until(self, moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            self._spent()
            time.sleep(min(left, 0.25))

    @contextmanager
    def _budget(self, request: ModelRequest) -> Iterator[None]:
        cap = self._limits.pause_at or self._limits.max_cost
        if cap is None:
            yield
            return
        worst = request.most_it_can_cost
        while not self._reserve(worst, cap):
            time.sleep(0.05)
        try:
            yield
        finally:
            with self._lock:
                self._reserved.remove(worst)

    def _reserve(self, worst: float, cap: float) -> bool:
        """False while the calls in flight might use up what is left."""
        with self._lock:
            left = cap - self._spent()
            if self._reserved and sum(self._reserved) + worst > left * self._share():
                return False
            # A pause waits for real spending, since one long reply might pass a small estimate.
            if self._limits.pause_at and left <= 0 and not self._reserved:
                raise RunStopped(
                    f"Paused at {dollars(cap - left)}, having reached {PAUSE_MULTIPLE} times its "
                    f"estimate of {dollars(self._limits.estimate or 0)}.",
                    "paused",
                )
            if worst > left and not self._limits.pause_at:
                raise RunStopped(
                    f"Stopped at the spending cap of {dollars(cap)}: the next call could cost up "
                    f"to {dollars(worst)}. Resume with a higher cap.",
                    "capped",
                )
            self._reserved.append(worst)
            return True


def _needs_room(model: Model, reply: Reply) -> bool:
    """Whether an unlisted reasoning model spent all its tokens on thinking, and may get more."""
    may_grow = model.max_tokens is None and model.token_limit < REASONING_MAX_TOKENS
    return reply.ending == "truncated" and not reply.text and may_grow and not model.is_local


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
