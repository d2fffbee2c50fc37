"""Read a study's history: its events, and the submissions that changed a rating or gold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import false, func, literal, or_, tuple_, union_all
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from annotate.stats.dataset import ADJUDICATION
from annotate.store.tables.people import Member, Person
from annotate.store.tables.review import Decision
from annotate.store.tables.studies import Event, Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.events import with_reason
from annotate.studies.people.members import find_rater
from annotate.tasks import Task

PAGE_SIZE = 50
FIRST, CHANGED, GOLD, OTHER = "First answers", "Changed ratings", "Gold", "Data"
_ACTIONS = {
    "Items": ("item",),
    "Review": ("review",),
    "People": ("role", "access", "erasure", "consent", "crowd"),
    "Quality": ("pause", "exclusion", "qualification", "practice"),
    "Settings": ("settings", "guidelines", "study"),
}
_KIND_OF = {action: kind for kind, actions in _ACTIONS.items() for action in actions}
USUAL_KINDS = (CHANGED, GOLD, *_ACTIONS, OTHER)
KINDS = (*USUAL_KINDS, FIRST)


@dataclass(frozen=True)
class ChangeFilter:
    kinds: Sequence[str] = USUAL_KINDS
    rater: str | None = None
    """Made by them, or about them."""
    item: str = ""


@dataclass(frozen=True)
class Change:
    at: float
    kind: str
    by: str
    about: str
    """A rater's name, or an item's key."""
    text: str
    guidelines: int | None = None


def count_changes(study: OpenStudy, wanted: ChangeFilter) -> int:
    with study.read() as session:
        matching = _matching(session, study, wanted)
        return session.exec(select(func.count()).select_from(matching)).one()


def list_changes(study: OpenStudy, wanted: ChangeFilter, page: int = 0) -> list[Change]:
    """Newest first."""
    with study.read() as session:
        found = _matching(session, study, wanted).c
        rows = session.exec(
            select(found.is_event, found.id)
            .order_by(found.created_at.desc(), found.is_event, found.id.desc())
            .offset(page * PAGE_SIZE)
            .limit(PAGE_SIZE)
        ).all()
        people = names_by_person(session, study)
        return [
            _event(session, session.get_one(Event, id), people)
            if is_event
            else _submission(session, study.task, session.get_one(Submission, id), people)
            for is_event, id in rows
        ]


def names_by_person(session: Session, study: OpenStudy) -> dict[int | None, str]:
    """What each person is called in this study: once erased, their pseudonym."""
    owners = select(Person.id, Person.name).where(col(Person.owner))
    members = select(Member.person_id, Rater.name).where(
        Member.study_id == study.id, Rater.id == Member.rater_id
    )
    return dict([*session.exec(owners), *session.exec(members)])


def describe_answers(task: Task, values: dict[tuple[str, str], str]) -> str:
    return "; ".join(
        f"{question_title(*key)}: {task.by_name[key[0]].describe(value)}"
        for key, value in values.items()
    )


def question_title(question: str, part: str) -> str:
    return f"{question} {part and f'({part})'}".strip().replace("_", " ").capitalize()


def _matching(session: Session, study: OpenStudy, wanted: ChangeFilter) -> Any:
    events = select(literal(1).label("is_event"), Event.id, Event.created_at).where(
        Event.study_id == study.id, _event_kinds(wanted.kinds)
    )
    submissions = select(literal(0), Submission.id, Submission.created_at).where(
        Submission.study_id == study.id, _submission_kinds(study, wanted.kinds)
    )
    if wanted.rater:
        rater = find_rater(session, study, wanted.rater)
        person = select(Member.person_id).where(Member.rater_id == rater.id)
        events = events.where((col(Event.rater_id) == rater.id) | col(Event.person_id).in_(person))
        submissions = submissions.where(
            (col(Submission.rater_id) == rater.id) | col(Submission.person_id).in_(person)
        )
    if wanted.item:
        item = select(Item.id).where(Item.study_id == study.id, Item.key == wanted.item)
        submissions = submissions.where(col(Submission.item_id).in_(item))
        about = col(Event.text).startswith(f"{wanted.item}: ", autoescape=True)
        about &= col(Event.action) == "practice"
        events = events.where(about | col(Event.item_id).in_(item))
    return union_all(events, submissions).subquery()


def _event_kinds(kinds: Sequence[str]) -> Any:
    chosen = col(Event.action).in_([action for action, kind in _KIND_OF.items() if kind in kinds])
    return chosen | col(Event.action).not_in(_KIND_OF) if OTHER in kinds else chosen


def _submission_kinds(study: OpenStudy, kinds: Sequence[str]) -> Any:
    def by(kind: str) -> Any:
        raters = select(Rater.id).where(Rater.study_id == study.id, Rater.kind == kind)
        return col(Submission.rater_id).in_(raters)

    other = aliased(Submission)
    replaces = (
        select(other.id)
        .where(other.item_id == Submission.item_id, other.rater_id == Submission.rater_id)
        .where(_order(other) < _order(Submission))
        .exists()
    )
    decided = select(Decision.kind).where(Decision.submission_id == Submission.id).exists()
    conditions = {
        FIRST: by("human") & ~replaces,
        CHANGED: ~by("gold") & replaces,
        GOLD: by("gold") & (replaces | col(Submission.person_id).is_not(None) | decided),
    }
    return or_(false(), *(conditions[kind] for kind in conditions if kind in kinds))


def _order(submission: Any) -> Any:
    return tuple_(submission.sequence, submission.id)


def _event(session: Session, event: Event, people: dict[int | None, str]) -> Change:
    about = session.get_one(Rater, event.rater_id).name if event.rater_id else ""
    by, text = people.get(event.person_id, "(command)"), event.text
    if event.item_id and not about:
        about = session.get_one(Item, event.item_id).key
        text = text.removeprefix(f"{about}: ")
    return Change(event.created_at, _KIND_OF.get(event.action, OTHER), by, about, text)


def _submission(
    session: Session, task: Task, submission: Submission, people: dict[int | None, str]
) -> Change:
    rater = session.get_one(Rater, submission.rater_id)
    before = session.exec(
        select(Submission)
        .filter_by(item_id=submission.item_id, rater_id=rater.id)
        .where(_order(Submission) < tuple_(literal(submission.sequence), literal(submission.id)))
        .order_by(col(Submission.sequence).desc(), col(Submission.id).desc())
    ).first()
    text = _difference(task, before, submission, rater.name == ADJUDICATION)
    decision = session.get(Decision, submission.id)
    if decision and decision.kind != "card":
        text = with_reason(f"{'Undone. ' * (decision.kind == 'undo')}{text}", submission.rationale)
    return Change(
        at=submission.created_at,
        kind=GOLD if rater.kind == "gold" else CHANGED if before else FIRST,
        by=people.get(submission.person_id, "(command)" if decision else rater.name),
        about=session.get_one(Item, submission.item_id).key,
        text=text,
        guidelines=submission.task_version,
    )


def _difference(task: Task, before: Submission | None, after: Submission, of_gold: bool) -> str:
    old, new = _described(task, before, of_gold), _described(task, after, of_gold)
    nothing = "no decision" if of_gold else "no answer"

    parts = ["Skipped"] if after.skipped else []
    parts += [
        f"{question_title(*key)}: {f'{old[key]} → ' if key in old else ''}{new.get(key, nothing)}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if after.flagged != bool(before and before.flagged):
        parts.append("Flagged" if after.flagged else "Flag taken back")
    if of_gold and after.note:
        parts.append(f"Note: {after.note}")
    elif not of_gold and after.note != (before.note if before else ""):
        parts.append("Note changed" if before and before.note else "Note added")
    return "; ".join(parts) or ("No valid answer" if not new else "Saved again, unchanged")


def _described(
    task: Task, submission: Submission | None, of_gold: bool
) -> dict[tuple[str, str], str]:
    return {
        (name, part): "sent to adjudication"
        if value is None
        else task.by_name[name].describe(value)
        for name, part, value in (submission.answers if submission else [])
        if value is not None or of_gold
    }
