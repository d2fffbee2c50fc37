"""Which items a person may be given next."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, literal, true
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from annotate.store.people_tables import Member
from annotate.store.tables import Item, Lease, Study, Submission
from annotate.studies.access import stored_task
from annotate.studies.labelling.desk import Desk

COUNT_LIMIT = 1000
"""Work left is counted this far, so that a claim costs the same in a study of any size."""
_END = 2.0  # past every position


class Queue:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._spoilers, self._spoiled = _related_raters(desk)
        self.suitable = self._suitable()

    def _suitable(self) -> list[Any]:
        """What never changes for this person without a new revision of the study."""
        desk = self.desk
        conditions: list[Any] = [col(Item.study_id) == desk.study.id]
        if avoid := desk.preferences.avoid:
            conditions.append(col(Item.domain).not_in(avoid))
        earlier = select(Submission.id).where(Submission.item_id == Item.id)
        if desk.mode == "adjudicate":
            passed = earlier.where(
                Submission.rater_id == desk.author().id,
                Submission.person_id == desk.member.person_id,
                col(Submission.skipped),
            )
            return [*conditions, ~passed.exists()]
        conditions.append(~earlier.where(Submission.rater_id == desk.rater.id).exists())
        return conditions + self.unspoiled()

    def unspoiled(self) -> list[Any]:
        """They have seen neither the others' labels, nor a task that gives this one away."""
        if self.desk.mode == "adjudicate":
            return []
        seen = aliased(Lease)
        adjudicated = select(seen.id).where(
            seen.item_id == Item.id, seen.rater_id == self.desk.rater.id, seen.mode == "adjudicate"
        )
        return [~adjudicated.exists(), *_not_leased_elsewhere(self._spoilers, after=-1)]

    def pending(self) -> list[Any]:
        """Items that still need this person, whoever holds them now."""
        desk, member = self.desk, self.desk.member
        if desk.mode == "adjudicate":
            return [*self.suitable, col(Item.disputed) == true()]
        revision = desk.session.exec(select(Study.revision).where(Study.id == desk.study.id)).one()
        conditions = [*self.suitable, col(Item.open) == true()]
        start = member.cursor if member.cursor_revision == revision else 0.0
        first = desk.session.exec(
            select(Item.position)
            .where(*conditions, Item.position >= start)
            .order_by(col(Item.position))
            .limit(1)
        ).first()
        member.cursor, member.cursor_revision = _END if first is None else first, revision
        return [*conditions, col(Item.position) >= member.cursor]

    def count(self, conditions: Sequence[Any]) -> tuple[int, int]:
        """How many items there are, up to COUNT_LIMIT, and how many answers they still want."""
        some = (
            select(self._places().label("places"))
            .select_from(Item)
            .where(*conditions)
            .order_by(col(Item.position))
            .limit(COUNT_LIMIT)
            .subquery()
        )
        query = select(func.count(), func.coalesce(func.sum(some.c.places), 0))
        return self.desk.session.exec(query).one()

    def take(self, conditions: Sequence[Any], held: Sequence[int], count: int) -> list[int]:
        """Lock the first `count` items that have a place for one more person."""
        desk = self.desk
        others = aliased(Lease)
        taken = select(func.count()).where(
            others.item_id == Item.id,
            others.mode == desk.mode,
            others.rater_id != desk.rater.id,
            others.expires_at > desk.now,
        )
        free = [*conditions, taken.scalar_subquery() < self._places()]
        locked = desk.session.exec(
            select(Item.id)
            .where(*free, col(Item.id).not_in(held))
            .where(*_not_leased_elsewhere(self._spoiled, after=desk.now))
            .order_by(col(Item.position))
            .limit(count)
            .with_for_update(of=Item, key_share=True, skip_locked=True)
        ).all()
        if not locked or desk.study.db.path:
            return list(locked)
        # PostgreSQL counted leases before it took the locks: count again, now that they are held.
        still = set(desk.session.exec(select(Item.id).where(*free, col(Item.id).in_(locked))))
        return [item for item in locked if item in still]

    def practice(self, purpose: str, held: Sequence[int], count: int) -> list[int]:
        """Training, qualification or check items, which everyone gets."""
        query = select(Item.id).where(*self.suitable, Item.purpose == purpose)
        query = query.where(col(Item.id).not_in(held)).order_by(col(Item.position)).limit(count)
        return list(self.desk.session.exec(query))

    def _places(self) -> Any:
        return literal(1) if self.desk.mode == "adjudicate" else col(Item.wanted) - Item.answers


def _related_raters(desk: Desk) -> tuple[list[Member], list[Member]]:
    """This person in studies whose task gives this one away, and in those that it gives away."""
    task = desk.study.task
    others = desk.session.exec(
        select(Member, Study.task_name, Study.task_version)
        .where(Member.person_id == desk.member.person_id, Member.id != desk.member.id)
        .where(Study.id == Member.study_id, Study.task_name != task.name)
    ).all()
    spoilers = [member for member, name, _ in others if name in task.not_after]
    spoiled = [
        member
        for member, _, version in others
        if task.name in stored_task(desk.session, member.study_id, version).not_after
    ]
    return spoilers, spoiled


def _not_leased_elsewhere(members: Sequence[Member], after: float) -> list[Any]:
    twin, lease = aliased(Item), aliased(Lease)
    return [
        ~select(lease.id)
        .where(twin.study_id == member.study_id, twin.source_id == Item.source_id)
        .where(lease.item_id == twin.id, lease.rater_id == member.rater_id)
        .where(lease.expires_at > after)
        .exists()
        for member in members
    ]
