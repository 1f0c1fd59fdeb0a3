"""Runs code when a module has been imported, so that an SDK is never loaded for our sake."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from prefixwatch.client.guard import Guard

_waiting: dict[str, list[Callable[[], None]]] = {}
_finding: set[str] = set()


def when_imported(name: str, then: Callable[[], None]) -> None:
    # A module that is still waited for may be only half imported.
    if name in sys.modules and name not in _waiting:
        with Guard(f"hooking {name}"):
            then()
        return
    _waiting.setdefault(name, []).append(then)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting or name in _finding:
            return None
        _finding.add(name)
        try:
            spec = find_spec(name)
        finally:
            _finding.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for then in _waiting.pop(module.__name__, ()):
            with Guard(f"hooking {module.__name__}"):
                then()
