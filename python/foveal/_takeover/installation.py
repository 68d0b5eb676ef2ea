"""Attaches each hook once its module has been imported, and takes them all out again."""

import contextlib
import importlib
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from foveal._takeover.counts import counter
from foveal._takeover.hook import Hook, Undo, describe
from foveal._takeover.import_hook import AfterImport


class Library(NamedTuple):
    """Hooks whose code is not even loaded until the program imports `module`."""

    module: str
    # Our module whose HOOKS they are.
    hooks: str
    # The libraries that this one builds on. To skip one of those is to skip this.
    bases: tuple[str, ...] = ()

    @property
    def names(self) -> set[str]:
        return {_package(self.module), *self.bases}


class Installation:
    """It takes no lock: its threads hold the locks of the imports that they are in."""

    def __init__(self, libraries: Sequence[Library], skip: frozenset[str]) -> None:
        self._skip = skip
        wanted = [library for library in libraries if not library.names & skip]
        self._waiting: list[Library | type[Hook]] = [*wanted]
        self._undo: deque[Undo] = deque()
        self._is_open = True
        # Our own modules import those libraries too, and must be whole when they are needed.
        packages = {"foveal", *(_package(library.module) for library in wanted)}
        self._watcher = AfterImport(packages, self._attach_what_is_imported)
        self._watcher.act()

    def close(self) -> None:
        self._is_open = False
        self._watcher.cancel()
        with contextlib.suppress(IndexError):
            while True:
                self._undo.pop()()

    def _attach_what_is_imported(self) -> None:
        while self._is_open and (ready := self._take_one()):
            try:
                importlib.import_module(ready.module)  # Another thread may still be importing it.
                if isinstance(ready, Library):
                    self._add(importlib.import_module(ready.hooks).HOOKS)
                else:
                    self._attach(ready)
            except Exception as error:  # Such as in a release that lacks a private name.
                name = _package(ready.module) if isinstance(ready, Library) else ready.name
                counter(name).decline(f"not hooked: {describe(error)}")
        if not self._is_open:
            self.close()

    def _take_one(self) -> Library | type[Hook] | None:
        for waiting in list(self._waiting):
            if sys.modules.get(waiting.module) is not None:
                with contextlib.suppress(ValueError):  # Another thread has taken it.
                    self._waiting.remove(waiting)
                    return waiting
        return None

    def _add(self, hooks: Iterable[type[Hook]]) -> None:
        for hook in hooks:
            counter(hook.name)  # Its row is there even if it never serves.
            if not {hook.name, _package(hook.module)} & self._skip:
                self._watcher.packages = {*self._watcher.packages, _package(hook.module)}
                self._waiting.append(hook)

    def _attach(self, hook: type[Hook]) -> None:
        undo = hook.attach()
        if isinstance(undo, str):
            counter(hook.name).decline(f"not hooked: {undo}")
        else:
            self._undo.append(undo)


def _package(module: str) -> str:
    return module.partition(".")[0]
