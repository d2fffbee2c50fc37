"""Compare a file's items with the stored ones, and take the file's where that is asked for."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Text, cast
from sqlalchemy import update as sql_update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.hashing import content_hash
from annotate.formats.mapping.labels import check_parts
from annotate.formats.records import Batch, ItemRecord
from annotate.formats.roles.traits import is_aside
from annotate.options import option
from annotate.store.sql.bulk import json_text, storable
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, ItemText, PastText
from annotate.studies.access import OpenStudy
from annotate.studies.events import record_items
from annotate.studies.importing.result import Imported
from annotate.studies.items.editing import plan_revision, rated_items
from annotate.studies.items.revisions import Revision, measures_of, replace_texts
from annotate.studies.tallies import chunks
from annotate.tasks import Content, Task
from annotate.wording import counted, listing

_LISTED = 5
_OF_PRACTICE = ("expected", "explanation")
_DESCRIBE = Prepared(
    sql_update(Item)
    .filter_by(id=given("item"))
    .values({name: given(name) for name in ("meta", "domain", "reference", "cluster", "has_text")})
)
_text = sql_update(ItemText).filter_by(item_id=given("item"))
_NAME_MODEL = Prepared(
    sql_update(Item).filter_by(id=given("item"), model="").values(model=given("model"))
)
_HIDE = Prepared(_text.values(hidden=given("hidden")))
_FILL = Prepared(_text.values(content=given("content")))


@dataclass(frozen=True)
class Update:
    """Take the file's text, metadata and ratings over the stored ones."""

    keep_ratings: bool | None = None
    """Whether earlier ratings hold for a changed text. It is needed where a text has some."""
    reason: str = ""


@dataclass
class Changes:
    """To items that are stored already."""

    reason: str = ""
    texts: dict[int, Revision] = field(default_factory=dict)
    descriptions: list[dict[str, Any]] = field(default_factory=list)
    fills: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[tuple[int, str], str]] = field(default_factory=list)

    @property
    def set_aside(self) -> set[int]:
        return {item for item, revision in self.texts.items() if not revision.keep_ratings}

    @property
    def items(self) -> set[int]:
        """The ids of those that get a text."""
        return self.texts.keys() | {fill["item"] for fill in self.fills}

    def write(self, session: Session, study: OpenStudy) -> None:
        replace_texts(session, study, self.texts)
        _FILL.run_each(session, self.fills)
        _NAME_MODEL.run_each(session, self.fills)
        _DESCRIBE.run_each(session, self.descriptions)
        _HIDE.run_each(session, self.descriptions)
        for entries in self.history:
            record_items(session, study, entries, self.reason)


class _Row(NamedTuple):
    id: int
    key: str
    cluster: str
    purpose: str
    text_revision: int
    content: Content
    meta: dict[str, Any]
    hidden: dict[str, Any]


