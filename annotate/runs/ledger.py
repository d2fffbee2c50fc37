"""What a worker writes about a run: claims, replies, outcomes and the end."""

import secrets
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import bindparam, insert, update
from sqlmodel import Session, col, select

from annotate.llm.replies import Reply
from annotate.runs.job import Json, Outcome, Unit
from annotate.store.sql.bulk import insert_rows, storable
from annotate.store.tables.runs import Run, RunCall, RunUnit

ACTIVE = ("queued", "running")
ENDED = ("succeeded", "failed")
_COUNTERS = ("succeeded", "failed", "calls", "unpriced_calls", "tokens", "spent", "reused")
_REPLY_COLUMNS = ("text", "ending", "input_tokens", "output_tokens", "cost")

# These run for every call, and building a statement costs several times more than running it.
_COUNT = (
    update(Run)
    .where(col(Run.id) == bindparam("run"))
    .values({name: getattr(Run, name) + bindparam(f"more_{name}") for name in _COUNTERS})
    .returning(col(Run.state), col(Run.attempt), col(Run.spent))
)
_UNITS = select(RunUnit.id, RunUnit.key, RunUnit.payload).where(RunUnit.run_id == bindparam("run"))
_HELD = _UNITS.where(RunUnit.state == "working", RunUnit.lane == bindparam("lane"))
_NEXT = _UNITS.where(RunUnit.state == "pending").order_by(col(RunUnit.id)).limit(1)
_FIRST = _UNITS.where(RunUnit.state == "next").order_by(col(RunUnit.id)).limit(1)
_SET_UNIT = update(RunUnit).where(
    col(RunUnit.id) == bindparam("unit"), *(col(RunUnit.state) != state for state in ENDED)
)
_CALLS = select(RunCall).where(RunCall.unit_id == bindparam("unit"))
_ADD_CALL = insert(RunCall)


@dataclass(frozen=True)
class ClaimedUnit:
    id: int
    key: str
    payload: Json
    stored: dict[str, Reply]
    """The replies that it got before it was interrupted."""


@dataclass(frozen=True)
class RunState:
    state: str
    attempt: str
    spent: float


def read_standing(session: Session, run_id: int) -> RunState:
    query = select(Run.state, Run.attempt, Run.spent).where(Run.id == run_id)
    return RunState(*session.exec(query).one())


def count(session: Session, run_id: int, **more: float) -> RunState:
    """Add to a run's counters. It locks the run, so each transaction starts with it."""
    sums = {f"more_{name}": more.get(name, 0) for name in _COUNTERS}
    values = {"run": run_id, "updated_at": time.time(), **sums}
    return RunState(*session.connection().execute(_COUNT, values).one())


def add_units(session: Session, run: Run, units: list[Unit], state: str = "pending") -> int:
    """Those that the run lacks; returns how many."""
    known = set(session.exec(select(RunUnit.key).where(RunUnit.run_id == run.id)))
    new = [(unit.key, unit.payload) for unit in units if unit.key not in known]
    insert_rows(session, RunUnit, new, "key", "payload", run_id=run.id, state=state)
    run.total += len(new)
    return len(new)


def renew(session: Session, run: Run) -> None:
    """Begin a new attempt, which workers then queue."""
    run.attempt, run.state, run.message, run.finisher = secrets.token_hex(8), "queued", "", None
    run.updated_at = time.time()
    held = update(RunUnit).filter_by(run_id=run.id, state="working")
    session.connection().execute(held.values(state="pending", lane=None))


def reopen_failures(session: Session, run: Run, causes: Collection[str]) -> None:
    execute = session.connection().execute
    failed = (RunUnit.run_id == run.id, RunUnit.state == "failed", col(RunUnit.cause).in_(causes))
    # A unit that asks again may take another course, so its replies are found by their digests.
    spoiled = select(RunUnit.id).join(RunCall).where(*failed, col(RunCall.unusable))
    calls = update(RunCall).where(col(RunCall.unit_id).in_(list(session.exec(spoiled))))
    execute(calls.values(key=col(RunCall.key) + f"#{run.attempt}"))
    reopened = update(RunUnit).where(col(RunUnit.id).in_(select(RunUnit.id).where(*failed)))
    blank = {"cause": "", "message": "", "raw": "", "result": {}, "delivered": False}
    run.failed -= execute(reopened.values(state="pending", **blank)).rowcount


