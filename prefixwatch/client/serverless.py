"""Flushes after each call of a handler, for platforms that freeze the process between calls."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, overload

from prefixwatch.client.export import exits
from prefixwatch.client.export.exporter import flush
from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import Function

_MARGIN = 0.2
"""Seconds that are left to Lambda for returning the handler's result."""


@overload
def serverless(handler: Function, /) -> Function: ...
@overload
def serverless(*, timeout: float = ...) -> Callable[[Function], Function]: ...
def serverless(handler: Any = None, /, *, timeout: float = exits.DEADLINE) -> Any:
    """Send the records before the handler returns, waiting at most `timeout` seconds."""
    if handler is None:
        return partial(serverless, timeout=timeout)
    exits.has_flushing_handler = True

    def finish(arguments: tuple[Any, ...]) -> None:
        with Guard("flushing after a handler"):
            left = getattr(arguments and arguments[-1], "get_remaining_time_in_millis", None)
            flush(min(timeout, left() / 1000 - _MARGIN) if left else timeout, patient=False)

    def plain(*args: Any, **kwargs: Any) -> Any:
        try:
            return handler(*args, **kwargs)
        finally:
            finish(args)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        try:
            return await handler(*args, **kwargs)
        finally:
            await asyncio.to_thread(finish, args)

    return wraps(handler)(coroutine if inspect.iscoroutinefunction(handler) else plain)
