"""The types that all the wrappers share."""

from typing import Any, Literal, TypeAlias

# A NumPy array, a torch tensor or any DLPack array. Code without torch has no type for them all.
Array: TypeAlias = Any
Layout: TypeAlias = Literal["channels_first", "channels_last"]
