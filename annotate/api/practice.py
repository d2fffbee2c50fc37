"""Training, qualification and check items."""

from collections.abc import Iterable
from typing import Unpack

import pandas as pd

from annotate.api.gold import AnswerBox, Expected, answers_of
from annotate.api.parts import StudyPart
from annotate.api.reading import ColumnOptions, Data, columns_of, contents, many, options_of
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.studies.history import describe_answers, question_title
from annotate.studies.items.browsing import get_item
from annotate.studies.progress import list_members
from annotate.studies.quality import practice
from annotate.studies.quality.practice import PURPOSES, PracticeItem
from annotate.tasks import build_form
from annotate.wording import counted

__all__ = ["PURPOSES", "Practice", "PracticePages"]

COLUMNS = ["item", "purpose", "expected", "explanation"]


class Practice(StudyPart):
    """Set items aside to train, qualify and check annotators. Their answers are no ratings."""

    def practice(self) -> Summary:
        """List the practice items, with what people are expected to answer.

        Returns:
            Under `items`, an `item`, `purpose`, `expected` and `explanation` for each.
        """
        study = self.opened
        cells = [
            (item.key, item.purpose, describe_answers(study.task, item.expected), item.explanation)
            for item in practice.list_practice(study)
        ]
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in cells]
        return Summary({"items": rows}, f"{counted(len(rows), 'practice item')}.", rows, COLUMNS)

    def add_practice(
        self,
        purpose: str,
        items: str | Iterable[str] | None = None,
        *,
        draw: int | None = None,
        file: Data | None = None,
        only: str | Iterable[str] | None = None,
        expect: Expected | None = None,
        explanation: str | None = None,
        **options: Unpack[ColumnOptions],
    ) -> list[str]:
        """Make practice items: named ones, a random draw, or those of a file.

        Args:
            purpose: `training`, `qualification` or `check`.
            items: The keys of items that the study has.
            draw: Take this many at random, from the items with gold.
            file: Add the items of this DataFrame, path, URL or binary file, with its gold.
            only: Mark people on these questions alone.
            expect: The answers to expect instead of the gold of named `items`, by `question` or
                `question.part`.
            explanation: What people are shown after a training answer, for named `items`.
            **options: How to read the `file`, as for `Workspace.add`.

        Returns:
            The items' keys.

        Example:
            >>> study.add_practice("training", "2", explanation="It gives the steps.")
            ['2']
            >>> drawn = study.add_practice("qualification", draw=5)
            >>> study.practice()
            6 practice items.
        """
        study, keys, questions, columns = self.opened, many(items), many(only), columns_of(options)
        if bool(keys) + (draw is not None) + (file is not None) != 1:
            raise UserError(
                f"Give the purpose together with one of: items' keys, {option('draw')} or "
                f"{option('file')}."
            )
        if (expect or explanation is not None) and not keys:
            raise UserError(
                f"{option('expect')} and {option('explanation')} are for practice items named by "
                "their keys."
            )
        refuse("practice items, which enter no figure", sample=columns.sample, by=columns.by)
        if file is not None:
            data, name = (file, "The table") if isinstance(file, pd.DataFrame) else contents(file)
            return practice.import_practice(
                study, data, name, purpose, columns, questions=questions, warn=self.feedback.warn_of
            )
        refuse("items that the study has", **options_of(columns))
        if draw is not None:
            return practice.draw_practice(study, draw, purpose, questions=questions)
        expected = answers_of(study.task, expect or {})
        if questions and (unmarked := {name for name, _ in expected}.difference(questions)):
            raise UserError(
                f"{option('expect')} answers {min(unmarked)!r}, which {option('only')} leaves "
                "out. Name it in both, or in neither."
            )
        return practice.choose_practice(
            study, keys, purpose, questions=questions, expected=expected, explanation=explanation
        )

    def set_practice(
        self, item: str, purpose: str, expect: Expected, explanation: str = ""
    ) -> None:
        """Make one practice item that is marked on exactly these answers, whatever its gold.

        Args:
            item: The item's key.
            purpose: `training`, `qualification` or `check`.
            expect: The answers, by `question` or `question.part`.
            explanation: What people are shown after a training answer.
        """
        study = self.opened
        wanted = PracticeItem(item, purpose, answers_of(study.task, expect), explanation)
        practice.set_practice(study, [wanted])

    def end_practice(self, items: str | Iterable[str]) -> list[str]:
        """Return practice items to the study.

        The ratings that they had before count again. Practice answers never become ratings.

        Args:
            items: The items' keys.

        Returns:
            The keys of those that were practice items.
        """
        return practice.end_practice(self.opened, many(items))


class PracticePages(StudyPart):
    """What the page of practice items needs."""

    def boxes(self, item: str) -> list[AnswerBox]:
        """List the questions that an item can be marked on, with its expected answers or gold."""
        study = self.opened
        expected = {one.key: one.expected for one in practice.list_practice(study)}
        if item not in expected:
            expected, _ = practice.gold_answers(self.dataset())
        return [
            AnswerBox(at, question_title(*at), slot, expected.get(item, {}).get(at, ""))
            for slot in build_form(study.task, get_item(study, item).content).slots
            if slot.question.comparable
            for at in [(slot.question.name, slot.part)]
        ]

    def reaches_people_at_work(self) -> bool:
        """Tell whether new training or qualification items would go to someone who has begun."""
        return any(
            member.role == "annotator" and member.qualified is None and member.done
            for member in list_members(self.opened)
        )