def compare_items(
    session: Session,
    study: OpenStudy,
    batch: Batch,
    records: Mapping[int, ItemRecord],
    result: Imported,
    update: Update | None,
) -> Changes:
    """`records` are by the id of the stored item. A missing text is filled in, update or not."""
    rated = set(batch.ratings["item"].unique().tolist())
    changes = Changes(update.reason if update else "")
    labelled_blind, other_text, other_facts = [], [], []
    # A judge's scores come with ids alone, and then no stored text need be read.
    needs_texts = any(
        question.per is not None or question.depends_on_item
        for question in map(study.task.by_name.__getitem__, batch.ratings["question"].unique())
    )
    compared = [
        item
        for item, record in records.items()
        if needs_texts or record.content or record.metadata or record.hidden or record.cluster
    ]
    for row in _rows(session, compared):
        record = records[row.id]
        if row.cluster and "cluster" not in batch.fields:
            record = replace(
                record, cluster=row.cluster
            )  # The file's is only a guess from its text.
        if update and record.content:
            record = replace(record, content=row.content | record.content)
        if not record.content:
            labelled_blind.append(replace(record, content=row.content))
        elif not row.content:
            _fill(study.task, row, record, changes)
            result.texts_added += 1
            continue
        elif row.content != record.content:
            other_text.append((row, record))
            if not update and record.key in rated and not _shares_ratings(session, row, record):
                raise UserError(
                    f"{record.place}: the item {record.key!r} is stored with another text, so "
                    "these labels would land on the wrong one. Give it a new id, or name its "
                    f"model. If the file corrects it, use {option('update', True)}."
                )
        same_text = not record.content or row.content == record.content
        if (update or same_text) and (facts := _other_facts(row, record)):
            other_facts.append((row, record, facts))
    _check_texts_in_place([each for each in other_facts if each[1].key in rated])
    check_parts(batch.ratings, labelled_blind, study.task)
    if update:
        _take_texts(session, study, other_text, result, update, changes)
        _take_facts(study.task, other_facts, result, changes)
        _warn_of_doubles(batch, records, result)
        return changes
    result.texts_differ, result.metadata_differs = len(other_text), len(other_facts)
    _warn_of_texts([record for _, record in other_text], result)
    return changes


def _rows(session: Session, ids: list[int]) -> Iterator[_Row]:
    texts = (cast(column, Text) for column in (ItemText.content, Item.meta, ItemText.hidden))
    facts = select(Item.id, Item.key, Item.cluster, Item.purpose).where(ItemText.item_id == Item.id)
    query = facts.add_columns(col(Item.text_revision), *texts)
    for some in chunks(ids):
        for row in session.connection().execute(query.where(col(Item.id).in_(some))).all():
            yield _Row._make((*row[:5], *map(json.loads, row[5:])))


def _shares_ratings(session: Session, row: _Row, record: ItemRecord) -> bool:
    """The file has the text from before an edit that let the ratings stand."""
    earlier = select(PastText.content).where(
        PastText.item_id == row.id, Item.id == row.id, PastText.basis == Item.basis
    )
    return record.content in session.exec(earlier).all()


def _other_facts(row: _Row, record: ItemRecord) -> dict[str, tuple[Any, Any]]:
    """(stored, offered) by name. What the file leaves blank stays as it is."""
    pairs = [(row.meta, record.metadata), (row.hidden, _hidden(row, record))]
    pairs.append(({"cluster": row.cluster or None}, {"cluster": record.cluster or None}))
    return {
        name: (stored.get(name), value)
        for stored, offered in pairs
        for name, value in offered.items()
        if value is not None and stored.get(name) != value
        if stored.get(name) != json.loads(json_text(value))
    }


def _check_texts_in_place(
    differing: list[tuple[_Row, ItemRecord, dict[str, tuple[Any, Any]]]],
) -> None:
    """Two files may number their items differently: then their texts have changed places."""
    pairs: dict[str, list[tuple[ItemRecord, str, str]]] = defaultdict(list)
    for _, record, facts in differing:
        for name, (stored, offered) in facts.items():
            if isinstance(stored, str) and isinstance(offered, str) and not is_aside(name):
                pairs[name].append((record, stored, offered))
    for name, own in pairs.items():
        holders = {stored: record.key for record, stored, _ in own}
        moved = [(r, holders[new]) for r, _, new in own if new in holders and new.count(" ") > 1]
        if len(holders) == len(own) and 2 * len(moved) > len(own):
            record, other = moved[0]
            raise UserError(
                f"{record.place}: the {name!r} of {record.key!r} is the one that the study has for "
                f"{other!r}, so these ids name other items, and the labels would land on the wrong "
                f"ones. To join by the text, give {option('item', name)}."
            )


def _hidden(row: _Row, record: ItemRecord) -> dict[str, Any]:
    """A practice item's answers are the researcher's, whatever columns a file has."""
    own = () if row.purpose == "study" else _OF_PRACTICE
    return {name: value for name, value in record.hidden.items() if name not in own}


