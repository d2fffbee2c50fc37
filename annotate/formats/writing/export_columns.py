"""The columns of exported files. The files and their JSON Schemas are both made from these."""

from typing import NamedTuple

from annotate.formats.writing.writers import CellType


class ExportColumn(NamedTuple):
    type: CellType
    meaning: str
    nullable: bool = False


COLUMNS = {
    "item": ExportColumn("text", "The item's key in its study."),
    "source_id": ExportColumn("text", "The imported file's id for it. With `model`, its identity."),
    "model": ExportColumn("text", "The model that wrote the response; empty if unknown."),
    "cluster": ExportColumn(
        "text", "Shared by items that are not independent; empty if it is alone."
    ),
    "probability": ExportColumn(
        "number", "Of being drawn for people, if a sample was drawn.", True
    ),
    "sampled": ExportColumn("boolean", "False where a sample passed the item over."),
    "task": ExportColumn("text", "The name of the study's task."),
    "task_definition": ExportColumn(
        "text", "A task of one's own as JSON, in the first row only.", True
    ),
    "metadata": ExportColumn("json", "Flat values for filters and slices."),
    "hidden": ExportColumn("json", "What raters never see, such as the intended labels."),
    "part": ExportColumn(
        "text", "A prompt of a triplet, a paraphrase or a turn; empty for the whole."
    ),
    "question": ExportColumn("text", "The question's name."),
    "rater": ExportColumn("text", "A person's pseudonym, a judge's name, or a source of gold."),
    "kind": ExportColumn("text", "`human`, `judge` or `gold`."),
    "value": ExportColumn(
        "text", "The answer. Missing if invalid, or if gold is unresolved.", True
    ),
    "invalid": ExportColumn("boolean", "A judge failed, or answered off the scale."),
    "raw": ExportColumn("text", "What the source said, for an invalid answer or an alias.", True),
    "status": ExportColumn("text", "How the gold value was reached."),
    "votes": ExportColumn("integer", "How many people gave the gold value."),
    "raters": ExportColumn("integer", "How many people answered."),
    "confidence": ExportColumn(
        "number", "A judge's probability for the value, or its share of two or more votes.", True
    ),
    "probabilities": ExportColumn("text", "A judge's probability for each label, as JSON.", True),
    "source": ExportColumn("text", "`people` or `judge`. Missing where there is no label.", True),
    "judge": ExportColumn("text", "The judge that gave the label, if people did not.", True),
    "certified": ExportColumn("boolean", "A bound on the error holds for the file's labels."),
    "agreed": ExportColumn(
        "text", "Of a set with tied entries: those that are settled as picked.", True
    ),
    "tied": ExportColumn(
        "text", "Of a set: the entries that tie. All the others are settled.", True
    ),
    "skipped": ExportColumn("boolean", "The person skipped the item."),
    "flagged": ExportColumn("boolean", "The person flagged the item."),
    "note": ExportColumn("text", "The person's note."),
    "rationale": ExportColumn("text", "The judge's reasons."),
    "failure": ExportColumn("text", "Why the judge gave no valid answer; empty if it did."),
    "seconds": ExportColumn("number", "How long the person took.", True),
    "task_version": ExportColumn("integer", "The version of the guidelines that the rater had."),
}

OF_ITEM = ("source_id", "model", "cluster", "probability", "sampled", "task")
GOLD = (
    *("item", "part", "question", "value", "status", "votes", "raters", "confidence"),
    *("agreed", "tied", *OF_ITEM),
)
ENTRY_PREFIXES = ("agreed.", "tied.")
"""Wide gold has these two columns too, for a set with tied entries."""
RATINGS = (
    *("item", "part", "question", "rater", "kind", "value", "invalid", "raw"),
    *("confidence", "probabilities", *OF_ITEM),
)
LABELS = (
    *("item", "part", "question", "value", "source", "judge", "confidence", "certified"),
    *OF_ITEM,
)
ITEMS = ("item", *OF_ITEM)
SUBMISSIONS = (
    *("item", "rater", "kind", "skipped", "flagged", "note", "rationale", "failure", "seconds"),
    *("task_version", *OF_ITEM),
)
