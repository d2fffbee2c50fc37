"""One look, in light and dark. The card reads these colours through Streamlit's CSS variables."""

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

PAGE_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.6rem 2rem 3rem; }
.verbatim { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext; }
</style>"""
