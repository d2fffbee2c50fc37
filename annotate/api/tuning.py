"""A judge's scores on the dev and test splits."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Literal

import pandas as pd

from annotate.api.parts import StudyPart
from annotate.api.results import Result, estimates_frame
from annotate.errors import UserError
from annotate.judge_names import judge_titles, stored_name
from annotate.judges import tuning
from annotate.judges.tuning import score_table
from annotate.options import option, refuse
from annotate.reports.layout.document import Chapter, Report, Section
from annotate.stats.audit.scores import JudgeScore
from annotate.stats.estimate import to_json
from annotate.wording import counted, listing


class Scores(Result):
    """Judges' scores on one split, by judge and question.

    `looks` counts the times that the study's judges were scored on test. On dev,
    `to_frame("changes")` has the answers that the judge fixed and broke.
    """

    def __init__(
        self,
        split: str,
        scores: dict[str, dict[str, JudgeScore]],
        looks: int,
        titles: Mapping[str, str],
        against: str | None = None,
        changes: pd.DataFrame | None = None,
    ) -> None:
        titled = {titles[name]: own for name, own in scores.items()}
        self.table, self.changes = score_table(f"On {split}", titled), changes
        self.against = against and titles[against]
        values = {"split": split, "judges": to_json(scores), "against": against, "looks": looks}
        frames = {"estimates": lambda: _frame(scores)}
        if changes is not None:
            frames["changes"] = changes.copy
        report = Report("Scores", "", [Chapter("Scores", [Section("", [self.table])])])
        super().__init__(values, report, scores, frames)


class Tuning(StudyPart):
    """Score a judge on the dev and test splits."""

    def judge_scores(
        self, judge: str, *, split: Literal["dev", "test"] = "dev", against: str | None = None
    ) -> Scores:
        """Score a judge against gold on the dev or the test split.

        Each scoring on test is counted as a look, and the audit reports the count.

        Args:
            judge: One of the study's judges.
            split: "dev" or "test".
            against: On dev, a judge to compare it with. The default is its previous version, and
                "" is none.

        Example:
            >>> study.judge_scores("llm")["split"]
            'dev'
        """
        study = self.opened
        judges = tuning.list_judges(study)
        names = [each.name for each in judges]
        judge, against = stored_name(judge, names), against and stored_name(against, names)
        titles = judge_titles(names)
        if unknown := [name for name in (judge, against or judge) if name not in names]:
            known = f"Its judges are {listing(titles.values())}." if names else "It has none yet."
            raise UserError(f"The study {self.name!r} has no judge {unknown[0]!r}. {known}")
        if split not in ("dev", "test"):
            raise UserError(f"{option('split')} is 'dev' or 'test', not {split!r}.")
        dataset, looks = self.dataset(), sum(each.looks for each in judges)
        if split == "test":
            refuse("the test split", against=against)
            on_test = {judge: tuning.look_at_test(study, dataset, judge)}
            looks = sum(each.test_looks for each in tuning.judge_details(study).values())
            return Scores(split, on_test, looks, titles)
        if against is None and (before := tuning.previous_version(judges, judge)):
            against = before.name
        changes = tuning.dev_changes(dataset, against, judge) if against else None
        scores = tuning.dev_scores(dataset, [against or "", judge])
        return Scores(split, scores, looks, titles, against or None, changes)


class VersionPages(StudyPart):
    """What the Compare versions tab shows beside the scores."""

    def versions(self) -> dict[str, str | None]:
        """Map each judge, newest first, to the same model's previous judge, if any."""
        judges = tuning.list_judges(self.opened)
        before = {each.name: tuning.previous_version(judges, each.name) for each in judges[::-1]}
        return {name: each.name if each else None for name, each in before.items()}

    def instruction_changes(self, before: str, after: str) -> str:
        """Return a diff of two judges' instructions. It is empty if either has none."""
        details = tuning.judge_details(self.opened)
        old, new = details[before].instructions, details[after].instructions
        if not (old and new) or old == new:
            return ""
        lines = difflib.ndiff(old.splitlines(), new.splitlines())
        return "\n".join(line for line in lines if not line.startswith("?"))

    def looks(self, judge: str) -> str:
        """Say how often this judge, and all of the study's, were scored on the test split."""
        looks = {name: each.test_looks for name, each in tuning.judge_details(self.opened).items()}
        return f"{counted(looks[judge], 'look')} at this judge, {sum(looks.values())} in the study"


def _frame(scores: dict[str, dict[str, JudgeScore]]) -> pd.DataFrame:
    frames = [
        estimates_frame(score).assign(judge=judge, question=question)
        for judge, by_question in scores.items()
        for question, score in by_question.items()
    ]
    return pd.concat(frames or [estimates_frame(None)], ignore_index=True)
