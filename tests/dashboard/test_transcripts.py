"""The dashboard in a browser, on real Claude Code transcripts: counts alone, from long ago."""

from prefixwatch.core.display import percent
from prefixwatch.service.connection import connect
from prefixwatch.service.settings import load_settings
from tests.support.browser import PAGES, Visitor
from tests.support.importing import import_paths
from tests.support.processes import served


def test_every_page_is_drawn_with_estimates_marked_and_unknowns_as_a_dash(test_data, browser):
    with connect(load_settings()) as api:
        import_paths(api, test_data / "transcripts" / "claude-code")
        total = api.get("/v1/stats")["total"]
    with served(dashboard=True) as service:
        visitor = Visitor(browser, service.url, color_scheme="dark")
        assert percent(total["hit_rate"]) in visitor.open()
        assert "\u2248" in visitor.page.locator(".tile", has_text="Wasted writes").inner_text()
        for title in reversed(PAGES):
            visitor.tab(title)
            assert visitor.page.locator("[role=alert]").count() == 0
        visitor.tab("Template")
        assert "\u2013" in visitor.page.locator(".tile", has_text="Prefix stability").inner_text()
        visitor.tab("Tasks")
        visitor.click(visitor.card("Dearest conversations").locator("tbody a").first)
        assert visitor.card("Calls").locator("tbody tr").count() > 1
