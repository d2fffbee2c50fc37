"""Record what changed in a study, and tell caches when anything has."""

from collections.abc import Mapping

from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.store.sql.bulk import insert_rows, storable
from annotate.store.tables.studies import Event, Item, Study, Submission
from annotate.studies.access import OpenStudy

MAX_REASON_CHARACTERS = 2000
Makeup = tuple[str | None, int, int]


def record(
    session: Session,
    study: OpenStudy,
    action: str,
    text: str,
    rater_id: int | None = None,
    *,
    reason: str = "",
) -> None:
    """Add to the history. Name a person by `rater_id`, never in `text`."""
    session.add(
        Event(
            study_id=study.id,
            person_id=study.actor.person_id,
            rater_id=rater_id,
            action=action,
            text=with_reason(text, reason),
        )
    )
    mark_changed(session, study.id)


def record_items(
    session: Session,
    study: OpenStudy,
    texts: Mapping[tuple[int, str], str],
    reason: str = "",
    rater_id: int | None = None,
) -> None:
    """A line for each item, by its id and key."""
    if not texts:
        return
    rows = [(id_, with_reason(storable(f"{key}: {t}"), reason)) for (id_, key), t in texts.items()]
    same = {"study_id": study.id, "person_id": study.actor.person_id, "rater_id": rater_id}
    insert_rows(session, Event, rows, "item_id", "text", action="item", **same)
    mark_changed(session, study.id)


def with_reason(text: str, reason: str) -> str:
    """`text`, and why, in the words of whoever made the change."""
    reason = check_reason(reason)
    return f"{text.removesuffix('.')}. Reason: {reason}" if reason else text


def check_reason(reason: str) -> str:
    reason = storable(reason).strip()
    if len(reason) > MAX_REASON_CHARACTERS:
        raise UserError(f"A reason can have {MAX_REASON_CHARACTERS:,} characters at most.")
    return reason


def mark_changed(session: Session, study_id: int) -> None:
    """Outdate cached results, and everyone's place in the queue."""
    session.exec(update(Study).where(col(Study.id) == study_id).values(revision=Study.revision + 1))


def makeup_of(session: Session, study_id: int) -> Makeup:
    """It differs after any change to the study other than a submission."""
    secret = select(Study.secret).where(Study.id == study_id)
    events = select(func.count()).where(Event.study_id == study_id)
    # A run's items arrive under one line of the history.
    items = select(func.count()).where(Item.study_id == study_id)
    return session.exec(secret).first(), session.exec(events).one(), session.exec(items).one()


def revision(study: OpenStudy) -> tuple[str, int, int]:
    """A cache key: it differs whenever the study's items, ratings or settings do."""
    with study.read() as session:
        changes = session.exec(select(Study.revision).where(Study.id == study.id)).one()
        # A count, since PostgreSQL can commit a lower id after a higher one.
        submissions = session.exec(select(func.count()).where(Submission.study_id == study.id))
        return f"{study.db.name}#{study.id}#{study.secret[:8]}", changes, submissions.one()
