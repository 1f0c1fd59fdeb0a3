"""Puts the driver around the method in which an SDK sends one request.

The method is replaced on its class, once. A client that is not watched passes straight through.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from prefixwatch.client.callbacks.runs import waiting_run
from prefixwatch.client.driver import Adapter, drive, drive_async
from prefixwatch.client.guard import Guard
from prefixwatch.client.hook import Hook

HOOK = "_prefixwatch_hook"

everywhere: Hook | None = None
"""The hook of the clients that have none of their own."""

_starting, _looking = Guard("starting to observe a call"), Guard("looking for batch results")


def hook_of(client: Any) -> Hook | None:
    own: Hook | None = client.__dict__.get(HOOK)
    if own and everywhere and everywhere.layers and not own.layers:
        return Hook(own.exporter, everywhere.layers, own.provider)
    return own or everywhere or (run.hook if (run := waiting_run()) else None)


def replace(owner: type, name: str, wrap: Callable[[Any], Any]) -> None:
    method = getattr(owner, name)
    if getattr(method, "_prefixwatch", None) is None:
        wrapper = wraps(method)(wrap(method))
        wrapper._prefixwatch = True  # type: ignore[attr-defined]
        setattr(owner, name, wrapper)


def intercept(
    owner: type,
    name: str,
    adapt: Callable[..., Adapter | None],
    look: Callable[..., None] | None = None,
    holder: Callable[[Any], Any] = lambda client: client,
) -> None:
    """`adapt` gets the method and its arguments, and gives None for other than model calls.

    For those, `look` gets the hook, the method's result and its arguments.
    """

    def wrap(method: Any) -> Any:
        def begin(client: Any, args: Any, kwargs: Any) -> tuple[Hook | None, Adapter | None]:
            with _starting:
                hook = hook_of(holder(client))
                return hook, adapt(method, client, *args, **kwargs) if hook else None
            return None, None

        def looked_at(result: Any, hook: Hook | None, args: Any, kwargs: Any) -> Any:
            if hook and look:
                with _looking:
                    look(hook, result, *args, **kwargs)
            return result

        def send(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            hook, call = begin(client, args, kwargs)
            if hook and call:
                return drive(hook, call)
            return looked_at(method(client, *args, **kwargs), hook, (client, *args), kwargs)

        async def send_async(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            hook, call = begin(client, args, kwargs)
            if hook and call:
                return await drive_async(hook, call)
            return looked_at(await method(client, *args, **kwargs), hook, (client, *args), kwargs)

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
