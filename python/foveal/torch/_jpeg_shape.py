"""`torch.ops.torchvision._get_jpeg_image_shape`, which programs for other back ends call."""

import torch

from foveal._jpeg import probe_jpeg
from foveal._torch_private import untraced

_NAME = "_get_jpeg_image_shape"

_library = torch.library.Library("torchvision", "FRAGMENT")


def define_jpeg_image_shape() -> None:
    """Leaves a definition that is there already."""
    if hasattr(torch.ops.torchvision, _NAME):
        return
    _library.define(f"{_NAME}(Tensor data) -> (int, int, int)")
    _library.impl(_NAME, _stored_shape, "CPU")
    torch.library.register_fake(f"torchvision::{_NAME}", _unknown_shape, lib=_library)


@untraced
def _stored_shape(data: torch.Tensor) -> tuple[int, int, int]:
    info = probe_jpeg(data)
    return info.height, info.width, info.channels


def _unknown_shape(data: torch.Tensor) -> tuple[torch.SymInt, ...]:
    return tuple(torch.library.get_ctx().new_dynamic_size() for _ in range(3))
