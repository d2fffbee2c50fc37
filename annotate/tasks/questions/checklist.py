"""Any number of the entries in a list that each item brings.

An entry is stored as its text, or as `{"criterion", "points", "tags"}`. Raters and judges get the
text alone: whether it is met is a matter of fact, and knowing what hangs on it would sway them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from annotate.errors import UserError
from annotate.tasks.keys import PlacedError
from annotate.tasks.options import SEPARATOR, Option, as_number
from annotate.tasks.questions.base import CONTROLS
from annotate.tasks.questions.sets import EntriesQuestion
from annotate.tasks.shown import Block, Shown

MOST_POINTS = 1_000_000
_SPELLINGS = {
    "criterion": ("criterion", "text"),
    "points": ("points", "weight"),
    "tags": ("tags", "tag"),
}


class Entry(NamedTuple):
    text: str
    points: float = 1
    """Negative for something that a response should not do."""
    tags: tuple[str, ...] = ()


def entries_of(stored: Sequence[Any] | None) -> tuple[Entry, ...]:
    return tuple(
        Entry(entry)
        if isinstance(entry, str)
        else Entry(entry["criterion"], entry.get("points", 1), tuple(entry.get("tags", ())))
        for entry in stored or ()
    )


def is_entry_list(value: Any) -> bool:
    """Whether it is a list of entries, as they are stored."""
    try:
        return isinstance(value, list) and read_entries(value, "") == value
    except UserError:
        return False


def read_entries(value: Any, place: str) -> Any:
    """A file's entries as they are stored. What is no list is left for `check_content`."""
    if not isinstance(value, list):
        return value
    entries = [
        entry if isinstance(entry, str) else _read_entry(entry, f"{place}, entry {number}")
        for number, entry in enumerate(value, 1)
    ]
    weighed = [isinstance(entry, dict) and "points" in entry for entry in entries]
    if any(weighed) and not all(weighed):
        raise UserError(
            f"{place}, entry {weighed.index(False) + 1}: it has no `points`, and others in its "
            "list do. Give points to all of them, or to none."
        )
    return entries


def _read_entry(given: Any, place: str) -> dict[str, Any]:
    cells = given.items() if isinstance(given, dict) else ()
    keys = {key.strip().lower(): value for key, value in cells}
    text, points, tags = (
        next((keys[name] for name in names if name in keys), None) for names in _SPELLINGS.values()
    )
    if not isinstance(text, str) or not text.strip():
        raise UserError(f"{place}: an entry is a text, or has its text under `criterion`.")
    entry: dict[str, Any] = {"criterion": text}
    if keys.keys() & _SPELLINGS["points"]:
        number = as_number(str(points))
        if number is None or abs(number) > MOST_POINTS:
            as_written = "missing" if points is None else repr(str(points)[:40])
            raise UserError(
                f"{place}: its points are {as_written}, and must be a number from "
                f"-{MOST_POINTS:,} to {MOST_POINTS:,}."
            )
        entry["points"] = int(number) if number.is_integer() else number
    return entry if tags is None else entry | {"tags": read_tags(tags, place)}


def read_tags(given: Any, place: str) -> list[str]:
    """From a list, or from a text in which `|` parts them."""
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list) or not all(isinstance(tag, str) for tag in listed):
        raise UserError(f"{place}: its tags must be a list of texts.")
    tags = (tag.strip() for text in listed for tag in text.split(SEPARATOR))
    return list(dict.fromkeys(filter(None, tags)))


class ChecklistQuestion(EntriesQuestion):
    type_name = "checklist"
    control = CONTROLS / "checklist.js"
    takes = frozenset({"entries"})
    unit_note = "Each checklist entry counts as a yes or no of its own."

    def check_keys(self) -> None:
        super().check_keys()
        if self.entries is None:
            raise PlacedError("`entries` goes with `type: checklist`, and each needs the other")

    def check_shown(self, shown: Mapping[str, Shown]) -> None:
        super().check_shown(shown)
        field = shown.get(self.entries or "")
        if field is None or field.type != "list":
            raise PlacedError("`entries` names a shown field of type `list`", "entries")

    @property
    def needs(self) -> tuple[str, ...]:
        return (*self.only_with, self.entries or "")

    def options_for(
        self, content: Mapping[str, Any], blocks: Sequence[Block], about: Block | None
    ) -> tuple[Option, ...]:
        entries = enumerate(entries_of(content[self.entries or ""]), 1)
        return tuple(Option(value=str(number), label=entry.text) for number, entry in entries)

    def entry_count(self, content: Mapping[str, Any]) -> int:
        return len(content.get(self.entries or "") or ())

    def judge_request(self, options: Sequence[Option]) -> str:
        return f"a list, perhaps empty, of the numbers of entries: {self.quoted(options)}"