def _fill(task: Task, row: _Row, record: ItemRecord, changes: Changes) -> None:
    """An item that came with labels alone takes the file's text, and what goes with it."""
    changes.fills.append(
        {"item": row.id, "content": json_text(record.content), "model": record.model}
    )
    record = replace(record, cluster=row.cluster or record.cluster)
    changes.descriptions.append(_description(task, row, record))


def _description(task: Task, row: _Row, record: ItemRecord) -> dict[str, Any]:
    content = record.content or row.content
    meta = row.meta | {name: value for name, value in record.metadata.items() if value is not None}
    meta = json.loads(json_text(meta | (measures_of(task, content, meta) if content else {})))
    hidden = row.hidden | _hidden(row, record)
    return {
        "item": row.id,
        "meta": json_text(meta),
        "hidden": json_text(hidden),
        "domain": storable(str(meta.get("domain") or "")),
        "reference": json_text(hidden.get("reference", {})),
        "cluster": record.cluster or row.cluster,
        "has_text": bool(content),
    }


def _take_texts(
    session: Session,
    study: OpenStudy,
    pairs: list[tuple[_Row, ItemRecord]],
    result: Imported,
    update: Update,
    changes: Changes,
) -> None:
    entries = {}
    rated = rated_items(session, study, [row.id for row, _ in pairs])
    if rated and update.keep_ratings is None:
        raise UserError(
            f"The file changes the text of {counted(len(rated), 'item')} with ratings: "
            f"{listing((row.key for row, _ in pairs if row.id in rated), _LISTED)}. If they hold "
            f"for the new text, give {option('keep_ratings', True)}. To set them aside and ask "
            f"again, give {option('keep_ratings', False)}."
        )
    # Where nobody was asked, an answer that is still on its way stays with the old text.
    keep = bool(update.keep_ratings)
    for row, record in pairs:
        changes.texts[row.id], entries[row.id, row.key] = plan_revision(
            study.task, row, row.content, record.content, keep, row.id in rated
        )
    changes.history.append(entries)
    result.texts_updated, result.rated_texts_updated = len(pairs), len(rated)


def _take_facts(
    task: Task,
    differing: list[tuple[_Row, ItemRecord, dict[str, tuple[Any, Any]]]],
    result: Imported,
    changes: Changes,
) -> None:
    entries = {}
    for row, record, facts in differing:
        changes.descriptions.append(_description(task, row, record))
        # The history keeps what is overwritten, so that it can be put back.
        if lost := [f"{name}: {a} → {b}" for name, (a, b) in facts.items() if a is not None]:
            entries[row.id, row.key] = f"Metadata changed ({'; '.join(lost)})"
    changes.history.append(entries)
    result.metadata_updated = len(differing)


def _warn_of_doubles(batch: Batch, records: Mapping[int, ItemRecord], result: Imported) -> None:
    known = {record.key for record in records.values()}
    new = [item for item in batch.items if item.key not in known and item.content]
    if new and new[0].source_id == content_hash(new[0].content):
        result.warnings.append(
            f"The file has no ids, so each changed text is a new item ({len(new):,} here), and the "
            "old one stays. Withdraw the old one, or correct an export, which has the ids."
        )


def _warn_of_texts(differing: list[ItemRecord], result: Imported) -> None:
    remedy = f"To take the file's text, use {option('update', True)}."
    if len(differing) == 1:
        result.warnings.append(
            f"{differing[0].place}: the item {differing[0].key!r} differs from the stored one, "
            f"which was kept. {remedy}"
        )
    elif differing:
        result.warnings.append(
            f"{len(differing):,} items differ from the stored ones, which were kept: "
            f"{listing((record.key for record in differing), _LISTED)}, first in "
            f"{differing[0].place}. {remedy} If they are another model's responses, "
            f"name it with {option('model')}."
        )
