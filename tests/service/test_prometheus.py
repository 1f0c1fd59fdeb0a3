import json
import re
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from prefixwatch.core.clock import DAY, MINUTE
from prefixwatch.service.prometheus.counters import OTHER, advance
from prefixwatch.store.deletion import delete_before
from tests.support.processes import free_port, served, wait_for
from tests.support.records import at, record, send, total

DEPLOY = Path(__file__).parents[2] / "deploy/prometheus"
ODD_NAME = '<script>"\\\n<!channel>'

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("promtool") and shutil.which("prometheus")),
    reason="Prometheus is not installed",
)


def scrape(api):
    """A function from a metric's name and some of its labels to the values that match."""
    families = text_string_to_metric_families(api.request("GET", "/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return lambda name, **labels: [
        sample.value
        for sample in samples
        if sample.name == f"prefixwatch_{name}" and labels.items() <= sample.labels.items()
    ]


def test_counters_agree_with_stats_and_unknowns_are_left_out(api, clock):
    clock.now = at(600)
    send(api, [record(0, template=ODD_NAME, cache_write=2000), record(9, cache_read=990)])
    send(api, [record(5, template="own", model="house-model", cache_read=None)])
    stats, values = total(api), scrape(api)
    assert sum(values("cost_dollars_total")) == pytest.approx(stats["cost"])
    assert values("wasted_write_tokens_total", template=ODD_NAME) == [2000]
    assert sorted(values("hit_rate")) == [0, 0.99]
    assert values("requests_total", template="own") == [1]
    assert values("cost_dollars_total", template="own") == []


def test_a_counter_goes_on_rising_after_old_records_are_deleted(api, service):
    send(api, [record(n) for n in (0, 1, 2, 3 * 86_400)])
    total(api)
    assert scrape(api)("requests_total") == [4]
    delete_before(service.store.records, at(0) + 2 * DAY)
    assert (total(api)["requests"], scrape(api)("requests_total")) == (1, [4])
    send(api, [record(4 * 86_400)])
    assert (total(api)["requests"], scrape(api)("requests_total")) == (2, [5])


def test_waste_that_a_late_read_redeems_is_not_counted_twice():
    series, shown = [], []
    for wasted in (5, 3, 5, 6):
        series = advance(series, {("a", "m"): Counter(requests=9, wasted=wasted)}, (), 1)
        shown.append(series[0].shown["wasted"])
    assert shown == [5, 5, 5, 6]


def test_an_idle_pair_gives_up_its_series_with_no_jump_in_the_rest():
    old, new = ("old", "m"), ("new", "m")
    sums = {old: Counter(requests=1000), new: Counter(requests=5)}
    series = advance([], sums, {old, new}, 1)
    series = advance(series, sums, {new}, 1)
    assert {each.pair: each.shown["requests"] for each in series} == {OTHER: 5, new: 5}


def test_a_flood_of_names_makes_a_bounded_number_of_series(api):
    send(api, [record(n, template=f"t{n}", model=f"m{n}") for n in range(300)])
    total(api)
    requests = scrape(api)("requests_total")
    assert (len(requests), sum(requests)) == (201, 300)


def test_health_shows_rejects_and_how_long_analysis_has_been_behind(api, clock):
    api.send("usage", json.dumps([record(), record(), {"model": 1}]).encode())
    values = scrape(api)
    assert values("ingested_rows_total") == [1, 1, 1]
    assert values("pending_records") in ([1], [2])  # ClickHouse has a repeat looked at too.
    clock.now += MINUTE
    assert scrape(api)("analysis_lag_seconds") == [60]
    total(api)
    assert scrape(api)("analysis_lag_seconds") == [0]


@needs_prometheus
def test_promtool_accepts_the_metrics_and_the_rules(api, clock):
    clock.now = at(600)
    send(api, [record(0, template=ODD_NAME, cache_write=2000), record(1, served_by="exact")])
    total(api)
    exposed = api.request("GET", "/metrics").content
    subprocess.run(["promtool", "check", "metrics"], input=exposed, check=True)
    subprocess.run(["promtool", "check", "config", DEPLOY / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", DEPLOY / "rules.test.yml"], check=True)
    used = (DEPLOY / "rules.yml").read_text() + (DEPLOY / "grafana-dashboard.json").read_text()
    assert set(re.findall(r"(?<!:)prefixwatch_\w+", used)) <= set(exposed.decode().split())


@needs_prometheus
def test_a_real_prometheus_scrapes_the_service_and_answers_every_panel(tmp_path):
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        reply = httpx.get(f"http://{address}/api/v1/query", params={"query": expression})
        return reply.raise_for_status().json()["data"]["result"]

    def scraped():
        with suppress(httpx.HTTPError):
            return query('prefixwatch_tokens_total{kind="cache_read"}')

    with served() as service:
        httpx.post(f"{service.url}/v1/usage", json=[record(template=ODD_NAME, cache_read=1234)])
        target = {"targets": [service.url.removeprefix("http://")]}
        job = {"job_name": "prefixwatch", "scrape_interval": "1s", "static_configs": [target]}
        (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        options = ["--config.file=config.yml", "--storage.tsdb.path=tsdb"]
        with subprocess.Popen(["prometheus", *options, f"--web.listen-address={address}"]) as real:
            try:
                [found] = wait_for(scraped)
                for panel in json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]:
                    expression = panel["targets"][0]["expr"].replace("$template", ".*")
                    query(re.sub(r"\$__\w+", "1m", expression))
            finally:
                real.terminate()
    assert (found["metric"]["template"], found["value"][1]) == (ODD_NAME, "1234")
