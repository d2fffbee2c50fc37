"""Every item's label with its source: people's gold, or a judge's answer under a stated bound."""

import pandas as pd

from annotate.formats.writing.export_columns import LABELS, OF_ITEM
from annotate.formats.writing.writers import Sheet
from annotate.studies.exports.contents import Contents, plain_rows, typed


def labels(contents: Contents) -> Sheet:
    """A judge's labels are given only while the bound on their error holds."""
    frame = contents.ordered(_final(contents))[list(LABELS[: -len(OF_ITEM)])]
    text, warnings = contents.text_of_rows(frame["item"] if contents.with_text else ())
    rows = (
        [*row, *contents.item_cells[row[0]], *(text(row[0]) if contents.with_text else ())]
        for row in plain_rows(frame)
    )
    columns = typed(LABELS) | (contents.text_columns() if contents.with_text else {})
    sheet = contents.sheet(columns, rows, len(frame))
    sheet.warnings += [*_warnings(contents, frame), *warnings]
    return sheet


def certified_questions(contents: Contents) -> set[str]:
    """One question's bound may hold while another's is still being worked for."""
    if (final := contents.final_labels) is None:
        return set()
    return set(final.table.loc[(final.table["source"] == "judge") | final.certified, "question"])


def _final(contents: Contents) -> pd.DataFrame:
    if (final := contents.final_labels) is None:
        gold = contents.gold.dropna(subset="value")
        return gold.assign(source="people", judge=None, confidence=None, certified=False)
    table = final.table
    by_judge = table["source"] == "judge"
    given = by_judge | (table["source"] == "people")
    return table.assign(
        value=table["value"].where(given),
        source=table["source"].where(given),
        judge=table["judge"].where(by_judge),
        confidence=table["confidence"].where(by_judge),
        certified=table["question"].isin(certified_questions(contents)),
    )


def _warnings(contents: Contents, frame: pd.DataFrame) -> list[str]:
    if (final := contents.final_labels) is None:
        return ["These are people's gold labels alone. Certify a judge to have it label the rest."]
    if final.certified:
        return []
    empty = f"Rows without a label: {frame['value'].isna().sum():,} of {len(frame):,}."
    return [f"{final.sentence} Without a bound, a judge's labels are left out. {empty}"]
