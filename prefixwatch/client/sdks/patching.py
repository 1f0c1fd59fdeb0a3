"""Puts the driver around the method in which an SDK sends one request.

The method is replaced on its class, once. A client that is not watched passes straight through.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from prefixwatch.client.driver import Adapter, Hook, drive, drive_async
from prefixwatch.client.guard import Guard

HOOK = "_prefixwatch_hook"

everywhere: Hook | None = None
"""The hook of the clients that have none of their own."""

_starting = Guard("starting to observe a call")


def hook_of(client: Any) -> Hook | None:
    own: Hook | None = client.__dict__.get(HOOK)
    if own and everywhere and everywhere.layers and not own.layers:
        return Hook(own.exporter, everywhere.layers, own.provider)
    return own or everywhere


def replace(owner: type, name: str, wrap: Callable[[Any], Any]) -> None:
    method = getattr(owner, name)
    if getattr(method, "_prefixwatch", None) is None:
        wrapper = wraps(method)(wrap(method))
        wrapper._prefixwatch = True  # type: ignore[attr-defined]
        setattr(owner, name, wrapper)


def intercept(owner: type, name: str, adapt: Callable[..., Adapter | None]) -> None:
    """`adapt` gets the method and its arguments, and gives None for other than model calls."""

    def wrap(method: Any) -> Any:
        def begin(client: Any, args: Any, kwargs: Any) -> tuple[Hook, Adapter] | None:
            if hook := hook_of(client):
                with _starting:
                    if call := adapt(method, client, *args, **kwargs):
                        return hook, call
            return None

        def send(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            watched = begin(client, args, kwargs)
            return drive(*watched) if watched else method(client, *args, **kwargs)

        async def send_async(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            watched = begin(client, args, kwargs)
            return await (drive_async(*watched) if watched else method(client, *args, **kwargs))

        return send_async if inspect.iscoroutinefunction(method) else send

    replace(owner, name, wrap)


def pass_on_to_copies(owner: type) -> None:
    def wrap(method: Any) -> Any:
        def copy(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            copied = method(client, *args, **kwargs)
            if HOOK in vars(client):
                vars(copied)[HOOK] = vars(client)[HOOK]
            return copied

        return copy

    for name in ("copy", "with_options"):
        replace(owner, name, wrap)
