"""Send items to people again: to anyone who has yet to label them, or to a named person."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Item, Lease, Rater, Submission
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.events import record_items
from annotate.studies.items.revisions import Revision, forget_skips, replace_texts
from annotate.studies.labelling.desk import Desk
from annotate.studies.labelling.leases import reserve
from annotate.studies.labelling.queue import Queue
from annotate.studies.origins import forget_origin, note_origin
from annotate.studies.people.members import find_member
from annotate.studies.picking import Changed, find_items, for_people
from annotate.studies.second_looks import look_again
from annotate.studies.tallies import chunks, retally_items
from annotate.wording import counted, listing

MOST_MORE = 1000


def reopen(
    study: OpenStudy, keys: Sequence[str], reason: str = "", *, more: int = 1, afresh: bool = False
) -> Changed:
    """Ask for `more` labels than each item has; 0 takes that back. Skips are forgotten.

    `afresh` sets all its ratings aside instead, so that everyone may be asked again.
    """
    if not 0 <= more <= MOST_MORE:
        raise UserError(f"Ask for 0 to {MOST_MORE:,} more labels.")
    changed = Changed()
    with study.write() as session:
        items = for_people(find_items(session, study, keys), changed)
        if not (more or afresh):
            items = changed.without("not reopened", items, (i.id for i in items if not i.at_least))
        if more and not afresh:
            look_again(session, study, [item.id for item in items], "ask_more")
        for item in items:
            if afresh:
                item.at_least = 0 if item.queued else study.settings.wanted
            else:
                item.at_least = item.answers + more if more else 0
        if afresh:
            replace_texts(session, study, {item.id: Revision(None, False) for item in items})
        if more:
            forget_skips(session, items)
        done = f"Reopened for {counted(more, 'more label')}" if more else "No longer reopened"
        done = "Reopened afresh: its ratings are set aside" if afresh else done
        record_items(session, study, dict.fromkeys(((i.id, i.key) for i in items), done), reason)
        retally_items(session, study, [item.id for item in items])
        if more and (stuck := _without_takers(session, study, items)):
            changed.notes.append(
                f"No annotator is left who has not labelled {listing(stuck, 5)}. Invite another "
                "person, or reopen afresh."
            )
    changed.items = [item.key for item in items]
    return changed


def _without_takers(session: Session, study: OpenStudy, items: Sequence[Item]) -> list[str]:
    answered = select(Submission.id).where(
        Submission.item_id == Item.id,
        Submission.rater_id == Member.rater_id,
        ~col(Submission.outdated),
    )
    takers = (
        select(func.count())
        .where(Member.study_id == study.id, col(Member.role).not_in([REMOVED, "researcher"]))
        .where(Rater.id == Member.rater_id, ~col(Member.paused), ~col(Rater.excluded))
        .where(~answered.correlate(Item, Member).exists())
    )
    query = select(Item.key).where(takers.correlate(Item).scalar_subquery() == 0)
    return [key for some in _ids(items) for key in session.exec(query.where(some))]


def _ids(items: Sequence[Item], column: Any = Item.id) -> list[Any]:
    return [col(column).in_(some) for some in chunks([item.id for item in items])]


def assign(study: OpenStudy, keys: Sequence[str], name: str, reason: str = "") -> Changed:
    """They get these items before any other, and keep a place on each until they answer."""
    changed = Changed()
    with study.write() as session:
        desk = _desk_of(session, study, name)
        items = for_people(find_items(session, study, keys), changed)
        theirs = select(Lease.item_id).filter_by(rater_id=desk.rater.id, assigned=True)
        items = changed.without("already assigned to them", items, session.exec(theirs))
        labelled = select(Submission.item_id).filter_by(
            rater_id=desk.rater.id, current=True, counts=True
        )
        items = changed.without("already labelled by them", items, session.exec(labelled))
        forget_skips(session, items, desk.rater.id)
        suitable = Queue(desk).may_see([item.id for item in items])
        items = changed.without(
            "in a domain that they opted out of, or seen by them with its answers",
            items,
            {item.id for item in items}.difference(suitable),
        )
        ids = [item.id for item in items]
        note_origin(session, ids, "assigned")
        look_again(session, study, ids, "ask_more")
        reserve(desk, ids)
        entries = dict.fromkeys(((i.id, i.key) for i in items), "Assigned")
        record_items(session, study, entries, reason, desk.rater.id)
    changed.items = [item.key for item in items]
    return changed


def _desk_of(session: Session, study: OpenStudy, name: str) -> Desk:
    member = find_member(session, study, name)
    rater = session.get_one(Rater, member.rater_id)
    obstacles = {
        "was removed from the study": member.role == REMOVED,
        "is paused": member.paused,
        "is excluded": rater.excluded,
        "did not qualify": member.qualified is False and member.role == "annotator",
    }
    if obstacle := next((text for text, holds in obstacles.items() if holds), None):
        raise UserError(f"{name!r} {obstacle}, and so is given no items. Choose someone else.")
    return Desk(session, study, "label", member, rater, time.time())


def unassign(study: OpenStudy, keys: Sequence[str], reason: str = "") -> Changed:
    changed = Changed()
    with study.write() as session:
        items = find_items(session, study, keys)
        ended = end_assignments(session, items)
        items = changed.without("not assigned", items, {item.id for item in items} - ended)
        entries = dict.fromkeys(((i.id, i.key) for i in items), "No longer assigned")
        record_items(session, study, entries, reason)
    changed.items = [item.key for item in items]
    return changed


def end_assignments(session: Session, items: Sequence[Item]) -> set[int]:
    """The ids of those that were assigned to anyone."""
    ending = update(Lease).filter_by(assigned=True).values(assigned=False)
    forget_origin(session, [item.id for item in items], "assigned")
    return {
        item_id
        for some in _ids(items, Lease.item_id)
        for (item_id,) in session.exec(ending.where(some).returning(col(Lease.item_id)))
    }
