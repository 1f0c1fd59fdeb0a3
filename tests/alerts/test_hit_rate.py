import httpx

from prefixwatch.core.clock import SECOND, to_datetime, wall_clock
from tests.support.loopback import loopback
from tests.support.processes import served, wait_for
from tests.support.records import record


def test_a_template_below_eighty_percent_reaches_slack_and_the_webhook():
    time = to_datetime(wall_clock() - 60 * SECOND).isoformat()
    rows = [
        record(id=f"{name}{n}", time=time, template=name, uncached=1000, cache_read=read)
        for name, read in (("<!channel>", 1000), ("healthy", 9000))
        for n in range(50)
    ]
    with loopback() as slack, loopback() as webhook:
        urls = {"PREFIXWATCH_SLACK_URL": slack.url, "PREFIXWATCH_WEBHOOK_URL": webhook.url}
        with served(PREFIXWATCH_ALERT_INTERVAL="0.2", **urls) as service:
            httpx.post(f"{service.url}/v1/usage", json=rows).raise_for_status()
            wait_for(lambda: slack.received and webhook.received)
    [message], [event] = slack.received, webhook.received
    assert "&lt;!channel&gt; dropped to 50.0%" in message.json()["text"]
    assert (event.json()["template"], event.json()["state"]) == ("<!channel>", "firing")
