"""The script that Streamlit runs for each view of a page."""

from functools import partial

import streamlit as st

from prefixwatch.dashboard.frame import Screen, show
from prefixwatch.dashboard.screens import alerts, overview, reports, sources, tasks, template

SCREENS = (
    Screen("Overview", "", overview.draw_overview),
    Screen("Template", "template", template.draw_template),
    Screen("Tasks", "tasks", tasks.draw_tasks),
    Screen("Alerts", "alerts", alerts.draw_alerts, needs_records=False),
    Screen("Reports", "reports", reports.draw_reports),
    Screen("Sources", "sources", sources.draw_sources, needs_records=False),
)

pages = [
    st.Page(
        partial(show, screen, SCREENS),
        title=screen.title,
        url_path=screen.path or "overview",
        default=not screen.path,
    )
    for screen in SCREENS
]
st.navigation(pages, position="hidden").run()
