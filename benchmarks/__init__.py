"""Timings, too slow and too noisy for the tests. Each module with a `main` is one benchmark."""
