"""Show people's and models' text as it is. Streamlit reads most strings as Markdown."""

import html
import re

import streamlit as st
from markdown_it import MarkdownIt

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit also rewrites what is left after unescaping: arrows, dashes, :emoji: and addresses.
_REWRITTEN = re.compile(
    r"(?<=[<>])(?=[-=])|(?<=-)(?=>|-(?![\w-]))|(?<=~)(?==)"
    r"|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?=@[\w-]+\.)",
    re.IGNORECASE,
)
_BREAK = ":small[]"
"""An empty element. It hides such a pattern from Streamlit, and adds nothing to copied text."""


def escape(text: str) -> str:
    """Escape a name or a message for Markdown, such as a label. Use `verbatim` for item text."""
    pieces = (_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in _REWRITTEN.split(text))
    return _BREAK.join(pieces).replace("\n", "  \n")


def field_error(message: str) -> None:
    """Show a mistake in small type, directly below the field that has it."""
    st.markdown(f":red[:material/error: {escape(message)}]")


def verbatim(text: str) -> None:
    """Show text exactly as it was written."""
    st.html(f'<div class="verbatim">{html.escape(text)}</div>')


def region(name: str, markup: str) -> str:
    """Wrap the HTML of a pane that may scroll, so that the keyboard can reach it."""
    return f'<div tabindex="0" role="region" aria-label="{html.escape(name)}">{markup}</div>'


def _renderer(*disabled: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["image", *disabled])


_WITH_LINKS = _renderer()
_WITHOUT_LINKS = _renderer("link", "autolink", "reference")


def safe_html(markdown: str, *, links: bool) -> str:
    """Render Markdown as HTML. Its own HTML stays text, and images are not loaded."""
    return str((_WITH_LINKS if links else _WITHOUT_LINKS).render(markdown))
