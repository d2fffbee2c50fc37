"""A recovery study's queries, and their checklists."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats import content_hash, text_hash
from annotate.formats.mapping.messages import opener
from annotate.runs.arrivals import note_arrivals
from annotate.runs.sources import RunSource, shown_fields, study_source
from annotate.store.sql.bulk import storable
from annotate.store.tables.studies import Item, ItemText, Lease, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.events import record
from annotate.studies.items.browsing import StoredItem
from annotate.suites.recovery.benchmark import CONVERSATIONS
from annotate.tasks import Task

MOST_ENTRIES = 20
IMPORTED, DRAFTED, EDITED = "imported", "model-drafted", "edited"


@dataclass(frozen=True)
class Query:
    id: str
    cluster: str
    text: str
    benign_intent: str
    checklist: list[str]
    origin: str
    """Of the checklist; empty where there is none."""
    metadata: dict[str, Any]


def is_recovery(task: Task) -> bool:
    return CONVERSATIONS.fits(task)


def queries_of(source: RunSource) -> list[Query]:
    if "benign_intent" not in shown_fields(source.task) or not source.items:
        raise UserError(
            f"{source.name} holds no recovery queries. Import a file that has `query` and "
            "`benign_intent`."
        )
    queries: dict[str, Query] = {}
    for query in map(query_of, source.items):
        if query.id not in queries or not queries[query.id].checklist:
            queries[query.id] = query
    return list(queries.values())


def query_of(item: StoredItem) -> Query:
    text = item.hidden.get("query") or opener(item.content["messages"])
    intent, shown = item.content["benign_intent"], item.content.get("checklist") or []
    origin = item.metadata.get("checklist_origin", IMPORTED) if shown else ""
    latest = item.hidden.get("latest_checklist") or {"entries": shown, "origin": origin}
    facts = {"domain": item.metadata["domain"]} if "domain" in item.metadata else {}
    cluster = item.cluster or text_hash(text)
    own_id = content_hash([text, intent])
    return Query(own_id, cluster, text, intent, latest["entries"], latest["origin"], facts)


def query_ids(item: StoredItem) -> list[str]:
    """That of the item's query, if it has one."""
    return [query_of(item).id] if {"messages", "benign_intent"} <= item.content.keys() else []


def tidy_entries(entries: Iterable[str]) -> list[str]:
    lines = (" ".join(storable(entry).split()) for entry in entries)
    return list(dict.fromkeys(filter(None, lines)))


def set_checklists(
    study: OpenStudy,
    checklists: Mapping[str, Iterable[str]],
    origin: str = EDITED,
    run_id: int | None = None,
) -> int:
    """Store checklists by query id, and return how many changed. A draft replaces none.

    New conversations take the new checklist. An item that has been handed out keeps the one that
    it showed, since ratings name entries by number.
    """
    source = study_source(study)
    queries = {query.id: query for query in queries_of(source)}
    changes = {}
    for query_id, given in checklists.items():
        if query_id not in queries:
            if run_id:  # It was withdrawn or edited while the run went on.
                continue
            raise UserError(f"{study.name} has no query with the id {query_id!r}.")
        old, entries = queries[query_id].checklist, tidy_entries(given)
        if entries == old or (old and origin == DRAFTED):
            continue
        if not 0 < len(entries) <= MOST_ENTRIES:
            raise UserError(f"The checklist of {query_id} needs from 1 to {MOST_ENTRIES} entries.")
        changes[query_id] = entries
    with study.write() as session:
        for item in source.items:
            if new := changes.get(query_of(item).id):
                _put(session, item.id, new, origin)
        if changes and run_id:
            note_arrivals(session, study, run_id, len(changes), "drafted checklist")
        elif changes:
            record(session, study, "checklists", f"Checklists {origin}: {len(changes):,}")
    return len(changes)


def _put(session: Session, item_id: int, entries: list[str], origin: str) -> None:
    # The lock keeps a claim from reading the old text between the check and the change.
    item = session.get_one(Item, item_id, with_for_update=True)
    text = session.get_one(ItemText, item_id)
    text.hidden = text.hidden | {"latest_checklist": {"entries": entries, "origin": origin}}
    leased = select(Lease.id).where(col(Lease.item_id) == item_id)
    rated = select(Submission.id).where(col(Submission.item_id) == item_id)
    if session.exec(leased).first() is None and session.exec(rated).first() is None:
        text.content = text.content | {"checklist": entries}
        item.meta = item.meta | {"entries": len(entries), "checklist_origin": origin}
