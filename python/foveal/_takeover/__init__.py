"""One mechanism for every hook: serving, declining, counting, self-checks and verification.

It knows no library, and imports neither torch nor Pillow. See docs/takeover.md.
"""

from foveal._takeover.comparison import Comparison, worst_of
from foveal._takeover.counts import AS_FAST, SMALL, counter
from foveal._takeover.function_hook import FunctionHook, is_from
from foveal._takeover.hook import (
    FLAWED,
    INVALID,
    Decline,
    Example,
    Function,
    Hook,
    Reason,
    Undo,
    example,
)
from foveal._takeover.settings import settings

__all__ = [
    "AS_FAST",
    "FLAWED",
    "INVALID",
    "SMALL",
    "Comparison",
    "Decline",
    "Example",
    "Function",
    "FunctionHook",
    "Hook",
    "Reason",
    "Undo",
    "counter",
    "example",
    "is_from",
    "settings",
    "worst_of",
]
