"""Replays a template's recent calls through the model of the cache."""
