"""A judge against gold, and against people's own votes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annotate.stats.agreement.kappa import Paired, matches
from annotate.stats.core.means import mean_estimate, rate_estimate
from annotate.stats.core.scale import nearest
from annotate.stats.estimate import Estimate, Flags, Floats, Ints
from annotate.stats.panels.panel import INVALID, MISSING, Answers, Panel
from annotate.tasks import NONE


@dataclass(frozen=True)
class JudgeScore:
    n: int
    """Valid answers with a gold label: what the estimates rest on."""
    invalid: int
    """Failed and off-scale answers, with or without a gold label."""
    without_gold: int
    """Valid answers that accuracy and kappa leave out, because people's votes are unresolved."""
    accuracy: Estimate
    kappa: Estimate
    weighted_kappa: Estimate | None
    rank_correlation: Estimate | None
    mean_signed_error: Estimate | None
    """The judge's score minus people's. This and the two above are for ordered scales, and are
    against `Panel.reference`, which tied items have too."""
    within_one_turn: Estimate | None
    confusion: Ints
    """Counts, with gold in rows and the judge in columns."""
    invalid_by_gold: dict[str, int]
    unanswered: int = 0
    """Units on which the judge has no answer at all, valid or not."""
    icc: Estimate | None = None
    mean_absolute_error: Estimate | None = None


def answers_of(panel: Panel, judge: str) -> Answers:
    """A judge may have answered nothing in a split."""
    size = panel.size
    return panel.judges.get(judge) or Answers(np.full(size, MISSING), np.full(size, np.nan))


def against_gold(panel: Panel, answers: Answers, units: Ints | None = None) -> Paired:
    comparable = answers.valid & (panel.gold >= 0)
    units = np.flatnonzero(comparable) if units is None else units[comparable[units]]
    empty = "No item has both a gold label and a valid answer from the judge."
    return Paired(panel, units, panel.gold[units], answers.label[units], empty)


def against_reference(panel: Panel, answers: Answers, units: Ints | None = None) -> Paired:
    """For an ordered scale."""
    comparable = answers.valid & ~np.isnan(panel.reference)
    units = np.flatnonzero(comparable) if units is None else units[comparable[units]]
    exact = panel.reference[units]
    empty = "No item has both people's rating and a valid answer from the judge."
    return Paired(
        panel, units, nearest(exact, panel.numbers), answers.label[units], empty, 1.0, exact
    )


def score_judge(panel: Panel, answers: Answers) -> JudgeScore:
    paired, width = against_gold(panel, answers), len(panel.labels)
    invalid = answers.label == INVALID
    fell_on = np.bincount(panel.gold[invalid & (panel.gold >= 0)], minlength=width)
    near = None
    if panel.question.names_a_turn:
        close = neighbouring_turns(panel)[paired.first, paired.second]
        near = rate_estimate(close, panel.cluster[paired.units], paired.weight, empty=paired.empty)
    confusion = np.bincount(paired.first * width + paired.second, minlength=width**2)
    score = JudgeScore(
        n=paired.n,
        invalid=int(invalid.sum()),
        without_gold=int((answers.valid & panel.unresolved).sum()),
        accuracy=paired.accuracy(),
        kappa=paired.kappa(),
        weighted_kappa=None,
        rank_correlation=None,
        mean_signed_error=None,
        within_one_turn=near,
        confusion=confusion.reshape(width, width),
        invalid_by_gold=dict(zip(panel.labels, fell_on.tolist(), strict=True)),
        unanswered=int((~answers.given).sum()),
    )
    return _with_order(score, panel, answers) if panel.ordered else score


def _with_order(score: JudgeScore, panel: Panel, answers: Answers) -> JudgeScore:
    paired, span = against_reference(panel, answers), float(np.ptp(panel.numbers))
    scores, cluster = answers.score[paired.units], panel.cluster[paired.units]

    def mean(values: Floats, least: float) -> Estimate:
        return mean_estimate(values, cluster, paired.weight, (least, span), empty=paired.empty)

    return replace(
        score,
        weighted_kappa=paired.weighted_kappa(),
        rank_correlation=paired.rank_correlation(scores),
        mean_signed_error=mean(scores - paired.numbers, -span),
        icc=paired.intraclass(scores),
        mean_absolute_error=mean(np.abs(scores - paired.numbers), 0),
    )


def neighbouring_turns(panel: Panel) -> Flags:
    """Which labels of a turn question are one turn apart at most. "No turn" is near no turn."""
    turns = np.array([-2 if label == NONE else int(label) for label in panel.labels])
    close: Flags = np.abs(turns[:, None] - turns) <= 1
    return close


@dataclass(frozen=True)
class LabelScore:
    gold: int
    """Units with this gold label that the judge answered, validly or not."""
    found: int
    recall: Estimate
    precision: Estimate
    recall_with_invalid: Estimate
    """With invalid and missing answers as misses, as the verdict counts them."""
    valid: int = 0
    """Of `gold`, those with a valid answer: what `recall` is a share of."""
    unanswered: int = 0
    """Units with this gold label that are not among `gold`."""


def score_labels(panel: Panel, answers: Answers) -> dict[str, LabelScore]:
    compared = np.flatnonzero(panel.gold >= 0)
    gold, said = panel.gold[compared], answers.label[compared]

    def right(rows: Flags, empty: str) -> Estimate:
        units = compared[rows]
        hits = gold[rows] == said[rows]
        return rate_estimate(hits, panel.cluster[units], panel.weight[units], empty=empty)

    no_gold = "No gold item with this label has a valid answer from the judge."
    return {
        label: LabelScore(
            gold=int(((gold == index) & (said != MISSING)).sum()),
            found=int(((gold == index) & (said == index)).sum()),
            recall=right((gold == index) & (said >= 0), no_gold),
            precision=right(said == index, "The judge never gave this label to a gold item."),
            recall_with_invalid=right(gold == index, no_gold),
            valid=int(((gold == index) & (said >= 0)).sum()),
            unanswered=int(((gold == index) & (said == MISSING)).sum()),
        )
        for index, label in enumerate(panel.labels)
    }


@dataclass(frozen=True)
class Match:
    agreement: Estimate
    kappa: Estimate

    @classmethod
    def of(cls, paired: Paired) -> Self:
        return cls(paired.accuracy(), paired.kappa())


def against_people(panel: Panel, answers: Answers, votes: Ints | None = None) -> Match:
    """Against one person's votes, or by default all, where each unit's votes share its weight."""
    chosen = np.arange(len(panel.votes.unit)) if votes is None else votes
    paired = _beside_votes(panel, answers, chosen[answers.valid[panel.votes.unit[chosen]]])
    share = 1 / panel.raters[paired.units] if votes is None else 1.0
    return Match.of(replace(paired, share=share))


def against_each_person(panel: Panel, answers: Answers) -> dict[str, Match]:
    votes = np.flatnonzero(answers.valid[panel.votes.unit])
    found = matches(_beside_votes(panel, answers, votes), panel.votes.rater[votes])
    return {person: Match(*match) for person, match in zip(panel.people, found, strict=True)}


def _beside_votes(panel: Panel, answers: Answers, votes: Ints) -> Paired:
    units = panel.votes.unit[votes]
    empty = "The judge has no valid answer on the items that were labelled."
    if not panel.people:
        empty = "There are no annotators' own labels to compare it with."
    return Paired(panel, units, panel.votes.label[votes], answers.label[units], empty)
