"""Agreement among people on each question, with each judge's scores beside it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from annotate.stats.agreement.alpha import alpha
from annotate.stats.agreement.annotators import (
    MAX_PAIRED,
    Annotator,
    Pair,
    annotators,
    pair_confusion,
    pairs,
)
from annotate.stats.agreement.coefficients import COEFFICIENTS, percent_agreement
from annotate.stats.agreement.intended import Intended, compare_intended
from annotate.stats.audit.blind import FairLabels
from annotate.stats.audit.scores import (
    JudgeScore,
    against_gold,
    answers_of,
    neighbouring_turns,
    score_judge,
)
from annotate.stats.core.means import rate_estimate
from annotate.stats.core.resampling import FEW_CLUSTERS, RESAMPLES, SEED
from annotate.stats.correction.estimators import by_people
from annotate.stats.correction.rates import people_score, people_share
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import INLINE, Estimate, Ints, to_json
from annotate.stats.panels.coding import build_panel, measurable, sorted_design
from annotate.stats.panels.groups import by_name, by_part, columns_in, rate_groups
from annotate.stats.panels.panel import Panel
from annotate.stats.summaries.headline import judge_alpha
from annotate.stats.summaries.missing import missing_data
from annotate.tasks import Level

NOBODY = "Nobody has answered yet."


@dataclass(frozen=True)
class AmongPeople:
    """How far people agree on one question."""

    level: Level
    items: int
    """Items that people answered. Each estimate's `n` counts units, such as parts of items."""
    clusters: int
    unresolved: int
    """Items on which people's votes give no gold label."""
    labels: tuple[str, ...]
    coefficients: dict[str, Estimate] = field(metadata=INLINE)
    within_one_turn: Estimate | None
    prevalence: dict[str, Estimate]
    """Each label's share of the ratings."""
    mean: Estimate | None
    """On a numeric ordered scale, such as naturalness: as in the audit and the metrics."""
    mean_by_part: dict[str, Estimate]
    confusion: Ints
    pairs: list[Pair]
    annotators: dict[str, Annotator]
    intended: Intended | None
    notes: list[str]
    panel: Panel = field(repr=False)
    sample_alpha: Estimate | None = None
    """Where alpha is weighted by the sample's design: that of the labelled items as they are."""
    shares: dict[str, Estimate] = field(default_factory=dict)
    """Each label's share of the items, by gold, with ties by their vote shares."""

    @property
    def alpha(self) -> Estimate:
        return self.coefficients["alpha"]


@dataclass(frozen=True)
class JudgeAgreement(JudgeScore):
    """On labels made blind to the judge, as in the audit."""

    alpha: Estimate = field(kw_only=True)
    """With each person's vote, disputed items included: the figure to set beside people's alpha."""


@dataclass(frozen=True)
class QuestionAgreement:
    people: AmongPeople = field(metadata=INLINE)
    judges: dict[str, JudgeAgreement]
    options: dict[str, "QuestionAgreement"]
    """For a several-of question, the same for each option as a yes or no."""
    groups: dict[str, "GroupAgreement"] = field(default_factory=dict)


@dataclass(frozen=True)
class GroupAgreement:
    alpha: Estimate
    percent_agreement: Estimate
    kappa: dict[str, Estimate]
    """Each judge's, against gold."""
    judge_alpha: dict[str, Estimate]


@dataclass(frozen=True)
class Agreement:
    name: str
    provenance: str
    questions: dict[str, QuestionAgreement]
    dataset: Dataset = field(repr=False)
    seed: int = SEED
    resamples: int = RESAMPLES
    by: str = ""
    missing_data: list[str] = field(default_factory=list)
    """What was tied, unanswered or unevenly sampled, and how the figures allow for it."""

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))


