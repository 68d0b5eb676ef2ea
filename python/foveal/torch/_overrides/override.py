"""Puts a kernel of ours in the original's place: it serves a call, or declines it and counts why."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor

from foveal._errors import Error
from foveal.torch._compare import (
    Comparison,
    compare_exactly,
    compare_floats,
    compare_metadata,
    worst_of,
)
from foveal.torch._cuda import approved_operators
from foveal.torch._dynamo import untraced
from foveal.torch._settings import settings
from foveal.torch._stats import counter

# Why a call goes to the original. It is returned, because raising would cost a microsecond.
Reason: TypeAlias = str

INVALID = "arguments that foveal refuses"
SMALL = "too small to gain"
DTYPE = "dtype"

FULL_FLOATS = (torch.float32, torch.float64)


class Override:
    """Our kernel for one operator on one kind of device."""

    name: ClassVar[str]
    # foveal's errors that reach the caller. Any other declines, so the original raises its own.
    raises: ClassVar[tuple[type[Error], ...]] = ()

    def __init__(self, original: Callable[..., Any]) -> None:
        self.original = original

    # Takes the operator's arguments, unchecked. Returns the original's result, or a Reason.
    serve: Callable[..., Any]

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_exactly(ours, theirs)

    def compare_rounded(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        """`compare` for float results, which may round differently from the original's."""
        data = arguments[0]
        single = theirs if data.dtype in FULL_FLOATS else self.original_in(torch.float32, arguments)
        double = theirs if data.dtype is torch.float64 else self.original_in(torch.float64, arguments)
        results = zip(*map(_as_tuple, (ours, theirs, single, double)), strict=True)
        return worst_of(
            worst_of([compare_metadata(mine, original), compare_floats(mine, *references, data)])
            for mine, original, *references in results
            if mine is not None
        )

    def original_in(self, dtype: torch.dtype, arguments: tuple[Any, ...]) -> Any:
        return self.original(*(_cast(argument, dtype) for argument in arguments))


class _Verification(threading.local):
    running = False


_verification = _Verification()


def make_kernel(override: Override) -> Callable[..., Any]:
    """The function that takes the original's place."""
    serve, original, count = override.serve, override.original, counter(override.name)

    @untraced
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        if settings.verify and _verification.running:
            return original(*arguments, **keywords)
        start = perf_counter()
        try:
            result = serve(*arguments, **keywords)
        except Error as error:
            if isinstance(error, override.raises):
                raise
            result = INVALID
        if type(result) is str:
            count.decline(result)
            return original(*arguments, **keywords)
        seconds = perf_counter() - start
        count.serve(seconds)
        if settings.verify:
            _verify(override, result, seconds, arguments, keywords)
        return result

    return kernel


def register(overrides: Iterable[type[Override]]) -> Callable[[], None]:
    """Override the operators in the dispatcher, and return what restores them."""
    libraries: dict[str, torch.library.Library] = {}
    on_cuda = approved_operators()
    for override in overrides:
        namespace, name = override.name.split("::")
        if not hasattr(getattr(torch.ops, namespace), name):
            continue  # torchvision can be built without it.
        if namespace not in libraries:
            libraries[namespace] = torch.library.Library(namespace, "IMPL")
        for key in ["CPU", "CUDA"] if override.name in on_cuda else ["CPU"]:
            if f"{namespace}/{name}/{key}" in torch.library._impls:
                continue  # The program's own override wins, and ours would break when it ended.
            kernel = make_kernel(override(_original_kernel(override.name, key)))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                libraries[namespace].impl(name, kernel, key)

    def restore() -> None:
        for library in libraries.values():
            library._destroy()

    return restore


def _original_kernel(name: str, key: str) -> Callable[..., Any]:
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    return functools.partial(torch.library.get_kernel(name, key).call_boxed, keys)


def _verify(
    override: Override,
    ours: Any,
    seconds: float,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> None:
    _verification.running = True  # What the original calls in turn must be the originals too.
    try:
        with torch._C.DisableTorchFunction(), torch.no_grad():
            start = perf_counter()
            theirs = override.original(*arguments, **keywords)
            their_seconds = perf_counter() - start
            comparison = override.compare(ours, theirs, arguments)
    finally:
        _verification.running = False
    counter(override.name).record(comparison, seconds, their_seconds)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _cast(argument: Any, dtype: torch.dtype) -> Any:
    is_float = isinstance(argument, Tensor) and argument.is_floating_point()
    return argument.to(dtype) if is_float else argument
