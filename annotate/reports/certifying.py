"""A certification's state, price and outcome, as a report."""

from collections.abc import Mapping
from typing import Any

from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.tables import Cell, Table
from annotate.wording import counted

STAGES = {
    "pilot": "People are labelling a first random sample",
    "learning": "People are labelling the items that the learned judge is least sure of",
    "judging": "A judge is answering the items that the one before it leaves",
    "audit": "People are labelling the random audit",
    "rest": "People are labelling the items that the judge cannot keep",
}
_COUNTS = ("by_people", "by_judge", "checked", "wrong", "expected_wrong")


def certification_report(state: Mapping[str, Any], provenance: str, *, is_preview: bool) -> Report:
    """`state` is the JSON of `certify`."""
    blocks: list[Block] = [_callout(state)]
    if is_preview and state["state"] == "certified":
        blocks = [Callout("No more labels are needed", [state["sentence"]], "good")]
    if state["prices"]:
        blocks = [_prices(state) if state["is_estimated"] else state["basis"]]
    blocks += state["notes"]
    if state["by_judge"]:
        blocks.append(_fares("Label", state["labels"], "that people gave this label"))
        if len(state["models"]) > 1:
            blocks.append(_fares("Model", state["models"], "that are this model's"))
    return Report("Certification", provenance, [Chapter("Certification", [Section("", blocks)])])


def _callout(state: Mapping[str, Any]) -> Callout:
    if state["state"] == "certified":
        return Callout("Certified", [state["sentence"]], "good")
    if state["void"] or state["problem"]:
        remedy = state["problem"] or "Certify again, which takes a new audit. No label is lost."
        return Callout("Not certified", [*filter(None, [state["void"]]), remedy], "bad")
    lines = [
        f"People have labelled {counted(state['by_people'], 'item')}, and have "
        f"{len(state['queued']):,} in this batch still to do.",
        f"About {counted(state['expected_labels'], 'more label')} should finish it."
        if state["is_estimated"]
        else "These will show how many more it takes.",
    ]
    return Callout(STAGES.get(state["stage"], "Not certified"), lines, "unknown")


def _prices(state: Mapping[str, Any]) -> Table:
    rows: list[list[Cell]] = [
        [f"{price['error'] * 100:g}%", price["labels"], price["by_judge"]]
        for price in state["prices"]
    ]
    columns = ["Error at most", "More labels from people", "Items left to the judge"]
    return Table("The price of each error", columns, rows, state["basis"])


def _fares(heading: str, groups: Mapping[str, Mapping[str, int]], which: str) -> Table:
    rows: list[list[Cell]] = [[name, *(row[n] for n in _COUNTS)] for name, row in groups.items()]
    columns = [heading, "By people", "By the judge", "Audited", "Wrong there", "Wrong, about"]
    note = (
        f"Audited: sampled items that the judge would have kept, and {which}. "
        "Their errors were mended. The last column scales them up to the items that it kept: an "
        "estimate, and no bound."
    )
    return Table(f"How each {heading.lower()} fares", columns, rows, note)
