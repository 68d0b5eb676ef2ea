"""Runs first in every Python process under `foveal run`, which puts this folder on PYTHONPATH.

It imports neither torch nor foveal until the program imports torch. The program may still have
variables such as OMP_NUM_THREADS to set, and most helper processes never need either.
"""

import importlib
import importlib.util
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(__file__)


def _install() -> None:
    try:
        from foveal.torch import install

        install()
    except Exception as error:  # Such as in another environment's Python, or under an old torch.
        print(f"foveal run: {sys.executable} goes on without foveal: {error}", file=sys.stderr)


def _load_import_hook() -> Any:
    path = os.path.join(os.path.dirname(_FOLDER), "import_hook.py")
    spec: Any = importlib.util.spec_from_file_location("_foveal_import_hook", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _run_shadowed_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__) is not None:
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


_load_import_hook().AfterImport({"torch", "torchvision", "foveal.torch"}, _install)
_run_shadowed_sitecustomize()
