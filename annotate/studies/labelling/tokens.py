"""Find the item, and the revision of its text, that a card's token was given for."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, cast, func
from sqlmodel import col, select

from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, ItemText, Lease, PastLease, PastText, Submission
from annotate.studies.labelling.desk import Desk
from annotate.tasks import AnswerError, Content

_theirs = (Submission.item_id == Item.id, Submission.rater_id == given("author"))
_current = select(func.count()).where(*_theirs, col(Submission.current))
_counted = _current.where(col(Submission.counts))
_from_a_card = _current.where(col(Submission.person_id).is_not(None))
_LEASED = Prepared(
    select(Lease.id, Item.id, Item.purpose, _counted.scalar_subquery())
    .add_columns(cast(ItemText.content, Text), cast(ItemText.hidden, Text), col(Item.text_revision))
    .add_columns(_from_a_card.scalar_subquery())
    .where(col(Lease.token) == given("token"), col(Item.id) == Lease.item_id)
    .where(col(Lease.rater_id) == given("rater"), col(Lease.mode) == given("mode"))
    .where(col(ItemText.item_id) == Item.id)
    .with_for_update(of=Item, key_share=True)
)


@dataclass(frozen=True)
class Leased:
    lease: int
    item: int
    purpose: str
    counted: int
    """1 if the author already has an answer that this one would replace."""
    content: Content
    hidden: str
    """As JSON, which few saves need."""
    text_revision: int
    outdated: bool = False
    """The text was replaced since, and its ratings were set aside."""
    answered: bool = False
    """The author has already answered or skipped it on a card."""


def find_leased(desk: Desk, token: str, author_id: int) -> Leased:
    """It locks the item's row."""
    whose = {"rater": desk.rater.id, "author": author_id, "mode": desk.mode}
    found = _LEASED.first(desk.session, token=token, **whose)
    return _leased(*found) if found else _before_an_edit(desk, token, whose)


def _leased(*row: Any) -> Leased:
    lease, item, purpose, counted, content, hidden, revision, answered = row
    shown = (json.loads(content), hidden, revision)
    return Leased(lease, item, purpose, counted, *shown, answered=bool(answered))


def _before_an_edit(desk: Desk, token: str, whose: dict[str, Any]) -> Leased:
    found = desk.session.exec(
        select(Lease.token, PastText, Item.basis)
        .where(PastLease.token == token, PastLease.rater_id == desk.rater.id)
        .where(PastLease.mode == desk.mode, Item.id == PastLease.item_id)
        .where(Lease.item_id == Item.id, Lease.rater_id == desk.rater.id, Lease.mode == desk.mode)
        .where(PastText.item_id == Item.id, PastText.revision == PastLease.text_revision)
    ).first()
    if found is None:
        raise AnswerError("This item was never given to you in this study.")
    successor, past, basis = found
    now = _leased(*_LEASED.first(desk.session, token=successor, **whose))
    counted, outdated = now.counted, past.basis != basis
    if outdated:
        earlier = select(Submission.id).filter_by(
            item_id=now.item, rater_id=whose["author"], text_revision=past.revision, counts=True
        )
        counted = int(desk.session.exec(earlier).first() is not None)
    shown = (dict(past.content), now.hidden, past.revision, outdated)
    return Leased(now.lease, now.item, now.purpose, counted, *shown, now.answered)
