"""The time and CPU that `watch` and `optimize` add to a call, beside OpenLLMetry with content off.

Instrumentations patch an SDK for good, so each contender has a process. They take turns of a few
calls, against one loopback server.
"""

import multiprocessing
import os
import statistics
import time
from collections import defaultdict
from importlib import import_module
from tempfile import TemporaryDirectory

import prefixwatch
from tests.support.loopback import OFFLINE, Answer, loopback
from tests.support.sdks import CLAUDE, GEMINI, WAYS, reply_to
from tests.support.workloads import MARKER, clock, filler, text

ROUNDS, CALLS = 40, 15
CONTENDERS = ("bare", "OpenLLMetry", "watch", "optimize")
PEERS = {
    "anthropic": ("anthropic", "AnthropicInstrumentor"),
    "chat": ("openai", "OpenAIInstrumentor"),
    "gemini": ("google_generativeai", "GoogleGenerativeAiInstrumentor"),
    "converse": ("bedrock", "BedrockInstrumentor"),
}


def asking(sdk, client, kilobytes):
    """Half of the request is system text with a clock in it, and half is a conversation."""
    rules = filler("rules", kilobytes * 128)
    turns = [filler(n, 128 if kilobytes < 10 else 1280) for n in range(kilobytes // 10 | 1)]

    def spoken(other, part, key="content"):
        return [{"role": other if n % 2 else "user", key: part(t)} for n, t in enumerate(turns)]

    def ask(number):
        system = f"{clock(number)}\n{rules}"
        if sdk == "anthropic":
            said = spoken("assistant", str)
            client.messages.create(
                model=CLAUDE, max_tokens=9, system=[text(system, MARKER)], messages=said
            )
        elif sdk == "chat":
            said = [{"role": "system", "content": system}, *spoken("assistant", str)]
            client.chat.completions.create(model="gpt-5", messages=said)
        elif sdk == "gemini":
            said = spoken("model", lambda words: [{"text": words}], "parts")
            client.models.generate_content(
                model=GEMINI, contents=said, config={"system_instruction": system}
            )
        else:
            said = spoken("assistant", lambda words: [{"text": words}])
            client.converse(modelId=f"anthropic.{CLAUDE}", system=[{"text": system}], messages=said)

    return ask


def instrument(sdk, sink):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # Not the global provider, which would turn the Anthropic SDK's own spans on as well.
    tracing = TracerProvider()
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{sink}/v1/traces")))
    module, name = PEERS[sdk]
    kind = getattr(import_module(f"opentelemetry.instrumentation.{module}"), name)
    kind().instrument(tracer_provider=tracing)
    return tracing.force_flush


def contend(pipe, name, sdk, kilobytes, provider, sink, data):
    os.environ.update(
        OFFLINE, TRACELOOP_TRACE_CONTENT="false", PREFIXWATCH_URL=sink, PREFIXWATCH_DATA=data
    )
    flush = instrument(sdk, sink) if name == "OpenLLMetry" else prefixwatch.flush
    client = next(way for way in WAYS if way.name == sdk).connect(provider, "dummy")
    if name == "watch":
        prefixwatch.watch(client)
    elif name == "optimize":
        prefixwatch.optimize(client, relocate=True)
    ask, times = asking(sdk, client, kilobytes), []
    for number in range(30):
        ask(number)
    flush()
    cpu = time.process_time()
    pipe.send(None)
    while pipe.recv():
        for _ in range(CALLS):
            start = time.perf_counter()
            ask(len(times))
            times.append(time.perf_counter() - start)
        pipe.send(None)
    flush()
    pipe.send((1000 * statistics.median(times), 1000 * (time.process_time() - cpu) / len(times)))


def race(sdk, kilobytes):
    """By contender: the median and the CPU time of a call, and the bytes that it exports."""
    context, pipes, exported = multiprocessing.get_context("spawn"), {}, defaultdict(int)

    def take(request):
        exported[request.path.split("/")[1]] += len(request.body)
        return Answer()

    def answer(request):
        provider.received.clear()
        return reply_to(request._replace(body=b"{}"))

    with loopback(answer) as provider, loopback(take) as sink, TemporaryDirectory() as data:
        for name in CONTENDERS:
            pipes[name], theirs = context.Pipe()
            given = theirs, name, sdk, kilobytes, provider.url, f"{sink.url}/{name}", data
            context.Process(target=contend, args=given, daemon=True).start()
            theirs.close()
            pipes[name].recv()
        for goes_on in [True] * ROUNDS + [False]:
            results = {name: pipe.send(goes_on) or pipe.recv() for name, pipe in pipes.items()}
    return {name: (*results[name], exported[name] / (ROUNDS * CALLS + 30)) for name in pipes}


def main():
    print("Added to the median call, in ms (and CPU, with the background threads):")
    print(f"{'':18}{'bare':>7}" + "".join(f"{name:>15}" for name in CONTENDERS[1:]), end="")
    print("  watch / peer  watch exports")
    for sdk in PEERS:
        for kilobytes in (2, 200):
            found = race(sdk, kilobytes)
            bare, bare_cpu, _ = found.pop("bare")
            added = {name: (took - bare, cpu - bare_cpu) for name, (took, cpu, _) in found.items()}
            assert found["OpenLLMetry"][2] and found["watch"][2], "a contender exported nothing"
            cells = "".join(f"{took:8.2f} ({cpu:4.2f})" for took, cpu in added.values())
            share, sent = added["watch"][0] / added["OpenLLMetry"][0], found["watch"][2]
            print(f"{sdk:10}{kilobytes:5} KB{bare:7.2f}{cells}{share:14.2f}{sent:13,.0f} B")
