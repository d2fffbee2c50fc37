"""Gather what a verdict rests on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from annotate.stats.audit.alt_test import AltTest, WholeTeam, alt_test, whole_team
from annotate.stats.audit.bias import Bias, rate_bias, score_bias
from annotate.stats.audit.continuous import Calibration, Continuous, calibration, continuous
from annotate.stats.audit.like_for_like import Beside, DisagreementGap, LikeForLike, Yardstick
from annotate.stats.audit.scores import (
    JudgeScore,
    LabelScore,
    against_gold,
    against_reference,
    score_judge,
    score_labels,
)
from annotate.stats.audit.slices import Slice, WeakSlice, score_slices, weak_slices
from annotate.stats.audit.verdict import Evidence, LabelInUse, ScaleEvidence
from annotate.stats.estimate import Estimate
from annotate.stats.panels.groups import Groups
from annotate.stats.panels.panel import Answers, Panel
from annotate.stats.sampling.population import Gap
from annotate.stats.sampling.reasons import name_gaps

MAX_LEVELS = 10
"""On a longer ordered scale, hitting each single value is not asked of a judge."""
NARROW = 0.5
"""A judge that keeps to this share of the range that people use is on a scale of its own."""


@dataclass(frozen=True)
class Findings:
    """One judge on one question. For a several-of question, labels are its options."""

    score: JudgeScore = field(repr=False)
    alt_test: AltTest = field(repr=False)
    labels: dict[str, LabelScore] = field(repr=False)
    slices: dict[str, dict[str, Slice]] = field(repr=False)
    like_for_like: dict[str, LikeForLike]
    bias: dict[str, Bias]
    whole_team: WholeTeam | None
    fails_on: list[WeakSlice]
    closeness: Beside | None
    """On an ordered scale: quadratic kappa against the other people's mean."""
    shift: Bias | None
    continuous: Continuous | None
    disagreement: DisagreementGap | None = None
    calibration: Calibration | None = None
    """Where the judge has a confidence in its answers."""


def is_graded(panel: Panel) -> bool:
    return panel.ordered and len(panel.labels) > 2


def find(
    panel: Panel,
    answers: Answers,
    yardstick: Yardstick,
    epsilon: float,
    slicings: dict[str, Groups],
    options: Mapping[str, Findings],
) -> Findings:
    if options:
        labels = {name: one.labels["yes"] for name, one in options.items()}
        beside = {name: one.like_for_like["yes"] for name, one in options.items()}
        bias = {name: one.bias["yes"] for name, one in options.items()}
    elif panel.ordered and len(panel.labels) > MAX_LEVELS:
        labels, beside, bias = score_labels(panel, answers), {}, {}
    else:
        labels, bias = score_labels(panel, answers), rate_bias(panel, answers)
        beside = yardstick.by_label(answers)
    slices = score_slices(panel, answers, slicings)
    return Findings(
        score=score_judge(panel, answers),
        alt_test=alt_test(panel, answers, epsilon),
        labels=labels,
        slices=slices,
        like_for_like=beside,
        bias=bias,
        whole_team=whole_team(panel, answers, epsilon),
        fails_on=weak_slices(panel, answers, slices, yardstick),
        closeness=yardstick.closeness(answers) if is_graded(panel) else None,
        shift=score_bias(panel, answers) if is_graded(panel) else None,
        continuous=continuous(panel, answers),
        disagreement=yardstick.disagreement(answers),
        calibration=calibration(panel, answers),
    )


def evidence(panel: Panel, answers: Answers, found: Findings, alpha: Estimate) -> Evidence:
    score, order = found.score, _order(panel, answers, found)
    compared = (against_reference if order else against_gold)(panel, answers)
    counts = np.bincount(compared.first, minlength=1)
    used = {name: _in_use(one)["yes"] for name, one in panel.options().items()} or _in_use(panel)
    # On another scale every label is missed, which says nothing more.
    by_label = not (order and (order.own_range or order.shift.matters))
    return Evidence(
        items=panel.count_items(compared.units),
        mostly_invalid=score.invalid > answers.valid.sum(),
        gold_counts=[counts.max(), counts.sum() - counts.max()] if order else counts.tolist(),
        kappa=score.weighted_kappa if order and score.weighted_kappa else score.kappa,
        alt_test=found.alt_test,
        labels=[
            LabelInUse(
                panel.name(label), found.labels[label], one.recall.annotator, one, found.bias[label]
            )
            for label, one in found.like_for_like.items()
            if used[label] and by_label
        ],
        team=found.whole_team,
        order=order,
        continuous=found.continuous,
        scores_only=answers.own_scale is not None and not answers.valid[panel.gold >= 0].any(),
        weak_slices=found.fails_on,
        alpha=alpha,
        disagreement=found.disagreement,
        unchecked=_unchecked(panel),
        unlabelled=int((~panel.design.labelled).sum()),
        unanswered=panel.count_items((panel.gold >= 0) & ~answers.given),
        not_random=_not_random(panel),
        tied=(panel.count_items(panel.tied), panel.count_items(panel.raters > 0)),
    )


def _unchecked(panel: Panel) -> str:
    """The models and other groups of which people have labelled nothing."""
    population, design = panel.population, panel.design
    model = design.model[panel.item]
    labels, sizes = np.bincount(model, population.rated), np.bincount(model, ~population.known)
    models = [
        Gap("model", design.models[code] or "(none)")
        for code in np.flatnonzero(sizes * (labels == 0))
    ]
    return name_gaps(dict.fromkeys([*models, *population.gaps])) if labels.any() else ""


def _not_random(panel: Panel) -> bool:
    """The order of the rows alone is a question to the researcher, and no sign."""
    return any(not flaw.trait or flaw.trait.kind != "order" for flaw in panel.population.flaws())


def _order(panel: Panel, answers: Answers, found: Findings) -> ScaleEvidence | None:
    if not (found.closeness and found.shift and found.score.rank_correlation):
        return None
    own, compared = None, against_reference(panel, answers)
    if answers.own_scale:
        own = float(np.nanmin(answers.own_scale.scores)), float(np.nanmax(answers.own_scale.scores))
    elif compared.n and len(scores := np.unique(answers.score[answers.valid])) > 2:
        is_narrow = np.ptp(scores) < NARROW * np.ptp(compared.numbers)
        own = (float(scores[0]), float(scores[-1])) if is_narrow else None
    middle = "mean" if panel.question.level == "interval" else "median"
    decided = panel.decided[compared.units]
    reference = "gold" if decided.all() else f"{'gold or ' * bool(decided.any())}people's {middle}"
    return ScaleEvidence(
        reference, found.score.rank_correlation, found.closeness, found.shift, own, panel.bounds
    )


def _in_use(panel: Panel) -> dict[str, bool]:
    """Whether a person or the gold labels use each label."""
    gold = np.bincount(panel.gold[panel.gold >= 0], minlength=len(panel.labels))
    return dict(zip(panel.labels, (gold + panel.counts.sum(axis=0) > 0).tolist(), strict=True))
