"""Hooks one client, or every client of the process."""

import importlib
import sys
from collections.abc import Sequence
from functools import cache, partial
from types import ModuleType
from typing import TypeVar

from prefixwatch.client.call import Layer
from prefixwatch.client.export.exporter import exporter_for
from prefixwatch.client.guard import warn_once
from prefixwatch.client.hook import Hook
from prefixwatch.client.imports import when_imported
from prefixwatch.client.sdks import SDKS, Sdk, patching
from prefixwatch.client.settings import read_settings

Client = TypeVar("Client")


def watch(client: Client, *, provider: str | None = None) -> Client:
    """Report the usage of each call that this client, or a later copy of it, makes.

    Returns the same client. `provider` names what is behind a custom base URL.
    """
    return attach(client, provider=provider)


def watch_all() -> None:
    """Watch every client of the supported SDKs, those that exist and those yet to be made."""
    attach_all()


def attach(client: Client, layers: Sequence[Layer] = (), *, provider: str | None = None) -> Client:
    """Watch a client, with layers (outermost first) in place of any that it had."""
    for sdk in SDKS:
        if sdk.module not in sys.modules:
            continue
        holder = _adapter(sdk).holder(client)
        if holder is not None:
            if hook := _hook(vars(holder).get(patching.HOOK), layers, provider):
                _install(sdk)
                vars(holder)[patching.HOOK] = hook
            return client
    raise TypeError(
        f"cannot watch a {type(client).__name__}: give a client of anthropic, openai, google-genai "
        "or boto3's bedrock-runtime. For a framework's model, call prefixwatch.watch_all()."
    )


def attach_all(layers: Sequence[Layer] = (), *, provider: str | None = None) -> None:
    """Watch every client. The layers apply to those that have none of their own."""
    is_first = patching.everywhere is None
    patching.everywhere = _hook(patching.everywhere, layers, provider)
    if is_first and patching.everywhere:
        _install_all()
        when_imported("litellm", _add_litellm_callback)


def hook_for_callback() -> Hook | None:
    """The hook for the calls that a framework's callback announces."""
    _install_all()
    return _hook(None, (), None)


@cache
def _install_all() -> None:
    """Make each SDK ready to be watched, once the app imports it."""
    for sdk in SDKS:
        when_imported(sdk.module, partial(_install, sdk))


def _add_litellm_callback() -> None:
    # LiteLLM speaks to most providers without their SDKs.
    from prefixwatch.client.callbacks.litellm import register

    register()


def _hook(earlier: Hook | None, layers: Sequence[Layer], provider: str | None) -> Hook | None:
    settings = read_settings()
    if settings.disabled:
        return None
    if earlier:
        layers, provider = layers or earlier.layers, provider or earlier.provider
    return Hook(exporter_for(settings), tuple(layers), provider)


def _adapter(sdk: Sdk) -> ModuleType:
    return importlib.import_module(f"prefixwatch.client.sdks.{sdk.adapter}")


def _install(sdk: Sdk) -> None:
    try:
        _adapter(sdk).install()
    except AttributeError:
        warn_once(f"this version of {sdk.distribution} cannot be watched; see docs/client.md")
