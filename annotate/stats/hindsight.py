"""What researchers did with a judge's answers in view, and which answers a judge was shown."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

Past = TypeVar("Past")

Action = Literal[
    "decide",  # a researcher set gold, or undid a decision
    "refer",
    "import_gold",
    "ask_more",  # reopened, assigned, or given further ratings from a file
    "replace",  # a file changed people's ratings, or a researcher their own
    "set_aside",  # all its ratings, the judges' too
    "withdraw",
    "restate",  # its adjudicator was excluded, or included again
]
LOOK, RATER_NUMBER = "look", "rater_number"
"""Further columns of the past's ratings. LOOK is a place in `looks`, or NOW."""
NOW = -1


@dataclass(frozen=True)
class Look:
    """A change to one item. The past has the ratings that stood just before it."""

    item: str
    action: Action
    judges: frozenset[str]
    """Those that had answered the item."""


@dataclass(frozen=True)
class Team:
    """Whose ratings counted, and how they became gold, before a change to either."""

    judges: frozenset[str]
    excluded: frozenset[int]
    gold_method: str


@dataclass(frozen=True)
class PromptItems:
    """The items whose answers were in one judge's prompt."""

    drawn: frozenset[str] = frozenset()
    """By the product, from the dev split."""
    picked: frozenset[str] = frozenset()
    """By a person, as worked examples."""


@dataclass(frozen=True)
class Hindsight(Generic[Past]):
    past: Past | None = None
    """Where there are looks or teams: the dataset with its withdrawn items, its excluded raters,
    and the ratings before each look."""
    looks: tuple[Look, ...] = ()
    teams: tuple[Team, ...] = ()
    """Like `looks`, oldest first."""
    excluded: frozenset[int] = frozenset()
    shown: dict[str, PromptItems] = field(default_factory=dict)
    kin: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each judge: its earlier versions and a panel's members, oldest first. Their answers give
    its own away."""
    order: tuple[str, ...] = ()
    """The judges, oldest first."""
