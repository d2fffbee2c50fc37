"""Which items a person may be given next. Each query walks one index in order."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Select, func, literal_column, true, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from annotate.store.sql.bulk import storable
from annotate.store.sql.prepared import Prepared, among, given, none, sorted_last
from annotate.store.tables.people import Member, Person
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_STUDY_ITEM,
    Item,
    Lease,
    Rater,
    Study,
    Submission,
)
from annotate.studies.access import REMOVED, stored_task
from annotate.studies.labelling.desk import Desk, Mode
from annotate.studies.labelling.remainder import IS_PARTIAL

COUNT_LIMIT = 1000
"""Work left is counted this far, so that a claim costs the same in a study of any size."""
SURVEY_SECONDS = 1.0
# Someone who can no longer work keeps no place on the items that were assigned to them.
_AT_WORK = select(Member.id).where(
    Member.rater_id == Lease.rater_id,
    Rater.id == Lease.rater_id,
    Member.role != REMOVED,
    ~col(Member.paused),
    ~col(Rater.excluded),
)
_END = 2.0  # past every position
REVISION = Prepared(select(Study.revision).where(Study.id == given("study")))
_MOVE_CURSOR = Prepared(
    update(Member)
    .filter_by(id=given("member"))
    .values(cursor=given("start"), cursor_revision=given("revision"))
)
_answers = select(Submission.id).where(Submission.rater_id == given("rater"))
_disputes = select(Lease.id).where(Lease.rater_id == given("rater"), Lease.mode == "adjudicate")
_IS_NEWCOMER = Prepared(select(none(_answers) & none(_disputes)))
_namesake = aliased(Person)
# By name: whoever was invited to each study separately may well be one reader.
_MEMBERSHIPS = Prepared(
    select(Member.study_id, Member.rater_id, Study.task_name, Study.task_version)
    .where(Person.id == given("person"), _namesake.name == Person.name)
    .where(Member.person_id == _namesake.id, Study.id == Member.study_id)
    .where(Study.task_name != given("task"))
)


@dataclass(frozen=True)
class Shape:
    """All that the text of the queries depends on. Most people share one."""

    mode: Mode
    spoilers: int
    spoiled: int


@dataclass
class Survey:
    """A long queue as it looks to anyone who has done nothing yet and rules nothing out.

    A crowd that arrives at once shares one for a moment, instead of each counting the same items
    and passing the same leases. It only says where to look: every place is still checked.
    """

    revision: int
    until: float
    places: int
    first: float
    first_free: float


_surveys: dict[tuple[str, str], Survey] = {}


@dataclass(frozen=True)
class Queries:
    answered: Prepared
    pending: Prepared
    held: Prepared
    free: Prepared
    practice: Prepared
    assigned: Prepared
    may_see: Prepared


@lru_cache(maxsize=64)
def queries_for(shape: Shape) -> Queries:
    fitting = [IS_IN_USE, ~among(Item.domain, "avoid")]
    answers = select(Submission.id).where(
        Submission.item_id == Item.id,
        Submission.rater_id == given("author"),
        ~col(Submission.outdated),
    )
    places: Any
    if shape.mode == "label":
        fitting += _unspoiled(shape)
        answers = answers.where(~IS_PARTIAL)
        needed, places = col(Item.open) == true(), col(Item.wanted) - Item.answers
    else:
        # All adjudicators write as one rater, and only a person's own skip passes an item over.
        answers = answers.where(Submission.person_id == given("person"), col(Submission.skipped))
        needed, places = col(Item.disputed) == true(), literal_column("1")
    suitable = [*fitting, none(answers)]
    in_order = (
        select(Item.id)
        .where(Item.study_id == given("study"), *suitable)
        .order_by(col(Item.position))
    )
    pending = in_order.where(needed, Item.position >= given("start"))
    some = (
        pending.with_only_columns(col(Item.position), places.label("places"))
        .limit(literal_column(str(COUNT_LIMIT)))
        .subquery()
    )
    others = select(func.count()).where(
        Lease.item_id == Item.id,
        Lease.mode == shape.mode,
        Lease.rater_id != given("rater"),
        (col(Lease.expires_at) > given("now")) | (col(Lease.assigned) & ~none(_AT_WORK)),
    )
    unheld = ~among(Item.id, "held")
    free = pending.where(others.scalar_subquery() < places, unheld).where(
        *_not_leased_elsewhere("spoiled", shape.spoiled, after=given("now"))
    )
    totals = (func.count(), func.coalesce(func.sum(some.c.places), 0), func.min(some.c.position))
    practice = in_order.where(Item.purpose == given("purpose"), unheld)
    still_needed = needed | (col(Item.purpose) == "check") if shape.mode == "label" else needed
    held = select(Lease.claimed_at, Lease.item_id).where(
        Lease.rater_id == given("rater"),
        Lease.expires_at > given("until"),
        Lease.mode == shape.mode,
        ~none(select(Item.id).where(Item.id == Lease.item_id, still_needed, *suitable)),
    )
    theirs = [IS_STUDY_ITEM, *suitable]
    assigned = (
        select(Item.id, Item.open)
        .where(Lease.rater_id == given("rater"), col(Lease.assigned) == true())
        .where(Item.id == Lease.item_id, *theirs)
        .where(*_not_leased_elsewhere("spoiled", shape.spoiled, after=given("now")))
        .order_by(sorted_last(Lease.id))
    )
    return Queries(
        assigned=Prepared(assigned.limit(literal_column(str(COUNT_LIMIT)))),
        may_see=Prepared(select(Item.id).where(among(Item.id, "items"), *theirs)),
        answered=Prepared(_answered(shape, fitting)),
        pending=Prepared(select(*totals)),
        held=Prepared(held),
        free=Prepared(free.add_columns(col(Item.position)).limit(given("count"))),
        practice=Prepared(practice.limit(given("count"))),
    )


def _answered(shape: Shape, fitting: list[Any]) -> Select[int]:
    changeable = select(Item.id).where(
        Item.id == Lease.item_id,
        (col(Item.purpose) == "study") | (col(Item.purpose) == "check"),
        *fitting,
    )
    return (
        select(Lease.id)
        .where(Submission.rater_id == given("author"), col(Submission.current))
        .where(Lease.item_id == Submission.item_id, Lease.rater_id == given("rater"))
        .where(*([~IS_PARTIAL] if shape.mode == "label" else []))
        .where(Lease.mode == shape.mode, ~among(Lease.token, "shown"), ~none(changeable))
        .order_by(col(Submission.created_at).desc())
        .limit(given("count"))
    )


def _unspoiled(shape: Shape) -> list[Any]:
    """They have seen neither the others' labels, nor a task that gives this one away."""
    seen = aliased(Lease)
    adjudicated = select(seen.id).where(
        seen.item_id == Item.id, seen.rater_id == given("rater"), seen.mode == "adjudicate"
    )
    return [none(adjudicated), *_not_leased_elsewhere("spoiler", shape.spoilers, after=-1)]


