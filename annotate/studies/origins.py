"""Record how each item comes to be labelled. Only its first label decides, so call these before."""

import time
from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.stats.dataset import Origin
from annotate.store.sql.bulk import give_way
from annotate.store.tables.studies import Item, Rater, Rating, Submission

_AT_ONCE = 5000
_BY_PEOPLE = select(Submission.id).where(
    Submission.item_id == Item.id,
    ~col(Submission.skipped),
    select(Rater.kind).where(Rater.id == Submission.rater_id).scalar_subquery() == "human",
)
_GOLD = select(Rating.item_id).where(
    Rating.study_id == Item.study_id,
    Rating.item_id == Item.id,
    select(Rater.kind).where(Rater.id == Rating.rater_id).scalar_subquery() == "gold",
)
_IS_UNLABELLED = ~_BY_PEOPLE.exists() & ~_GOLD.exists()


def note_origin(session: Session, items: Collection[int], origin: Origin) -> None:
    """An item that has a label keeps its origin, and with it its place in a sample."""
    first = (col(Item.origin) == "") & _IS_UNLABELLED
    _change(session, items, first, origin=origin, origin_at=time.time())


def forget_origin(session: Session, items: Collection[int], origin: Origin) -> None:
    """After a choice is taken back. An item that it got no label for is the queue's again."""
    unused = (col(Item.origin) == origin) & _IS_UNLABELLED
    _change(session, items, unused, origin="", origin_at=None)


def note_import(
    session: Session,
    gaining: Collection[int],
    repeated: Collection[int],
    sample: Literal["random", "chosen"] | None,
) -> int:
    """A file has people's labels: new ones for `gaining`, and only stored ones for `repeated`.

    Importing a file again is how `sample` is given afterwards. Returns for how many items it was.
    """
    note_origin(session, gaining, sample or "imported")
    if sample is None:
        return 0
    others = {"imported", "random", "chosen"} - {sample}
    restated = _change(session, repeated, col(Item.origin).in_(others), origin=sample)
    if sample == "random":
        restated += _change(session, gaining, col(Item.origin) == "imported", origin=sample)
    return restated


def _change(session: Session, items: Collection[int], where: Any, **values: object) -> int:
    session.flush()
    ids, changed = sorted(items), 0
    for start in range(0, len(ids), _AT_ONCE):
        some = update(Item).where(col(Item.id).in_(ids[start : start + _AT_ONCE]), where)
        changed += session.connection().execute(some.values(**values)).rowcount
        give_way(session)
    return changed
