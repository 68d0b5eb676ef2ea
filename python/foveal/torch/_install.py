"""Puts foveal under torch and torchvision, and takes it out again."""

import contextlib
import dataclasses
import importlib
import os
import sys
import threading
from collections.abc import Iterator

import torch

from foveal._errors import DeviceError
from foveal._run import NO_THRESHOLDS_VARIABLE, VERIFY_VARIABLE
from foveal._run.import_hook import AfterImport
from foveal.torch._overrides import TORCH_OVERRIDES, TORCHVISION_OVERRIDES
from foveal.torch._overrides.batched_nms import replace_batched_nms
from foveal.torch._overrides.override import register
from foveal.torch._settings import Settings, settings
from foveal.torch._stats import counter

_IMAGE_FOLDER = "torchvision.datasets.ImageFolder"

_lock = threading.RLock()
# While foveal is installed, this holds the steps that undo it.
_undo: contextlib.ExitStack | None = None


def install(verify: bool = False, *, thresholds: bool = True) -> None:
    """Serve torch's and torchvision's own operators with foveal's kernels, in this process.

    torchvision is taken over now if it has been imported, and otherwise when it is. With `verify`
    the original also runs on each served call, and `stats()` holds how the two compared. Without
    `thresholds` even the calls that the original would finish sooner are served.

    Another call changes nothing, except that it can turn `verify` on and `thresholds` off.
    """
    global _undo
    with _lock:
        if _undo is None:
            _undo = _take_over()
        settings.verify |= bool(verify or os.environ.get(VERIFY_VARIABLE))
        settings.thresholds &= bool(thresholds and not os.environ.get(NO_THRESHOLDS_VARIABLE))


def uninstall() -> None:
    """Restore everything that `install()` changed. `stats()` keeps its counts."""
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
        _undo = None
        _restore(Settings())


@contextlib.contextmanager
def enabled(verify: bool = False, *, thresholds: bool = True) -> Iterator[None]:
    """Install foveal for a block, for every thread, and then go back to the state before it."""
    was_installed, before = _undo is not None, dataclasses.replace(settings)
    install(verify, thresholds=thresholds)
    try:
        yield
    finally:
        if was_installed:
            _restore(before)
        else:
            uninstall()


def _restore(saved: Settings) -> None:
    settings.verify, settings.thresholds = saved.verify, saved.thresholds


def _take_over() -> contextlib.ExitStack:
    if not hasattr(torch.library, "get_kernel"):
        raise DeviceError(f"install: torch must be 2.10 or newer, got {torch.__version__}")
    for override in TORCHVISION_OVERRIDES:
        counter(override.name)
    with contextlib.ExitStack() as undo:
        undo.callback(register(TORCH_OVERRIDES))
        if sys.modules.get("torchvision") is not None:
            _take_over_torchvision(undo)
        else:
            # Importing it takes seconds, which a program that never uses it should not pay. Our
            # ImageFolder imports it too, and must be whole by the time it is needed below.
            modules = {"torchvision", "foveal.torch._image_folder"}
            undo.callback(AfterImport(modules, _on_torchvision_import).cancel)
        return undo.pop_all()


def _on_torchvision_import() -> None:
    with _lock:
        if _undo is not None:
            _take_over_torchvision(_undo)


def _take_over_torchvision(undo: contextlib.ExitStack) -> None:
    importlib.import_module("torchvision")  # Another thread may still be importing it.
    from foveal.torch._image_folder import accelerate_torchvision

    undo.callback(register(TORCHVISION_OVERRIDES))
    undo.callback(replace_batched_nms())
    undo.callback(accelerate_torchvision(counter(_IMAGE_FOLDER)))
