"""Keep each item's answers, wanted, open and disputed in step with its submissions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, update
from sqlmodel import Session, col, select

from annotate.stats.votes import settle
from annotate.store.bulk import fetch_rows
from annotate.store.tables import Item, Rater, Rating, Study, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.history import mark_changed
from annotate.studies.settings import Settings
from annotate.tasks import Question, Task

Key = tuple[str, str]
"""A question's name, and a part."""


class Votes:
    """What people and sources of gold have said about one item."""

    def __init__(self) -> None:
        self.people: dict[Key, list[str]] = defaultdict(list)
        self.gold: dict[Key, str] = {}

    def settled(self, task: Task, key: Key) -> str | None:
        if key in self.gold:
            return self.gold[key]
        votes = self.people.get(key)
        return settle(task.by_name[key[0]], votes) if votes else None

    def disputes(self, task: Task, settings: Settings) -> list[Key]:
        """The questions that need an adjudicator."""
        return [
            key
            for key, votes in self.people.items()
            if len(set(votes)) > 1
            and key not in self.gold
            and _needs_deciding(question := task.by_name[key[0]], votes, settings)
            and self._may_apply(task, question, key[1])
        ]

    def _may_apply(self, task: Task, question: Question, part: str) -> bool:
        if question.when is None:
            return True
        parent = task.by_name[question.when.question]
        value = self.settled(task, (parent.name, part if parent.per else ""))
        return value is None or value in question.when.values


def _needs_deciding(question: Question, votes: list[str], settings: Settings) -> bool:
    if question.type == "text":
        return question.prefill  # only one rewrite can replace the original
    return settings.disputes == "disagreements" or settle(question, votes) is None


def load_votes(session: Session, study_id: int, item_id: int | None = None) -> dict[int, Votes]:
    """By item id, for one item or for the whole study."""
    rows = fetch_rows(
        session,
        select(Rating.item_id, Rating.question, Rating.part, Rating.value)
        .add_columns(col(Rater.kind))
        .join(Rater, col(Rater.id) == Rating.rater_id)
        .where(col(Rating.study_id) == study_id, col(Rater.kind) != "judge", ~col(Rater.excluded))
        .where(*_only(Rating.item_id, item_id)),
    )
    votes: dict[int, Votes] = defaultdict(Votes)
    for item, question, part, value, kind in rows:
        if kind == "gold":
            votes[item].gold[question, part] = value
        else:
            votes[item].people[question, part].append(value)
    return votes


def retally_item(session: Session, study: OpenStudy, item: Item) -> None:
    """After one submission. The caller holds the item's lock."""
    was_open = item.open
    answers = _answer_counts(session, study.id, item.id).get(item.id, 0)
    votes = load_votes(session, study.id, item.id).get(item.id)
    settings = _current_settings(session, study.id)
    queued = item.has_text and item.queued
    state = _state(study.task, settings, queued, item.purpose, answers, votes)
    item.answers, item.wanted, item.open, item.disputed = state
    if item.open and not was_open:
        mark_changed(session, study.id)


def retally_study(session: Session, study: OpenStudy) -> None:
    """After a change to many items, to the settings, or to who is excluded."""
    session.flush()
    settings = _current_settings(session, study.id)
    columns = (Item.purpose, Item.has_text, Item.queued, Item.answers, Item.wanted, Item.open)
    # Locked before counting, so that no save slips in between the count and the update.
    items = fetch_rows(
        session,
        select(Item.id)
        .add_columns(*(col(column) for column in columns), col(Item.disputed))
        .where(col(Item.study_id) == study.id)
        .with_for_update(key_share=True),
    )
    counts, votes = _answer_counts(session, study.id), load_votes(session, study.id)
    changed: dict[tuple[int, int, bool, bool], list[int]] = defaultdict(list)
    for item, purpose, has_text, queued, *old in items:
        answers = counts.get(item, 0)
        new = _state(study.task, settings, has_text and queued, purpose, answers, votes.get(item))
        if new != tuple(old):
            changed[new].append(item)
    for (answers, wanted, is_open, disputed), ids in changed.items():
        for some in chunks(ids):
            session.exec(
                update(Item)
                .where(col(Item.id).in_(some))
                .values(answers=answers, wanted=wanted, open=is_open, disputed=disputed)
                .execution_options(synchronize_session=False)
            )
    mark_changed(session, study.id)


def lock_items(session: Session, study: OpenStudy) -> None:
    """Hold off saves until the transaction ends. Call it before changing the study's own row."""
    ids = select(Item.id).where(Item.study_id == study.id).with_for_update(key_share=True)
    fetch_rows(session, ids)


def chunks(ids: Sequence[Any], size: int = 5000) -> Iterable[Sequence[Any]]:
    """Pieces short enough for an `IN` list."""
    return (ids[start : start + size] for start in range(0, len(ids), size))


def _state(
    task: Task, settings: Settings, queued: bool, purpose: str, answers: int, votes: Votes | None
) -> tuple[int, int, bool, bool]:
    if purpose != "study":
        return answers, 0, False, False
    in_dispute = bool(votes and votes.disputes(task, settings))
    extra = settings.extra_rater and in_dispute and answers >= settings.wanted
    wanted = settings.wanted + extra if queued else 0
    return answers, wanted, answers < wanted, in_dispute and answers >= wanted


def _current_settings(session: Session, study_id: int) -> Settings:
    """Read afresh: they may have changed while the caller waited for its lock."""
    stored = session.exec(select(Study.settings).where(Study.id == study_id)).one()
    return Settings.model_validate(stored)


def _answer_counts(session: Session, study_id: int, item_id: int | None = None) -> dict[int, int]:
    return dict(
        fetch_rows(
            session,
            select(Submission.item_id, func.count())
            .join(Rater, col(Rater.id) == Submission.rater_id)
            .where(col(Submission.current), col(Submission.counts), ~col(Rater.excluded))
            .where(*(_only(Submission.item_id, item_id) or [col(Submission.study_id) == study_id]))
            .group_by(col(Submission.item_id)),
        )
    )


def _only(column: int, item_id: int | None) -> list[ColumnElement[bool]]:
    return [] if item_id is None else [col(column) == item_id]
