"""Finds a function of the program's that a hook would bypass."""

import dis
import inspect
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from foveal._takeover.hook import Function, Reason

# A module's namespace, and a name in it.
_Place = tuple[dict[str, Any], str]


class Callees:
    """The functions that an original calls by global names, such as `F.grid_sample`."""

    def __init__(self, original: Function, bases: Collection[str] = ()) -> None:
        """`bases` are the other libraries whose functions it calls."""
        self._original = original
        self._library = _package(inspect.unwrap(original))
        self._trusted = {self._library, *bases, "builtins"}
        self._seen: tuple[Any, Any, Any, Reason | None] = (), (), None, None

    def objection(self) -> Reason | None:
        """If the program has put a function of its own in the place of one."""
        namespaces, names, values, reason = self._seen
        if [*map(dict.get, namespaces, names)] == values:
            return reason
        places = list(self._places(self._original, set()))
        values = [namespace.get(name) for namespace, name in places]
        names = [name for _, name in places]
        replaced = (n for n, value in zip(names, values, strict=True) if not self._is_own(value))
        reason = next((f"the program has replaced {name}" for name in replaced), None)
        self._seen = [namespace for namespace, _ in places], names, values, reason
        return reason

    def _places(self, function: Any, visited: set[tuple[int, str]]) -> Iterator[_Place]:
        function = inspect.unwrap(function)
        for namespace, name in _loads(function.__code__, function.__globals__):
            value = namespace.get(name)
            if (id(namespace), name) in visited or not callable(value) or isinstance(value, type):
                continue
            visited.add((id(namespace), name))
            yield namespace, name
            if _package(value) == self._library and type(inspect.unwrap(value)) is FunctionType:
                yield from self._places(value, visited)

    def _is_own(self, value: Any) -> bool:
        package = _package(value)
        is_standard = type(value) is FunctionType and package in sys.stdlib_module_names
        return is_standard or package in self._trusted


def _package(value: Any) -> str:
    """A wrapper may have copied the original's `__module__`, but has its own globals."""
    value = getattr(value, "__func__", value)
    is_python = type(value) is FunctionType
    module: str = value.__globals__.get("__name__", "") if is_python else type(value).__module__
    return module.partition(".")[0]


def _loads(code: CodeType, scope: dict[str, Any]) -> Iterator[_Place]:
    """The globals that code reads, and the attributes that it reads of modules among them."""
    value = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            namespace = scope
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            namespace = vars(value)
        else:
            if isinstance(step.argval, CodeType):
                yield from _loads(step.argval, scope)
            value = value if step.opname == "EXTENDED_ARG" else None
            continue
        value = namespace.get(step.argval)
        yield namespace, step.argval
