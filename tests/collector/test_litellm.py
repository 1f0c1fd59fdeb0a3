import asyncio
import json

import pytest

from tests.support.canned_models import answer
from tests.support.importing import import_paths
from tests.support.loopback import loopback
from tests.support.records import MODEL, at, record, send, total
from tests.support.spans import send_spans, span


def payload(seconds=0, **fields):
    usage = {"prompt_tokens": 2100, "completion_tokens": 7}
    usage["prompt_tokens_details"] = {"cached_tokens": 2000}
    return {
        "id": f"chatcmpl-{seconds}",
        "trace_id": "t",
        "call_type": "acompletion",
        "status": "success",
        "custom_llm_provider": "anthropic",
        "model": f"anthropic/{MODEL}",
        "startTime": at(seconds) / 1e6,
        "endTime": at(seconds + 1) / 1e6,
        "messages": [{"role": "user", "content": "redacted-by-litellm"}],
        "metadata": {"usage_object": usage, "user_api_key_alias": "shop", **fields.pop("more", {})},
        **fields,
    }


def calls(api):
    return api.get("/v1/records")["records"]


def test_litellms_own_logger_reports_each_kind_of_call(api, clock):
    import litellm
    from litellm.integrations.generic_api.generic_api_callback import GenericAPILogger

    async def work(provider, receiver):
        logger = GenericAPILogger(endpoint=receiver, log_format="ndjson")
        asked = [{"role": "user", "content": "Where is my parcel?"}]
        claude = {"model": f"anthropic/{MODEL}", "api_base": provider, "api_key": "dummy"}
        gpt = {"model": "openai/gpt-5.6", "api_base": f"{provider}/v1", "api_key": "dummy"}
        with pytest.MonkeyPatch.context() as patch:
            for name in ("success_callback", "failure_callback"):
                patch.setattr(litellm, name, [])
                patch.setattr(litellm, f"_async_{name}", [])
            patch.setattr(litellm, "callbacks", [logger])
            await litellm.acompletion(**claude, messages=asked)
            async for _ in await litellm.acompletion(**claude, messages=asked, stream=True):
                pass
            await litellm.anthropic.messages.acreate(**claude, messages=asked, max_tokens=9)
            await litellm.aresponses(**gpt, input="Where is my parcel?")
            async with asyncio.timeout(30):
                while sum(len(each.body.splitlines()) for each in logs.received) < 4:
                    await logger.flush_queue()
                    await asyncio.sleep(0.05)

    with loopback(answer) as provider, loopback() as logs:
        asyncio.run(work(provider.url, logs.url))
    clock.now = int(json.loads(logs.received[-1].body.splitlines()[-1])["endTime"] * 1e6)
    for request in logs.received * 2:
        assert api.send("litellm", request.body).rejected == []
    names = ("provider", "uncached", "cache_read", "cache_write", "cache_write_long", "output")
    assert [tuple(call.get(name) for name in names) for call in calls(api)] == [
        *[("anthropic", 12, 2000, 300, 100, 7)] * 3,
        ("openai", 76, 1024, 400, None, 9),
    ]
    assert total(api)["prefix_stability"] == 1


def test_a_call_seen_by_a_hook_a_proxy_and_a_span_counts_once_at_the_real_models_price(api):
    seen = {"uncached": 100, "cache_read": 2000, "cache_write": None, "output": 7, "duration": 1}
    hook = record(0, source="hook", response_id="chatcmpl-0", template="support", **seen)
    send_spans(api, span(0, {"gen_ai.request.model": "smart"}, reply="chatcmpl-0"))
    send(api, [payload(0)], "litellm")
    send(api, [hook | {"model": "smart"}])
    [call] = calls(api)
    assert (call["model"], call["template"], call["cache_read"]) == (MODEL, "support", 2000)
    assert total(api)["unpriced_requests"] == 0


def test_labels_come_from_headers_or_metadata_and_then_the_keys_alias(api):
    headers = {"requester_custom_headers": {"X-Prefixwatch-Template": "support"}}
    metadata = {"requester_metadata": {"prefixwatch_template": "triage", "prefixwatch_task": 42}}
    send(api, [payload(0, more=headers), payload(5, more=metadata), payload(9)], "litellm")
    assert [call["template"] for call in calls(api)] == ["support", "triage", "shop"]
    assert calls(api)[1]["task"] == "42"


def test_failures_embeddings_and_the_proxys_own_cache_hits_are_no_provider_tokens(api):
    others = ({"status": "failure"}, {"call_type": "aembedding"}, {"cache_hit": True})
    send(api, [payload(n, **fields) for n, fields in enumerate(others)], "litellm")
    assert total(api)["cache_read"] in (0, None)


def test_bad_entries_are_listed_by_their_place_in_the_batch(api):
    batch = [payload(0, status="failure"), payload(1, startTime=5), {"id": "x"}, payload(3)]
    receipt = api.post("/v1/litellm", batch)
    assert (receipt["accepted"], [row["index"] for row in receipt["rejected"]]) == (1, [1, 2])


def test_saved_payloads_import(api, tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(payload(), indent=2))
    assert import_paths(api, tmp_path / "log.json")[1] == []
    assert total(api)["cache_read"] == 2000
