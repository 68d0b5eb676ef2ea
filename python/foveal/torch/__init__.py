"""foveal under PyTorch.

Importing it defines `torch.ops.foveal.*`, and moves foveal's work on torch tensors to torch's own
threads. `install()` then serves torch's and torchvision's operators with foveal's kernels.
"""

import importlib
from typing import TYPE_CHECKING, Any

from foveal import _core
from foveal._install import uninstall
from foveal._takeover.counts import MismatchWarning, reset_stats, stats
from foveal._takeover.ledger import OperatorStats
from foveal.torch import _ops as _ops
from foveal.torch._install import enabled, install
from foveal.torch._jpeg_shape import define_jpeg_image_shape as _define_jpeg_image_shape

if TYPE_CHECKING:
    from foveal.torch._device import register_device
    from foveal.torch._image_folder import ImageFolder

__all__ = [
    "ImageFolder",
    "MismatchWarning",
    "OperatorStats",
    "enabled",
    "install",
    "register_device",
    "reset_stats",
    "stats",
    "uninstall",
]

# These import torchvision or a compiler's driver, so they are loaded when first asked for.
_LAZY_MODULES = {"ImageFolder": "_image_folder", "register_device": "_device"}

_core.use_torch_threads()
_define_jpeg_image_shape()


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