def claim(session: Session, run_id: int, lane: int, *, resuming: bool) -> ClaimedUnit | None:
    """The lane's next unit. If `resuming`, one that it held before a crash, or that is `next`."""
    execute, wanted = session.connection().execute, {"run": run_id, "lane": lane}
    queries = (_HELD, _FIRST, _NEXT) if resuming else (_NEXT,)
    row = next(filter(None, (execute(query, wanted).first() for query in queries)), None)
    if row is None:
        return None
    unit_id, key, payload = row
    set_unit(session, unit_id, state="working", lane=lane)
    return ClaimedUnit(unit_id, key, dict(payload), stored_replies(session, unit_id))


def set_unit(session: Session, unit_id: int, **values: Any) -> bool:
    """False, with nothing changed, where the unit has ended already."""
    return session.connection().execute(_SET_UNIT, {"unit": unit_id, **values}).rowcount == 1


def charge(session: Session, run_id: int, reply: Reply) -> RunState:
    return count(
        session,
        run_id,
        calls=1,
        unpriced_calls=int(reply.cost is None),
        tokens=reply.input_tokens + reply.output_tokens,
        spent=reply.cost or 0.0,
    )


def store_reply(
    session: Session, unit_id: int, key: str, reply: Reply, digest: str = "", origin: str = ""
) -> None:
    """`origin` is given for a reply that another unit paid for."""
    # A call of a cancelled attempt can land after its successor's.
    if key not in stored_replies(session, unit_id):
        extras = asdict(reply)
        row = {name: extras.pop(name) for name in _REPLY_COLUMNS} | {"unit_id": unit_id, "key": key}
        row |= {"extras": extras, "digest": digest, "origin": origin or secrets.token_hex(8)}
        session.connection().execute(_ADD_CALL, row)


def stored_replies(session: Session, unit_id: int) -> dict[str, Reply]:
    return {c.key: reply_in(c) for c in session.connection().execute(_CALLS, {"unit": unit_id})}


def reply_in(call: Any) -> Reply:
    """From a row of `run_call`."""
    return Reply(**{name: getattr(call, name) for name in _REPLY_COLUMNS}, **call.extras)


def store_outcome(session: Session, run_id: int, unit_id: int, outcome: Outcome) -> bool:
    """False where the unit has an outcome already."""
    state = "failed" if outcome.result is None else "succeeded"
    texts = {name: storable(getattr(outcome, name)) for name in ("cause", "message", "raw")}
    result = outcome.result or outcome.salvaged or {}
    is_first = set_unit(session, unit_id, state=state, result=result, **texts)
    if is_first:
        count(session, run_id, **{state: 1})
    return is_first


def read_outcomes(
    session: Session,
    run_id: int,
    states: tuple[str, ...] = ENDED,
    limit: int | None = None,
) -> list[Outcome]:
    """In the order that the units were planned."""
    ended = select(RunUnit).where(RunUnit.run_id == run_id, col(RunUnit.state).in_(states))
    return list(map(outcome_of, session.exec(ended.order_by(col(RunUnit.id)).limit(limit))))


def outcome_of(unit: RunUnit) -> Outcome:
    result = unit.result if unit.state == "succeeded" else None
    salvaged = (unit.result or None) if unit.state == "failed" else None
    return Outcome(unit.key, unit.payload, result, unit.cause, unit.message, unit.raw, salvaged)


def read_unended(session: Session, run_id: int) -> list[Unit]:
    rows = session.connection().execute(
        _UNITS.where(col(RunUnit.state).not_in(ENDED)), {"run": run_id}
    )
    return [Unit(key, dict(payload)) for _, key, payload in rows]


def end(session: Session, run_id: int, attempt: str, state: str, message: str) -> None:
    """End this attempt, unless something else has."""
    session.connection().execute(
        update(Run)
        .where(col(Run.id) == run_id, col(Run.attempt) == attempt, col(Run.state).in_(ACTIVE))
        .values(state=state, message=storable(message), updated_at=time.time())
    )
