"""Training, qualification and check items."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Unpack

from annotate.api.parts import StudyPart
from annotate.api.reading import ColumnOptions, Data, columns_of, contents, many, options_of
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.wording import counted

if TYPE_CHECKING:
    from annotate.tasks import Task

Expected = Mapping[str, object] | Mapping[tuple[str, str], object]
"""By `question`, `question.part` or `(question, part)`."""


class Practice(StudyPart):
    def practice(self) -> Summary:
        """The items that are set aside, with what people are expected to answer."""
        from annotate.studies.history.changes import describe_answers
        from annotate.studies.quality.practice import list_practice

        study, columns = self.opened, ["item", "purpose", "expected", "explanation"]
        cells = [
            (item.key, item.purpose, describe_answers(study.task, item.expected), item.explanation)
            for item in list_practice(study)
        ]
        rows = [dict(zip(columns, row, strict=True)) for row in cells]
        return Summary({"items": rows}, f"{counted(len(rows), 'practice item')}.", rows, columns)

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
        """Set aside named `items`, `draw` some that have gold, or add a `file` or a DataFrame.

        The `purpose` is `training`, `qualification` or `check`. People are marked against gold, or
        `expect`, on the questions in `only`. Returns the items' keys.
        """
        import pandas as pd

        from annotate.studies.quality import practice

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
        refuse("practice items", sample=columns.sample)
        if file is None:
            refuse("items that the study has", **options_of(columns))
        if draw is not None:
            return practice.draw_practice(study, draw, purpose, questions=questions)
        if file is not None:
            data, name = (file, "The table") if isinstance(file, pd.DataFrame) else contents(file)
            return practice.import_practice(
                study, data, name, purpose, columns, questions=questions
            )
        return practice.choose_practice(
            study,
            keys,
            purpose,
            questions=questions,
            expected=answers_of(study.task, expect or {}),
            explanation=explanation,
        )

    def set_practice(
        self, item: str, purpose: str, expect: Expected, explanation: str = ""
    ) -> None:
        """Mark one item on exactly these answers, whatever its gold."""
        from annotate.studies.quality.practice import PracticeItem, set_practice

        study = self.opened
        set_practice(
            study, [PracticeItem(item, purpose, answers_of(study.task, expect), explanation)]
        )

    def end_practice(self, items: str | Iterable[str]) -> list[str]:
        """Make them study items again. Whatever people answered on them then counts as ratings."""
        from annotate.studies.quality.practice import end_practice

        return end_practice(self.opened, many(items))


def answers_of(task: Task, given: Expected) -> dict[tuple[str, str], str]:
    """By question and part, as the layers below take them."""

    def slot(place: str | tuple[str, str]) -> tuple[str, str]:
        if not isinstance(place, str):
            return place
        question, _, part = (place, "", "") if place in task.by_name else place.partition(".")
        return question, part

    return {slot(place): str(value) for place, value in given.items()}
