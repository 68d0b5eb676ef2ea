"""Runs first in every Python process under `foveal run`, which puts this folder on PYTHONPATH.

The program may start a Python of any age, so this file keeps to what all of them understand.
"""

import os
import sys

if sys.version_info >= (3, 10):  # noqa: UP036
    __import__("_foveal_startup")

# Then the sitecustomize that this one hides.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
