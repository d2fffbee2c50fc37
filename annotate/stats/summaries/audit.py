"""The judge audit: whether each judge can be trusted, and its numbers corrected."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any
from weakref import proxy

import numpy as np

from annotate.errors import UserError
from annotate.stats.agreement.alpha import alpha
from annotate.stats.agreement.annotators import Annotator, against_the_rest, annotators
from annotate.stats.audit.alt_test import DEFAULT_EPSILON, AltTest
from annotate.stats.audit.blind import FairLabels, LabelChoice, Reviewed
from annotate.stats.audit.evidence import Findings, evidence, find
from annotate.stats.audit.like_for_like import Yardstick
from annotate.stats.audit.scores import (
    JudgeScore,
    LabelScore,
    Match,
    against_each_person,
    against_people,
    answers_of,
    score_judge,
    score_labels,
)
from annotate.stats.audit.slices import Slice, own_family, slicings
from annotate.stats.audit.stress import Stress, stress_of
from annotate.stats.audit.two_judges import Comparison, compare_judges
from annotate.stats.audit.verdict import Kind, Verdict, decide
from annotate.stats.core.resampling import RESAMPLES, SEED
from annotate.stats.correction.rates import Rate, label_rates, limits_of, mean_score, with_prompt
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import INLINE, Estimate, to_json
from annotate.stats.panels.coding import build_panel, judges_of, measurable, sorted_design
from annotate.stats.panels.groups import Groups, by_name, rate_groups
from annotate.stats.panels.panel import Answers, Panel
from annotate.stats.sampling.design import correction_obstacle, describe_sample
from annotate.stats.split import restrict
from annotate.stats.summaries.agreement import AmongPeople, among_people
from annotate.stats.summaries.missing import missing_data


@dataclass(frozen=True)
class AfterReview:
    """Against gold as it is now, which a second look at the judge's errors has flattered."""

    reviewed: Reviewed = field(metadata=INLINE)
    score: JudgeScore = field(metadata=INLINE)
    verdict: Kind


@dataclass(frozen=True)
class OnTest:
    """On the test split alone, which the verdict of a judge that was tuned on dev rests on."""

    score: JudgeScore = field(metadata=INLINE)
    against_people: Match


@dataclass(frozen=True)
class JudgeAudit:
    """Scored on labels made blind to the judge. Its rates are corrected by gold as it is now.

    For a several-of question, whatever goes by label goes by option instead.
    """

    score: JudgeScore = field(metadata=INLINE)
    verdict: Verdict = field(metadata=INLINE)
    info: JudgeInfo = field(metadata=INLINE)
    recall: dict[str, Estimate]
    precision: dict[str, Estimate]
    labels: dict[str, LabelScore] = field(repr=False)
    against_people: Match
    """Against every person's vote, disputed items included."""
    against_annotators: dict[str, Match]
    alt_test: AltTest
    rates: dict[str, Rate]
    rates_by: dict[str, dict[str, Rate]]
    mean: Rate | None
    mean_by: dict[str, Rate]
    slices: dict[str, dict[str, Slice]]
    findings: Findings = field(metadata=INLINE)
    panel: Panel = field(repr=False)
    """What its scores and slices are about."""
    stress: Stress | None = None
    """On this question alone. None where it was not stressed."""
    after_review: AfterReview | None = None
    """None where nothing was changed with its answers in view."""
    shown_items: int = 0
    """Items that do not score it, since its prompt has the answer to one of their cluster."""
    on_test: OnTest | None = None
    annotators: dict[str, Annotator] | None = field(default=None, repr=False)
    """Each annotator on the labels of `panel`, where those are not the present ones."""


@dataclass(frozen=True)
class ConstantJudge:
    """Always gives the most common gold label: the score to beat."""

    label: str
    score: JudgeScore = field(metadata=INLINE)
    recall: dict[str, Estimate]
    precision: dict[str, Estimate]
    against_people: Match


@dataclass(frozen=True)
class QuestionAudit:
    people: AmongPeople = field(metadata=INLINE)
    among_annotators: Match
    """Annotator against annotator: the yardstick for each judge's `against_people`.

    Like the next two, it is on labels that were made blind to all the judges.
    """
    annotators_recall: dict[str, Estimate]
    constant_judge: ConstantJudge | None
    judges: dict[str, JudgeAudit]
    comparisons: list[Comparison]
    options: dict[str, "QuestionAudit"]


@dataclass(frozen=True)
class Audit:
    name: str
    provenance: str
    by: str
    epsilon: float
    sampling: list[str]
    """What the corrected rates assume about the human sample."""
    questions: dict[str, QuestionAudit]
    dataset: Dataset = field(repr=False)
    seed: int = SEED
    resamples: int = RESAMPLES
    missing_data: list[str] = field(default_factory=list)
    """What was tied, unanswered or unevenly sampled, and how the figures allow for it."""

    def short_of(self, required: Kind) -> list[tuple[str, str, Kind]]:
        """Each question and judge whose verdict is worse than `required`, with that verdict."""
        return [
            (name, judge, own.verdict.verdict)
            for name, question in self.questions.items()
            for judge, own in question.judges.items()
            if not own.verdict.reaches(required)
        ]

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self)) | {"population": self.dataset.population}


