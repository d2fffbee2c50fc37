"""Researchers' tags and comments on disagreements."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.stats.review import Place
from annotate.store.sql.bulk import storable
from annotate.store.tables.review import Remark
from annotate.store.tables.studies import Event, Item
from annotate.studies.access import OpenStudy
from annotate.studies.gold.correcting import item_gold
from annotate.studies.history import question_title
from annotate.tasks.options import MAX_TEXT_CHARACTERS

CAUSES = {
    "slip": "Annotator's slip",
    "guidelines": "Guidelines unclear",
    "ambiguous": "Item is ambiguous",
    "broken": "Item is broken",
    "judge": "Judge is wrong",
    "gold": "Gold was wrong",
}
"""Offered to every study. Any other short text is a cause too."""
MAX_CAUSE_CHARACTERS = 40
_COMMENTED = "commented"


@dataclass
class Remarks:
    cause: str = ""
    comments: dict[int | None, str] = field(default_factory=dict)
    """By person. The command line's is under None."""


def cause_title(cause: str) -> str:
    return CAUSES.get(cause, cause)


def cause_named(text: str) -> str:
    """One of CAUSES, by its name or its title, or a cause of the researcher's own."""
    text = " ".join(storable(text).split())
    if len(text) > MAX_CAUSE_CHARACTERS:
        raise UserError(
            f"A cause has {MAX_CAUSE_CHARACTERS} characters at most. Say more in a comment."
        )
    known = {word.lower(): name for name, title in CAUSES.items() for word in (name, title)}
    return known.get(text.lower(), text.lower())


def list_remarks(study: OpenStudy) -> dict[Place, Remarks]:
    """Those that stand."""
    with study.read() as session:
        return read_remarks(session, study)


def read_remarks(
    session: Session, study: OpenStudy, item_id: int | None = None
) -> dict[Place, Remarks]:
    query = select(Item.key, Remark).where(Remark.study_id == study.id, Item.id == Remark.item_id)
    query = query if item_id is None else query.where(Item.id == item_id)
    found: dict[Place, Remarks] = defaultdict(Remarks)
    for key, row in session.exec(query.order_by(col(Remark.id))):
        remarks = found[key, row.question, row.part]
        if row.cause is not None:
            remarks.cause = row.cause
        if row.comment is not None:
            remarks.comments.pop(row.person_id, None)
            remarks.comments |= {row.person_id: row.comment} if row.comment else {}
    return {place: each for place, each in found.items() if each.cause or each.comments}


def add_remark(
    study: OpenStudy, place: Place, cause: str | None = None, comment: str | None = None
) -> Remarks:
    """None leaves the tag or the person's own comment as it is, and "" clears it."""
    key, question, part = place
    gold, who = item_gold(study, key), study.actor.person_id
    gold.slot((question, part))
    cause = cause and cause_named(cause)
    comment = comment and storable(comment).strip()
    if len(comment or "") > MAX_TEXT_CHARACTERS:
        raise UserError(f"A comment holds {MAX_TEXT_CHARACTERS:,} characters at most.")
    with study.write() as session:
        old = read_remarks(session, study, gold.item.id).get(place, Remarks())
        cause = None if cause == old.cause else cause
        comment = None if comment == old.comments.get(who, "") else comment
        changes = []
        if cause is not None:
            changes.append(f"tagged “{cause_title(cause)}”" if cause else "tag removed")
        if comment is not None:
            changes.append(f"{_COMMENTED} “{comment}”" if comment else "comment removed")
        if changes:
            about: dict[str, Any] = {
                "study_id": study.id,
                "item_id": gold.item.id,
                "person_id": who,
            }
            session.add(Remark(**about, question=question, part=part, cause=cause, comment=comment))
            # No figure depends on a remark, so it outdates no cached result as `record` would.
            text = f"{key}: {question_title(question, part)}: {', '.join(changes)}"
            session.add(Event(**about, action="review", text=text))
        return read_remarks(session, study, gold.item.id).get(place, Remarks())
