"""Everything in Python that relies on more of Streamlit than it documents.

Check this module when you upgrade Streamlit, and with it the files in `card/` that select
Streamlit's elements by `data-testid`. Nothing of Streamlit's is patched.
"""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile
from streamlit.web.bootstrap import load_config_options

__all__ = ["StreamlitPage", "UploadedFile"]

OIDC_COOKIE_PREFIX = "_streamlit_user"
"""The cookies in which `st.login` keeps its own record of a sign-in."""

PAGE_STYLE = """<style>
[data-testid="stSidebarHeader"] { height: 2.6rem; margin-bottom: 0; }
[data-testid="stSidebarUserContent"] { padding-bottom: 1rem; }
[data-testid="stCaptionContainer"] { opacity: 0.75; }
.st-key-menu [data-testid="stElementContainer"] { margin: 0; }
.st-key-menu [data-testid="stPageLink-NavLink"] { margin: 0; line-height: 1.8; }
.st-key-menu [data-testid="stCaptionContainer"] { margin: 0.5rem 0 0; opacity: 0.8; }
.st-key-menu [data-testid="stCaptionContainer"] p { margin: 0; font-weight: 600; }
.st-key-open-entry [data-testid="stPageLink-NavLink"] { background: rgba(141, 166, 178, 0.25); }
.st-key-open-entry [data-testid="stPageLink-NavLink"] p { font-weight: 600; }
[data-testid="stMainBlockContainer"] { padding: 3.6rem 2rem 3rem; }
[data-testid="stMain"] [data-testid="stPageLink-NavLink"] :is(span, p) {
  color: light-dark(#0b6a6f, #6fd0d6); font-weight: 600; }
.st-key-page-tabs { gap: 0 1.1rem; margin-top: -0.6rem;
  box-shadow: inset 0 -2px rgba(128, 128, 128, 0.2); }
.st-key-page-tabs [data-testid="stElementContainer"] { margin: 0; }
.st-key-page-tabs [data-testid="stPageLink-NavLink"] { margin: 0; padding: 0.25rem 0;
  border-radius: 0; background: none !important; }
.st-key-page-tabs [data-testid="stPageLink-NavLink"] > span:has([data-testid="stIconMaterial"]) {
  display: none; }
[data-testid="stMain"] .st-key-page-tabs [data-testid="stPageLink-NavLink"] :is(span, p) {
  color: light-dark(#1b2428, #e6ecee); font-weight: 400; }
.st-key-page-tabs a:hover p { text-decoration: underline; }
.st-key-open-tab { box-shadow: inset 0 -2px light-dark(#0b6a6f, #6fd0d6); }
[data-testid="stMain"] .st-key-open-tab [data-testid="stPageLink-NavLink"] :is(span, p) {
  color: light-dark(#0b6a6f, #6fd0d6); font-weight: 600; }
[role="tab"][aria-selected="true"] p, [data-testid="stSliderThumbValue"] p {
  color: light-dark(#0b6a6f, #6fd0d6); }
[data-testid="stWidgetLabel"][disabled] p { color: light-dark(#667074, #939da1); }
[data-testid="stCaptionContainer"] code { color: inherit; font-size: 0.9em; }
[data-testid="stHeading"] h2 { padding-block: 0.75rem 1rem; }
.st-key-history td:first-child { white-space: nowrap; }
/* Streamlit's own CSV of a table guards no formula, and has real names. */
[data-testid="stElementToolbarButton"]:has([aria-label^="Download as CSV"]) { display: none; }
.verbatim { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext; }
.verbatim .piece { display: inline-block; width: 100%; vertical-align: top; unicode-bidi: inherit;
  content-visibility: auto; contain-intrinsic-block-size: auto 60lh; }
.item-block:nth-child(n+30) { content-visibility: auto; contain-intrinsic-block-size: auto 3lh; }
</style>"""

CARD_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 0.4rem 1.2rem 0 !important; }
[data-testid="stHeader"] { background: none; pointer-events: none; height: 2.9rem; min-height: 0; }
[data-testid="stHeader"] * { pointer-events: none; }
[data-testid="stHeader"] button { pointer-events: auto; }
@media (max-width: 600px) {
  [data-testid="stMainBlockContainer"] { padding-inline: 0.6rem !important; }
}
</style>"""
"""Gives the labelling card the whole height of the window."""

# On a phone the sidebar lies over the page, and a tap beside it is meant only to close it.
BEHIND_THE_SIDEBAR = """<style>
@media (max-width: 767.98px) {
  .stApp:has([data-testid="stSidebar"][data-collapsed="false"]) :is(.annotate-card, .annotate-chat)
  { pointer-events: none; opacity: 0.35; }
}
</style>"""
PREVIEW_COLUMN_STYLE = """<style>
[data-testid="stColumn"]:has(.st-key-task-preview) { position: sticky; top: 3.6rem;
  align-self: flex-start; }
</style>"""
"""Keeps the task's preview in view while the form beside it scrolls."""

_SCRIPTS = """<script>
import(new URL("/card/single_press.js", location.origin).href);
import(new URL("/card/typed_text.js", location.origin).href);
</script>"""


def set_options(options: Mapping[str, object]) -> None:
    """Set Streamlit's options before the app starts, as flags of `streamlit run` would."""
    load_config_options(dict(options))


def has_lost_press() -> bool:
    """Say whether this run began with the press of a button that it has not drawn again.

    Streamlit drops such a press without a word. A button with a callback has done its work.
    """
    if (context := get_script_run_ctx()) is None:
        return False
    widgets = context.session_state._state._new_widget_state
    drawn = context.shared.widget_ids_this_run.snapshot()
    return any(
        about.value_type == "trigger_value"
        and not about.callback
        and id_ not in drawn
        and widgets.get(id_)
        for id_, about in list(widgets.widget_metadata.items())
    )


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


def prepare_page() -> None:
    """Add the style and the scripts that every page needs.

    The scripts make a double click one press, and send typed text before the page changes.
    A button whose key ends in `-repeats` takes every click.
    """
    st.html(PAGE_STYLE)
    st.html("<style>:has(> .st-key-page-scripts) { display: none; }</style>")
    st.container(key="page-scripts").html(_SCRIPTS, unsafe_allow_javascript=True)
