"""What `relocate` gains on a real `llama-server`, by the server's own counts and timings."""

import os
from collections import Counter
from tempfile import TemporaryDirectory
from unittest.mock import patch

import openai

import prefixwatch
from benchmarks.llama_server import MISSING, is_available, llama_server
from tests.support.faults import as_chat
from tests.support.loopback import loopback
from tests.support.workloads import chats, clock, filler

RULES = filler("rules", 2500)


def timings(prepare):
    calls = chats(lambda _, time: f"{clock(time)}\n{RULES}", count=4, turns=5, size=50)
    sums = Counter()
    with llama_server() as llama:
        client = prepare(openai.OpenAI(base_url=f"{llama.url}/v1", api_key="-"))
        for _, body in as_chat(calls, "smollm2"):
            sums.update(client.chat.completions.create(**body, max_tokens=1).timings)
    return sums


def main():
    if not is_available():
        print(MISSING)
        return
    with (
        TemporaryDirectory() as data,
        loopback() as sink,
        patch.dict(os.environ, PREFIXWATCH_URL=sink.url, PREFIXWATCH_DATA=data),
    ):
        for name, prepare in {
            "as written": lambda client: client,
            "relocate": lambda client: prefixwatch.optimize(
                client, relocate=True, provider="llama.cpp"
            ),
        }.items():
            sums = timings(prepare)
            share = sums["cache_n"] / (sums["cache_n"] + sums["prompt_n"])
            print(f"{name:12}{share:6.1%} cached, {sums['prompt_ms'] / 1000:.1f} s on prompts")
        prefixwatch.flush()
