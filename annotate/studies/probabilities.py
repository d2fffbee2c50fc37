"""What judges stored beside their ratings: probabilities, and the votes behind an answer."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from annotate.stats.dataset import PROBABILITY_TYPES
from annotate.store.tables.studies import Rater, Submission

BY_LABEL = "probabilities_by_label"
"""Set in an imported judge's details where its file had a probability for each label."""
VOTE_TYPES = dict.fromkeys(["item", "part", "question", "rater", "value", "voter"], "str")


def load_probabilities(
    session: Session, raters: Sequence[Rater], keys: "pd.Series[str]"
) -> pd.DataFrame:
    """As `Dataset.probabilities`. `keys` holds the wanted items' keys, by their ids."""
    return _beside(session, raters, keys, Submission.probabilities, PROBABILITY_TYPES)


def load_votes(session: Session, raters: Sequence[Rater], keys: "pd.Series[str]") -> pd.DataFrame:
    """A row for each answer of a repeat or a panel's member. `value` is missing where invalid."""
    return _beside(session, raters, keys, Submission.votes, VOTE_TYPES)


def _beside(
    session: Session,
    raters: Sequence[Rater],
    keys: "pd.Series[str]",
    column: Any,
    types: dict[str, str],
) -> pd.DataFrame:
    names = {rater.id: rater.name for rater in raters if rater.kind == "judge"}
    text = cast(column, Text)
    query = (
        select(Submission.item_id, Submission.rater_id, text)
        .where(col(Submission.rater_id).in_(names), col(Submission.current), text != "[]")
        .order_by(col(Submission.item_id), col(Submission.rater_id))
    )
    stored = [*map(tuple, session.exec(query).all())]
    items, judges, texts = np.array(stored, dtype=object).reshape(-1, 3).T
    lists = json.loads(f"[{','.join(texts)}]")
    counts = [len(rows) for rows in lists]
    frame = pd.DataFrame(
        [row for rows in lists for row in rows], columns=["question", "part", *list(types)[-2:]]
    ).assign(
        item=keys.reindex(np.repeat(items.astype(np.int64), counts)).to_numpy(),
        rater=np.repeat(np.array([names[judge] for judge in judges], dtype=object), counts),
    )
    return frame.dropna(subset="item")[list(types)].astype(types).reset_index(drop=True)
