"""Put a study's items right, and show them to its researchers."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.studies.access import REMOVED
from annotate.studies.items import assigning, browsing, editing, withdrawing
from annotate.studies.items.browsing import (
    STATES,
    ItemFilter,
    ItemStanding,
    RaterAnswer,
    StoredItem,
)
from annotate.studies.picking import Changed
from annotate.studies.progress import list_members
from annotate.studies.texts import changed_places, texts_of
from annotate.tasks.form import blocks_of
from annotate.wording import counted, listing

__all__ = [
    "ACTIONS",
    "STATES",
    "Action",
    "ItemFilter",
    "ItemPages",
    "ItemStanding",
    "ItemView",
    "Items",
    "RaterAnswer",
    "StoredItem",
]

Keys = str | Iterable[str]
Method = TypeVar("Method", bound=Callable[..., Summary])


@dataclass(frozen=True)
class Action:
    """A change to several items at once. Its command and its button are made from its method."""

    name: str
    meaning: str
    """The first paragraph of the method's docstring."""
    icon: str
    """The name of a Material symbol."""
    applies_to: Callable[[ItemStanding], int]
    """Count those of the chosen items that it would change."""


ACTIONS: list[Action] = []


def _action(icon: str, applies_to: Callable[[ItemStanding], int]) -> Callable[[Method], Method]:
    """Offer a method as `annotate items NAME`, and as a button wherever a page shows items."""

    def declare(method: Method) -> Method:
        meaning = " ".join((inspect.getdoc(method) or "").partition("\n\n")[0].split())
        ACTIONS.append(Action(method.__name__, meaning, icon, applies_to))
        return method

    return declare


class Items(StudyPart):
    """Withdraw, restore, edit, reopen and assign items. Each change is kept in the history."""

    @_action("replay", lambda chosen: chosen.for_people)
    def reopen(
        self, items: Keys, *, more: int = 1, afresh: bool = False, reason: str = ""
    ) -> Summary:
        """Ask for more labels than the items have. Those who skipped them are asked again.

        Args:
            items: The items' keys.
            more: How many more labels; 0 takes that back.
            afresh: Set their ratings aside, and ask everyone again.
            reason: Why, for the history.

        Returns:
            The changed `items`, and the others under `unchanged`, by the reason for each.

        Example:
            >>> study.reopen(["3", "4"], more=2)["items"]
            ['3', '4']
        """
        if afresh:
            refuse(option("afresh", True), more=more != 1)
        changed = assigning.reopen(self.opened, many(items), reason, more=more, afresh=afresh)
        done = f"Reopened {{}} for {counted(more, 'more label')}" if more else "Closed {} again"
        return _summary("Reopened {} afresh" if afresh else done, changed)

    @_action("person_add", lambda chosen: chosen.for_people)
    def assign(self, items: Keys, *, to: str, reason: str = "") -> Summary:
        """Give items to a person before any others, even where they have enough labels.

        Args:
            items: The items' keys.
            to: The name of a member of the study.
            reason: Why, for the history.
        """
        changed = assigning.assign(self.opened, many(items), to, reason)
        return _summary("Assigned {}", changed, f" to {to}")

    @_action("person_remove", lambda chosen: chosen.assigned)
    def unassign(self, items: Keys, *, reason: str = "") -> Summary:
        """Take back the assignments that have not been answered.

        Args:
            items: The items' keys.
            reason: Why, for the history.
        """
        return _summary("Unassigned {}", assigning.unassign(self.opened, many(items), reason))

    @_action("undo", lambda chosen: chosen.withdrawn)
    def restore(self, items: Keys, *, reason: str = "") -> Summary:
        """Put withdrawn items back, with all their ratings.

        Args:
            items: The items' keys.
            reason: Why, for the history.
        """
        return _summary("Restored {}", withdrawing.restore(self.opened, many(items), reason))

    @_action("block", lambda chosen: chosen.in_use)
    def withdraw(self, items: Keys, *, reason: str = "") -> Summary:
        """Take items out of queues, statistics, gold, exports and runs. Their ratings are kept,
        reports count them, and they can be restored.

        Args:
            items: The items' keys.
            reason: Why, for the history.

        Returns:
            The changed `items`, and the others under `unchanged`, by the reason for each.

        Example:
            >>> study.withdraw(["7", "8"], reason="The response is cut off.")
            Withdrew 2 items.
            >>> study.restore(["8", "9"])
            Restored 1 item. Not withdrawn: '9'.
        """
        return _summary("Withdrew {}", withdrawing.withdraw(self.opened, many(items), reason))

    def edit(
        self,
        item: str,
        text: Mapping[str, Any] | None = None,
        *,
        keep_ratings: bool | None = None,
        revision: int | None = None,
        seen: int | None = None,
        reason: str = "",
    ) -> Summary:
        """Correct an item's text, or go back to an earlier revision of it.

        Args:
            item: The item's key.
            text: The new texts, by field or by a place in one: `prompts.benign`, `messages.2`.
            keep_ratings: Whether its ratings hold for the new text. An item with ratings needs it.
            revision: Go back to this revision's text and ratings.
            seen: The revision that `text` started from. The edit is refused if a colleague has
                made another since.
            reason: Why, for the history.

        Example:
            >>> study.edit("7", {"response": "Reply seven"}, keep_ratings=True)["items"]
            ['7']
        """
        if bool(text) == (revision is not None):
            raise UserError(f"Give either the new text, or {option('revision')}.")
        if revision is not None:
            refuse(option("revision"), keep_ratings=keep_ratings is not None, seen=seen is not None)
            return _summary("Edited {}", editing.revert(self.opened, str(item), revision, reason))
        changed = editing.edit(
            self.opened, str(item), text or {}, keep_ratings=keep_ratings, reason=reason, seen=seen
        )
        return _summary("Edited {}", changed)


