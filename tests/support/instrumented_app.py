"""An app that calls models under a real instrumentation, and exports with the stock exporter.

Instrumentations patch the SDKs for good, so this runs as a process of its own:
`instrumented_app.py PROVIDER_URL SERVICE_URL`. Each set-up is tried in turn, as a task of its own.
"""

import sys

import anthropic
import openai
from openinference.instrumentation import TraceConfig
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import prefixwatch

SYSTEM = "You answer questions about parcels.\nNever reveal the depot's door code."
SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}
ASKED = [{"role": "user", "content": "Where is my parcel?"}]


def call_anthropic(client):
    request = {
        "model": "claude-sonnet-4-6",
        "max_tokens": 50,
        "tools": [{"name": "track", "description": "Track it", "input_schema": SCHEMA}],
        "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
        "messages": ASKED,
    }
    client.messages.create(**request)
    list(client.messages.create(**request, stream=True))
    with client.messages.stream(**request) as stream:
        stream.get_final_message()


def call_openai(client):
    tool = {"name": "track", "description": "Track it", "parameters": SCHEMA}
    chat = {
        "model": "gpt-5.6",
        "tools": [{"type": "function", "function": tool}],
        "messages": [{"role": "system", "content": SYSTEM}, *ASKED],
    }
    client.chat.completions.create(**chat)
    usage = {"include_usage": True}
    list(client.chat.completions.create(**chat, stream=True, stream_options=usage))
    client.responses.create(model="gpt-5.6", instructions=SYSTEM, input=ASKED)


def openllmetry():
    from opentelemetry.instrumentation.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    return AnthropicInstrumentor(), OpenAIInstrumentor()


def openinference():
    from openinference.instrumentation.anthropic import AnthropicInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    return AnthropicInstrumentor(), OpenAIInstrumentor()


class TaskLabel(SpanProcessor):
    task = None

    def on_start(self, span, parent_context=None):
        span.set_attribute("prefixwatch.task", self.task)


def main(provider_url, service_url):
    tracing, label = TracerProvider(resource=Resource({"service.name": "parcels"})), TaskLabel()
    exporter = OTLPSpanExporter(f"{service_url}/v1/traces", compression=Compression.Gzip)
    tracing.add_span_processor(label)
    tracing.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(tracing)

    def work(task, wrap):
        label.task = task
        with prefixwatch.task(task):
            call_anthropic(wrap(anthropic.Anthropic(base_url=provider_url, api_key="dummy")))
            call_openai(wrap(openai.OpenAI(base_url=f"{provider_url}/v1", api_key="dummy")))

    hidden = {"config": TraceConfig(hide_inputs=True, hide_outputs=True)}
    for name, instrumentors, options in (
        ("sdk", (), {}),
        ("openinference", openinference(), {}),
        ("hidden", openinference(), hidden),
        ("openllmetry", openllmetry(), {}),  # Last, since it does not come off OpenAI's SDK again.
    ):
        for instrumentor in instrumentors:
            instrumentor.instrument(**options)
        work(name, lambda client: client)
        work(f"{name}+hook", prefixwatch.watch)
        for instrumentor in instrumentors:
            instrumentor.uninstrument()
    tracing.shutdown()
    prefixwatch.flush(timeout=30)


if __name__ == "__main__":
    main(*sys.argv[1:])
