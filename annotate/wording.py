"""Small helpers for text: pieces of English for messages, and what a database can hold."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Some names, quoted, for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def in_words(names: Iterable[str], last: str = "and") -> str:
    """`a, b and c`."""
    *first, final = names
    return f"{', '.join(first)} {last} {final}" if first else final


def storable(text: str) -> str:
    """`text` without what a database refuses: NUL, and halves of surrogate pairs."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole.replace("\x00", "\ufffd")


def number(value: float, percent: bool = False) -> str:
    """Never rounds a near miss up to a perfect score, nor prints a negative zero."""
    if percent:
        return f"{round(min(value, 0.999) * 100 if value < 1 else value * 100, 1) + 0.0:.1f}"
    return f"{round(0.99 if 0.99 < value < 1 else value, 2) + 0.0:.2f}"
