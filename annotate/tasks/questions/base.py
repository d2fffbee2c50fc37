"""What every type of question has, and the register of types."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, ModelWrapValidatorHandler, field_validator, model_validator

from annotate.tasks.keys import Keys, Name, Names, PlacedError
from annotate.tasks.options import AnswerError, Condition, Level, Option, as_number, fold
from annotate.tasks.shown import TURN_ROLES, Block, Shown

ENTRY_POINTS = "annotate.question_types"
DEFAULT_TYPE = "choice"
CONTROLS = Path(__file__).parents[2] / "web" / "card" / "controls"
MOST_LISTED = 200
"""Providers limit how many values a schema may list."""

Unit = Literal["answer", "option", "entry"]

_MISPLACED = {
    "entries": "`entries` goes with `type: checklist`, and each needs the other",
    "preselect": "only a turn question takes `preselect`",
    "prefill": "only a text question with `per` takes `prefill`",
}


class Question(Keys):
    """One question, asked about the whole item or about each of its parts."""

    # `Question(type=...)` makes an instance of the class that is registered for that type. The
    # methods here suit an answer that is one of the options; a type overrides what differs.

    name: Name
    text: str = Field(min_length=1)
    help: str = ""
    type: str = DEFAULT_TYPE
    level: Level = "nominal"
    """The level of measurement. The default is ordinal for a scale, and nominal otherwise."""
    options: tuple[Option, ...] = ()
    per: Name | None = None
    """`user_turn`, `assistant_turn`, `tool_call`, or a shown field of type `parts`."""
    entries: Name | None = None
    """For a checklist: the shown field of type `list` that holds its entries."""
    required: bool = True
    when: Condition | None = None
    only_with: Names = ()
    """Ask only where the item has all of these fields (or an `assistant_turn`, a `tool_call`)."""
    preselect: Condition | None = None
    """For a turn question: start on the first user turn, or tool call, where this holds."""
    prefill: bool = False
    """For a text question about a part: start with that part's text."""

    type_name: ClassVar[str] = ""
    """What `type` says in a task file."""
    control: ClassVar[Path] = CONTROLS / "choice.js"
    """The JavaScript module that asks it on the card."""
    takes: ClassVar[frozenset[str]] = frozenset({"options"})
    """Which of `options`, `level`, `entries`, `preselect` and `prefill` a task file may set."""
    usual_options: ClassVar[tuple[Option, ...]] = ()
    """What a new question of this type starts with, where its options are not the author's."""
    default_level: ClassVar[Level] = "nominal"
    depends_on_item: ClassVar[bool] = False
    """Whether `options_for` differs between items or raters."""
    picks_one_option: ClassVar[bool] = False
    """An answer is one of `values`, also on the card, so that a `when` can test it."""
    unit: ClassVar[Unit | None] = "answer"
    """What raters agree on: the whole answer, a yes or no about each of the task's options, a yes
    or no about each numbered entry of the item, or nothing that can be compared."""
    unit_note: ClassVar[str] = ""
    """A sentence for reports, where the unit is not the whole answer."""
    compares_two: ClassVar[bool] = False
    """It is a `PairQuestion`, whose answer names one of two shuffled texts."""
    marks_sentences: ClassVar[bool] = False
    """It is an `EvidenceQuestion`, whose entries are counted for each question and part."""
    names_a_turn: ClassVar[bool] = False
    """An answer is a turn's number or `none`, so that being one turn off is a near miss."""
    counts_votes: ClassVar[bool] = True
    """`settle` gives each unit the label with the most votes, which can be done in bulk."""

    def __new__(cls, /, **keys: Any) -> Self:
        return object.__new__(cls._class_for(keys) if keys else cls)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "settle" in vars(cls) and "counts_votes" not in vars(cls):
            cls.counts_votes = False

    @classmethod
    def _class_for(cls, keys: Mapping[str, Any]) -> Any:
        name = keys.get("type", DEFAULT_TYPE)
        if cls is not Question or not isinstance(name, str):
            return cls
        return _TYPES.get(name) or question_types().get(name, cls)

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_type(cls, data: Any, build: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return build(data)
        if (own := cls._class_for(data)) is not cls:
            typed: Self = own.model_validate(data)
            return typed
        question = build({"type": cls.type_name, "level": cls.default_level, **data})
        question.check_keys()
        return question

    @field_validator("type")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if not cls.type_name:
            known = ", ".join(map(repr, question_types()))
            raise PlacedError(
                f"there is no question type {name!r}. Use one of {known}, "
                "or install the package that adds it"
            )
        if name != cls.type_name:
            raise PlacedError(f"a {cls.__name__} has the type {cls.type_name!r}")
        return name

    # The task file

    def check_keys(self) -> None:
        """Raise a `PlacedError` for a mistake in the question's own keys."""
        if "options" in self.takes and not self.options:
            raise PlacedError(f"a {self.type} question needs `options`")
        if self.options and "options" not in self.takes:
            raise PlacedError(f"a {self.type} question takes no `options`", "options")
        if self.level != self.default_level and "level" not in self.takes:
            raise PlacedError(f"a {self.type} question can only be {self.default_level}", "level")
        for key, message in _MISPLACED.items():
            if getattr(self, key) and key not in self.takes:
                raise PlacedError(message, key)
        seen: set[str] = set()
        for index, option in enumerate(self.options):
            place = ("options", index, "value")
            for spelling in {fold(text) for text in (option.value, *option.aliases)}:
                if spelling in seen:
                    raise PlacedError(f"two options are spelled {spelling!r}", *place)
                seen.add(spelling)
            if fault := self.fault_in(option):
                raise PlacedError(fault, *place)

    def fault_in(self, option: Option) -> str | None:
        """Why this type cannot have the option, if it cannot."""
        return None

    def check_shown(self, shown: Mapping[str, Shown]) -> None:
        """Raise a `PlacedError` unless the task's fields, by name, are what the question needs."""
        if self.per in TURN_ROLES:
            need_dialogue(shown)
        elif self.per and not (self.per in shown and shown[self.per].type == "parts"):
            raise PlacedError(
                "`per` is user_turn, assistant_turn, tool_call or a shown field of type `parts`",
                "per",
            )

    def can_hold(self, other: "Question") -> bool:
        """Whether every answer to `other` is an answer to this question."""
        return self.type == other.type and set(other.values) <= set(self.values)

    # Options

    @cached_property
    def values(self) -> tuple[str, ...]:
        """The scale, in order. Empty where it depends on the item, and for free text."""
        return tuple(option.value for option in self.options)

    @cached_property
    def numbers(self) -> tuple[float, ...] | None:
        """The scale as numbers, where every value is one."""
        numbers = [number for value in self.values if (number := as_number(value)) is not None]
        return tuple(numbers) if numbers and len(numbers) == len(self.values) else None

    @property
    def needs(self) -> tuple[str, ...]:
        """The fields without which an item is not asked this question."""
        return self.only_with

    def options_for(
        self, content: Mapping[str, Any], blocks: Sequence[Block], about: Block | None
    ) -> tuple[Option, ...]:
        """The options for one item. `blocks` are in the order in which this rater sees them."""
        return self.options

    def entry_count(self, content: Mapping[str, Any]) -> int:
        """How many entries an item has, where the unit is an entry."""
        return 0

    def still_fits(self, before: Sequence[Option], after: Sequence[Option]) -> bool:
        """Whether answers keep their meaning when an edit of the item changes its options so."""
        return {option.value for option in before} == {option.value for option in after}

    # Reading and writing answers

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each option's value, by the folded forms of its value, aliases and label."""
        by_label = {fold(option.label): option.value for option in self.options if option.label}
        return by_label | {
            fold(text): option.value
            for option in self.options
            for text in (option.value, *option.aliases)
        }

    def parse(self, text: str, *, fractions: bool = False) -> str | None:
        """The stored form of an answer as a file or a judge spelled it; None if off the scale.

        With `fractions`, which is for judges, any number inside an ordered scale's range is valid.
        """
        return self.spellings.get(fold(text))

    def check(self, text: str, options: Sequence[Option]) -> str:
        """The stored form of an answer about an item that has `options`, or an `AnswerError`."""
        value, allowed = self.parse(text), [option.value for option in options]
        if value is None or not set(self.picks(value)) <= set(allowed):
            raise AnswerError(
                f"{text[:80]!r} is not an answer to {self.name!r}. Use: {', '.join(allowed)}."
            )
        return value

    def picks(self, value: str) -> list[str]:
        """The options that a stored value picks."""
        return [value]

    def describe(self, value: str) -> str:
        """A stored value in the words of the card."""
        label = next((option.label for option in self.options if option.value == value), "")
        if fold(label).replace("-", "_").replace(" ", "_") == fold(value):
            return label
        return f"{value} {label}".strip()

    # The card

    def to_card(self, value: str, options: Sequence[Option]) -> str:
        """A stored value as the browser and a judge know it. Override it to hide what it names."""
        return value

    def from_card(self, text: str, options: Sequence[Option]) -> str:
        """The reverse of `to_card`. It may raise an `AnswerError`."""
        return text

    def card_keys(self, options: Sequence[Option]) -> dict[str, Any]:
        """What the control needs for one item. It takes the place of the question's own keys."""
        if not self.depends_on_item:
            return {}
        shown = [{"value": self.to_card(o.value, options), "label": o.label} for o in options]
        return {"options": shown}

    def dispute_keys(
        self, votes: Sequence[str], options: Sequence[Option], about: Block | None
    ) -> dict[str, Any]:
        """What an adjudicator's control gets besides: the votes for each option."""
        return {"votes": counted_votes(self.to_card(vote, options) for vote in votes)}

    # Judges

    def judge_definition(self) -> list[str]:
        """The lines that explain the options, below the question in a judge's prompt."""
        return [
            f"- {option.value}"
            + (f" ({option.label})" if option.label else "")
            + (f": {option.description}" if option.description else "")
            + (f" Example: {option.example}" if option.example else "")
            for option in self.options
        ]

    def judge_request(self, options: Sequence[Option]) -> str:
        """What a judge should write, in words."""
        return f"one of {self.quoted(options)}"

    def judge_schema(self, options: Sequence[Option]) -> dict[str, Any]:
        """What a judge should write, as a JSON Schema."""
        return {"type": "string", "enum": [self.to_card(o.value, options) for o in options]}

    def quoted(self, options: Sequence[Option]) -> str:
        return json.dumps([self.to_card(o.value, options) for o in options], ensure_ascii=False)

    def read_judge(self, given: Any, options: Sequence[Option]) -> str | None:
        """The stored form of the JSON value that a judge wrote; None if it is no answer."""
        text = self.judge_text(given)
        try:
            return None if text is None else self.check(self.from_card(text, options), options)
        except AnswerError:
            return None

    def judge_text(self, given: Any) -> str | None:
        if isinstance(given, bool):
            return str(given) if self.parse(str(given)) else ("yes" if given else "no")
        return str(given) if isinstance(given, str | int | float) and given != "" else None

    # Agreement and gold

    @property
    def comparable(self) -> bool:
        """Whether answers are labels, which can agree, be marked and have rates."""
        return self.unit is not None

    @property
    def is_set(self) -> bool:
        """Whether an answer is any number of options, joined by `SEPARATOR`."""
        return self.unit in ("option", "entry")

    @property
    def names_a_step(self) -> bool:
        """Whether the turn that an answer names is one of an agent's steps, and not a user's."""
        return False

    def labels(self, given: Iterable[str]) -> tuple[str, ...]:
        """Every whole answer that statistics tell apart, in order, from those that were given."""
        return self.values

    def options_in(self, given: Iterable[str]) -> list[str]:
        """What an answer can pick, in stored order, as far as the given answers tell."""
        return list(self.values)

    def unit_name(self, index: int) -> str:
        """The option or entry that a yes or no is about. Empty where the unit is the answer."""
        return ""

    def settle(self, votes: Sequence[str]) -> str | None:
        """The value that people's votes decide on. None on a tie, and without votes."""
        ranked = Counter(votes).most_common(2)
        is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
        return ranked[0][0] if ranked and not is_tie else None

    @property
    def can_be_disputed(self) -> bool:
        """Whether differing answers are for an adjudicator to decide."""
        return True


def counted_votes(votes: Iterable[str]) -> dict[str, int]:
    """Sorted, since the order of the votes would tell who cast them."""
    return dict(sorted(Counter(votes).items()))


def need_dialogue(shown: Mapping[str, Shown]) -> None:
    if not any(field.type == "dialogue" for field in shown.values()):
        raise PlacedError("a question about turns needs a shown field of type `dialogue`")


_TYPES: dict[str, type[Question]] = {}
_Type = TypeVar("_Type", bound=type[Question])


def register_question_type(question_type: _Type) -> _Type:
    """Let task files use the class, in this process. It also serves as a decorator.

    An installed package names its class under the entry point `annotate.question_types` instead,
    so that commands, the server and its workers all know it.
    """
    name = question_type.type_name
    if not name:
        raise ValueError(f"{question_type.__name__} needs a `type_name`.")
    if (known := _TYPES.setdefault(name, question_type)) is not question_type:
        raise ValueError(
            f"The question type {name!r} is {known.__name__} already. "
            f"Give {question_type.__name__} a `type_name` of its own."
        )
    return question_type


def question_types() -> dict[str, type[Question]]:
    """By name: the built-in types, and those of other packages."""
    _register_installed()
    return dict(_TYPES)


@cache
def _register_installed() -> None:
    for entry_point in entry_points(group=ENTRY_POINTS):
        register_question_type(entry_point.load())
