"""An item's content as texts, each with a place: `prompt`, `prompts.benign`, `messages.2`."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from annotate.errors import UserError
from annotate.store.sql.bulk import storable
from annotate.tasks import Content, Task
from annotate.wording import listing


def texts_of(task: Task, content: Content) -> dict[str, str]:
    """By place. Entries and messages count from 1."""
    return {place: holder[at] for place, holder, at in _places(task, content)}


def with_texts(task: Task, content: Content, changes: Mapping[str, Any]) -> Content:
    """A changed copy. A place takes a text, and a field its whole value, or None to remove it."""
    content = copy.deepcopy(dict(content))
    fields = [shown.field for shown in task.show]
    places = {place: (holder, at) for place, holder, at in _places(task, content)}
    for place, value in changes.items():
        if place in fields and value is None:
            content.pop(place, None)
        elif place in fields or place in places:
            holder, at = places.get(place, (content, place))
            holder[at] = storable(value) if isinstance(value, str) else value
        else:
            known = listing(dict.fromkeys([*places, *fields]))
            raise UserError(f"The item has no text {place!r}. It has: {known or 'none'}.")
    return content


def changed_places(task: Task, before: Content, after: Content) -> list[str]:
    old, new = texts_of(task, before), texts_of(task, after)
    places = [place for place in old | new if old.get(place) != new.get(place)]
    return places or [name for name in {**before, **after} if before.get(name) != after.get(name)]


def _places(task: Task, content: Content) -> Iterator[tuple[str, Any, Any]]:
    """Each text's place, what holds the text, and under which key."""
    for shown in task.show:
        name, value = shown.field, content.get(shown.field)
        if value is None:
            continue
        if shown.type == "text":
            yield name, content, name
        elif shown.type == "parts":
            yield from ((f"{name}.{part}", value, part) for part in value)
        elif shown.type == "list":
            for at, entry in enumerate(value):
                holder, key = (value, at) if isinstance(entry, str) else (entry, "criterion")
                yield f"{name}.{at + 1}", holder, key
        else:
            yield from ((f"{name}.{n}", message, "content") for n, message in enumerate(value, 1))
