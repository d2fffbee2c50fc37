"""May this judge's scores go into a paper? The first rule that holds, with its reasons."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from annotate.stats.audit.alt_test import MIN_ITEMS as MIN_TESTED
from annotate.stats.audit.alt_test import AltTest, WholeTeam
from annotate.stats.audit.bias import Bias
from annotate.stats.audit.continuous import Continuous
from annotate.stats.audit.like_for_like import Beside, DisagreementGap, LikeForLike
from annotate.stats.audit.scores import LabelScore
from annotate.stats.audit.slices import WeakSlice
from annotate.stats.estimate import Estimate
from annotate.wording import counted, in_words, number

MIN_ITEMS = 50
MIN_PER_LABEL = 10
KAPPA_FLOOR = 0.2
RECALL_GAP = 0.2
CLOSENESS_GAP = 0.1
ALPHA_FLOOR = 0.4
MAX_ADVICE = 5_000
MAX_NAMED = 3
NOT_RANDOM = (
    "The labelled items are no random sample, so this says how it does on those alone. Draw a "
    "sample to check it on the rest."
)

Kind = Literal["unreliable", "not_enough_data", "use_with_correction", "replaces_annotator"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""From the worst to the best."""


@dataclass(frozen=True)
class Verdict:
    verdict: Kind
    reasons: list[str]
    more_labels: int | None = None
    """For `not_enough_data`: about how many more items to label, where that can be told."""
    summary: str = ""
    """The verdict as one plain sentence. `reasons` has the evidence."""
    next_step: str = ""

    def reaches(self, required: Kind) -> bool:
        return KINDS.index(self.verdict) >= KINDS.index(required)


@dataclass(frozen=True)
class LabelInUse:
    name: str
    judge: LabelScore
    annotators_recall: Estimate
    like_for_like: LikeForLike | None = None
    bias: Bias | None = None


@dataclass(frozen=True)
class ScaleEvidence:
    """For an ordered scale, against the median or mean of people's ratings."""

    reference: str
    rank_correlation: Estimate
    closeness: Beside
    shift: Bias
    own_range: tuple[float, float] | None
    """The ends of the judge's scale, where that is not the question's."""
    scale: tuple[float, float]


@dataclass(frozen=True)
class Evidence:
    items: int
    """With a reference and a valid answer."""
    mostly_invalid: bool
    gold_counts: list[int]
    kappa: Estimate
    """Quadratic, where there is an `order`."""
    alt_test: AltTest
    labels: list[LabelInUse]
    team: WholeTeam | None = None
    order: ScaleEvidence | None = None
    continuous: Continuous | None = None
    scores_only: bool = False
    """It gives a number of its own, which could not be turned into labels."""
    weak_slices: list[WeakSlice] = field(default_factory=list)
    alpha: Estimate | None = None
    tied: tuple[int, int] = (0, 0)
    """Items whose votes tie, and all that people rated."""
    on_test: bool = False
    weakness: str = ""
    """What its stress tests clearly showed, if anything."""
    disagreement: DisagreementGap | None = None
    unchecked: str = ""
    """In words: the groups of items that have no label."""
    not_random: bool = False
    """The labelled items are known, or seen, to be unlike the others."""
    unlabelled: int | None = None
    """Items that people could still label."""
    unanswered: int = 0
    """Items with a gold label that the judge was not asked about."""


def decide(evidence: Evidence) -> Verdict:
    found, first = _decide(evidence), _people_disagree(evidence)
    last = [NOT_RANDOM] * evidence.not_random + [*filter(None, [evidence.weakness])]
    is_held_back = (first or last) and found.verdict == "replaces_annotator"
    kind = "use_with_correction" if is_held_back else found.verdict
    reasons = found.reasons
    if evidence.on_test:
        tuned = "Its prompt was tuned on dev, so this verdict rests on the test split alone."
        reasons = [f"{tuned} {reasons[0]}", *reasons[1:]]
    if evidence.unchecked:
        unchecked = f"It is unchecked on {evidence.unchecked}, which people have not labelled."
        reasons = [f"{reasons[0]} {unchecked}", *reasons[1:]]
    summary, step = _in_short(evidence, kind, found.more_labels)
    if evidence.unchecked and kind in ("use_with_correction", "replaces_annotator"):
        step += f" Have a sample of {evidence.unchecked} labelled, where it is unchecked."
    return Verdict(kind, [*first, *reasons, *last], found.more_labels, summary, step)


