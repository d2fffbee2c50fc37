"""Buttons that put items right, for one item or for several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from annotate.api import Summary
from annotate.api.access import OpenStudy
from annotate.api.items import ACTIONS, Action, ItemPages, ItemStanding
from annotate.web.context import done, explained, study_of
from annotate.web.text import escape
from annotate.wording import counted

Choices = dict[str, Any]
"""The keywords for an action's method, other than the reason."""
_ONE_MORE, _AFRESH, _CLOSE = "Ask for one more label", "Ask everyone afresh", "Ask for no more"
_MEANINGS = {
    _ONE_MORE: "From someone who has not labelled it. Those who skipped it are asked again.",
    _AFRESH: "Its ratings and gold are set aside. Its earlier revision keeps them.",
    _CLOSE: "Takes back an earlier reopening.",
}


def show_actions(study: OpenStudy, keys: Sequence[str], widget_key: str) -> None:
    """Draw a button for each action that applies to some of the items."""
    standing = ItemPages(study_of(study).context).standing(keys)
    # The key names these very items, so that a half-filled form never acts on others.
    widget_key = f"{widget_key}-{hash(tuple(keys))}"
    named = ", ".join(keys[:3]) + (f" and {len(keys) - 3:,} more" if len(keys) > 3 else "")
    for action in (each for each in ACTIONS if each.applies_to(standing)):
        label = action.name.capitalize()
        key = f"{widget_key}-{label}-{st.session_state.get('item_changes', 0)}"
        with st.popover(label, icon=f":material/{action.icon}:", key=key):
            st.markdown(f"**{escape(named)}**")
            _form(study, action, list(keys), standing, f"{key}-form")


def ask_reason() -> str:
    return st.text_input("Reason, for the history")


def confirm(change: Callable[[], Summary]) -> None:
    """Make a change to items, and then redraw the page with its result."""
    with explained():
        result = change()
        # New keys close the form and empty it.
        st.session_state["item_changes"] = st.session_state.get("item_changes", 0) + 1
        done(result.text)


def _form(
    study: OpenStudy, action: Action, keys: list[str], standing: ItemStanding, key: str
) -> None:
    with st.form(key, border=False, width=380):
        verb, choices = action.name.capitalize(), Choices()
        if action.name == "reopen":
            verb, choices = "Apply to", _ask_how(standing)
        else:
            st.caption(action.meaning)
        if action.name == "assign":
            choices = _ask_whom(study)
        reason, items = ask_reason(), counted(action.applies_to(standing), "item")
        if not st.form_submit_button(f"{verb} {items}", type="primary"):
            return
        if choices.get("to", "") is None:
            st.error("Choose a person first.")
        else:
            confirm(partial(getattr(study_of(study), action.name), keys, **choices, reason=reason))


def _ask_how(standing: ItemStanding) -> Choices:
    ways = [_ONE_MORE, _AFRESH, *[_CLOSE] * bool(standing.reopened)]
    way = st.radio("How", ways, captions=[_MEANINGS[w] for w in ways], label_visibility="collapsed")
    return {"more": int(way != _CLOSE), "afresh": way == _AFRESH}


def _ask_whom(study: OpenStudy) -> Choices:
    names = ItemPages(study_of(study).context).assignees()
    hint = "Choose a person" if names else "Nobody yet. Invite people first."
    return {"to": st.selectbox("To", names, index=None, placeholder=hint, disabled=not names)}
