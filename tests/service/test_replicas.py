import threading
from contextlib import ExitStack

import httpx
import pytest

from prefixwatch.core.clock import DAY, SECOND, wall_clock
from tests.support.alerting import calls
from tests.support.cluster import clickhouse_over_http
from tests.support.loopback import Answer, loopback
from tests.support.processes import served, wait_for
from tests.support.records import START


@pytest.mark.parametrize("kills", [False, True])
def test_two_replicas_send_one_alert_and_one_report(cluster, tmp_path, kills):
    killed = threading.Event()
    now = (wall_clock() - START) // SECOND
    last_weeks = [now - days * DAY // SECOND for days in (7, 14)]
    rows = list(calls([*last_weeks, *range(now - 300, now)], lambda t: 0))

    def answer(_):
        killed.wait(60 if kills else 0)
        return Answer()

    with ExitStack() as stack:
        receiver = stack.enter_context(loopback(answer))
        settings = {
            "PREFIXWATCH_CLICKHOUSE_URL": stack.enter_context(
                clickhouse_over_http(cluster["clickhouse_url"])
            ),
            "PREFIXWATCH_POSTGRES_URL": cluster["postgres_url"],
        }
        with served(**settings) as loader:
            httpx.post(f"{loader.url}/v1/usage", json=rows, timeout=60).raise_for_status()
        settings |= {"PREFIXWATCH_WEBHOOK_URL": receiver.url, "PREFIXWATCH_ALERT_INTERVAL": "2"}
        # The first to start takes the jobs.
        first, second = (
            stack.enter_context(served(**settings, PREFIXWATCH_DATA=str(tmp_path / name)))
            for name in "ab"
        )
        wait_for(lambda: receiver.received)
        if kills:
            first.process.kill()
            killed.set()

        def channel():
            return httpx.get(f"{second.url}/v1/alerts", timeout=60).json()["channels"][0]

        wait_for(lambda: channel()["sent"] == 2, 120)
        assert channel()["pending"] == 0
    # The attempt that was cut short is made again, under the same id.
    messages = {each.headers["webhook-id"]: each.json()["type"] for each in receiver.received}
    assert sorted(messages.values()) == ["alert.digest", "report"]
    assert len(receiver.received) == 2 + kills
