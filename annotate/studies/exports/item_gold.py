"""Gold by item, for exports that have a row for each."""

from collections import defaultdict

from annotate.stats.gold import partly_of
from annotate.stats.gold.votes import Partly
from annotate.studies.exports.contents import Contents, plain_rows

Gold = dict[tuple[str, str], str | None]
"""One item's values by (question, part). None where unresolved."""


def gold_by_item(contents: Contents) -> dict[str, Gold]:
    gold: dict[str, Gold] = defaultdict(dict)
    for key, question, part, value in plain_rows(
        contents.gold[["item", "question", "part", "value"]]
    ):
        gold[key][question, part] = value
    return gold


def partly_by_item(contents: Contents, question: str) -> dict[str, Partly]:
    """For a set that is asked of the whole item: what is settled where some entries tie."""
    rows = contents.gold[contents.gold["question"] == question].dropna(subset="tied")
    return {
        key: partly_of(contents.study.task.by_name[question], agreed, tied)
        for key, agreed, tied in plain_rows(rows[["item", "agreed", "tied"]])
    }
