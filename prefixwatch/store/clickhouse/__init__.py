"""The column store for many machines."""
