"""What differs between two states of a study: its items, labels, gold, judges and settings."""

import hashlib
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import Text, cast, func
from sqlmodel import col, select

from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold
from annotate.store.tables.studies import IS_MEASURED, Item, ItemText, Sample
from annotate.studies.access import OpenStudy

_PLACE = ["item", "part", "question"]


@dataclass(frozen=True)
class State:
    study: OpenStudy
    dataset: Dataset


def changes_between(before: State, after: State) -> dict[str, Any]:
    """Labels and gold are compared on the items that both have, and on those that were added."""
    old, new = _texts(before.study), _texts(after.study)
    settings = before.study.settings.model_dump(), after.study.settings.model_dump()
    return {
        "items": {
            "added": [key for key in new if key not in old],
            "removed": [key for key in old if key not in new],
            "edited": [key for key in new if old.get(key, new[key]) != new[key]],
        },
        "labels": _counted(_compared(before.dataset, after.dataset, "human")),
        "gold": _gold(before.dataset, after.dataset),
        "judges": _judges(before.dataset, after.dataset),
        "draws": {"before": _draws(before.study), "after": _draws(after.study)},
        "settings": {
            name: {"before": value, "after": settings[1][name]}
            for name, value in settings[0].items()
            if value != settings[1][name]
        },
        "task_changed": before.study.task != after.study.task,
    }


def _texts(study: OpenStudy) -> dict[str, bytes]:
    query = select(Item.key, cast(ItemText.content, Text)).where(ItemText.item_id == Item.id)
    query = query.where(Item.study_id == study.id, IS_MEASURED).order_by(col(Item.id))
    with study.read() as session:
        rows = session.connection().execute(query.execution_options(yield_per=2000))
        return {key: hashlib.sha256(text.encode()).digest() for key, text in rows}


def _draws(study: OpenStudy) -> int:
    with study.read() as session:
        return session.exec(select(func.count()).where(Sample.study_id == study.id)).one()


def _differing(old: pd.DataFrame, new: pd.DataFrame, keys: list[str], kept: pd.Index) -> Any:
    """Rows with `before`, `after`, and `_merge`, which says where a row is on one side only."""
    old, new = old.loc[old["item"].isin(kept), [*keys, "value"]], new[[*keys, "value"]]
    if old.empty and new.empty:  # pandas cannot join two empty columns of Arrow strings.
        old, new = old.astype(object), new.astype(object)
    both = old.merge(new, "outer", keys, suffixes=("_old", "_new"), indicator=True)
    both = both.rename(columns={"value_old": "before", "value_new": "after"})
    is_same = (both["before"] == both["after"]) | (both["before"].isna() & both["after"].isna())
    return both[~is_same | (both["_merge"] != "both")]


def _compared(before: Dataset, after: Dataset, kind: str) -> Any:
    old, new = (each.ratings[each.ratings["kind"] == kind] for each in (before, after))
    return _differing(old, new, [*_PLACE, "rater"], after.items.index)


def _counted(rows: Any) -> dict[str, int]:
    sides = {"added": "right_only", "changed": "both", "removed": "left_only"}
    return {name: int((rows["_merge"] == side).sum()) for name, side in sides.items()}


def _gold(before: Dataset, after: Dataset) -> list[dict[str, Any]]:
    old, new = (derive_gold(each).astype(dict.fromkeys(_PLACE, "str")) for each in (before, after))
    rows = _differing(
        old.dropna(subset="value"), new.dropna(subset="value"), _PLACE, after.items.index
    )
    rows = rows[[*_PLACE, "before", "after"]].astype(object)
    return [*rows.where(rows.notna(), None).to_dict("records")]


def _judges(before: Dataset, after: Dataset) -> dict[str, Any]:
    old, new = (
        set(each.ratings.loc[each.ratings["kind"] == "judge", "rater"].unique())
        for each in (before, after)
    )
    rows = _compared(before, after, "judge")
    return {
        "added": sorted(new - old),
        "removed": sorted(old - new),
        "changed": {
            name: _counted(own) for name, own in rows.groupby("rater") if name in old & new
        },
    }
