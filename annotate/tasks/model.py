"""The typed form of a task file."""

from functools import cached_property
from typing import Self, cast

from pydantic import Field, SerializeAsAny, model_validator

from annotate.tasks.keys import Keys, Name, Names, PlacedError
from annotate.tasks.options import NONE, SEPARATOR, Condition, Level, Option, as_number
from annotate.tasks.questions import PairQuestion, Question
from annotate.tasks.shown import TURN_ROLES, Shown

__all__ = [
    "NONE",
    "SEPARATOR",
    "TURN_ROLES",
    "Condition",
    "Level",
    "Option",
    "PlacedError",
    "Question",
    "Shown",
    "Task",
    "as_number",
]


class Task(Keys):
    """What raters see, and what they are asked."""

    name: Name
    title: str = ""
    warning: str = ""
    """The content warning on a rater's first visit."""
    guidelines: str = ""
    """Markdown, read by people and judges alike."""
    show: tuple[Shown, ...] = ()
    questions: tuple[SerializeAsAny[Question], ...] = Field(min_length=1)
    not_after: Names = ()
    """Tasks that give this one away: who saw an item under one of them is not given it here."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for index, shown in enumerate(self.show):
            earlier = self.show[:index]
            if any(other.field == shown.field for other in earlier):
                raise PlacedError(f"{shown.field!r} is shown twice", "show", index, "field")
            if shown.type == "dialogue" and shown is not self.dialogue:
                raise PlacedError("a task shows one dialogue at most", "show", index, "type")
            if shown.shuffle and shown.type != "parts":
                raise PlacedError("only parts can be shuffled", "show", index, "shuffle")
            if shown.reveal and shown.type != "dialogue":
                raise PlacedError("only a dialogue can be revealed", "show", index, "reveal")
            if shown.reasoning and shown.type != "dialogue":
                raise PlacedError("only a dialogue has reasoning", "show", index, "reasoning")
        for index, question in enumerate(self.questions):
            try:
                self._check_question(question, {q.name: q for q in self.questions[:index]})
            except PlacedError as error:
                raise PlacedError(str(error), "questions", index, *error.place) from None
        if len({(question.between, question.noun) for question in self.pairs}) > 1:
            raise PlacedError("a task's pair questions share `between` and `noun`", "questions")
        return self

    def _check_question(self, question: Question, earlier: dict[str, Question]) -> None:
        if question.name in earlier:
            raise PlacedError(f"two questions are called {question.name!r}", "name")
        question.check_shown({shown.field: shown for shown in self.show})
        if self.pair and getattr(question, "within", None) in self.pair.between:
            raise PlacedError("a pair's texts change places, so neither can be marked", "within")
        for key, condition in (("when", question.when), ("preselect", question.preselect)):
            if condition is None:
                continue
            other = earlier.get(condition.question)
            if other is None or not other.picks_one_option:
                raise PlacedError(
                    f"{condition.question!r} is not an earlier choice or scale question", key
                )
            marked = "tool_call" if question.names_a_step else "user_turn"
            if other.per not in ((None, question.per) if key == "when" else (marked,)):
                raise PlacedError(f"{other.name!r} is asked about other parts", key)
            if unknown := [value for value in condition.values if value not in other.values]:
                raise PlacedError(f"{other.name!r} has no option {unknown[0]!r}", key, "is")
            if other.compares_two and len({*other.values[:2]} & {*condition.values}) == 1:
                raise PlacedError(
                    "raters do not know which text is `a`, so list both or neither", key, "is"
                )

    @cached_property
    def by_name(self) -> dict[str, Question]:
        return {question.name: question for question in self.questions}

    @property
    def by_entry(self) -> Question | None:
        """The question whose entries an item's `entries` counts."""
        counted = (q for q in self.questions if q.unit == "entry" and not q.marks_sentences)
        return next(counted, None)

    @property
    def has_evidence(self) -> bool:
        return any(question.marks_sentences for question in self.questions)

    @property
    def is_about_calls(self) -> bool:
        return any(question.per == "tool_call" for question in self.questions)

    @property
    def pairs(self) -> list[PairQuestion]:
        return [
            cast(PairQuestion, question) for question in self.questions if question.compares_two
        ]

    @property
    def pair(self) -> PairQuestion | None:
        """The first question that compares two texts. Any other compares the same two."""
        return next(iter(self.pairs), None)

    @property
    def dialogue(self) -> Shown | None:
        return next((shown for shown in self.show if shown.type == "dialogue"), None)
