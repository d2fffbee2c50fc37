"""Find a reply that an earlier run paid for, so that the same call is not made twice."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.llm.calls import Calls, Shape
from annotate.llm.client import ModelRequest
from annotate.llm.models import Message, Model
from annotate.llm.replies import Reply, UnitFailed
from annotate.runs import ledger
from annotate.runs.job import Job
from annotate.store import Database
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.runs import Run, RunCall, RunUnit

_NOT_SENT = {"alias", "key_env", "input_price", "output_price"}
_alike = col(RunCall.digest) == given("digest")
_ANY_USE = Prepared(select(RunCall.unit_id).where(_alike).limit(1))
_USES: Any = (
    select(RunCall.origin, RunCall.unusable, RunUnit.run_id, Run.study)
    .add_columns(col(RunUnit.key).label("unit"), *ledger.REPLY)
    .where(_alike, col(RunUnit.id) == RunCall.unit_id, col(Run.id) == RunUnit.run_id)
    .order_by(col(RunCall.unit_id).desc())
)


@dataclass(frozen=True)
class Paid:
    reply: Reply
    origin: str


def call_digest(key: str, request: ModelRequest) -> str:
    """Equal for calls that send the same thing under the same key.

    A deliberate repeat takes another key. What is unset is left out, so that a setting which a
    later release adds changes no digest.
    """
    sent = {f.name: getattr(request, f.name) for f in fields(request)}
    asked = {name: value for name, value in sent.items() if name not in ("model", "on_text")}
    chosen = {name: value for name, value in asked.items() if value}
    return _model_digest(request.model) + _hash([key, chosen], 16)


def was_made(db: Database, digest: str) -> bool:
    """A quick look, before `find_paid`."""
    return db.look_up(_ANY_USE, digest=digest) is not None


def find_paid(session: Session, job: Job, run_id: int, unit: str, digest: str) -> Paid | None:
    """The newest reply to this call that the unit may have.

    A reply serves one unit of a study: two items that ask the same thing are two samples.
    """
    uses = session.connection().execute(_USES, {"digest": digest}).all()
    barred = {
        use.origin
        for use in uses
        if (use.unit != unit and (use.run_id == run_id or use.study == job.study != ""))
        or (use.unusable and job.retries_failures)
    }
    free = [use for use in uses if use.origin not in barred and use.ending != "empty"]
    best = max(free, key=lambda use: use.unit == unit, default=None)
    return None if best is None else Paid(ledger.reply_in(best[-len(ledger.REPLY) :]), best.origin)


def has_paid(session: Session, model: Model) -> bool:
    """Whether any reply of this model is stored."""
    start = _model_digest(model)
    own = select(RunCall.key).where(col(RunCall.digest).between(start, start + "f" * 32))
    return session.exec(own.limit(1)).first() is not None


class WatchedCalls(Calls):
    """Notes which replies were of no use, so that asking again does not replay them."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.unusable: set[str] = set()
        self.requests: dict[str, ModelRequest] = {}
        self._replies: dict[str, Reply] = {}

    def structured(
        self, key: str, model: Model, messages: list[Message], shape: type[Shape]
    ) -> Shape:
        try:
            return super().structured(key, model, messages, shape)
        except UnitFailed:
            # Noted here, since a unit may carry on without this answer.
            own = self._prefix + key
            self.unusable |= {own, f"{own}/again"} & self._replies.keys()
            raise

    def blame(self, failure: UnitFailed) -> None:
        """The unit has failed. Where nothing says which reply was at fault, none is trusted."""
        self.unusable |= {
            key
            for key, reply in self._replies.items()
            if reply.ending == failure.cause or (reply.text and reply.text in failure.raw)
        }
        if not self.unusable and self.requests.keys() == self._replies.keys():
            self.unusable = set(self._replies)

    def _call(self, key: str, request: ModelRequest) -> Reply:
        self.requests[self._prefix + key] = request
        reply = self._replies[self._prefix + key] = super()._call(key, request)
        return reply


def mark_unusable(session: Session, unit_id: int, keys: set[str]) -> None:
    spoiled = update(RunCall).filter_by(unit_id=unit_id).where(col(RunCall.key).in_(keys))
    session.exec(spoiled.values(unusable=True))


@lru_cache(maxsize=64)
def _model_digest(model: Model) -> str:
    return _hash(model.model_dump(mode="json", exclude=_NOT_SENT, exclude_defaults=True), 6)


def _hash(value: object, size: int) -> str:
    text = json.dumps(value, sort_keys=True, default=repr)
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
