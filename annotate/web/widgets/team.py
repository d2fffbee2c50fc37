"""Tables and buttons that the pages about people and settings share."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from annotate.reports.layout.tables import TABLE_STYLE, Table
from annotate.web.context import done, explained


def table(rows: Sequence[Mapping[str, Any]], **options: Any) -> None:
    """Show rows as a table, leaving out empty columns."""
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    st.dataframe(frame, hide_index=True, placeholder="", **options)


def pick_row(
    label: str,
    rows: Mapping[str, Mapping[str, Any]],
    key: str,
    describe: Callable[[str], str] = str,
    **options: Any,
) -> str | None:
    """Show a table with a select box below it, and return the name that is chosen in either."""
    names = list(rows)
    table_key = f"{key}-{hash(tuple(names))}"

    def follow_table() -> None:
        selection = st.session_state[table_key]["selection"]
        picked = [row for row, _ in selection["cells"]] or selection["rows"]
        # The table also reports a tick that was set below, which must not undo a change in the box.
        if picked != st.session_state.get(f"{table_key}-set"):
            st.session_state[key] = names[picked[0]] if picked else None

    ticked = [at for at, name in enumerate(names) if name == st.session_state.get(key)]
    st.session_state[table_key] = {"selection": {"rows": ticked, "cells": []}}
    st.session_state[f"{table_key}-set"] = ticked
    table(
        list(rows.values()),
        key=table_key,
        on_select=follow_table,
        selection_mode=["single-row", "single-cell"],
        **options,
    )
    hint = "Click a row above, or type here"
    return st.selectbox(
        label, names, index=None, format_func=describe, placeholder=hint, key=key, width=420
    )


def pick_page(total: int, size: int, key: str) -> int:
    """Show a page selector, and return the zero-based page."""
    pages = math.ceil(total / size)
    if pages < 2:
        return 0
    return st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{key}-{pages}", width=150) - 1


def action(label: str, change: Callable[[], object], confirmation: str, **options: Any) -> None:
    """Show a button that makes a change, and then confirms it or says why it was refused."""
    if st.button(label, **options):
        with explained():
            change()
            done(confirmation)


def text_table(content: Table) -> None:
    """Show a table that wraps long text, which `table` does not."""
    st.html(f"<style>{TABLE_STYLE}</style>{content.html()}")
