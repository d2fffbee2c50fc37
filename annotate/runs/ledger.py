"""What a worker writes about a run: claims, replies, outcomes and the end."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Text, cast, false, insert, update
from sqlmodel import Session, col, select

from annotate.llm.replies import Reply
from annotate.runs.job import Json, Outcome, Unit
from annotate.store.sql.bulk import insert_rows, json_text, storable
from annotate.store.sql.prepared import Prepared, among, given
from annotate.store.tables.runs import Run, RunCall, RunUnit

ACTIVE = ("queued", "running")
ENDED = ("succeeded", "failed")
_COUNTERS = ("succeeded", "failed", "calls", "unpriced_calls", "tokens", "spent", "reused")
_REPLY_COLUMNS = ("text", "ending", "input_tokens", "output_tokens", "cost")

REPLY: Any = (*(getattr(RunCall, name) for name in _REPLY_COLUMNS), cast(RunCall.extras, Text))
"""The columns that `reply_in` reads."""
_STANDING: Any = (Run.state, Run.attempt, Run.spent, Run.succeeded, Run.failed)

# These run for every call, and building a statement costs several times more than running it.
_COUNT = Prepared(
    update(Run)
    .where(col(Run.id) == given("run"))
    .values({name: getattr(Run, name) + given(f"more_{name}") for name in _COUNTERS})
    .values(updated_at=given("now"))
    .returning(*_STANDING, cast(Run.lanes, Text))
)
_READ = Prepared(
    select(*_STANDING).add_columns(cast(Run.lanes, Text)).where(col(Run.id) == given("run"))
)
_units = select(RunUnit.id, RunUnit.key, cast(RunUnit.payload, Text), RunUnit.lane)
_IN_STATE = Prepared(
    _units.where(RunUnit.run_id == given("run"), RunUnit.state == given("state"))
    .order_by(col(RunUnit.id))
    .limit(given("most"))
)
_unended = update(RunUnit).where(
    col(RunUnit.id) == given("unit"), *(col(RunUnit.state) != state for state in ENDED)
)
_TAKE = Prepared(_unended.values(state="working", lane=given("to")))
_OUTCOME = ("state", "result", "cause", "message", "raw")
_END = Prepared(
    _unended.values({name: given(f"new_{name}") for name in _OUTCOME}).returning(col(RunUnit.id))
)
_STREAM = Prepared(_unended.values(streamed=given("text")))
_of_units = among(RunCall.unit_id, "units")
_CALLS = Prepared(select(RunCall.unit_id, RunCall.key, *REPLY).where(_of_units))
_ORIGINS = Prepared(select(RunCall.unit_id, RunCall.key, RunCall.origin).where(_of_units))
_CALL_COLUMNS = ("unit_id", "key", *_REPLY_COLUMNS, "extras", "digest", "origin")
_ADD_CALL = Prepared(
    insert(RunCall).values(unusable=false(), **{name: given(name) for name in _CALL_COLUMNS})
)
_ANY_NUMBER = 2**31 - 1


@dataclass(frozen=True)
class ClaimedUnit:
    id: int
    key: str
    payload: Json
    stored: dict[str, Reply]
    """The replies that it got before it was interrupted."""


@dataclass(frozen=True)
class Receipt:
    """A reply that a unit has got."""

    unit_id: int
    key: str
    reply: Reply
    digest: str
    is_used: bool = True
    """Of one that was discarded, only the cost is kept."""
    origin: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class RunState:
    state: str
    attempt: str
    spent: float
    succeeded: int = 0
    failed: int = 0
    lanes: dict[str, str] = field(default_factory=dict)


def read_standing(session: Session, run_id: int) -> RunState:
    return _standing(_READ.first(session, run=run_id))


def count(session: Session, run_id: int, **more: float) -> RunState:
    """Add to a run's counters. It locks the run, so each transaction starts with it."""
    sums = {f"more_{name}": more.get(name, 0) for name in _COUNTERS}
    return _standing(_COUNT.first(session, run=run_id, now=time.time(), **sums))


def _standing(row: Any) -> RunState:
    if row is None:  # It was deleted with its study.
        return RunState("cancelled", "", 0)
    state, attempt, spent, succeeded, failed, lanes = row
    return RunState(state, attempt, spent, succeeded, failed, json.loads(lanes))


def add_units(session: Session, run: Run, units: list[Unit], state: str = "pending") -> int:
    """Those that the run lacks; returns how many."""
    known = set(session.exec(select(RunUnit.key).where(RunUnit.run_id == run.id)))
    new = [(unit.key, unit.payload) for unit in units if unit.key not in known]
    insert_rows(session, RunUnit, new, "key", "payload", run_id=run.id, state=state)
    run.total += len(new)
    return len(new)


def renew(session: Session, run: Run) -> None:
    """Begin a new attempt, whose lanes are free for workers to take."""
    run.attempt, run.state, run.message, run.finisher = secrets.token_hex(8), "queued", "", None
    run.lanes, run.updated_at = {}, time.time()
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


