"""Judges that answer on a scale of their own: a probability, or 0-100 where people used 1-5."""

from dataclasses import replace

import numpy as np
import pandas as pd

from annotate.stats.core.resampling import SEED
from annotate.stats.core.scale import nearest
from annotate.stats.estimate import Flags, Floats
from annotate.stats.panels.panel import Answers, OwnScale, Panel

MIN_DISTINCT = 3
"""Fewer different numbers off the scale may be codes for a failure."""
MIN_OFF_SCALE, MIN_OFF_SHARE = 5, 0.05
MIN_TO_COMPARE = 30
MIN_PER_SIDE = 5
FOLDS = 10


def read_own_scale(panel: Panel, answers: Answers, numbers: Floats) -> Answers:
    """`numbers` is what the judge wrote for each unit, on the scale or not, where it is a number.

    Answers that are no score of its own come back as they are.
    """
    scored = ~np.isnan(numbers)
    if 2 * scored.sum() <= answers.given.sum():
        return answers
    if panel.ordered and len(panel.labels) > 2:
        return (
            _stretched(panel, answers, numbers)
            if _ranks_off_scale(panel, answers, numbers)
            else answers
        )
    no_label = scored & ~np.isin(numbers, panel.question.numbers or ())
    if len(np.unique(numbers[no_label])) < MIN_DISTINCT or no_label.sum() < 0.3 * scored.sum():
        return answers
    return _as_categories(panel, answers, numbers)


def _ranks_off_scale(panel: Panel, answers: Answers, numbers: Floats) -> bool:
    """Whether its numbers off the scale are scores like the others, rather than slips or codes."""
    scored = ~np.isnan(numbers)
    off = scored & ~answers.valid
    if off.sum() < max(MIN_OFF_SCALE, MIN_OFF_SHARE * scored.sum()) or np.ptp(numbers[scored]) == 0:
        return False
    compared = scored & ~np.isnan(panel.reference)
    if compared.sum() < MIN_TO_COMPARE or (compared & off).sum() < MIN_DISTINCT:
        return len(np.unique(numbers[off])) >= MIN_DISTINCT

    def correlation(rows: Flags) -> float:
        sides = numbers[rows], panel.reference[rows]
        if rows.sum() < MIN_TO_COMPARE / 2 or min(map(np.ptp, sides)) == 0:
            return 0.0
        return float(np.corrcoef([pd.Series(side).rank() for side in sides])[0, 1])

    return correlation(compared) >= correlation(compared & ~off) - 0.02


def _stretched(panel: Panel, answers: Answers, numbers: Floats) -> Answers:
    """Its lowest and highest numbers become the ends of the question's scale."""
    scored = ~np.isnan(numbers)
    ends = numbers[scored].min(), numbers[scored].max()
    score = np.where(scored, np.interp(numbers, ends, panel.bounds), answers.score)
    label = np.where(scored, nearest(score, panel.numbers), answers.label)
    return Answers(label, score, OwnScale(numbers))


def _as_categories(panel: Panel, answers: Answers, numbers: Floats) -> Answers:
    scored = ~np.isnan(numbers)
    rows = np.flatnonzero(scored & (panel.gold >= 0))
    gold, weight = panel.gold[rows], panel.weight[rows]
    sizes = np.bincount(gold, minlength=len(panel.labels))
    if (sizes >= MIN_PER_SIDE).sum() < 2:
        return replace(answers, own_scale=OwnScale(numbers))
    ranks = pd.Series(numbers[rows]).rank().to_numpy()
    mean_rank = np.bincount(gold, ranks, len(sizes)) / np.maximum(sizes, 1)
    positive = int(np.where(sizes >= MIN_PER_SIDE, mean_rank, -1).argmax())
    if panel.question.numbers and len(panel.labels) == 2:
        positive = int(np.argmax(panel.question.numbers))  # So that a flipped score shows as one.
    if len(panel.labels) > 2:
        return replace(answers, own_scale=OwnScale(numbers, positive))
    threshold = _best_threshold(numbers[rows], gold == positive, weight)
    cut = np.full(panel.size, threshold)
    # No item is scored by a threshold that its own cluster's labels helped to choose.
    clusters = np.unique(panel.cluster[rows])
    dealt = np.full(panel.cluster.max() + 1, -1)
    dealt[clusters] = np.random.default_rng(SEED).permutation(len(clusters)) % FOLDS
    fold = dealt[panel.cluster]
    for held in np.unique(fold[rows]):
        if (rest := fold[rows] != held).any():
            cut[fold == held] = _best_threshold(
                numbers[rows][rest], gold[rest] == positive, weight[rest]
            )
    label = np.where(numbers >= cut, positive, 1 - positive)
    label = np.where(scored, label, answers.label)
    score = np.where(label >= 0, panel.numbers[label.clip(0)], np.nan)
    return Answers(label, score, OwnScale(numbers, positive, threshold))


def _best_threshold(scores: Floats, positive: Flags, weight: Floats) -> float:
    """Halfway between two scores, where kappa is highest."""
    distinct, place = np.unique(scores, return_inverse=True)
    if len(distinct) < 2:
        return float(distinct[0])
    share = weight / weight.sum()
    missed, passed = (
        np.bincount(place, share * side).cumsum()[:-1] for side in (positive, ~positive)
    )
    rate, flagged = share @ positive, 1 - missed - passed
    chance = rate * (1 - flagged) + flagged * (1 - rate)
    kappa = 1 - (missed + 1 - rate - passed) / chance
    best = np.flatnonzero(kappa >= kappa.max() - 1e-12)
    at = best[len(best) // 2]
    return float(distinct[at : at + 2].mean())
