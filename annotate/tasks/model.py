"""The typed form of a task file."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Level = Literal["nominal", "ordinal", "interval"]

NONE = "none"
"""The answer "no option" to a several-of, checklist or turn question. Empty means unanswered."""
SEPARATOR = "|"
"""Joins the options picked in a several-of or checklist answer."""
TURN_ROLES = {"user_turn": "user", "assistant_turn": "assistant"}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]


class PlacedError(ValueError):
    """A mistake at `place`, a path below the object that is being checked."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class _Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )


class Option(_Model):
    """One possible answer."""

    value: Name
    """What is stored and exported."""
    label: str = ""
    """A few words for the card. The default is the value."""
    description: str = ""
    example: str = ""
    aliases: Names = ()
    """Other spellings that an imported file may use."""


class Condition(_Model):
    """Holds when an earlier question, about the same part or the whole item, got one of `is`."""

    question: Name
    values: Names = Field(alias="is")


class Shown(_Model):
    """A field of the item that raters see."""

    field: Name
    label: str = ""
    type: Literal["text", "parts", "list", "dialogue"] = "text"
    """`parts` maps names to texts that are rated one by one; `list` holds checklist entries."""
    required: bool = True
    shuffle: bool = False
    """Show parts in an order of its own for each rater."""
    reveal: bool = False
    """Show a dialogue one user turn at a time, and lock each turn's answers as the next shows."""

    @property
    def heading(self) -> str:
        return self.label or self.field.replace("_", " ").capitalize()


