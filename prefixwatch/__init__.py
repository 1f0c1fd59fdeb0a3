"""Find out which prompt template misses the provider's cache, what that costs, and fix it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefixwatch.client.callbacks.langchain import LangChainCallback as LangChainCallback
    from prefixwatch.client.callbacks.litellm import litellm_callback as litellm_callback
    from prefixwatch.client.callbacks.litellm_fixes import LiteLLMOptimizer as LiteLLMOptimizer
    from prefixwatch.client.callbacks.litellm_fixes import litellm_optimizer as litellm_optimizer
    from prefixwatch.client.export.exporter import delivery as delivery
    from prefixwatch.client.export.exporter import flush as flush
    from prefixwatch.client.labels import conversation as conversation
    from prefixwatch.client.labels import tags as tags
    from prefixwatch.client.labels import template as template
    from prefixwatch.client.labels import tenant as tenant
    from prefixwatch.client.optimizing import dynamic as dynamic
    from prefixwatch.client.optimizing import optimize as optimize
    from prefixwatch.client.optimizing import optimize_all as optimize_all
    from prefixwatch.client.optimizing import preview as preview
    from prefixwatch.client.optimizing import today as today
    from prefixwatch.client.responses import ResponseCache as ResponseCache
    from prefixwatch.client.serverless import serverless as serverless
    from prefixwatch.client.tasks import current_task as current_task
    from prefixwatch.client.tasks import report_task as report_task
    from prefixwatch.client.tasks import task as task
    from prefixwatch.client.watching import watch as watch
    from prefixwatch.client.watching import watch_all as watch_all

# Each name is imported at first use, so that `import prefixwatch` costs an app next to nothing.
_HOMES = {
    "ResponseCache": "client.responses",
    "conversation": "client.labels",
    "current_task": "client.tasks",
    "delivery": "client.export.exporter",
    "dynamic": "client.optimizing",
    "flush": "client.export.exporter",
    "optimize": "client.optimizing",
    "optimize_all": "client.optimizing",
    "preview": "client.optimizing",
    "report_task": "client.tasks",
    "serverless": "client.serverless",
    "tags": "client.labels",
    "task": "client.tasks",
    "template": "client.labels",
    "tenant": "client.labels",
    "today": "client.optimizing",
    "watch": "client.watching",
    "watch_all": "client.watching",
}

__all__ = list(_HOMES)

# These import their frameworks, so `import *` leaves them out.
_HOMES |= {
    "LangChainCallback": "client.callbacks.langchain",
    "LiteLLMOptimizer": "client.callbacks.litellm_fixes",
    "litellm_callback": "client.callbacks.litellm",
    "litellm_optimizer": "client.callbacks.litellm_fixes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prefixwatch' has no attribute {name!r}")
    value = getattr(importlib.import_module(f"prefixwatch.{_HOMES[name]}"), name)
    globals()[name] = value
    return value
