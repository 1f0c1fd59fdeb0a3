"""Find out which prompt template misses the provider's cache, what that costs, and fix it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefixwatch.client.exporter import flush as flush
    from prefixwatch.client.labels import template as template
    from prefixwatch.client.watching import watch as watch

# Each name is imported at first use, so that `import prefixwatch` costs an app next to nothing.
_HOMES = {
    "flush": "client.exporter",
    "template": "client.labels",
    "watch": "client.watching",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prefixwatch' has no attribute {name!r}")
    value = getattr(importlib.import_module(f"prefixwatch.{_HOMES[name]}"), name)
    globals()[name] = value
    return value
