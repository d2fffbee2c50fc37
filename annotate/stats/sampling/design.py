"""What is known about how items were chosen for people, and what follows from it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from annotate.stats.core.lookup import among
from annotate.stats.dataset import CHOSEN, ORIGIN, WAVE, WORTH, Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.wording import counted

HAND_PICKED = (
    "People's items were hand-picked, so their labels stand for no others. Draw a random sample."
)
FINISHED = 0.98
"""A sample counts as whole from this share on, since some items are skipped by everyone."""


def correction_obstacle(dataset: Dataset) -> str:
    """Why people's labels cannot correct a judge's rates; empty where they can."""
    items = dataset.items
    if drawn(items).any() and not (in_sample(items) & labelled_items(dataset)).any():
        return "People have labelled none of the sampled items yet."
    return HAND_PICKED if dataset.hand_picked else ""


def labelled_items(dataset: Dataset) -> Flags:
    return among(dataset.items.index, dataset.unjudged["item"])


def drawn(items: pd.DataFrame) -> Flags:
    """Whether each item may be in a recorded sample. A file tells only by its probabilities."""
    recorded = items["probability"].to_numpy(dtype=float) > 0
    return recorded & items["sampled"].to_numpy(dtype=bool) if "sampled" in items else recorded


def waves(items: pd.DataFrame) -> Ints:
    """Numbered from 0. Items imported after people had labelled start a wave of their own."""
    if WAVE not in items:
        return np.zeros(len(items), dtype=np.intp)
    return pd.factorize(items[WAVE], sort=True, use_na_sentinel=False)[0]


def unrecorded(items: pd.DataFrame) -> Flags:
    """Items in a wave that no draw has covered. Its labels are taken to be a random sample."""
    wave = waves(items)
    found: Flags = np.bincount(wave, items["probability"].to_numpy(dtype=float) > 0)[wave] == 0
    return found


def in_sample(items: pd.DataFrame) -> Flags:
    """Whether a label on each item would stand for other items too."""
    assumed = unrecorded(items)
    if "sampled" in items and not assumed.all():
        assumed = assumed & items["sampled"].to_numpy(dtype=bool)
    return drawn(items) | assumed


def left_out_of_draws(items: pd.DataFrame) -> Flags:
    """Items with no chance of a label so far, as where the draws were among other items only."""
    if "sampled" not in items or not drawn(items).any():
        return np.zeros(len(items), dtype=bool)
    found = items["probability"].isna() & ~items["sampled"].astype(bool)
    if "reached" in items:
        found |= items["reached"] <= 1e-12
    return found.to_numpy(dtype=bool)


def has_origin(items: pd.DataFrame, *origins: str) -> Flags:
    if ORIGIN not in items:
        return np.full(len(items), "imported" in origins)
    return items[ORIGIN].isin(origins).to_numpy(dtype=bool)


def worths(items: pd.DataFrame) -> Floats:
    """How much each item's label counts in a sample: 1, or less for a chosen item."""
    if WORTH not in items:
        return np.ones(len(items))
    return items[WORTH].fillna(1).to_numpy(dtype=float)


def chosen_worths(items: pd.DataFrame, chosen_at: Floats, labelled_at: Floats) -> Floats:
    """For each chosen item, the chance that the random labelling since would have reached it.

    Choosing an item takes it from the pool, so later random labels cannot stand for it, while
    earlier ones do. With this weight it fills just that hole. Both times are NaN for never.
    """
    is_chosen, worth = has_origin(items, *CHOSEN), np.full(len(items), np.nan)
    model = pd.factorize(items["model"], use_na_sentinel=False)[0]
    pool = (waves(items) * (model.max(initial=0) + 1) + model) * 2 + in_sample(items)
    for rows in (pool == code for code in np.unique(pool[is_chosen])):
        own, times = rows & is_chosen, np.sort(labelled_at[rows & ~is_chosen])
        times = times[~np.isnan(times)]
        taken = np.searchsorted(np.sort(chosen_at[own]), times)
        left = rows.sum() - np.arange(len(times)) - taken
        passed_over = np.append(np.cumprod((1 - 1 / left)[::-1])[::-1], 1)
        worth[own] = 1 - passed_over[np.searchsorted(times, chosen_at[own], side="right")]
    return worth


def share_labelled(dataset: Dataset) -> float:
    """Of a drawn sample. It is 1 once that is finished, and where there is none."""
    sampled = drawn(dataset.items) & ("sampled" in dataset.items)
    share = float(labelled_items(dataset)[sampled].mean()) if sampled.any() else 1.0
    return 1.0 if share >= FINISHED else share


def is_only_the_sample(dataset: Dataset) -> bool:
    """Whether the items that the sample passed over are missing, as in a file of labels alone."""
    chance = dataset.items["probability"].to_numpy(dtype=float)
    return bool((chance < 1).any() and drawn(dataset.items).all() and labelled_items(dataset).all())


def describe_sample(dataset: Dataset) -> list[str]:
    """What a reader must know about the human sample before trusting a corrected rate."""
    items, labelled = dataset.items, labelled_items(dataset)
    sampled = drawn(items)
    if dataset.hand_picked:
        return [HAND_PICKED]
    if not sampled.any():
        if not labelled.any():
            return []
        if labelled.all():
            return ["People labelled every item, so the corrected rates are their own rates."]
        return [*_without_a_draw(items, labelled)]
    notes = ["Each labelled item is weighted by the inverse of its recorded sampling probability."]
    if is_only_the_sample(dataset):
        return [*notes, "Only the sampled items are here, so the corrected rates are people's own."]
    if outside := (labelled & ~in_sample(items)).sum():
        notes.append(f"Labelled items outside the sample correct no rate: {outside:,}.")
    if "sampled" in items and (waiting := (sampled & ~labelled).sum()):
        notes.append(
            f"Sampled items that are still unlabelled: {waiting:,} of {sampled.sum():,}. "
            "The rates assume that they are like those already done."
        )
    passed = left_out_of_draws(items) & items["probability"].isna().to_numpy()
    if passed.any():
        notes.append(f"Items that every draw left out: {passed.sum():,}. No label stands for them.")
    if late := (unrecorded(items) & ~passed).sum():
        notes.append(
            f"Items that no draw has covered: {late:,}. Labels on them stand only for those items."
        )
    return notes


def _without_a_draw(items: pd.DataFrame, labelled: Flags) -> Iterator[str]:
    of_all = f"of all {len(items):,}{' within each import' * bool(waves(items).any())}"
    dealt, vouched, imported = (
        int((labelled & has_origin(items, origin)).sum()) for origin in ("", "random", "imported")
    )
    if dealt:
        yield f"The queue dealt {counted(dealt, 'labelled item')} in random order, out {of_all}."
    if vouched:
        yield f"The labels of {counted(vouched, 'item')} were imported as a random sample {of_all}."
    if imported:
        yield (
            f"No sampling probabilities are recorded, so the corrected rates assume that the "
            f"{imported:,} items with imported labels are a random sample {of_all}, where no "
            "column, judge or order of rows speaks against it."
        )
