"""One look, in light and dark. The card reads these colours through Streamlit's CSS variables."""

from typing import Literal

THEME: dict[str, object] = {
    "theme.baseRadius": "0.45rem",
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.8rem", "1.2rem", "1.05rem", "1rem", "1rem", "1rem"],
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


def table_height(rows: int, most: int) -> int | Literal["content"]:
    """Return a height that shows `most` rows and half of the next, as a hint to scroll."""
    return "content" if rows <= most else round((most + 1.5) * 33)
