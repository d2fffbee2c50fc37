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
_LAID_OUT_AT_ONCE = 5_000


def escape(text: str) -> str:
    """Escape a name or a message for Markdown, such as a label. Use `verbatim` for item text."""
    pieces = (_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in _REWRITTEN.split(text))
    return _BREAK.join(pieces).replace("\n", "  \n")


def field_error(message: str) -> None:
    """Show a mistake in small type, directly below the field that has it."""
    st.markdown(f":red[:material/error: {escape(message)}]")


def verbatim(text: str) -> None:
    """Show text exactly as it was written."""
    st.html(verbatim_html(text))


def verbatim_html(text: str) -> str:
    """A long text goes in pieces, of which the browser lays out only those in view."""
    pieces = [*map(html.escape, pieces_of(text, _LAID_OUT_AT_ONCE))]
    if len(pieces) > 1:
        pieces = [f'<span class="piece">{piece}</span>' for piece in pieces]
    return f'<div class="verbatim">{"".join(pieces)}</div>'


def pieces_of(text: str, most: int) -> list[str]:
    """Cut a text into pieces of `most` characters at most: after a line, or else a word."""
    pieces, start = [], 0
    while len(text) - start > most:
        half, end = start + most // 2, start + most
        end = text.rfind("\n", half, end) + 1 or text.rfind(" ", half, end) + 1 or end
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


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
