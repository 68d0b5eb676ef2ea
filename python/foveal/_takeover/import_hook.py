"""Runs a function after imports. `foveal run` loads this file alone, so it needs no other."""

import sys
from _thread import get_ident
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """Calls `action` whenever a thread has imported from the packages, and left none half imported.

    It stays in `sys.meta_path` until it is cancelled, because a removal can make an import on
    another thread skip a finder.
    """

    def __init__(self, packages: Collection[str], action: Callable[[], None]) -> None:
        self.packages = packages
        self._action = action
        self._busy_threads: set[int] = set()
        sys.meta_path.insert(0, self)

    def cancel(self) -> None:
        self.packages = ()
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def act(self) -> None:
        """Call `action` now, and not again for what it imports."""
        self._while_busy(self._action)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.packages or get_ident() in self._busy_threads:
            return None
        finders = list(sys.meta_path)
        for finder in finders[finders.index(self) + 1 :] if self in finders else ():
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _WatchedLoader(spec.loader, self._execute)  # type: ignore[assignment]
                return spec
        return None

    def _execute(self, loader: Any, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = loader
        if get_ident() in self._busy_threads:  # Its spec was found earlier.
            loader.exec_module(module)
            return
        self._while_busy(lambda: loader.exec_module(module))
        if self.packages:
            self.act()

    def _while_busy(self, work: Callable[[], None]) -> None:
        thread = get_ident()
        was_idle = thread not in self._busy_threads
        self._busy_threads.add(thread)
        try:
            work()
        finally:
            if was_idle:
                self._busy_threads.discard(thread)


class _WatchedLoader:
    def __init__(self, loader: Any, execute: Callable[[Any, Any], None]) -> None:
        self._loader = loader
        self._execute = execute

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._execute(self._loader, module)