def _in_short(evidence: Evidence, kind: Kind, more: int | None) -> tuple[str, str]:
    """Return the verdict in one sentence without statistics, and what to do next."""
    if _people_disagree(evidence):
        return (
            "People agree too little with each other for their labels to measure a judge well.",
            "Read their disagreements, and mend the question or its guidelines.",
        )
    if kind == "not_enough_data":
        return _too_little(evidence, more)
    if kind == "unreliable":
        if (_lead(evidence).high or 0) < 0:
            step = "Do not report its scores. Check whether its labels are flipped."
            return "It agrees with people less often than guessing would.", step
        step = "Do not report its scores. Improve its prompt, or try another model."
        return "It agrees with people hardly more often than guessing would.", step
    if kind == "replaces_annotator":
        return (
            "It agrees with people about as well as they agree with each other.",
            "Let it label new items in place of an annotator, and correct its rates by a sample.",
        )
    step = "Report its corrected rates, and not its raw ones."
    if evidence.unlabelled == 0:
        step = "Report people's rates, as they labelled every item. On new items, correct its own."
    elif evidence.not_random:
        step = "Draw a random sample for people to label, so that its rates can be corrected."
    return f"It does clearly better than guessing, but {next(_faults(evidence))}.", step


def _too_little(evidence: Evidence, more: int | None) -> tuple[str, str]:
    label = f"Have people label about {counted(more or 0, 'more item')}"
    if evidence.unanswered >= (more or 1):
        label = "Run it on the rest of the labelled items"
    elif evidence.unlabelled is not None and evidence.unlabelled < (more or 0):
        label = f"Add items, and have people label about {more:,} more"
    if evidence.items < MIN_ITEMS and evidence.scores_only:
        step = "Merge the labels into two, and have people label items of both kinds."
        return "It gives a score of its own, which cannot yet be read as a label.", step
    if evidence.items < MIN_ITEMS and evidence.mostly_invalid:
        return "Most of its answers are invalid.", "Check its prompt and scale, and run it again."
    if evidence.items < MIN_ITEMS:
        shared = counted(evidence.items, "item")
        return f"It can be checked on {shared}, and a verdict needs {MIN_ITEMS}.", f"{label}."
    if sorted([0, 0, *evidence.gold_counts])[-2] < MIN_PER_LABEL:
        return (
            "Nearly all labelled items have one label, so it is not known if it finds the others.",
            f"{label}.",
        )
    step = f"{label}." if more else "Improve its prompt, or try another model."
    return "The labels so far leave open whether it does much better than guessing.", step


def _faults(evidence: Evidence) -> Iterator[str]:
    """Say what keeps a useful judge from replacing a person, starting with what matters most."""
    if (order := evidence.order) and order.own_range:
        yield "it scores on a different scale from people"
    if order and order.shift.matters:
        is_higher = (order.shift.difference.value or 0) > 0
        yield f"it scores {'higher' if is_higher else 'lower'} than people"
    in_use = evidence.labels
    gaps = {
        one.name: one.bias.difference.value or 0 for one in in_use if one.bias and one.bias.matters
    }
    if gaps:
        # The rarer label is the one that a reader counts, and the other is its mirror image.
        name = min((one for one in in_use if one.name in gaps), key=lambda one: one.judge.gold).name
        yield f"it says “{name}” {'more' if gaps[name] > 0 else 'less'} often than people do"
    faulty = [one for one in in_use if _gap(one)]
    for one in faulty:
        if one.judge.gold + one.judge.unanswered >= MIN_PER_LABEL:
            yield f"it is wrong about “{one.name}” too often"
    for weak in evidence.weak_slices:
        yield f"it fails on {weak.by.replace('_', ' ')} “{weak.slice}”"
    if evidence.weakness:
        yield "changes that should not matter sway its answers"
    if _scale_faults(order) or (evidence.disagreement and evidence.disagreement.is_too_much):
        yield "it agrees with the annotators less than they agree with each other"
    if not _holds_its_own(evidence):
        if evidence.alt_test.winning_rate is None:
            yield "too few items have several annotators to show that it is as good as one"
        yield "it is not shown to agree with the team as often as an annotator does"
    for one in faulty:
        yield f"too few items are labelled “{one.name}” to tell whether it finds them"
    yield "the labelled items are no random sample of the rest"


