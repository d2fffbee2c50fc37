"""A judge audit in sentences, tables and figures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from annotate.reports.agreement import (
    ANNOTATOR,
    judges_table,
    label_names,
    missing_chapter,
    order_tables,
    people_blocks,
    question_title,
)
from annotate.reports.continuous import confidence_blocks, score_blocks
from annotate.reports.layout.document import (
    Block,
    Callout,
    Chapter,
    Figure,
    Report,
    Section,
    Sketch,
)
from annotate.reports.layout.numbers import number, p_value, words
from annotate.reports.layout.tables import Cell, Percent, Points, Table
from annotate.reports.methods import methods_chapter
from annotate.reports.plots.figures import confusion_figure, forest_figure
from annotate.reports.rates import rate_blocks
from annotate.reports.repeats import slices_are_gold
from annotate.reports.stress import TITLE as STRESS
from annotate.reports.stress import stress_blocks
from annotate.stats.audit.scores import JudgeScore, Match
from annotate.stats.audit.slices import Slice
from annotate.stats.audit.two_judges import Comparison
from annotate.stats.estimate import Estimate, Ints
from annotate.stats.panels.panel import Panel
from annotate.stats.summaries.audit import Audit, JudgeAudit, QuestionAudit
from annotate.wording import counted

VERDICTS = {
    "replaces_annotator": Callout("can replace an annotator", [], "good"),
    "use_with_correction": Callout("use with correction", [], "caution"),
    "unreliable": Callout("unreliable", [], "bad"),
    "not_enough_data": Callout("not enough data to tell", [], "unknown"),
}
REASONS = "Reasons"
NO_JUDGE = (
    "No judge has answered this question, so there is nothing to audit. Run a judge, or name the "
    "column that holds a judge's labels."
)
INVALID = "(invalid)"
FEW_JUDGES = 5
"""With more, the summary is one table, and each judge's own are among the details."""
CONFOUNDED = (
    "Slices differ in more than their name, and some will stand out by chance: "
    "take them as leads, and not as proof of bias."
)


def audit_report(result: Audit) -> Report:
    chapters = []
    for one in result.questions.values():
        verdicts, *evidence = overview_sections(one)
        own = [
            Section(f"{section.title}: {name}", section.blocks, section.detail or _many(one))
            for name in one.judges
            for section in judge_sections(result, one, name)
        ]
        people = Section("Among people", people_blocks(one.people), bool(one.judges))
        sections = sorted([verdicts, *evidence, *own, people], key=lambda part: part.detail)
        chapters.append(Chapter(question_title(one.people.panel.question), sections))
    title = ": ".join(filter(None, ("Judge audit", result.name)))
    return Report(
        title,
        result.provenance,
        [*chapters, *missing_chapter(result.missing_data), methods_chapter(result)],
        result.missing_data,
    ).with_judges(result.dataset.judge_titles)


def overview_sections(result: QuestionAudit) -> list[Section]:
    """The verdicts with their picture, and then the evidence that concerns all the judges."""
    if not result.judges:
        return [Section("Verdicts", [NO_JUDGE])]
    scores: dict[str, JudgeScore] = {}
    people = {ANNOTATOR: result.among_annotators}
    for name, judge in result.judges.items():
        scores[name], people[name] = judge.score, judge.against_people
        if test := judge.on_test:
            name = f"{name}, on the test split"
            scores[name], people[name] = test.score, test.against_people
    if constant := result.constant_judge:
        name = f"Always “{result.people.panel.name(constant.label)}”"
        scores[name], people[name] = constant.score, constant.against_people
    panel, judges = result.people.panel, result.judges.items()
    callouts = [verdict_callout(name, judge) for name, judge in judges]
    verdicts: list[Block] = [_verdicts(result)] if _many(result) else [*callouts]
    reasons: list[Block] = [_reasons(name, judge, _many(result)) for name, judge in judges]
    if panel.people:
        rows: list[list[Cell]] = [
            [name, match.kappa.n, Percent(match.agreement), match.kappa]
            for name, match in people.items()
        ]
        columns = ["Compared with an annotator", "n", "Same answer", "Kappa with an annotator"]
        note = "On all items, disputed ones included."
        reasons.append(Table("Against people's own votes", columns, rows, note))
    tables = [judges_table(panel, scores), *order_tables(panel, scores), *_after_review(result)]
    sections = [
        Section("Verdicts", [*verdicts, *_picture(result, people, scores)]),
        Section("Against gold", tables, _many(result)),
        Section(REASONS, reasons, detail=True),
    ]
    if result.comparisons:
        sections.append(Section("Judge against judge", [_comparisons(result.comparisons)], True))
    return sections


