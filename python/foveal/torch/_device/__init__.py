"""The "foveal" device: torch's PrivateUse1 back end, over host memory."""

import ctypes
import threading

import torch

from foveal._errors import DeviceError
from foveal.torch._device import module
from foveal.torch._device.build import built_library

_FREE_SLOT = "privateuseone"

_lock = threading.Lock()


def register_device() -> torch.device:
    """Make the device "foveal", and return it. Another call changes nothing.

    Its memory is the host's. Copies, grid sampling, NMS and the RoI operators run foveal's kernels
    there, and all else torch's CPU kernels; `torch.foveal.fallbacks()` lists those.

    The first call with each version of torch compiles a small library. Registration cannot be
    undone, and makes the device `torch.accelerator` for the whole process.
    """
    with _lock:
        if getattr(torch, module.NAME, None) is not module:
            _register()
    return torch.device(module.NAME, 0)


def _register() -> None:
    holder = torch._C._get_privateuse1_backend_name()
    if holder != _FREE_SLOT or hasattr(torch, _FREE_SLOT):
        raise DeviceError(
            f"register_device: another back end, {holder!r}, holds torch's one PrivateUse1 slot"
        )
    backend = _Backend()
    backend.call("foveal_claim_slot")
    torch.utils.rename_privateuse1_backend(module.NAME)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)

    # These need the operators that the library has just defined.
    from foveal.torch._device import kernels, routes

    for name in routes.SHARED_WITH_CPU:
        backend.call("foveal_share_cpu_kernel", name.encode())
    kernels.register()
    for name in routes.forced_to_cpu():
        backend.call("foveal_fall_back_to_cpu", name.encode())

    # autograd's thread for the device would compete with the CPU kernels' own, and does not even
    # exist if a backward pass came before this call.
    torch.autograd.set_multithreading_enabled(False)
    torch._register_device_module(module.NAME, module)


class _Backend:
    def __init__(self) -> None:
        path = built_library()
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise DeviceError(
                f"register_device: cannot load the device ({error}); delete {path} to rebuild it"
            ) from error

    def call(self, name: str, *arguments: bytes) -> None:
        function = getattr(self._library, name)
        function.restype = ctypes.c_char_p
        if failure := function(*arguments):
            raise DeviceError(f"register_device: {failure.decode()}")
