"""The alternative annotator test (Calderon et al., 2025): may a judge stand in for a person?"""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from annotate.stats.core.means import NO_VARIANCE, cluster_variance, renumber
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.panels.panel import Answers, Panel

DEFAULT_EPSILON = 0.1
MIN_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
PASS_MARK = 0.5


@dataclass(frozen=True)
class Contest:
    """The judge and one annotator, each scored against the other people."""

    n: int
    judge_wins: float
    """The share of items on which the judge does at least as well; a tie counts for both."""
    annotator_wins: float
    p_value: float
    won: bool


@dataclass(frozen=True)
class AltTest:
    epsilon: float
    winning_rate: float | None = None
    advantage_probability: float | None = None
    passed: bool = False
    annotators: dict[str, Contest] = field(default_factory=dict)
    reason: str = ""
    """Why the test could not be run."""


@dataclass(frozen=True)
class WholeTeam:
    """The same contests, held so that they speak for the study.

    Annotators with few items are pooled into one, a missing answer loses, and related items count
    as one piece of evidence.
    """

    beaten: float
    """The share of the ratings that come from annotators against whom the judge holds its own."""
    pooled: int
    """How many annotators were pooled."""

    @property
    def passed(self) -> bool:
        return self.beaten >= PASS_MARK


def whole_team(panel: Panel, answers: Answers, epsilon: float) -> WholeTeam | None:
    """None where too few items have two ratings."""
    shared = [votes[panel.raters[panel.votes.unit[votes]] > 1] for votes in panel.votes_by_person]
    few = [votes for votes in shared if 0 < len(votes) < MIN_ITEMS]
    teams = [votes for votes in shared if len(votes) >= MIN_ITEMS]
    if few and len(np.unique(panel.votes.unit[pool := np.concatenate(few)])) >= MIN_ITEMS:
        teams.append(pool)
    if not teams:
        return None

    def p_value(votes: Ints) -> float:
        judge, own = _wins(panel, answers, votes)
        gaps, cluster = own * 1.0 - judge, renumber(panel.cluster[panel.votes.unit[votes]])
        variance = cluster_variance((gaps - gaps.mean()) / len(gaps), cluster)
        if variance < NO_VARIANCE:
            return float(gaps.mean() >= epsilon or cluster.max() == 0)
        return float(special.ndtr((gaps.mean() - epsilon) / np.sqrt(variance)))

    won = benjamini_yekutieli(np.array([p_value(votes) for votes in teams]))
    return WholeTeam(float(won @ list(map(len, teams)) / sum(map(len, shared))), len(few))


def alt_test(panel: Panel, answers: Answers, epsilon: float = DEFAULT_EPSILON) -> AltTest:
    usable = answers.given & (panel.raters > 1)
    wins = {}
    for name, votes in zip(panel.people, panel.votes_by_person, strict=True):
        votes = votes[usable[panel.votes.unit[votes]]]
        if len(votes) >= MIN_ITEMS:
            wins[name] = _wins(panel, answers, votes)
    if not wins:
        return AltTest(
            epsilon,
            reason=f"It needs an annotator with {MIN_ITEMS} items that the judge and another "
            "person also answered.",
        )
    p_values = np.array([_p_value(own * 1.0 - judge, epsilon) for judge, own in wins.values()])
    won = benjamini_yekutieli(p_values)
    contests = {
        name: Contest(len(judge), float(judge.mean()), float(own.mean()), float(p), bool(rejected))
        for (name, (judge, own)), p, rejected in zip(wins.items(), p_values, won, strict=True)
    }
    advantage = float(np.mean([contest.judge_wins for contest in contests.values()]))
    return AltTest(epsilon, float(won.mean()), advantage, bool(won.mean() >= PASS_MARK), contests)


def _wins(panel: Panel, answers: Answers, votes: Ints) -> tuple[Flags, Flags]:
    unit, own = panel.votes.unit[votes], panel.votes.label[votes]
    if panel.ordered:
        # The lower RMSE against the others belongs to whoever is nearer to their mean.
        value = panel.numbers[own]
        others = (panel.counts[unit] @ panel.numbers - value) / (panel.raters[unit] - 1)
        judge_error = np.nan_to_num(np.abs(answers.score[unit] - others), nan=np.inf)
        lead = (np.abs(value - others) - judge_error).round(9)
    else:
        said = answers.label[unit]
        matches = np.where(said >= 0, panel.counts[unit, np.maximum(said, 0)] - (said == own), 0)
        lead = matches - (panel.counts[unit, own] - 1)
    return lead >= 0, lead <= 0


def _p_value(gaps: Floats, epsilon: float) -> float:
    """One-sided t-test of H0: the mean gap is epsilon or more."""
    if np.ptp(gaps) == 0:
        return 0.0 if gaps[0] < epsilon else 1.0
    # By hand, as is the next: importing scipy.stats would take a third of an audit's time.
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return float(special.stdtr(len(gaps) - 1, (gaps.mean() - epsilon) / error))


def benjamini_yekutieli(p_values: Floats) -> Flags:
    """Which hypotheses are rejected, under any dependence between the tests."""
    ranks, in_order = np.arange(1, len(p_values) + 1), np.sort(p_values)
    passing = in_order[in_order * (len(ranks) / ranks) * np.sum(1 / ranks) <= FALSE_DISCOVERY_RATE]
    rejected: Flags = p_values <= passing.max(initial=-1)
    return rejected
