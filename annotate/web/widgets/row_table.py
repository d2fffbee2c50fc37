"""A table in which a click anywhere on a row opens it, and ticks pick several rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from annotate.web.theme import table_height

_OPEN_ROW = "background-color: rgba(20, 130, 138, 0.22)"


class Rows(NamedTuple):
    opened: str
    ticked: list[str]


def row_table(
    rows: Mapping[str, Mapping[str, Any]], key: str, most: int = 8, *, ticks: bool = True
) -> Rows:
    """Draw `rows`, given by name, and return the open one and the ticked ones.

    The first row is open until another is clicked or ticked. `most` rows show without scrolling.
    """
    names = list(rows)
    # The key names this very list, so that a tick never points at another row.
    table_key = f"{key}-{hash(tuple(names))}"
    opened_key, before_key = f"{key}-opened", f"{table_key}-before"

    def follow_click() -> None:
        now = st.session_state[table_key]["selection"]
        rows_before, cells_before = st.session_state.get(before_key, ([], []))
        ticked = [row for row in now["rows"] if row not in rows_before]
        clicked = [cell[0] for cell in now["cells"] if cell not in cells_before]
        if touched := ticked or clicked:
            st.session_state[opened_key] = names[touched[0]]

    opened = st.session_state.get(opened_key, "")
    opened = opened if opened in rows else names[0]
    frame = pd.DataFrame(list(rows.values())).dropna(axis="columns", how="all").fillna("")
    marked = frame.style.format(str).map(
        lambda _: _OPEN_ROW, subset=pd.IndexSlice[[names.index(opened)], :]
    )
    selection = st.dataframe(
        marked,
        hide_index=True,
        column_config=_sparse_columns(frame),
        height=table_height(len(rows), most),
        on_select=follow_click,
        selection_mode=["multi-row", "single-cell"] if ticks else "single-cell",
        key=table_key,
    )["selection"]
    st.session_state[before_key] = (list(selection["rows"]), list(selection["cells"]))
    return Rows(opened, [names[row] for row in sorted(selection["rows"])])


def _sparse_columns(frame: pd.DataFrame) -> dict[str, Any]:
    """Streamlit sizes a column by its typical cell, which clips one that is mostly empty."""
    lengths = {str(name): cells.astype(str).str.len() for name, cells in frame.items()}
    return {
        name: st.column_config.Column(width=min(24 + 7 * max(int(each.max()), len(name)), 240))
        for name, each in lengths.items()
        if (each == 0).mean() > 0.5
    }
