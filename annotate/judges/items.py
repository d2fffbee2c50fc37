"""Which of a study's items a judge is given."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import Text, bindparam, cast
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.judges.protocol import JudgedItem
from annotate.stats.split import split_of
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import (
    IS_MEASURED,
    Item,
    ItemText,
    PastText,
    Rater,
    Rating,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.tallies import chunks
from annotate.tasks import Content, Form, Task, build_form

Scope = Literal["all", "dev", "test"]
"""Dev and test are the two halves of the items that people have labelled."""

_CONTENTS = (
    select(Item.id, Item.key, Item.cluster, ItemText.content)
    .join(ItemText, col(ItemText.item_id) == Item.id)
    .where(col(Item.id).in_(bindparam("ids", expanding=True)))
)
# A run asks these about each item, while it holds the database's lock.
_SO_FAR = Prepared(
    select(Submission.current, Submission.failure).where(
        Submission.item_id == given("item"),
        Submission.rater_id == Rater.id,
        Rater.name == given("judge"),
    )
)
_PLANNED = Prepared(
    select(Item.key, Item.cluster, Item.withdrawn, Item.text_revision)
    .add_columns(cast(ItemText.content, Text))
    .where(col(Item.id) == given("item"), col(ItemText.item_id) == Item.id)
)
_LOOKED_AT = 50


def choose_items(
    session: Session,
    study: OpenStudy,
    judge: str,
    scope: Scope = "all",
    limit: int | None = None,
    retry_failed: bool = False,
) -> list[int]:
    """The ids of the items that `judge` has yet to answer. Labelled items come first."""
    items = session.exec(
        select(Item.id, Item.key, Item.cluster)
        .where(Item.study_id == study.id, IS_MEASURED, col(Item.has_text))
        .order_by(col(Item.position), col(Item.id))
    ).all()
    if not items:
        raise UserError(f"The study {study.name!r} has no item with text for a judge to read.")
    by_people = (
        select(Rating.item_id)
        .join(Rater, col(Rater.id) == Rating.rater_id)
        .where(Rating.study_id == study.id, Rater.kind != "judge", ~col(Rater.excluded))
    )
    labelled = set(session.exec(by_people.distinct()))
    if scope == "all":
        chosen = sorted((item for item, _, _ in items), key=lambda item: item not in labelled)
    else:
        chosen = [
            item
            for item, key, cluster in items
            if item in labelled and split_of(cluster or key) == scope
        ]
    if not chosen:
        raise UserError(f"People have labelled no item of the {scope} split yet. Label some first.")
    answered = (
        select(Submission.item_id)
        .join(Rater, col(Rater.id) == Submission.rater_id)
        .where(Rater.study_id == study.id, Rater.name == judge, col(Submission.current))
    )
    done = set(session.exec(answered.where(Submission.failure == "") if retry_failed else answered))
    return [item for item in chosen[:limit] if item not in done]


def answers_so_far(session: Session, item: int, judge: str) -> list[tuple[bool, str]]:
    """For each of a judge's answers to an item: whether it is current, and why it failed."""
    return _SO_FAR.rows(session, item=item, judge=judge)


def contents(session: Session, ids: Sequence[int]) -> Iterator[tuple[int, str, Content]]:
    """Each item's id, key and what raters see of it, in the order of `ids`."""
    for id_, key, _, content in _rows(session, ids):
        yield id_, key, content


def judged_items(
    session: Session, task: Task, ids: Sequence[int]
) -> Iterator[tuple[int, JudgedItem]]:
    """Each item's id and the item as a judge gets it, in the order of `ids`."""
    for id_, key, cluster, content in _rows(session, ids):
        yield id_, JudgedItem(content, judge_form(task, key, content), key, cluster or key)


def revisions_of(session: Session, study_id: int, ids: Sequence[int] = ()) -> dict[int, int]:
    """Map the id of each edited item to its text's revision. Any other item is at 1.

    Given `ids`, it looks at those items alone.
    """
    edited = select(Item.id, Item.text_revision).where(Item.text_revision > 1)
    among = col(Item.id).in_(ids) if ids else Item.study_id == study_id
    return dict(session.exec(edited.where(among)).all())


def planned_item(session: Session, id_: int, revision: int) -> dict[str, Any]:
    """Load an item's text as it was when planned, since the run's stored replies are about that."""
    key, cluster, withdrawn, now, text = _PLANNED.first(session, item=id_)
    past = session.get_one(PastText, (id_, revision)) if now != revision else None
    content = dict(past.content) if past else json.loads(text)
    about = {"item": id_, "key": key, "cluster": cluster or key}
    return about | {"content": content, "revision": revision, "gone": bool(withdrawn)}


def _rows(session: Session, ids: Sequence[int]) -> Iterator[tuple[int, str, str, Content]]:
    for some in chunks(ids, 1000):
        rows = {row[0]: row for row in session.connection().execute(_CONTENTS, {"ids": some})}
        yield from map(rows.__getitem__, some)


def judge_form(task: Task, key: str, content: Content) -> Form:
    """Build an item's form, shuffled alike for all judges so that their answers compare fairly.

    A pair stays in its order, since `orders.in_both_orders` asks in each.
    """
    return build_form(task, content, seed=f"judge:{key}", lettered=True)


def one_item(study: OpenStudy, task: Task, key: str = "") -> JudgedItem:
    """Return the item to preview or try a prompt on. The default is from dev, as that is tuning."""
    with study.read() as session:
        if key:
            named = select(Item.id).filter_by(study_id=study.id, key=key).where(col(Item.has_text))
            ids = list(session.exec(named))
        else:
            ids = choose_items(session, study, "", "all", _LOOKED_AT)
        items = [item for _, item in judged_items(session, task, ids)]
    if not items:
        raise UserError(f"The study {study.name!r} has no item {key!r} with text.")
    return next((item for item in items if split_of(item.cluster) == "dev"), items[0])
