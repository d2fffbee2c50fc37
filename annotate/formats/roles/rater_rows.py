"""A table with a row for each rater and a column for each item, as a survey gives it."""

from collections import Counter
from dataclasses import replace

import numpy as np

from annotate.errors import UserError
from annotate.formats.choices import ChoiceError
from annotate.formats.mapping.fields import column_for
from annotate.formats.mapping.spelling import folded
from annotate.formats.names import squash
from annotate.formats.records import Columns
from annotate.formats.roles.traits import is_aside, pattern_of
from annotate.formats.table import Table, as_cells
from annotate.options import option
from annotate.wording import counted, listing

_ABOUT = ("id", "name", "email", "age", "gender", "duration", "time", "timestamp", "date")


def as_long(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """A row for each rating, and the options that read it."""
    rater = column_for("rater", table, columns) or next(iter(table.cells))
    kind = column_for("kind", table, columns)
    if columns.judge or columns.gold or columns.item:
        raise UserError(
            f"with {option('raters_as_rows')}, the columns are the items. Choose among them with "
            f"{option('human')}, and say which rows are judges or gold with {option('kind')}."
        )
    items = [table.require(name) for name in columns.human] or _item_columns(
        table.without([rater, kind])
    )
    if not items:
        raise UserError(f"it has no column of labels beside {rater!r}.")
    if idle := [
        field for field, name in columns.fields.items() if name and field not in ("rater", "kind")
    ]:
        raise UserError(
            f"with {option('raters_as_rows')}, no column can be the {idle[0]}. Leave out "
            f"{option('field', f'{idle[0]}={columns.fields[idle[0]]}')}."
        )
    positions = np.tile(np.arange(len(table)), len(items))
    cells = {
        "item": np.repeat(as_cells(items), len(table)),
        "rater": table.cells[rater][positions],
        "value": np.concatenate([table.cells[column] for column in items]),
        **({"kind": table.cells[kind][positions]} if kind else {}),
    }
    long = replace(table, cells=cells, numbers=table.numbers[positions])
    return long, replace(columns, human=(), fields={})


def _item_columns(table: Table) -> list[str]:
    """Without columns about the rater, such as an age or a time, whose values no item has."""
    used = {column: {folded(t) for t in set(table.texts(column))} - {""} for column in table.cells}
    commonest = Counter(value for values in used.values() for value in values)
    about = [
        name
        for name, values in used.items()
        if squash(name) in _ABOUT or (is_aside(name) and all(commonest[v] == 1 for v in values))
    ]
    columns_using = Counter(
        value for c, values in used.items() if c not in about for value in values
    )
    odd = [
        column
        for column, values in used.items()
        if column not in about
        and 2 * sum(columns_using[value] > 1 for value in values) < len(values)
    ]
    usual = [column for column in used if column not in odd and column not in about]
    # An item that is numbered like the others is one, however rare its labels.
    patterns = {pattern_of(column) for column in usual}
    odd = [c for c in odd if pattern_of(c) not in patterns] if len(odd) < len(usual) else []
    items = [column for column in used if column not in odd and column not in about]
    if odd:
        raise ChoiceError(
            f"the values of {listing(odd)} are in no other column, so they may be facts about the "
            f"raters. Name the columns that are items with {option('human')}.",
            human=tuple(items),
        )
    if about:
        table.warnings.append(
            f"Left out {counted(len(about), 'column')} about the raters: {listing(about)}. "
            f"To choose the items, name their columns with {option('human')}."
        )
    return items
