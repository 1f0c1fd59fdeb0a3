"""Real recorded responses, replayed through the real SDKs."""

import base64
import gzip
import json
from collections import Counter
from urllib.parse import urlsplit

import anthropic
import msgspec
import openai
import pytest

import prefixwatch
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.hosts import endpoint_of
from prefixwatch.core.wire import format_of
from tests.support.loopback import Answer, loopback
from tests.support.records import recordings
from tests.support.sdks import FRAMES, GEMINI, SSE, bedrock_client, gemini_client

COMPARED = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "response_id")
CONNECT = {
    "anthropic-messages": lambda url: anthropic.Anthropic(base_url=url, api_key="dummy"),
    "openai-chat": lambda url: openai.OpenAI(base_url=url, api_key="dummy"),
    "openai-responses": lambda url: openai.OpenAI(base_url=url, api_key="dummy"),
    "gemini": lambda url: gemini_client(url, "dummy"),
    "bedrock-converse": lambda url: bedrock_client(url, "dummy"),
    "bedrock-invoke": lambda url: bedrock_client(url, "dummy"),
}


def kind_of(call):
    path = urlsplit(call["url"]).path
    return "bedrock-invoke" if "/invoke" in path else format_of(path, call["request"]).name


def reply_of(call):
    if "response_b64" in call:
        return Answer(base64.b64decode(call["response_b64"]), headers=FRAMES)
    body = call["response"]
    body = (body if isinstance(body, str) else json.dumps(body)).encode()
    headers = {} if body.lstrip()[:1] in b"{[" else SSE
    if kind_of(call).startswith("bedrock"):  # botocore asks for no compression.
        return Answer(body, headers=headers)
    return Answer(gzip.compress(body), headers=headers | {"content-encoding": "gzip"})


def ask(client, kind, call):
    """What the caller gets, or the type of the SDK's complaint about the recording."""
    body, stream = call["request"], "content-type" in reply_of(call).headers
    model = body.get("model") or endpoint_of(call["url"]).model
    own = {"model": model, "stream": stream, "extra_body": body | {"stream": stream}}
    try:
        if kind == "anthropic-messages":
            result = client.messages.create(**own, messages=[], max_tokens=1)
        elif kind == "openai-chat":
            result = client.chat.completions.create(**own, messages=[])
        elif kind == "openai-responses":
            result = client.responses.create(**own)
        elif kind == "gemini":
            models = client.models
            generate = models.generate_content_stream if stream else models.generate_content
            result = generate(model=GEMINI, contents="Hi")
            return [
                each.model_dump(exclude={"sdk_http_response"})
                for each in (result if stream else [result])
            ]
        elif kind == "bedrock-converse":
            result = (client.converse_stream if stream else client.converse)(modelId=model)
            result = result["stream"] if stream else result | {"ResponseMetadata": None}
        else:
            invoke = client.invoke_model_with_response_stream if stream else client.invoke_model
            result = invoke(modelId=model, body=json.dumps(body))["body"]
            result = result if stream else result.read()
        return list(result) if stream else result
    except (AttributeError, ValueError, TypeError, openai.APIError, anthropic.APIError) as error:
        return type(error)


@pytest.mark.parametrize("kind", CONNECT)
def test_the_hooks_and_the_importer_agree_and_the_caller_sees_no_change(kind, test_data, records):
    calls = [call for call in recordings(test_data) if call["expected"] and kind_of(call) == kind]
    expected, replies, failures = [], [], Counter()
    with loopback(lambda _: replies[-1]) as provider:
        bare, watched = CONNECT[kind](provider.url), prefixwatch.watch(CONNECT[kind](provider.url))
        for number, call in enumerate(calls):
            replies.append(reply_of(call))
            with prefixwatch.conversation(number):
                result = ask(watched, kind, call)
            assert result == ask(bare, kind, call)
            if isinstance(result, type):
                failures[str(number)] += 1
                continue
            exchange = msgspec.json.decode(json.dumps(call), type=Exchange)
            for record in records_of(exchange, Fingerprinter()):
                expected.append((str(number), *(getattr(record, name) for name in COMPARED)))
    rows = [row for row in records() if row["conversation"] not in failures]
    assert [(row["conversation"], *map(row.get, COMPARED)) for row in rows] == expected
    assert len(failures) <= 0.05 * len(calls)
