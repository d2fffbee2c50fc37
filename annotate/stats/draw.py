"""Draw whole clusters for people to label, and work out every item's probability."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.options import option
from annotate.stats import views
from annotate.stats.core.lookup import among
from annotate.stats.dataset import CHOSEN, Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.panels.coding import judged_panel
from annotate.stats.panels.panel import Panel
from annotate.stats.sampling.design import (
    drawn,
    has_origin,
    in_sample,
    labelled_items,
    unrecorded,
    waves,
    worths,
)
from annotate.stats.sampling.population import IMPORT, UNDRAWN, WAITING, Design
from annotate.wording import in_words

INVALID_STRATUM = "no valid answer"
MIN_PER_STRATUM = 2
BATCH_CLUSTERS = 20
DOUBTS = {"sure": 0.05, "fairly sure": 0.2, "unsure": np.inf}
"""A cluster's stratum, by the mean probability that the judge leaves to other answers."""


@dataclass(frozen=True)
class SampleRequest:
    size: int
    """How many items to add to the sample."""
    judge: str | None = None
    """Stratify by this judge's label for `question`. Without one, the draw is simply random."""
    question: str | None = None
    seed: int = 0
    unsure: bool = False
    """Stratify by the judge's doubt instead, and draw more where it is unsure."""
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Draw only among the items that have one of these values in each of these columns."""

    @property
    def conditions(self) -> str:
        return in_words(f"{column} is {in_words(v, 'or') or 'blank'}" for column, v in self.where)


@dataclass(frozen=True)
class Stratum:
    items: int
    drawn_before: int
    drawn_now: int
    probability: float
    """The mean over its items, for all draws so far together."""


@dataclass(frozen=True)
class Draw:
    probability: "pd.Series[float]"
    """For every item, drawn or not, by key. It is 0 where no draw could have reached it."""
    gain: "pd.Series[float]"
    """How much of each item's probability this draw added."""
    earlier: list[str]
    """The keys of the items that were in the sample already."""
    positions: "pd.Series[float]"
    """For each item drawn now: its place in the queue, from 0 to 1."""
    strata: dict[str, Stratum]
    seed: int

    @property
    def added(self) -> int:
        return len(self.positions)


def _judge_strata(panel: Panel, judge: str) -> "pd.Series[str]":
    """Each item's stratum: the rarest label that the judge gave anywhere in its cluster."""
    answers = panel.judges[judge]
    names = [*map(panel.name, panel.labels), INVALID_STRATUM]
    label = answers.label
    if panel.question.unit == "option":
        names = [*map(panel.name, panel.question.values), "none", INVALID_STRATUM]
        label = np.where(label == 1, panel.choice, np.where(label == 0, len(names) - 2, -1))
    label = np.where(label >= 0, label, len(names) - 1)
    by_rarity = np.argsort(np.bincount(label, minlength=len(names)), kind="stable")
    rarity = np.argsort(by_rarity)
    cluster = pd.factorize(panel.items["cluster"], sort=True)[0]
    rarest = np.full(cluster.max() + 1, len(names))
    np.minimum.at(rarest, panel.cluster, rarity[label])
    ordered = np.array([*(names[index] for index in by_rarity), INVALID_STRATUM])
    return pd.Series(ordered[rarest[cluster]], index=panel.items.index, dtype="str")


def _doubt_strata(panel: Panel, judge: str) -> tuple["pd.Series[str]", Floats]:
    """Each item's stratum, and how far people's labels there should stray from the judge's."""
    confidence = panel.judges[judge].confidence
    if confidence is None:
        raise UserError(
            f"{judge} gives no probabilities for “{panel.question.name}”, so it is not known "
            "where it is unsure. Fit the learned judge, or stratify by this one's label."
        )
    cluster = panel.design.cluster
    doubt = np.nan_to_num(1 - confidence, nan=0.5)
    units = np.bincount(panel.cluster, minlength=cluster.max() + 1)
    mean = np.where(
        units > 0, np.bincount(panel.cluster, doubt, len(units)) / np.maximum(units, 1), 0.5
    )
    level = np.searchsorted(list(DOUBTS.values()), mean, side="right")[cluster]
    typical = np.minimum(np.bincount(level, mean[cluster]) / np.maximum(np.bincount(level), 1), 0.5)
    # A judge can be sure and wrong, so no stratum is drawn at under a quarter of another's rate.
    spread = np.sqrt(typical * (1 - typical) + 0.02)[level]
    return pd.Series(np.array(list(DOUBTS))[level], panel.items.index, dtype="str"), spread


