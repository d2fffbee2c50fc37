"""Replace an item's text, so that every answer stays with the text that it was given on.

Revisions that share a `basis` share their ratings. An answer on any other is kept, as outdated.
"""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, update
from sqlmodel import Session, col, select

from annotate.store.sql.bulk import insert_rows
from annotate.store.tables.studies import (
    Item,
    ItemText,
    Lease,
    PastLease,
    PastText,
    Rater,
    Rating,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.second_looks import look_again
from annotate.studies.tallies import chunks
from annotate.tasks import Content, Task, build_form
from annotate.tasks.dialogue import call_count

_KEPT = {"study_id", "item_id", "rater_id", "sequence", "task_version", "text_revision", "answers"}


class Revision(NamedTuple):
    content: Content | None
    """None to keep the text."""
    keep_ratings: bool
    basis: int | None = None
    """An earlier one, whose ratings then count again."""


def replace_texts(session: Session, study: OpenStudy, revisions: Mapping[int, Revision]) -> None:
    """By item id. The caller retallies them."""
    losing = [item for item, revision in revisions.items() if not revision.keep_ratings]
    look_again(session, study, losing, "set_aside")
    with_text = select(Item, ItemText).where(ItemText.item_id == Item.id)
    for ids in chunks([*revisions]):
        rows = session.exec(with_text.where(col(Item.id).in_(ids))).all()
        past = [(item.id, item.text_revision, item.basis, text.content) for item, text in rows]
        insert_rows(session, PastText, past, "item_id", "revision", "basis", "content")
        _retire_leases(session, {item.id: item.text_revision for item, _ in rows})
        for item, text in rows:
            content, keep_ratings, basis = revisions[item.id]
            item.text_revision += 1
            if content is not None:
                text.content, item.has_text = content, bool(content)
                item.meta = item.meta | measures_of(study.task, content, item.meta)
            if not keep_ratings:
                item.basis = basis or item.text_revision
        _choose_current(session, study, [id_ for id_ in ids if not revisions[id_].keep_ratings])
        forget_skips(session, [item for item, _ in rows])


def measures_of(task: Task, content: Content, metadata: dict[str, Any]) -> dict[str, int]:
    """The metadata that is counted from the text."""
    measures = {"entries": task.by_entry.entry_count(content)} if task.by_entry else {}
    if "response_length" in metadata and isinstance(content.get("response"), str):
        measures["response_length"] = len(content["response"])
    return measures | call_count(task, content)


def asks_the_same(task: Task, before: Content, after: Content) -> bool:
    """An answer on one text fits the other: the same questions, parts and options."""

    old, new = (
        {(slot.question.name, slot.part): slot.options for slot in build_form(task, content).slots}
        for content in (before, after)
    )
    return old.keys() == new.keys() and all(
        task.by_name[name].still_fits(options, new[name, part])
        for (name, part), options in old.items()
    )


def forget_skips(session: Session, items: Sequence[Item], rater_id: int | None = None) -> None:
    """Whoever skipped these items may be given them again. Their flags stay in the inbox."""
    skips = (
        select(Submission)
        .where(col(Submission.current), col(Submission.skipped))
        .where(Rater.id == Submission.rater_id, Rater.kind == "human")
    )
    skips = skips if rater_id is None else skips.where(Rater.id == rater_id)
    for some in chunks([item.id for item in items if item.purpose == "study"]):
        for skip in session.exec(skips.where(col(Submission.item_id).in_(some))).all():
            theirs = update(Submission).filter_by(item_id=skip.item_id, rater_id=skip.rater_id)
            session.exec(theirs.values(current=False, outdated=True))
            if skip.answers:  # They skipped the rest of an item that has ratings of theirs.
                session.add(Submission(**skip.model_dump(include=_KEPT), uid=secrets.token_hex(8)))


def _retire_leases(session: Session, revisions: Mapping[int, int]) -> None:
    """A token names one text for ever, so the new text gets new tokens."""
    for lease in session.exec(select(Lease).where(col(Lease.item_id).in_(revisions))).all():
        owner = lease.model_dump(include={"token", "item_id", "rater_id", "mode"})
        session.add(PastLease(**owner, text_revision=revisions[lease.item_id]))
        lease.token, lease.expires_at = secrets.token_hex(10), 0
        lease.revealed = {}


def _choose_current(session: Session, study: OpenStudy, items: list[int]) -> None:
    """Each rater's latest answer on an item's basis becomes their rating."""
    if not items:
        return
    sharing = select(PastText.item_id, PastText.revision).where(
        col(Item.id).in_(items), PastText.item_id == Item.id, PastText.basis == Item.basis
    )
    counting = set(session.exec(sharing))
    answers = select(Submission).where(col(Submission.item_id).in_(items))
    latest: dict[tuple[int, int], Submission] = {}
    for answer in session.exec(answers.order_by(col(Submission.sequence), col(Submission.id))):
        answer.current = False
        answer.outdated = (answer.item_id, answer.text_revision) not in counting
        if not answer.outdated:
            latest[answer.item_id, answer.rater_id] = answer
    for answer in latest.values():
        answer.current = True
    session.exec(delete(Rating).filter_by(study_id=study.id).where(col(Rating.item_id).in_(items)))
    judges = set(session.exec(select(Rater.id).filter_by(study_id=study.id, kind="judge")))
    rows = [
        (item, rater, *cell)
        for (item, rater), answer in latest.items()
        for cell in answer.answers
        if cell[-1] is not None or rater in judges
    ]
    names = ("item_id", "rater_id", "question", "part", "value")
    insert_rows(session, Rating, rows, *names, study_id=study.id)
