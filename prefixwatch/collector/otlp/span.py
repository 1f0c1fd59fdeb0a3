"""A span, whichever way it was encoded."""

from typing import Any

import msgspec

from prefixwatch.core.usage import Json


class Span(msgspec.Struct, gc=False):
    id: str
    """The trace's id and the span's own."""
    name: str
    start: int
    """In microseconds, like `end`."""
    end: int
    attributes: Json
    resource: Json
    library: str
    """The instrumentation that made it."""
    is_cut: bool = False
    """Some attributes were dropped before it was sent."""

    def first(self, *names: str) -> Any:
        """The value of the first of these attributes that is set."""
        for name in names:
            if value := self.attributes.get(name):
                return value
        return None

    def label(self, *names: str) -> str | None:
        """Like `first`, as text, looking at the resource too."""
        for name in names:
            value = self.attributes.get(name) or self.resource.get(name)
            if value and isinstance(value, str | int):
                return str(value)
        return None
