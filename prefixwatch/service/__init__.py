"""Wiring only: settings, the HTTP API and the scheduled jobs."""
