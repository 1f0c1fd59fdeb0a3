"""The response cache: repeats from two processes, hit time, and semantic matching on BANKING77."""

import gzip
import json
import os
import random
import statistics
import time
from functools import cache
from itertools import chain, cycle
from pathlib import Path

import anthropic
import numpy as np

import prefixwatch
from prefixwatch.client.call import Answer, Call
from prefixwatch.client.responses.cache import DEFAULT_SIMILARITY
from prefixwatch.client.responses.embedding import OnnxEmbedder
from prefixwatch.client.responses.in_memory import MemoryStore
from prefixwatch.client.responses.in_redis import RedisStore
from prefixwatch.client.responses.semantic import Matcher
from prefixwatch.client.responses.store import Entry
from tests.support.loopback import loopback
from tests.support.redis import redis_server
from tests.support.repeats import ask_from_two_processes
from tests.support.sdks import CLAUDE, reply_to, said

SHUFFLES = 20


class Question(Call):
    """A call with no SDK around it, so that only the cache's own work is timed."""

    def __init__(self, text, system="Be brief."):
        super().__init__(self, "http://127.0.0.1/v1/messages", stream=False)
        self.original = {"model": CLAUDE, "system": system, "messages": said(text)}

    def own_headers(self):
        return {"x-api-key": "dummy"}


def ask(responses, text, answer="", **request):
    """The answer that the cache served, or None once it has stored this one."""
    call = Question(text, **request)
    if hit := responses.before(call):
        return json.loads(hit.body)["text"]
    responses.after(call, Answer(json.dumps({"stop_reason": "end_turn", "text": answer}).encode()))
    return None


def median_ms(work, inputs):
    times = []
    for each in inputs:
        start = time.perf_counter()
        work(each)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def exact_hits(name, provider_url, **store):
    for size in (2_000, 200_000):
        responses, system = prefixwatch.ResponseCache(**store), "word " * (size // 5)
        sdk = anthropic.Anthropic(base_url=provider_url, api_key="dummy")
        create = prefixwatch.optimize(sdk, responses=responses).messages.create
        request = {"model": CLAUDE, "max_tokens": 9, "system": system, "messages": said("Hi")}
        own = median_ms(lambda text, r=responses, s=system: ask(r, text, system=s), ["Hi"] * 500)
        whole = median_ms(lambda fields, c=create: c(**fields), [request] * 500)
        print(f"Exact hit, {name}, {size // 1000} KB: {own:.2f} ms; with the SDK {whole:.2f} ms")


def banking(rows, embed):
    """All rows are asked, and scored in two halves. The check was tuned on the even rows."""
    halves = {name: [[] for _ in range(SHUFFLES)] for name in ("tuning", "held-out")}
    for seed in range(SHUFFLES):
        responses = prefixwatch.ResponseCache("semantic", embedder=embed)
        for number in random.Random(1000 + seed).sample(range(len(rows)), len(rows)):
            served = ask(responses, rows[number]["text"], rows[number]["intent"])
            if served is not None:
                hits = halves["held-out" if number % 2 else "tuning"][seed]
                hits.append(served == rows[number]["intent"])
    for name, shuffles in halves.items():
        hits, each = list(chain(*shuffles)), list(map(statistics.mean, shuffles))
        print(
            f"BANKING77, {name} half: {2 * len(hits) / (SHUFFLES * len(rows)):.1%} hit, "
            f"{statistics.mean(hits):.2%} same intent ({min(each):.1%} to {max(each):.1%})"
        )


def crowded(name, store, rows, model, embed):
    """100,000 entries in one group: real questions' vectors, each blurred in several ways."""
    noise = np.random.default_rng(0)

    def blurred(text):
        vector = embed(text)
        return vector / np.linalg.norm(vector) + noise.normal(0, 0.02, len(vector))

    texts = [row["text"] for row in rows if embed(row["text"]) is not None]
    filling, asking = (Matcher(each, None, DEFAULT_SIMILARITY) for each in (blurred, model))
    for number, text in zip(range(100_000), cycle(texts)):
        entry = Entry(b"{}", "application/json", "", filling.meaning_of(text, "group"))
        store.put(str(number), entry, 3600)
    took = median_ms(lambda t: asking.best_match(store, asking.meaning_of(t, "group")), texts[::20])
    print(f"Semantic look-up among 100,000, {name}, embedding included: {took:.1f} ms")


def main():
    path = Path(os.environ["PREFIXWATCH_TEST_DATA"], "semantic", "banking77.jsonl.gz")
    with gzip.open(path) as lines:
        rows = [json.loads(line) for line in lines]
    model = OnnxEmbedder()
    embed = cache(model.__call__)
    with redis_server() as url, loopback(reply_to) as provider, loopback() as service:
        os.environ["PREFIXWATCH_URL"] = service.url
        calls = ask_from_two_processes(url, questions=800, requests=30_000)
        print(f"30,000 requests over 800 questions, from two processes: {calls} provider calls")
        exact_hits("memory", provider.url)
        exact_hits("Redis", provider.url, redis=url)
        with prefixwatch.tenant("bank"):
            banking(rows, embed)
        crowded("memory", MemoryStore(256 << 20), rows, model, embed)
        crowded("Redis", RedisStore(url), rows, model, embed)
        prefixwatch.flush()
        del os.environ["PREFIXWATCH_URL"]
