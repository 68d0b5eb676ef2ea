"""The types that all the wrappers share."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

# A NumPy array, a torch tensor or any DLPack array. Code without torch has no type for them all.
Array: TypeAlias = Any
Numbers: TypeAlias = float | Sequence[float] | Array
Layout: TypeAlias = Literal["channels_first", "channels_last"]


def as_pair(size: int | Sequence[int]) -> Sequence[int]:
    """torch repeats a plain int by itself, but not one that `torch.compile` has made symbolic."""
    return (size, size) if isinstance(size, int) else size
