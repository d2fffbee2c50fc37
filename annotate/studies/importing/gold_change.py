"""What an import will do to a study's gold."""

from dataclasses import replace

import pandas as pd
from sqlmodel import Session, select

from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold
from annotate.store.tables.studies import IS_MEASURED, Item
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import read_dataset
from annotate.studies.importing.items import ItemPlan
from annotate.studies.importing.ratings import RaterPlan

_COLUMNS = ["item", "question", "part", "value", "rater", "kind"]


def gold_change(
    session: Session, study: OpenStudy, items: ItemPlan, raters: list[RaterPlan]
) -> dict[str, int]:
    dataset = read_dataset(session, study)
    measured = select(Item.id, Item.key).where(Item.study_id == study.id, IS_MEASURED)
    keys = dict(session.exec(measured).all())
    before, after = _settled(dataset), _settled(_after(dataset, keys, items, raters))
    return {
        "settled": len(after.keys() - before.keys()),
        "changed": sum(after[key] != before[key] for key in before.keys() & after.keys()),
        "unsettled": len(before.keys() - after.keys()),
    }


def _after(
    dataset: Dataset, keys: dict[int, str], items: ItemPlan, raters: list[RaterPlan]
) -> Dataset:
    """With the ratings that it will have. `keys` are the study's own, by item id."""
    own = {record: keys[item] for record, item in items.stored.items() if item in keys}
    own |= items.new.keys
    added = pd.DataFrame(
        [
            (own[record], *place, value, rater.name, rater.kind)
            for rater in raters
            if rater.kind != "judge" and not rater.excluded
            for record, answers in rater.written.items()
            if record in own
            for place, (value, _) in answers.items()
        ],
        columns=_COLUMNS,
        dtype="str",
    )
    cleared = {keys[item] for item in items.changes.set_aside if item in keys}
    old = dataset.ratings[dataset.ratings["kind"] != "judge"]
    whose = (pd.MultiIndex.from_frame(each[["item", "rater"]]) for each in (old, added))
    gone = next(whose).isin(next(whose)) | old["item"].isin(cleared)
    return replace(
        dataset,
        ratings=pd.concat([old.loc[~gone, _COLUMNS], added], ignore_index=True),
        referred=frozenset(place for place in dataset.referred if place[0] not in cleared),
    )


def _settled(dataset: Dataset) -> dict[tuple[str, str, str], str]:
    gold = derive_gold(dataset).dropna(subset="value")
    item, question, part, value = (gold[name].tolist() for name in _COLUMNS[:4])
    return dict(zip(zip(item, question, part, strict=True), value, strict=True))
