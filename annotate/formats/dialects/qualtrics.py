"""A Qualtrics export, which has up to three header rows and columns about each respondent."""

import numpy as np

from annotate.errors import UserError
from annotate.formats.dialects.answers import mention_left_out, with_defaults
from annotate.formats.mapping.fields import column_for
from annotate.formats.names import squash
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.table import Table
from annotate.options import option

_BOOKKEEPING = (
    *("StartDate", "EndDate", "Status", "IPAddress", "Progress", "Duration (in seconds)"),
    *("Finished", "RecordedDate", "ResponseId", "RecipientLastName", "RecipientFirstName"),
    *("RecipientEmail", "ExternalReference", "LocationLatitude", "LocationLongitude"),
    *("DistributionChannel", "UserLanguage"),
)
_NOT_REAL = {"1", "surveypreview", "2", "surveytest", "8", "spam", "9", "12", "17"}
"""Values of `Status`, as numbers or as words."""


def read(table: Table, request: ReadOptions) -> Reading | None:
    respondent = table.find("ResponseId")
    headers = _header_rows(table, respondent)
    if not headers:
        return None
    statuses = [squash(text) for text in table.texts(table.find("Status"))]
    real = [
        row
        for row in range(headers, len(table))
        if statuses[row] not in _NOT_REAL and not statuses[row].endswith(("preview", "spam"))
    ]
    if not real:
        raise UserError("it has no responses, apart from any previews and tests.")
    mention_left_out(table, len(table) - headers - len(real), "preview, test or spam response")
    table = table.take(np.array(real, dtype=np.intp))
    columns = request.columns
    bookkeeping = set(map(table.find, _BOOKKEEPING)) - set(map(table.named, columns.named))
    own = table.without(bookkeeping)
    has_item = columns.item or column_for("item", own, columns)
    if respondent and not columns.rater and not column_for("rater", own, columns):
        own.cells[respondent] = table.cells[respondent]
        columns = with_defaults(columns, None, rater=respondent)
    if not (has_item or columns.raters_as_rows or columns.human or "value" in columns.fields):
        raise UserError(
            "it is a Qualtrics export, and no column names an item. If each question is an item, "
            f"give {option('raters_as_rows')}. Otherwise name the column with {option('item')}."
        )
    return Reading("Qualtrics export", own, columns=columns)


def _header_rows(table: Table, respondent: str | None) -> int:
    """How many rows below the columns' names belong to the header."""
    for row in range(min(2, len(table))):
        marked = (str(cells[row]).startswith('{"ImportId"') for cells in table.cells.values())
        if 2 * sum(marked) > len(table.cells):
            return row + 1
    return int(respondent is not None and table.cells[respondent][0] == "Response ID")
