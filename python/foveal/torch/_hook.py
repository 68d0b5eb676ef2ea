"""What the hooks on torch, and on the libraries that build on it, have in common."""

import contextlib
import functools
import inspect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from foveal import _core
from foveal._takeover import (
    Comparison,
    Decline,
    Example,
    Function,
    FunctionHook,
    Hook,
    Reason,
    worst_of,
)
from foveal._takeover.callees import Callees
from foveal._torch_private import has_function_mode, is_observed, untraced, without_torch_function
from foveal.torch._compare import compare_closely, compare_exactly, compare_floats, compare_metadata

DTYPE = "a dtype that foveal does not serve"
DEFAULT_DTYPE = "a default dtype other than float32"
NON_FINITE = "non-finite values"
NOT_PLAIN = "not plain CPU tensors"

# The orders in which a BLAS may add the terms of a grid.
SUMMATIONS = ("in_order", "fused", "paired")

FULL_FLOATS = (torch.float32, torch.float64)

# Beyond this, a sum could overflow in one order and not in another.
LARGEST_SAMPLE = 1e30

# From here on malloc maps fresh pages each time, and our huge pages gain on any kernel.
FRESH_BYTES = 32 * 2**20


class TensorHook(Hook):
    """A hook whose results are tensors."""

    def entry(self) -> Function:
        return untraced(super().entry())

    def self_check(self) -> Reason:
        _settle_malloc()
        return super().self_check()

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        with without_torch_function(), torch.no_grad(), serial_after_fork():
            yield

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_exactly(ours, theirs)

    def compare_rounded(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        """`compare` for float results, which may round differently from the original's."""
        data = arguments[0]
        single = theirs if data.dtype in FULL_FLOATS else self.original_in(torch.float32, arguments)

        @functools.cache
        def doubles() -> tuple[Any, ...]:
            is_double = data.dtype is torch.float64
            return _as_tuple(theirs if is_double else self.original_in(torch.float64, arguments))

        def compare_part(place: int, ours: Any, theirs: Any, single: Tensor) -> Comparison:
            if ours is None or theirs is None:
                return compare_exactly(ours, theirs)
            terms = self.terms(place, arguments)
            values = compare_closely(ours, single, terms) or compare_floats(
                ours, single, doubles()[place], terms
            )
            return worst_of([compare_metadata(ours, theirs), values])

        parts = map(_as_tuple, (ours, theirs, single))
        return worst_of(map(compare_part, itertools.count(), *parts))

    def terms(self, place: int, arguments: tuple[Any, ...]) -> Any:
        """Values of the size of those that are summed for one of the results, and may cancel."""
        return arguments[0]

    def original_in(self, dtype: torch.dtype, arguments: tuple[Any, ...]) -> Any:
        return self.original(*(_cast(argument, dtype) for argument in arguments))


class TensorFunctionHook(TensorHook, FunctionHook):
    """On a Python function, which stands above autograd, tracers and tensor subclasses.

    Whatever records or transforms torch's calls gets the original. `serve` looks at the tensors.
    """

    # Whether the original has a product or a convolution, which autocast would narrow.
    multiplies_matrices: ClassVar[bool] = False
    uses_default_dtype: ClassVar[bool] = False

    def __init__(self, original: Function) -> None:
        super().__init__(original)
        self._callees = Callees(original, bases=["torch"])

    def obstacle(self) -> Reason | None:
        if self.multiplies_matrices and torch.is_autocast_enabled("cpu"):
            return "autocast"
        if self.uses_default_dtype and torch.get_default_dtype() is not torch.float32:
            return DEFAULT_DTYPE
        return self._callees.objection()

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        """All by position, which is how `compare` gets them."""
        bound = inspect.signature(self.original).bind(*arguments, **keywords)
        bound.apply_defaults()
        return Example(bound.args, bound.kwargs)

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def unless_observed(*arguments: Any, **keywords: Any) -> Any:
            if is_observed() or has_function_mode():
                return original(*arguments, **keywords)
            return entry(*arguments, **keywords)

        return unless_observed


def are_plain(*tensors: Any) -> bool:
    return all(type(x) is Tensor and x.is_cpu and x.layout is torch.strided for x in tensors)


def noise(*shape: int, low: float = 0, high: float = 1, dtype: Any = torch.float32) -> Tensor:
    """For a self-check, which must leave the program's random state alone."""
    return torch.from_numpy(np.random.default_rng(shape).uniform(low, high, shape)).to(dtype)


def suggests_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """torch's rule: the strides grow from the channels over the last axis to the first."""
    if not 0 < strides[1] <= strides[-1]:
        return False
    least = 0
    for axis in (1, *range(len(shape) - 1, 1, -1), 0):
        if strides[axis] < least or (axis == 0 and least == strides[1]):
            return False
        least = strides[axis] * shape[axis]
    return True


@contextlib.contextmanager
def serial_after_fork() -> Iterator[None]:
    """For our own calls of torch, which may be parallel where the program's call was not."""
    threads = 1 if _core.may_start_torch_threads() else torch.get_num_threads()
    if threads > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


@functools.cache
def _settle_malloc() -> None:
    """glibc keeps as much free heap as twice the largest block that was freed, up to a limit.

    A loader's batch is often just beyond that, so each one is given back and faulted in again,
    which costs up to a third of a served loader's time. Freeing one untouched block prevents it.
    """
    np.empty(FRESH_BYTES - 2**16, np.uint8)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _cast(argument: Any, dtype: torch.dtype) -> Any:
    is_float = isinstance(argument, Tensor) and argument.is_floating_point()
    return argument.to(dtype) if is_float else argument
