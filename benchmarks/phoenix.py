"""Start-up, idle memory, OTLP ingest until queryable and disk, beside Arize Phoenix.

`PREFIXWATCH_BENCH_PHOENIX` names the peer's program. Its gRPC port listens on every address, so
the whole benchmark runs in a network namespace of its own.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.processes import COMMAND, free_port, wait_for

SPANS, BATCH = 20_000, 500


def exports(count):
    tracing, kept = TracerProvider(), InMemorySpanExporter()
    tracing.add_span_processor(SimpleSpanProcessor(kept))
    for number in range(count):
        start = time.time_ns() - (count - number) * 10**9
        attributes = {
            "openinference.span.kind": "LLM",
            "llm.model_name": "claude-sonnet-4-6",
            "llm.provider": "anthropic",
            "llm.token_count.prompt": 5000 + number % 900,
            "llm.token_count.prompt_details.cache_read": 4000,
            "llm.token_count.completion": number % 500,
            "prefixwatch.template": f"template-{number % 20}",
        }
        span = tracing.get_tracer(__name__).start_span(
            "chat", attributes=attributes, start_time=start
        )
        span.end(start + 10**8)
    spans = kept.get_finished_spans()
    return [encode_spans(spans[n : n + BATCH]).SerializeToString() for n in range(0, count, BATCH)]


def megabytes(process):
    """Of the process and its children."""
    children = Path(f"/proc/{process}/task").glob("*/children")
    others = sum(megabytes(child) for path in children for child in path.read_text().split())
    return (
        others
        + int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024
    )


@contextmanager
def started(command, port, **environment):
    """Gives a client, the seconds until it was ready, and its idle memory."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start, process = (
        time.perf_counter(),
        subprocess.Popen(command, env=os.environ | environment, **quiet),
    )
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client:

        def is_ready():
            assert process.poll() is None
            with suppress(httpx.TransportError):
                return client.get("/healthz").is_success

        try:
            wait_for(is_ready, 300)
            took = time.perf_counter() - start
            time.sleep(5)
            yield client, took, megabytes(process.pid)
        finally:
            process.terminate()
            process.wait(120)


def measure(command, port, data, stored, rounds, **environment):
    """The first round meets a service that has just started, and the second a warm one."""
    paces = []
    with started(command, port, **environment) as (client, ready, memory):
        for number, bodies in enumerate(rounds, 1):
            start = time.perf_counter()
            for body in bodies:
                headers = {"content-type": "application/x-protobuf"}
                while client.post("/v1/traces", content=body, headers=headers).status_code == 503:
                    time.sleep(0.5)
            wait_for(lambda count=number * SPANS: stored(client) == count, 3600)
            paces.append(SPANS / (time.perf_counter() - start))
    size = sum(path.stat().st_size for path in Path(data).rglob("*") if path.is_file())
    return ready, memory, *paces, size / (len(rounds) * SPANS)


def compare(peer):
    bodies, port = exports(2 * SPANS), free_port()
    rounds = bodies[: SPANS // BATCH], bodies[SPANS // BATCH :]
    with TemporaryDirectory() as data, TemporaryDirectory() as its_data:

        def our_count(client):
            return client.get("/v1/stats").json()["total"]["requests"]

        def its_count(_):
            time.sleep(1)
            with closing(sqlite3.connect(f"file:{its_data}/phoenix.db?mode=ro", uri=True)) as file:
                return file.execute("SELECT count(*) FROM spans").fetchone()[0]

        command = [*COMMAND, "serve", "--port", str(port)]
        ours = measure(command, port, data, our_count, rounds, PREFIXWATCH_DATA=data)
        settings = {"PHOENIX_WORKING_DIR": its_data, "PHOENIX_HOST": "127.0.0.1"}
        settings |= {
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        }
        theirs = measure([peer, "serve"], 6006, its_data, its_count, rounds, **settings)
    print(f"{'':22}{'Prefixwatch':>12}{'Phoenix':>10}{'ratio':>9}")
    names = (
        "Ready, s",
        "Idle memory, MB",
        "Spans a second, cold",
        "Spans a second, warm",
        "Bytes a span",
    )
    for name, own, other in zip(names, ours, theirs, strict=True):
        print(f"{name:22}{own:12,.1f}{other:10,.1f}{own / other:9.2f}")


def main():
    if not (peer := shutil.which(os.environ.get("PREFIXWATCH_BENCH_PHOENIX", "phoenix"))):
        print("Skipped: needs Phoenix on the PATH, or in PREFIXWATCH_BENCH_PHOENIX.")
        return
    inside = 'ip link set lo up && exec "$0" -m benchmarks.phoenix "$1"'
    subprocess.run(["unshare", "-rn", "sh", "-c", inside, sys.executable, peer], check=True)


if __name__ == "__main__":
    compare(sys.argv[1])
