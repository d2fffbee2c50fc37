"""Split a panel's units by a column of its items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.stats.columns import DESIGN_COLUMNS, coded
from annotate.stats.estimate import Ints
from annotate.stats.panels.panel import Panel, positions

Groups = dict[str, Ints]
"""Units by the name of their group."""

MAX_GROUPS = 100
MAX_CROSSED = 400
BLANK = "(blank)"
CROSS = " / "


def columns_in(by: str | Sequence[str] | None) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))


def by_name(by: str | Sequence[str] | None) -> str:
    return CROSS.join(columns_in(by)) or "model"


def find_column(items: pd.DataFrame, name: str) -> str:
    """An item column by its name, or by a file's spelling of it, such as `Task Type`."""

    def plain(text: object) -> str:
        return "".join(filter(str.isalnum, str(text).casefold()))

    found = [name] if name in items else [c for c in items.columns if plain(c) == plain(name)]
    if not found:
        known = ", ".join(column for column in items.columns if column not in DESIGN_COLUMNS)
        raise UserError(f"The items have no column {name!r}. Use one of: {known}.")
    return str(found[0])


def item_groups(items: pd.DataFrame, by: str | Sequence[str]) -> tuple[Ints, list[str]]:
    """Each item's group, and the groups' names: one for each combination of the columns' values."""
    codes, names = np.zeros(len(items), dtype=np.intp), [""]
    for column in columns_in(by):
        values = items[find_column(items, column)]
        own, titles = coded(values, MAX_GROUPS, bins=True)
        if not titles and values.nunique() > MAX_GROUPS:
            raise UserError(
                f"{column!r} has {values.nunique():,} different values. "
                f"Group by a column with {MAX_GROUPS} at most."
            )
        # An item without a value is in a group too, so that the groups add up to the whole.
        own, titles = np.where(own < 0, len(titles), own), [*titles, BLANK]
        used, codes = np.unique(codes * len(titles) + own, return_inverse=True)
        pairs = (divmod(int(code), len(titles)) for code in used)
        names = [CROSS.join(filter(None, (names[first], titles[last]))) for first, last in pairs]
    if len(names) > MAX_CROSSED:
        raise UserError(
            f"Those columns make {len(names):,} groups, and the limit is {MAX_CROSSED}. Use fewer."
        )
    return codes, names


def rate_groups(panel: Panel, by: str | Sequence[str] | None) -> Groups:
    """The groups that each get rates of their own: by the columns `by`, else by model."""
    if not columns_in(by):
        return by_column(panel, "model", MAX_GROUPS)
    codes, names = item_groups(panel.items, by or ())
    return _filled(codes[panel.item], names)


def grouping_columns(items: pd.DataFrame) -> list[str]:
    """The item columns that make sense as `by`."""
    columns = [column for column in items.columns if column not in DESIGN_COLUMNS]
    return [column for column in columns if 1 < items[column].nunique() <= MAX_GROUPS]


def by_column(panel: Panel, column: str, limit: int, *, bins: bool = False) -> Groups:
    """Empty if there is no such column, or it has more than `limit` values. Blanks are left out."""
    if column not in panel.items:
        return {}
    codes, names = coded(panel.items[column], limit, bins=bins)
    return _filled(codes[panel.item], names)


def by_part(panel: Panel) -> Groups:
    return _filled(panel.part, list(panel.parts))


def _filled(codes: Ints, names: list[str]) -> Groups:
    groups = zip(names, positions(codes, len(names)), strict=True)
    return {name: units for name, units in groups if name and len(units)}