def claim(session: Session, run_id: int, lanes: dict[int, bool]) -> dict[int, ClaimedUnit]:
    """A unit for each lane, as far as they go.

    A lane that is marked True first takes one that it held before a crash, or that is `next`.
    """

    def in_state(state: str, most: int) -> list[Any]:
        return _IN_STATE.rows(session, run=run_id, state=state, most=most) if most else []

    resuming = [lane for lane, is_resuming in lanes.items() if is_resuming]
    held = in_state("working", _ANY_NUMBER if resuming else 0)
    rows = {row[3]: row for row in held if row[3] in resuming}
    for state, takers in (("next", resuming), ("pending", lanes)):
        idle = [lane for lane in takers if lane not in rows]
        rows |= zip(idle, in_state(state, len(idle)), strict=False)
    _TAKE.run_each(session, ({"unit": row[0], "to": lane} for lane, row in rows.items()))
    stored = _replies_by_unit(session, [row[0] for row in rows.values()])
    return {
        lane: ClaimedUnit(id_, key, json.loads(payload), stored[id_])
        for lane, (id_, key, payload, _) in rows.items()
    }


def store_streamed(session: Session, unit_id: int, text: str) -> None:
    _STREAM.run(session, unit=unit_id, text=text)


def store_replies(session: Session, receipts: Sequence[Receipt]) -> dict[str, float]:
    """Returns what they add to the run's counters, if it paid for them."""
    units = list({receipt.unit_id for receipt in receipts})
    known = _ORIGINS.rows(session, units=units) if units else []
    origins = {(unit, key): origin for unit, key, origin in known}
    # A commit can take effect although its connection broke, and is then made again.
    new = [one for one in receipts if origins.get((one.unit_id, one.key)) != one.origin]
    # A call of a cancelled attempt can land after its successor's.
    used = {(one.unit_id, one.key): one for one in reversed(new) if one.is_used}
    _ADD_CALL.run_each(session, (_call_row(used[at]) for at in used if at not in origins))
    replies = [one.reply for one in new]
    return {
        "calls": len(replies),
        "unpriced_calls": sum(reply.cost is None for reply in replies),
        "tokens": sum(reply.input_tokens + reply.output_tokens for reply in replies),
        "spent": sum(reply.cost or 0.0 for reply in replies),
    }


def _call_row(receipt: Receipt) -> dict[str, Any]:
    extras = dict(vars(receipt.reply))
    row = {name: extras.pop(name) for name in _REPLY_COLUMNS} | {"extras": json_text(extras)}
    return row | {name: getattr(receipt, name) for name in ("unit_id", "key", "digest", "origin")}


def stored_replies(session: Session, unit_id: int) -> dict[str, Reply]:
    return _replies_by_unit(session, [unit_id])[unit_id]


def _replies_by_unit(session: Session, units: list[int]) -> dict[int, dict[str, Reply]]:
    replies: dict[int, dict[str, Reply]] = defaultdict(dict)
    for unit, key, *reply in _CALLS.rows(session, units=units) if units else ():
        replies[unit][key] = reply_in(reply)
    return replies


def reply_in(columns: Sequence[Any]) -> Reply:
    *plain, extras = columns
    return Reply(*plain, **json.loads(extras))


def store_outcome(session: Session, unit_id: int, outcome: Outcome) -> bool:
    """False where the unit has an outcome already. The caller adds it to the run's counters."""
    values = {name: storable(getattr(outcome, name)) for name in ("cause", "message", "raw")}
    values["state"] = "failed" if outcome.result is None else "succeeded"
    values["result"] = json_text(outcome.result or outcome.salvaged or {})
    return bool(_END.rows(session, unit=unit_id, **{f"new_{k}": v for k, v in values.items()}))


def read_outcomes(
    session: Session,
    run_id: int,
    states: tuple[str, ...] = ENDED,
    limit: int | None = None,
) -> list[Outcome]:
    """In the order that the units were planned."""
    columns = (getattr(RunUnit, name) for name in ("key", "payload", *_OUTCOME))
    ended = select(*columns).where(RunUnit.run_id == run_id, col(RunUnit.state).in_(states))
    return list(map(outcome_of, session.exec(ended.order_by(col(RunUnit.id)).limit(limit))))


def outcome_of(unit: RunUnit) -> Outcome:
    result = unit.result if unit.state == "succeeded" else None
    salvaged = (unit.result or None) if unit.state == "failed" else None
    return Outcome(unit.key, unit.payload, result, unit.cause, unit.message, unit.raw, salvaged)


def read_unended(session: Session, run_id: int) -> list[Unit]:
    units = select(RunUnit.key, RunUnit.payload).where(RunUnit.run_id == run_id)
    rows = session.exec(units.where(col(RunUnit.state).not_in(ENDED)))
    return [Unit(key, dict(payload)) for key, payload in rows]


def end(session: Session, run_id: int, attempt: str, state: str, message: str) -> None:
    """End this attempt, unless something else has."""
    session.connection().execute(
        update(Run)
        .where(col(Run.id) == run_id, col(Run.attempt) == attempt, col(Run.state).in_(ACTIVE))
        .values(state=state, message=storable(message), updated_at=time.time())
    )
