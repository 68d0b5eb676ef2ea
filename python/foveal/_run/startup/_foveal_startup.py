"""Installs foveal once the program imports a library that foveal takes over.

Not sooner: the program may still have variables such as OMP_NUM_THREADS to set, and most helper
processes never need foveal.
"""

import contextlib
import importlib.util
import os
import sys
from typing import Any

# What every module of foveal._install.LIBRARIES imports, and the packages that may be half-way
# through importing it.
_LIBRARIES = ("PIL.Image", "torch")
_PACKAGES = ("PIL", "foveal", "torch", "torchcodec", "torchvision", "transformers")


def _install() -> None:
    if not any(sys.modules.get(name) for name in _LIBRARIES):
        return
    _watcher.packages = ()
    try:
        importlib.import_module("foveal").install()
    except Exception as error:  # Such as in another environment's Python.
        with contextlib.suppress(OSError):
            os.write(2, os.fsencode(f"{sys.executable} goes on without foveal: {error}\n"))


def _load_import_hook() -> Any:
    package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    path = os.path.join(package, "_takeover", "import_hook.py")
    spec: Any = importlib.util.spec_from_file_location("_foveal_import_hook", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_watcher = _load_import_hook().AfterImport(_PACKAGES, _install)
