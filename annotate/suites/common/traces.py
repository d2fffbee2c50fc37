"""A step in the account of how an item came about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Entry:
    heading: str
    lines: list[tuple[str, str]]
    """Each a label and its text."""

    @classmethod
    def of(cls, heading: str, lines: Mapping[str, str]) -> Self:
        """Make an entry of those lines that have any text."""
        return cls(heading, [(label, text) for label, text in lines.items() if text])
