"""Choose a new round's items, and copy them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.store.sql.bulk import insert_rows
from annotate.store.tables.review import SecondLook
from annotate.store.tables.studies import IS_STUDY_ITEM, Item, ItemText, Rater, Rating, Sample
from annotate.studies.access import OpenStudy
from annotate.studies.rounds.changes import TaskChange
from annotate.studies.series import Items, earlier_rounds
from annotate.studies.tallies import load_votes
from annotate.tasks import Content, check_content

_COPIED = (
    *("key", "source_id", "model", "cluster", "domain", "meta", "reference", "purpose"),
    *("set_aside_at", "wave", "position", "probability", "has_text", "queued"),
    *("origin", "origin_at"),
)


@dataclass(frozen=True)
class ItemCopy:
    id: int
    """Of the item that it is copied from."""
    columns: dict[str, Any]
    content: Content
    hidden: dict[str, Any]

    @property
    def is_practice(self) -> bool:
        return bool(self.columns["purpose"] != "study")


def choose_items(
    session: Session, study: OpenStudy, which: Items, limit: int | None
) -> list[ItemCopy]:
    """The study items that were asked for, and every practice item. None is withdrawn."""
    own = [item for item, withdrawn in _stored(session, study.id) if not withdrawn]
    if which == "same":
        return own
    chosen = _disputed(session, study, own) if which == "disputed" else _fresh(session, study)
    if not chosen:
        raise UserError(
            "People differ on no item of this study, so there are no disputed items to take."
            if which == "disputed"
            else "Every item has been labelled in this round or an earlier one. Import more items "
            "into this study first: the new round then takes those."
        )
    # The queue's order is random by cluster, so its first items are a random sample.
    first = sorted(chosen, key=lambda item: item.columns["position"])[:limit]
    copies = [*sorted(first, key=lambda item: item.id), *(i for i in own if i.is_practice)]
    for item in copies:
        item.columns.update(probability=None, queued=True, set_aside_at=None, wave=0)
    return copies


def example_item(study: OpenStudy) -> Content:
    query = select(ItemText.content).where(
        Item.study_id == study.id, ItemText.item_id == Item.id, IS_STUDY_ITEM, col(Item.has_text)
    )
    with study.read() as session:
        return dict(session.exec(query.order_by(col(Item.id)).limit(1)).first() or {})


def _stored(session: Session, study_id: int) -> Iterator[tuple[ItemCopy, bool]]:
    query = (
        select(Item.id, Item.withdrawn, ItemText.content, ItemText.hidden)
        .add_columns(*(getattr(Item, name) for name in _COPIED))
        .where(col(Item.study_id) == study_id, col(ItemText.item_id) == Item.id)
        .order_by(col(Item.id))
    )
    for item_id, withdrawn, content, hidden, *cells in session.connection().execute(query).all():
        yield ItemCopy(item_id, dict(zip(_COPIED, cells, strict=True)), content, hidden), withdrawn


def _disputed(session: Session, study: OpenStudy, items: Sequence[ItemCopy]) -> list[ItemCopy]:
    """Settled or not: wherever people's labels differed."""
    compared = {question.name for question in study.task.questions if question.comparable}
    differing = {
        item_id
        for item_id, votes in load_votes(session, study.id).items()
        if any(len(set(said)) > 1 for (name, _), said in votes.people.items() if name in compared)
    }
    return [item for item in items if item.id in differing and not item.is_practice]


def _fresh(session: Session, study: OpenStudy) -> list[ItemCopy]:
    """From any round so far, as the latest that has each item left it."""
    latest: dict[tuple[str, str], ItemCopy] = {}
    used: set[tuple[str, str]] = set()
    for earlier in earlier_rounds(session, study):
        rated = select(Rating.item_id).distinct().where(Rating.study_id == earlier.study.id)
        labelled = set(
            session.exec(rated.where(Rater.id == Rating.rater_id, Rater.kind != "judge"))
        )
        for item, withdrawn in _stored(session, earlier.study.id):
            identity = item.columns["source_id"], item.columns["model"]
            if item.id in labelled or withdrawn or item.is_practice:
                used.add(identity)
            latest.setdefault(identity, item)
    fresh = [item for identity, item in latest.items() if identity not in used and item.content]
    # Two rounds can have given one key to different items.
    return [*{item.columns["key"]: item for item in reversed(fresh)}.values()]


def fit_to_task(items: Sequence[ItemCopy], change: TaskChange) -> list[ItemCopy]:
    """With intended and expected answers read anew. A practice item that loses all is left out."""
    task, comparable = change.new, set(change.comparable)

    def read(name: str, value: str) -> str | None:
        return change.read(name, value) if name in comparable else None

    fitted = []
    for item in items:
        if item.content:
            check_content(task, item.content, f"The item {item.columns['key']!r}")
        if task.by_entry:
            item.columns["meta"]["entries"] = task.by_entry.entry_count(item.content)
        intended = {
            name: {part: now for part, value in by_part.items() if (now := read(name, value))}
            for name, by_part in item.columns["reference"].items()
            if name in comparable
        }
        item.columns["reference"] = intended
        if "reference" in item.hidden:
            item.hidden["reference"] = intended
        if expected := item.hidden.get("expected"):
            item.hidden["expected"] = [
                [name, part, now] for name, part, value in expected if (now := read(name, value))
            ]
        if not item.is_practice or item.hidden.get("expected"):
            fitted.append(item)
    return fitted


def copy_items(session: Session, new: OpenStudy, items: Sequence[ItemCopy]) -> dict[int, int]:
    """Each new id, by the old."""
    rows = ([item.columns[name] for name in _COPIED] for item in items)
    insert_rows(session, Item, rows, *_COPIED, study_id=new.id)
    by_key = dict(session.exec(select(Item.key, Item.id).filter_by(study_id=new.id)).all())
    ids = {item.id: by_key[item.columns["key"]] for item in items}
    texts = ((ids[item.id], item.content, item.hidden) for item in items)
    insert_rows(session, ItemText, texts, "item_id", "content", "hidden")
    return ids


def copy_looks(
    session: Session,
    old: OpenStudy,
    new: OpenStudy,
    items: dict[int, int],
    raters: dict[int, int],
    change: TaskChange,
    questions: Collection[str],
) -> None:
    """Kept ratings keep their past, or a new round would make a judge's review look blind."""
    for look in session.exec(select(SecondLook).filter_by(study_id=old.id)).all():
        if look.rater_id in raters and (look.item_id is None or look.item_id in items):
            answers = [
                [name, part, now]
                for name, part, value in look.answers
                if name in questions and value and (now := change.read(name, value, judge=True))
            ]
            same = look.model_dump(include={"action", "gold_method", "created_at"})
            same |= {"item_id": items.get(look.item_id or 0), "rater_id": raters[look.rater_id]}
            session.add(SecondLook(study_id=new.id, answers=answers, **same))


def copy_samples(session: Session, old: OpenStudy, new: OpenStudy, ids: dict[int, int]) -> None:
    """The same items keep their sampling design, or their weights would mean nothing."""

    def anew(old_ids: list[int]) -> list[int]:
        return [ids[each] for each in old_ids if each in ids]

    for sample in session.exec(select(Sample).filter_by(study_id=old.id).order_by(col(Sample.id))):
        gains = [[gain, anew(gainers)] for gain, gainers in sample.design["gains"]]
        design = {**sample.design, "drawn": anew(sample.design["drawn"]), "gains": gains}
        design.pop("undo", None)  # It is about the old round's items and queue.
        session.add(Sample(study_id=new.id, design=design, created_at=sample.created_at))
