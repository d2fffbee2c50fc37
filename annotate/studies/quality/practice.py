"""Set items aside for training, qualification or checks, with the answers expected of people."""

import random
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats import Batch, Columns, read_batch, read_frame
from annotate.formats.mapping.layouts import GOLD_RATER
from annotate.formats.names import snake
from annotate.options import refuse
from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold
from annotate.stats.panels.coding import measurable
from annotate.store.sql.bulk import storable
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_STUDY_ITEM,
    Item,
    ItemText,
    Rater,
    Rating,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.events import record
from annotate.studies.history import describe_answers, question_title
from annotate.studies.importing.items import add_items
from annotate.studies.importing.ratings import add_ratings
from annotate.studies.importing.result import Imported
from annotate.studies.labelling.scoring import expected_values
from annotate.studies.origins import note_origin
from annotate.studies.submissions import submit
from annotate.studies.tallies import chunks, retally_items
from annotate.tasks import Content, Task, build_form
from annotate.tasks.answers import Ratings, check_value

PURPOSES = ("training", "qualification", "check")
_FIRM = ("unanimous", "adjudicated", "imported")
_OURS = ("expected", "explanation")
_DISPLACED = "displaced"
"""The key that keeps a file's own `expected` and `explanation`, which no annotator may see."""


@dataclass(frozen=True)
class PracticeItem:
    key: str
    purpose: str
    expected: Ratings
    explanation: str = ""


def list_practice(study: OpenStudy) -> list[PracticeItem]:
    with study.read() as session:
        rows = session.exec(
            select(Item.key, Item.purpose, ItemText.hidden)
            .where(Item.study_id == study.id, col(Item.purpose).in_(PURPOSES), IS_IN_USE)
            .where(ItemText.item_id == Item.id)
            .order_by(col(Item.id))
        )
        items = [
            PracticeItem(key, purpose, expected_values(hidden), hidden.get("explanation", ""))
            for key, purpose, hidden in rows
        ]
    return sorted(items, key=lambda item: PURPOSES.index(item.purpose))


def gold_answers(
    dataset: Dataset, questions: Collection[str] = ()
) -> tuple[dict[str, Ratings], set[str]]:
    """Each item's gold, without free text; and the items with an answer that is open to doubt."""
    gold = derive_gold(dataset, [question.name for question in measurable(dataset, questions)])
    answers: dict[str, Ratings] = {}
    settled = gold.loc[gold["value"].notna(), ["item", "question", "part", "value"]]
    for key, question, part, value in settled.to_numpy().tolist():
        asked = dataset.task.by_name[question]
        if asked.picks_one_option and value not in asked.values:
            continue  # A mean between two values is no answer that a person could give.
        answers.setdefault(key, {})[question, part] = value
    return answers, set(gold.loc[~gold["status"].isin(_FIRM), "item"])


def choose_practice(
    study: OpenStudy,
    keys: Sequence[str],
    purpose: str,
    *,
    questions: Collection[str] = (),
    expected: Ratings | None = None,
    explanation: str | None = None,
) -> list[str]:
    """Set these items aside, expecting their gold on `questions`, or else `expected`.

    An item that is set aside already keeps the answers and the explanation that it has.
    """
    known, _ = gold_answers(load_dataset(study), questions)
    earlier = list_practice(study)
    known |= {item.key: item.expected for item in earlier}
    reasons = {item.key: item.explanation for item in earlier}
    items = [
        PracticeItem(
            key,
            purpose,
            {at: v for at, v in known.get(key, {}).items() if not questions or at[0] in questions}
            | (expected or {}),
            reasons.get(key, "") if explanation is None else explanation,
        )
        for key in dict.fromkeys(keys)
    ]
    return set_practice(study, items)


def draw_practice(
    study: OpenStudy, count: int, purpose: str, *, questions: Collection[str] = ()
) -> list[str]:
    """Set aside a random draw of the items with gold, taking those with firm gold first."""
    known, doubtful = gold_answers(load_dataset(study), questions)
    with study.read() as session:
        free = select(Item.key).filter_by(study_id=study.id, has_text=True).where(IS_STUDY_ITEM)
        readable = session.exec(free)
        keys = [key for key in readable if key in known]
    if not 1 <= count <= len(keys):
        raise UserError(
            f"Cannot draw {count:,} of the {len(keys):,} items that have text and gold. Label some "
            "items first, set an item's answers yourself, or use a file with gold labels."
        )
    random.shuffle(keys)
    drawn = sorted(keys, key=lambda key: key in doubtful)[:count]
    return set_practice(study, [PracticeItem(key, purpose, known[key]) for key in drawn])


def import_practice(
    study: OpenStudy,
    data: bytes | pd.DataFrame,
    name: str,
    purpose: str,
    columns: Columns | None = None,
    *,
    questions: Collection[str] = (),
    warn: Callable[[list[str]], object] = lambda warnings: None,
) -> list[str]:
    """Add a file's items, in one transaction, so that none is ever handed out as a study item."""
    batch = _read(study.task, data, name, columns or Columns())
    known, _ = gold_answers(batch.dataset(), questions)
    if lacking := [item for item in batch.items if item.key not in known]:
        raise UserError(
            f"{name}, {lacking[0].place}: a practice item needs an expected answer. Put it in a "
            f"column named after its question: {', '.join(study.task.by_name)}."
        )
    with study.write() as session:
        result = Imported(study.name, len(batch.items))
        known_before = set(session.exec(select(Item.id).filter_by(study_id=study.id)))
        ids = add_items(session, study, batch, result)
        note_origin(session, ids.values(), "chosen")
        add_ratings(session, study, batch.ratings, ids, result)
        items = [
            PracticeItem(
                session.get_one(Item, ids[item.key]).key,
                purpose,
                known[item.key],
                str((item.hidden | item.metadata).get("explanation") or ""),
            )
            for item in batch.items
        ]
        keys = _set(session, study, items, new=set(ids.values()) - known_before)
    warn([*batch.warnings, *result.warnings])
    return keys


