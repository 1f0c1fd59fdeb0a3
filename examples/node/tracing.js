// Sends this program's model calls to Prefixwatch. Import it before making any.
import { AsyncLocalStorage } from "node:async_hooks";
import { trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

const { PREFIXWATCH_URL = "http://127.0.0.1:8640", PREFIXWATCH_TOKEN } = process.env;
const labels = new AsyncLocalStorage();

// Prefixwatch reads labels from the call's own span, so each new span is given the current ones.
const labeller = {
  onStart(span) {
    for (const [name, value] of Object.entries(labels.getStore() ?? {})) {
      span.setAttribute(`prefixwatch.${name}`, value);
    }
  },
  onEnd() {},
  async forceFlush() {},
  async shutdown() {},
};

const exporter = new OTLPTraceExporter({
  url: `${PREFIXWATCH_URL}/v1/traces`,
  headers: PREFIXWATCH_TOKEN ? { Authorization: `Bearer ${PREFIXWATCH_TOKEN}` } : {},
});

export const tracing = new TracerProvider({
  resource: resourceFromAttributes({ "service.name": "help-desk" }),
  spanProcessors: [labeller, new BatchSpanProcessor({ exporter })],
});
trace.setGlobalTracerProvider(tracing);

/** Runs `work` with labels such as `{ template: "support", task: "ticket-42" }`. */
export function labelled(given, work) {
  return labels.run({ ...labels.getStore(), ...given }, work);
}
