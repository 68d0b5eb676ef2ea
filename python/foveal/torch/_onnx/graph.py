"""What the translations share. Only an operator's own arguments know their dtype and shape."""

from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
import onnxscript
from onnxscript import ir

from foveal._errors import UnsupportedType

Value: TypeAlias = Any
# An integer argument, which is a value of the graph where it depends on a dynamic shape.
Size: TypeAlias = Any

FLOAT, DOUBLE, INT64 = ir.DataType.FLOAT, ir.DataType.DOUBLE, ir.DataType.INT64
LAST = 2**63 - 1


class Graph:
    """Adds one operator's nodes to the graph that is being exported, as in `graph.Add(a, b)`."""

    def __init__(self, name: str, opset: int) -> None:
        self.name = name
        self.opset = opset
        self._operators = getattr(onnxscript, f"opset{opset}")

    def __getattr__(self, operator: str) -> Any:
        return getattr(self._operators, operator)

    def refuse(self, what: str) -> NoReturn:
        raise UnsupportedType(f"{self.name}: {what} has no ONNX form")

    def constant(self, values: Any, dtype: Any) -> Value:
        return self.Constant(value=ir.tensor(np.asarray(values, dtype.numpy())))

    def sizes(self, *sizes: Size) -> Value:
        """A list of int64."""
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes, INT64)
        parts = [self.sizes(s) if isinstance(s, int) else self.Reshape(s, [1]) for s in sizes]
        return self.Concat(*parts, axis=0)

    def length(self, x: Value, axis: int) -> Value:
        """An axis' size, as a list of one."""
        return self.Gather(self.Shape(x), [axis])

    def count_to(self, size: Size) -> Value:
        return self.Range(0, self.Squeeze(self.sizes(size)), 1)

    def columns(self, x: Value, begin: int, end: int = LAST) -> Value:
        return self.Slice(x, [begin], [end], [-1])

    def channels_first(self, image: Value, layout: str) -> Value:
        """An argument as [N, C, ...], in the floats that it is computed in."""
        return self.Cast(self.reordered(image, image.rank, layout), to=real_dtype(image))

    def reordered(self, image: Value, rank: int, layout: str) -> Value:
        if layout == "channels_first":
            return image
        return self.Transpose(image, perm=[0, rank - 1, *range(1, rank - 1)])

    def laid_out(self, image: Value, rank: int, layout: str) -> Value:
        if layout == "channels_first":
            return image
        return self.Transpose(image, perm=[0, *range(2, rank), 1])

    def stored_like(self, input: Value, result: Value, layout: str) -> Value:
        """The reverse of `channels_first`. Integers are rounded half to even and saturated."""
        if input.dtype.is_integer():
            limits = np.iinfo(input.dtype.numpy())
            bounds = (self.constant(x, real_dtype(input)) for x in (limits.min, limits.max))
            result = self.Clip(self.Round(result), *bounds)
        return self.laid_out(self.Cast(result, to=input.dtype), input.rank, layout)


def real_dtype(x: Value) -> Any:
    is_wide = x.dtype == DOUBLE or (x.dtype.is_integer() and x.dtype.itemsize > 2)
    return DOUBLE if is_wide else FLOAT


def spatial_shape(image: Value, layout: str) -> Sequence[Any]:
    """An int for each size that is static."""
    sizes = list(image.shape)
    return sizes[2:] if layout == "channels_first" else sizes[1:-1]
