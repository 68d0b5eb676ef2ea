"""NumPy, imported when it is first used.

Under a take-over, a program that uses only Pillow would wait for it, and get its threads, and one
that sets OMP_NUM_THREADS after importing Pillow would be too late.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["np"]

if TYPE_CHECKING:
    import numpy as np
else:

    class _Lazy:
        def __getattr__(self, name: str) -> Any:
            value = vars(self)[name] = getattr(importlib.import_module("numpy"), name)
            return value

    np = _Lazy()
