"""The operators for which the device has kernels of its own."""

import importlib
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch

from foveal._takeover import counter
from foveal._takeover.import_hook import AfterImport
from foveal.torch._device import copies, recurrent
from foveal.torch._device.batched_nms import serve_batched_nms
from foveal.torch._device.host import device_kernel
from foveal.torch._device.routes import operators_with_kernel
from foveal.torch._hooks import HOOKS

_KEY = "PrivateUse1"

# torch's and torchvision's operators, and the names of the kernels that serve them.
_KERNEL_NAMES = {
    "aten::grid_sampler_2d": "grid_sample",
    "aten::grid_sampler_2d_backward": "grid_sample_backward",
    "aten::grid_sampler_3d": "grid_sample",
    "aten::grid_sampler_3d_backward": "grid_sample_backward",
    "torchvision::nms": "nms",
    "torchvision::roi_align": "roi_align",
    "torchvision::_roi_align_backward": "roi_align_backward",
    "torchvision::roi_pool": "roi_pool",
    "torchvision::_roi_pool_backward": "roi_pool_backward",
}

# A registration lasts as long as its library.
_libraries = {
    namespace: torch.library.Library(namespace, "IMPL")
    for namespace in ("_", "aten", "foveal", "torchvision")
}


def register() -> None:
    _libraries["_"].fallback(torch.library.fallthrough_kernel, f"Autocast{_KEY}")
    _implement("aten::copy_", copies.copy_)
    _implement("aten::_lazy_clone", torch.clone)
    _implement("aten::record_stream", lambda tensor, stream: None)
    for key in (_KEY, f"Autograd{_KEY}"):
        _implement("aten::_thnn_fused_lstm_cell", recurrent.lstm_cell, key)
        _implement("aten::_thnn_fused_gru_cell", recurrent.gru_cell, key)
    for name in operators_with_kernel("CPU"):
        if name.startswith("foveal::"):
            _implement(name, device_kernel(name, _counted(name)))
    _serve("torch")
    _torchvision_watcher.packages = {"torchvision"}
    _torchvision_watcher.act()


def _register_torchvision() -> None:
    if sys.modules.get("torchvision") is not None:
        _torchvision_watcher.packages = ()
        importlib.import_module("torchvision")  # Another thread may still be importing it.
        _serve("torchvision")
        serve_batched_nms()


_torchvision_watcher = AfterImport((), _register_torchvision)


def _serve(module: str) -> None:
    """With the kernels of `install()`, which hand what they cannot do to the CPU's."""
    for hook in HOOKS:
        if hook.module == module and hook.name in _KERNEL_NAMES:
            kernel = hook(_operator(hook.name)).entry()  # On the device no call is too small.
            _implement(hook.name, device_kernel(f"foveal::{_KERNEL_NAMES[hook.name]}", kernel))


def _counted(name: str) -> Callable[..., Any]:
    operator = _operator(name)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        start = perf_counter()
        result = operator(*arguments, **keywords)
        counter(name).serve(perf_counter() - start)
        return result

    return kernel


def _operator(name: str) -> Any:
    namespace, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")


def _implement(name: str, kernel: Callable[..., Any], key: str = _KEY) -> None:
    namespace, _, rest = name.partition("::")
    _libraries[namespace].impl(rest, kernel, key)
