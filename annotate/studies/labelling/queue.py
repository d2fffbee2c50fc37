"""Which items a person may be given next."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import aliased
from sqlmodel import select

from annotate.store.sql.bulk import storable
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.people import Member, Person
from annotate.store.tables.studies import Study
from annotate.studies.access import stored_task
from annotate.studies.labelling.desk import Desk
from annotate.studies.labelling.queue_queries import Shape, queries_for

_END = 2.0  # past every position

REVISION = Prepared(select(Study.revision).where(Study.id == given("study")))
_MOVE_CURSOR = Prepared(
    update(Member)
    .filter_by(id=given("member"))
    .values(cursor=given("start"), cursor_revision=given("revision"))
)
_namesake = aliased(Person)
# By name: whoever was invited to each study separately may well be one reader.
_MEMBERSHIPS = Prepared(
    select(Member.study_id, Member.rater_id, Study.task_name, Study.task_version)
    .where(Person.id == given("person"), _namesake.name == Person.name)
    .where(Member.person_id == _namesake.id, Study.id == Member.study_id)
    .where(Study.task_name != given("task"))
)


class Queue:
    """`pending` comes before `take`, since it finds where the person's queue starts."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        spoilers, spoiled = _related_raters(desk)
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
        ((items, places, first),) = self._run(self._queries.pending)
        self._values["start"] = _END if first is None else first
        _MOVE_CURSOR.run(desk.session, member=member.id, revision=revision, **self._values)
        return items, places

    def held(self, until: float) -> list[int]:
        """The items that still suit the person and are theirs beyond `until`, oldest first."""
        return [item for _, item in sorted(self._run(self._queries.held, until=until))]

    def take(self, held: Sequence[int], count: int) -> list[int]:
        """The first `count` items that have a place for one more person."""
        return [item for (item,) in self._run(self._queries.free, held=[*held], count=count)]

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
        return query.rows(self._desk.session, **self._values, **more)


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
