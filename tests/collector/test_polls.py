from contextlib import closing
from pathlib import Path

import pytest

from prefixwatch.collector.polls.admin_api import AdminApi, PollError
from prefixwatch.collector.polls.pulling import VENDORS, Pull
from prefixwatch.core.clock import DAY, HOUR, wall_clock
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.polling import engine_client, scrape_engines
from prefixwatch.service.settings import Settings
from tests.support.loopback import Answer, loopback
from tests.support.processes import run
from tests.support.records import total
from tests.support.usage_api import INPUT, KEY, UsageApi

EACH_VENDOR = pytest.mark.parametrize("vendor", VENDORS)


@pytest.fixture
def provider(clock):
    account = UsageApi(clock)
    with loopback(account) as server:
        account.url, account.received, account.waits = server.url, server.received, []
        yield account


def pull(api, provider, vendor, key=KEY):
    """Of the past 20 days."""
    now = provider.clock()
    since = now - now % DAY - 20 * DAY
    with closing(AdminApi(VENDORS[vendor], key, provider.url, provider.waits.append)) as admin:
        Pull(admin, api, now).run(since)
    return provider.busy_hours(since)


def input_of(api):
    found = total(api)
    return found["uncached"] + found["cache_read"] + found["cache_write"]


@EACH_VENDOR
def test_every_page_is_read_through_rate_limits_and_errors(api, provider, vendor):
    provider.troubles = [None, Answer({}, 429, {"retry-after": "7"}), Answer({}, 500)]
    assert input_of(api) == 0
    hours = pull(api, provider, vendor)
    assert (input_of(api), total(api)["hit_rate"]) == (hours * INPUT, 0.9)
    assert 7 in provider.waits
    [billed] = api.get("/v1/reconciliation")["providers"]
    assert billed["billed_cost"] == pytest.approx(21 * 12.505)


@EACH_VENDOR
def test_a_broken_backfill_goes_on_with_nothing_doubled_or_missed(api, provider, vendor):
    provider.troubles = [None] * (24 if vendor == "anthropic" else 8) + [Answer({}, 500)] * 5
    with pytest.raises(PollError, match="HTTP 500"):
        pull(api, provider, vendor)
    first, asked = provider.received[0].path, len(provider.received)
    assert input_of(api) > 0
    hours = pull(api, provider, vendor)
    assert provider.received[asked].path != first
    assert input_of(api) == hours * INPUT


@EACH_VENDOR
def test_recent_buckets_are_read_again_and_revised(api, provider, vendor, clock):
    hours = pull(api, provider, vendor)
    provider.hit_rate = lambda hour: 0.5 if hour == clock.now - 2 * HOUR else 0.9
    pull(api, provider, vendor)
    assert total(api)["cache_read"] == round((0.9 * hours - 0.4) * INPUT)


@EACH_VENDOR
def test_a_wrong_key_is_named_by_its_variable_and_not_retried(api, provider, vendor):
    with pytest.raises(PollError, match=f"401: {vendor.upper()}_ADMIN_KEY must"):
        pull(api, provider, vendor, "wrong")
    assert len(provider.received) == 1


def test_the_command_stores_and_prints_no_key(provider, monkeypatch, tmp_path):
    provider.clock = wall_clock
    monkeypatch.setenv("PREFIXWATCH_OPENAI_ADMIN_URL", provider.url)
    assert "OPENAI_ADMIN_KEY" in run("pull", "openai", status=2).stderr
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)
    Path("prefixwatch.toml").write_text('[[usage_labels]]\napi_key = "apikey_1"\ntemplate = "bot"')
    done = run("pull", "openai", "--since", "2d")
    assert "bot +" in run("stats").stdout
    assert "openai" in run("reconcile").stdout
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in stored + (done.stdout + done.stderr).encode()


PAGES = {
    "vllm": 'vllm:prefix_cache_queries_total{{model_name="m"}} {total}\n'
    'vllm:prefix_cache_hits_total{{model_name="m"}} {read}',
    "sglang": 'sglang:prompt_tokens_total{{model_name="m"}} {total}\n'
    'sglang:cached_tokens_total{{model_name="m",cache_source="device"}} {read}',
    "llama.cpp": "llamacpp:prompt_tokens_total {missed}\n"
    "llamacpp:prompt_tokens_cached_total {read}",
}


@pytest.mark.parametrize("engine", PAGES)
def test_an_engines_counters_survive_its_restart(engine, clock):
    readings = [(5000, 100), (6000, 1000), (1000, 500)]

    def metrics(_):
        tokens, read = readings.pop(0)
        return Answer(PAGES[engine].format(total=tokens, read=read, missed=tokens - read).encode())

    with loopback(metrics) as replica, engine_client() as client:
        settings = Settings({"engines": [{"url": replica.url, "name": "gpu-1"}]})
        with open_service(settings, clock=clock) as service, in_process(service) as api:
            while readings:
                scrape_engines(service, client)
                clock.now += HOUR
            [row] = api.get("/v1/engines")["replicas"]
    assert (row["replica"], row["engine"], row["restarts"]) == ("gpu-1", engine, 1)
    assert (row["input"], row["hit_rate"]) == (2000, 0.7)