def agreement(
    dataset: Dataset,
    questions: Collection[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
) -> Agreement:
    """`by` names item columns, for each of whose groups the main figures are given too."""
    design = sorted_design(dataset)
    panels = [build_panel(dataset, question, design) for question in measurable(dataset, questions)]
    readings, results = FairLabels(dataset), {}
    for panel in panels:
        blind = {name: readings.blind_panel(panel, name) for name in panel.judges}
        groups = _groups(panel, blind, by) if columns_in(by) else {}
        results[panel.question.name] = replace(_question(dataset, panel, blind), groups=groups)
    return Agreement(
        dataset.name,
        dataset.provenance,
        results,
        dataset,
        by=by_name(by) if columns_in(by) else "",
        missing_data=missing_data(dataset, panels, corrected=False),
    )


def _groups(
    panel: Panel, blind: Mapping[str, Panel], by: str | Sequence[str] | None
) -> dict[str, GroupAgreement]:
    own_groups = {judge: rate_groups(own, by) for judge, own in blind.items()}
    found = {}
    for group, units in rate_groups(panel, by).items():
        part = panel.take(units)
        parts = {j: own.take(own_groups[j].get(group, units[:0])) for j, own in blind.items()}
        found[group] = GroupAgreement(
            alpha(part),
            percent_agreement(part),
            {j: against_gold(own, answers_of(own, j)).kappa() for j, own in parts.items()},
            {j: judge_alpha(own, answers_of(own, j)) for j, own in parts.items()},
        )
    return found


def _question(
    dataset: Dataset, panel: Panel, blind: Mapping[str, Panel], *, is_option: bool = False
) -> QuestionAgreement:
    """`blind` has the panel that scores each judge."""
    options = {judge: own.options() for judge, own in blind.items()}
    return QuestionAgreement(
        among_people(dataset, panel, is_option=is_option),
        {
            judge: JudgeAgreement(**vars(score_judge(own, said)), alpha=judge_alpha(own, said))
            for judge, own in blind.items()
            for said in [answers_of(own, judge)]
        },
        {
            name: _question(dataset, one, {j: options[j][name] for j in blind}, is_option=True)
            for name, one in panel.options().items()
        },
    )


def among_people(dataset: Dataset, panel: Panel, *, is_option: bool = False) -> AmongPeople:
    rated = np.flatnonzero(panel.raters > 0)
    shares = panel.counts / np.maximum(panel.raters, 1)[:, None]
    coefficients = {key: entry.compute(panel) for key, entry in COEFFICIENTS.items()}
    numeric, is_turn = panel.ordered and panel.question.numbers, panel.question.names_a_turn
    unweighted = replace(panel, weight=np.ones(panel.size))

    def mean(units: Ints) -> Estimate:
        truth, population = people_score(panel).take(units), panel.population.take(units)
        return by_people(truth, population, panel.bounds, NOBODY).estimate

    return AmongPeople(
        level=panel.question.level,
        items=panel.count_items(rated),
        clusters=len(np.unique(panel.cluster[rated])),
        unresolved=panel.count_items(panel.unresolved),
        labels=panel.labels,
        coefficients=coefficients,
        within_one_turn=percent_agreement(panel, neighbouring_turns(panel)) if is_turn else None,
        prevalence={
            label: rate_estimate(share, panel.cluster[rated], panel.weight[rated], empty=NOBODY)
            for label, share in zip(panel.labels, shares[rated].T, strict=True)
        },
        mean=mean(np.arange(panel.size)) if numeric else None,
        mean_by_part={part: mean(units) for part, units in by_part(panel).items() if numeric},
        confusion=pair_confusion(panel),
        pairs=pairs(panel),
        annotators=annotators(panel),
        intended=None if is_option else compare_intended(dataset, panel),
        notes=_notes(panel, coefficients),
        panel=panel,
        sample_alpha=alpha(unweighted) if panel.is_weighted else None,
        shares={
            label: by_people(people_share(panel, index), panel.population, empty=NOBODY).estimate
            for index, label in enumerate(panel.labels)
        },
    )


def _notes(panel: Panel, coefficients: dict[str, Estimate]) -> list[str]:
    notes = []
    paired = panel.raters > 1
    clusters = len(np.unique(panel.cluster[paired]))
    if 0 < clusters < FEW_CLUSTERS:
        notes.append(
            f"Independent items or clusters with two ratings: only {clusters}. With fewer than "
            f"{FEW_CLUSTERS}, the intervals are rough and may be too narrow."
        )
    alpha, raw = coefficients["alpha"].value, coefficients["percent_agreement"].value
    if alpha is not None and raw is not None and raw >= 0.8 and alpha < 0.5:
        votes = panel.counts[paired].sum(axis=0)
        notes.append(
            f"Alpha is low although raw agreement is {raw:.0%}: {votes.max():,} of {votes.sum():,} "
            "ratings are the same label, so chance alone would agree about as often. Alpha asks "
            "whether people agree on the rare cases."
        )
    if len(panel.people) > MAX_PAIRED:
        notes.append(f"Pairs are given for the {MAX_PAIRED} annotators with the most ratings.")
    return notes
