"""`foveal.install()` and `foveal.enabled()`, for a program that needs torch to be taken over."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

import torch

from foveal import _install
from foveal._errors import DeviceError


def install(verify: bool = False, *, thresholds: bool = True, skip: Iterable[str] = ()) -> None:
    """`foveal.install()`. It raises if torch is too old, where that would leave torch alone."""
    require_recent_torch()
    _install.install(verify, thresholds=thresholds, skip=skip)


def enabled(
    verify: bool = False, *, thresholds: bool = True, skip: Iterable[str] = ()
) -> AbstractContextManager[None]:
    """`foveal.enabled()`. It raises if torch is too old, where that would leave torch alone."""
    require_recent_torch()
    return _install.enabled(verify, thresholds=thresholds, skip=skip)


def require_recent_torch() -> None:
    if not hasattr(torch.library, "get_kernel"):
        raise DeviceError(f"install: torch must be 2.10 or newer, got {torch.__version__}")