def _picture(
    result: QuestionAudit, people: Mapping[str, Match], scores: Mapping[str, JudgeScore]
) -> list[Figure]:
    band = result.among_annotators.kappa
    kappas = {name: match.kappa for name, match in people.items()}
    title = "Judges beside the annotators"
    axis, note = "Kappa with an annotator", "A judge as good as an annotator stands level with one."
    if not result.people.panel.people:
        kappas = {name: score.kappa for name, score in scores.items()}
        axis, note = "Kappa against gold", "The gold labels come with no annotators' own votes."
    elif band.value is None:
        note = f"The annotators cannot be compared with each other. {band.reason}"
    note += " A kappa of 0 is guessing, and 1 is full agreement. Lines are 95% intervals."
    kappas = {name: kappa for name, kappa in kappas.items() if kappa.value is not None}
    sketch = Sketch(f"{title}: {axis.lower()}", list(kappas.items()), note)
    return [
        replace(figure, sketch=sketch, known_as="Judges against the human band")
        for figure in forest_figure("judges", title, note, axis, {"kappa": kappas}, band=band)
    ]


def _after_review(result: QuestionAudit) -> list[Table]:
    rows: list[list[Cell]] = [
        [
            *(name, after.reviewed.changed, after.reviewed.withdrawn),
            *(after.score.n, Percent(after.score.accuracy), after.score.kappa),
        ]
        for name, judge in result.judges.items()
        if (after := judge.after_review)
    ]
    columns = [
        "Judge",
        "Items changed",
        "Withdrawn",
        "n",
        "Accuracy after review",
        "Kappa after review",
    ]
    note = (
        "Against gold as it is now. These changes were made while the judge's answers could be "
        "seen, which can only flatter it. Report the figures above."
    )
    return [Table("After review", columns, rows, note)] * bool(rows)


def _many(result: QuestionAudit) -> bool:
    return len(result.judges) > FEW_JUDGES


def _verdicts(result: QuestionAudit) -> Table:
    def rank(name: str) -> tuple[int, float]:
        judge = result.judges[name]
        kappa = judge.against_people.kappa.value
        return list(VERDICTS).index(judge.verdict.verdict), np.inf if kappa is None else -kappa

    rows: list[list[Cell]] = [[ANNOTATOR, "", result.among_annotators.kappa, ""]]
    for name in sorted(result.judges, key=rank):
        judge = result.judges[name]
        lost = judge.score.invalid + judge.score.unanswered
        rows.append([name, VERDICTS[judge.verdict.verdict].title, judge.against_people.kappa, lost])
    columns = ["Judge", "Verdict", "Kappa with an annotator", "No valid answer"]
    return Table("Verdicts, best first", columns, rows)


def verdict_callout(name: str, judge: JudgeAudit) -> Callout:
    verdict, kind = judge.verdict, VERDICTS[judge.verdict.verdict]
    lines = [verdict.summary, f"Next: {verdict.next_step}"]
    return Callout(f"{name}: {kind.title}", lines, kind.tone)


def _reasons(name: str, judge: JudgeAudit, with_verdict: bool) -> Callout:
    lines = [*(verdict_callout(name, judge).lines if with_verdict else ()), *judge.verdict.reasons]
    if (looks := judge.info.test_looks) > (0 if judge.info.tuned_on_dev else 1):
        tuning = " while tuning its prompt" * judge.info.tuned_on_dev
        lines.append(f"The test split was scored {counted(looks, 'time')}{tuning}.")
    return Callout(f"Reasons for the verdict on {name}", lines, "unknown")


