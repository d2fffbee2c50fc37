"""Hand items to a person for a while, and take them back."""

import math
import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, true, update
from sqlmodel import col, select

from annotate.store.people_tables import Member
from annotate.store.tables import Item, Lease
from annotate.studies.access import OpenStudy
from annotate.studies.labelling.desk import ROLE_FOR, Desk, Mode, open_desk
from annotate.studies.labelling.queue import COUNT_LIMIT, Queue
from annotate.studies.labelling.stages import PRACTICE, Stage, crowd_of, left_today, stage_of

HAND_SIZE = 10
RENEWAL_MARGIN_SECONDS = 5
"""A lease this near its end is claimed afresh: another claim may already count it as over."""


@dataclass(frozen=True)
class Hand:
    stage: Stage
    leases: Sequence[Lease] = ()
    left: int = 0
    """Items that still need this person, up to COUNT_LIMIT."""


def deal(desk: Desk, tab: str) -> Hand:
    """Renew what the person holds, and top it up. Whatever no longer suits them is released."""
    queue = Queue(desk)
    hand = _hand(desk, queue, stage_of(desk, queue))
    desk.session.flush()
    mine = update(Lease).where(*_held_by(desk)).execution_options(synchronize_session=False)
    kept = col(Lease.id).in_([lease.id for lease in hand.leases])
    desk.session.exec(mine.where(kept).values(expires_at=_expiry(desk), tab=tab))
    desk.session.exec(mine.where(~kept).values(expires_at=0))
    return hand


def _hand(desk: Desk, queue: Queue, stage: Stage) -> Hand:
    if stage in PRACTICE:
        items = queue.practice(stage, [], COUNT_LIMIT)
        return Hand(stage, grant(desk, items[:HAND_SIZE]), len(items))
    if stage != "working":
        return Hand(stage)
    pending = queue.pending()
    left, places = queue.count(pending)
    if crowd := crowd_of(desk):
        left = min(left, crowd.items_each - desk.member.done)
    if left <= 0:
        return Hand("finished")
    today = left_today(desk)
    if today == 0:
        return Hand("resting", left=left)
    size = min(HAND_SIZE, left, today or HAND_SIZE)
    held = _held(desk, queue)[:size]
    wanted = min(size, _fair_share(desk, places)) - len(held)
    if wanted > 0:
        held += grant(desk, _draw(desk, queue, pending, [lease.item_id for lease in held], wanted))
    return Hand("working" if held else "waiting", held, left)


def _held(desk: Desk, queue: Queue) -> list[Lease]:
    needed = (
        col(Item.disputed) == true()
        if desk.mode == "adjudicate"
        else col(Item.open) | (col(Item.purpose) == "check")
    )
    return list(
        desk.session.exec(
            select(Lease)
            .where(*_held_by(desk), Lease.expires_at > desk.now + RENEWAL_MARGIN_SECONDS)
            .where(
                select(Item.id).where(Item.id == Lease.item_id, needed, *queue.suitable).exists()
            )
            .order_by(col(Lease.claimed_at), col(Lease.id))
        )
    )


def _fair_share(desk: Desk, places: int) -> int:
    """When little work is left, a small hand leaves some for the others."""
    colleagues = select(func.count()).where(
        Member.study_id == desk.study.id,
        Member.role == ROLE_FOR[desk.mode],
        Member.id != desk.member.id,
        ~col(Member.paused),
    )
    return math.ceil(places / (1 + desk.session.exec(colleagues).one()))


def _draw(desk: Desk, queue: Queue, pending: list[Any], held: list[int], count: int) -> list[int]:
    items = queue.take(pending, held, count)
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
    earlier = desk.session.exec(
        select(Lease)
        .filter_by(rater_id=desk.rater.id, mode=desk.mode)
        .where(col(Lease.item_id).in_(item_ids))
    )
    by_item = {lease.item_id: lease for lease in earlier}
    leases = []
    for order, item_id in enumerate(item_ids):
        lease = by_item.get(item_id) or Lease(
            token=secrets.token_hex(10),
            item_id=item_id,
            rater_id=desk.rater.id,
            mode=desk.mode,
            expires_at=0,
        )
        lease.claimed_at, lease.expires_at = desk.now + order * 1e-5, _expiry(desk)
        leases.append(lease)
    desk.session.add_all(leases)
    return leases


def release(study: OpenStudy, mode: Mode, tab: str, keep: Sequence[str] = ()) -> None:
    """A tab is closing. It keeps the items that it has unsent answers or a draft for."""
    with open_desk(study, mode) as desk:
        desk.session.exec(
            update(Lease)
            .where(*_held_by(desk), col(Lease.tab) == tab, col(Lease.token).not_in(keep))
            .values(expires_at=0)
        )


def _held_by(desk: Desk) -> list[Any]:
    return [Lease.rater_id == desk.rater.id, Lease.mode == desk.mode, Lease.expires_at > 0]


def _expiry(desk: Desk) -> float:
    return desk.now + desk.study.settings.lease_minutes * 60
