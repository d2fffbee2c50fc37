"""Keep what stood before a researcher, who could see a judge's answers, changed it.

Call these before the change. `stats.audit.blind` scores each judge on what they keep.
"""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import insert, literal
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from annotate.stats.hindsight import Action
from annotate.store.tables.review import SecondLook
from annotate.store.tables.studies import Rater, Rating, Submission
from annotate.studies.access import OpenStudy

_AT_ONCE = 5000
_COLUMNS = ("study_id", "item_id", "rater_id", "answers", "action", "gold_method", "created_at")


def look_again(session: Session, study: OpenStudy, items: Collection[int], action: Action) -> None:
    """Nothing is kept of an item that no judge has answered, or that has no label to lose."""
    session.flush()
    judges = _raters(session, study, col(Rater.kind) == "judge")
    if not judges:
        return
    rated: Any = aliased(Rating)
    rating = select(rated.item_id).where(
        rated.study_id == study.id, rated.item_id == Submission.item_id
    )
    standing = (
        select(Submission.study_id, Submission.item_id, Submission.rater_id, Submission.answers)
        .add_columns(literal(action), literal(""), literal(time.time()))
        .where(col(Submission.current), rating.where(rated.rater_id.in_(judges)).exists())
    )
    if action != "decide":
        standing = standing.where(rating.where(rated.rater_id.not_in(judges)).exists())
    ids = sorted(items)
    for start in range(0, len(ids), _AT_ONCE):
        some = standing.where(col(Submission.item_id).in_(ids[start : start + _AT_ONCE]))
        session.connection().execute(insert(SecondLook).from_select(_COLUMNS, some))


def change_team(session: Session, study: OpenStudy, toggled: Rater | None = None) -> None:
    """Before the gold method changes, or just after `toggled` was excluded or included again."""
    has_rated = select(Rating.item_id).filter_by(study_id=study.id).filter_by(rater_id=Rater.id)
    judges = _raters(session, study, col(Rater.kind) == "judge")
    people = _raters(session, study, col(Rater.kind) != "judge", has_rated.exists())
    if not (judges and people) or (toggled and toggled.kind == "judge"):
        return
    excluded = _raters(session, study, col(Rater.kind) != "judge", col(Rater.excluded))
    same: dict[str, Any] = {"study_id": study.id, "action": "team", "created_at": time.time()}
    session.add_all(
        SecondLook(rater_id=rater, gold_method=study.settings.gold_method, **same)
        for rater in judges | (excluded ^ {toggled.id} if toggled else excluded)
    )


def _raters(session: Session, study: OpenStudy, *where: Any) -> set[int]:
    return set(session.exec(select(Rater.id).where(Rater.study_id == study.id, *where)))
