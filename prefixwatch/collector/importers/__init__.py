"""The kinds of file that can be imported. To add one, define `IMPORTER` and list it here."""

from prefixwatch.collector.importers import claude_code, native

IMPORTERS = (claude_code.IMPORTER, native.IMPORTER)
"""Tried in order."""