def audit(
    dataset: Dataset,
    questions: Collection[str] | None = None,
    *,
    epsilon: float = DEFAULT_EPSILON,
    by: str | Sequence[str] | None = None,
) -> Audit:
    """`by` is the item column, or the columns, that group the rates; by default the model."""
    if not 0 <= epsilon < 1:
        raise UserError(f"Epsilon is a share from 0 to below 1, such as 0.1, not {epsilon:g}.")
    judges_of(dataset)
    design = sorted_design(dataset)
    panels = [build_panel(dataset, question, design) for question in measurable(dataset, questions)]
    stressed = {name: found for name in dataset.stress if (found := stress_of(dataset, name))}
    readings = FairLabels(dataset)
    return Audit(
        dataset.name,
        dataset.provenance,
        by_name(by),
        epsilon,
        describe_sample(dataset),
        {
            p.question.name: _Auditor(dataset, p, epsilon, by).run(readings, stressed)
            for p in panels
        },
        dataset,
        missing_data=missing_data(dataset, panels, corrected=True),
    )


class _Auditor:
    """What all judges of one question share."""

    def __init__(
        self,
        dataset: Dataset,
        panel: Panel,
        epsilon: float,
        by: str | Sequence[str] | None,
        option_of: tuple["_Auditor", str] | None = None,
    ) -> None:
        self.dataset, self.panel, self.epsilon = dataset, panel, epsilon
        # Weak, since a circle would keep a large study in memory until the next collection.
        self.option_of = option_of and (proxy(option_of[0]), option_of[1])
        self.is_option = option_of is not None
        self.by, self.yardstick = by, Yardstick(panel)
        self.groups: Groups = rate_groups(panel, by)
        self.slicings = {} if option_of else slicings(panel, self.groups, by_name(by), dataset)
        self.options = {
            name: _Auditor(dataset, one, epsilon, by, (self, name))
            for name, one in panel.options().items()
        }
        self._findings: dict[str, Findings] = {}
        self._others: dict[LabelChoice, _Auditor] = {}

    def run(self, readings: FairLabels, stressed: Mapping[str, Stress]) -> QuestionAudit:
        own = {name: found.about(self.panel.question.name) for name, found in stressed.items()}
        options = {name: option.run(readings, {}) for name, option in self.options.items()}
        recall = {name: one.annotators_recall["yes"] for name, one in options.items()}
        blind = self._blind_to(readings, self.panel.judges, scores_all=False)
        return QuestionAudit(
            people=among_people(self.dataset, self.panel, is_option=self.is_option),
            among_annotators=Match.of(against_the_rest(blind.panel)),
            annotators_recall=recall or blind.yardstick.recall,
            constant_judge=_constant_judge(blind.panel),
            judges={
                name: self._judge(readings, name, options, own.get(name))
                for name in self.panel.judges
            },
            comparisons=[
                self._compare(readings, *pair) for pair in combinations(self.panel.judges, 2)
            ],
            options=options,
        )

    def on(self, readings: FairLabels, reading: LabelChoice) -> "_Auditor":
        """The same question, under another reading of the labels."""
        if self.option_of:
            whole, option = self.option_of
            found: _Auditor = whole.on(readings, reading).options[option]
            return found
        if reading == LabelChoice():
            return self
        if reading not in self._others:
            dataset, panel = readings.dataset(reading), readings.panel(self.panel, reading)
            self._others[reading] = _Auditor(dataset, panel, self.epsilon, self.by)
        return self._others[reading]

    def _blind_to(
        self, readings: FairLabels, judges: Collection[str], *, scores_all: bool
    ) -> "_Auditor":
        """With `scores_all`, also without the items that any of the judges was shown."""
        if not (own := [readings.fair(name).blind for name in judges]):
            return self
        join = frozenset.union if scores_all else frozenset.intersection
        reading = LabelChoice(
            tuple(sorted({look for one in own for look in one.looks})),
            frozenset.intersection(*(one.withdrawn for one in own)),
            unscored=join(*(one.unscored for one in own)),
        )
        return self.on(readings, reading)

    def _compare(self, readings: FairLabels, first: str, second: str) -> Comparison:
        auditor = self._blind_to(readings, (first, second), scores_all=True)
        return compare_judges(auditor.panel, {n: auditor.answers(n) for n in (first, second)})

    @cached_property
    def _alpha(self) -> Estimate:
        return alpha(self.panel)

    @cached_property
    def _obstacle(self) -> str:
        return correction_obstacle(self.dataset)

    @cached_property
    def _on_test(self) -> "_Auditor":
        test = restrict(self.dataset, "test")
        return _Auditor(test, build_panel(test, self.panel.question), self.epsilon, None)

    def findings(self, name: str) -> Findings:
        if name not in self._findings:
            model = self.dataset.judges.get(name, JudgeInfo()).model or name
            ways = self.slicings and self.slicings | own_family(self.panel, model)
            options = {key: option.findings(name) for key, option in self.options.items()}
            answers = self.answers(name)
            found = find(self.panel, answers, self.yardstick, self.epsilon, ways, options)
            self._findings[name] = found
        return self._findings[name]

    def verdict(self, name: str, weakness: str) -> Verdict:
        on_test = self.dataset.judges.get(name, JudgeInfo()).tuned_on_dev and not self.is_option
        own = self._on_test if on_test else self
        found = evidence(own.panel, own.answers(name), own.findings(name), own._alpha)
        return decide(replace(found, on_test=on_test, weakness=weakness))

    def _fair_verdict(self, readings: FairLabels, name: str, weakness: str) -> Verdict:
        """The worst of those that a fair reading gives."""
        fair = readings.fair(name)
        verdict = self.on(readings, fair.blind).verdict(name, weakness)
        for words, reading in () if self.is_option else fair.doubts.items():
            other = self.on(readings, reading).verdict(name, weakness)
            if not other.reaches(verdict.verdict):
                verdict = replace(
                    other,
                    reasons=[f"{words}, it does worse:", *other.reasons],
                    summary=f"{words}, {other.summary[0].lower()}{other.summary[1:]}",
                )
        return verdict

    def answers(self, name: str) -> Answers:
        return answers_of(self.panel, name)

    def _judge(
        self,
        readings: FairLabels,
        name: str,
        options: dict[str, QuestionAudit],
        stress: Stress | None,
    ) -> JudgeAudit:
        panel, answers, fair = self.panel, self.panel.judges[name], readings.fair(name)
        blind = self.on(readings, fair.blind)
        found = blind.findings(name)
        info, everything = self.dataset.judges.get(name, JudgeInfo()), np.arange(panel.size)
        limits = with_prompt(
            limits_of(panel, answers, self._obstacle), self.dataset, name, panel.design
        )
        if options:
            own = {key: option.judges[name] for key, option in options.items()}
            rates = {key: one.rates["yes"] for key, one in own.items()}
            rates_by = {
                group: {key: one.rates_by[group]["yes"] for key, one in own.items()}
                for group in self.groups
            }
        else:
            rates = label_rates(panel, answers, everything, limits)
            rates_by = {g: label_rates(panel, answers, u, limits) for g, u in self.groups.items()}
        # Stress tests use no label, so those of both splits count for a tuned judge too.
        weakness = stress.weaknesses.get(panel.question.name, "") if stress else ""
        after = None
        if fair.reviewed.changed or fair.reviewed.withdrawn:
            now = self.on(readings, fair.after_review)
            verdict = now.verdict(name, weakness).verdict
            after = AfterReview(fair.reviewed, now.findings(name).score, verdict)
        on_test = None
        if info.tuned_on_dev and not self.is_option:
            test = blind._on_test
            on_test = OnTest(
                test.findings(name).score, against_people(test.panel, test.answers(name))
            )
        return JudgeAudit(
            score=found.score,
            verdict=self._fair_verdict(readings, name, weakness),
            info=info,
            recall={label: one.recall for label, one in found.labels.items()},
            precision={label: one.precision for label, one in found.labels.items()},
            labels=found.labels,
            against_people=against_people(blind.panel, blind.answers(name)),
            against_annotators=against_each_person(blind.panel, blind.answers(name)),
            alt_test=found.alt_test,
            rates=rates,
            rates_by=rates_by,
            mean=mean_score(panel, answers, everything, limits),
            mean_by={
                group: mean
                for group, units in self.groups.items()
                if (mean := mean_score(panel, answers, units, limits))
            },
            slices=found.slices,
            findings=found,
            panel=blind.panel,
            stress=stress,
            after_review=after,
            shown_items=fair.shown,
            on_test=on_test,
            annotators=None if blind is self else annotators(blind.panel),
        )


def _constant_judge(panel: Panel) -> ConstantJudge | None:
    has_gold = panel.gold >= 0
    if not has_gold.any():
        return None
    label = int(np.bincount(panel.gold[has_gold], panel.weight[has_gold]).argmax())
    answers = Answers(np.full(panel.size, label), np.full(panel.size, panel.numbers[label]))
    labels = score_labels(panel, answers)
    return ConstantJudge(
        panel.labels[label],
        score_judge(panel, answers),
        {name: one.recall for name, one in labels.items()},
        {name: one.precision for name, one in labels.items()},
        against_people(panel, answers),
    )
