"""What every change to items shares: finding them, and saying what was done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.store.sql.bulk import storable
from annotate.store.tables.studies import Item
from annotate.studies.access import OpenStudy
from annotate.studies.tallies import chunks
from annotate.wording import listing


@dataclass
class Changed:
    items: list[str] = field(default_factory=list)
    unchanged: dict[str, list[str]] = field(default_factory=dict)
    """The other items' keys, by why they were left as they are."""
    notes: list[str] = field(default_factory=list)

    def leave(self, why: str, items: Iterable[Item]) -> None:
        if keys := [item.key for item in items]:
            self.unchanged.setdefault(why, []).extend(keys)

    def without(self, why: str, items: Sequence[Item], ids: Iterable[int]) -> list[Item]:
        """Leave the items with these ids, and return the rest."""
        left = set(ids)
        self.leave(why, (item for item in items if item.id in left))
        return [item for item in items if item.id not in left]


def find_items(session: Session, study: OpenStudy, keys: Sequence[str]) -> list[Item]:
    """In the order given. One unknown key refuses them all."""
    keys = list(dict.fromkeys(map(storable, keys)))
    if not keys:
        raise UserError("Choose at least one item.")
    query = select(Item).where(Item.study_id == study.id)
    found = {
        item.key: item
        for some in chunks(keys)
        for item in session.exec(query.where(col(Item.key).in_(some)))
    }
    if unknown := [key for key in keys if key not in found]:
        alike = session.exec(query.where(Item.source_id == unknown[0]).limit(5)).all()
        hint = f" With its model, it is {listing(item.key for item in alike)}." if alike else ""
        raise UserError(
            f"The study {study.name!r} has no item {listing(unknown, 5)}, so nothing was "
            f"changed.{hint}"
        )
    return [found[key] for key in keys]


def for_people(items: Sequence[Item], changed: Changed) -> list[Item]:
    """Those that can be handed out as study items."""
    items = changed.without("withdrawn", items, (i.id for i in items if i.withdrawn))
    items = changed.without("for practice", items, (i.id for i in items if i.purpose != "study"))
    return changed.without("without text", items, (i.id for i in items if not i.has_text))
