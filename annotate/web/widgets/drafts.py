"""Keep what was typed and not yet saved through a change of tab or page.

These boxes must stand outside `st.form`, which tells the server nothing until it is submitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

KEPT: dict[str, Any] = {"persist_state": "session"}
"""Keeps a keyed widget's value while it is not drawn, as during a run or on another page."""


def on_edit(key: str, drawn: object, act: Callable[[Any], object]) -> dict[str, Any]:
    """Return the keyword arguments that pass a widget's value to `act` once it is changed.

    A plain `on_change` also fires for an untouched widget that has just left the page, when a
    request that was on its way still has its value.
    """

    def changed() -> None:
        nonlocal drawn
        if (value := st.session_state.get(key, drawn)) != drawn:
            drawn = value
            act(value)

    return {"key": key, "on_change": changed}


@dataclass(frozen=True)
class Draft:
    name: str

    def box(self, field: object) -> dict[str, Any]:
        """Return the keyword arguments that keep a widget's value in this draft."""
        key = f"{self.name}-{st.session_state.get(self._counter, 0)}-{field}"
        return {"key": key, **KEPT}

    def clear(self) -> None:
        """Reset every widget of the draft to its default, from the next rerun on."""
        st.session_state[self._counter] = st.session_state.get(self._counter, 0) + 1

    def save_button(self, label: str, *, changed: bool) -> bool:
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button(label, type="primary", key=f"{self.name}-save")
            if changed:
                st.button("Drop the changes", key=f"{self.name}-drop", on_click=self.clear)
                st.caption("Not saved yet.")
        return pressed

    @property
    def _counter(self) -> str:
        return f"drafts-of-{self.name}"
