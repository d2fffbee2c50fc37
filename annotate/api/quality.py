"""What the Quality page shows: each person's work, the inbox, and the study's history."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotate.api.parts import StudyPart
from annotate.reports.layout import numbers
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.stats.agreement.work_habits import CHARACTERS_A_SECOND
from annotate.stats.estimate import Estimate
from annotate.studies import history as changes
from annotate.studies.history import KINDS, USUAL_KINDS, Change, ChangeFilter
from annotate.studies.progress import MemberRow, list_members, list_other_raters
from annotate.studies.quality import inbox
from annotate.studies.quality.inbox import Message
from annotate.studies.quality.work import Quality, agreement_by_question, study_quality
from annotate.wording import counted

__all__ = [
    "CHANGES_A_PAGE",
    "KINDS",
    "MESSAGES_A_PAGE",
    "QUALIFIED",
    "USUAL_KINDS",
    "ChangeFilter",
    "Message",
    "Quality",
    "QualityPages",
]

CHANGES_A_PAGE, MESSAGES_A_PAGE = changes.PAGE_SIZE, inbox.PAGE_SIZE
QUALIFIED = {True: "Passed", False: "Not passed", None: None}


@dataclass(frozen=True)
class PersonReport:
    """One person's work in full."""

    member: MemberRow | None
    """None for someone whose labels were imported."""
    figures: Table
    by_question: Table
    """Their agreement with the rest. It has no rows if they have labelled no study item."""


class QualityPages(StudyPart):
    """What the tabs of the Quality page read and change."""

    def everyone(self) -> dict[str, Quality]:
        """Measure the work of each person who has answered something, by name."""
        return study_quality(self.opened)

    def person(self, one: Quality) -> PersonReport:
        """Lay out one person's figures, each with its interval and its meaning."""
        study = self.opened
        by_question = agreement_by_question(study, self.dataset(), one.name)
        rows: list[list[Cell]] = [
            [numbers.words(question), Percent(same), kappa, same.n]
            for question, (same, kappa) in by_question.items()
        ]
        columns = ["Question", "Same answer", "Kappa (beyond chance)", "n"]
        return PersonReport(
            next((each for each in list_members(study) if each.name == one.name), None),
            _figures(one, study.settings.pass_mark),
            Table("Agreement with the rest, by question", columns, rows),
        )

    def count_messages(self, *, handled: bool = False, flags_only: bool = False) -> int:
        """Count the flags and notes that are waiting, or those that are `handled`."""
        return inbox.count_messages(self.opened, handled=handled, flags_only=flags_only)

    def messages(self, *, handled: bool, flags_only: bool, page: int) -> list[Message]:
        """List a zero-based page of flags and notes, newest first."""
        return inbox.list_messages(self.opened, handled=handled, flags_only=flags_only, page=page)

    def set_handled(self, ids: Sequence[int], handled: bool) -> None:
        """Tick messages off, or put them back among those that wait."""
        inbox.set_handled(self.opened, ids, handled)

    def rater_names(self) -> list[str]:
        """List everyone whom a change can be by or about: members, then other raters."""
        study = self.opened
        names = [member.name for member in list_members(study)]
        return names + [rater.name for rater in list_other_raters(study)]

    def count_changes(self, wanted: ChangeFilter) -> int:
        """Count the matching lines of the history."""
        return changes.count_changes(self.opened, wanted)

    def history(self, wanted: ChangeFilter, page: int) -> list[Change]:
        """List a zero-based page of the history, newest first."""
        return changes.list_changes(self.opened, wanted, page)


def _figures(one: Quality, pass_mark: float) -> Table:
    def row(title: str, estimate: Estimate, unit: str, meaning: str, sign: str = "%") -> list[Cell]:
        text = numbers.show(estimate, percent=bool(sign)).replace("%", sign)
        return [title, text, counted(estimate.n, unit), estimate.reason or meaning]

    work, right = one.work, one.practice
    mark = f"{QUALIFIED[one.qualified] or 'Not finished'}. The pass mark is {pass_mark:.0%}."
    speed = (
        f"Answered in less time than reading takes at {CHARACTERS_A_SECOND} characters a second."
    )
    drift = "Agreement in their later half, less the earlier half."
    rows = [
        row("Pace", work.pace, "item", "Median active seconds for a first answer.", sign=""),
        row("Too fast", work.too_fast, "item", speed),
        row("Checks right", right["check"], "answer", "On check items, mixed in unseen."),
        row("Qualification", right["qualification"], "answer", mark),
        row("Training", right["training"], "answer", "Right before they saw the feedback."),
        row("Agreement", work.agreement, "item", "How often others gave exactly their answer."),
        row("Drift", work.drift, "item", drift, " points"),
    ]
    return Table("", ["", "Value [95% interval]", "n", "What it means"], rows)