def _read(task: Task, data: bytes | pd.DataFrame, name: str, columns: Columns) -> Batch:
    """Read a file. If it has no other labels, the columns named after questions are its gold."""
    read = partial(read_batch, data, name) if isinstance(data, bytes) else partial(read_frame, data)
    batch = read(task, columns, purpose="items")
    others = {column for item in batch.items for column in (*item.metadata, *item.hidden)}
    named = tuple(question for question in task.by_name if snake(question) in others)
    if named and batch.ratings.empty:
        refuse("columns named after questions, which are gold", kind=columns.kinds)
        batch = read(task, replace(columns, human=named, rater=columns.rater or GOLD_RATER))
        batch.ratings = batch.ratings.assign(kind="gold")
    return batch


def set_practice(study: OpenStudy, items: Sequence[PracticeItem]) -> list[str]:
    """Set all of these items aside, or none if one cannot be. Return their keys."""
    with study.write() as session:
        return _set(session, study, items)


def end_practice(study: OpenStudy, keys: Sequence[str]) -> list[str]:
    """Return practice items to the study. Practice answers do not become ratings."""
    with study.write() as session:
        stored = _stored(session, study, keys)
        ended = [key for key, (item, _) in stored.items() if item.purpose != "study"]
        for item, text in (stored[key] for key in ended):
            _retire_answers(session, study, item)
            rest = {k: v for k, v in text.hidden.items() if k not in (*_OURS, _DISPLACED)}
            item.purpose, text.hidden = "study", rest | text.hidden.get(_DISPLACED, {})
            item.set_aside_at = None
            record(session, study, "practice", f"{item.key}: a study item again")
        retally_items(session, study, [item.id for item, _ in stored.values()])
        return ended


def _retire_answers(session: Session, study: OpenStudy, item: Item) -> None:
    """Replace each practice answer by an empty one, so that its author is not asked again."""
    practised = (
        select(Submission.rater_id, func.max(Submission.person_id))
        .where(Submission.item_id == item.id, Rater.id == Submission.rater_id)
        .where(Rater.kind == "human", ~col(Submission.skipped))
        .group_by(col(Submission.rater_id))
        .having(func.min(Submission.created_at) > (item.set_aside_at or 0))
    )
    for rater, person in session.exec(practised).all():
        if person is not None:
            submit(session, study, item.id, session.get_one(Rater, rater), {}, person_id=person)


def _set(
    session: Session, study: OpenStudy, items: Sequence[PracticeItem], new: Collection[int] = ()
) -> list[str]:
    """`new` has the ids of items that come as practice items, and never were the study's."""
    stored = _stored(session, study, [wanted.key for wanted in items])
    for wanted in items:
        item, text = stored[wanted.key]
        if item.withdrawn:
            raise UserError(f"The item {item.key!r} is withdrawn. Restore it first.")
        wanted = replace(wanted, expected=_checked(study.task, text.content, wanted))
        hidden = dict(text.hidden)
        if item.purpose == "study" and (own := {k: hidden[k] for k in _OURS if k in hidden}):
            hidden[_DISPLACED] = own
        if item.purpose == "study" and item.id not in new and _is_labelled(session, item):
            item.set_aside_at = time.time()
        item.purpose = wanted.purpose
        text.hidden = hidden | {
            "expected": [[*at, value] for at, value in wanted.expected.items()],
            "explanation": storable(wanted.explanation.strip()),
        }
        answers = describe_answers(study.task, wanted.expected)
        record(session, study, "practice", f"{item.key}: a {item.purpose} item. {answers}")
    retally_items(session, study, [item.id for item, _ in stored.values()])
    return list(stored)


def _is_labelled(session: Session, item: Item) -> bool:
    ratings = select(Rating.item_id).filter_by(study_id=item.study_id, item_id=item.id)
    by_people = ratings.where(Rater.id == Rating.rater_id, Rater.kind != "judge")
    return session.exec(by_people.limit(1)).first() is not None


def _stored(
    session: Session, study: OpenStudy, keys: Sequence[str]
) -> Mapping[str, tuple[Item, ItemText]]:
    if not keys:
        raise UserError("Choose at least one item.")
    query = select(Item, ItemText).where(Item.study_id == study.id, ItemText.item_id == Item.id)
    stored = {
        item.key: (item, text)
        for some in chunks(keys)
        for item, text in session.exec(query.where(col(Item.key).in_(some)))
    }
    if unknown := [key for key in keys if key not in stored]:
        raise UserError(f"The study {study.name!r} has no item {unknown[0]!r}.")
    return stored


def _checked(task: Task, content: Content, wanted: PracticeItem) -> Ratings:
    if wanted.purpose not in PURPOSES:
        raise UserError(f"A practice item is for one of: {', '.join(PURPOSES)}.")
    if not content:
        raise UserError(f"The item {wanted.key!r} has no text for people to read.")
    if not wanted.expected:
        raise UserError(f"The item {wanted.key!r} has no gold. Set its expected answers yourself.")
    slots = {
        (slot.question.name, slot.part): slot
        for slot in build_form(task, content).slots
        if slot.question.comparable
    }
    if unknown := wanted.expected.keys() - slots.keys():
        names = ", ".join(".".join(filter(None, at)) for at in slots)
        raise UserError(
            f"The item {wanted.key!r} cannot be marked on {question_title(*min(unknown))!r}. "
            f"Use: {names}."
        )
    return {
        at: check_value(slots[at], wanted.expected[at]) for at in slots if at in wanted.expected
    }