def draw_sample(dataset: Dataset, request: SampleRequest) -> Draw:
    """Add about `request.size` items to the sample, in whole clusters.

    Each stratum gets a share in proportion to the square root of its size: rare labels are
    oversampled, but no weight grows so large that a few items decide a rate. By doubt, the
    shares are Neyman's.
    """
    items, size, seed = dataset.items.sort_index(), request.size, request.seed
    if size < 1:
        raise UserError("A sample needs a size of 1 or more.")
    if seed < 0:
        raise UserError("A seed is a whole number from 0 up.")
    before, prior = sample_so_far(dataset, items, seed)
    if before.all():
        raise UserError(
            "Every item is already in the sample or labelled, so there is nothing left to draw."
            if len(items)
            else "The study has no items to draw from. Import some first."
        )
    inside = np.ones(len(items), dtype=bool)
    if request.where:
        labelled = labelled_items(replace(dataset, items=items))
        dataset = views.view(dataset, dict(request.where))
        inside = among(items.index, dataset.items.index.to_series())
        before, prior = _as_labelled(items, ~inside & unrecorded(items), before, labelled, prior)
    everything, earlier = pd.Series(prior, items.index), items.index[before].tolist()
    if request.where:
        items, before, prior = items[inside], before[inside], prior[inside]
        if before.all():
            raise UserError("Those items are all in the sample already, so none is left to draw.")
    cluster = pd.factorize(items["cluster"], sort=True)[0]
    names, spread = pd.Series("", items.index), None
    if request.unsure and request.judge is None:
        raise UserError(f"To draw where a judge is unsure, name it with {option('judge')}.")
    if request.judge is not None:
        panel = judged_panel(dataset, request.judge, request.question)
        if request.unsure:
            names, spread = _doubt_strata(panel, request.judge)
        else:
            names = _judge_strata(panel, request.judge)
    stratum, distinct = pd.factorize(names, sort=True)
    claims = np.sqrt(np.bincount(stratum)) if spread is None else np.bincount(stratum, spread)
    wanted = _allocate(size, claims, np.bincount(stratum, ~before))
    # Each draw gets random numbers of its own, even under the same seed.
    random = np.random.default_rng([seed, len(earlier)])
    now, probability = np.zeros(len(items), dtype=bool), prior.copy()
    for index, count in enumerate(wanted):
        rows = stratum == index
        left = np.unique(cluster[rows & ~before])
        if len(left) == 0:
            probability[rows] = 1
            continue
        share = count / (rows & ~before).sum()
        # The number of clusters is fixed before any is drawn, so their sizes cannot bias the draw.
        fewest = MIN_PER_STRATUM if len(wanted) > 1 else 1
        taken = min(max(round(share * len(left)), fewest), len(left))
        now |= np.isin(cluster, random.choice(left, taken, replace=False)) & ~before
        probability[rows] += (1 - prior[rows]) * taken / len(left)
    summary = {
        str(name): Stratum(
            int(rows.sum()),
            int(before[rows].sum()),
            int(now[rows].sum()),
            float(probability[rows].mean()),
        )
        for name, rows in ((name, stratum == index) for index, name in enumerate(distinct))
    }
    chances = everything.copy()
    chances[items.index] = np.minimum(probability, 1)
    positions = pd.Series(_queue(cluster[now], random), items.index[now])
    return Draw(chances, chances - everything, earlier, positions, summary, seed)


