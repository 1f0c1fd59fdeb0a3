"""Labels that apply to every call made inside a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

current_template: ContextVar[str | None] = ContextVar("prefixwatch_template", default=None)


@contextmanager
def template(name: str) -> Iterator[None]:
    token = current_template.set(name)
    try:
        yield
    finally:
        current_template.reset(token)
