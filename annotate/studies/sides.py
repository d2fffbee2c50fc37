"""Which text of a pair each rater was shown first. It is kept among their submission's votes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.stats.dataset import SIDE_COLUMNS, PairFacts
from annotate.store.tables.studies import Item, ItemText, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.tasks import Form
from annotate.tasks.questions.pair import ORDERS


def sides_shown(form: Form, values: Mapping[tuple[str, str], str | None]) -> list[list[Any]]:
    """`Submission.votes` for the answers that a person gave on this form."""
    return [
        [slot.question.name, "", value, ORDERS[slot.options[0].value]]
        for slot in form.slots
        if slot.question.compares_two and (value := values.get((slot.question.name, "")))
    ]


def load_pair_facts(
    session: Session, study: OpenStudy, raters: Sequence[Rater]
) -> PairFacts | None:
    """None for a task that compares no pair."""
    if (pair := study.task.pair) is None:
        return None
    texts = select(Item.key, cast(ItemText.content, Text)).where(
        Item.study_id == study.id, ItemText.item_id == Item.id, col(Item.has_text)
    )
    longer = {}
    for key, content in session.exec(texts).all():
        first, second = (len(str(text)) for text in map(json.loads(content).get, pair.between))
        longer[key] = first - second
    votes = cast(Submission.votes, Text)
    names = {rater.id: rater.name for rater in raters}
    query = (
        select(Item.key, Submission.rater_id, votes)
        .where(Submission.item_id == Item.id, col(Submission.rater_id).in_(names))
        .where(col(Submission.current), votes != "[]")
        .order_by(col(Submission.item_id), col(Submission.rater_id))
    )
    rows = [
        (key, question, names[rater], voter.removesuffix(order).rstrip(", "), first, value)
        for key, rater, stored in session.exec(query).all()
        for question, _, value, voter in json.loads(stored)
        for first, order in ORDERS.items()
        if voter.endswith(order)
    ]
    sides = pd.DataFrame(rows, columns=SIDE_COLUMNS, dtype="str")
    return PairFacts(sides, pd.Series(longer, dtype=float))
