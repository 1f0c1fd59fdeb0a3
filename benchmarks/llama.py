"""The recorded cache reads beside a real `llama-server`'s own counts."""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

import anthropic
import httpx
import openai

import prefixwatch
from benchmarks.llama_server import MISSING, is_available, llama_server
from tests.support.processes import served, wait_for

RULES = "\n".join(f"Rule {n}: orders from region {n} ship in {n % 5 + 1} days." for n in range(30))
QUESTIONS = ("How fast is region 3?", "And region 17?", "Which is the slowest?")


def chat(url, messages, stream):
    client = prefixwatch.watch(
        openai.OpenAI(base_url=f"{url}/v1", api_key="-"), provider="llama.cpp"
    )
    messages = [{"role": "system", "content": RULES}, *messages]
    return client.chat.completions.create(model="m", messages=messages, max_tokens=8, stream=stream)


def responses(url, messages, stream):
    client = prefixwatch.watch(openai.OpenAI(base_url=f"{url}/v1", api_key="-"))
    messages = [{"role": "system", "content": RULES}, *messages[-1:]]
    return client.responses.create(model="m", input=messages, max_output_tokens=8, stream=stream)


def messages(url, messages, stream):
    client = prefixwatch.watch(anthropic.Anthropic(base_url=url, api_key="-"))
    return client.messages.create(
        model="m", system=RULES, messages=messages, max_tokens=8, stream=stream
    )


def converse(llama, call, stream):
    """The tokens that the server reused, and those that it computed, in a short conversation."""
    before, history = len(llama.prompts()), []
    for question in QUESTIONS:
        history.append({"role": "user", "content": question})
        reply = call(llama.url, history, stream)
        if stream:
            list(reply)
        history.append({"role": "assistant", "content": "Let me check."})
    wait_for(lambda: len(llama.prompts()) == before + len(QUESTIONS))
    return tuple(map(sum, zip(*llama.prompts()[before:], strict=True)))


def main():
    if not is_available():
        print(MISSING)
        return
    with (
        TemporaryDirectory() as data,
        served(PREFIXWATCH_DATA=data) as service,
        patch.dict(os.environ, PREFIXWATCH_URL=service.url, PREFIXWATCH_DATA=data),
        llama_server() as llama,
    ):
        own = {}
        for call in (chat, responses, messages):
            for stream in (False, True):
                name = call.__name__ + " stream" * stream
                with prefixwatch.template(name):
                    own[name] = converse(llama, call, stream)
        assert prefixwatch.flush(60)
        rows = httpx.get(f"{service.url}/v1/stats", timeout=60).json()["rows"]
    recorded = {row["key"]: (row["cache_read"], row["uncached"]) for row in rows}
    print(f"{'(cache reads, uncached)':24}{'server':>14}{'recorded':>14}")
    for name, counts in own.items():
        print(f"{name:24}{counts!s:>14}{recorded.get(name)!s:>14}")
    assert recorded == own
