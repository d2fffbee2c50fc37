"""One of the user's turns in a dialogue, or one of an agent's steps, or none."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from annotate.tasks.options import NONE, AnswerError, Option, parse_position
from annotate.tasks.questions.base import CONTROLS, MOST_LISTED, Question, need_dialogue
from annotate.tasks.shown import STEP_ROLES, Block, Shown


class TurnQuestion(Question):
    points_at: Literal["user_turn", "step"] = "user_turn"
    """For a turn question: a `step` is one of the agent's tool calls and messages."""

    type_name = "turn"
    control = CONTROLS / "turn.js"
    takes = frozenset({"preselect"})
    depends_on_item = True
    names_a_turn = True

    @property
    def names_a_step(self) -> bool:
        return self.points_at == "step"

    def check_shown(self, shown: Mapping[str, Shown]) -> None:
        need_dialogue(shown)
        super().check_shown(shown)

    def can_hold(self, other: Question) -> bool:
        return super().can_hold(other) and other.names_a_step == self.names_a_step

    def options_for(
        self, content: Mapping[str, Any], blocks: Sequence[Block], about: Block | None
    ) -> tuple[Option, ...]:
        roles = STEP_ROLES if self.names_a_step else ("user",)
        turns = sum(block.role in roles for block in blocks)
        values = (NONE, *map(str, range(1, turns + 1)))
        return tuple(Option(value=value, label=self.describe(value)) for value in values)

    def parse(self, text: str, *, fractions: bool = False) -> str | None:
        return parse_position(text)

    def check(self, text: str, options: Sequence[Option]) -> str:
        try:
            return super().check(text, options)
        except AnswerError:
            if not self.names_a_step:
                raise
            raise AnswerError(
                f"{text[:80]!r} is not an answer to {self.name!r}. Use {_steps(options)}."
            ) from None

    def describe(self, value: str) -> str:
        noun = "step" if self.names_a_step else "turn"
        return f"No {noun}" if value == NONE else f"{noun.capitalize()} {value}"

    def judge_request(self, options: Sequence[Option]) -> str:
        if self.names_a_step:
            return _steps(options)
        return f'the number of a user turn, or "{NONE}": one of {self.quoted(options)}'

    def judge_schema(self, options: Sequence[Option]) -> dict[str, Any]:
        if self.names_a_step and len(options) > MOST_LISTED:
            return {"type": "string"}
        return super().judge_schema(options)

    def labels(self, given: Iterable[str]) -> tuple[str, ...]:
        return (NONE, *sorted(set(given) - {NONE}, key=int))


def _steps(options: Sequence[Option]) -> str:
    last = len(options) - 1
    return f'the number of a step from "1" to "{last}", or "{NONE}"' if last else f'"{NONE}"'