def _as_labelled(
    items: pd.DataFrame, rows: Flags, before: Flags, labelled: Flags, prior: Floats
) -> tuple[Flags, Floats]:
    """For `rows`, which a draw is not for: only labelled ones join it, so they cost nothing."""
    joined = before & (labelled | ~rows)
    cell = [waves(items), items["model"].to_numpy(), rows]
    share = pd.Series(joined).groupby(cell, dropna=False).transform("mean").to_numpy(dtype=float)
    return joined, np.where(rows, share, prior)


def labels_needed(dataset: Dataset, keys: pd.Index, wanted: int) -> int:
    """How many more labels these items want, if each is to have `wanted` people's."""
    ratings = dataset.ratings
    people = ratings.loc[ratings["kind"] == "human", ["item", "rater"]].drop_duplicates()
    given = people["item"].value_counts().reindex(keys, fill_value=0)
    return int((wanted - given).clip(lower=0).sum())


def _queue(cluster: Ints, random: np.random.Generator) -> Floats:
    """Clusters fall into batches at random, and each batch's items are shuffled.

    A half-finished sample is then a random one too, across strata, and siblings are not adjacent.
    """
    distinct, row = np.unique(cluster, return_inverse=True)
    batches = max(len(distinct) // BATCH_CLUSTERS, 1)
    batch = random.permutation(len(distinct)) % batches
    places: Floats = (batch[row] + random.random(len(cluster))) / batches
    return places


def sample_so_far(dataset: Dataset, items: pd.DataFrame, seed: int) -> tuple[Flags, Floats]:
    """Which items are in the sample already, and each item's probability of that."""
    labelled = labelled_items(replace(dataset, items=items))
    recorded = items["probability"].fillna(0).to_numpy(dtype=float)
    before = drawn(items) & (labelled | ("sampled" in items))
    design = Design(dataset)
    whole = design.population(np.arange(len(items)), labelled)
    is_chosen = has_origin(items, *CHOSEN) & (whole.worth < 1)
    assumed = unrecorded(items) & in_sample(items) & labelled & ~is_chosen
    # Labels that are seen to be uneven would carry their bias into the sample.
    assumed &= ~np.isin(design.model, [model for flaw in whole.flaws() for model in flaw.models])
    if any(gap.column not in (IMPORT, UNDRAWN, WAITING, "model") for gap in whole.gaps):
        assumed &= _is_whole(waves(items), labelled)
    if dataset.hand_picked or not assumed.any():
        return before, recorded
    # The queue serves clusters in random order, so the work so far is a random sample itself: of
    # the items that there were at the time.
    wave, prior, random = waves(items), recorded.copy(), np.random.default_rng(seed)
    for rows in (wave == code for code in np.unique(wave[assumed])):
        clusters = items["cluster"][rows]
        # A cluster that was chosen whole joins as often as the queue would have reached it.
        reach = pd.Series(worths(items)[rows] * is_chosen[rows]).groupby(clusters.to_numpy()).min()
        reached = reach.index[random.random(len(reach)) < reach]
        begun = among(clusters, clusters[assumed[rows]]) | among(clusters, reached)
        before[rows] = begun
        prior[rows] = clusters[begun].nunique() / clusters.nunique()
    return before, prior


def _is_whole(wave: Ints, labelled: Flags) -> Flags:
    found: Flags = np.bincount(wave, ~labelled)[wave] == 0
    return found


def _allocate(size: int, claims: np.ndarray, left: np.ndarray) -> Floats:
    """Items for each stratum; what a small stratum cannot take goes to the others."""
    wanted, is_open = np.zeros(len(claims)), left > 0
    while is_open.any():
        share = claims * is_open
        offer = (size - wanted[~is_open].sum()) * share / share.sum()
        full = is_open & (offer >= left)
        if not full.any():
            return np.where(is_open, offer, wanted)
        wanted[full], is_open = left[full], is_open & ~full
    return wanted