def _decide(evidence: Evidence) -> Verdict:
    lead = _lead(evidence)
    flipped = []
    if lead.high is not None and lead.high < 0:
        flipped = ["That is clearly below zero, and worse than guessing: are the labels flipped?"]
    if shortfalls := _shortfalls(evidence):
        more = max((count for _, count in shortfalls if count), default=None)
        advice = [f"Label about {more:,} more {'item' if more == 1 else 'items'}."] if more else []
        flipped = [f"{_headline(evidence)}. {line}" for line in flipped if lead.value is not None]
        reasons = [reason for reason, _ in shortfalls] + advice + flipped
        return Verdict("not_enough_data", reasons, more)
    assert lead.high is not None
    if lead.high <= KAPPA_FLOOR:
        reason = f"{_headline(evidence)}: even at best {KAPPA_FLOOR} or less, hardly above chance."
        return Verdict("unreliable", [reason, *flipped])
    headline = f"{_headline(evidence)}, clearly above {KAPPA_FLOOR}."
    reasons = [" ".join([headline, *_weak(evidence), *_threshold(evidence)])]
    reasons.append(" ".join([*_disagrees(evidence), _contests(evidence)]))
    faults = [*_scale_faults(evidence.order), *_label_faults(evidence.labels)]
    if _holds_its_own(evidence) and not faults and not evidence.weak_slices:
        close = (
            f"On no label does it trail an annotator by over {RECALL_GAP * 100:.0f} points, in "
            "what it misses or wrongly gives, and no rate is clearly off."
            if evidence.labels
            else "It is about as close to the other people as an annotator, with no clear shift."
        )
        return Verdict("replaces_annotator", [*reasons, close])
    return Verdict("use_with_correction", reasons + faults)


def _lead(evidence: Evidence) -> Estimate:
    """What says whether it is better than chance. A judge that ranks well can be corrected."""
    if evidence.order is None:
        return evidence.kappa
    figures = (evidence.kappa, evidence.order.rank_correlation)
    return max(figures, key=lambda figure: -math.inf if figure.value is None else figure.value)


def _people_disagree(evidence: Evidence) -> list[str]:
    alpha, (tied, rated) = evidence.alpha, evidence.tied
    if alpha is None or alpha.high is None or alpha.high >= ALPHA_FLOOR:
        return []
    ties = f", and their votes tie on {tied:,} of {counted(rated, 'item')}" if tied else ""
    return [
        f"People barely agree: alpha is {_show(alpha)}{ties}. The question or its guidelines need "
        "work before any judge can be measured by it."
    ]


def _shortfalls(evidence: Evidence) -> list[tuple[str, int | None]]:
    """What is lacking, each with the number of further items that should make up for it."""
    items, kappa = evidence.items, _lead(evidence)
    found: list[tuple[str, int | None]] = []
    if items < MIN_ITEMS:
        reason = f"Items with both a gold label and a valid answer: {items}, of {MIN_ITEMS} needed."
        found.append((reason, MIN_ITEMS - items))
        if evidence.scores_only:
            return [(reason, None), (_scores_only(evidence.continuous), None)]
        if evidence.mostly_invalid:
            # More labels would not help.
            return [
                (reason, None),
                ("Most of the judge's answers are invalid: check its scale.", None),
            ]
    if items == 0:
        return found
    second = sorted([0, 0, *evidence.gold_counts])[-2]
    if second < MIN_PER_LABEL:
        reason = (
            f"Two labels need {MIN_PER_LABEL} gold items each, and the second most common has "
            f"{second}. Sample by the judge's label to find rare ones sooner."
        )
        more = math.ceil(items * (MIN_PER_LABEL / second - 1)) if second else max(items, MIN_ITEMS)
        found.append((reason, more))
    if found:
        return found
    if kappa.value is None or kappa.low is None or kappa.high is None:
        return [(f"Kappa has no interval. {kappa.reason}", None)]
    if kappa.low <= KAPPA_FLOOR < kappa.high:
        reason = f"{_headline(evidence)}, which leaves open whether it is above {KAPPA_FLOOR}."
        reach = kappa.value - kappa.low if kappa.value > KAPPA_FLOOR else kappa.high - kappa.value
        needed = items * ((reach / max(abs(kappa.value - KAPPA_FLOOR), 1e-6)) ** 2 - 1)
        if needed > MAX_ADVICE:
            reason += f" Telling would take over {MAX_ADVICE:,} more labels."
            return [(reason + " Improve the judge instead.", None)]
        return [(reason, max(math.ceil(needed), MIN_PER_LABEL))]
    return []


