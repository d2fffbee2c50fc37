"""Keep what researchers have withdrawn out of a run's calls, also once the run is planned."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.runs.job import Job, Json, Unit
from annotate.store import Database
from annotate.store.tables.studies import Item, ItemText, Study
from annotate.studies.items.browsing import StoredItem

TextsHeld = Callable[[StoredItem], Collection[str]]


class Withdrawals:
    """One run's view of them, in the study that it starts from and the one that it works on."""

    def __init__(self, db: Database, job: Job, source: str = "") -> None:
        self._db, self._job, self._studies = db, job, {job.study, source} - {""}
        self._lock = threading.Lock()
        self._revisions: object = None
        self._withdrawn: list[tuple[int, int]] = []
        self._barred: set[str] = set()
        self._examples = job.examples()

    def bars(self, payload: Json) -> bool:
        """Whether a unit would send withdrawn text. Raises UserError if every unit would."""
        sent = self._job.texts_sent(payload)
        return bool(sent or self._examples) and not self._barred_now().isdisjoint(sent)

    def allowed(self, units: list[Unit]) -> list[Unit]:
        if not (self._examples or any(self._job.texts_sent(unit.payload) for unit in units)):
            return units
        barred = self._barred_now()
        return [unit for unit in units if barred.isdisjoint(self._job.texts_sent(unit.payload))]

    def _barred_now(self) -> set[str]:
        with self._lock, self._db.read() as session:
            named = select(Study.id, Study.revision).where(col(Study.name).in_(self._studies))
            revisions = dict(session.exec(named).all())
            if revisions != self._revisions:
                self._check_examples(session)
                self._read(session, list(revisions))
                self._revisions = revisions
            return self._barred

    def _read(self, session: Session, studies: list[int]) -> None:
        out = select(Item.study_id, Item.id).where(col(Item.study_id).in_(studies), Item.withdrawn)
        withdrawn = sorted(session.exec(out))
        if withdrawn != self._withdrawn:
            self._withdrawn, self._barred = withdrawn, set()
            for study in {study for study, _ in withdrawn}:
                self._barred |= withdrawn_texts(session, study, self._job.texts_held)

    def _check_examples(self, session: Session) -> None:
        withdrawn = select(Item.key, Item.cluster).where(
            Item.study_id == Study.id, Study.name == self._job.study, Item.withdrawn
        )
        keys = [key for key, _ in self._examples]
        for key, cluster in session.exec(withdrawn.where(col(Item.key).in_(keys))):
            if (key, cluster or key) in self._examples:
                raise UserError(
                    f"The item {key} has been withdrawn, and this judge shows it as an example. "
                    "Restore the item, or draw the examples again, which makes a new judge."
                )


def withdrawn_texts(session: Session, study_id: int, held_by: TextsHeld) -> set[str]:
    """The ids of the texts that no item in use holds any longer.

    A prompt stays in use for as long as one model's reply to it does, unless the prompt was an
    item of its own and that was withdrawn.
    """
    originals: dict[str, list[bool]] = defaultdict(list)
    replies: dict[str, list[bool]] = defaultdict(list)
    for item in _items(session, study_id):
        for text in held_by(item):
            (replies if item.model else originals)[text].append(item.withdrawn)
    return {text for text, withdrawn in (replies | originals).items() if all(withdrawn)}


def _items(session: Session, study_id: int) -> Iterator[StoredItem]:
    rows = select(Item, ItemText).where(Item.study_id == study_id, ItemText.item_id == Item.id)
    same = ("id", "key", "source_id", "model", "cluster", "purpose", "probability", "withdrawn")
    for item, text in session.exec(rows.where(col(Item.has_text)).execution_options(yield_per=500)):
        own = {name: getattr(item, name) for name in (*same, "answers", "wanted", "disputed")}
        yield StoredItem(metadata=item.meta, content=text.content, hidden=text.hidden, **own)
