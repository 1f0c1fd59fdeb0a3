"""Carries records from the app to the service: exporter, then spool, then sender."""
