"""Keep what was typed and not yet saved through a change of tab or page.

These boxes must stand outside `st.form`, which tells the server nothing until it is submitted.
"""

from dataclasses import dataclass
from typing import Any

import streamlit as st

KEPT: dict[str, Any] = {"persist_state": "session"}
"""Keeps a keyed widget's value while it is not drawn, as during a run or on another page."""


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
