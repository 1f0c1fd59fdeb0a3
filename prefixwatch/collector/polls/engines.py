"""Scrapes the prefix-cache counters of vLLM, SGLang and llama.cpp."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

from prefixwatch.collector.polls.admin_api import PollError
from prefixwatch.core.record import MAX_NAME_LENGTH
from prefixwatch.store.engines import Sample

_MAX_BYTES = 16 << 20
_MAX_COUNT = 2**62
_START = "process_start_time_seconds"


class _Engine(NamedTuple):
    name: str
    input: tuple[str, ...]
    """The counters whose sum is the prompt tokens."""
    cache_read: str
    may_omit_reads: bool = False
    """The counter of reads appears only with the first hit."""


_ENGINES = (
    _Engine("vllm", ("vllm:prefix_cache_queries_total",), "vllm:prefix_cache_hits_total"),
    _Engine("sglang", ("sglang:prompt_tokens_total",), "sglang:cached_tokens_total", True),
    _Engine(
        "llama.cpp",
        ("llamacpp:prompt_tokens_total", "llamacpp:prompt_tokens_cached_total"),
        "llamacpp:prompt_tokens_cached_total",
    ),
)
_WANTED = (_START, *(name for engine in _ENGINES for name in (*engine.input, engine.cache_read)))


def scrape(
    client: httpx.Client, replica: str, url: str, headers: Mapping[str, str], now: int
) -> list[Sample]:
    """A sample for each model that a replica serves."""
    text = bytearray()
    try:
        with client.stream("GET", url, headers=headers) as reply:
            if not reply.is_success:
                raise PollError(f"answered HTTP {reply.status_code}; are its metrics turned on?")
            for chunk in reply.iter_bytes():
                text += chunk
                if len(text) > _MAX_BYTES:
                    raise PollError(f"its metrics take more than {_MAX_BYTES >> 20} MiB")
    except httpx.HTTPError as error:
        raise PollError(f"cannot be reached ({type(error).__name__})") from None
    # llama.cpp gives its start in a header.
    started = reply.headers.get("process-start-time-unix", "")
    page = text.decode(errors="replace") + (f"\n{_START} {started}" if started else "")
    return read_samples(page, replica, now)


def read_samples(page: str, replica: str, now: int) -> list[Sample]:
    models = _counters(page)
    started = models.get("", Counter())[_START]
    samples = []
    for model, counters in models.items():
        for engine in _ENGINES:
            if engine.input[0] in counters and (
                engine.cache_read in counters or engine.may_omit_reads
            ):
                totals = sum(counters[name] for name in engine.input), counters[engine.cache_read]
                samples.append(Sample(now, replica, model, engine.name, started, *totals))
    # SGLang has no counters until its first request.
    if not samples and "sglang:" not in page:
        raise PollError("shows no prefix-cache counters of vLLM, SGLang or llama.cpp")
    return samples


def since(previous: Sample | None, sample: Sample) -> Sample:
    """Add what the counters grew by. The first sample has nothing to be measured from."""
    if previous is None:
        return sample
    grown = sample.input_total - previous.input_total
    read = sample.cache_read_total - previous.cache_read_total
    # The start that Linux reports for a process can move by a second or so.
    is_new_process = previous.started and abs(sample.started - previous.started) > 5
    if grown < 0 or read < 0 or (sample.started and is_new_process):
        grown, read = sample.input_total, sample.cache_read_total
        sample = sample._replace(restarts=1)
    return sample._replace(input=grown, cache_read=read)


def _counters(page: str) -> dict[str, Counter[str]]:
    """By model, summed over ranks and cache tiers."""
    # Most of a page is histograms, which would take far longer to parse.
    wanted = "\n".join(line for line in page.splitlines() if line.startswith(_WANTED))
    models: defaultdict[str, Counter[str]] = defaultdict(Counter)
    try:
        for family in text_string_to_metric_families(wanted):
            for sample in family.samples:
                counters = models[sample.labels.get("model_name", "")[:MAX_NAME_LENGTH]]
                counters[sample.name] += round(sample.value)
                if not 0 <= counters[sample.name] < _MAX_COUNT:
                    raise ValueError
    except (ValueError, OverflowError, IndexError):
        raise PollError("its counters are not in the Prometheus text format") from None
    return models