def _scores_only(found: Continuous | None) -> str:
    if found is None:
        return "It gives a score of its own, and a threshold needs gold items of both kinds."
    return (
        f"Its score tells “{found.label}” from the other labels with an AUC of {_show(found.auc)}, "
        "but cannot choose among more than two. Merge the labels into two to get a verdict."
    )


def _show(estimate: Estimate) -> str:
    """Rounded as in the tables."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None:
        return "undefined"
    ends = "" if low is None or high is None else f" [{number(low)}, {number(high)}]"
    return number(value) + ends


def _headline(evidence: Evidence) -> str:
    split = " on the test split" * evidence.on_test
    if (order := evidence.order) is None:
        return f"Kappa against gold{split} is {_show(evidence.kappa)}"
    kappa, ranks = f"quadratic kappa is {_show(evidence.kappa)}", _show(order.rank_correlation)
    both = [kappa, f"rank correlation is {ranks}"]
    first, last = reversed(both) if _lead(evidence) is evidence.kappa else both
    return f"Against {order.reference}{split}, {first} and {last}"


def _weak(evidence: Evidence) -> list[str]:
    places = [
        f"{weak.by.replace('_', ' ')} “{weak.slice}” ({weak.figure} {weak.here.value:.2f}, "
        f"against {weak.elsewhere.value:.2f} elsewhere)"
        for weak in evidence.weak_slices
    ]
    if len(places) > MAX_NAMED:
        places[MAX_NAMED:] = [counted(len(places) - MAX_NAMED, "more slice")]
    return [f"But it fails on {in_words(places)}."] if places else []


def _threshold(evidence: Evidence) -> list[str]:
    found = evidence.continuous
    if found is None or found.threshold is None:
        return []
    return [
        f"Its score (AUC {found.auc.value:.3f}) is read as “{found.label}” from "
        f"{found.threshold:.3g} up, a threshold that is cross-validated on people's labels."
    ]


def _holds_its_own(evidence: Evidence) -> bool:
    """In a crowd of small contributors, the pooled test stands in for the published one."""
    test, team = evidence.alt_test, evidence.team
    if evidence.disagreement and evidence.disagreement.is_too_much:
        return False
    if team is None:
        return test.passed
    return team.passed and (test.passed or (test.winning_rate is None and team.pooled > 0))


def _disagrees(evidence: Evidence) -> list[str]:
    if (found := evidence.disagreement) is None:
        return []
    gap = found.difference
    ends = (
        ""
        if gap.low is None or gap.high is None
        else f" [{gap.low * 100:+.1f}, {gap.high * 100:+.1f}]"
    )
    how = "distance from" if evidence.order else "rate of disagreement with"
    unit = "points" + " in 100" * bool(evidence.order)
    limit = f", where {found.margin * 100:+.1f} is the most for a replacement" * found.is_too_much
    return [
        f"Its {how} an annotator differs from another annotator's by "
        f"{(gap.value or 0) * 100:+.1f} {unit}{ends}{limit}."
    ]


def _contests(evidence: Evidence) -> str:
    test, team = evidence.alt_test, evidence.team
    if test.winning_rate is None:
        sentence = f"The alt-test could not be run. {test.reason}"
    else:
        won = sum(contest.won for contest in test.annotators.values())
        tested = len(test.annotators)
        outcome = f"so it {'passes' if test.passed else 'fails'} the alt-test"
        sentence = (
            f"It agrees with the team about as often as {won} of the {tested} annotators do"
            if won
            else f"It is not shown to agree with the team as often as any of {tested} annotators"
        ) + f", {outcome}."
    if team is None or not (team.pooled or (test.passed and not team.passed)):
        return sentence
    how = (
        f"With the {counted(team.pooled, 'annotator')} who have under {MIN_TESTED} items pooled"
        if team.pooled
        else "With missing answers as losses, and related items as one"
    )
    return (
        f"{sentence} {how}, it does as well as those who gave {team.beaten:.0%} of the "
        "ratings, where half is needed."
    )


def _scale_faults(order: ScaleEvidence | None) -> list[str]:
    if order is None:
        return []
    shift = order.shift.difference
    if order.own_range:
        (low, high), (least, most) = order.own_range, order.scale
        return [
            f"It scores on a different scale, {low:g} to {high:g}, where people use {least:g} to "
            f"{most:g}. Its order is usable, and its raw scores are not."
        ]
    if order.shift.matters and shift.value is not None:
        side = "higher" if shift.value > 0 else "lower"
        return [
            f"Its scale is shifted: it scores {side} than people. On average, its score minus "
            f"theirs is {_show(shift)}."
        ]
    if order.closeness.shortfall > CLOSENESS_GAP:
        return [
            "Against the same other people, it trails an annotator by "
            f"{order.closeness.shortfall:.2f} in quadratic kappa."
        ]
    return []


def _label_faults(labels: list[LabelInUse]) -> list[str]:
    """A line for each label that it does badly on. The last also says which rates are off."""
    faults = [fault for label in labels if (fault := _gap(label))]
    off = [
        f"{'over' if gap.value > 0 else 'under'}-reports “{label.name}” by "
        f"{abs(gap.value) * 100:.1f} points [{min(ends):.1f}, {max(ends):.1f}]"
        for label in labels
        if label.bias and label.bias.matters and (gap := label.bias.difference).value is not None
        for ends in [[abs(end or 0) * 100 for end in (gap.low, gap.high)]]
    ]
    if not off:
        return faults
    off = off[-1:] if len(labels) == 2 else off  # One is the other's mirror image.
    return [*faults[:-1], " ".join([*faults[-1:], f"It {in_words(off)}."])]


def _gap(label: LabelInUse) -> str:
    """Why this label keeps the judge from replacing a person; empty if it does not."""
    score, beside = label.judge, label.like_for_like
    gold, recall = score.gold + score.unanswered, score.recall_with_invalid.value
    if gold < MIN_PER_LABEL or recall is None:
        return (
            f"Gold items labelled “{label.name}”: only {gold}, too few to tell whether it "
            f"finds them ({MIN_PER_LABEL} are needed)."
        )
    lacking = gold - score.valid
    found = f"It finds {score.found:,} of {score.valid:,} items labelled “{label.name}”"
    found += f", and has no valid answer on {lacking:,} more." if lacking else "."
    if beside is None or beside.recall.annotator.value is None:
        # Where people's own recall is unknown, the judge gets no benefit of the doubt.
        people = label.annotators_recall.value
        return found if round((1 if people is None else people) - recall, 9) > RECALL_GAP else ""
    pairs = {"misses": beside.recall, "false alarms": beside.precision}
    # A judge that trades one for the other has more room than one that is worse at both.
    shortfalls = [pair.shortfall for pair in pairs.values()]
    allowed = RECALL_GAP / 2 if min(shortfalls) > RECALL_GAP / 2 else RECALL_GAP
    behind = [
        f"its {name} exceed an annotator's by {pair.shortfall * 100:.1f} points"
        for name, pair in pairs.items()
        if pair.shortfall > allowed
    ]
    if not behind:
        return found if lacking > RECALL_GAP * gold else ""
    if beside.recall.shortfall <= allowed:
        return f"It gives “{label.name}” too freely: against the same other people, {behind[0]}."
    return f"{found} Against the same other people, {', and '.join(behind)}."
