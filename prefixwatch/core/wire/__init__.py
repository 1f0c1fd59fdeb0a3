"""The wire formats. To add one, write a module that defines `FORMAT` and list it here."""

from functools import lru_cache

from prefixwatch.core.usage import Json
from prefixwatch.core.wire import anthropic, chat, converse, gemini, invoke, responses
from prefixwatch.core.wire.format import WireFormat

__all__ = ["FORMATS", "WireFormat", "format_named", "format_of"]

FORMATS: tuple[WireFormat, ...] = tuple(
    module.FORMAT for module in (anthropic, chat, responses, gemini, converse, invoke)
)


def format_named(name: str) -> WireFormat:
    for wire in FORMATS:
        if name.lower() in (wire.name, *wire.aliases):
            return wire
    raise ValueError(f"`api` must be one of {', '.join(wire.name for wire in FORMATS)}")


def format_of(path: str, request: Json) -> WireFormat | None:
    """The format spoken at a URL's path."""
    wire = _format_at(path)
    # InvokeModel carries each model's own format.
    return invoke.inner_format(request) if wire is invoke.FORMAT else wire


@lru_cache(maxsize=1024)
def _format_at(path: str) -> WireFormat | None:
    return next((wire for wire in FORMATS if wire.path.search(path.rstrip("/"))), None)