def judge_sections(audit: Audit, result: QuestionAudit, name: str) -> list[Section]:
    judge = result.judges[name]
    sections = [
        Section("Corrected rates", rate_blocks(audit, result.people.panel, name, judge)),
        Section("Labels", _labels(result, name, judge), detail=True),
        Section("Alt-test", _annotators(result, name, judge), detail=True),
    ]
    if found := judge.findings.continuous:
        sections.insert(0, Section("Score", score_blocks(judge.panel, name, found)))
    if calibration := judge.findings.calibration:
        sections.append(Section("Confidence", confidence_blocks(name, calibration), detail=True))
    if judge.score.n and (slices := named_slices(judge, judge.panel)):
        sections.append(Section("Slices", _slices(name, judge, slices), detail=True))
    if judge.stress:
        blocks = stress_blocks(result.people.panel.question, judge.stress)
        sections.append(Section(STRESS, blocks, detail=True))
    return sections


def judge_confusion(judge: JudgeAudit) -> Ints:
    """With a last column of invalid answers, where any fell on a gold label."""
    invalid = list(judge.score.invalid_by_gold.values())
    return (
        np.column_stack([judge.score.confusion, invalid]) if any(invalid) else judge.score.confusion
    )


def _labels(result: QuestionAudit, name: str, judge: JudgeAudit) -> list[Block]:
    panel = judge.panel
    names, counts = label_names(panel), judge_confusion(judge)
    said = [*names, INVALID][: counts.shape[1]]
    constant = result.constant_judge if not result.options else None
    rows: list[list[Cell]] = [
        [
            panel.name(label),
            f"{one.found:,} of {one.valid:,}",
            Percent(one.recall),
            Percent(one.precision),
            one.gold - one.valid + one.unanswered,
        ]
        for label, one in judge.labels.items()
    ]
    note = (
        "Recall: of the gold items with this label and a valid answer, the share that it found. "
        "Precision: how often it is right when it gives this label."
    )
    if np.ptp(panel.weight[panel.gold >= 0].tolist() or [1]) > 1e-9:
        note += " Both are weighted by the sample's design, and the counts are not."
    if constant:
        accuracy = number(constant.score.accuracy.value or 0, percent=True)
        note += (
            f" A judge that always said “{panel.name(constant.label)}” would have {accuracy}% "
            "precision and 100% recall there, and 0% recall elsewhere."
        )
    columns = ["Label", "Found", "Recall", "Precision", "No valid answer"]
    return [
        *confusion_figure(
            "judge",
            f"Confusion matrix of {name}",
            counts,
            ("Gold", names),
            ("Judge", said),
            "Counts, without sampling weights.",
        ),
        Table(f"Recall and precision of {name}", columns, rows, note),
        *_like_for_like(result, name, judge),
    ]


def _like_for_like(result: QuestionAudit, name: str, judge: JudgeAudit) -> list[Block]:
    panel, found = judge.panel, judge.findings
    rows: list[list[Cell]] = [
        [
            panel.name(label),
            *(
                Percent(_complement(side))
                for pair in (one.recall, one.precision)
                for side in vars(pair).values()
            ),
        ]
        for label, one in found.like_for_like.items()
    ]
    columns = [
        "Label",
        "Its misses",
        "An annotator's misses",
        "Its false alarms",
        "An annotator's false alarms",
    ]
    note = (
        "The judge and each annotator are scored against the same other people, on all items that "
        "two people rated. Misses: where those give the label, how often the rater does not, or "
        "has no valid answer. False alarms: where the rater gives it, how often they do not."
    )
    blocks: list[Block] = [Table(f"{name} beside an annotator", columns, rows, note)]
    blocks *= bool(rows and (panel.raters > 1).any())
    rows = [
        [panel.name(label), one.difference.n, Points(one.difference), "yes" * one.matters]
        for label, one in found.bias.items()
    ]
    columns = ["Label", "n", "Judge minus people", "Clear and material"]
    note = "The difference between the two rates, on the same items."
    return blocks + [Table(f"Rate bias of {name}", columns, rows, note)] * bool(rows)


