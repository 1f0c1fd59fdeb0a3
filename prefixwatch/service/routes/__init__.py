"""The HTTP API. Each module here defines a `router`."""
