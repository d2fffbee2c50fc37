"""The columns of exported files. The files and their JSON Schemas are both made from these."""

from typing import NamedTuple

from annotate.formats.writing.writers import CellType


class Column(NamedTuple):
    type: CellType
    meaning: str
    nullable: bool = False


COLUMNS = {
    "item": Column("text", "The item's key in its study."),
    "source_id": Column("text", "The imported file's id for it. With `model`, its identity."),
    "model": Column("text", "The model that wrote the response; empty if unknown."),
    "cluster": Column("text", "Shared by items that are not independent; empty if it is alone."),
    "probability": Column("number", "Of being drawn for people, if a sample was drawn.", True),
    "sampled": Column("boolean", "False where a sample passed the item over."),
    "task": Column("text", "The name of the study's task."),
    "task_definition": Column("text", "A task of one's own as JSON, in the first row only.", True),
    "metadata": Column("json", "Flat values for filters and slices."),
    "hidden": Column("json", "What raters never see, such as the intended labels."),
    "part": Column("text", "A prompt of a triplet, a paraphrase or a turn; empty for the whole."),
    "question": Column("text", "The question's name."),
    "rater": Column("text", "A person's pseudonym, a judge's name, or a source of gold."),
    "kind": Column("text", "`human`, `judge` or `gold`."),
    "value": Column("text", "The answer. Missing if invalid, or if gold is unresolved.", True),
    "invalid": Column("boolean", "A judge failed, or answered off the scale."),
    "raw": Column("text", "What the source said, for an invalid answer or an alias.", True),
    "status": Column("text", "How the gold value was reached."),
    "votes": Column("integer", "How many people gave the gold value."),
    "raters": Column("integer", "How many people answered."),
    "confidence": Column("number", "The value's share of two or more people's votes.", True),
    "agreed": Column("text", "Of a set with tied entries: those that are settled as picked.", True),
    "tied": Column("text", "Of a set: the entries that tie. All the others are settled.", True),
    "skipped": Column("boolean", "The person skipped the item."),
    "flagged": Column("boolean", "The person flagged the item."),
    "note": Column("text", "The person's note."),
    "rationale": Column("text", "The judge's reasons."),
    "failure": Column("text", "Why the judge gave no valid answer; empty if it did."),
    "seconds": Column("number", "How long the person took.", True),
    "task_version": Column("integer", "The version of the guidelines that the rater had."),
}

OF_ITEM = ("source_id", "model", "cluster", "probability", "sampled", "task")
GOLD = (
    *("item", "part", "question", "value", "status", "votes", "raters", "confidence"),
    *("agreed", "tied", *OF_ITEM),
)
ENTRY_PREFIXES = ("agreed.", "tied.")
"""Wide gold has these two columns too, for a set with tied entries."""
RATINGS = ("item", "part", "question", "rater", "kind", "value", "invalid", "raw", *OF_ITEM)
ITEMS = ("item", *OF_ITEM)
SUBMISSIONS = (
    *("item", "rater", "kind", "skipped", "flagged", "note", "rationale", "failure", "seconds"),
    *("task_version", *OF_ITEM),
)
