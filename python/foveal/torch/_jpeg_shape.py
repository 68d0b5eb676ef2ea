"""`torch.ops.torchvision._get_jpeg_image_shape`, which programs for other back ends call.

torch aborts on a second definition of an operator, and such a back end may be loaded at any time.
So ours has a namespace of its own, and is handed out only while torchvision's has none.
"""

from typing import Any

import torch

from foveal._jpeg import probe_jpeg
from foveal._torch_private import untraced

_NAME = "_get_jpeg_image_shape"


@untraced
def _stored_shape(data: torch.Tensor) -> tuple[int, int, int]:
    info = probe_jpeg(data)
    return info.height, info.width, info.channels


def _unknown_shape(data: torch.Tensor) -> tuple[torch.SymInt, ...]:
    return tuple(torch.library.get_ctx().new_dynamic_size() for _ in range(3))


def _find_missing(name: str) -> Any:
    """A module's `__getattr__`. If it raises, the namespace's own lookup follows."""
    if name != _NAME:
        raise AttributeError(name)
    namespace = torch.ops.torchvision
    try:
        return type(namespace).__getattr__(namespace, name)
    except AttributeError:
        return getattr(torch.ops._foveal, name)


_library = torch.library.Library("_foveal", "FRAGMENT")
_library.define(f"{_NAME}(Tensor data) -> (int, int, int)")
_library.impl(_NAME, _stored_shape, "CPU")
torch.library.register_fake(f"_foveal::{_NAME}", _unknown_shape, lib=_library)


def define_jpeg_image_shape() -> None:
    vars(torch.ops.torchvision).setdefault("__getattr__", _find_missing)
