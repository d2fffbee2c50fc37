"""What an import did, or would do."""

from dataclasses import dataclass, field
from typing import Literal

from annotate.wording import counted, in_words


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
    # What an update took over the stored: items' texts, items' metadata, and single ratings.
    texts_updated: int = 0
    metadata_updated: int = 0
    ratings_updated: int = 0
    rated_texts_updated: int = 0
    """Those of the updated texts that had ratings."""
    # What the file has and the study, after a plain import, has not.
    texts_differ: int = 0
    metadata_differs: int = 0
    ratings_differ: int = 0
    rationales: int = 0
    """How many answers got their reasons from the file."""
    confidences: int = 0
    """How many of a judge's answers got its confidence from the file."""
    sample: Literal["random", "chosen"] | None = None
    """How the file's labelled items were picked, if the user said."""
    restated: int = 0
    """Items whose labels the study had, and of which it is now told that."""
    presumed: list[str] = field(default_factory=list)
    """Raters who are new to a study, and whose kind nobody gave."""
    gold: dict[str, int] = field(default_factory=dict)
    """Where people's or gold labels join a study: how many gold labels are newly `settled`,
    `changed`, or `unsettled` by a tie or a dispute."""
    released: str = ""
    """Which release, and which version, the new study is the whole of."""

    def gold_change(self, dry_run: bool = False) -> str:
        """A sentence; empty if the gold stays as it is."""
        words = {"settled": "settled", "changed": "changed", "unsettled": "no longer settled"}
        parts = [f"{counted(n, 'label')} {words[key]}" for key, n in self.gold.items() if n]
        does = "would change" if dry_run else "changed"
        return f"This {does} the gold: {in_words(parts)}." if parts else ""

    def restatement(self) -> str:
        """In words; empty if there is none."""
        how = "a random sample" if self.sample == "random" else "chosen"
        return f"{counted(self.restated, 'labelled item')} as {how}" if self.restated else ""

    def updates(self) -> str:
        """In words; empty if there are none."""
        return _described(self.texts_updated, self.metadata_updated, self.ratings_updated)

    def differences(self) -> str:
        """In words; empty if there are none."""
        return _described(self.texts_differ, self.metadata_differs, self.ratings_differ)

    def changes_the_study(self) -> bool:
        added = self.new_items or self.ratings or self.texts_added or self.rationales
        return bool(added or self.confidences or self.restated or self.updates())


def _described(texts: int, metadata: int, ratings: int) -> str:
    parts = [f"the text of {counted(texts, 'item')}"] * bool(texts)
    parts += [f"the metadata of {counted(metadata, 'item')}"] * bool(metadata)
    parts += [counted(ratings, "rating")] * bool(ratings)
    return in_words(parts) if parts else ""
