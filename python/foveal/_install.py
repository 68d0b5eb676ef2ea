"""Puts foveal under the libraries that a program uses, and takes it out again."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Iterable, Iterator

from foveal._errors import UnsupportedType
from foveal._takeover.function_hook import invite_hooks
from foveal._takeover.installation import Installation, Library
from foveal._takeover.settings import (
    NO_THRESHOLDS_VARIABLE,
    SKIP_VARIABLE,
    VERIFY_VARIABLE,
    Settings,
    settings,
    split_names,
)

_LOADING_LIBRARIES = (
    Library("PIL.Image", "foveal._pillow.hooks"),
    Library("torchvision.transforms", "foveal.torch._transforms", bases=("torch",)),
)
LIBRARIES = (*_LOADING_LIBRARIES, Library("torch", "foveal.torch._hooks"))

_lock = threading.RLock()
_installation: Installation | None = None


def install(verify: bool = False, *, thresholds: bool = True, skip: Iterable[str] = ()) -> None:
    """Serve the calls that this process makes to Pillow, torch and torchvision with foveal.

    Each library is taken over now if it has been imported, and otherwise when it is. With `verify`
    the original also runs on each served call, and `stats()` holds how the two compared. Without
    `thresholds` even the calls that the original would finish sooner are served. `skip` names rows
    of `stats()`, or libraries such as "PIL" and "torch", to leave alone.

    Another call can only turn `verify` on, turn `thresholds` off, and skip more.
    """
    skipped = _names(skip) | split_names(os.environ.get(SKIP_VARIABLE, ""))
    verify = verify or bool(os.environ.get(VERIFY_VARIABLE))
    thresholds = thresholds and not os.environ.get(NO_THRESHOLDS_VARIABLE)
    with _lock:
        _change(
            Settings(
                bool(settings.verify or verify),
                bool(settings.thresholds and thresholds),
                settings.skip | skipped,
            )
        )


def uninstall() -> None:
    """Restore everything that `install()` changed. `stats()` keeps its counts."""
    with _lock:
        _change(None)


@contextlib.contextmanager
def enabled(
    verify: bool = False, *, thresholds: bool = True, skip: Iterable[str] = ()
) -> Iterator[None]:
    """Install foveal for a block, for every thread, and then go back to the state before it."""
    before = dataclasses.replace(settings) if _installation else None
    install(verify, thresholds=thresholds, skip=skip)
    try:
        yield
    finally:
        with _lock:
            _change(before)


def enabled_for_loading() -> contextlib.AbstractContextManager[None]:
    """Serve this thread's calls to Pillow and the transforms for a block, installed or not.

    Attaching the hooks takes longer than loading an image, so they stay, and wait to be invited.
    """
    if _installation is None:
        with _lock:
            if _installation is None:
                skipped = split_names(os.environ.get(SKIP_VARIABLE, ""))
                _change(Settings(skip=skipped, by_invitation=True))
    return invite_hooks()


def _change(wanted: Settings | None) -> None:
    """None stands for no installation."""
    global _installation
    new = wanted or Settings()
    is_other = (new.skip, new.by_invitation) != (settings.skip, settings.by_invitation)
    if _installation and (wanted is None or is_other):
        _installation.close()
        _installation = None
    for name, value in dataclasses.asdict(new).items():
        setattr(settings, name, value)
    if wanted and not _installation:
        libraries = _LOADING_LIBRARIES if wanted.by_invitation else LIBRARIES
        _installation = Installation(libraries, wanted.skip)


def _names(skip: Iterable[str]) -> frozenset[str]:
    names = list(skip) if isinstance(skip, Iterable) and not isinstance(skip, str) else [skip]
    if not all(isinstance(name, str) for name in names):
        raise UnsupportedType(f"install: skip must be names of rows or libraries, got {skip!r}")
    return split_names(" ".join(names))
