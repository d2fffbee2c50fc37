"""A study's items in full, with all that was said about them. For researchers only."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, cast, func, or_
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_STUDY_ITEM,
    Event,
    Item,
    ItemText,
    Lease,
    Rater,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.tallies import catch_up, chunks
from annotate.tasks import Content

STATES: tuple[str, ...] = (
    "Unlabelled",
    "Partly labelled",
    "Fully labelled",
    "Disputed",
    "Flagged",
    "Practice",
    "Assigned",
    "Edited",
    "Withdrawn",
)


@dataclass(frozen=True)
class StoredItem:
    id: int
    key: str
    source_id: str
    model: str
    cluster: str
    purpose: str
    probability: float | None
    answers: int
    wanted: int
    disputed: bool
    metadata: dict[str, Any]
    content: Content
    hidden: dict[str, Any]
    withdrawn: bool = False
    text_revision: int = 1


@dataclass(frozen=True)
class ItemStanding:
    """How many of some items each action applies to."""

    in_use: int
    withdrawn: int
    for_people: int
    """Study items that have text, and so can be handed out."""
    reopened: int
    assigned: int
    assigned_to: list[str]
    """The names of those to whom any of them is assigned."""


@dataclass(frozen=True)
class RaterAnswer:
    """One rater's submission for an item, as a researcher reads it."""

    rater: str
    kind: str
    excluded: bool
    at: float
    values: dict[tuple[str, str], str | None]
    """By question and part. None is a judge's invalid answer, or one sent to adjudication."""
    remarks: list[str]
    """The note, the rationale and the raw reply, where it has them."""
    skipped: bool
    flagged: bool
    failure: str
    current: bool
    outdated: bool
    text_revision: int


@dataclass(frozen=True)
class ItemFilter:
    text: str = ""
    """Found in the key or the content, in any case."""
    state: str | None = None
    """One of STATES."""
    model: str | None = None
    domain: str | None = None
    withdrawn: bool = True
    """False leaves withdrawn items out."""


def iter_items(
    study: OpenStudy, keys: Sequence[str] | None = None, *, withdrawn: bool = False
) -> Iterator[StoredItem]:
    """Yield the items with these `keys`. Without keys, yield all in the order of import.

    `withdrawn` says whether "all" includes the withdrawn ones.
    """
    columns = (
        *(Item.key, Item.source_id, Item.model, Item.cluster, Item.purpose, Item.probability),
        *(Item.answers, Item.wanted, Item.disputed, Item.meta, ItemText.content, ItemText.hidden),
        *(Item.withdrawn, Item.text_revision),
    )
    query = (
        select(Item.id)
        .add_columns(*map(col, columns))
        .join(ItemText, col(ItemText.item_id) == Item.id)
        .where(col(Item.study_id) == study.id)
        .execution_options(yield_per=2000)
    )
    queries = (
        [(query if withdrawn else query.where(IS_IN_USE)).order_by(col(Item.id))]
        if keys is None
        else [query.where(col(Item.key).in_(some)) for some in chunks(keys)]
    )
    with study.read() as session:
        for one in queries:
            yield from (StoredItem(*row) for row in session.connection().execute(one))


def get_item(study: OpenStudy, key: str) -> StoredItem:
    found = list(iter_items(study, [key]))
    if not found:
        raise UserError(f"The study {study.name!r} has no item {key!r}.")
    return found[0]


def find_keys(study: OpenStudy, wanted: ItemFilter) -> list[str]:
    catch_up(study)
    query = select(Item.key).where(Item.study_id == study.id).order_by(col(Item.id))
    if not wanted.withdrawn:
        query = query.where(IS_IN_USE)
    if wanted.model is not None:
        query = query.where(Item.model == wanted.model)
    if wanted.domain is not None:
        query = query.where(Item.domain == wanted.domain)
    if wanted.state:
        query = query.where(_in_state(study, wanted.state))
    if wanted.text:
        query = query.join(ItemText, col(ItemText.item_id) == Item.id).where(_mentions(wanted.text))
    with study.read() as session:
        return list(session.exec(query))


