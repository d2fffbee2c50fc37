"""What an import did, or would do."""

from dataclasses import dataclass, field


@dataclass
class Imported:
    study: str
    items: int
    """How many the file has."""
    new_items: int = 0
    ratings: int = 0
    """How many were added."""
    texts_added: int = 0
    """Stored items that had no text, and got it."""
    new_study: bool = False
    unmatched: list[dict[str, str]] = field(default_factory=list)
    """The `item` and `place` of labels that were left out, as the study has no such item."""
    warnings: list[str] = field(default_factory=list)
