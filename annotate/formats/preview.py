"""What a batch holds, for a person to check before it is written."""

from typing import Any

import pandas as pd

from annotate.formats.records import Batch
from annotate.tasks.dialogue import TOOL_ROLES
from annotate.tasks.form import blocks_of
from annotate.wording import counted, in_words, listing

KIND_NAMES = {"human": "Person", "judge": "Judge", "gold": "Gold"}


def contents_in_words(batch: Batch) -> str:
    """`4 items, and 12 ratings by 2 people and 1 judge`."""
    items, ratings = counted(len(batch.items), "item"), batch.ratings
    if ratings.empty:
        return f"{items}, and no ratings"
    raters = ratings.groupby("kind")["rater"].nunique()
    nouns = {
        "human": ("person", "people"),
        "judge": ("judge",),
        "gold": ("source of gold", "sources of gold"),
    }
    who = in_words(counted(raters[kind], *noun) for kind, noun in nouns.items() if kind in raters)
    questions = ratings["question"].nunique()
    asked = f" on {questions:,} questions" * (questions > 1)
    return f"{items}, and {counted(len(ratings), 'rating')}{asked} by {who}"


def item_rows(batch: Batch, most: int) -> list[dict[str, Any]]:
    """The first items, with what raters would see under the card's headings."""
    rows = []
    for item in batch.items[:most]:
        blocks = blocks_of(batch.task, item.content)
        shown = {
            block.part.replace("_", " ").capitalize()
            if block.part and not block.role and not block.part.isdigit()
            else block.heading: block.text
            for block in blocks
        }
        if any(block.role in TOOL_ROLES for block in blocks):
            # A column for each step would make hundreds.
            calls = [block.details["tool"] for block in blocks if block.role == "tool_call"]
            asked = [block.text for block in blocks if block.role == "user"]
            said = [block.text for block in blocks if block.role == "assistant"]
            shown = {
                "User, turn 1": "".join(asked[:1]),
                "Tool calls": f"{len(calls):,}: {', '.join(dict.fromkeys(calls))}",
                "Final message": "".join(said[-1:]),
            }
        if item.key in batch.replies:
            shown = {"Response": batch.replies[item.key][0]}
        rows.append({"Item": item.key, **({"Model": item.model} if item.model else {}), **shown})
    return rows


def rater_rows(batch: Batch) -> pd.DataFrame:
    """A row for each rater and question, with the count of each value."""
    rows = []
    for (rater, kind, name), own in batch.ratings.groupby(
        ["rater", "kind", "question"], sort=False
    ):
        question, counts = batch.task.by_name[str(name)], own["value"].value_counts()
        scale = [value for value in question.values if value in counts]
        values = scale if len(scale) == len(counts) else sorted(counts.index)
        shown = ", ".join(f"{value} ({counts[value]:,})" for value in values[:8])
        shown += ", ..." if len(values) > 8 else ""
        invalid = int(own["value"].isna().sum())
        answers = shown if question.comparable else "free text"
        rows.append((rater, KIND_NAMES[str(kind)], name, len(own), invalid, answers))
    return pd.DataFrame(rows, columns=["Rater", "Kind", "Question", "Ratings", "Invalid", "Values"])


def describe(batch: Batch) -> list[str]:
    """The preview as lines for a terminal. Text is quoted, so that it cannot steer one."""
    lines = [f"Form: {batch.format}", *[f"Encoding: {batch.encoding}"] * bool(batch.encoding)]
    if batch.fields:
        lines.append("Columns: " + ", ".join(f"{f} from {c!r}" for f, c in batch.fields.items()))
    if names := dict.fromkeys(name for item in batch.items[:1000] for name in item.metadata):
        lines.append(f"Kept from raters, for filters and slices: {listing(names)}")
    for row in item_rows(batch, 3):
        lines.append("  ".join(f"{heading}: {text[:60]!r}" for heading, text in row.items()))
    for rater, kind, question, count, invalid, values in rater_rows(batch)[:30].to_numpy():
        level = batch.task.by_name[question].level
        lines.append(
            f"{kind} {rater!r} on {question!r} ({level}): {count:,} ratings: {repr(values)[1:-1]}"
            + (f"; {invalid:,} invalid" if invalid else "")
        )
    return lines
