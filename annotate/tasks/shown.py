"""What raters read: the fields that a task shows, and the blocks of text that they become."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from annotate.tasks.keys import Keys, Name

TURN_ROLES = {"user_turn": "user", "assistant_turn": "assistant", "tool_call": "tool_call"}
"""The role of the blocks that a question is asked about, by its `per`."""
STEP_ROLES = ("tool_call", "assistant")
"""What an agent does. Its steps are numbered over these, whatever else a task shows."""
SIDES = ("first", "second")
"""The roles of a pair's two blocks, in the order shown."""


class Shown(Keys):
    """A field of the item that raters see."""

    field: Name
    label: str = ""
    type: Literal["text", "parts", "list", "dialogue"] = "text"
    """`parts` maps names to texts that are rated one by one; `list` holds checklist entries."""
    required: bool = True
    shuffle: bool = False
    """Show parts in an order of its own for each rater."""
    reveal: bool = False
    """Show a dialogue one user turn or tool call at a time, and lock each one's answers as the
    next shows."""
    reasoning: bool = False
    """Show a dialogue's reasoning. Otherwise neither raters nor judges are sent it."""

    @property
    def heading(self) -> str:
        return self.label or self.field.replace("_", " ").capitalize()


@dataclasses.dataclass(frozen=True)
class Block:
    id: str
    heading: str
    text: str
    field: str
    part: str = ""
    """The stored name of this piece. It can give the intended answer away: never show it."""
    role: str = ""
    step: int = 0
    """A revealed dialogue stops at each user turn or tool call, then shows all the rest."""
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)
    """What the card needs besides to lay out a call or a result, and an agent's step's `number`."""


def block_id(position: int) -> str:
    return f"b{position}"
