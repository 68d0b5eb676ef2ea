"""Our kernel in the original's place: it serves a call, or declines it and counts why."""

import functools
import threading
import warnings
from collections import deque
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
Kernel: TypeAlias = Callable[..., Any]

INVALID = "arguments that foveal refuses"
SMALL = "too small to gain"
DTYPE = "dtype"

FULL_FLOATS = (torch.float32, torch.float64)

_COMPOSITE_KEYS = (
    torch.DispatchKey.CompositeExplicitAutograd,
    torch.DispatchKey.CompositeImplicitAutograd,
)


class Override:
    """Our kernel for one operator on one kind of device."""

    name: ClassVar[str]
    # Takes the operator's arguments, unchecked. Returns the original's result, or a Reason.
    serve: Callable[..., Any]

    def __init__(self, original: Kernel) -> None:
        self.original = original

    def with_thresholds(self, kernel: Kernel, decline: Callable[[Reason], None]) -> Kernel:
        """`kernel`, but for the calls that the original would finish sooner.

        These are the calls on which a microsecond shows, so each operator that has them tests for
        them in the one function that the dispatcher calls.
        """
        return kernel

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        """Run a call that `serve` has declined."""
        return self.original(*arguments, **keywords)

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_exactly(ours, theirs)

    def compare_rounded(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        """`compare` for float results, which may round differently from the original's."""
        data = arguments[0]
        single = theirs if data.dtype in FULL_FLOATS else self.original_in(torch.float32, arguments)
        double = (
            theirs if data.dtype is torch.float64 else self.original_in(torch.float64, arguments)
        )
        results = zip(*map(_as_tuple, (ours, theirs, single, double)), strict=False)
        return worst_of(_compare_rounded(data, *parts) for parts in results)

    def original_in(self, dtype: torch.dtype, arguments: tuple[Any, ...]) -> Any:
        return self.original(*(_cast(argument, dtype) for argument in arguments))


class CompositeOverride(Override):
    """For an operator whose original is one kernel for all devices.

    `original` holds the GIL, which would stall the program's other threads during a long call.
    Such a kernel can also be reached by its own key, which costs more but lets the GIL go.
    """

    def __init__(self, original: Kernel) -> None:
        super().__init__(original)
        namespace, name = self.name.split("::")
        op = getattr(getattr(torch.ops, namespace), name).default
        keys = filter(op.has_kernel_for_dispatch_key, _COMPOSITE_KEYS)
        self._without_gil = next((functools.partial(op._op_dk, key) for key in keys), original)

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        with torch._C.DisableTorchFunction():
            return self._without_gil(*arguments, **keywords)


class _Verification(threading.local):
    running = False


_verification = _Verification()

# torch frees a kernel as soon as it is unregistered, even if another thread has entered it and is
# waiting for the GIL. These handles keep ours alive for many installs to come.
_recent_kernels: deque[Any] = deque(maxlen=1024)


def make_kernel(override: Override, *, thresholds: bool = True) -> Kernel:
    """The function that takes the original's place."""
    count = counter(override.name)

    @untraced
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        if settings.verify and _verification.running:
            return override.original(*arguments, **keywords)
        start = perf_counter()
        try:
            result = override.serve(*arguments, **keywords)
        except Error:
            result = INVALID  # The original has its own words for it.
        if type(result) is str:
            count.decline(result)
            return override.fall_back(*arguments, **keywords)
        seconds = perf_counter() - start
        count.serve(seconds)
        if settings.verify:
            _verify(override, result, seconds, arguments, keywords)
        return result

    def decline(reason: Reason) -> None:
        if not (settings.verify and _verification.running):
            count.decline(reason)

    return untraced(override.with_thresholds(kernel, decline) if thresholds else kernel)


def register(overrides: Iterable[type[Override]]) -> Callable[[], None]:
    """Override the operators in the dispatcher, and return what restores them."""
    libraries: dict[str, torch.library.Library] = {}
    operators = []
    on_cuda = approved_operators()
    for override in overrides:
        namespace, name = override.name.split("::")
        if not hasattr(getattr(torch.ops, namespace), name):
            continue  # torchvision can be built without it.
        operators.append(getattr(getattr(torch.ops, namespace), name).default)
        if namespace not in libraries:
            libraries[namespace] = torch.library.Library(namespace, "IMPL")
        for key in ["CPU", "CUDA"] if override.name in on_cuda else ["CPU"]:
            if f"{namespace}/{name}/{key}" in torch.library._impls:
                continue  # The program's own override wins, and ours would break when it ended.
            kernel = make_kernel(override(_original_kernel(override.name, key)))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                libraries[namespace].impl(name, kernel, key)
            _recent_kernels.append(torch.library.get_kernel(override.name, key))

    def restore() -> None:
        for library in libraries.values():
            library._destroy()
        # torch.compile's dispatcher remembers which keys had kernels, and would crash on one of
        # ours that is gone.
        for operator in operators:
            operator._dispatch_cache.clear()

    return restore


def _original_kernel(name: str, key: str) -> Kernel:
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


def _compare_rounded(
    data: Tensor, ours: Tensor | None, theirs: Tensor | None, single: Tensor, double: Tensor
) -> Comparison:
    if ours is None or theirs is None:
        return compare_exactly(ours, theirs)
    return worst_of([compare_metadata(ours, theirs), compare_floats(ours, single, double, data)])


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _cast(argument: Any, dtype: torch.dtype) -> Any:
    is_float = isinstance(argument, Tensor) and argument.is_floating_point()
    return argument.to(dtype) if is_float else argument
