"""Hand items to a person for a while, and take them back."""

import json
import math
import random
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Text, case, cast, func, text, update
from sqlmodel import col, select

from annotate.store.sql.bulk import storable
from annotate.store.sql.locks import lock_queue
from annotate.store.sql.prepared import Prepared, among, given
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Lease
from annotate.studies.access import OpenStudy
from annotate.studies.labelling.desk import ROLE_FOR, Desk, Mode, open_desk
from annotate.studies.labelling.queue import COUNT_LIMIT, Queue
from annotate.studies.labelling.stages import PRACTICE, Stage, crowd_of, left_today, stage_of

HAND_SIZE = 10
RENEWAL_MARGIN_SECONDS = 5
"""A lease this near its end is claimed afresh: by another server's clock it may be over."""

_theirs = (col(Lease.rater_id) == given("rater"), col(Lease.mode) == given("mode"))
_held = update(Lease).where(*_theirs, col(Lease.expires_at) > 0)
_RENEW = Prepared(
    _held.values(
        expires_at=case((among(Lease.item_id, "items"), given("expiry")), else_=0.0),
        tab=given("new_tab"),
    )
)
_RELEASE = Prepared(
    _held.where(col(Lease.tab) == given("closing"), ~among(Lease.token, "keep")).values(
        expires_at=0
    )
)
# As text, since SQLAlchemy builds an upsert for one database at a time.
_GRANT = Prepared(
    text(
        "INSERT INTO lease (token, item_id, rater_id, mode, tab, claimed_at, expires_at) "
        "VALUES (:token, :item, :rater, :mode, '', :at, :expiry) "
        "ON CONFLICT (item_id, rater_id, mode) "
        "DO UPDATE SET claimed_at = excluded.claimed_at, expires_at = excluded.expires_at"
    )
)
_RESERVE = Prepared(
    update(Lease).where(*_theirs, among(Lease.item_id, "items")).values(assigned=True, expires_at=0)
)
_LIVE = Prepared(
    select(Lease.item_id, Lease.token, cast(Lease.revealed, Text)).where(
        *_theirs, col(Lease.expires_at) > 0
    )
)
_COLLEAGUES = Prepared(
    select(func.count())
    .where(Member.study_id == given("study"), Member.role == given("role"))
    .where(Member.id != given("member"), ~col(Member.paused))
)


class Held(NamedTuple):
    """What a card needs of a `Lease`, at a fraction of the cost of loading one."""

    item_id: int
    token: str
    revealed: dict[str, Any]


@dataclass(frozen=True)
class Hand:
    stage: Stage
    leases: Sequence[Held] = ()
    left: int = 0
    """Items that still need this person, up to COUNT_LIMIT."""


def deal(desk: Desk, tab: str) -> Hand:
    """Renew what the person holds, and top it up. Whatever no longer suits them is released."""
    if desk.mode == "adjudicate":  # The first claim adds the rater that all of them write as.
        lock_queue(desk.session.connection(), desk.study.id)
    queue = Queue(desk)
    stage, items, left = _choose(desk, queue, stage_of(desk, queue))
    _RENEW.run(desk.session, **_whose(desk), items=items, expiry=_expiry(desk), new_tab=tab)
    return Hand(stage, _leases(desk, items), left)


def _choose(desk: Desk, queue: Queue, stage: Stage) -> tuple[Stage, list[int], int]:
    """The person's stage, the items that they now hold, and how many are left for them."""
    if stage in PRACTICE:
        items = queue.practice(stage, [], COUNT_LIMIT)
        return stage, _lease(desk, items[:HAND_SIZE]), len(items)
    if stage != "working":
        return stage, [], 0
    left, places, assigned = items_left(desk, queue)
    if not left:
        return "finished", [], 0
    today = left_today(desk)
    if today == 0:
        return "resting", [], left
    size = min(HAND_SIZE, left, today or HAND_SIZE)
    share = _fair_share(desk, places)
    lock_queue(desk.session.connection(), desk.study.id)
    desk = replace(desk, now=time.time())  # leases may have ended during the wait
    held = _lease(desk, assigned[:size])
    held += [i for i in queue.held(until=desk.now + RENEWAL_MARGIN_SECONDS) if i not in assigned]
    held = held[:size]
    wanted = min(size, share) - len(held)
    if wanted > 0:
        held += _lease(desk, _draw(desk, queue, held, wanted))
    return "working" if held else "waiting", held, left


def items_left(desk: Desk, queue: Queue) -> tuple[int, int, list[int]]:
    """How many items need the person, the answers that those want, and the ones assigned."""
    left, places = queue.pending()
    assigned = queue.assigned()
    left += sum(not is_pending for is_pending in assigned.values())
    if crowd := crowd_of(desk):
        left = max(0, min(left, crowd.items_each - desk.member.done))
    return left, places, [*assigned]


def _fair_share(desk: Desk, places: int) -> int:
    """When little work is left, a small hand leaves some for the others."""
    (colleagues,) = _COLLEAGUES.first(
        desk.session, study=desk.study.id, role=ROLE_FOR[desk.mode], member=desk.member.id
    )
    return math.ceil(places / (1 + int(colleagues)))


def _draw(desk: Desk, queue: Queue, held: list[int], count: int) -> list[int]:
    items = queue.take(held, count)
    if desk.mode == "label" and desk.member.role == "annotator":
        places = [
            at for at in range(len(items)) if random.random() < desk.study.settings.check_rate
        ]
        checks = queue.practice("check", held, len(places)) if places else []
        for at, check in zip(places, checks, strict=False):
            items.insert(at, check)
    return items[:count]


def grant(desk: Desk, item_ids: Sequence[int]) -> list[Lease]:
    """Lease these items, in this order. An item keeps the token that it had before."""
    tokens = [held.token for held in _leases(desk, _lease(desk, [*item_ids]))]
    return [desk.session.exec(select(Lease).filter_by(token=token)).one() for token in tokens]


def reserve(desk: Desk, item_ids: Sequence[int]) -> None:
    """Assign these items to the person, in this order."""
    _RESERVE.run(desk.session, **_whose(desk), items=_lease(desk, [*item_ids]))


def _lease(desk: Desk, items: list[int]) -> list[int]:
    if not items:
        return items
    alike = {**_whose(desk), "expiry": _expiry(desk)}
    _GRANT.run_each(
        desk.session,
        (
            {**alike, "token": secrets.token_hex(10), "item": item, "at": desk.now + order * 1e-5}
            for order, item in enumerate(items)
        ),
    )
    return items


def _leases(desk: Desk, items: list[int]) -> list[Held]:
    live = _LIVE.rows(desk.session, **_whose(desk)) if items else ()
    by_item = {item: Held(item, token, json.loads(revealed)) for item, token, revealed in live}
    return [by_item[item] for item in items]


def release(study: OpenStudy, mode: Mode, tab: str, keep: Sequence[str] = ()) -> None:
    """A tab is closing. It keeps the items that it has unsent answers or a draft for."""
    with open_desk(study, mode) as desk:
        _RELEASE.run(desk.session, **_whose(desk), closing=tab, keep=[*map(storable, keep)])


def _whose(desk: Desk) -> dict[str, int | str]:
    return {"rater": desk.rater.id, "mode": desk.mode}


def _expiry(desk: Desk) -> float:
    return time.time() + desk.study.settings.lease_minutes * 60
