"""Runs a function once a module has been imported. It needs only the standard library."""

import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """Calls `action` once, when one of the modules has been imported and none is half imported."""

    def __init__(self, names: Collection[str], action: Callable[[], None]) -> None:
        self._names = names
        self._action = action
        self._importing = 0
        sys.meta_path.insert(0, self)

    def cancel(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _WatchedLoader(spec.loader, self._execute)  # type: ignore[assignment]
                return spec
        return None

    def _execute(self, loader: Any, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = loader
        self._importing += 1
        try:
            loader.exec_module(module)
        finally:
            self._importing -= 1
        if self._importing == 0 and self in sys.meta_path:
            self.cancel()
            self._action()


class _WatchedLoader:
    def __init__(self, loader: Any, execute: Callable[[Any, Any], None]) -> None:
        self._loader = loader
        self._execute = execute

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._execute(self._loader, module)