def _not_leased_elsewhere(kind: str, studies: int, after: Any) -> list[Any]:
    twin, lease = aliased(Item), aliased(Lease)
    conditions = []
    for n in range(studies):
        leased = select(lease.id).where(
            lease.item_id == twin.id,
            lease.rater_id == given(f"{kind}_rater_{n}"),
            lease.expires_at > after,
        )
        same = (twin.study_id == given(f"{kind}_study_{n}"), twin.source_id == Item.source_id)
        conditions.append(none(select(twin.id).where(*same, ~none(leased))))
    return conditions


class Queue:
    """`pending` comes before `take`, since it finds where the person's queue starts."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        spoilers, spoiled = _related_raters(desk)
        self._is_narrowed = bool(spoilers or spoiled or desk.preferences.avoid)
        self._survey: Survey | None = None
        self._queries = queries_for(Shape(desk.mode, len(spoilers), len(spoiled)))
        self._values: dict[str, Any] = {
            "study": desk.study.id,
            "person": desk.member.person_id,
            "rater": desk.rater.id,
            "author": desk.author().id,
            "now": desk.now,
            "start": 0.0,
            "avoid": [*map(storable, desk.preferences.avoid)],
        }
        for kind, raters in (("spoiler", spoilers), ("spoiled", spoiled)):
            for n, (study, rater) in enumerate(raters):
                self._values |= {f"{kind}_study_{n}": study, f"{kind}_rater_{n}": rater}

    def answered(self, shown: Sequence[str], count: int) -> list[int]:
        """The ids of the leases that the person can go back to, the latest answer first."""
        found = self._run(self._queries.answered, shown=[*map(storable, shown)], count=count)
        return [lease for (lease,) in found]

    def pending(self) -> tuple[int, int]:
        """How many items still need this person, up to COUNT_LIMIT, and the answers they want."""
        desk, member = self._desk, self._desk.member
        if desk.mode == "adjudicate":
            ((items, places, _),) = self._run(self._queries.pending)
            return items, places
        # Read first: an item that reopens after this has raised the revision again.
        ((revision,),) = self._run(REVISION)
        self._values["start"] = member.cursor if member.cursor_revision == revision else 0.0
        items, places, first = self._count(revision)
        self._values["start"] = _END if first is None else first
        _MOVE_CURSOR.run(desk.session, member=member.id, revision=revision, **self._values)
        return items, places

    def _count(self, revision: int) -> tuple[int, int, float | None]:
        desk, key = self._desk, (self._desk.study.db.name, self._desk.study.secret)
        is_newcomer = not (desk.member.done or self._is_narrowed) and self._run(_IS_NEWCOMER)[0][0]
        known = _surveys.get(key) if is_newcomer else None
        if known and known.revision == revision and time.monotonic() < known.until:
            self._survey = known
            return COUNT_LIMIT, known.places, known.first
        ((items, places, first),) = self._run(self._queries.pending)
        if is_newcomer and items == COUNT_LIMIT:
            until = time.monotonic() + SURVEY_SECONDS
            self._survey = _surveys[key] = Survey(revision, until, places, first, first)
        return items, places, first

    def held(self, until: float) -> list[int]:
        """The items that still suit the person and are theirs beyond `until`, oldest first."""
        return [item for _, item in sorted(self._run(self._queries.held, until=until))]

    def take(self, held: Sequence[int], count: int) -> list[int]:
        """The first `count` items that have a place for one more person."""
        survey, wanted = self._survey, {"held": [*held], "count": count}
        found = self._run(self._queries.free, start=survey.first_free, **wanted) if survey else []
        if len(found) < count:
            found = self._run(self._queries.free, **wanted)
        if survey and found and not held:
            survey.first_free = found[0][1]
        return [item for item, _ in found]

    def assigned(self) -> dict[int, bool]:
        """The items that a researcher gave them, and whether `pending` counts each."""
        return dict(self._run(self._queries.assigned)) if self._desk.mode == "label" else {}

    def may_see(self, items: Sequence[int]) -> list[int]:
        """Those that they have not answered, and that nothing keeps from them."""
        return [item for (item,) in self._run(self._queries.may_see, items=[*items])]

    def practice(self, purpose: str, held: Sequence[int], count: int) -> list[int]:
        """Training, qualification or check items, which everyone gets."""
        found = self._run(self._queries.practice, purpose=purpose, held=[*held], count=count)
        return [item for (item,) in found]

    def _run(self, query: Prepared, **more: Any) -> list[Any]:
        return query.rows(self._desk.session, **self._values | more)


def _related_raters(desk: Desk) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """This person in studies whose task gives this one away, and in those that it gives away."""
    task = desk.study.task
    others = _MEMBERSHIPS.rows(desk.session, person=desk.member.person_id, task=task.name)
    spoilers = [(study, rater) for study, rater, name, _ in others if name in task.not_after]
    spoiled = [
        (study, rater)
        for study, rater, _, version in others
        if task.name in stored_task(desk.session, study, version).not_after
    ]
    return spoilers, spoiled
