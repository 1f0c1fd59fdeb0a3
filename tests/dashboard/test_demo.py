"""The dashboard in a browser, on the demo's two simulated weeks."""

from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from prefixwatch.core.clock import wall_clock
from prefixwatch.core.display import percent
from prefixwatch.demo.story import load_story
from prefixwatch.service.connection import connect
from prefixwatch.service.settings import Settings
from tests.support.browser import PAGES, Visitor
from tests.support.processes import served


@pytest.fixture(scope="module")
def visitor(browser, tmp_path_factory):
    data = str(tmp_path_factory.mktemp("demo"))
    with connect(Settings({"data": data}, environment=False)) as api:
        load_story(api, wall_clock())
        api.get("/v1/stats")
    with served(dashboard=True, PREFIXWATCH_DATA=data) as service:
        yield Visitor(browser, service.url)
        assert "Traceback" not in service.log.read_text()
        assert "GET /" not in service.log.read_text()


def query(visitor):
    return parse_qs(urlsplit(visitor.page.url).query)


def test_every_page_is_drawn_and_says_that_it_is_simulated(visitor):
    visitor.open()
    for title in reversed(PAGES):
        text = visitor.tab(title)
        assert visitor.page.title().startswith(title)
        assert "Simulated data" in text
        assert visitor.page.locator("[role=alert]").count() == 0


def test_filters_go_into_the_url_follow_the_viewer_and_can_be_undone(visitor):
    page = visitor.page
    visitor.open("?timezone=Asia/Tokyo")
    visitor.click(page.get_by_text("All", exact=True))
    visitor.click(page.get_by_role("button", name="Filters"))
    page.get_by_role("combobox", name="Template").click()
    visitor.click(page.get_by_role("option", name="support", exact=True))
    page.keyboard.press("Escape")
    wanted = {"timezone": ["Asia/Tokyo"], "since": ["all"], "template": ["support"]}
    assert query(visitor) == wanted
    stats = httpx.get(f"{visitor.url}/v1/stats?template=support", trust_env=False).json()
    assert percent(stats["total"]["hit_rate"]) in page.locator(".tiles").inner_text()

    assert "Asia/Tokyo" in visitor.tab("Tasks")
    assert query(visitor) == wanted
    visitor.click(page.locator(".chips a"))
    assert "template" not in query(visitor)
    page.go_back()
    page.locator(".chips a", has_text="support").wait_for()


def test_the_hit_rate_spans_its_chart_and_marks_the_release(visitor):
    visitor.open()
    chart = visitor.card("Hit rate")
    assert "1.4.2" in chart.locator(".marks").text_content()
    line = chart.locator(".mark-line path").first.bounding_box()
    assert line["width"] > 0.7 * chart.bounding_box()["width"]


def test_a_template_shows_its_break_its_fix_and_the_saving(visitor):
    text = visitor.open("template?template=support")
    for words in ("system[0] line 3 (timestamp)", "relocate=True", "measured; 95% interval"):
        assert words in text


def test_a_report_downloads(visitor):
    visitor.open("reports")
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("button", name="Markdown").click()
    assert download.value.path().read_text().startswith("# Weekly LLM cost report")


def test_a_link_in_a_report_opens_outside_its_frame(visitor):
    visitor.open("reports")
    assert visitor.page.frame_locator("iframe").locator("base").get_attribute("target") == "_blank"


def test_a_task_opens_to_each_of_its_calls(visitor):
    visitor.open("tasks")
    row = visitor.card("Dearest tasks").locator("tbody tr").first
    calls = int(row.locator("td").nth(5).inner_text())
    visitor.click(row.get_by_role("link"))
    assert visitor.card("Calls").locator("tbody tr").count() >= calls > 0


def test_a_table_sorts_by_a_heading(visitor):
    visitor.open()
    visitor.follow("Requests")
    cells = visitor.card("Templates").locator("td:last-child").all_inner_texts()
    counts = [int(cell.replace(",", "")) for cell in cells]
    assert counts == sorted(counts, reverse=True)
    assert query(visitor) == {"templates_sort": ["-requests"]}


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("?since=yesterday", "'yesterday' is not a time"),
        ("?timezone=Mars/Olympus", "is not a time zone"),
        ("tasks?tag=oops", "a tag is selected as NAME=VALUE"),
        ("template?template=gone&since=all", "No calls match these filters"),
    ],
)
def test_a_bad_link_gets_a_sentence(visitor, link, words):
    assert words in visitor.open(link)