class Question(_Model):
    """One question, asked about the whole item or about each of its parts."""

    name: Name
    text: str = Field(min_length=1)
    help: str = ""
    type: Literal["choice", "scale", "several", "checklist", "turn", "text"] = "choice"
    level: Level = "nominal"
    """The level of measurement. The default is ordinal for a scale, and nominal otherwise."""
    options: tuple[Option, ...] = ()
    per: Name | None = None
    """`user_turn`, `assistant_turn`, or a shown field of type `parts`."""
    entries: Name | None = None
    """For a checklist: the shown field of type `list` that holds its entries."""
    required: bool = True
    when: Condition | None = None
    only_with: Names = ()
    """Ask only where the item has all of these fields (or an `assistant_turn`)."""
    preselect: Condition | None = None
    """For a turn question: start on the first user turn where this holds."""
    prefill: bool = False
    """For a text question about a part: start with that part's text."""

    @model_validator(mode="before")
    @classmethod
    def _scales_are_ordinal(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("type") == "scale":
            return {"level": "ordinal", **data}
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_options = self.type in ("choice", "scale", "several")
        if has_options and not self.options:
            raise PlacedError(f"a {self.type} question needs `options`")
        if self.options and not has_options:
            raise PlacedError(f"a {self.type} question takes no `options`", "options")
        if self.level != "nominal" and self.type not in ("choice", "scale"):
            raise PlacedError(f"a {self.type} question can only be nominal", "level")
        if (self.type == "checklist") != (self.entries is not None):
            raise PlacedError("`entries` goes with `type: checklist`, and each needs the other")
        if self.preselect and self.type != "turn":
            raise PlacedError("only a turn question takes `preselect`", "preselect")
        if self.prefill and (self.type != "text" or self.per is None):
            raise PlacedError("only a text question with `per` takes `prefill`", "prefill")
        self._check_options()
        return self

    def _check_options(self) -> None:
        seen: set[str] = set()
        for index, option in enumerate(self.options):
            place = ("options", index, "value")
            for spelling in {_fold(text) for text in (option.value, *option.aliases)}:
                if spelling in seen:
                    raise PlacedError(f"two options are spelled {spelling!r}", *place)
                seen.add(spelling)
            needs_number = self.type == "scale" or self.level == "interval"
            if needs_number and as_number(option.value) is None:
                raise PlacedError(f"{option.value!r} is not a number, as this scale needs", *place)
            if self.type == "several" and (SEPARATOR in option.value or option.value == NONE):
                raise PlacedError(f"a value cannot be {NONE!r} or contain {SEPARATOR!r}", *place)

    @cached_property
    def values(self) -> tuple[str, ...]:
        """The scale, in order. Empty where it depends on the item, and for free text."""
        return tuple(option.value for option in self.options)

    @cached_property
    def numbers(self) -> tuple[float, ...] | None:
        """The scale as numbers, where every value is one."""
        numbers = [number for value in self.values if (number := as_number(value)) is not None]
        return tuple(numbers) if numbers and len(numbers) == len(self.values) else None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        by_label = {_fold(option.label): option.value for option in self.options if option.label}
        return by_label | {
            _fold(text): option.value
            for option in self.options
            for text in (option.value, *option.aliases)
        }

    def parse(self, text: str, *, fractions: bool = False) -> str | None:
        """The stored form of an answer as a file or a judge spelled it; None if off the scale.

        With `fractions`, which is for judges, any number inside an ordered scale's range is valid.
        """
        if self.type == "text":
            return text
        if self.type == "turn":
            return _parse_position(text)
        if self.type in ("several", "checklist"):
            return self._parse_several(text)
        if (value := self._spellings.get(_fold(text))) is not None:
            return value
        number = as_number(text)
        if not fractions or number is None or self.level == "nominal" or not self.numbers:
            return None
        return _fold(text) if min(self.numbers) <= number <= max(self.numbers) else None

    def _parse_several(self, text: str) -> str | None:
        if _fold(text) == NONE:
            return NONE
        read = _parse_position if self.type == "checklist" else self._spellings.get
        pieces = {read(_fold(piece)) for piece in text.split(SEPARATOR)}
        picked = [piece for piece in pieces if piece not in (None, NONE) and piece]
        if len(picked) < len(pieces):
            return None
        order = int if self.type == "checklist" else self.values.index
        return SEPARATOR.join(sorted(picked, key=order))

    def describe(self, value: str) -> str:
        """A stored value in the words of the card."""
        if self.type == "text":
            return value
        if self.type == "turn":
            return "No turn" if value == NONE else f"Turn {value}"
        labels = {option.value: option.label for option in self.options}
        if self.type in ("several", "checklist"):
            return ", ".join(labels.get(piece) or piece for piece in value.split(SEPARATOR))
        label = labels.get(value, "")
        if _fold(label).replace("-", "_").replace(" ", "_") == _fold(value):
            return label
        return f"{value} {label}".strip()


class Task(_Model):
    """What raters see, and what they are asked."""

    name: Name
    title: str = ""
    warning: str = ""
    """The content warning on a rater's first visit."""
    guidelines: str = ""
    """Markdown, read by people and judges alike."""
    show: tuple[Shown, ...] = ()
    questions: tuple[Question, ...] = Field(min_length=1)
    not_after: Names = ()
    """Tasks that give this one away: who saw an item under one of them is not given it here."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for index, shown in enumerate(self.show):
            earlier = self.show[:index]
            if any(other.field == shown.field for other in earlier):
                raise PlacedError(f"{shown.field!r} is shown twice", "show", index, "field")
            if shown.type == "dialogue" and any(other.type == "dialogue" for other in earlier):
                raise PlacedError("a task shows one dialogue at most", "show", index, "type")
            if shown.shuffle and shown.type != "parts":
                raise PlacedError("only parts can be shuffled", "show", index, "shuffle")
            if shown.reveal and shown.type != "dialogue":
                raise PlacedError("only a dialogue can be revealed", "show", index, "reveal")
        for index, question in enumerate(self.questions):
            try:
                self._check_question(question, {q.name: q for q in self.questions[:index]})
            except PlacedError as error:
                raise PlacedError(str(error), "questions", index, *error.place) from None
        return self

    def _check_question(self, question: Question, earlier: dict[str, Question]) -> None:
        types = {shown.field: shown.type for shown in self.show}
        if question.name in earlier:
            raise PlacedError(f"two questions are called {question.name!r}", "name")
        if (question.per in TURN_ROLES or question.type == "turn") and self.dialogue is None:
            raise PlacedError("a question about turns needs a shown field of type `dialogue`")
        if question.per not in (None, *TURN_ROLES) and types.get(question.per or "") != "parts":
            raise PlacedError(
                "`per` is user_turn, assistant_turn or a shown field of type `parts`", "per"
            )
        if question.entries and types.get(question.entries) != "list":
            raise PlacedError("`entries` names a shown field of type `list`", "entries")
        for key, condition in (("when", question.when), ("preselect", question.preselect)):
            if condition is None:
                continue
            other = earlier.get(condition.question)
            if other is None or other.type not in ("choice", "scale"):
                raise PlacedError(
                    f"{condition.question!r} is not an earlier choice or scale question", key
                )
            if other.per not in ((None, question.per) if key == "when" else ("user_turn",)):
                raise PlacedError(f"{other.name!r} is asked about other parts", key)
            if unknown := [value for value in condition.values if value not in other.values]:
                raise PlacedError(f"{other.name!r} has no option {unknown[0]!r}", key, "is")

    @cached_property
    def by_name(self) -> dict[str, Question]:
        return {question.name: question for question in self.questions}

    @property
    def dialogue(self) -> Shown | None:
        return next((shown for shown in self.show if shown.type == "dialogue"), None)


def as_number(text: str) -> float | None:
    """The finite number that `text` spells, if any."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def _fold(text: str) -> str:
    """One spelling for `a2`, ` A2 ` and, among numbers, `3` and `3.0`."""
    number = as_number(text)
    return text.strip().casefold() if number is None else f"{number:.15g}"


def _parse_position(text: str) -> str | None:
    folded = _fold(text)
    if folded == NONE or (folded.isascii() and folded.isdigit() and int(folded) > 0):
        return folded
    return None
