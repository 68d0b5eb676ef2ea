"""Hooks on Python functions and methods."""

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import Iterator
from types import FunctionType
from typing import Any, ClassVar

from foveal._takeover.hook import Function, Hook, Reason, Undo
from foveal._takeover.settings import settings


class FunctionHook(Hook):
    """Changes what a function does, and not which function it is.

    So it reaches names that were imported earlier and the library's own tables of functions, and
    the function still pickles. Two hooks on one function both serve, the later one first.
    """

    # The function's name within `module`, such as "Image.resize".
    function: ClassVar[str]

    @classmethod
    def attach(cls) -> Undo | Reason:
        found: Any = functools.reduce(getattr, cls.function.split("."), sys.modules[cls.module])
        # Beneath any decorator, which then still runs.
        function = inspect.unwrap(found, stop=lambda inner: is_from(inner, cls.module))
        if not is_from(function, cls.module) or function.__closure__:
            return f"{cls.function} has been replaced"
        original = _copy(function)
        replacement = cls(original).replacement()
        if settings.by_invitation:
            replacement = _if_invited(replacement, original)
        return _redirect(function, original, replacement)


class _Invitation(threading.local):
    is_given = False


_invitation = _Invitation()


@contextlib.contextmanager
def invite_hooks() -> Iterator[None]:
    """For this thread, where the hooks serve only by invitation."""
    before, _invitation.is_given = _invitation.is_given, True
    try:
        yield
    finally:
        _invitation.is_given = before


def _if_invited(replacement: Function, original: Function) -> Function:
    def choose(*arguments: Any, **keywords: Any) -> Any:
        return (replacement if _invitation.is_given else original)(*arguments, **keywords)

    return choose


def is_from(function: object, module: str) -> bool:
    """Whether this is the function of that module's library, and not the program's own.

    A wrapper may have copied the original's `__module__`, but has its own globals.
    """
    if type(function) is not FunctionType:
        return False
    library: str = function.__globals__.get("__name__", "").partition(".")[0]
    return library == module.partition(".")[0]


def _copy(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    copy.__dict__ = dict(vars(function))
    return copy


def _forward(*arguments: Any, _foveal_hook: Function, **keywords: Any) -> Any:
    return _foveal_hook(*arguments, **keywords)


def _forward_method(self: Any, *arguments: Any, _foveal_hook: Function, **keywords: Any) -> Any:
    """A hook gets `self` by position, however it was passed."""
    return _foveal_hook(self, *arguments, **keywords)


def _redirect(function: FunctionType, original: FunctionType, replacement: Function) -> Undo:
    """Each step leaves a function that another thread can call."""
    # For `inspect`, and so for TorchScript.
    descriptions = {"__signature__": inspect.signature(original), "__wrapped__": original}
    vars(function).update(descriptions)
    function.__kwdefaults__ = {**(original.__kwdefaults__ or {}), "_foveal_hook": replacement}
    forward = _forward_method if original.__code__.co_varnames[:1] == ("self",) else _forward
    # torch.compile keeps its notes by code object, so each function gets its own.
    function.__code__ = forward.__code__.replace(co_name=original.__code__.co_name)

    def undo() -> None:
        function.__code__ = original.__code__
        function.__kwdefaults__ = original.__kwdefaults__
        for name in descriptions:
            del vars(function)[name]
        vars(function).update(vars(original))

    return undo
