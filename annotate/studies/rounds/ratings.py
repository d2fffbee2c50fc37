"""Carry ratings into the next round, and leave people what is new."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlmodel import Session, col, select

from annotate.store.sql.bulk import insert_rows
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Lease, Rater, Rating, Submission
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.labelling.remainder import Given, still_to_ask
from annotate.studies.rounds.changes import TaskChange
from annotate.studies.rounds.items import ItemCopy
from annotate.tasks import Form, build_form

KEPT_UID = "kept"
_DETAILS = ("skipped", "rationale", "failure", "raw", "created_at")

Cells = dict[tuple[str, str], tuple[str | None, str | None]]
"""One rater's (value, raw) on one item, by (question, part)."""


@dataclass(frozen=True)
class KeptAnswer:
    item: int
    rater: int
    cells: Cells
    blanks: list[tuple[str, str]]
    """Optional questions that they saw and left empty, and so are not asked again."""
    counts: bool
    unfinished: bool
    """A person's, which lacks something that the new task asks."""
    details: list[Any]


@dataclass
class Kept:
    answers: list[KeptAnswer] = field(default_factory=list)
    lost: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many ratings had each question's label that the new task lacks."""

    @property
    def ratings(self) -> int:
        return sum(len(answer.cells) for answer in self.answers)


def keep_ratings(
    session: Session,
    study: OpenStudy,
    items: Sequence[ItemCopy],
    change: TaskChange,
    questions: Collection[str],
) -> Kept:
    by_id, kept = {item.id: item for item in items}, Kept()
    kinds = dict(session.exec(select(Rater.id, Rater.kind).filter_by(study_id=study.id)).all())
    cells = _read_anew(session, study, by_id, kinds, change, questions, kept.lost)

    @cache
    def form(item: int) -> Form:
        return build_form(change.new, by_id[item].content)

    current = (
        select(Submission.item_id, Submission.rater_id, Submission.counts)
        .add_columns(*(getattr(Submission, name) for name in _DETAILS))
        .where(col(Submission.study_id) == study.id, col(Submission.current))
        .order_by(col(Submission.id))
    )
    for item, rater, counted, *details in session.connection().execute(current).all():
        own, is_person, skipped = cells.get((item, rater), {}), kinds[rater] == "human", details[0]
        if item not in by_id or not (own or (is_person and (skipped or counted))):
            continue
        blanks, counts = [], is_person and not skipped
        if counts and not by_id[item].is_practice:
            optional = (s for s in form(item).slots if not s.question.required)
            seen = ((s.question.name, s.part) for s in optional if s.question.name in questions)
            blanks = [key for key in seen if counted and key not in own]
            given: Given = {key: value for key, (value, _) in own.items()}
            counts = not still_to_ask(form(item), {**given, **dict.fromkeys(blanks)})
        unfinished = is_person and not (skipped or counts)
        kept.answers.append(KeptAnswer(item, rater, own, blanks, counts, unfinished, details))
    return kept


def _read_anew(
    session: Session,
    study: OpenStudy,
    items: Collection[int],
    kinds: dict[int, str],
    change: TaskChange,
    questions: Collection[str],
    lost: Counter[tuple[str, str]],
) -> dict[tuple[int, int], Cells]:
    read = cache(change.read)
    query = (
        select(Rating.item_id, Rating.rater_id, Rating.question, Rating.part)
        .add_columns(col(Rating.value), col(Rating.raw))
        .where(col(Rating.study_id) == study.id, col(Rating.question).in_(questions))
    )
    cells: dict[tuple[int, int], Cells] = defaultdict(dict)
    for item, rater, name, part, value, raw in session.connection().execute(query).all():
        if item not in items:
            continue
        now = None if value is None else read(name, value, judge=kinds[rater] == "judge")
        if now is None and value is not None:
            lost[name, value] += 1
        else:
            cells[item, rater][name, part] = (now, raw if now == value else None)
    for own in cells.values():
        _drop_unasked(change, own)
    return cells


def _drop_unasked(change: TaskChange, cells: Cells) -> None:
    """An answer goes if the new task would not ask for it, after the rater's other answers."""
    for question in change.new.questions:
        if (when := question.when) is None:
            continue
        per = change.new.by_name[when.question].per
        for key in [key for key in cells if key[0] == question.name]:
            parent, _ = cells.get((when.question, key[1] if per else ""), (None, None))
            if parent is not None and parent not in when.values:
                del cells[key]


def copy_ratings(
    session: Session, new: OpenStudy, kept: Kept, items: dict[int, int], raters: dict[int, int]
) -> None:
    """Like imported ones, they are by no signed-in person, and so are nobody's paid work here."""
    submissions = (
        (
            *(items[each.item], raters[each.rater], each.counts, *each.details),
            [[*key, value] for key, (value, _) in each.cells.items()]
            + [[*key, None] for key in each.blanks],
        )
        for each in kept.answers
    )
    same = {"study_id": new.id, "uid": KEPT_UID, "sequence": 0, "task_version": 1}
    names = ("item_id", "rater_id", "counts", *_DETAILS, "answers")
    insert_rows(session, Submission, submissions, *names, **same)
    ratings = (
        (items[each.item], raters[each.rater], *key, *cell)
        for each in kept.answers
        for key, cell in each.cells.items()
    )
    columns = ("item_id", "rater_id", "question", "part", "value", "raw")
    insert_rows(session, Rating, ratings, *columns, study_id=new.id)


def at_work(session: Session, study: OpenStudy) -> set[int]:
    """The raters who come along to the next round, and can be given items there."""
    members = session.exec(
        select(Member)
        .where(Member.study_id == study.id, Member.role != REMOVED, ~col(Member.paused))
        .where(col(Member.crowd_id).is_(None), Rater.id == Member.rater_id, ~col(Rater.excluded))
    )
    return {m.rater_id for m in members if m.qualified is not False or m.role != "annotator"}


def hold_places(
    session: Session, old: OpenStudy, kept: Kept, items: dict[int, int], raters: dict[int, int]
) -> None:
    """Each person is assigned the items that they have to finish, so nobody starts one afresh.

    Whoever saw an item's kept votes as an adjudicator still cannot label it.
    """
    working = at_work(session, old)
    own = [(a.item, a.rater) for a in kept.answers if a.unfinished and a.rater in working]
    answered = {(answer.item, answer.rater) for answer in kept.answers}
    seen = select(Lease.item_id, Lease.rater_id).filter_by(mode="adjudicate")
    adjudicated = session.exec(seen.where(col(Lease.rater_id).in_(raters))).all()
    spoiled = [pair for pair in adjudicated if pair not in answered and pair[0] in items]
    for mode, pairs in (("label", own), ("adjudicate", spoiled)):
        rows = ((secrets.token_hex(10), items[item], raters[rater]) for item, rater in pairs)
        same = {"mode": mode, "expires_at": 0.0, "assigned": mode == "label"}
        insert_rows(session, Lease, rows, "token", "item_id", "rater_id", **same)
