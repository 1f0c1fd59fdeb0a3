"""What each route asks of a request: a scope, from the route's tag, and a size."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from fastapi.routing import RouteContext, iter_route_contexts
from starlette.routing import BaseRoute

from prefixwatch.collector.batch import MAX_BYTES

MAX_DOCUMENT_BYTES = 8 << 20
"""Of a body that is parsed whole, which takes many times its size."""
_MAX_ANONYMOUS_BYTES = 1 << 20

_STRICTEST_FIRST = ("admin", "read", "ingest", "open")


class Policy(NamedTuple):
    need: str
    max_bytes: int
    is_page: bool = False
    """A person opens it, so a stranger is sent to the sign-in."""


_PAGE = Policy("read", _MAX_ANONYMOUS_BYTES, is_page=True)
_NO_ROUTE = Policy("admin", _MAX_ANONYMOUS_BYTES)


def policies(routes: Sequence[BaseRoute]) -> Callable[[str, str], Policy]:
    """Finds the policy of a method and a path, trying routes in the router's own order."""

    @lru_cache(maxsize=256)
    def policy_of(method: str, path: str) -> Policy:
        if path in ("/", "/dashboard", "/docs") or path.startswith("/dashboard/"):
            return _PAGE
        method = "GET" if method == "HEAD" else method
        for route in iter_route_contexts(routes):
            if method in (route.methods or [method]) and route.path_regex.match(path):
                return _policy(route)
        return _NO_ROUTE

    return policy_of


def _policy(route: RouteContext) -> Policy:
    tags = getattr(route, "tags", ())
    need = next((tag for tag in _STRICTEST_FIRST if tag in tags), "admin")
    if need == "open":
        return Policy(need, _MAX_ANONYMOUS_BYTES)
    return Policy(need, MAX_DOCUMENT_BYTES if getattr(route, "body_field", None) else MAX_BYTES)
