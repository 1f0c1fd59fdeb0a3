import asyncio
import json

import anthropic
import openai
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import prefixwatch
from tests.support.loopback import Answer, loopback
from tests.support.sdks import CLAUDE, WAYS, reply_to, said
from tests.support.workloads import RULES

ASKED = {"model": CLAUDE, "max_tokens": 9, "messages": said("Hi")}
SIGNED = [way for way in WAYS if way.name in ("anthropic-bedrock", "converse", "invoke")]


def counts(rows):
    return [(row["uncached"], row["cache_read"], row["output"]) for row in rows]


def claude(url, kind=anthropic.Anthropic, **options):
    return prefixwatch.watch(kind(base_url=url, api_key="dummy", **options))


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_call_is_recorded_and_neither_side_sees_a_change(way, records):
    with loopback(reply_to) as provider:
        assert way.ask(provider.url, prefixwatch.watch) == way.ask(provider.url)
    watched, bare = provider.received
    assert (watched.path, watched.body) == (bare.path, bare.body)
    assert counts(records()) == [(10, 2000, 5)]


@pytest.mark.parametrize("way", SIGNED, ids=str)
def test_a_bedrock_signature_covers_the_rewritten_body(way, records):
    with loopback(reply_to) as provider:
        for _ in range(3):
            way.ask(provider.url, prefixwatch.optimize, prompt=RULES)
    sent = provider.received[-1]
    assert b"cache" in sent.body
    fields = dict(
        part.split("=") for part in sent.headers["authorization"].split(" ", 1)[1].split(", ")
    )
    headers = {name: sent.headers[name] for name in fields["SignedHeaders"].split(";")}
    request = AWSRequest("POST", provider.url + sent.path, headers, data=sent.body)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDDUMMY", "dummy"), "bedrock", "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert signer.signature(text, request) == fields["Signature"]


def test_helpers_raw_responses_and_copies_are_watched(records):
    with loopback(reply_to) as provider:
        client = claude(provider.url)
        assert type(client) is anthropic.Anthropic
        with client.messages.stream(**ASKED) as stream:
            assert "".join(stream.text_stream) == "Hello."
        assert client.messages.with_raw_response.create(**ASKED).parse().id == "msg_1"
        with client.messages.with_streaming_response.create(**ASKED) as response:
            assert response.parse().id == "msg_1"
        client.with_options(timeout=9).beta.messages.create(**ASKED)
    assert counts(records()) == [(10, 2000, 5)] * 4


def test_a_call_counts_once_however_often_it_is_watched_or_retried(records):
    failures = [Answer({}, 500, {"retry-after-ms": "1"})]
    prefixwatch.watch_all()
    with loopback(lambda sent: failures.pop() if failures else reply_to(sent)) as provider:
        prefixwatch.watch(claude(provider.url)).messages.create(**ASKED)
    assert (len(provider.received), len(records())) == (2, 1)


def test_a_cancelled_stream_is_recorded_as_partial(records):
    def answer(sent):
        reply = reply_to(sent)
        start, rest = reply.body.split(b"\n\n", 1)
        return reply._replace(body=start + b"\n\n" + b": wait\n\n" * 100_000 + rest)

    with loopback(answer) as provider:
        stream = claude(provider.url).messages.create(**ASKED, stream=True)
        next(stream)
        stream.close()
    [row] = records()
    assert (row["cache_read"], row["flags"]) == (2000, ["partial"])


@pytest.mark.parametrize("provider", ["vllm", None])
def test_a_chat_stream_is_asked_for_usage_only_where_that_is_safe(provider, records):
    with loopback(reply_to) as host:
        client = openai.OpenAI(base_url=host.url, api_key="dummy")
        asked = {"model": "m", "messages": said("Hi"), "stream": True}
        bare = list(client.chat.completions.create(**asked))
        prefixwatch.watch(client, provider=provider)
        assert list(client.chat.completions.create(**asked)) == bare
    assert ("stream_options" in host.received[1].json()) == bool(provider)
    assert len(records()) == bool(provider)


def test_batch_results_are_recorded_at_the_batch_tier(records):
    def answer(sent):
        if not sent.path.endswith("/results"):
            url = f"{provider.url}/v1/messages/batches/b1/results"
            return Answer({"id": "b1", "created_at": "2026-09-07T09:00:00Z", "results_url": url})
        message = reply_to(sent._replace(body=b"{}")).body
        line = {"custom_id": "a", "result": {"type": "succeeded", "message": message}}
        return Answer(json.dumps(line).encode() + b"\n")

    with loopback(answer) as provider:
        for _ in range(2):
            assert len(list(claude(provider.url).messages.batches.results("b1"))) == 1
    first, again = records()
    assert (first["tier"], first["time"]) == ("batch", "2026-09-07T09:00:00Z")
    assert first == again


def test_labels_follow_each_asyncio_task(records):
    async def work(client, number):
        with (
            prefixwatch.template(f"t{number}"),
            prefixwatch.task(f"task-{number}") as task,
            prefixwatch.tags(n=number),
        ):
            await asyncio.sleep(0.01 * (3 - number))
            await client.messages.create(**ASKED)
            if number == 2:
                raise LookupError
            task.succeed()

    async def together(url):
        async with claude(url, anthropic.AsyncAnthropic) as client:
            with prefixwatch.tenant("acme"):
                await asyncio.gather(*(work(client, n) for n in range(3)), return_exceptions=True)

    with loopback(reply_to) as provider:
        asyncio.run(together(provider.url))
    prefixwatch.report_task("late", True)
    labels = sorted((r["template"], r["task"], r["tags"]["n"], r["tenant"]) for r in records())
    assert labels == [(f"t{n}", f"task-{n}", str(n), "acme") for n in range(3)]
    outcomes = {row["task"]: row["success"] for row in records("tasks")}
    assert outcomes == {"task-0": True, "task-1": True, "task-2": False, "late": True}
