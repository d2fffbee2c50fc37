"""Annotators against one another: in pairs, and each against the rest."""

from dataclasses import dataclass

import numpy as np

from annotate.stats.agreement.alpha import alpha_without_each
from annotate.stats.agreement.kappa import Paired, kappas, matches
from annotate.stats.core.means import rate_estimate
from annotate.stats.estimate import Estimate, Floats, Ints
from annotate.stats.panels.panel import MISSING, Panel

MAX_PAIRED = 150
"""In a larger crowd, only this many of the busiest annotators are compared pair by pair."""
ALONE = "No item has been rated by two people."
NEVER_LED = "The other annotators never settled on this label."


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    kappa: Estimate


@dataclass(frozen=True)
class Annotator:
    n: int
    agreement: Estimate
    """With the other people who rated the same units, as is `kappa`."""
    kappa: Estimate
    alpha_without: Estimate


def annotators(panel: Panel) -> dict[str, Annotator]:
    without = alpha_without_each(panel)
    everyone = np.arange(len(panel.votes.unit))
    rest, vote = _beside_the_rest(panel, everyone, "Nobody else rated the same items.")
    found = zip(
        panel.people, panel.votes_by_person, matches(rest, panel.votes.rater[vote]), strict=True
    )
    return {name: Annotator(len(votes), *match, without[name]) for name, votes, match in found}


def against_the_rest(panel: Panel, votes: Ints | None = None, empty: str = ALONE) -> Paired:
    """Each of these votes (by default, all) beside the other people's on the same unit."""
    votes = np.arange(len(panel.votes.unit)) if votes is None else votes
    return _beside_the_rest(panel, votes, empty)[0]


def _beside_the_rest(panel: Panel, votes: Ints, empty: str) -> tuple[Paired, Ints]:
    """With each row's vote."""
    unit, own = panel.votes.unit[votes], panel.votes.label[votes]
    others = _others(panel, votes)
    row, label = np.nonzero(others)
    share = others[row, label] / (panel.raters[unit[row]] - 1)
    return Paired(panel, unit[row], own[row], label, empty, share), votes[row]


def _others(panel: Panel, votes: Ints) -> Ints:
    """For each of these votes, the other people's count of each label on its unit."""
    others = panel.counts[panel.votes.unit[votes]]
    others[np.arange(len(votes)), panel.votes.label[votes]] -= 1
    return others


def pairs(panel: Panel) -> list[Pair]:
    """Cohen's kappa for each two annotators who share a unit."""
    busiest = np.argsort([-len(votes) for votes in panel.votes_by_person], kind="stable")
    chosen = np.sort(busiest[:MAX_PAIRED])
    table = np.full((len(chosen), panel.size), MISSING, dtype=np.int16)
    for row, person in enumerate(chosen):
        votes = panel.votes_by_person[person]
        table[row, panel.votes.unit[votes]] = panel.votes.label[votes]
    results = []
    for row, person in enumerate(chosen):
        units = panel.votes.unit[panel.votes_by_person[person]]
        own = table[row, units].astype(np.intp)
        later, theirs = chosen[row + 1 :], table[row + 1 :, units]
        other, at = np.nonzero(theirs >= 0)
        paired = Paired(panel, units[at], own[at], theirs[other, at].astype(np.intp), ALONE)
        results += [
            Pair(panel.people[person], panel.people[second], kappa)
            for second, kappa in zip(later, kappas(paired, other, len(later)), strict=True)
            if kappa.n
        ]
    return results


def pair_confusion(panel: Panel) -> Ints:
    """How many pairs of people gave each two labels to one unit. Symmetric."""
    counts = panel.counts.astype(float)
    confusion: Ints = (counts.T @ counts).round().astype(np.intp)
    np.fill_diagonal(confusion, (confusion.diagonal() - panel.counts.sum(axis=0)) // 2)
    return confusion


def others_verdicts(panel: Panel) -> tuple[Floats, Floats]:
    """By unit and label: for how many of its voters the label leads among the other people, and
    how many of those gave it themselves. Labels that tie for the lead share it."""
    leads, found = np.zeros((2, *panel.counts.shape))
    for own in np.flatnonzero(panel.counts.any(axis=0)):
        units = np.flatnonzero((panel.counts[:, own] > 0) & (panel.raters > 1))
        others = panel.counts[units]
        others[:, own] -= 1
        top = others == others.max(axis=1, keepdims=True)
        shares = top / top.sum(axis=1, keepdims=True) * panel.counts[units, own, None]
        leads[units] += shares
        found[units, own] = shares[:, own]
    return leads, found


def share_of_votes(panel: Panel, hits: Floats, tries: Floats | Ints, empty: str) -> Estimate:
    """`hits` of `tries` on each unit, whose voters share its weight."""
    units = np.flatnonzero((tries > 0) & (panel.raters > 1))
    weight = panel.weight[units] * tries[units] / panel.raters[units]
    return rate_estimate(hits[units] / tries[units], panel.cluster[units], weight, empty=empty)


def leave_one_out_recall(panel: Panel) -> dict[str, Estimate]:
    """For each label: where it leads among the other people, how often one person gives it."""
    leads, found = others_verdicts(panel)
    return {
        label: share_of_votes(panel, found[:, index], leads[:, index], NEVER_LED)
        for index, label in enumerate(panel.labels)
    }
