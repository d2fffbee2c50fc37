"""Which of a file's items a study already has. Where that is in doubt, nothing is guessed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.hashing import content_hash
from annotate.formats.mapping.replies import REQUEST
from annotate.formats.names import snake
from annotate.formats.records import Batch, ItemRecord
from annotate.formats.table import as_text
from annotate.options import option
from annotate.store.tables.studies import Item, ItemText
from annotate.studies.tallies import chunks
from annotate.tasks import Content
from annotate.wording import listing


class Stored(NamedTuple):
    id: int
    key: str
    source_id: str
    model: str
    has_text: bool


def stored_items(session: Session, study_id: int) -> list[Stored]:
    query = select(Item.id, Item.key, Item.source_id, Item.model).add_columns(col(Item.has_text))
    rows = session.connection().execute(query.where(col(Item.study_id) == study_id)).all()
    return list(map(Stored._make, rows))


def stored_contents(session: Session, ids: Sequence[int]) -> Iterator[tuple[int, Content]]:
    query = select(ItemText.item_id, cast(ItemText.content, Text))
    for some in chunks(ids):
        for item_id, text in session.exec(query.where(col(ItemText.item_id).in_(some))).all():
            yield item_id, json.loads(text)


def by_position(batch: Batch) -> UserError:
    return UserError(
        f"{batch.name or 'The table'}: nothing but their place in the file says which items its "
        "rows are about, so their labels could land on the wrong ones. Name a column that has the "
        f"same id for an item in both the file and the study with {option('item')}, or the text "
        f"with {option('field', 'prompt=COLUMN')}."
    )


def with_stored_ids(session: Session, study_id: int, batch: Batch) -> Batch:
    """The study may name its items otherwise, and have the file's ids as metadata."""
    column = batch.fields.get("item")
    if not column or len(batch.columns.item) != 1 or any(item.content for item in batch.items):
        return batch
    own = select(Item.source_id, Item.meta).filter_by(study_id=study_id)
    wanted = {record.source_id for record in batch.items}
    if not wanted.isdisjoint(session.exec(select(Item.source_id).filter_by(study_id=study_id))):
        return batch
    ids: dict[str, set[str]] = defaultdict(set)
    for source_id, meta in session.exec(own):
        ids[as_text(meta.get(snake(column))).strip()].add(source_id)
    if shared := [name for name in sorted(wanted) if len(ids[name]) > 1]:
        raise UserError(
            f"The study has several items whose {column!r} is {shared[0]!r}. Name all the columns "
            f"that tell them apart with {option('item')}, or add their text to the file."
        )
    items = [replace(r, source_id=min(ids[r.source_id], default=r.source_id)) for r in batch.items]
    return replace(batch, items=items)


def match(session: Session, stored: list[Stored], records: list[ItemRecord]) -> dict[str, Stored]:
    """The stored item for each record that has one, by the record's key."""
    exact = {(item.source_id, item.model): item for item in stored}
    found = {r.key: exact[r.source_id, r.model] for r in records if (r.source_id, r.model) in exact}
    rest = [record for record in records if record.key not in found]
    if stored and rest:
        found |= _by_id_alone(stored, [r for r in rest if not r.model and not r.content])
        found |= _by_text(session, stored, [record for record in rest if record.content])
        found |= _requests(session, stored, [r for r in rest if r.content and r.key not in found])
    places: dict[int, str] = {}
    for record in records:
        if item := found.get(record.key):
            if item.id in places:
                raise UserError(
                    f"{record.place}: this and {places[item.id]} both name the item {item.key!r}. "
                    "Name it one way."
                )
            places[item.id] = record.place
    return found


def _requests(
    session: Session, stored: list[Stored], records: list[ItemRecord]
) -> dict[str, Stored]:
    """A batch job's request has no model until its reply names one."""
    offered = {record.source_id: record.key for record in records}
    bare = {i.id: i for i in stored if not (i.has_text or i.model) and i.source_id in offered}
    query = select(ItemText.item_id, ItemText.hidden)
    return {
        offered[bare[item].source_id]: bare[item]
        for some in chunks([*bare])
        for item, hidden in session.exec(query.where(col(ItemText.item_id).in_(some)))
        if REQUEST in hidden
    }


def _by_id_alone(stored: list[Stored], records: list[ItemRecord]) -> dict[str, Stored]:
    by_key = {item.key: item for item in stored}
    by_id: dict[str, list[Stored]] = defaultdict(list)
    for item in stored:
        by_id[item.source_id].append(item)
    # One `model/id` shows that the file names items by the study's keys.
    uses_keys = any(r.source_id in by_key and r.source_id not in by_id for r in records)
    found = {}
    for record in records:
        alike = by_id.get(record.source_id, [])
        if uses_keys and record.source_id in by_key:
            found[record.key] = by_key[record.source_id]
        elif len(alike) == 1:
            found[record.key] = alike[0]
        elif alike:
            raise UserError(
                f"{record.place}: the study has the id {record.source_id!r} for the models "
                f"{listing(sorted(item.model for item in alike))}. "
                f"Add a column `model`, or give {option('model')}."
            )
    return found


def _by_text(
    session: Session, stored: list[Stored], records: list[ItemRecord]
) -> dict[str, Stored]:
    """For a file that leaves out the ids or the model that the study has."""
    hashes = {record.key: content_hash(record.content) for record in records}
    records = [r for r in records if not r.model or r.source_id == hashes[r.key]]
    if not records:
        return {}
    by_id = {item.id: item for item in stored}
    by_text: dict[str, list[Stored]] = defaultdict(list)
    for item_id, content in stored_contents(session, list(by_id)):
        by_text[content_hash(content)].append(by_id[item_id])
    textless = {item.source_id: item for item in stored if not item.has_text}
    found = {}
    for record in records:
        alike = [
            item
            for item in by_text[hashes[record.key]]
            if record.model in ("", item.model)
            and record.source_id in (hashes[record.key], item.source_id)
        ]
        if len(alike) > 1:
            raise UserError(
                f"{record.place}: the study has this text as {listing(i.key for i in alike)}. "
                "Add the columns `id` and `model` to say which is meant."
            )
        if alike:
            found[record.key] = alike[0]
        elif not record.model and (waiting := textless.get(record.source_id)):
            raise UserError(
                f"{record.place}: the study has labels for the id {record.source_id!r} from the "
                f"model {waiting.model!r}. Say whose text this is, with {option('model')}."
            )
    return found
