"""A judge's scores on the dev and test splits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from annotate.api.parts import StudyPart
from annotate.api.results import Result, estimates_frame
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.wording import listing

if TYPE_CHECKING:
    import pandas as pd

    from annotate.stats.audit.scores import JudgeScore


class Scores(Result):
    """By judge and question. On dev, `to_frame("changes")` has what it fixed and broke."""

    def __init__(
        self,
        split: str,
        scores: dict[str, dict[str, JudgeScore]],
        looks: int,
        against: str | None = None,
        changes: pd.DataFrame | None = None,
    ) -> None:
        """`looks` counts those at test in the whole study."""
        from annotate.judges.tuning import score_table
        from annotate.reports.layout.document import Chapter, Report, Section
        from annotate.stats.estimate import to_json

        self.table, self.changes = score_table(f"On {split}", scores), changes
        values = {"split": split, "judges": to_json(scores), "against": against, "looks": looks}
        frames = {"estimates": lambda: _frame(scores)}
        if changes is not None:
            frames["changes"] = changes.copy
        report = Report("Scores", "", [Chapter("Scores", [Section("", [self.table])])])
        super().__init__(values, report, scores, frames)


class Tuning(StudyPart):
    def judge_scores(
        self, judge: str, *, split: Literal["dev", "test"] = "dev", against: str | None = None
    ) -> Scores:
        """On dev, beside the judge `against`: by default its previous version, and "" for none.

        On test, the look is counted, and the audit reports the count.
        """
        from annotate.judges import tuning

        study = self.opened
        judges = tuning.list_judges(study)
        names = [each.name for each in judges]
        if unknown := [name for name in (judge, against or judge) if name not in names]:
            known = f"Its judges are {listing(names)}." if names else "It has none yet."
            raise UserError(f"The study {self.name!r} has no judge {unknown[0]!r}. {known}")
        if split not in ("dev", "test"):
            raise UserError(f"{option('split')} is 'dev' or 'test', not {split!r}.")
        dataset, looks = self.dataset(), sum(each.looks for each in judges)
        if split == "test":
            refuse("the test split", against=against)
            on_test = {judge: tuning.look_at_test(study, dataset, judge)}
            return Scores(
                split, on_test, sum(j.test_looks for j in tuning.judge_details(study).values())
            )
        if against is None and (before := tuning.previous_version(judges, judge)):
            against = before.name
        changes = tuning.dev_changes(dataset, against, judge) if against else None
        scores = tuning.dev_scores(dataset, [against or "", judge])
        return Scores(split, scores, looks, against or None, changes)


def _frame(scores: dict[str, dict[str, JudgeScore]]) -> pd.DataFrame:
    import pandas as pd

    frames = [
        estimates_frame(score).assign(judge=judge, question=question)
        for judge, by_question in scores.items()
        for question, score in by_question.items()
    ]
    return pd.concat(frames or [estimates_frame(None)], ignore_index=True)
