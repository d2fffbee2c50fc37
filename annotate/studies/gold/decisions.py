"""The record of decisions on an item's gold, and which of them stand.

Adjudicators and researchers write as one rater, whose current submission holds all that stands. It
is worked out from the record, so that one decision can be undone, and one person's can be left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlmodel import Session, col, select

from annotate.stats.dataset import ADJUDICATION
from annotate.stats.gold.rule import Key
from annotate.store.sql.bulk import storable
from annotate.store.tables.people import Member
from annotate.store.tables.review import Decision
from annotate.store.tables.studies import Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.second_looks import change_team, look_again
from annotate.studies.submissions import Submitted, ensure_rater, submit

Kind = Literal["card", "researcher", "undo", "restated"]
Decided = dict[Key, str | None]
"""None is a question that waits for an adjudicator."""


@dataclass(frozen=True)
class DecisionEntry:
    submission: Submission
    kind: str
    decided: Decided
    dropped: frozenset[Key]
    counts: bool
    """It is not undone, and is not from an adjudicator who is excluded."""

    @property
    def stands(self) -> bool:
        return self.counts and bool(self.decided or self.dropped)


def read_record(session: Session, study: OpenStudy, item_id: int) -> list[DecisionEntry]:
    """Oldest first."""
    excluded = _excluded_people(session, study)
    rows = session.exec(
        select(Submission, Decision)
        .join(Rater, col(Rater.id) == Submission.rater_id)
        .outerjoin(Decision, col(Decision.submission_id) == Submission.id)
        .where(Submission.item_id == item_id, Rater.study_id == study.id)
        .where(Rater.name == ADJUDICATION, ~col(Submission.outdated))
        .order_by(col(Submission.sequence), col(Submission.id))
        .execution_options(populate_existing=True)
    )
    record: list[DecisionEntry] = []
    before: Decided = {}
    for submission, row in rows:
        held, dropped = _by_key(submission.answers), frozenset[Key]()
        if row is None:
            decided = {key: value for key, value in held.items() if before.get(key, "") != value}
            dropped = frozenset(before.keys() - held.keys())
        else:
            decided = _by_key(row.answers)
        kind = row.kind if row else "card"
        left_out = kind == "card" and submission.person_id in excluded
        counts = not (left_out or (row and row.undone))
        record.append(DecisionEntry(submission, kind, decided, dropped, counts))
        before = held
    return record


def standing(record: list[DecisionEntry]) -> Decided:
    decided: Decided = {}
    for entry in record:
        if entry.counts:
            decided = {k: v for k, v in decided.items() if k not in entry.dropped} | entry.decided
    return decided


def add_decision(
    session: Session,
    study: OpenStudy,
    item_id: int,
    kind: Kind,
    decided: Mapping[Key, str | None],
    **details: Any,
) -> Submitted | None:
    """`details` are as for `submit`. The caller holds the item's lock, and retallies it."""
    author = ensure_rater(session, study.id, ADJUDICATION, "gold")
    own = {key: value and storable(value) for key, value in decided.items()}
    left_out = kind == "card" and details.get("person_id") in _excluded_people(session, study)
    earlier = {} if details.get("outdated") else standing(read_record(session, study, item_id))
    values = earlier | ({} if left_out else own)
    if any(earlier.get(key, "") is None for key in own):
        details["sequence"] = None  # It was waited for, whatever its browser's clock says.
    saved = submit(session, study, item_id, author, values, **details)
    if saved is None:
        return None
    answers = [[*key, value] for key, value in own.items()]
    session.add(Decision(submission_id=saved.id, study_id=study.id, kind=kind, answers=answers))
    if not saved.current:  # It came late, but may settle what no later decision touched.
        _restate(session, study, item_id, "A decision arrived late")
    return saved


def undo_latest(
    session: Session, study: OpenStudy, item_id: int, reason: str
) -> DecisionEntry | None:
    """Take back the latest decision that stands, and return it."""
    entry = next((e for e in reversed(read_record(session, study, item_id)) if e.stands), None)
    if entry is not None:
        answers = [[*key, value] for key, value in entry.decided.items()]
        row = session.get(Decision, entry.submission.id) or Decision(
            submission_id=entry.submission.id, study_id=study.id, kind="card", answers=answers
        )
        row.undone = True
        session.add(row)
        who = study.actor.person_id
        add_decision(session, study, item_id, "undo", {}, person_id=who, rationale=reason)
    return entry


def follow_exclusion(session: Session, study: OpenStudy, rater: Rater) -> int:
    """After `rater` is excluded or included again. Returns how many items' decisions changed."""
    theirs = select(Submission.item_id).where(
        Member.rater_id == rater.id,
        Submission.person_id == Member.person_id,
        Submission.rater_id == ensure_rater(session, study.id, ADJUDICATION, "gold").id,
    )
    why = f"Its adjudicator was {'excluded' if rater.excluded else 'included again'}"
    items = session.exec(theirs.distinct()).all()
    change_team(session, study, rater)
    look_again(session, study, items, "restate")
    return sum(_restate(session, study, item, why, study.actor.person_id) for item in items)


def _restate(
    session: Session, study: OpenStudy, item_id: int, why: str, person_id: int | None = None
) -> bool:
    record = read_record(session, study, item_id)
    current = next((entry.submission for entry in record if entry.submission.current), None)
    if current is None or standing(record) == _by_key(current.answers):
        return False
    add_decision(session, study, item_id, "restated", {}, person_id=person_id, rationale=why)
    return True


def _excluded_people(session: Session, study: OpenStudy) -> set[int]:
    query = select(Member.person_id).where(Member.study_id == study.id, Rater.id == Member.rater_id)
    return set(session.exec(query.where(col(Rater.excluded))))


def _by_key(answers: list[list[Any]]) -> Decided:
    return {(question, part): value for question, part, value in answers}
