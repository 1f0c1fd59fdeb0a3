import json

import anthropic
import httpx

import prefixwatch
from prefixwatch.core.clock import wall_clock
from prefixwatch.demo.provider import SimulatedProvider
from tests.support.loopback import Answer, loopback
from tests.support.processes import served
from tests.support.records import request, text


def test_plain_and_streamed_calls_reach_the_service(monkeypatch):
    provider = SimulatedProvider()

    def answer(received):
        message = provider.respond(received.json(), wall_clock())
        if not received.json().get("stream"):
            return Answer(message)
        start = json.dumps({"type": "message_start", "message": message})
        body = f"event: message_start\ndata: {start}\n\n".encode()
        return Answer(body, headers={"content-type": "text/event-stream"})

    with loopback(answer) as api, served() as service:
        monkeypatch.setenv("PREFIXWATCH_URL", service.url)
        client = prefixwatch.watch(anthropic.Anthropic(base_url=api.url, api_key="dummy"))
        body = request([text("Rules. " * 1000, "5m")])
        with prefixwatch.template("support"):
            usage = client.messages.create(**body).usage
            assert len(list(client.messages.create(**body, stream=True))) == 1
        assert prefixwatch.flush(30)
        [row] = httpx.get(f"{service.url}/v1/stats", timeout=60).json()["rows"]
    assert (row["key"], row["requests"], row["prefix_stability"]) == ("support", 2, 1)
    assert row["cache_read"] + row["cache_write"] == 2 * usage.cache_creation_input_tokens