def _complement(share: Estimate) -> Estimate:
    value, low, high = (
        None if end is None else 1 - end for end in (share.value, share.high, share.low)
    )
    return replace(share, value=value, low=low, high=high)


def _annotators(result: QuestionAudit, name: str, judge: JudgeAudit) -> list[Block]:
    test = judge.alt_test
    if test.winning_rate is None:
        sentence = f"The alt-test could not be run. {test.reason}"
    else:
        sentence = (
            f"At epsilon {test.epsilon:g} the judge {'passes' if test.passed else 'fails'}: its "
            f"winning rate is {test.winning_rate:.2f}, where 0.5 is needed. On an item, it does at "
            f"least as well as an annotator with probability {test.advantage_probability:.2f}."
        )
    rows: list[list[Cell]] = []
    for person, match in judge.against_annotators.items():
        outcome: list[Cell] = ["not tested", None]
        if contest := test.annotators.get(person):
            outcome = ["judge wins" if contest.won else "not shown", p_value(contest.p_value)]
        own = (judge.annotators or result.people.annotators).get(person)
        rows.append([person, match.kappa.n, match.kappa, own.kappa if own else None, *outcome])
    columns = ["Annotator", "n", "Kappa with the judge", "With the other people", "Alt-test", "p"]
    note = (
        "The judge wins where it is shown to trail the annotator by less than epsilon in matching "
        "the other people. Annotators with under 30 shared items are not tested."
    )
    table = [Table(f"{name} against each annotator", columns, rows, note)] if rows else []
    return [sentence, *table]


def named_slices(judge: JudgeAudit, panel: Panel | None = None) -> dict[str, Slice]:
    """The least accurate first. With `panel`, without the columns that only repeat its gold."""
    named = [
        (f"{words(way)}: {words(value) if way in ('part', 'turn') else value}", one)
        for way, slices in judge.slices.items()
        if way == "model" or not (panel and slices_are_gold(slices.values(), panel.gold))
        for value, one in slices.items()
        if one.accuracy.n or one.invalid
    ]
    return dict(sorted(named, key=lambda pair: pair[1].accuracy.value or 0))


def _slices(name: str, judge: JudgeAudit, slices: Mapping[str, Slice]) -> list[Block]:
    rows: list[list[Cell]] = [
        [title, one.accuracy.n, one.invalid, Percent(one.accuracy), one.kappa]
        for title, one in slices.items()
    ]
    return [
        CONFOUNDED,
        *forest_figure(
            "slices",
            f"Accuracy of {name} in each slice",
            "Worst first. The grey band is its accuracy on all items.",
            "Accuracy against gold",
            {"accuracy": {title: one.accuracy for title, one in slices.items()}},
            band=judge.score.accuracy,
            percent=True,
            zero=False,
        ),
        Table(f"{name} in each slice", ["Slice", "n", "Invalid", "Accuracy", "Kappa"], rows),
    ]


def _comparisons(comparisons: list[Comparison]) -> Table:
    rows: list[list[Cell]] = []
    for one in comparisons:
        gap, finding = one.kappa_difference, "cannot tell"
        if gap.low is not None and gap.high is not None and (gap.low > 0 or gap.high < 0):
            finding = one.first if gap.low > 0 else one.second
        right = f"{one.only_first_right:,} / {one.only_second_right:,}"
        rows.append(
            [one.first, one.second, gap.n, Points(one.accuracy_difference), gap, right, finding]
        )
    columns = ["First", "Second", "n", "Accuracy gap", "Kappa gap", "Alone right", "Higher kappa"]
    note = (
        "First minus second, on the gold items that both answered validly and on the same "
        "resamples. Alone right counts the items that only the first, or the second, got right."
    )
    return Table("Paired comparison", columns, rows, note)
