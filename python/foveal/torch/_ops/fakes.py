"""What the fake kernels share. They run while torch traces, on sizes that may be symbols."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import SymInt, Tensor

from foveal._spec import Spec


def spec_of(tensor: Tensor) -> Spec:
    """What is known of a traced tensor, so that a shape function can check the call."""
    return Spec([size if isinstance(size, int) else None for size in tensor.shape], tensor.dtype)


def with_stand_ins(sizes: Sequence[Any]) -> list[int]:
    """Shape functions take no symbolic sizes, and accept 1 in their place."""
    return [size if isinstance(size, int) else 1 for size in sizes]


def empty_image(
    like: Tensor, count: Any, size: Sequence[Any], layout: str, output_layout: str | None
) -> Tensor:
    """A result with the channels of `like`."""
    channels = like.shape[1 if layout == "channels_first" else -1]
    if (output_layout or layout) == "channels_first":
        return like.new_empty((count, channels, *size))
    return like.new_empty((count, *size, channels))


def checked(infer: Callable[..., Spec], fake: Callable[..., Any]) -> Callable[..., Any]:
    """`fake`, after the shape function has raised what a real call would, as far as it can tell."""

    def checked_fake(*arguments: Any) -> Any:
        sizes = [size for value in arguments if isinstance(value, list) for size in value]
        if not any(isinstance(size, SymInt) for size in sizes):
            infer(*(spec_of(value) if isinstance(value, Tensor) else value for value in arguments))
        return fake(*arguments)

    return checked_fake