def filter_choices(study: OpenStudy) -> tuple[list[str], list[str]]:
    """The models and the harm domains that the study has."""
    with study.read() as session:
        pairs = session.exec(
            select(Item.model, Item.domain).filter_by(study_id=study.id).distinct()
        )
        found = pairs.all()
    return sorted({m for m, _ in found if m}), sorted({d for _, d in found if d})


def submissions_of(study: OpenStudy, item_id: int) -> list[tuple[Rater, Submission]]:
    """Every answer to an item, replaced ones included, oldest first."""
    with study.read() as session:
        found = session.exec(
            select(Rater, Submission)
            .where(Submission.item_id == item_id, Submission.rater_id == Rater.id)
            .where(Rater.study_id == study.id)
            .order_by(col(Submission.id))
        )
        return list(found)


def answers_to(study: OpenStudy, item_id: int) -> list[RaterAnswer]:
    """List an item's submissions as plain records, oldest first."""
    return [
        RaterAnswer(
            rater=rater.name,
            kind=rater.kind,
            excluded=rater.excluded,
            at=one.created_at,
            values={(question, part): value for question, part, value in one.answers},
            remarks=[text for text in (one.note, one.rationale, one.raw) if text],
            skipped=one.skipped,
            flagged=one.flagged,
            failure=one.failure,
            current=one.current,
            outdated=one.outdated,
            text_revision=one.text_revision,
        )
        for rater, one in submissions_of(study, item_id)
    ]


def standing_of(study: OpenStudy, keys: Sequence[str]) -> ItemStanding:
    flags = select(Item.withdrawn, IS_STUDY_ITEM & col(Item.has_text), Item.at_least > Item.answers)
    names = select(Lease.item_id, Rater.name).where(
        Lease.item_id == Item.id, col(Lease.assigned), Rater.id == Lease.rater_id
    )
    rows: list[Any] = []
    assigned: set[tuple[int, str]] = set()
    with study.read() as session:
        for some in chunks(keys):
            these = (col(Item.study_id) == study.id, col(Item.key).in_(some))
            rows += session.exec(flags.where(*these))
            assigned.update(session.exec(names.where(*these)))
    withdrawn, for_people, reopened = (sum(row[at] for row in rows) for at in range(3))
    items, people = {item for item, _ in assigned}, sorted({name for _, name in assigned})
    return ItemStanding(len(rows) - withdrawn, withdrawn, for_people, reopened, len(items), people)


def why_withdrawn(study: OpenStudy, item: StoredItem) -> str:
    """Return the history's line about the item's withdrawal, which has the reason."""
    lines = select(Event.text).filter_by(study_id=study.id, item_id=item.id)
    lines = lines.where(col(Event.text).startswith(f"{item.key}: Withdrawn", autoescape=True))
    with study.read() as session:
        line = session.exec(lines.order_by(col(Event.id).desc()).limit(1)).first()
    return (line or "Withdrawn").removeprefix(f"{item.key}: ")


def _in_state(study: OpenStudy, state: str) -> Any:
    flagged = select(Submission.item_id).where(
        Submission.study_id == study.id, col(Submission.flagged), col(Submission.current)
    )
    conditions = (
        col(Item.answers) == 0,
        (col(Item.answers) > 0) & col(Item.open),
        (col(Item.answers) > 0) & ~col(Item.open),
        col(Item.disputed),
        col(Item.id).in_(flagged),
        col(Item.purpose) != "study",
        col(Item.id).in_(select(Lease.item_id).where(col(Lease.assigned))),
        col(Item.text_revision) > 1,
    )
    return ~IS_IN_USE if state == "Withdrawn" else IS_IN_USE & conditions[STATES.index(state)]


def _mentions(text: str) -> Any:
    # Content is stored as escaped JSON, which the database can only fold in ASCII.
    spellings = {json.dumps(s)[1:-1].lower() for s in (text, text.lower(), text.capitalize())}
    content = func.lower(cast(ItemText.content, Text))
    return or_(
        col(Item.key).icontains(text, autoescape=True),
        *(content.contains(spelling, autoescape=True) for spelling in spellings),
    )
