"""The kinds of file that can be imported. To add one, define `IMPORTER` and list its module."""

from importlib import import_module

from prefixwatch.collector.importers.importer import Importer

# Tried in order, so those that are told by the least come last.
_MODULES = (
    "usage_sheets",
    "own_exports",
    "gemini_cli",
    "codex",
    "claude_code",
    "spans",
    "bedrock",
    "litellm",
    "batch_results",
    "usage_pages",
    "native",
)

IMPORTERS: tuple[Importer, ...] = tuple(
    import_module(f"{__name__}.{name}").IMPORTER for name in _MODULES
)
