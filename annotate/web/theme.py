"""One look, in light and dark. The card reads these colours through Streamlit's CSS variables."""

from typing import Literal

THEME: dict[str, object] = {
    "theme.baseRadius": "0.45rem",
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.8rem", "1.35rem", "1.15rem", "1rem", "1rem", "1rem"],
    "theme.light.primaryColor": "#0b6a6f",
    "theme.light.linkColor": "#0b6a6f",
    "theme.light.backgroundColor": "#ffffff",
    "theme.light.secondaryBackgroundColor": "#f1f4f5",
    "theme.light.textColor": "#1b2428",
    "theme.dark.primaryColor": "#14828a",
    "theme.dark.linkColor": "#6fd0d6",
    "theme.dark.backgroundColor": "#12181b",
    "theme.dark.secondaryBackgroundColor": "#1e272b",
    "theme.dark.textColor": "#e6ecee",
}

# Drawn here: Streamlit would fetch a Material icon for the browser's tab from Google.
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<rect width="32" height="32" rx="7" fill="#0b6a6f"/>'
    '<path d="M8 17l6 6 10-13" fill="none" stroke="#fff" stroke-width="4"/></svg>'
)

PAGE_STYLE = """<style>
[data-testid="stSidebarHeader"] { height: 2.6rem; margin-bottom: 0; }
[data-testid="stSidebarUserContent"] { padding-bottom: 1rem; }
[data-testid="stCaptionContainer"] { opacity: 0.75; }
.st-key-menu [data-testid="stElementContainer"] { margin: 0; }
.st-key-menu [data-testid="stPageLink-NavLink"] { margin: 0; line-height: 1.8; }
.st-key-menu [data-testid="stCaptionContainer"] { margin: 0.5rem 0 0; opacity: 0.8; }
.st-key-menu [data-testid="stCaptionContainer"] p { margin: 0; font-weight: 600; }
.st-key-menu [class*="st-key-under-"] { padding-left: 1.1rem; }
[data-testid="stMainBlockContainer"] { padding: 3.6rem 2rem 3rem; }
[data-testid="stMain"] [data-testid="stPageLink-NavLink"] :is(span, p) {
  color: light-dark(#0b6a6f, #6fd0d6); font-weight: 600; }
.verbatim { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext; }
</style>"""


def table_height(rows: int, most: int) -> int | Literal["content"]:
    """Return a height that shows `most` rows and half of the next, as a hint to scroll."""
    return "content" if rows <= most else round((most + 1.5) * 33)
