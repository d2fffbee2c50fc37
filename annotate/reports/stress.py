"""A judge's stress tests in sentences and tables."""

from annotate.reports.agreement import question_title
from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.numbers import p_value, words
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.stats.audit.stress import FEWEST_CLUSTERS, MATTERS, Check, Stress, label_name
from annotate.stats.dataset import CHANGES, Dataset
from annotate.tasks import Question
from annotate.wording import counted

TITLE = "Stress"


def stress_report(dataset: Dataset, stress: Stress) -> Report:
    chapters = []
    for name, checks in stress.questions.items():
        question = dataset.task.by_name[name]
        flips = _flips(question, checks, stress.judge)
        sections = [Section("", stress_blocks(question, stress)), Section("", flips, detail=True)]
        chapters.append(Chapter(question_title(question), sections))
    report = Report(f"Stress tests of {stress.judge}", dataset.provenance, chapters)
    return report.with_judges(dataset.judge_titles)


def stress_blocks(question: Question, stress: Stress) -> list[Block]:
    checks = stress.questions[question.name]
    return [
        _finding(question, stress),
        _rates(checks, stress.judge),
        *_shifts(question, checks, stress.judge),
    ]


def _finding(question: Question, stress: Stress) -> Callout:
    lines = [f"Asked again about {counted(stress.items, 'item')}."]
    if stress.lost:
        lines[0] += f" Left out, since the server failed: {counted(stress.lost, 'answer')}."
    lines += [f"Not tried: {CHANGES[c]}. {why}" for c, why in stress.not_applicable.items()]
    if weakness := stress.weaknesses.get(question.name):
        return Callout(f"{stress.judge}: a clear weakness", [weakness, *lines], "bad")
    if stress.clusters < FEWEST_CLUSTERS:
        few = f"With under {FEWEST_CLUSTERS} unrelated items, even a large weakness can be missed."
        return Callout(f"{stress.judge}: too few items to tell", [few, *lines], "unknown")
    return Callout(f"{stress.judge}: no clear weakness", lines, "good")


def _rates(checks: dict[str, Check], judge: str) -> Table:
    rows: list[list[Cell]] = []
    for change, check in checks.items():
        tests = [effect.p_adjusted for effect in check.effects() if effect.p_adjusted is not None]
        beyond = Percent(check.beyond_repetition.difference) if check.beyond_repetition else ""
        figures: list[Cell] = [check.flip_rate.n, Percent(check.flip_rate), beyond]
        found = [p_value(min(tests, default=None)), "weakness" * check.weakness]
        rows.append([words(CHANGES[change]), *figures, *found])
    return Table(
        "Answers that flip",
        ["Asked again with", "n", "Flipped", "Beyond repetition", "Adjusted p", "Finding"],
        rows,
        f"With 95% intervals. A weakness moves {MATTERS:.0%} of answers or more, with p under 0.05 "
        "after allowing for all of this judge's tests. No p is given where too few moved.",
        name="stress-flips",
        variant=judge,
    )


def _shifts(question: Question, checks: dict[str, Check], judge: str) -> list[Block]:
    changes = {change: check for change, check in checks.items() if check.beyond_repetition}
    labels = list(dict.fromkeys(label for check in changes.values() for label in check.shifts))
    has_mean = any(check.mean_shift for check in changes.values())
    rows: list[list[Cell]] = [
        [
            words(CHANGES[change]),
            *(Percent(e.difference) if (e := check.shifts.get(one)) else "" for one in labels),
            *[check.mean_shift.difference if check.mean_shift else ""] * has_mean,
        ]
        for change, check in changes.items()
    ]
    names = [label_name(question, label) for label in labels] + ["Mean score"] * has_mean
    note = "With the change, minus with nothing changed. A blank is a label given in neither."
    title, columns = "Shift in each label's rate", ["Asked again with", *names]
    return [Table(title, columns, rows, note, "stress-shifts", judge)] if names else []


def _flips(question: Question, checks: dict[str, Check], judge: str) -> list[Block]:
    rows = [
        [
            words(CHANGES[change]),
            f"{flip.item} {flip.part}".strip(),
            label_name(question, flip.before),
            label_name(question, flip.after),
        ]
        for change, check in checks.items()
        for flip in check.flipped
    ]
    columns = ["Asked again with", "Item", "Before", "After"]
    note = "For a change, only answers that plain repetition left alone."
    return [Table("Items that flipped", columns, rows, note, "stress-items", judge)] if rows else []