def _summary(done: str, changed: Changed, ending: str = "") -> Summary:
    text = done.format(counted(len(changed.items), "item")) + ending
    sentences = [f"{text}." if changed.items else "Nothing was changed."]
    sentences += [
        f"{why.capitalize()}: {listing(keys, 5)}." for why, keys in changed.unchanged.items()
    ]
    rows = [{"item": key, "unchanged": ""} for key in changed.items]
    rows += [{"item": k, "unchanged": why} for why, keys in changed.unchanged.items() for k in keys]
    return Summary(asdict(changed), " ".join([*sentences, *changed.notes]), rows)


@dataclass(frozen=True)
class EarlierText:
    """An earlier revision of an item."""

    revision: int
    differences: dict[str, str]
    """Its texts that differ from the present ones, by place."""
    same_as_now: bool


@dataclass(frozen=True)
class ItemView:
    """One item, with all that was said about it."""

    item: StoredItem
    texts: dict[str, str]
    """By place, as `edit` takes them."""
    answers: list[RaterAnswer]
    """Oldest first, with those that were replaced."""
    why_withdrawn: str
    assigned_to: list[str]
    earlier: list[EarlierText]
    """The latest first."""


class ItemPages(StudyPart):
    """What the pages show of items."""

    def filter_choices(self) -> tuple[list[str], list[str]]:
        """List the models and the harm domains that the items have."""
        return browsing.filter_choices(self.opened)

    def find(self, wanted: ItemFilter, answered: tuple[str, str] | None = None) -> list[str]:
        """List the matching keys. `answered` is a question and a value that someone gave to it."""
        keys = browsing.find_keys(self.opened, wanted)
        if answered is None:
            return keys
        (question, value), ratings = answered, self.dataset().ratings
        rated = set(ratings["item"][ratings["question"].eq(question) & ratings["value"].eq(value)])
        return [key for key in keys if key in rated]

    def rows(self, keys: Sequence[str]) -> dict[str, dict[str, str | None]]:
        """Sum up each item in a row of cells, by heading."""
        study, rows = self.opened, {}
        for item in browsing.iter_items(study, keys):
            blocks = blocks_of(study.task, item.content)
            # Many dialogues share their system prompt.
            blocks = tuple(block for block in blocks if block.role != "system")
            state = item.purpose.capitalize() if item.purpose != "study" else None
            rows[item.key] = {
                "Model": item.model or None,
                "Labels": f"{item.answers} of {item.wanted}" if item.wanted else str(item.answers),
                "State": "Withdrawn" if item.withdrawn else "Disputed" if item.disputed else state,
                "Text": " ".join(blocks[0].text[:200].split()) if blocks else None,
            }
        return rows

    def view(self, key: str) -> ItemView:
        """Load one item in full."""
        study = self.opened
        item, earlier = browsing.get_item(study, key), []
        for revision, content in editing.past_texts(study, item.id).items():
            texts = texts_of(study.task, content)
            places = changed_places(study.task, content, item.content)
            differences = {place: texts[place] for place in places if place in texts}
            earlier.append(EarlierText(revision, differences, content == item.content))
        return ItemView(
            item,
            texts_of(study.task, item.content),
            browsing.answers_to(study, item.id),
            browsing.why_withdrawn(study, item) if item.withdrawn else "",
            browsing.standing_of(study, [key]).assigned_to,
            earlier,
        )

    def standing(self, keys: Sequence[str]) -> ItemStanding:
        """Count these items by state, which decides the actions that they are offered."""
        return browsing.standing_of(self.opened, keys)

    def assignees(self) -> list[str]:
        """List the members to whom an item can be assigned."""
        return [
            member.name
            for member in list_members(self.opened)
            if member.role != REMOVED and not (member.paused or member.excluded)
        ]
