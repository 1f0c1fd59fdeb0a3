"""OpenTelemetry spans: their encodings, and the conventions that describe a model call."""
