"""Put items right: withdraw, restore, edit, reopen and assign them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.wording import counted, listing

if TYPE_CHECKING:
    from annotate.studies.items.picking import Changed

Keys = str | Iterable[str]


class Items(StudyPart):
    def withdraw(self, items: Keys, *, reason: str = "") -> Summary:
        """Take items out of queues, statistics, gold, exports and runs. Reports count them."""
        from annotate.studies.items.withdrawing import withdraw

        return _summary("Withdrew {}", withdraw(self.opened, many(items), reason))

    def restore(self, items: Keys, *, reason: str = "") -> Summary:
        """Put withdrawn items back, with all their ratings."""
        from annotate.studies.items.withdrawing import restore

        return _summary("Restored {}", restore(self.opened, many(items), reason))

    def reopen(
        self, items: Keys, *, more: int = 1, afresh: bool = False, reason: str = ""
    ) -> Summary:
        """Ask for `more` labels than each item has; 0 takes that back.

        `afresh` sets the items' ratings aside instead, and asks everyone again.
        """
        from annotate.studies.items.assigning import reopen

        if afresh:
            refuse(option("afresh", True), more=more != 1)
        changed = reopen(self.opened, many(items), reason, more=more, afresh=afresh)
        done = f"Reopened {{}} for {counted(more, 'more label')}" if more else "Closed {} again"
        return _summary("Reopened {} afresh" if afresh else done, changed)

    def assign(self, items: Keys, *, to: str, reason: str = "") -> Summary:
        """Give items to a person before any others, even where they have enough labels."""
        from annotate.studies.items.assigning import assign

        return _summary("Assigned {}", assign(self.opened, many(items), to, reason), f" to {to}")

    def unassign(self, items: Keys, *, reason: str = "") -> Summary:
        """Take back the assignments that have not been answered."""
        from annotate.studies.items.assigning import unassign

        return _summary("Unassigned {}", unassign(self.opened, many(items), reason))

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
        """Correct an item's text, or go back to an earlier `revision` and its ratings.

        `text` is by field, or by place such as `prompts.benign` or `messages.2`. For an item with
        ratings, `keep_ratings` says whether they hold for the new text. With `seen`, the revision
        that the text started from, a colleague's edit meanwhile is never overwritten.

        >>> study.edit("r7", {"response": "Mended."}, keep_ratings=False)
        """
        from annotate.studies.items.editing import edit, revert

        if bool(text) == (revision is not None):
            raise UserError(f"Give either the new text, or {option('revision')}.")
        if revision is not None:
            refuse(option("revision"), keep_ratings=keep_ratings is not None)
            return _summary("Edited {}", revert(self.opened, str(item), revision, reason))
        changed = edit(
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
