"""The colours, each of which means one thing on every page, and Streamlit's own look."""

READ = "#14a58b"
"""Tokens read from the cache, and so the hit rate and savings."""
WRITE = "#f0ad3d"
UNCACHED = "#6484e8"
OUTPUT = "#a3adbd"
LOSS = "#e5564d"
"""Waste, missed tokens and alerts."""
RELEASE = "#a071e0"
PLAIN = "#7b8799"
"""Thresholds, and figures that are none of the above."""

COLOURS = {
    "read": READ,
    "write": WRITE,
    "uncached": UNCACHED,
    "output": OUTPUT,
    "loss": LOSS,
    "release": RELEASE,
    "plain": PLAIN,
}

THEME = {
    "theme.baseFontSize": 15,
    "theme.baseRadius": "8px",
    "theme.codeFontSize": "13px",
    "theme.showWidgetBorder": True,
    "theme.light.primaryColor": "#0b7f6a",
    "theme.light.backgroundColor": "#f6f7f9",
    "theme.light.secondaryBackgroundColor": "#ffffff",
    "theme.light.codeBackgroundColor": "#f3f5f8",
    "theme.light.textColor": "#17202e",
    "theme.light.borderColor": "#e0e4eb",
    "theme.dark.primaryColor": "#1aa88e",
    "theme.dark.backgroundColor": "#0e1218",
    "theme.dark.secondaryBackgroundColor": "#161c25",
    "theme.dark.codeBackgroundColor": "#0e1218",
    "theme.dark.textColor": "#e6eaf0",
    "theme.dark.borderColor": "#28313e",
}
